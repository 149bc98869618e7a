//! Grading an answer against an expected label.

use std::{str::FromStr, sync::LazyLock};

use bigdecimal::BigDecimal;
use regex::Regex;

use super::{
    check::CheckState,
    finding::Finding,
    formatting::{after_thinking, bare, unfenced},
    json::{Leniency, point},
    match_settings::{Compare, MatchSettings},
    pattern::{self, TooCostly},
};
use crate::{
    providers::chat::Answer,
    refusal::Refusal,
    require,
    text::{folded, preview},
};

const LONGEST_NUMBER: usize = 400;

/// Says which version's rules a label is graded by. Runs that were graded by the first must still verify.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelRules {
    /// `contains` finds a label inside a longer word, thinking is searched, and calls after the first go unseen.
    Version1,
    Version2,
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
    rules: LabelRules,
    ignore_formatting: bool,
}

impl LabelCheck {
    pub fn new(settings: MatchSettings, rules: LabelRules, ignore_formatting: bool) -> Result<Self, Refusal> {
        let MatchSettings { pattern, pointer, tool, compare } = settings;
        let part = match (pattern, pointer, tool) {
            (None, None, false) => Part::Whole,
            (None, None, true) => Part::Tool,
            (Some(pattern), None, false) => {
                let regex = pattern::compile(&pattern, false)?;
                let no_group = r"Put brackets around the part to take, like answer is (\w+).";
                require!(regex.captures_len() > 1, Refusal::invalid(no_group).at("pattern"));
                Part::Pattern(regex)
            }
            (None, Some(pointer), false) if pointer.is_empty() || pointer.starts_with('/') => Part::Pointer(pointer),
            (None, Some(_), false) => {
                return Err(Refusal::invalid("A JSON pointer starts with a slash, like /intent.").at("pointer"));
            }
            _ => return Err(Refusal::invalid("Choose one of pattern, pointer and tool.").at("settings")),
        };
        Ok(Self { part, compare, rules, ignore_formatting })
    }

    pub(super) fn takes_whole_answer(&self) -> bool {
        matches!(self.part, Part::Whole) && self.compare == Compare::Text
    }

    /// Returns the part of the answer that is compared.
    pub fn take(&self, answer: &Answer) -> Result<Option<String>, TooCostly> {
        let is_version_1 = self.rules == LabelRules::Version1;
        let text = answer.to_text();
        let searched = if is_version_1 { &text } else { after_thinking(&text) };
        Ok(match &self.part {
            Part::Whole if self.compare == Compare::Contains => Some(searched.to_owned()),
            Part::Whole => Some(text),
            Part::Pattern(regex) => pattern::last_capture(regex, searched.trim())?.map(str::to_owned),
            Part::Tool => {
                let mut names: Vec<_> = answer.tool_calls.iter().map(|call| call.name.as_str()).collect();
                if is_version_1 {
                    names.dedup();
                }
                (!names.is_empty()).then(|| names.join(", "))
            }
            // Reading one call's arguments would pass whatever else was called beside it.
            Part::Pointer(_) if answer.tool_calls.len() > 1 && !is_version_1 => None,
            Part::Pointer(pointer) => {
                let document = answer.tool_calls.first().map_or(&answer.text, |call| &call.arguments);
                point(unfenced(document), pointer).map(|found| {
                    let string = serde_json::from_str(found).ok().filter(|_| self.compare != Compare::Json);
                    string.unwrap_or_else(|| found.to_owned())
                })
            }
        })
    }

    pub fn check(&self, answer: &Answer, label: &str) -> Finding {
        let Ok(taken) = self.take(answer) else {
            let why = "The pattern matches too often in so long an answer to find its last match. Make it more exact.";
            return Finding::new(CheckState::Unknown, why);
        };
        match taken {
            Some(taken) if self.matches(&taken, label) => Finding::PASSED,
            _ if self.matches_but_for_formatting(answer, label) => Finding::formatting(self.ignore_formatting),
            Some(taken) => {
                Finding::failed(format!("It gives “{}”, and the label is “{}”.", preview(&taken), preview(label)))
            }
            None => Finding::failed(self.nothing_to_take(answer)),
        }
    }

    fn nothing_to_take(&self, answer: &Answer) -> String {
        match &self.part {
            Part::Pointer(_) if answer.tool_calls.len() > 1 => {
                "It makes several tool calls, where one was expected.".to_owned()
            }
            Part::Pointer(pointer) => format!("It is not JSON with a value at {pointer}."),
            Part::Tool => "It calls no tool.".to_owned(),
            Part::Pattern(_) | Part::Whole => "The pattern takes nothing from it.".to_owned(),
        }
    }

    fn matches(&self, taken: &str, label: &str) -> bool {
        let is_version_1 = self.rules == LabelRules::Version1;
        match self.compare {
            Compare::Text if matches!(self.part, Part::Tool) && !is_version_1 => {
                sorted_names(taken) == sorted_names(label)
            }
            Compare::Text => !is_far_longer(taken, label) && folded(taken) == folded(label),
            Compare::Contains if is_version_1 => folded(taken).contains(&folded(label)),
            Compare::Contains => contains_whole(&folded(taken), &folded(label)),
            Compare::Number => number(taken).is_some_and(|taken| number(label) == Some(taken)),
            Compare::Json => {
                let exact = Leniency::default();
                exact.parse(unfenced(taken)).is_some_and(|taken| exact.parse(label) == Some(taken))
            }
        }
    }

    fn matches_but_for_formatting(&self, answer: &Answer, label: &str) -> bool {
        let text = after_thinking(&answer.text).to_owned();
        let Ok(Some(taken)) = self.take(&Answer { text, tool_calls: answer.tool_calls.clone() }) else { return false };
        if is_far_longer(&taken, label) {
            return false;
        }
        let (taken, label) = (bare(&taken), bare(label));
        // A label of nothing but punctuation would match every answer that is the same.
        !label.is_empty() && self.matches(&taken, &label)
    }

    /// A label that no answer could match would fail both arms for nothing.
    pub fn can_match(&self, label: &str) -> bool {
        match self.compare {
            Compare::Number => number(label).is_some(),
            Compare::Json => Leniency::default().parse(label).is_some(),
            Compare::Text | Compare::Contains => true,
        }
    }
}

/// Normalising a megabyte is slow, and neither that nor stripping its formatting could make it this much shorter.
fn is_far_longer(taken: &str, label: &str) -> bool {
    taken.trim().len() > 16 * label.len() + 1024
}

/// Calls that are made together come in no particular order.
fn sorted_names(names: &str) -> Vec<String> {
    let mut names: Vec<_> = names.split(',').map(folded).collect();
    names.sort_unstable();
    names
}

/// Looks for the label where it is not part of a longer word or number.
fn contains_whole(text: &str, label: &str) -> bool {
    let mut starts = (0..=text.len()).filter(|start| text.get(*start..).is_some_and(|rest| rest.starts_with(label)));
    starts.any(|start| {
        let (before, after) = (&text[..start], &text[start + label.len()..]);
        let is_negated = label.starts_with(|first: char| first.is_ascii_digit()) && ends_with_minus(before);
        !is_negated
            && !runs_on(label.chars().next(), before.chars().rev())
            && !runs_on(label.chars().next_back(), after.chars())
    })
}

/// A hyphen after a word or number, as in `A-23`, is no minus sign.
fn ends_with_minus(text: &str) -> bool {
    text.strip_suffix(['-', '−']).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric))
}

/// Says whether the characters beyond one edge of a label continue its word, or its number as in `23.5`.
fn runs_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    let (Some(edge), Some(next)) = (edge, beyond.next()) else { return false };
    let continues_number =
        edge.is_ascii_digit() && matches!(next, '.' | ',') && beyond.next().is_some_and(|char| char.is_ascii_digit());
    continues_number || (joins_words(edge) && joins_words(next))
}

/// Scripts that put no space between words, or between a word and its particles, have no boundaries to go by.
fn joins_words(char: char) -> bool {
    static WORD_CHARACTER: LazyLock<Regex> = LazyLock::new(|| {
        let unspaced = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"];
        let excluded = unspaced.map(|script| format!(r"--\p{{scx={script}}}")).concat();
        Regex::new(&format!(r"[\w{excluded}]")).expect("the pattern is valid")
    });
    WORD_CHARACTER.is_match(char.encode_utf8(&mut [0; 4]))
}

/// Commas count only between groups of three digits: `1,5` is not fifteen.
fn number(text: &str) -> Option<BigDecimal> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[+-]?([0-9]{1,3}(,[0-9]{3})+|[0-9]*)(\.[0-9]*)?([eE][+-]?[0-9]{1,3})?$").expect("a valid pattern")
    });
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST_NUMBER && NUMBER.is_match(text))?;
    BigDecimal::from_str(&text.replace(',', "")).ok()
}
