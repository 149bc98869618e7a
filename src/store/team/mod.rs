//! People, keys, scopes and the audit log.

pub mod accounts;
pub mod audit;
pub mod form_sends;
pub mod invitations;
pub mod keys;
pub mod members;
pub mod scopes;
pub mod sessions;
pub mod vouching;
pub mod webhooks;
