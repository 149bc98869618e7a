//! Switchproof's rules, as plain functions and types. Nothing here does I/O, reads a clock or knows SQL.

#[macro_use]
mod macros;

pub mod access;
pub mod account;
pub mod address;
pub mod audit;
pub mod call;
pub mod case;
pub mod cell;
pub mod chat;
pub mod configuration;
pub mod connection;
pub mod cost;
pub mod decision;
pub mod deploy;
pub mod digest;
pub mod evidence;
pub mod findings;
pub mod id;
pub mod import;
pub mod judge;
pub mod label;
pub mod ledger;
pub mod limits;
pub mod money;
pub mod order;
pub mod outcome;
pub mod pace;
pub mod paired;
pub mod plan;
pub mod preflight;
pub mod pricing;
pub mod refusal;
pub mod reuse;
pub mod review;
pub mod route_diff;
pub mod rule;
pub mod run;
pub mod sample;
pub mod sampling;
pub mod scorer;
pub mod spreadsheet;
pub mod text;
pub mod timestamp;
pub mod traffic;
pub mod wire;
