//! People and keys, and what they may do.

pub mod access;
pub mod account;
pub mod audit;
pub mod keys;
pub mod membership;
pub mod permission;
pub mod scope;
pub mod webhooks;
