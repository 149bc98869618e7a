//! How an answer gets its verdict.

pub mod controls;
pub mod judge;
pub mod label;
pub mod scorer;
pub mod verdict;
