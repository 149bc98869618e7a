//! Finding, erasing and expiring stored content.

pub mod content_use;
pub mod erasure;
pub mod mask;
pub mod retention;
pub mod search;

use crate::timestamp::Timestamp;

/// Returns the words that stand where erased text was.
pub fn notice(erased_at: Timestamp) -> String {
    format!("[Erased on {}]", erased_at.datetime().date())
}
