//! Planning a run, and what its calls leave behind.

pub mod cell;
pub mod definition;
pub mod order;
pub mod pace;
pub mod plan;
pub mod preflight;
pub mod reuse;
pub mod rule;
pub mod state;
