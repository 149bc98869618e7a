//! How results are drawn. Positions are percentages, so a chart stretches while its text keeps its size.

use std::borrow::Borrow;

use switchproof_domain::{
    cases::expected::is_structured, grading::verdict::VerdictOutcome, results::findings::CaseGroup,
};

use crate::app::results::Results;

/// The axis is this much longer than the interval, to leave room for the figures at the interval's ends.
const INTERVAL_PADDING: f64 = 1.4;
const GROUPS_SHOWN: usize = 6;

/// The difference in pass rate on an axis with zero in the middle.
pub struct Interval {
    pub low: Mark,
    pub difference: Mark,
    pub high: Mark,
    pub margin: Option<Mark>,
}

pub struct Mark {
    pub x: String,
    /// The value in points, with its sign.
    pub label: String,
}

impl Interval {
    pub fn from_results(results: &Results) -> Option<Self> {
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

pub fn signed(points: impl Borrow<f64>) -> String {
    let points = *points.borrow();
    if points == 0.0 { "0.0".to_owned() } else { format!("{points:+.1}").replace('-', "−") }
}

pub fn position(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}

/// Returns a bar's length.
pub fn share(part: impl Borrow<i64>, whole: impl Borrow<i64>) -> String {
    position(*part.borrow() as f64 / (*whole.borrow()).max(1) as f64)
}

/// Returns the groups that a breakdown opens with, and the rest.
pub fn worst_groups(groups: &[CaseGroup]) -> (&[CaseGroup], &[CaseGroup]) {
    // Folding one row away would save no room.
    groups.split_at(if groups.len() > GROUPS_SHOWN + 1 { GROUPS_SHOWN } else { groups.len() })
}

/// A group that holds every case would only repeat the outcome's own counts, and a whole JSON answer is no class.
pub fn tells_cases_apart(groups: &[CaseGroup], case_count: i64) -> bool {
    groups.iter().any(|group| group.case_count < case_count && !is_structured(&group.name))
}

/// Returns a verdict as a word, which is also its series in the styles.
pub fn verdict_word(outcome: &VerdictOutcome) -> &'static str {
    if *outcome == VerdictOutcome::Unknown { "ungraded" } else { outcome.as_str() }
}
