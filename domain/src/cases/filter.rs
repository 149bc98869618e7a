//! Which cases to list, draw from, change or export.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::sample::ComparisonKind;

/// Says which cases to list, draw from or export. A blank field asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct CaseFilter {
    /// Text in the label or in the question's first 1,000 characters, in any letter case. Needs `content.read`.
    pub search: Option<String>,
    pub tag: Option<String>,
    pub route: Option<String>,
    pub has_label: Option<bool>,
    pub has_notes: Option<bool>,
    pub has_expected: Option<bool>,
    /// Only the cases that a comparison of this kind can grade.
    pub gradable_as: Option<ComparisonKind>,
    /// Only the cases that lack what a comparison of this kind grades against.
    pub not_gradable_as: Option<ComparisonKind>,
    pub critical: Option<bool>,
    /// True for the archived cases instead of the others.
    pub archived: Option<bool>,
}

impl CaseFilter {
    pub fn search(&self) -> Option<&str> {
        unless_blank(&self.search)
    }

    pub fn tag(&self) -> Option<&str> {
        unless_blank(&self.tag)
    }

    pub fn route(&self) -> Option<&str> {
        unless_blank(&self.route)
    }
}

fn unless_blank(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
