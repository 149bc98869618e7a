//! Which answers and verdicts of an earlier run a new plan carries over instead of buying again.

use std::collections::HashMap;

use super::{cell::Cell, plan::Plan, slot::Slot};
use crate::{
    cases::sample::SampleCase,
    grading::{scorer::Scorer, verdict::MachineVerdict},
    id::{CaseId, RunId},
    money::ledger::Charge,
    results::{evidence::Evidence, review::Review},
    timestamp::{Duration, Timestamp},
};

const OLDEST_ANSWER: Duration = Duration::days(30);

pub struct Reuse<'a> {
    run: RunId,
    evidence: &'a Evidence,
    cases: HashMap<(CaseId, i64), (i64, &'a SampleCase)>,
}

impl<'a> Reuse<'a> {
    pub fn new(run: RunId, evidence: &'a Evidence) -> Self {
        let cases =
            evidence.sample().numbered().map(|found| ((found.1.case_id, found.1.case_version), found)).collect();
        Self { run, evidence, cases }
    }

    /// Every answer carries, passed or failed, and so does a person's fail of a cell that has none:
    /// a graded failure is never rolled again.
    pub fn carry(&self, plan: &Plan, slot: Slot, case: &SampleCase, now: Timestamp) -> Option<(Cell, Vec<Review>)> {
        let earlier_plan = self.evidence.plan();
        let digest = plan.arm(slot.arm).effective_digest;
        // Yesterday's candidate may be today's baseline, but one answer must never stand for both arms.
        let arms_differ = digest != plan.arm(slot.arm.other()).effective_digest;
        let mut arms = [Some(slot.arm), arms_differ.then(|| slot.arm.other())].into_iter().flatten();
        let arm = arms.find(|arm| earlier_plan.arm(*arm).effective_digest == digest)?;
        let &(ordinal, earlier_case) = self.cases.get(&(case.case_id, case.case_version))?;
        let earlier_slot = Slot { ordinal, arm };
        let earlier = self.evidence.cell(earlier_slot).filter(|cell| now - cell.ended_at < OLDEST_ANSWER)?;

        // A judge with no checks beside it reads only the notes.
        let same_key = match plan.scorer {
            Scorer::Judge(_) => earlier_case.key.notes == case.key.notes,
            _ => earlier_case.key == case.key,
        };
        let graded_alike = same_key && earlier_plan.scorer.current() == plan.scorer;
        let reviews = if graded_alike { self.evidence.reviews(earlier_slot) } else { &[] };
        if earlier.output().is_none() && reviews.is_empty() {
            return None;
        }
        let verdict = earlier.verdict.clone().filter(|_| graded_alike && earlier.passed().is_some());
        // People's verdicts outlast a new version of the scorer, and the machine's do not.
        let verdict = verdict.filter(|_| earlier_plan.scorer == plan.scorer);
        let cell = Cell {
            slot,
            checks: if verdict.is_some() { earlier.checks.clone() } else { Vec::new() },
            verdict: verdict.map(|verdict| MachineVerdict { charge: Charge::None, ..verdict }),
            carried_from: earlier.carried_from.or(Some(self.run)),
            ..earlier.clone()
        };
        Some((cell, reviews.iter().map(|review| Review { slot, ..review.clone() }).collect()))
    }
}
