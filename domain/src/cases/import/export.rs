//! Cases as a CSV file that imports back to the same cases.

use super::conversation;
use crate::{
    cases::{CaseDraft, join_tags},
    text::{spreadsheet::Sheet, to_json},
};

/// Rows to follow [`Self::header`], so that a large export can be written in parts.
#[derive(Default)]
pub struct Export(Sheet);

impl Export {
    pub fn header() -> Vec<u8> {
        Sheet::new(["input", "label", "notes", "critical", "tags", "route", "expected", "served"]).into_bytes()
    }

    pub fn add(&mut self, case: &CaseDraft) {
        self.0.row([
            conversation::write(&case.request).as_str(),
            case.expected_label.as_deref().unwrap_or_default(),
            case.reference_notes.as_deref().unwrap_or_default(),
            if case.critical { "yes" } else { "no" },
            &join_tags(&case.tags),
            &case.route,
            case.expected.as_deref().unwrap_or_default(),
            &case.served.as_ref().map(to_json).unwrap_or_default(),
        ]);
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}
