//! Finding, erasing and expiring stored content.

pub mod content_use;
pub mod erasure;
pub mod mask;
pub mod retention;
pub mod search;

use crate::timestamp::Timestamp;

const NOTICE_START: &str = "[Erased on ";

/// Returns the words that stand where erased text was.
pub fn notice(erased_at: Timestamp) -> String {
    format!("{NOTICE_START}{}]", erased_at.datetime().date())
}

/// A model could write these words too, so nothing that matters may go by this.
pub fn reads_as_notice(text: &str) -> bool {
    text.starts_with(NOTICE_START)
}
