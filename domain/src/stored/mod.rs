//! The formats that are stored or digested. What is written in them must stay readable, byte for byte, for good.
//!
//! Each type that is kept as JSON has a twin here that spells its format out. The type itself can then change, as can
//! the way in which the API spells it, and no digest moves. A new field does not compile until its twin has it in a
//! `since` group, which leaves it out while it has its default. Older records therefore keep their bytes.

#[macro_use]
pub mod twin;

pub mod bundle;
mod cases;
pub mod format;
mod grading;
mod money;
mod releases;
mod results;
mod rollouts;
mod runs;
