//! The budget and its ledger.

pub mod allocations;
pub mod calls;
