//! A run's evidence: its pins, cells and reviews. Every figure of a result is worked out from this, without content.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    judge_checks::JudgeChecks,
    outcome::{Assessment, GradedCase, Outcome},
    review::{MACHINE_REVISION, Review, ReviewFilter},
    stopping::{self, Stopping, Watched},
};
use crate::{
    cases::sample::{Sample, SampleCase},
    digest::Digest,
    grading::{judge::planted_faults::is_planted, verdict::VerdictOutcome},
    providers::call::Reason,
    refusal::{Code, Refusal},
    require,
    runs::{
        cell::Cell,
        plan::Plan,
        slot::{Arm, Slot},
    },
    stored::{format::Format, twin::Storable},
    text::to_json,
};

/// Says what the machine did. It never changes once the run has ended.
#[derive(Clone, Debug)]
pub struct RunRecord {
    plan: Plan,
    sample: Sample,
    cells: Vec<[Option<Cell>; 2]>,
    in_flight: BTreeSet<Slot>,
    /// These hold the faults that were planted for the judge, and are no part of the results.
    planted: Vec<Cell>,
    /// This is empty in a run that takes every case.
    running_order: Vec<i64>,
    /// A run that stops early counts its cases up to the first in that order that is not finished. These are the rest.
    not_run: BTreeSet<i64>,
    digest: OnceLock<Digest>,
}

impl RunRecord {
    pub fn new(plan: Plan, sample: Sample, ended: Vec<Cell>, in_flight: BTreeSet<Slot>) -> Self {
        let running_order = plan.stop_early.map(|terms| terms.running_order(&sample)).unwrap_or_default();
        let (cells, not_run) = (vec![[None, None]; sample.0.len()], running_order.iter().copied().collect());
        let (planted, ended): (Vec<_>, Vec<_>) = ended.into_iter().partition(|cell| is_planted(cell.slot));
        let mut record =
            Self { plan, sample, cells, planted, in_flight, running_order, not_run, digest: OnceLock::new() };
        ended.into_iter().for_each(|cell| record.insert(cell));
        record
    }

    /// Gives it the digest that it had before some of what that covers was erased.
    #[must_use]
    pub fn with_digest(self, kept: Option<Digest>) -> Self {
        Self { digest: kept.map(OnceLock::from).unwrap_or_default(), ..self }
    }

    fn insert(&mut self, cell: Cell) {
        if let Some(pair) = case_index(cell.slot).and_then(|index| self.cells.get_mut(index)) {
            let arm = cell.slot.arm.index();
            pair[arm] = Some(cell);
        }
        let is_finished = |cell: &Option<Cell>| cell.as_ref().is_some_and(|cell| !cell.awaits_verdict());
        while let Some(next) = self.running_order.get(self.cells.len() - self.not_run.len())
            && self.cells[*next as usize - 1].iter().all(is_finished)
        {
            self.not_run.remove(next);
        }
        self.digest.take();
    }

    pub fn case_count(&self) -> usize {
        self.cells.len()
    }

    /// The digest covers the sample's salts too, so that a reader without the content grant cannot test guesses at
    /// short answers.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| {
            let covered = (self.plan.digest(), self.sample.to_stored(), self.cells.to_stored());
            match self.planted.is_empty() {
                true => Digest::of(to_json(&covered)),
                false => Digest::of(to_json(&(covered, self.planted.to_stored()))),
            }
        })
    }
}

/// Ordinals count from 1.
fn case_index(slot: Slot) -> Option<usize> {
    usize::try_from(slot.ordinal).ok()?.checked_sub(1)
}

#[derive(Clone, Debug)]
pub struct Evidence {
    record: Arc<RunRecord>,
    /// Each reviewed cell's history, oldest first.
    reviews: BTreeMap<Slot, Vec<Review>>,
}

words! {
    pub enum GapReason {
        CellMissing, CellNotTerminal, CellFailed, CellUnpriced, VerdictMissing, VerdictUnknown, VerdictFailed,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    #[serde(flatten)]
    pub slot: Slot,
    pub critical: bool,
    pub reason: GapReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Reason>,
    /// It says more exactly what happened, where `detail` covers several things, such as a timeout and a crash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Reason>,
}

impl Gap {
    fn new(slot: Slot, critical: bool, reason: GapReason, detail: Option<Reason>, cell: Option<&Cell>) -> Self {
        let (detail, cause) = match (reason, detail) {
            (GapReason::VerdictUnknown, _) => (detail, cell.and_then(|cell| cell.verdict.as_ref()?.cause)),
            (_, Some(Reason::TimedOut)) => (Some(Reason::PaidEffectUnknown), detail),
            _ => (detail, None),
        };
        Self { slot, critical, reason, detail, cause }
    }

    pub fn is_timeout(&self) -> bool {
        self.cause == Some(Reason::TimedOut)
    }

    /// Says whether running the same plan again could close this gap. A carried answer stays as long as it was.
    pub fn can_be_filled(&self) -> bool {
        let needs_no_call = matches!(self.reason, GapReason::CellUnpriced | GapReason::VerdictFailed);
        !needs_no_call && !matches!(self.detail, Some(Reason::AnswerTooLongToJudge | Reason::JudgeNotTrusted))
    }

    /// Returns a clause that follows a colon.
    pub fn sentence(&self) -> &'static str {
        match (self.cause.or(self.detail), self.reason) {
            (Some(detail), _) => detail.sentence(),
            (None, GapReason::CellMissing) => "it was never sent",
            (None, GapReason::CellNotTerminal) => "its call is still in flight",
            (None, GapReason::VerdictFailed) => "the answer failed",
            (None, _) => "the answer was not graded",
        }
    }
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
    pub(crate) fn insert(&mut self, cell: Cell) {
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
        self.record.cells.get(case_index(slot)?)?[slot.arm.index()].as_ref()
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

    fn is_in_flight(&self, slot: Slot) -> bool {
        self.record.in_flight.contains(&slot)
    }

    pub fn reviews(&self, slot: Slot) -> &[Review] {
        self.reviews.get(&slot).map_or(&[], Vec::as_slice)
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

    /// A baseline that gave no answer might have passed, so failing it would turn lost evidence into the candidate's
    /// gain. The first format did count such a fail, and its runs keep the figures that they were decided on.
    pub fn counts_reviews_of(&self, slot: Slot) -> bool {
        self.plan().format == Format::V1 || !self.is_lost_baseline(slot)
    }

    pub fn is_lost_baseline(&self, slot: Slot) -> bool {
        slot.arm == Arm::Baseline && self.cell(slot).and_then(Cell::output).is_none()
    }

    /// Says whether it meets its bar only because the first format counted fails of a baseline that gave no answer.
    pub fn rests_on_lost_answers(&self) -> bool {
        if !self.reviews.keys().any(|slot| self.is_lost_baseline(*slot)) {
            return false;
        }
        let mut sound = self.clone();
        sound.reviews.retain(|slot, _| !self.is_lost_baseline(*slot));
        self.assessment().outcome == Outcome::MeetsBar && sound.assessment().outcome != Outcome::MeetsBar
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

    /// Lists failures on critical cases, then what is missing, then other failures.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (slot, case) in self.slots() {
            let mut gap = |reason, detail| gaps.push(Gap::new(slot, case.critical, reason, detail, self.cell(slot)));
            let passed = self.passed(slot);
            match self.cell(slot) {
                None if self.is_in_flight(slot) => gap(GapReason::CellNotTerminal, None),
                None => gap(GapReason::CellMissing, None),
                Some(cell) => {
                    if let Some((reason, _)) = cell.failure() {
                        gap(GapReason::CellFailed, Some(reason));
                    }
                    if let Some(reason) = cell.charge.unknown_reason() {
                        gap(GapReason::CellUnpriced, Some(reason));
                    }
                    match (passed, &cell.verdict, cell.output()) {
                        (None, Some(verdict), _) => gap(GapReason::VerdictUnknown, verdict.reason),
                        (None, None, Some(_)) => gap(GapReason::VerdictMissing, None),
                        _ => {}
                    }
                }
            }
            if passed == Some(false) {
                gap(GapReason::VerdictFailed, None);
            }
        }
        gaps.sort_by_key(|gap| match (gap.reason, gap.critical) {
            (GapReason::VerdictFailed, true) => 0,
            (GapReason::VerdictFailed, false) => 3,
            (_, true) => 1,
            (_, false) => 2,
        });
        gaps
    }

    pub fn matches(&self, slot: Slot, filter: ReviewFilter) -> bool {
        let reviewed = self.reviews.contains_key(&slot);
        match filter {
            ReviewFilter::All => true,
            ReviewFilter::Reviewed => reviewed,
            ReviewFilter::NotReviewed => !reviewed,
            ReviewFilter::NeedsAttention => {
                !reviewed && (self.passed(slot) != Some(true) || self.passed(slot.other_arm()) == Some(false))
            }
        }
    }

    /// Orders cases as queues do.
    pub fn rank(&self, ordinal: i64) -> impl Ord + use<> {
        (!self.sample().case(ordinal).is_some_and(|case| case.critical), ordinal)
    }

    /// Says where a cell stands in a queue, or would stand.
    pub fn place_in(&self, queue: &[Slot], slot: Slot) -> usize {
        queue.partition_point(|other| (self.rank(other.ordinal), other.arm) < (self.rank(slot.ordinal), slot.arm))
    }

    /// Returns the cells that a filter keeps, critical first.
    pub fn queue(&self, filter: ReviewFilter) -> Vec<Slot> {
        let kept = self.slots().filter(|(slot, _)| self.matches(*slot, filter));
        let (critical, others): (Vec<_>, Vec<_>) = kept.partition(|(_, case)| case.critical);
        critical.into_iter().chain(others).map(|(slot, _)| slot).collect()
    }
}

impl Evidence {
    /// Keeps a run of the first format, which counts a fail of a baseline that gave no answer, from gaining by one.
    pub fn require_sound_review(&self, review: &Review) -> Result<(), Refusal> {
        if self.plan().format > Format::V1 {
            return Ok(());
        }
        let mut reviewed = self.clone();
        reviewed.append(review.clone());
        let turns_green = reviewed.rests_on_lost_answers() && !self.rests_on_lost_answers();
        let detail = "An earlier version made this run, and its rules would count the baseline's missing answers for the \
                  candidate. Fill the gaps, and review the run that results.";
        require!(
            !self.is_lost_baseline(review.slot) && !turns_green,
            Refusal::new(Code::ComparisonEvidenceIncomplete, detail)
        );
        Ok(())
    }
}
