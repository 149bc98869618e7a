//! Grading an answer against an expected label.

use std::{str::FromStr, sync::LazyLock};

use bigdecimal::BigDecimal;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use crate::{providers::chat::Answer, refusal::Refusal};

const LARGEST_COMPILED_PATTERN: usize = 1 << 20;
const LONGEST_NUMBER: usize = 400;
const DEEPEST_JSON: usize = 64;

words! {
    #[derive(Default)]
    pub enum Compare { #[default] Text, Number, Contains, Json }
}

/// Which part of the answer to take (at most one way; none takes it all), and how to compare it.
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

#[derive(Clone, Debug)]
enum Part {
    Whole,
    Pattern(Regex),
    Pointer(String),
    Tool,
}

#[derive(Clone, Debug)]
pub struct LabelCheck {
    part: Part,
    compare: Compare,
}

impl LabelCheck {
    /// Without settings, this is `label_exact_v1`.
    pub fn new(settings: Option<&MatchSettings>) -> Result<Self, Refusal> {
        let MatchSettings { pattern, pointer, tool, compare } = settings.cloned().unwrap_or_default();
        let part = match (pattern, pointer, tool) {
            (None, None, false) => Part::Whole,
            (None, None, true) => Part::Tool,
            (Some(pattern), None, false) => Part::Pattern(compile(&pattern)?),
            (None, Some(pointer), false) if pointer.is_empty() || pointer.starts_with('/') => Part::Pointer(pointer),
            (None, Some(_), false) => {
                return Err(Refusal::invalid("A JSON pointer starts with a slash, like /intent.").at("pointer"));
            }
            _ => return Err(Refusal::invalid("Choose one of pattern, pointer and tool.").at("settings")),
        };
        Ok(Self { part, compare })
    }

    /// The part of the answer that is compared.
    pub fn take(&self, answer: &Answer) -> Option<String> {
        match &self.part {
            Part::Whole => Some(answer.to_text()),
            Part::Tool => {
                let mut names: Vec<_> = answer.tool_calls.iter().map(|call| call.name.as_str()).collect();
                names.dedup();
                (!names.is_empty()).then(|| names.join(", "))
            }
            Part::Pattern(pattern) => {
                Some(pattern.captures_iter(answer.to_text().trim()).last()?.get(1)?.as_str().to_owned())
            }
            Part::Pointer(pointer) => {
                let document = answer.tool_calls.first().map_or(&answer.text, |call| &call.arguments);
                let found = point(serde_json::from_str(unfenced(document)).ok()?, pointer)?.get();
                let string = serde_json::from_str(found).ok().filter(|_| self.compare != Compare::Json);
                Some(string.unwrap_or_else(|| found.to_owned()))
            }
        }
    }

    pub fn passes(&self, answer: &Answer, label: &str) -> bool {
        self.take(answer).is_some_and(|taken| match self.compare {
            Compare::Text => folded(&taken) == folded(label),
            Compare::Contains => folded(&taken).contains(&folded(label)),
            Compare::Number => number(&taken).is_some_and(|taken| number(label) == Some(taken)),
            Compare::Json => Json::parse(unfenced(&taken), 0).is_some_and(|taken| Json::parse(label, 0) == Some(taken)),
        })
    }

    /// A label that no answer could match would fail both arms for nothing.
    pub fn can_match(&self, label: &str) -> bool {
        match self.compare {
            Compare::Number => number(label).is_some(),
            Compare::Json => Json::parse(label, 0).is_some(),
            Compare::Text | Compare::Contains => true,
        }
    }
}

fn compile(pattern: &str) -> Result<Regex, Refusal> {
    let refuse = |detail: String| Refusal::invalid(detail).at("pattern");
    let regex = RegexBuilder::new(pattern).size_limit(LARGEST_COMPILED_PATTERN).build().map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        refuse(format!("The pattern is not a regular expression: {cause}."))
    })?;
    if regex.captures_len() < 2 {
        return Err(refuse(r"Put brackets around the part to take, like answer is (\w+).".to_owned()));
    }
    Ok(regex)
}

/// Unicode's canonical caseless form, without surrounding white space.
pub fn folded(text: &str) -> String {
    caseless::default_case_fold_str(&text.trim().nfd().collect::<String>()).nfc().collect()
}

/// The inside of a code fence that wraps the whole text, or else the text.
pub(crate) fn unfenced(text: &str) -> &str {
    let inside = text.trim().strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
    inside.map_or(text, |inside| inside.trim_start_matches(|char: char| char.is_ascii_alphabetic())).trim()
}

/// Commas count only between groups of three digits: `1,5` is not fifteen.
fn number(text: &str) -> Option<BigDecimal> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[+-]?([0-9]{1,3}(,[0-9]{3})+|[0-9]*)(\.[0-9]*)?([eE][+-]?[0-9]{1,3})?$").expect("a valid pattern")
    });
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST_NUMBER && NUMBER.is_match(text))?;
    BigDecimal::from_str(&text.replace(',', "")).ok()
}

type Members<'a> = std::collections::BTreeMap<String, &'a RawValue>;

/// Walks raw JSON, because parsing it to values would round long numbers.
fn point<'a>(document: &'a RawValue, pointer: &str) -> Option<&'a RawValue> {
    pointer.split('/').skip(1).try_fold(document, |value, token| match serde_json::from_str::<Members>(value.get()) {
        Ok(members) => members.get(&token.replace("~1", "/").replace("~0", "~")).copied(),
        Err(_) => serde_json::from_str::<Vec<&RawValue>>(value.get()).ok()?.get(token.parse::<usize>().ok()?).copied(),
    })
}

/// JSON whose numbers are exact and whose members have no order.
#[derive(PartialEq)]
enum Json {
    Number(BigDecimal),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
    Other(Value),
}

impl Json {
    fn parse(text: &str, depth: usize) -> Option<Self> {
        let text = serde_json::from_str::<&RawValue>(text).ok().filter(|_| depth < DEEPEST_JSON)?.get();
        let nested = |value: &RawValue| Self::parse(value.get(), depth + 1);
        match text.as_bytes().first()? {
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                items.into_iter().map(nested).collect::<Option<_>>().map(Self::List)
            }
            b'{' => {
                let members = serde_json::from_str::<Members>(text).ok()?.into_iter();
                members.map(|(name, value)| Some((name, nested(value)?))).collect::<Option<_>>().map(Self::Object)
            }
            b'-' | b'0'..=b'9' => number(text).map(Self::Number),
            _ => serde_json::from_str(text).ok().map(Self::Other),
        }
    }
}
