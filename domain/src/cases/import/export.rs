//! Cases as a CSV file that imports back to the same cases.

use super::conversation;
use crate::{
    cases::{CaseDraft, join_tags},
    providers::chat::ChatRequest,
    text::{spreadsheet::Sheet, to_json},
};

/// Rows to follow [`Self::header`], so that a large export can be written in parts.
#[derive(Default)]
pub struct Export(Sheet);

impl Export {
    pub fn header() -> Vec<u8> {
        Sheet::new(["input", "label", "notes", "critical", "tags", "route", "expected", "served"]).into_bytes()
    }

    /// A lone user message is written as its text; anything more, as the whole request.
    pub fn add(&mut self, case: &CaseDraft) {
        let question = case.request.question();
        let is_plain = case.request.to_bytes() == ChatRequest::from_prompt(&question).to_bytes()
            && !conversation::is_conversation(&question);
        let input = if is_plain { question } else { to_json(&case.request) };
        self.0.row([
            input.as_str(),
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
