//! Test cases: a saved chat request and what a right answer to it looks like.

pub mod dataset;
pub mod filter;
pub mod import;
pub mod outline;
pub mod sample;
pub mod sampling;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use crate::{
    digest::Digest,
    limits,
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    releases::configuration::ANY_ROUTE,
    require,
    salt::Salt,
    text,
};

const MOST_TAGS: usize = 20;
/// How much of a question a search looks at. Bounded, so that a search costs the same however long the prompts are.
const SEARCHED_CHARS: usize = 1000;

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

/// A draft that passed every check, in the compact form in which it is kept. Only [`CaseDraft::check`] makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckedCase {
    pub route: String,
    /// The chat request's bytes.
    pub source: Vec<u8>,
    pub expected_label: Option<String>,
    pub reference_notes: Option<String>,
    pub critical: bool,
    pub tags: Vec<String>,
}

impl CaseDraft {
    /// One user message for any route, with no answer key yet.
    pub fn from_prompt(prompt: &str) -> Self {
        Self::from_request(ChatRequest::from_prompt(prompt))
    }

    pub fn from_request(request: ChatRequest) -> Self {
        Self { route: any_route(), request, expected_label: None, reference_notes: None, critical: false, tags: vec![] }
    }

    /// Labels and notes stay as typed; a blank one counts as none.
    pub fn check(self) -> Result<CheckedCase, Refusal> {
        let mut source = self.request.to_bytes();
        source.shrink_to_fit();
        limits::CASE.check(source.len()).map_err(|refusal| refusal.at("request"))?;
        require!(
            self.request.turns().iter().any(|turn| !turn.text.trim().is_empty()),
            Refusal::invalid("A test case needs a message that says something.").at("request")
        );
        let expected_label = self.expected_label.filter(|label| !label.trim().is_empty());
        expected_label.as_deref().map_or(Ok(()), check_label)?;
        let reference_notes = self.reference_notes.filter(|notes| !notes.trim().is_empty());
        let notes_bytes = reference_notes.as_ref().map_or(0, String::len);
        limits::NOTE.check(notes_bytes).map_err(|refusal| refusal.at("reference_notes"))?;
        let (route, tags) = (text::name("route", &self.route)?, check_tags(&self.tags)?);
        Ok(CheckedCase { route, source, expected_label, reference_notes, critical: self.critical, tags })
    }
}

fn check_label(label: &str) -> Result<(), Refusal> {
    limits::LABEL.check(label.len()).map_err(|refusal| {
        let detail = format!("{refusal} Give a longer answer as reference notes, for a judge to grade against.");
        Refusal::new(refusal.code, detail).at("expected_label")
    })?;
    require!(!label.contains('\0'), Refusal::invalid("Remove the NUL character from the label.").at("expected_label"));
    Ok(())
}

/// Trimmed, sorted and each once.
pub fn check_tags(typed: &[String]) -> Result<Vec<String>, Refusal> {
    let tags = typed.iter().map(|tag| text::name("tag", tag).map_err(|refusal| refusal.at("tags")));
    let mut tags = tags.collect::<Result<Vec<_>, _>>()?;
    tags.sort_unstable();
    tags.dedup();
    let too_many = || Refusal::new(Code::LimitExceeded, format!("Give a case at most {MOST_TAGS} tags at once."));
    require!(tags.len() <= MOST_TAGS, too_many().at("tags"));
    Ok(tags)
}

/// Tags on one line: commas part them, and `\,` is a comma inside one.
pub fn split_tags(line: &str) -> Vec<String> {
    let mut tags = vec![String::new()];
    for piece in line.split_inclusive(',') {
        let last = tags.len() - 1;
        match piece.strip_suffix("\\,") {
            Some(start) => tags[last].extend([start, ","]),
            None => {
                tags[last].push_str(piece.strip_suffix(',').unwrap_or(piece));
                tags.push(String::new());
            }
        }
    }
    tags.iter().map(|tag| tag.trim().to_owned()).filter(|tag| !tag.is_empty()).collect()
}

pub fn join_tags(tags: &[String]) -> String {
    // The space keeps a tag's own last backslash from escaping the comma after it.
    let escaped = |tag: &String| tag.replace(',', "\\,") + if tag.ends_with('\\') { " " } else { "" };
    tags.iter().map(escaped).collect::<Vec<_>>().join(", ")
}

/// What lists show of a case, and what a search looks at.
pub struct CaseListing {
    pub preview: String,
    pub search_text: String,
}

impl CheckedCase {
    /// Equal under one salt when two cases ask the same on the same route and expect the same. Marks and tags do not count.
    pub fn fingerprint(&self, salt: Salt) -> Digest {
        let content = (salt, &self.route, Digest::of(&self.source), &self.expected_label, &self.reference_notes);
        Digest::of(text::to_json(&content))
    }

    pub fn request(&self) -> ChatRequest {
        ChatRequest::from_bytes(&self.source).expect("the source was written from a chat request")
    }

    pub fn listing(&self) -> CaseListing {
        let question = self.request().question();
        let start: String = question.chars().take(SEARCHED_CHARS).collect();
        let label = self.expected_label.as_deref().unwrap_or_default();
        CaseListing { preview: text::preview(&question), search_text: fold_for_search(&format!("{start} {label}")) }
    }
}

/// Both sides of a search pass through here, since the databases disagree about letter case beyond ASCII.
pub fn fold_for_search(text: &str) -> String {
    let words = text.split(|char: char| char.is_whitespace() || char.is_control()).filter(|word| !word.is_empty());
    caseless::default_case_fold_str(&words.collect::<Vec<_>>().join(" ")).nfc().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn labeled(label: &str) -> Result<CheckedCase, Refusal> {
        CaseDraft { expected_label: Some(label.to_owned()), ..CaseDraft::from_prompt("hello") }.check()
    }

    #[test]
    fn a_label_stays_as_typed_up_to_its_limit() {
        assert_eq!(labeled(" 00420").unwrap().expected_label.as_deref(), Some(" 00420"));
        assert_eq!(labeled("  ").unwrap().expected_label, None);
        assert!(labeled(&"é".repeat(60)).is_ok());
        assert_eq!(labeled(&"é".repeat(61)).unwrap_err().code, Code::LimitExceeded);
    }

    #[test]
    fn a_blank_or_oversized_request_is_refused() {
        assert_eq!(CaseDraft::from_prompt(" \n").check().unwrap_err().code, Code::InvalidRequest);
        let oversized = CaseDraft::from_prompt(&"x".repeat(limits::CASE.bytes));
        assert_eq!(oversized.check().unwrap_err().code, Code::LimitExceeded);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn tags_survive_a_line(typed in prop::collection::vec(r"[ab,\\][ab,\\ ]{0,5}", 0..5)) {
            let tags = check_tags(&typed).unwrap();
            prop_assert_eq!(split_tags(&join_tags(&tags)), tags);
        }
    }
}
