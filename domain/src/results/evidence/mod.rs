//! A run's evidence: its pins, cells and reviews. Every figure of a result is worked out from this, without content.

mod gaps;
mod lost_answers;
mod queues;
mod record;

use std::{collections::BTreeMap, sync::Arc};

pub use self::{
    gaps::{Gap, GapReason},
    record::RunRecord,
};
use super::{
    judge_checks::JudgeChecks,
    outcome::{Assessment, GradedCase},
    review::{MACHINE_REVISION, Review},
    stopping::{self, Stopping, Watched},
};
use crate::{
    cases::sample::{Sample, SampleCase},
    digest::Digest,
    grading::verdict::VerdictOutcome,
    runs::{
        cell::Cell,
        plan::Plan,
        slot::{Arm, Slot},
    },
    stored::twin::Storable,
    text::to_json,
};

#[derive(Clone, Debug)]
pub struct Evidence {
    record: Arc<RunRecord>,
    /// Each reviewed cell's history, oldest first.
    reviews: BTreeMap<Slot, Vec<Review>>,
}

impl Evidence {
    /// `reviews` come in the order of their revisions.
    pub fn new(record: Arc<RunRecord>, reviews: Vec<Review>) -> Self {
        let mut evidence = Self { record, reviews: BTreeMap::new() };
        for review in reviews {
            evidence.append(review);
        }
        evidence
    }

    pub fn append(&mut self, review: Review) {
        self.reviews.entry(review.slot).or_default().push(review);
    }

    pub fn record(&self) -> Arc<RunRecord> {
        self.record.clone()
    }

    pub fn plan(&self) -> &Plan {
        &self.record.plan
    }

    pub fn sample(&self) -> &Sample {
        &self.record.sample
    }

    /// Adds a cell to a run that is still going.
    pub fn insert(&mut self, cell: Cell) {
        Arc::make_mut(&mut self.record).insert(cell);
    }

    pub(crate) fn running_order(&self) -> &[i64] {
        &self.record.running_order
    }

    /// Says whether a case counts. Each does, unless the run stops early and did not come to it.
    pub fn was_run(&self, ordinal: i64) -> bool {
        !self.record.not_run.contains(&ordinal)
    }

    pub fn cases_run(&self) -> usize {
        self.record.case_count() - self.record.not_run.len()
    }

    /// Lists the cases that count, with their ordinals.
    pub fn cases(&self) -> impl Iterator<Item = (i64, &SampleCase)> {
        self.sample().numbered().filter(|(ordinal, _)| self.was_run(*ordinal))
    }

    /// Lists the route of each case that counts.
    pub fn routes(&self) -> impl Iterator<Item = &str> {
        self.cases().map(|(_, case)| case.route.as_str())
    }

    /// Lists every intended cell, case by case.
    pub fn slots(&self) -> impl Iterator<Item = (Slot, &SampleCase)> {
        self.cases().flat_map(|(ordinal, case)| Arm::BOTH.map(|arm| (Slot { ordinal, arm }, case)))
    }

    pub fn cell(&self, slot: Slot) -> Option<&Cell> {
        self.record.cell(slot)
    }

    /// Lists the cells of the cases that count.
    pub fn cells(&self) -> impl Iterator<Item = &Cell> + Clone {
        self.stored_cells().filter(|cell| self.was_run(cell.slot.ordinal))
    }

    /// Lists those too that were carried over, or already paid for, on a case that was not run.
    pub fn stored_cells(&self) -> impl Iterator<Item = &Cell> + Clone {
        self.record.cells.iter().flatten().flatten()
    }

    pub fn planted_cells(&self) -> &[Cell] {
        &self.record.planted
    }

    pub fn reviews(&self, slot: Slot) -> &[Review] {
        self.reviews.get(&slot).map_or(&[], Vec::as_slice)
    }

    /// Lists those too that were carried over on a case that was not run.
    pub fn stored_reviews(&self) -> impl Iterator<Item = &Review> {
        self.reviews.values().flatten()
    }

    /// Lists the newest review of each reviewed cell.
    pub fn current_reviews(&self) -> impl Iterator<Item = &Review> {
        self.reviews.values().filter_map(|history| history.last()).filter(|review| self.was_run(review.slot.ordinal))
    }

    /// Lists the current reviews that count, and that differ from the machine's verdict.
    pub fn overrides(&self) -> impl Iterator<Item = &Review> {
        self.current_reviews().filter(|review| self.passed(review.slot) != self.machine_passed(review.slot))
    }

    /// Returns 0 for a cell with no verdict at all.
    pub fn revision(&self, slot: Slot) -> i64 {
        let machine = self.cell(slot).and_then(|cell| cell.verdict.as_ref()).map(|_| MACHINE_REVISION);
        self.reviews(slot).last().map(|review| review.revision).or(machine).unwrap_or(0)
    }

    pub fn machine_passed(&self, slot: Slot) -> Option<bool> {
        self.cell(slot)?.passed()
    }

    /// Returns the newest human verdict that counts, or else the machine's. `None` is ungraded.
    pub fn passed(&self, slot: Slot) -> Option<bool> {
        match self.reviews(slot).last() {
            Some(review) if self.counts_reviews_of(slot) => review.outcome.passed(),
            _ => self.machine_passed(slot),
        }
    }

    pub fn outcome(&self, slot: Slot) -> VerdictOutcome {
        self.passed(slot).into()
    }

    /// Lists every case of the sample, whether it was run or not.
    pub fn graded(&self) -> Vec<GradedCase> {
        self.graded_by(Self::passed)
    }

    fn graded_by(&self, passed: fn(&Self, Slot) -> Option<bool>) -> Vec<GradedCase> {
        let graded = |(ordinal, case): (i64, &SampleCase)| {
            let rule = &self.plan().rule;
            let (critical, tags) = (case.critical, rule.named_tags(&case.tags));
            if !self.was_run(ordinal) {
                return GradedCase { critical, tags, not_run: true, ..GradedCase::default() };
            }
            let [baseline, candidate] = Arm::BOTH.map(|arm| passed(self, Slot { ordinal, arm }));
            let answer = self.cell(Slot { ordinal, arm: Arm::Candidate }).and_then(Cell::output);
            let candidate_latency_ms =
                answer.filter(|_| rule.max_p95_ms.is_some()).and_then(|output| output.latency_ms);
            GradedCase { critical, baseline, candidate, candidate_latency_ms, tags, not_run: false }
        };
        self.sample().numbered().map(graded).collect()
    }

    pub fn assessment(&self) -> Assessment {
        self.assess(&self.graded())
    }

    fn assess(&self, cases: &[GradedCase]) -> Assessment {
        let Plan { rule, stop_early, .. } = self.plan();
        stopping::assess(rule, *stop_early, cases).with_judge_checks(rule, &JudgeChecks::from_evidence(self))
    }

    /// Reads the verdicts in their drawn order. It returns `None` for a run that takes every case.
    pub fn watched<T>(&self, read: impl FnOnce(&Watched<'_>) -> T) -> Option<T> {
        self.plan().stop_early.map(|terms| read(&Watched::new(&self.plan().rule, terms, &self.graded())))
    }

    pub fn stopping(&self) -> Option<Stopping> {
        self.watched(|watched| watched.stopping())
    }

    /// Returns the assessment as it would stand if no review overrode the machine. An audit still corrects the judge.
    pub fn machine_assessment(&self) -> Assessment {
        self.assess(&self.graded_by(Self::machine_passed))
    }

    /// Covers the pins, the rule, every cell and each one's current verdict revision.
    pub fn digest(&self) -> Digest {
        let reviews: Vec<_> = self.current_reviews().map(Review::to_stored).collect();
        Digest::of(to_json(&(self.record.digest(), reviews)))
    }
}
