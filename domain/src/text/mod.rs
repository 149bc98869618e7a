//! Small rules about text that several things share.

pub mod spreadsheet;
pub(crate) mod template;
pub mod word_diff;

use regex::{Regex, RegexBuilder};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use crate::{limits, refusal::Refusal};

const PREVIEW_CHARS: usize = 160;

/// Checks a name that a person typed, and returns it trimmed.
pub fn name(field: &str, typed: &str) -> Result<String, Refusal> {
    let name = typed.trim();
    if name.is_empty() || name.chars().any(char::is_control) {
        let article = if field.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
        return Err(Refusal::invalid(format!("Enter {article} {} on one line.", field.replace('_', " "))).at(field));
    }
    limits::NAME.check(name.len()).map_err(|refusal| refusal.at(field))?;
    Ok(name.to_owned())
}

/// Reads a JSON object that a person typed, and says where it goes wrong without the parser's own words.
pub fn json_object(typed: &str) -> Result<serde_json::Map<String, serde_json::Value>, Refusal> {
    serde_json::from_str(typed).map_err(|error| {
        let fault = match error.classify() {
            serde_json::error::Category::Eof => "This JSON ends before its last quote or bracket is closed".to_owned(),
            serde_json::error::Category::Data => "This is not a JSON object".to_owned(),
            _ => format!("This stops being JSON at character {} of line {}", error.column(), error.line()),
        };
        Refusal::invalid(format!("{fault}. Write it like {{\"temperature\": 0}}, with names in double quotes."))
    })
}

pub fn idempotency_key(key: &str) -> Result<(), Refusal> {
    crate::require!(!key.is_empty(), crate::refusal::Code::IdempotencyKeyRequired);
    name("idempotency_key", key).map(drop)
}

/// Finds a text in any letter case.
pub struct Search(Regex);

impl Search {
    /// Returns `None` when nothing was typed.
    pub fn new(typed: Option<&str>) -> Result<Option<Self>, Refusal> {
        let Some(typed) = typed.filter(|typed| !typed.trim().is_empty()) else { return Ok(None) };
        let pattern = RegexBuilder::new(&regex::escape(&name("search", typed)?)).case_insensitive(true).build();
        pattern
            .map(|pattern| Some(Self(pattern)))
            .map_err(|_| Refusal::invalid("Search for something shorter.").at("search"))
    }

    pub fn finds(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

/// Returns the start of a text on one line, for lists.
pub fn preview(text: &str) -> String {
    let mut chars = text.trim().chars().map(|char| if char.is_control() { ' ' } else { char });
    let mut preview: String = chars.by_ref().take(PREVIEW_CHARS).collect();
    preview.extend(chars.next().map(|_| '…'));
    preview
}

/// Writes `12345` as `12,345`.
pub fn grouped(number: impl ToString) -> String {
    let number = number.to_string();
    let (digits, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    let mut grouped = String::new();
    for (index, digit) in digits.char_indices() {
        if (digits.len() - index).is_multiple_of(3) && grouped.ends_with(|last: char| last.is_ascii_digit()) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped + fraction
}

/// Writes `1 case` or `1,200 cases`.
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = grouped(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types have string keys and infallible serializers")
}

/// Returns Unicode's canonical caseless form, without surrounding white space.
pub fn folded(text: &str) -> String {
    caseless::default_case_fold_str(&text.trim().nfd().collect::<String>()).nfc().collect()
}

/// Writes `a`, `a and b`, or `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} and {last}", rest.join(", ")),
    }
}
