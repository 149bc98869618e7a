//! Which part of an answer a label is held against, and how.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

words! {
    #[derive(Default)]
    pub enum Compare { #[default] Text, Number, Contains, Json }
}

/// Says which part of the answer to take, in at most one way, and how to compare it. No way takes all of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MatchSettings {
    /// Takes group 1 of this regular expression's last match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// Takes what this JSON pointer names, in the answer or in its tool call's arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// Takes the called tool's name.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tool: bool,
    #[serde(default)]
    pub compare: Compare,
}

impl MatchSettings {
    pub fn description(&self) -> String {
        let part = match (&self.pattern, &self.pointer) {
            (Some(pattern), _) => format!("What {pattern} captures"),
            (_, Some(pointer)) if pointer.is_empty() => "The whole JSON".to_owned(),
            (_, Some(pointer)) => format!("The JSON at {pointer}"),
            _ if self.tool => "The called tool's name".to_owned(),
            _ => "The whole answer".to_owned(),
        };
        match self.compare {
            Compare::Text => format!("{part} equals the label as text"),
            Compare::Number => format!("{part} equals the label as a number"),
            Compare::Contains => format!("{part} contains the label"),
            Compare::Json => format!("{part} equals the label as JSON"),
        }
    }
}
