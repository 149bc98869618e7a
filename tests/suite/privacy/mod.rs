//! Finding, erasing and expiring content.

mod erasing;
mod everywhere;
mod retention;
pub mod traces;
