//! What of a case is put on screen. A verdict is attested only by what was there in full.

use switchproof_domain::{
    digest::Digest,
    providers::chat::Turn,
    text::word_diff::{Span, WordDiff},
};

/// How much of one text is shown until the reviewer asks for all of it.
const PREVIEW_BYTES: usize = 16 * 1024;

/// A case's texts, with both answers in the order in which they stand on the page.
pub struct Texts<'a> {
    pub turns: &'a [Turn],
    pub details: Option<&'a str>,
    pub notes: Option<&'a str>,
    pub answers: [Option<&'a str>; 2],
}

pub struct Screen<'a> {
    pub turns: Vec<(&'a str, Passage<'a>)>,
    pub details: Option<Passage<'a>>,
    pub notes: Option<Passage<'a>>,
    pub answers: [Option<Passage<'a>>; 2],
    pub answers_are_equal: bool,
    pub diff_is_complete: bool,
}

pub struct Passage<'a> {
    pub spans: Vec<Span<'a>>,
    /// How much was left off its end.
    pub hidden_bytes: usize,
}

/// The digests that a verdict's form carries.
pub struct Attestation {
    pub source: Digest,
    pub output: Option<Digest>,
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

    pub fn hidden_kilobytes(&self) -> usize {
        self.hidden_bytes.div_ceil(1024)
    }
}

impl<'a> Screen<'a> {
    pub fn new(texts: &Texts<'a>, in_full: bool) -> Self {
        let room = if in_full { usize::MAX } else { PREVIEW_BYTES };
        let plain = |text: &'a str| Passage::new(&[Span { text, changed: false }], room);
        let diff = texts.answers[0].zip(texts.answers[1]).map(|(left, right)| WordDiff::between(left, right));
        Self {
            turns: texts.turns.iter().map(|turn| (turn.role.as_str(), plain(&turn.text))).collect(),
            details: texts.details.map(plain),
            notes: texts.notes.map(plain),
            answers: match &diff {
                Some(diff) => diff.sides.each_ref().map(|spans| Some(Passage::new(spans, room))),
                None => texts.answers.map(|answer| answer.map(plain)),
            },
            answers_are_equal: diff.is_some() && texts.answers[0] == texts.answers[1],
            diff_is_complete: diff.is_none_or(|diff| diff.complete),
        }
    }

    /// Returns the digests for a verdict on the answer in this column, if all that it rests on is shown.
    pub fn attestation(&self, column: usize, source: Option<Digest>, output: Option<Digest>) -> Option<Attestation> {
        let mut read = self.turns.iter().map(|turn| &turn.1).chain(&self.details).chain(&self.answers[column]);
        read.all(|passage| passage.hidden_bytes == 0).then_some(Attestation { source: source?, output })
    }
}
