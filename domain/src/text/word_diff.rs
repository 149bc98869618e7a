//! The words in which two texts differ.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

/// Only this many words, spaces and signs of each text are compared, from the first difference on. That bounds the time
/// and memory of a diff whatever the texts' size.
const MOST_TOKENS: usize = 4_000;

/// Scripts that put no space between words are compared by character.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\w--\p{Han}--\p{Hiragana}--\p{Katakana}]+|\s+|.").expect("the pattern is valid"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    pub text: &'a str,
    /// The other text does not have it.
    pub changed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WordDiff<'a> {
    /// Each text is here in full, cut into spans.
    pub sides: [Vec<Span<'a>>; 2],
    /// This is false when the texts are so long that only their first differences are marked.
    pub complete: bool,
}

impl<'a> WordDiff<'a> {
    pub fn between(before: &'a str, after: &'a str) -> Self {
        let start = shared_start(before, after);
        let texts = [before, after];
        let tokens = texts.map(|text| {
            TOKEN.find_iter(&text[start..]).take(MOST_TOKENS).map(|token| token.as_str()).collect::<Vec<_>>()
        });
        let length = |tokens: &[&str]| tokens.iter().map(|token| token.len()).sum::<usize>();
        let complete = [0, 1].iter().all(|&side| start + length(&tokens[side]) == texts[side].len());

        let mut steps = capture_diff_slices(Algorithm::Myers, &tokens[0], &tokens[1]);
        if !complete && steps.len() > 1 {
            // The texts were cut at different words, which is no difference between them.
            steps.pop();
        }
        let sides = [0, 1].map(|side| {
            let (mut changes, mut at) = (Vec::new(), start);
            for step in &steps {
                let end = at + length(&tokens[side][if side == 0 { step.old_range() } else { step.new_range() }]);
                if step.tag() != DiffTag::Equal && end > at {
                    changes.push(at..end);
                }
                at = end;
            }
            spans(texts[side], changes)
        });
        Self { sides, complete }
    }
}

/// Returns the length of the whole words with which both texts begin.
fn shared_start(before: &str, after: &str) -> usize {
    if before == after {
        return before.len();
    }
    let shared = before.bytes().zip(after.bytes()).take_while(|(before, after)| before == after).count();
    before.as_bytes()[..shared].iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1)
}

/// Changes with only a space between them read as one.
fn spans(text: &str, changes: Vec<Range<usize>>) -> Vec<Span<'_>> {
    let mut edges = vec![0];
    for change in changes {
        match edges[..] {
            [_, .., last] if &text[last..change.start] == " " => drop(edges.pop()),
            _ => edges.push(change.start),
        }
        edges.push(change.end);
    }
    edges.push(text.len());
    let spans = edges.windows(2).zip([false, true].into_iter().cycle());
    spans
        .map(|(edge, changed)| Span { text: &text[edge[0]..edge[1]], changed })
        .filter(|span| !span.text.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn changed<'a>(diff: &WordDiff<'a>) -> [Vec<&'a str>; 2] {
        diff.sides.each_ref().map(|side| side.iter().filter(|span| span.changed).map(|span| span.text).collect())
    }

    #[test]
    fn whole_words_are_marked_and_neighbours_join() {
        let diff = WordDiff::between("Refunds take five working days.", "Refunds take three calendar days.");
        assert_eq!(changed(&diff), [["five working"], ["three calendar"]]);
        assert_eq!(changed(&WordDiff::between(r#"{"tier":"gold"}"#, r#"{"tier":"golden"}"#)), [["gold"], ["golden"]]);
        assert_eq!(changed(&WordDiff::between("今天下雨", "今天下雪")), [["雨"], ["雪"]]);
    }

    #[test]
    fn a_difference_at_the_end_of_a_huge_answer_is_found() {
        let [before, after] = ["yes", "no"].map(|end| "word ".repeat(800_000) + end);
        let diff = WordDiff::between(&before, &after);
        assert_eq!(changed(&diff), [["yes"], ["no"]]);
        assert!(diff.complete);
    }

    #[test]
    fn huge_answers_are_compared_in_part_and_say_so() {
        let before: String = (0..100_000).map(|number| format!("w{number} ")).collect();
        let after = format!("Well, {before}");
        let diff = WordDiff::between(&before, &after);
        assert_eq!(changed(&diff), [vec![], vec!["Well, "]]);
        assert!(!diff.complete);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_text_is_lost_and_only_different_texts_are_marked(before in "[abé雨 .\n]{0,24}", after in "[abé雨 .\n]{0,24}") {
            let diff = WordDiff::between(&before, &after);
            let texts = diff.sides.each_ref().map(|side| side.iter().map(|span| span.text).collect::<String>());
            prop_assert_eq!(texts, [before.clone(), after.clone()]);
            prop_assert_eq!(changed(&diff).iter().all(Vec::is_empty), before == after);
        }
    }
}
