//! Finding, erasing and expiring stored content.

pub(crate) mod caches;
pub mod erasures;
mod inventory;
pub(crate) mod masking;
mod passing;
mod places;
mod removal;
pub mod retention;
pub(crate) mod traces;
mod under_way;
