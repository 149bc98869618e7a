//! Finding, erasing and expiring content.

mod erasing;
mod everywhere;
mod masking;
mod planting;
mod retention;
pub mod traces;
