//! promptfoo's assertions, as far as a label or a judge's notes can express them.

use serde_json::{Value, value::RawValue};

use crate::{
    refusal::{Code, Refusal},
    require,
};

const MOST_ASSERTIONS_IN_A_TEST: usize = 100;

/// Every assertion type that `type: value` may name in a cell. Any other cell is an answer to equal.
const TYPES: &str = "equals contains icontains starts-with regex javascript python ruby fn eval webhook similar llm-rubric \
                     grade factuality model-graded answer-relevance context g-eval is rouge bleu gleu meteor levenshtein \
                     perplexity latency cost classifier moderation select-best max-score word-count finish-reason file";

pub(super) enum Assertion {
    Label(String),
    Notes(String),
    /// A mechanical check, put in words for a judge.
    Reworded {
        kind: String,
        notes: String,
    },
    Unsupported {
        kind: String,
    },
}

/// Says whether promptfoo gives this column a meaning of its own, so that it is not a variable.
pub(super) fn is_reserved(column: &str) -> bool {
    column.starts_with("__") || ["assert", "description", "options", "threshold"].contains(&column)
}

pub(super) fn holds_assertions(column: &str) -> bool {
    column == "assert" || column.starts_with("__expected")
}

/// Reads an `assert` list, or the `type: value` of an `__expected` cell.
pub(super) fn assertions(column: &str, cell: &str) -> Result<Vec<Assertion>, Refusal> {
    if column != "assert" {
        let (kind, value) = cell.split_once(':').unwrap_or((cell, ""));
        // A threshold may follow the type, as in `similar(0.8)`.
        let kind = kind.split('(').next().unwrap_or_default().trim();
        let takes_no_value = || ["is-", "contains-", "not-"].iter().any(|start| kind.starts_with(start));
        let typed = is_type(kind) && (cell.contains(':') || takes_no_value());
        let assertion =
            if typed { Assertion::new(kind, Some(value.trim())) } else { Assertion::Label(cell.to_owned()) };
        return Ok(vec![assertion]);
    }
    let Ok(list) = serde_json::from_str::<Vec<&RawValue>>(cell) else {
        return Ok(vec![Assertion::new("assert", None)]);
    };
    let too_many = format!("A test can have at most {MOST_ASSERTIONS_IN_A_TEST} assertions.");
    require!(list.len() <= MOST_ASSERTIONS_IN_A_TEST, Refusal::new(Code::LimitExceeded, too_many));
    let read = |written: &RawValue| {
        let assertion: Value = serde_json::from_str(written.get()).unwrap_or_default();
        let kind = assertion["type"].as_str().unwrap_or("untyped");
        match &assertion["value"] {
            _ if assertion.get("transform").is_some() => Assertion::new(&format!("{kind} with a transform"), None),
            Value::String(text) => Assertion::new(kind, Some(text)),
            Value::Null => Assertion::new(kind, None),
            value => Assertion::new(kind, Some(&value.to_string())),
        }
    };
    Ok(list.into_iter().map(read).collect())
}

/// Families such as `contains-any` and `is-json` are known by their first word.
fn is_type(kind: &str) -> bool {
    let kind = kind.strip_prefix("not-").unwrap_or(kind);
    let is_or_extends = |known| kind.strip_prefix(known).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
    TYPES.split(' ').any(is_or_extends)
}

impl Assertion {
    fn new(kind: &str, value: Option<&str>) -> Self {
        let unsupported = Self::Unsupported { kind: kind.to_owned() };
        let Some(value) = value.filter(|value| !value.is_empty() && !value.starts_with("file://")) else {
            return unsupported;
        };
        let must = match kind {
            "equals" => return Self::Label(value.to_owned()),
            "llm-rubric" | "grade" | "model-graded-closedqa" | "g-eval" => return Self::Notes(value.to_owned()),
            "factuality" | "model-graded-factuality" => return Self::Notes(format!("The answer agrees with: {value}")),
            "contains" | "icontains" => "contain",
            "not-contains" | "not-icontains" => "not contain",
            "contains-any" | "icontains-any" => "contain one of",
            "contains-all" | "icontains-all" => "contain all of",
            "starts-with" => "start with",
            _ => return unsupported,
        };
        Self::Reworded { kind: kind.to_owned(), notes: format!("The answer must {must}: {value}") }
    }
}
