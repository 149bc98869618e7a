//! Test cases: a saved chat request and what a right answer to it looks like.

pub mod dataset;
pub mod expected;
pub mod filing;
pub mod filter;
pub mod import;
pub mod outline;
pub mod sample;
pub mod sampling;
pub mod served;
pub mod survey;

use self::{
    sample::ComparisonKind,
    served::{CheckedServed, Served},
};
use caseless::Caseless;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use crate::{
    digest::Digest,
    limits::{self, Limit},
    providers::chat::{Answer, ChatRequest},
    refusal::{Code, Refusal},
    releases::configuration::ANY_ROUTE,
    require,
    salt::Salt,
    stored::twin::Storable,
    text,
};

const MOST_TAGS: usize = 20;
/// A search looks at this much of a question, so that it costs the same however long the prompts are.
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
    /// The whole right answer, up to 256 KB: text, any JSON value, or a list of `{"name", "arguments"}` tool calls.
    #[serde(default, deserialize_with = "expected::deserialize", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Value>)]
    pub expected: Option<String>,
    pub reference_notes: Option<String>,
    #[serde(default)]
    pub critical: bool,
    #[serde(default)]
    pub tags: Vec<String>,
    /// The answer that the request was really given. A plan may take it as the baseline's. It is no answer key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served: Option<Served>,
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
    pub source_digest: Digest,
    pub listing: CaseListing,
    pub expected_label: Option<String>,
    pub expected: Option<String>,
    pub reference_notes: Option<String>,
    pub critical: bool,
    pub tags: Vec<String>,
    pub served: Option<CheckedServed>,
}

impl CaseDraft {
    /// Makes a case of one user message for any route, with no answer key yet.
    pub fn from_prompt(prompt: &str) -> Self {
        Self::from_request(ChatRequest::from_prompt(prompt))
    }

    pub fn from_request(request: ChatRequest) -> Self {
        Self {
            route: any_route(),
            request,
            expected_label: None,
            expected: None,
            reference_notes: None,
            critical: false,
            tags: vec![],
            served: None,
        }
    }

    /// Makes a case that expects the answer that was really given, in each form that this answer fits.
    pub fn from_exchange(request: ChatRequest, answer: &Answer) -> Self {
        let fitting =
            |text: &str, limit: Limit| (!text.is_empty() && text.len() <= limit.bytes).then(|| text.to_owned());
        let said = answer.to_text();
        let label = answer.tool_calls.first().map_or(said.trim(), |call| call.name.as_str());
        Self {
            expected_label: fitting(label, limits::LABEL).filter(|label| !label.contains(char::is_control)),
            expected: expected::from_answer(&request, answer).and_then(|text| fitting(&text, limits::EXPECTED)),
            reference_notes: fitting(said.trim(), limits::NOTE),
            ..Self::from_request(request)
        }
    }

    /// Keeps the answer key as it was typed. A part of it that is blank counts as absent.
    pub fn check(self) -> Result<CheckedCase, Refusal> {
        let mut source = self.request.to_bytes();
        source.shrink_to_fit();
        limits::CASE.check(source.len()).map_err(|refusal| refusal.at("request"))?;
        require!(
            self.request.turns().iter().any(|turn| !turn.text.trim().is_empty()),
            Refusal::invalid("A test case needs a message that says something.").at("request")
        );
        let expected_label = self.expected_label.filter(|label| !label.trim().is_empty());
        if let Some(label) = &expected_label {
            check_label(label)?;
        }
        let expected = check_text("expected", self.expected, limits::EXPECTED)?;
        let expected = expected.map(|expected| expected::respell(&self.request, expected));
        let served = self.served.map(|served| served.check(&self.request).map_err(|refusal| refusal.at("served")));
        Ok(CheckedCase {
            served: served.transpose()?,
            reference_notes: check_text("reference_notes", self.reference_notes, limits::NOTE)?,
            route: text::name("route", &self.route)?,
            tags: check_tags(&self.tags)?,
            source_digest: Digest::of(&source),
            source,
            listing: CaseListing::new(&self.request, expected_label.as_deref()),
            expected_label,
            expected,
            critical: self.critical,
        })
    }
}

fn check_text(field: &str, text: Option<String>, limit: Limit) -> Result<Option<String>, Refusal> {
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
    limit.check(text.len()).map_err(|refusal| refusal.at(field))?;
    Ok(Some(text))
}

fn check_label(label: &str) -> Result<(), Refusal> {
    limits::LABEL.check(label.len()).map_err(|refusal| {
        let detail = format!("{refusal} Give a longer one as the expected answer.");
        Refusal::new(refusal.code, detail).at("expected_label")
    })?;
    require!(!label.contains('\0'), Refusal::invalid("Remove the NUL character from the label.").at("expected_label"));
    Ok(())
}

/// Returns the tags trimmed, sorted and without repeats.
pub fn check_tags(typed: &[String]) -> Result<Vec<String>, Refusal> {
    let tags = typed.iter().map(|tag| text::name("tag", tag).map_err(|refusal| refusal.at("tags")));
    let mut tags = tags.collect::<Result<Vec<_>, _>>()?;
    tags.sort_unstable();
    tags.dedup();
    let too_many = || Refusal::new(Code::LimitExceeded, format!("Give a case at most {MOST_TAGS} tags at once."));
    require!(tags.len() <= MOST_TAGS, too_many().at("tags"));
    Ok(tags)
}

/// Reads tags from one line. Commas separate them, and `\,` is a comma inside one.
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

/// Says what lists show of a case, and what a search looks at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CaseListing {
    pub preview: String,
    pub search_text: String,
}

impl CaseListing {
    fn new(request: &ChatRequest, label: Option<&str>) -> Self {
        let question = request.question();
        let start: String = question.chars().take(SEARCHED_CHARS).collect();
        let searched = format!("{start} {}", label.unwrap_or_default());
        Self { preview: text::preview(&question), search_text: fold_for_search(&searched) }
    }
}

impl CheckedCase {
    /// Two cases have the same fingerprint under one salt when they ask the same on the same route and expect and
    /// were served the same. Marks and tags do not count. Fingerprints are stored, so this must never change.
    pub fn fingerprint(&self, salt: Salt) -> Digest {
        let content = (salt, &self.route, self.source_digest, &self.expected_label, &self.reference_notes);
        let keyed = match &self.expected {
            None => Digest::of(text::to_json(&content)),
            Some(expected) => Digest::of(text::to_json(&(content, Digest::of(expected)))),
        };
        self.served.as_ref().map_or(keyed, |served| Digest::of(text::to_json(&(keyed, served.pin.to_stored()))))
    }

    pub fn request(&self) -> ChatRequest {
        ChatRequest::from_bytes(&self.source).expect("the source was written from a chat request")
    }

    /// Takes a label that another checked case has.
    fn relabel(&mut self, label: &str) {
        self.listing = CaseListing::new(&self.request(), Some(label));
        self.expected_label = Some(label.to_owned());
    }

    /// Says whether a comparison of this kind has something to grade an answer against.
    pub fn is_gradable_as(&self, kind: ComparisonKind) -> bool {
        let own_key = match kind {
            ComparisonKind::Labeled => &self.expected_label,
            ComparisonKind::Judged => &self.reference_notes,
        };
        own_key.is_some() || self.expected.is_some()
    }

    /// Returns how many bytes of content it holds.
    pub fn size(&self) -> usize {
        let texts = [&self.expected, &self.reference_notes].into_iter().flatten();
        let served = self.served.as_ref().map_or(0, |served| served.bytes.len());
        self.source.len() + texts.map(String::len).sum::<usize>() + served
    }
}

/// Both sides of a search pass through here, since the databases disagree about letter case beyond ASCII.
pub fn fold_for_search(text: &str) -> String {
    let words = text.split(|char: char| char.is_whitespace() || char.is_control()).filter(|word| !word.is_empty());
    let mut folded = String::with_capacity(text.len());
    for word in words {
        if !folded.is_empty() {
            folded.push(' ');
        }
        // Unicode's tables are slow, and most words need none.
        if word.is_ascii() {
            folded.extend(word.chars().map(|letter| letter.to_ascii_lowercase()));
        } else {
            folded.extend(word.chars().default_case_fold().nfc());
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        /// Search texts are stored, so folding word by word must give what folding the whole gives.
        #[test]
        fn words_fold_as_the_whole_text_does(words in prop::collection::vec("[aEßİΣ\u{301}\u{11a8}가]{1,4}", 0..5)) {
            let whole: String = caseless::default_case_fold_str(&words.join(" ")).nfc().collect();
            prop_assert_eq!(fold_for_search(&words.join(" \n")), whole);
        }
    }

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
