//! The case map's bands: the cases on which the arms fared alike.

use switchproof_domain::{
    grading::verdict::VerdictOutcome::{Fail, Pass, Unknown},
    results::findings::MappedCase,
};

use crate::app::results::Results;

/// A run too large to draw whole gets this many squares as a way into the review. A bar shows each band's true share.
const REGRESSIONS_DRAWN: usize = 36;
const OTHERS_DRAWN: usize = 12;
/// Cases that both pass say little, and must not push cost and decision out of sight.
const MOST_PASSES_DRAWN: i64 = 50;

pub struct Band<'a> {
    pub title: &'static str,
    /// Its colour in the styles.
    pub series: &'static str,
    /// The count is over the whole run, which may be more than the map holds.
    pub count: i64,
    /// This counts how many cases the bands before it count.
    pub start: i64,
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
    let (regressions, most) =
        if is_whole(results) { (usize::MAX, usize::MAX) } else { (REGRESSIONS_DRAWN, OTHERS_DRAWN) };
    let passes = if counts.both_pass > MOST_PASSES_DRAWN { OTHERS_DRAWN } else { most };
    let verdicts = |case: &MappedCase| match (case.baseline, case.candidate) {
        (Unknown, _) | (_, Unknown) => (Unknown, Unknown),
        graded => graded,
    };
    let bands = [
        ("Regressed", "fail", (Pass, Fail), counts.baseline_only, regressions),
        ("Ungraded", "ungraded", (Unknown, Unknown), results.assessment.unknown_count, most),
        ("Both fail", "baseline", (Fail, Fail), counts.both_fail, most),
        ("Improved", "candidate", (Fail, Pass), counts.candidate_only, most),
        ("Both pass", "pass", (Pass, Pass), counts.both_pass, passes),
    ];
    let mut counted = 0;
    let band = move |(title, series, alike, count, most)| {
        let cases = results.case_map.iter().filter(|case| verdicts(case) == alike).take(most).collect();
        let start = counted;
        counted += count;
        Band { title, series, count, start, cases }
    };
    bands.into_iter().map(band).filter(|band| band.count > 0)
}
