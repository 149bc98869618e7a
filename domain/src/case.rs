//! Test cases: a saved chat request and what a right answer to it looks like.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{chat::ChatRequest, configuration::ANY_ROUTE};

/// One version of a test case, as it is written or imported.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseDraft {
    /// The `model` that the application would send.
    #[serde(default = "any_route")]
    pub route: String,
    pub request: ChatRequest,
    pub expected_label: Option<String>,
    pub reference_notes: Option<String>,
    #[serde(default)]
    pub critical: bool,
    #[serde(default)]
    pub tags: Vec<String>,
}

fn any_route() -> String {
    ANY_ROUTE.to_owned()
}
