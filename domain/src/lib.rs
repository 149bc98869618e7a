//! Switchproof's rules, as plain functions and types. Nothing here does I/O, reads a clock or knows SQL.

#[macro_use]
mod macros;

// Every topic builds on these.
pub mod digest;
pub mod id;
pub mod limits;
pub mod paging;
pub mod refusal;
pub mod salt;
pub mod text;
pub mod timestamp;

// The binary's `app` and `store` have the same topics.
pub mod cases;
pub mod grading;
pub mod money;
pub mod privacy;
pub mod providers;
pub mod releases;
pub mod results;
pub mod runs;
pub mod team;
pub mod traffic;

// What is written here must stay readable for good.
pub mod stored;

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}

// This spans several topics.
pub mod archive;
