//! The pages for the budget.

pub mod budget;
