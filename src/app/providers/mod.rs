//! Connections to providers, and the prices of their models.

pub mod bounds;
pub mod connection_tests;
pub mod connections;
pub mod views;
