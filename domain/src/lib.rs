//! Switchproof's rules, as plain functions and types. Nothing here does I/O, reads a clock or knows SQL.

#[macro_use]
mod macros;

pub mod access;
pub mod account;
pub mod address;
pub mod audit;
pub mod call;
pub mod case;
pub mod chat;
pub mod configuration;
pub mod connection;
pub mod digest;
pub mod id;
pub mod import;
pub mod limits;
pub mod money;
pub mod pricing;
pub mod refusal;
pub mod sampling;
pub mod spreadsheet;
pub mod text;
pub mod timestamp;
pub mod traffic;
pub mod wire;
