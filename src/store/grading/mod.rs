//! Saved scorers.

pub mod scorers;
