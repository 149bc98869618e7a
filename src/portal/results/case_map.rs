//! The case map's bands: the cases on which the arms fared alike.

use switchproof_domain::{
    cell::VerdictOutcome::{Fail, Pass, Unknown},
    findings::MappedCase,
};

use crate::app::results::Results;

/// Of a run too large to draw whole, so that a few hundred shared failures do not read as the whole story.
const DRAWN_BESIDE_REGRESSIONS: usize = 12;

pub struct Band<'a> {
    pub title: &'static str,
    /// Over the whole run, which may be more than the map holds.
    pub count: i64,
    pub cases: Vec<&'a MappedCase>,
}

impl Band<'_> {
    pub fn undrawn(&self) -> i64 {
        self.count - self.cases.len() as i64
    }
}

pub fn is_whole(results: &Results) -> bool {
    results.case_map.len() as i64 == results.assessment.case_count
}

pub fn has_critical(results: &Results) -> bool {
    results.case_map.iter().any(|case| case.critical)
}

pub fn bands(results: &Results) -> impl Iterator<Item = Band<'_>> {
    let counts = results.assessment.paired.counts;
    let most = if is_whole(results) { usize::MAX } else { DRAWN_BESIDE_REGRESSIONS };
    let verdicts = |case: &MappedCase| match (case.baseline, case.candidate) {
        (Unknown, _) | (_, Unknown) => (Unknown, Unknown),
        graded => graded,
    };
    let bands = [
        ("Regressed", (Pass, Fail), counts.baseline_only, usize::MAX),
        ("Ungraded", (Unknown, Unknown), results.assessment.unknown_count, most),
        ("Both fail", (Fail, Fail), counts.both_fail, most),
        ("Improved", (Fail, Pass), counts.candidate_only, most),
        ("Both pass", (Pass, Pass), counts.both_pass, most),
    ];
    let band = move |(title, alike, count, most)| {
        let cases = results.case_map.iter().filter(|case| verdicts(case) == alike).take(most).collect();
        Band { title, count, cases }
    };
    bands.into_iter().map(band).filter(|band| band.count > 0)
}
