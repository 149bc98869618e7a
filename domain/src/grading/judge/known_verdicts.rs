//! Answers whose verdicts are known, and how a judge fares on them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Judge;
use crate::{
    grading::verdict::VerdictOutcome,
    refusal::{Code, Refusal},
    require,
    results::paired::pass_rate_interval,
    text::{counted, grouped},
};

/// A bar that asks for known verdicts, and names no share, lets the judge pass this many in a hundred wrong answers.
pub const USUAL_WRONG_PASSED_PERCENT: u32 = 25;

pub const MOST_KNOWN_ANSWERS: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownAnswer {
    /// What was asked.
    pub input: String,
    pub answer: String,
    /// `pass` or `fail`. For a pairwise judge, `fail` says that the answer is worse than the other.
    pub verdict: VerdictOutcome,
    /// A judge that goes by reference notes needs them.
    pub notes: Option<String>,
    /// A pairwise judge needs a second answer to compare with.
    pub other: Option<String>,
}

impl KnownAnswer {
    pub fn is_right(&self) -> bool {
        self.verdict == VerdictOutcome::Pass
    }

    fn fault(&self, judge: &Judge) -> Option<String> {
        Some(match &self.other {
            _ if self.input.trim().is_empty() => "has no input".to_owned(),
            _ if self.verdict == VerdictOutcome::Unknown => "needs the verdict pass or fail".to_owned(),
            _ if judge.needs_notes() && self.notes.is_none() => "has no `notes`, which this judge goes by".to_owned(),
            None if judge.is_pairwise() => {
                "has no `other` answer for this pairwise judge to compare it with".to_owned()
            }
            Some(other) if *other == self.answer => "is the same as its `other` answer".to_owned(),
            other if !other.iter().chain([&self.answer]).all(|answer| judge.takes(answer)) => {
                format!("is longer than the {} that this judge takes", counted(judge.max_answer_bytes, "byte"))
            }
            _ => return None,
        })
    }
}

/// Refuses answers that this judge cannot be asked about, or that could not expose it.
pub fn validate(answers: &[KnownAnswer], judge: &Judge) -> Result<(), Refusal> {
    let too_many =
        format!("There are {} answers, and a judge takes {MOST_KNOWN_ANSWERS} at most.", grouped(answers.len()));
    require!(answers.len() <= MOST_KNOWN_ANSWERS, Refusal::new(Code::LimitExceeded, too_many));
    if let Some((number, fault)) = (1..).zip(answers).find_map(|(number, known)| Some((number, known.fault(judge)?))) {
        return Err(Refusal::invalid(format!("Answer {number} {fault}.")));
    }
    let no_wrong =
        "None of these answers has the verdict fail, so they cannot show whether the judge passes wrong ones.";
    require!(!answers.iter().all(KnownAnswer::is_right), Refusal::invalid(no_wrong));
    Ok(())
}

/// Counts a judge's verdicts on answers that are known to be wrong, and on those known to be right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KnownTally {
    /// This many wrong answers got a verdict.
    pub wrong: i64,
    pub wrong_passed: i64,
    /// This many right answers got a verdict.
    pub right: i64,
    pub right_failed: i64,
    /// This many answers got none.
    pub unjudged: i64,
}

impl KnownTally {
    pub fn add(&mut self, is_right: bool, passed: Option<bool>) {
        match (is_right, passed) {
            (_, None) => self.unjudged += 1,
            (true, Some(passed)) => {
                self.right += 1;
                self.right_failed += i64::from(!passed);
            }
            (false, Some(passed)) => {
                self.wrong += 1;
                self.wrong_passed += i64::from(passed);
            }
        }
    }

    /// Returns Wilson's 95% interval for the share of wrong answers that the judge passes.
    pub fn wrong_passed_interval(&self) -> Option<[f64; 2]> {
        (self.wrong > 0).then(|| pass_rate_interval(self.wrong_passed, self.wrong))
    }

    /// An answer with no verdict counts as a wrong one that was passed, so that lost evidence never helps.
    pub fn passes_at_most(&self, percent: u32) -> bool {
        let (passed, of) = (self.wrong_passed + self.unjudged, self.wrong + self.unjudged);
        self.wrong > 0 && passed * 100 <= i64::from(percent) * of
    }
}
