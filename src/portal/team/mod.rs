//! The pages for people, keys, settings and the audit log.

pub mod account;
pub mod audit;
pub mod join;
pub mod keys;
pub mod members;
pub mod organization;
pub mod settings;
pub mod setup;
pub mod sign_in;
pub mod webhooks;
