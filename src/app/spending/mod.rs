//! The budget, and the paid calls that are made outside any run.

pub mod budget;
pub mod controls;
pub(crate) mod purchases;
pub mod trials;
