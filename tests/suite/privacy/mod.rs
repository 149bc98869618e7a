//! Finding, erasing and expiring content.

mod erasing;
mod everywhere;
mod masking;
mod retention;
pub mod traces;
