//! The scorers on offer, and the controls that check a judge.

pub(crate) mod checker;
pub mod controls;
mod lookup;
pub mod scorers;
