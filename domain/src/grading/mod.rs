//! How an answer gets its verdict.

pub mod judge;
pub mod label;
pub mod scorer;
