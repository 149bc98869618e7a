//! Connections to providers.

pub mod connection_tests;
pub mod connections;
pub mod key_check;
