//! Switchproof's rules, as plain functions and types. Nothing here does I/O, reads a clock or knows SQL.

#[macro_use]
mod macros;

// What every rule is made of
pub mod digest;
pub mod id;
pub mod limits;
pub mod money;
pub mod refusal;
pub mod salt;
pub mod spreadsheet;
pub mod text;
pub mod timestamp;
pub mod word_diff;

// People, and what they may do
pub mod access;
pub mod account;
pub mod audit;
pub mod team;

// Providers: where a call goes, how it is written and what it costs
pub mod address;
pub mod call;
pub mod chat;
pub mod connection;
pub mod family;
pub mod pricing;
pub mod wire;

// What is served
pub mod configuration;
pub mod deploy;
pub mod route_diff;
pub mod traffic;

// What a comparison runs on
pub mod case;
pub mod case_outline;
pub mod dataset;
pub mod definition;
pub mod import;
pub mod sample;
pub mod sampling;

// How an answer is graded
pub mod blind;
pub mod judge;
pub mod label;
pub mod review;
pub mod scorer;

// Planning a run, and paying for it
pub mod ledger;
pub mod order;
pub mod pace;
pub mod plan;
pub mod preflight;
pub mod reuse;
pub mod rule;

// What a run shows
pub mod bundle;
pub mod cell;
pub mod cost;
pub mod decision;
pub mod evidence;
pub mod findings;
pub mod outcome;
pub mod paired;
pub mod projection;
pub mod run;
pub mod verify;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}
