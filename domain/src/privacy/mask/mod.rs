//! Replaces personal data and secrets with placeholders such as `[EMAIL_1]`.
//!
//! Within one case a value always gets the same placeholder, so an answer that repeats its request still fits it.

mod look_alikes;
mod patterns;

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    ops::Range,
};

pub use patterns::MaskKind;
use regex::Regex;
use serde_json::Value;

use crate::{
    cases::{
        CaseDraft, CheckedCase,
        served::{Served, question_digest},
    },
    grading::pattern::{self, MOST_BYTES_SEARCHED},
    providers::chat::{Answer, ChatRequest},
    refusal::Refusal,
    require,
    text::to_json,
};

const MOST_OWN_PATTERNS: usize = 20;
/// Each of these is looked for in all the rest of its case.
const MOST_VALUES_REMEMBERED: usize = 32;
const SHORTEST_VALUE_REMEMBERED: usize = 6;
/// These members hold ids, images and signatures, which a provider refuses once they are changed.
const OPAQUE_MEMBERS: [&str; 8] =
    ["id", "tool_call_id", "call_id", "tool_use_id", "data", "signature", "encrypted_content", "thought_signature"];

/// Holds a team's own patterns, which apply beside the built-in ones.
#[derive(Default)]
pub struct Masker(Vec<Regex>);

/// Counts the different values that were found, by kind.
pub type Found = BTreeMap<MaskKind, usize>;

impl Masker {
    /// Reads regular expressions, one a line.
    pub fn new(own_patterns: &str) -> Result<Self, Refusal> {
        let refuse = |detail: String| Refusal::invalid(detail).at("mask_patterns");
        let mut patterns = Vec::new();
        for (number, line) in (1..).zip(own_patterns.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            require!(patterns.len() < MOST_OWN_PATTERNS, refuse(format!("Give at most {MOST_OWN_PATTERNS} patterns.")));
            let regex =
                pattern::compile(line.trim(), false).map_err(|cause| refuse(format!("Line {number}: {cause}")))?;
            require!(!regex.is_match(""), refuse(format!("Line {number} matches an empty text, and so everything.")));
            patterns.push(regex);
        }
        Ok(Self(patterns))
    }

    /// Begins the masking of one request and whatever goes with it.
    pub fn begin(&self) -> Masking<'_> {
        Masking { masker: self, numbers: HashMap::new(), remembered: Vec::new(), found: Found::new(), replacements: 0 }
    }

    /// Returns the places in a text to mask. A JSON member's name can tell what its value is.
    fn find(&self, name: &str, text: &str) -> Vec<(Range<usize>, MaskKind)> {
        let mut found = Vec::new();
        for regex in &self.0 {
            let mut searched = 0;
            for groups in regex.captures_iter(text) {
                let Range { start, end } = groups.get(1).unwrap_or_else(|| groups.get_match()).range();
                // Each search of a team's pattern may read all the rest. Past the bound, that rest is masked whole.
                searched += text.len() - end;
                found.push((start..if searched > MOST_BYTES_SEARCHED { text.len() } else { end }, MaskKind::Custom));
                if searched > MOST_BYTES_SEARCHED {
                    break;
                }
            }
        }
        let named = if name.is_empty() { Cow::from(text) } else { format!(r#"{name}":"{text}"#).into() };
        let skipped = named.len() - text.len();
        for (Range { start, end }, kind) in patterns::find_in(&named) {
            found.push((start.saturating_sub(skipped)..end.saturating_sub(skipped), kind));
        }
        found.retain(|(place, _)| !place.is_empty());
        found
    }

    /// Returns the case with placeholders, and what they replace, unless it holds nothing to mask.
    pub fn mask_checked(&self, case: &CheckedCase) -> Result<Option<(CheckedCase, Found)>, Refusal> {
        let key = [&case.expected_label, &case.expected, &case.reference_notes];
        let served = case.served.iter().map(|served| &served.bytes[..]);
        let mut texts = key.into_iter().flatten().map(String::as_bytes).chain([&case.source[..]]).chain(served);
        if self.0.is_empty() && !texts.any(|text| patterns::may_be_in(&String::from_utf8_lossy(text))) {
            return Ok(None);
        }
        let request = ChatRequest::from_bytes(&case.source)?;
        let served = case.served.as_ref().map(|served| Served {
            answer: Answer::from_bytes(&served.bytes, served.pin.has_tool_calls),
            model: served.pin.model.clone(),
            usage: served.pin.usage,
            finish: served.pin.finish,
            // An answer to the request as it stands also stands for the masked one.
            question_sha256: Some(served.pin.question).filter(|question| *question != question_digest(&request)),
        });
        let mut masking = self.begin();
        let masked = masking.case(CaseDraft {
            route: case.route.clone(),
            request,
            expected_label: case.expected_label.clone(),
            expected: case.expected.clone(),
            reference_notes: case.reference_notes.clone(),
            critical: case.critical,
            tags: case.tags.clone(),
            served,
        })?;
        Ok(if masking.found.is_empty() { None } else { Some((masked.check()?, masking.found)) })
    }
}

pub struct Masking<'a> {
    masker: &'a Masker,
    numbers: HashMap<(MaskKind, String), usize>,
    /// Only “password is” may have shown what a value is, and an answer can repeat it without that.
    remembered: Vec<(String, MaskKind)>,
    found: Found,
    replacements: usize,
}

impl Masking<'_> {
    pub fn case(&mut self, mut case: CaseDraft) -> Result<CaseDraft, Refusal> {
        case.request = self.request(case.request)?;
        let key = [&mut case.expected_label, &mut case.expected, &mut case.reference_notes];
        key.into_iter().flatten().for_each(|text| self.text(text));
        case.served.iter_mut().for_each(|served| self.answer(&mut served.answer));
        Ok(case)
    }

    pub fn request(&mut self, request: ChatRequest) -> Result<ChatRequest, Refusal> {
        let (format, mut members) = (request.format(), request.into_members());
        for (name, value) in &mut members {
            // Outside the conversation a number is a setting, such as a seed.
            self.value("", value, Depth::Request { masks_numbers: name == "messages" || name == "input" });
        }
        ChatRequest::new(format, members)
    }

    pub fn answer(&mut self, answer: &mut Answer) {
        self.text(&mut answer.text);
        answer.tool_calls.iter_mut().for_each(|call| self.text(&mut call.arguments));
    }

    pub fn text(&mut self, text: &mut String) {
        self.named_text("", text);
    }

    /// A text that is JSON is masked value by value, so that it stays JSON.
    fn named_text(&mut self, name: &str, text: &mut String) {
        let is_json = text.trim_start().starts_with(['{', '[']);
        if let Some(mut json) = is_json.then(|| serde_json::from_str::<Value>(text).ok()).flatten() {
            let before = self.replacements;
            self.value(name, &mut json, Depth::Data);
            if self.replacements > before {
                *text = to_json(&json);
            }
        } else {
            self.replace(name, text);
        }
    }

    fn value(&mut self, name: &str, value: &mut Value, depth: Depth) {
        match value {
            Value::String(text) if !(text.starts_with("data:") && text.contains(";base64,")) => {
                self.named_text(name, text);
            }
            Value::Number(number) if depth != (Depth::Request { masks_numbers: false }) && number.is_u64() => {
                let (before, mut text) = (self.replacements, number.to_string());
                self.replace(name, &mut text);
                if self.replacements > before {
                    *value = text.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(name, item, depth)),
            Value::Object(members) => {
                for (mut name, mut member) in std::mem::take(members) {
                    // Anthropic's tool calls hold their arguments as JSON, where the others hold them as text.
                    let depth = if name == "input" { Depth::Data } else { depth };
                    if depth == Depth::Data {
                        self.value(&name, &mut member, depth);
                        self.text(&mut name);
                    } else if !OPAQUE_MEMBERS.contains(&name.as_str()) {
                        self.value("", &mut member, depth);
                    }
                    members.insert(name, member);
                }
            }
            _ => {}
        }
    }

    fn replace(&mut self, name: &str, text: &mut String) {
        let mut places = self.masker.find(name, text);
        for (place, kind) in &places {
            self.remember(&text[place.clone()], *kind);
        }
        places.extend(self.repeats_in(text));
        places.sort_by_key(|(place, _)| place.start);
        let (mut masked, mut copied) = (String::new(), 0);
        for (place, kind) in places {
            // Places that overlap become one placeholder.
            if place.start >= copied {
                masked.push_str(&text[copied..place.start]);
                masked.push_str(&self.placeholder(kind, &text[place.clone()]));
            }
            copied = copied.max(place.end);
        }
        if copied > 0 {
            *text = masked + &text[copied..];
        }
    }

    /// A value without a digit may be an ordinary word.
    fn remember(&mut self, value: &str, kind: MaskKind) {
        let is_distinct = value.len() >= SHORTEST_VALUE_REMEMBERED && value.bytes().any(|byte| byte.is_ascii_digit());
        let has_room = self.remembered.len() < MOST_VALUES_REMEMBERED;
        if is_distinct && has_room && self.remembered.iter().all(|(known, _)| known != value) {
            self.remembered.push((value.to_owned(), kind));
        }
    }

    fn repeats_in(&self, text: &str) -> Vec<(Range<usize>, MaskKind)> {
        let in_a_word = |character: char| character.is_ascii_alphanumeric();
        let mut repeats = Vec::new();
        for (value, kind) in &self.remembered {
            for (start, _) in text.match_indices(value.as_str()) {
                let end = start + value.len();
                if !text[..start].ends_with(in_a_word) && !text[end..].starts_with(in_a_word) {
                    repeats.push((start..end, *kind));
                }
            }
        }
        repeats
    }

    fn placeholder(&mut self, kind: MaskKind, found: &str) -> String {
        self.replacements += 1;
        let number = self.numbers.entry((kind, kind.identity(found))).or_insert_with(|| {
            let count = self.found.entry(kind).or_default();
            *count += 1;
            *count
        });
        format!("[{}_{number}]", kind.to_string().to_uppercase())
    }
}

/// Says whether a JSON value is part of a request's own structure, or data that someone put inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Request { masks_numbers: bool },
    Data,
}
