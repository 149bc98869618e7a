//! The audit: a person's blind verdicts on a random draw of cases, which correct the change that the judge measured.
//!
//! The correction is the estimate of prediction-powered inference (Angelopoulos et al. 2023). It only ever withholds a
//! "meets": thirty cases can expose a poor judge, and cannot prove a good one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::evidence::Evidence;
use crate::{
    digest::Digest,
    grading::judge::pairwise,
    runs::slot::{Arm, Slot},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Audit {
    /// This many cases were drawn. That is fewer than the bar asks for if fewer have answers that differ.
    pub drawn: i64,
    pub audited: i64,
    /// On this many, the person and the judge agree about which answer is better, or that neither is.
    pub agreed: i64,
    /// The candidate's pass rate less the baseline's, as a fraction, once the audit has corrected the judge. It is
    /// null until every drawn case has its verdict.
    pub corrected_change: Option<f64>,
}

/// One drawn case. Each verdict says whether the baseline and the candidate pass.
#[derive(Clone, Copy, Debug)]
pub struct DrawnCase {
    pub ordinal: i64,
    /// The same question and answers draw the same lot in every run.
    pub lot: Digest,
    pub judge: [bool; 2],
    pub person: Option<[bool; 2]>,
}

fn change([baseline, candidate]: [bool; 2]) -> i64 {
    i64::from(candidate) - i64::from(baseline)
}

impl DrawnCase {
    pub fn is_agreed(&self) -> bool {
        self.person.map(change) == Some(change(self.judge))
    }
}

fn machine_verdicts(evidence: &Evidence, ordinal: i64) -> Option<[bool; 2]> {
    let [baseline, candidate] = Arm::BOTH.map(|arm| evidence.machine_passed(Slot { ordinal, arm }));
    Some([baseline?, candidate?])
}

/// Only the verdicts given in an audit count, whatever people said of the case before or since.
fn audit_verdicts(evidence: &Evidence, ordinal: i64) -> Option<[bool; 2]> {
    let verdict = |arm| evidence.reviews(Slot { ordinal, arm }).iter().rfind(|review| review.audit)?.outcome.passed();
    Some([verdict(Arm::Baseline)?, verdict(Arm::Candidate)?])
}

/// Lists the cases whose answers differ, and in whose verdicts the judge had a say.
fn drawable(evidence: &Evidence) -> Vec<DrawnCase> {
    let is_pairwise = evidence.plan().scorer.is_pairwise();
    let entry = |ordinal: i64, source: Digest| {
        let [baseline, candidate] = Arm::BOTH.map(|arm| evidence.cell(Slot { ordinal, arm }));
        let (baseline, candidate, judge) = (baseline?, candidate?, machine_verdicts(evidence, ordinal)?);
        let failed_checks = usize::from(baseline.failed_a_check()) + usize::from(candidate.failed_a_check());
        let was_judged = failed_checks == 0 || (failed_checks == 1 && !is_pairwise);
        if !was_judged || pairwise::have_the_same_answer(baseline, candidate) {
            return None;
        }
        let (one, other) = (baseline.said()?, candidate.said()?);
        let lot = Digest::of([source, one.min(other), one.max(other)].map(|digest| *digest.as_bytes()).as_flattened());
        Some(DrawnCase { ordinal, lot, judge, person: audit_verdicts(evidence, ordinal) })
    };
    evidence.cases().filter_map(|(ordinal, case)| entry(ordinal, case.source_digest)).collect()
}

/// Takes the lowest lots. A case that was audited in an earlier run stays, so adding cases washes no verdict out.
fn take_lowest(mut cases: Vec<DrawnCase>, size: u32) -> Vec<DrawnCase> {
    cases.sort_by_key(|case| case.lot);
    let kept = (0..).zip(cases).filter(|(place, case)| *place < size || case.person.is_some());
    kept.map(|(_, case)| case).collect()
}

/// Returns the cases to audit. Only their content decides the draw, so nobody can draw again or steer it.
pub fn draw(evidence: &Evidence) -> Vec<DrawnCase> {
    evidence.plan().rule.audit_cases.map(|size| take_lowest(drawable(evidence), size)).unwrap_or_default()
}

impl Audit {
    /// Returns `None` if the bar asks for no audit.
    pub fn from_evidence(evidence: &Evidence) -> Option<Self> {
        let size = evidence.plan().rule.audit_cases?;
        let differing = drawable(evidence);
        let differing_count = differing.len() as f64;
        let drawn = take_lowest(differing, size);
        let corrections: Vec<_> =
            drawn.iter().filter_map(|case| Some(change(case.person?) - change(case.judge))).collect();
        let mean_correction = corrections.iter().sum::<i64>() as f64 / corrections.len().max(1) as f64;

        // The judge's change leaves every review out. An audit's verdict overrides the judge too, and would count twice.
        let ordinals = evidence.cases().map(|(ordinal, _)| ordinal);
        let changes: Vec<_> = ordinals.filter_map(|ordinal| machine_verdicts(evidence, ordinal)).map(change).collect();
        let corrected = (changes.iter().sum::<i64>() as f64 + differing_count * mean_correction) / changes.len() as f64;
        Some(Self {
            drawn: drawn.len() as i64,
            audited: corrections.len() as i64,
            agreed: drawn.iter().filter(|case| case.is_agreed()).count() as i64,
            corrected_change: (corrections.len() == drawn.len() && !changes.is_empty()).then_some(corrected),
        })
    }

    pub fn waiting(&self) -> i64 {
        self.drawn - self.audited
    }

    pub fn rules_out(&self, drop_points: f64) -> bool {
        self.corrected_change.is_some_and(|change| change > -drop_points / 100.0)
    }
}
