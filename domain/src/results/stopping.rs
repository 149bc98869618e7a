//! The outcome of a run that stops early, and whether it may stop yet.
//!
//! Margins go by the test that may be watched, to the run's end. Every other clause is about the whole sample, so it
//! is settled only once it comes out the same whatever the cases that were not run would show.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    betting::{BettingTest, Reading},
    outcome::{self, Assessment, Clause, ClauseId, ClauseState, GradedCase},
    paired::MOST_CASES_WORTH_SUGGESTING,
};
use crate::{
    runs::{rule::Rule, stop_early::StopEarly},
    text::{counted, grouped},
};

words! {
    /// Says why a run bought no further case. `too_close` means that the cases left would hardly settle the margin,
    /// `ungraded` that only filling its gaps can settle it, and `paused` that it was a pilot.
    pub enum StopReason { Met, Missed, TooClose, Ungraded, OutOfCases, Paused }
}

/// Says how far a run that stops early has gone, and why no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Stopping {
    /// It is null while further cases are needed: the run is still going, was cut short, or was unsettled by a review.
    pub reason: Option<StopReason>,
    pub cases_run: i64,
    /// These cases are no gaps, and are left out of every count.
    pub cases_not_run: i64,
    /// The margin was met or missed after this many cases of the drawn order.
    pub settled_after: Option<i64>,
    /// The candidate was one of this many that were tried for the same place.
    pub chosen_among: u32,
}

impl Stopping {
    pub fn needs_more_cases(&self) -> bool {
        matches!(self.reason, None | Some(StopReason::Paused))
    }

    /// Describes a run that has ended.
    pub fn sentence(&self) -> String {
        let (all, left) = (counted(self.cases_run + self.cases_not_run, "case"), grouped(self.cases_not_run));
        let so_far = format!("{} of {all}", grouped(self.cases_run));
        match self.reason {
            Some(StopReason::OutOfCases) => format!("All {all} were run, and they did not settle the outcome."),
            _ if self.cases_not_run == 0 => format!("All {all} were run."),
            Some(StopReason::Met | StopReason::Missed) => {
                let verb = if self.cases_not_run == 1 { "was" } else { "were" };
                format!("Stopped early, after {so_far}: the other {left} {verb} not needed.")
            }
            Some(StopReason::TooClose) => {
                format!("Gave up after {so_far}: it is too close to the margin for the other {left} to settle.")
            }
            Some(StopReason::Ungraded) => format!("Stopped after {so_far}: the ungraded ones must be filled first."),
            Some(StopReason::Paused) => format!("This pilot ran the first {so_far}."),
            None => format!("The {so_far} that were run do not settle the outcome."),
        }
    }
}

/// A sample's verdicts, as the test that may be watched reads them.
pub struct Watched<'a> {
    rule: &'a Rule,
    terms: StopEarly,
    cases: &'a [GradedCase],
    /// These are the cases in the drawn order, up to the first that was not run.
    drawn: Vec<&'a GradedCase>,
}

/// A margin's test, read with every ungraded cell decided for the candidate and against it.
struct BothReadings {
    best: Reading,
    worst: Reading,
}

impl BothReadings {
    /// A margin that is met and later missed counts as missed.
    fn state(&self) -> ClauseState {
        let Self { best, worst } = self;
        ClauseState::new(best.missed_after.is_none(), worst.met_after.is_some() && worst.missed_after.is_none())
    }

    fn settled_after(&self) -> Option<usize> {
        match self.state() {
            ClauseState::Met => self.worst.met_after,
            ClauseState::Open => None,
            ClauseState::Missed => self.best.missed_after,
        }
    }
}

impl<'a> Watched<'a> {
    /// `cases` holds the whole sample, in its own order.
    pub fn new(rule: &'a Rule, terms: StopEarly, cases: &'a [GradedCase]) -> Self {
        let drawn = terms.drawn_order(cases.len()).into_iter().map(|ordinal| &cases[ordinal as usize - 1]);
        Self { rule, terms, cases, drawn: drawn.take_while(|case| !case.not_run).collect() }
    }

    pub fn drawn(&self) -> &[&'a GradedCase] {
        &self.drawn
    }

    fn test(&self) -> BettingTest {
        self.terms.test(self.rule.margin_points())
    }

    fn differences(&self, tag: Option<&String>, favours_candidate: bool) -> Vec<f64> {
        let cases = self.drawn.iter().filter(|case| tag.is_none_or(|tag| case.tags.contains(tag)));
        cases.map(|case| difference(case.decided(favours_candidate))).collect()
    }

    fn read(&self, tag: Option<&String>, points: f64) -> BothReadings {
        let [best, worst] = [true, false].map(|favours| self.terms.test(points).read(&self.differences(tag, favours)));
        BothReadings { best, worst }
    }

    fn clauses(&self) -> Vec<Clause> {
        outcome::clauses(self.rule, self.cases, |tag, points| self.read(tag, points).state())
    }

    pub fn stopping(&self) -> Stopping {
        let left = self.cases.iter().filter(|case| case.not_run).count();
        let margin = self.rule.max_drop_points.map(|points| self.read(None, points));
        Stopping {
            reason: self.reason(margin.as_ref(), left),
            cases_run: (self.cases.len() - left) as i64,
            cases_not_run: left as i64,
            settled_after: margin.and_then(|margin| margin.settled_after()).map(|count| count as i64),
            chosen_among: self.terms.chosen_among,
        }
    }

    fn reason(&self, margin: Option<&BothReadings>, left: usize) -> Option<StopReason> {
        let clauses = self.clauses();
        let is_open = |id| clauses.iter().any(|clause| clause.id == id && clause.state == ClauseState::Open);
        let worst_state = clauses.iter().map(|clause| clause.state).max();
        let has_run_critical_cases = !self.cases.iter().any(|case| case.critical && case.not_run);
        // More cases cannot make up for these gaps. It goes on until they are all that is in the way.
        let waits_for_gaps = margin.is_some_and(|BothReadings { best, worst }| {
            best.met_after.is_some() && (is_open(ClauseId::UngradedCases) || worst.missed_after.is_some())
        });
        let is_too_close = || self.test().is_too_close_to_settle(&self.differences(None, true), left);
        match worst_state {
            Some(ClauseState::Missed) => Some(StopReason::Missed),
            Some(ClauseState::Met) if has_run_critical_cases => Some(StopReason::Met),
            _ if waits_for_gaps => Some(StopReason::Ungraded),
            _ if left == 0 => Some(StopReason::OutOfCases),
            _ if self.terms.pause_after.is_some_and(|count| self.cases.len() - left >= count as usize) => {
                Some(StopReason::Paused)
            }
            _ if is_open(ClauseId::Margin) && is_too_close() => Some(StopReason::TooClose),
            _ => None,
        }
    }

    fn graded_differences(&self) -> Vec<f64> {
        self.drawn.iter().filter_map(|case| case.baseline.zip(case.candidate)).map(difference).collect()
    }

    /// Returns about how many cases like these, in all, would settle the margin.
    pub fn cases_to_settle(&self) -> Option<i64> {
        self.test()
            .differences_to_settle(&self.graded_differences())
            .filter(|count| *count <= MOST_CASES_WORTH_SUGGESTING)
    }

    pub fn assessment(&self) -> Assessment {
        let [lowest, _] = self.test().interval(&self.differences(None, false));
        let mut assessment = Assessment::new(self.clauses(), self.cases, lowest);
        // Critical cases that were run ahead of their drawn place are counted, and would bias these two.
        let graded = self.graded_differences();
        assessment.paired.interval_95 = (!graded.is_empty()).then(|| self.test().interval(&graded));
        assessment.paired.difference = (!graded.is_empty()).then(|| graded.iter().sum::<f64>() / graded.len() as f64);
        Assessment { stopping: Some(self.stopping()), ..assessment }
    }

    /// Returns the interval as it stood at up to `most` evenly spaced counts of graded cases, the newest last.
    pub fn history(&self, most: usize) -> Vec<IntervalAt> {
        let graded = self.graded_differences();
        let points = most.min(graded.len());
        let at = |count: usize| IntervalAt { cases: count as i64, interval: self.test().interval(&graded[..count]) };
        (1..=points).map(|point| at(graded.len() * point / points)).collect()
    }
}

/// The interval for the change in pass rate, after some cases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntervalAt {
    pub cases: i64,
    pub interval: [f64; 2],
}

fn difference((baseline, candidate): (bool, bool)) -> f64 {
    f64::from(i8::from(candidate) - i8::from(baseline))
}

/// Assesses a run by the test that its plan names.
pub fn assess(rule: &Rule, terms: Option<StopEarly>, cases: &[GradedCase]) -> Assessment {
    terms.map_or_else(|| outcome::assess(rule, cases), |terms| Watched::new(rule, terms, cases).assessment())
}
