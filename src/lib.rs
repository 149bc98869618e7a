//! Switchproof. Imports point one way: portal, api, gateway, cli → view, workers → app → store, provider → domain.

// These macros panic once a pipe has closed. `cli::terminal` does not.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod api;
pub mod app;
pub mod cli;
pub mod cookie;
pub mod demo;
pub mod gateway;
pub mod inbound;
pub mod memory;
pub mod metrics;
pub mod portal;
pub mod provider;
pub mod server;
pub mod store;
pub mod strict_json;
pub mod system;
pub mod view;
pub mod workers;
