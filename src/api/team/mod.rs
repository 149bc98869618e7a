//! People, keys, settings and the audit log.

pub mod audit;
pub mod keys;
pub mod members;
pub mod settings;
