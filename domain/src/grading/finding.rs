//! Findings: what one check made of one answer, in enough detail for a reviewer.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::check::{CheckResult, CheckState};
use crate::text::preview;

/// A reviewer reads no more than this many, and a hostile answer could hold millions.
pub(super) const MOST_DIFFERENCES: usize = 50;
const FIELDS_KEPT: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub state: CheckState,
    /// This sentence says why the check did not pass. It may quote the answer or its key, so it is content.
    pub why: Option<String>,
    pub differences: Vec<FieldDifference>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FieldDifference {
    /// This is a JSON pointer. In a tool call, the tool's name comes before it.
    pub field: String,
    /// This is null for a field or call that was not expected.
    pub expected: Option<String>,
    /// This is null for one that the answer lacks.
    pub got: Option<String>,
}

impl Finding {
    pub const PASSED: Self = Self { state: CheckState::Passed, why: None, differences: Vec::new() };
    pub const NOT_APPLICABLE: Self = Self { state: CheckState::NotApplicable, why: None, differences: Vec::new() };

    pub fn new(state: CheckState, why: impl Into<String>) -> Self {
        Self { state, why: Some(why.into()), differences: Vec::new() }
    }

    pub fn failed(why: impl Into<String>) -> Self {
        Self::new(CheckState::Failed, why)
    }

    /// Passes when there are no differences.
    pub(super) fn from_differences(differences: Vec<FieldDifference>, why: &str) -> Self {
        if differences.is_empty() { Self::PASSED } else { Self { differences, ..Self::failed(why) } }
    }

    /// Stands for an answer that would pass but for its formatting.
    pub(super) fn formatting(ignored: bool) -> Self {
        if ignored {
            return Self::PASSED;
        }
        Self::new(CheckState::FormatOnly, "It is right but for its formatting, which an application would receive too.")
    }

    pub fn result(&self) -> CheckResult {
        let mut fields: Vec<_> = self.differences.iter().map(|difference| without_indexes(&difference.field)).collect();
        fields.sort_unstable();
        fields.dedup();
        fields.truncate(FIELDS_KEPT);
        CheckResult { state: self.state, fields, note: None }
    }
}

/// Turns `/lines/3/price` into `/lines/*/price`, so that a field is counted as one wherever in a list it failed.
fn without_indexes(field: &str) -> String {
    let is_index = |step: &str| !step.is_empty() && step.bytes().all(|byte| byte.is_ascii_digit());
    let steps: Vec<_> = field.split('/').map(|step| if is_index(step) { "*" } else { step }).collect();
    preview(&steps.join("/"))
}
