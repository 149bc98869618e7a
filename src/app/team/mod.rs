//! People and keys: who they are, how they sign in, where they belong and what they did.

pub mod accounts;
pub mod audit;
pub mod command_line;
pub mod form_sends;
pub mod identity;
pub mod invitations;
pub mod keys;
pub mod members;
pub mod oidc;
pub mod organization;
pub mod passwords;
pub mod restore;
pub mod scopes;
pub mod sessions;
pub mod setup;
pub mod webhooks;
