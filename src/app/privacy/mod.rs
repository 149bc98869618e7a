//! Finding, erasing and expiring stored content.

pub(crate) mod caches;
pub mod erasures;
mod inventory;
pub(crate) mod masking;
pub(crate) mod removal;
pub mod retention;
