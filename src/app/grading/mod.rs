//! The scorers on offer or proposed, trying them, and the controls that check a judge.

pub mod attempts;
pub mod audit_record;
pub(crate) mod checker;
pub mod controls;
pub mod known_verdicts;
mod lookup;
pub mod proposals;
pub mod scorers;
pub mod trials;
