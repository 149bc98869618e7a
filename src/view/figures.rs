//! How results are drawn. Positions are percentages, so a chart stretches while its text keeps its size.

use std::borrow::Borrow;

use itertools::Itertools;
use switchproof_domain::{
    grading::verdict::VerdictOutcome,
    results::{
        evidence::{Gap, GapReason},
        findings::CaseGroup,
        outcome::{ClauseState, Outcome},
    },
    runs::{slot::Arm, state::RunState},
};

use crate::app::{results::Results, runs::Run};

/// Leaves room for the figures at the interval's ends.
const INTERVAL_PADDING: f64 = 1.4;
const GROUPS_SHOWN: usize = 6;
const CRITICAL_FAILURES_NAMED: usize = 8;

/// The difference in pass rate on an axis with zero in the middle.
pub struct Interval {
    pub low: Mark,
    pub difference: Mark,
    pub high: Mark,
    pub margin: Option<Mark>,
}

pub struct Mark {
    pub x: String,
    /// In points, signed.
    pub label: String,
}

impl Interval {
    pub fn of(results: &Results) -> Option<Self> {
        let (paired, margin) = (results.assessment.paired, results.run.plan.rule.max_drop_points);
        let ([low, high], difference) = (paired.interval_95?, paired.difference?);
        let margin = margin.map(|points| -points / 100.0);
        let reach = (-low).max(high).max(-margin.unwrap_or(0.0)) * INTERVAL_PADDING;
        let mark = |fraction: f64, round: fn(f64) -> f64| Mark {
            x: position(0.5 + fraction / reach / 2.0),
            label: signed(round(fraction * 1000.0) / 10.0),
        };
        // The ends round outwards, as they do in the sentence beside the chart.
        Some(Self {
            low: mark(low, f64::floor),
            difference: mark(difference, f64::round),
            high: mark(high, f64::ceil),
            margin: margin.map(|margin| mark(margin, f64::round)),
        })
    }
}

fn signed(points: f64) -> String {
    if points == 0.0 { "0.0".to_owned() } else { format!("{points:+.1}").replace('-', "−") }
}

pub fn position(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}

/// A bar's length.
pub fn share(part: impl Borrow<i64>, whole: impl Borrow<i64>) -> String {
    position(*part.borrow() as f64 / (*whole.borrow()).max(1) as f64)
}

pub fn outcome_tone(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::MeetsBar => "good",
        Outcome::DoesNotMeetBar => "bad",
        Outcome::NotEnoughEvidence => "warn",
    }
}

pub fn clause_tone(state: &ClauseState) -> &'static str {
    match state {
        ClauseState::Met => "good",
        ClauseState::Missed => "bad",
        ClauseState::Open => "warn",
    }
}

/// `cases 3, 7`, or nothing when the candidate fails no critical case.
pub fn critical_failures(results: &Results) -> String {
    let failed = |gap: &&Gap| gap.critical && gap.reason == GapReason::VerdictFailed && gap.slot.arm == Arm::Candidate;
    let cases = results.gaps.iter().filter(failed).map(|gap| gap.slot.ordinal).collect_vec();
    let named = cases.iter().take(CRITICAL_FAILURES_NAMED).join(", ");
    match cases.len() {
        0 => named,
        1 => format!("case {named}"),
        2..=CRITICAL_FAILURES_NAMED => format!("cases {named}"),
        _ => format!("cases {named} and more"),
    }
}

/// The groups that a breakdown opens with, and the rest.
pub fn worst_groups(groups: &[CaseGroup]) -> (&[CaseGroup], &[CaseGroup]) {
    groups.split_at(groups.len().min(GROUPS_SHOWN))
}

/// A verdict as a word, which is also its series in the styles.
pub fn verdict_word(outcome: &VerdictOutcome) -> &'static str {
    if *outcome == VerdictOutcome::Unknown { "ungraded" } else { outcome.as_str() }
}

/// The tone and words of a run's badge.
pub fn status(run: &Run) -> (&'static str, &'static str) {
    match (&run.summary, run.canceled_at) {
        (Some(_), Some(_)) => ("neutral", "Cancelled"),
        (None, Some(_)) => ("neutral", "Cancelling"),
        (None, None) if run.state == RunState::Queued => ("info", "Queued"),
        (None, None) if run.state == RunState::Scoring => ("info", "Grading"),
        (None, None) => ("info", "Running"),
        (Some(summary), None) => {
            let words = match summary.outcome {
                Outcome::MeetsBar => "Meets the bar",
                Outcome::DoesNotMeetBar => "Does not meet the bar",
                Outcome::NotEnoughEvidence => "Not enough evidence",
            };
            (outcome_tone(&summary.outcome), words)
        }
    }
}
