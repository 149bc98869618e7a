//! What of a case is put on screen. A verdict is attested only by what was there in full.

use switchproof_domain::{
    digest::Digest,
    privacy::reads_as_notice,
    results::sent::{SentPair, SentRequest},
    text::word_diff::{Span, WordDiff},
};

/// This sets how much of one text is shown until the reviewer asks for all of it.
const PREVIEW_BYTES: usize = 16 * 1024;
/// This stands in the place of a role for what a request holds beyond its turns.
const DETAILS: &str = "request";

/// A case's texts, with both answers in the order in which they stand on the page.
pub struct Texts<'a> {
    pub sent: &'a SentPair,
    /// Each names who was sent one of the parts that differ.
    pub recipients: [&'static str; 2],
    pub notes: Option<&'a str>,
    pub expected: Option<&'a str>,
    pub answers: [Option<&'a str>; 2],
}

pub struct Screen<'a> {
    pub request: Vec<RequestPart<'a>>,
    pub notes: Option<Passage<'a>>,
    pub expected: Option<Passage<'a>>,
    pub answers: [Option<Passage<'a>>; 2],
    pub answers_are_equal: bool,
    pub diff_is_complete: bool,
}

pub struct RequestPart<'a> {
    pub role: &'a str,
    /// Both arms were sent a part that names no recipient.
    pub recipient: Option<&'static str>,
    pub passage: Passage<'a>,
}

pub struct Passage<'a> {
    pub spans: Vec<Span<'a>>,
    /// This says how much was left off its end.
    pub hidden_bytes: usize,
}

/// The digests that a verdict's form carries.
pub struct Attestation {
    pub source: Digest,
    pub output: Option<Digest>,
}

impl RequestPart<'_> {
    pub fn is_json(&self) -> bool {
        self.role == DETAILS
    }

    /// Prompts and parameters are much the same in every case, so they get less room than the question.
    pub fn is_setting(&self) -> bool {
        matches!(self.role, "system" | "developer" | DETAILS)
    }
}

impl<'a> Passage<'a> {
    fn new(spans: &[Span<'a>], mut room: usize) -> Self {
        let mut passage = Self { spans: Vec::new(), hidden_bytes: 0 };
        for span in spans {
            let text = &span.text[..span.text.floor_char_boundary(room)];
            room = room.saturating_sub(span.text.len());
            passage.hidden_bytes += span.text.len() - text.len();
            if !text.is_empty() {
                passage.spans.push(Span { text, ..*span });
            }
        }
        passage
    }

    fn plain(text: &'a str, room: usize) -> Self {
        Self::new(&[Span { text, changed: false }], room)
    }

    pub fn hidden_kilobytes(&self) -> usize {
        self.hidden_bytes.div_ceil(1024)
    }
}

impl<'a> Screen<'a> {
    pub fn new(texts: &Texts<'a>, in_full: bool) -> Self {
        let room = if in_full { usize::MAX } else { PREVIEW_BYTES };
        let plain = |text| Passage::plain(text, room);
        let diff = texts.answers[0].zip(texts.answers[1]).map(|(left, right)| WordDiff::between(left, right));
        let mut request = differing_parts(texts, room);
        for (role, text) in parts(&texts.sent.shared) {
            request.push(RequestPart { role, recipient: None, passage: plain(text) });
        }
        request.sort_by_key(RequestPart::is_json);
        Self {
            request,
            notes: texts.notes.map(plain),
            expected: texts.expected.map(plain),
            answers: match &diff {
                Some(diff) => diff.sides.each_ref().map(|spans| Some(Passage::new(spans, room))),
                None => texts.answers.map(|answer| answer.map(plain)),
            },
            answers_are_equal: diff.is_some()
                && texts.answers[0] == texts.answers[1]
                && !texts.answers[0].is_some_and(reads_as_notice),
            diff_is_complete: diff.is_none_or(|diff| diff.complete),
        }
    }

    /// Returns the digests for a verdict on the answer in this column, if all that it rests on is shown.
    pub fn attestation(&self, column: usize, source: Option<Digest>, output: Option<Digest>) -> Option<Attestation> {
        let mut read = self.request.iter().map(|part| &part.passage).chain(&self.answers[column]);
        read.all(|passage| passage.hidden_bytes == 0).then_some(Attestation { source: source?, output })
    }
}

/// Lists the role and text of each of a request's parts.
fn parts(request: &SentRequest) -> impl Iterator<Item = (&str, &str)> {
    let turns = request.turns.iter().map(|turn| (turn.role.as_str(), turn.text.as_str()));
    turns.chain(request.details.as_deref().map(|details| (DETAILS, details)))
}

/// Marks the words that differ wherever both requests hold a part of the same role in the same place.
fn differing_parts<'a>(texts: &Texts<'a>, room: usize) -> Vec<RequestPart<'a>> {
    let own = texts.sent.own.each_ref().map(|own| parts(own).collect::<Vec<_>>());
    let mut shown = Vec::new();
    for (side, recipient) in texts.recipients.into_iter().enumerate() {
        for (place, &(role, text)) in own[side].iter().enumerate() {
            let passage = match (own[0].get(place), own[1].get(place)) {
                (Some(&(first_role, first)), Some(&(second_role, second))) if first_role == second_role => {
                    Passage::new(&WordDiff::between(first, second).sides[side], room)
                }
                _ => Passage::plain(text, room),
            };
            shown.push(RequestPart { role, recipient: Some(recipient), passage });
        }
    }
    shown
}
