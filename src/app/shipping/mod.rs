//! From a provider's connection and prices, through drafts and releases, to what is live.

pub mod bounds;
pub mod connection_tests;
pub mod connections;
pub mod deployments;
pub mod drafts;
pub mod releases;
