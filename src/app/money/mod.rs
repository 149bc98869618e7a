//! The budget, and the paid calls that draw on it.

pub mod budget;
pub(crate) mod journal;
pub mod purchases;
pub mod settlements;
