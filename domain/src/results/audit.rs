//! The audit: a person's blind verdicts on a random draw of cases, which correct the change that the judge measured.
//!
//! The correction is the estimate of prediction-powered inference (Angelopoulos et al. 2023). It only ever withholds a
//! "meets": thirty cases can expose a poor judge, and cannot prove a good one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{betting::mean_and_variance, evidence::Evidence};
use crate::{
    digest::Digest,
    grading::judge::pairwise,
    runs::slot::{Arm, Slot},
};

/// Where most answers differ and the judge is often wrong, one round corrects it only loosely. The audit then goes on
/// until it rules out a drop of this many points beyond the margin.
const MOST_POINTS_LEFT_OPEN: f64 = 15.0;
/// This is the standard normal's 99th percentile, which leaves room for looking after each round.
const STANDARD_ERRORS: f64 = 2.33;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Audit {
    /// This many cases were drawn. That is fewer than the bar asks for if fewer have answers that differ, and more
    /// if the first verdicts differed from the judge's too often to correct it by.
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

/// Lists the cases whose answers differ, and in whose verdicts the judge had a say, from the lowest lot up.
///
/// A case that an earlier run audited is listed even if this one stopped before it, so no verdict is washed out.
fn drawable(evidence: &Evidence) -> Vec<DrawnCase> {
    let is_pairwise = evidence.plan().scorer.is_pairwise();
    let entry = |ordinal: i64, source: Digest| {
        let person = audit_verdicts(evidence, ordinal);
        if person.is_none() && !evidence.was_run(ordinal) {
            return None;
        }
        let [baseline, candidate] = Arm::BOTH.map(|arm| evidence.cell(Slot { ordinal, arm }));
        let (baseline, candidate, judge) = (baseline?, candidate?, machine_verdicts(evidence, ordinal)?);
        let failed_checks = usize::from(baseline.failed_a_check()) + usize::from(candidate.failed_a_check());
        let was_judged = failed_checks == 0 || (failed_checks == 1 && !is_pairwise);
        if !was_judged || pairwise::have_the_same_answer(baseline, candidate) {
            return None;
        }
        let (one, other) = (baseline.said()?, candidate.said()?);
        let lot = Digest::of([source, one.min(other), one.max(other)].map(|digest| *digest.as_bytes()).as_flattened());
        Some(DrawnCase { ordinal, lot, judge, person })
    };
    let cases = evidence.sample().numbered();
    let mut drawable: Vec<_> = cases.filter_map(|(ordinal, case)| entry(ordinal, case.source_digest)).collect();
    drawable.sort_by_key(|case| case.lot);
    drawable
}

/// The cases that an audit draws from, and what the judge alone makes of the run.
struct Pool {
    drawable: Vec<DrawnCase>,
    /// This is the share of the graded cases that could be drawn.
    share: f64,
    /// It leaves every review out. An audit's verdict overrides the judge too, and would count twice.
    judged_change: f64,
}

/// The change in pass rate, once a person's verdicts have corrected the judge's.
#[derive(Clone, Copy)]
struct Correction {
    change: f64,
    standard_error: f64,
}

impl Correction {
    /// Says whether the change is inside the margin, but so loosely known that a far larger drop could hide behind it.
    fn needs_more_cases(self, margin_points: f64) -> bool {
        let lowest = self.change - STANDARD_ERRORS * self.standard_error;
        self.change > -margin_points / 100.0 && lowest <= -(margin_points + MOST_POINTS_LEFT_OPEN) / 100.0
    }
}

impl Pool {
    /// Returns `None` if no case is graded.
    fn new(evidence: &Evidence) -> Option<Self> {
        let graded = evidence.cases().filter_map(|(ordinal, _)| machine_verdicts(evidence, ordinal));
        let changes: Vec<_> = graded.map(change).collect();
        let (drawable, count) = (drawable(evidence), changes.len() as f64);
        let share = drawable.iter().filter(|case| evidence.was_run(case.ordinal)).count() as f64 / count;
        let judged_change = changes.iter().sum::<i64>() as f64 / count;
        (!changes.is_empty()).then_some(Self { drawable, share, judged_change })
    }

    /// Returns `None` until each of these cases has its verdict.
    fn correction(&self, drawn: &[DrawnCase]) -> Option<Correction> {
        let error = |case: &DrawnCase| Some((change(case.person?) - change(case.judge)) as f64);
        let errors: Vec<f64> = drawn.iter().map(error).collect::<Option<_>>()?;
        if errors.is_empty() {
            return Some(Correction { change: self.judged_change, standard_error: 0.0 });
        }
        let (count, (mean, variance)) = (errors.len() as f64, mean_and_variance(&errors));
        let undrawn_share = 1.0 - count / self.drawable.len() as f64;
        Some(Correction {
            change: self.judged_change + self.share * mean,
            standard_error: self.share * (variance * undrawn_share / count).sqrt(),
        })
    }

    /// Takes the lowest lots, a round at a time. A case that was audited in an earlier run stays, whatever its lot.
    fn draw(&self, round: usize, margin_points: f64) -> Vec<DrawnCase> {
        let needs_more = |cases: &[DrawnCase]| {
            self.correction(cases).is_some_and(|correction| correction.needs_more_cases(margin_points))
        };
        let mut size = round;
        loop {
            let (lowest, others) = self.drawable.split_at(size.min(self.drawable.len()));
            let drawn: Vec<_> =
                lowest.iter().chain(others.iter().filter(|case| case.person.is_some())).copied().collect();
            // The lowest lots are asked by themselves too, so that a round which has begun is always finished.
            if others.is_empty() || !(needs_more(lowest) || needs_more(&drawn)) {
                return drawn;
            }
            size += round.max(1);
        }
    }
}

/// Returns the cases to audit and their corrected change, if the bar asks for an audit and any case is graded.
fn draw_and_correct(evidence: &Evidence) -> Option<(Vec<DrawnCase>, Option<f64>)> {
    let rule = &evidence.plan().rule;
    let (round, pool) = (rule.audit_cases? as usize, Pool::new(evidence)?);
    let drawn = pool.draw(round, rule.margin_points());
    let change = pool.correction(&drawn).map(|correction| correction.change);
    Some((drawn, change))
}

/// Returns the cases to audit. Only their content decides the draw, so nobody can draw again or steer it.
pub fn draw(evidence: &Evidence) -> Vec<DrawnCase> {
    draw_and_correct(evidence).unwrap_or_default().0
}

impl Audit {
    /// Returns `None` if the bar asks for no audit.
    pub fn from_evidence(evidence: &Evidence) -> Option<Self> {
        let (drawn, corrected_change) = draw_and_correct(evidence).unwrap_or_default();
        evidence.plan().rule.audit_cases.map(|_| Self {
            drawn: drawn.len() as i64,
            audited: drawn.iter().filter(|case| case.person.is_some()).count() as i64,
            agreed: drawn.iter().filter(|case| case.is_agreed()).count() as i64,
            corrected_change,
        })
    }

    pub fn waiting(&self) -> i64 {
        self.drawn - self.audited
    }

    pub fn rules_out(&self, drop_points: f64) -> bool {
        self.corrected_change.is_some_and(|change| change > -drop_points / 100.0)
    }
}
