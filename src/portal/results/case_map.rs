//! The case map's bands: the cases on which the arms fared alike.

use switchproof_domain::{
    cell::VerdictOutcome::{Fail, Pass, Unknown},
    findings::MappedCase,
};

use crate::app::results::Results;

pub struct Band<'a> {
    pub title: &'static str,
    /// Over the whole run, which may be more than the map holds.
    pub count: i64,
    pub cases: &'a [MappedCase],
}

pub fn bands(results: &Results) -> Vec<Band<'_>> {
    let counts = results.assessment.paired.counts;
    let heading = |case: &MappedCase| match (case.baseline, case.candidate) {
        (Pass, Fail) => ("Regressed", counts.baseline_only),
        (Unknown, _) | (_, Unknown) => ("Ungraded", results.assessment.unknown_count),
        (Fail, Fail) => ("Both fail", counts.both_fail),
        (Fail, Pass) => ("Improved", counts.candidate_only),
        (Pass, Pass) => ("Both pass", counts.both_pass),
    };
    let band = |cases| {
        let (title, count) = heading(<[_]>::first(cases)?);
        Some(Band { title, count, cases })
    };
    results.case_map.chunk_by(|one, next| heading(one) == heading(next)).filter_map(band).collect()
}
