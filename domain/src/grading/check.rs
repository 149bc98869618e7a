//! Checks: the free tests that an answer must pass, as people declare them, and how each one can turn out.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::match_settings::{Compare, MatchSettings};
use crate::{
    digest::Digest,
    text::{counted, grouped, listed},
};

pub const MOST_CHECKS: usize = 12;

words! {
    pub enum CheckKind { Label, Json, Schema, ToolCalls, Pattern, Length, Http, Judge }
}

impl CheckKind {
    pub fn reads_answer_key(self) -> bool {
        matches!(self, Self::Label | Self::Json | Self::ToolCalls)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Label => "Label",
            Self::Json => "Expected JSON",
            Self::Schema => "Schema",
            Self::ToolCalls => "Tool calls",
            Self::Pattern => "Pattern",
            Self::Length => "Length",
            Self::Http => "Your endpoint",
            Self::Judge => "Judge",
        }
    }
}

/// A check is one test of an answer. Every setting but a pattern and a URL may be left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Check {
    /// The answer, or one part of it, matches the case's label.
    Label {
        /// Takes group 1 of this regular expression's last match.
        pattern: Option<String>,
        /// Takes what this JSON pointer names, in the answer or in its one tool call's arguments.
        pointer: Option<String>,
        /// Takes the called tools' names.
        #[serde(default)]
        tool: bool,
        #[serde(default)]
        compare: Compare,
        /// Looks past thinking, a code fence, quotes, emphasis and a full stop.
        #[serde(default)]
        ignore_formatting: bool,
    },
    /// The answer equals the expected JSON.
    Json {
        /// Lets the items of a list come in any order.
        #[serde(default)]
        any_order: bool,
        #[serde(default)]
        ignore_case: bool,
        /// Two numbers may differ by this much.
        tolerance: Option<f64>,
        /// These JSON pointers are left out on both sides. A `*` stands for any item or member.
        #[serde(default)]
        ignore: Vec<String>,
        /// Looks past thinking, a code fence and text around the JSON.
        #[serde(default)]
        ignore_formatting: bool,
    },
    /// The answer is valid against a JSON Schema.
    Schema {
        /// Left out, it is the request's own response schema, or the called tool's.
        #[schema(value_type = Option<std::collections::HashMap<String, Value>>)]
        schema: Option<Value>,
    },
    /// The answer makes exactly the expected calls, in any order. The settings apply to their arguments, as in `json`.
    ToolCalls {
        #[serde(default)]
        any_order: bool,
        #[serde(default)]
        ignore_case: bool,
        tolerance: Option<f64>,
        #[serde(default)]
        ignore: Vec<String>,
    },
    /// A regular expression matches somewhere in the answer, or with `absent`, nowhere.
    Pattern {
        pattern: String,
        #[serde(default)]
        absent: bool,
        #[serde(default)]
        ignore_case: bool,
    },
    /// The answer was not cut off, and has a number of characters within these limits.
    Length { min_chars: Option<u32>, max_chars: Option<u32> },
    /// The team's own endpoint is sent the case and the answer, and replies `{"pass": true}`.
    Http { url: String },
}

impl Check {
    pub fn label(settings: MatchSettings) -> Self {
        let MatchSettings { pattern, pointer, tool, compare } = settings;
        Self::Label { pattern, pointer, tool, compare, ignore_formatting: false }
    }

    pub fn exact_json() -> Self {
        Self::Json {
            any_order: false,
            ignore_case: false,
            tolerance: None,
            ignore: Vec::new(),
            ignore_formatting: false,
        }
    }

    pub fn exact_tool_calls() -> Self {
        Self::ToolCalls { any_order: false, ignore_case: false, tolerance: None, ignore: Vec::new() }
    }

    pub fn kind(&self) -> CheckKind {
        match self {
            Self::Label { .. } => CheckKind::Label,
            Self::Json { .. } => CheckKind::Json,
            Self::Schema { .. } => CheckKind::Schema,
            Self::ToolCalls { .. } => CheckKind::ToolCalls,
            Self::Pattern { .. } => CheckKind::Pattern,
            Self::Length { .. } => CheckKind::Length,
            Self::Http { .. } => CheckKind::Http,
        }
    }

    #[must_use]
    pub fn ignoring_formatting(mut self) -> Self {
        if let Self::Label { ignore_formatting, .. } | Self::Json { ignore_formatting, .. } = &mut self {
            *ignore_formatting = true;
        }
        self
    }

    /// Says when it passes, as a sentence without its full stop.
    pub fn description(&self) -> String {
        let rule = match self.clone() {
            Self::Label { pattern, pointer, tool, compare, .. } => {
                MatchSettings { pattern, pointer, tool, compare }.description()
            }
            Self::Json { .. } => "The answer equals the expected JSON".to_owned(),
            Self::Schema { schema: None } => "The answer is valid against its request's own schema".to_owned(),
            Self::Schema { schema: Some(_) } => "The answer is valid against the given schema".to_owned(),
            Self::ToolCalls { .. } => "The answer makes exactly the expected tool calls".to_owned(),
            Self::Pattern { pattern, absent: false, .. } => format!("The answer matches {pattern}"),
            Self::Pattern { pattern, absent: true, .. } => format!("The answer does not match {pattern}"),
            Self::Length { min_chars, max_chars } => length_rule(min_chars, max_chars),
            Self::Http { url } => format!("{url} passes the answer"),
        };
        match self.leniencies().as_slice() {
            [] => rule,
            leniencies => format!("{rule}, ignoring {}", listed(leniencies)),
        }
    }

    fn leniencies(&self) -> Vec<String> {
        let mut leniencies = Vec::new();
        if let Self::Json { any_order, tolerance, ignore, .. } | Self::ToolCalls { any_order, tolerance, ignore, .. } =
            self
        {
            leniencies.extend(any_order.then(|| "the order of lists".to_owned()));
            leniencies.extend(tolerance.map(|tolerance| format!("differences of up to {tolerance}")));
            leniencies.extend(ignore.iter().cloned());
        }
        if let Self::Json { ignore_case: true, .. }
        | Self::ToolCalls { ignore_case: true, .. }
        | Self::Pattern { ignore_case: true, .. } = self
        {
            leniencies.push("letter case".to_owned());
        }
        if let Self::Label { ignore_formatting: true, .. } | Self::Json { ignore_formatting: true, .. } = self {
            leniencies.push("formatting".to_owned());
        }
        leniencies
    }
}

fn length_rule(min_chars: Option<u32>, max_chars: Option<u32>) -> String {
    let limits = match (min_chars, max_chars) {
        (None, None) => return "The answer was not cut off".to_owned(),
        (Some(least), None) => format!("at least {}", counted(least, "character")),
        (None, Some(most)) => format!("at most {}", counted(most, "character")),
        (Some(least), Some(most)) => format!("{} to {}", grouped(least), counted(most, "character")),
    };
    format!("The answer has {limits} and was not cut off")
}

words! {
    pub enum CheckState {
        Passed,
        Failed,
        /// It failed, and would pass if formatting were ignored.
        FormatOnly,
        /// The case holds nothing for this check to go by.
        NotApplicable,
        /// The check could not be carried out, which says nothing of the answer.
        Unknown,
    }
}

impl CheckState {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::FormatOnly)
    }
}

/// A cell keeps this much of a check. The reasons behind a free one are worked out again when someone asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckResult {
    pub state: CheckState,
    /// These are the first few fields at fault, with `*` for a list's items. They are withheld like content.
    pub fields: Vec<String>,
    /// This names what an endpoint said, which cannot be worked out again.
    pub note: Option<Digest>,
}
