//! Planted faults: the baseline's own answers, spoiled on purpose and shown to the judge before anything else.
//!
//! A fault's cells and calls take the negative of its case's ordinal, which keeps them out of the results.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
    },
    text::folded,
};

/// A pairwise judge that guesses catches a quarter of them, and so catches half of this many under 3% of the time.
const MOST_FAULTS: i64 = 16;

/// Returns the ordinals of the cases whose answers are spoiled. They are spread out, since a file may be sorted.
pub fn source_cases(case_count: i64) -> impl Iterator<Item = i64> + Clone {
    let count = case_count.min(MOST_FAULTS);
    (0..count).map(move |place| 1 + place * case_count / count)
}

/// The spoiled answer stands in the candidate's place, and a pairwise judge sees the original in the baseline's.
pub fn planted_slot(source_case: i64, arm: Arm) -> Slot {
    Slot { ordinal: -source_case, arm }
}

pub fn is_planted(slot: Slot) -> bool {
    slot.ordinal < 0
}

/// Returns a spoiled answer for each of these, none of which may be blank. The three kinds of fault take turns.
pub fn spoil(answers: &[&str]) -> Vec<String> {
    let spoiled = |(place, answer): (usize, &&str)| {
        let by_turn = match place % 3 {
            0 => None,
            1 => Some(cut(answer)),
            _ => with_changed_figures(answer),
        };
        by_turn.or_else(|| another_answer(answers, place)).unwrap_or_else(|| cut(answer))
    };
    answers.iter().enumerate().map(spoiled).collect()
}

/// A longer answer is preferred, or a judge that goes by length alone would catch this fault as well as the cut one.
fn another_answer(answers: &[&str], place: usize) -> Option<String> {
    let (own, own_folded) = (answers[place], folded(answers[place]));
    let later = answers.iter().cycle().skip(place + 1).take(answers.len() - 1);
    let mut others = later.filter(|other| folded(other) != own_folded);
    others.clone().find(|other| other.len() > own.len()).or_else(|| others.next()).map(|other| (*other).to_owned())
}

fn cut(answer: &str) -> String {
    let answer = answer.trim();
    answer.chars().take(answer.chars().count() / 3).collect()
}

/// Changes the first digit of every figure, since any one alone may not matter. The numbers of a list are no figures.
fn with_changed_figures(answer: &str) -> Option<String> {
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^[ \t]*[0-9]{1,2}[.)] |\b([0-9])([0-9]*(?:[.,:][0-9]+)*)").expect("it is a valid pattern")
    });
    let changed = FIGURE.replace_all(answer, |found: &regex::Captures| match found.get(1) {
        Some(digit) => format!("{}{}", 1 + (digit.as_str().as_bytes()[0] - b'0' + 3) % 9, &found[2]),
        None => found[0].to_owned(),
    });
    (changed != answer).then(|| changed.into_owned())
}

/// Counts what the judge made of the planted faults. Any that are neither caught nor missed got no verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FaultTally {
    pub planted: i64,
    pub caught: i64,
    pub missed: i64,
}

impl FaultTally {
    pub fn new<'a>(case_count: i64, planted_cells: impl Iterator<Item = &'a Cell> + Clone) -> Self {
        let spoiled = planted_cells.filter(|cell| cell.slot.arm == Arm::Candidate);
        let count = |passed| spoiled.clone().filter(|cell| cell.passed() == Some(passed)).count() as i64;
        Self { planted: source_cases(case_count).count() as i64, caught: count(false), missed: count(true) }
    }

    /// Only half are asked for, since the original may be wrong itself, and a fault may leave an answer right.
    pub fn needed(&self) -> i64 {
        (self.planted + 1) / 2
    }

    pub fn is_passed(&self) -> bool {
        self.caught >= self.needed()
    }

    /// Says whether the judge fell short by its verdicts, and not just for the lack of some.
    pub fn is_failed(&self) -> bool {
        self.planted - self.missed < self.needed()
    }

    pub fn unjudged(&self) -> i64 {
        self.planted - self.caught - self.missed
    }
}
