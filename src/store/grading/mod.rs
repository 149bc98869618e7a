//! Saved scorers.

pub mod known_verdicts;
pub mod scorers;
