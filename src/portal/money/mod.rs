//! The pages for the budget.

pub mod budget;
pub mod ledger_entry;
