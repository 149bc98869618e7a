//! The machine's part of a run's evidence.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use crate::{
    cases::sample::Sample,
    digest::Digest,
    grading::judge::planted_faults::is_planted,
    runs::{cell::Cell, plan::Plan, slot::Slot},
    stored::twin::Storable,
    text::to_json,
};

/// Says what the machine did. It never changes once the run has ended.
#[derive(Clone, Debug)]
pub struct RunRecord {
    pub(super) plan: Plan,
    pub(super) sample: Arc<Sample>,
    pub(super) cells: Vec<[Option<Cell>; 2]>,
    pub(super) in_flight: BTreeSet<Slot>,
    /// These hold the faults that were planted for the judge, and are no part of the results.
    pub(super) planted: Vec<Cell>,
    /// This is empty in a run that takes every case.
    pub(super) running_order: Vec<i64>,
    /// A run that stops early counts its cases up to the first in that order that is not finished. These are the rest.
    pub(super) not_run: BTreeSet<i64>,
    digest: OnceLock<Digest>,
}

impl RunRecord {
    pub fn new(plan: Plan, sample: impl Into<Arc<Sample>>, ended: Vec<Cell>, in_flight: BTreeSet<Slot>) -> Self {
        let sample: Arc<Sample> = sample.into();
        let running_order = plan.stop_early.map(|terms| terms.running_order(&sample)).unwrap_or_default();
        let mut record = Self {
            cells: vec![[None, None]; sample.0.len()],
            planted: Vec::new(),
            not_run: running_order.iter().copied().collect(),
            digest: OnceLock::new(),
            plan,
            sample,
            in_flight,
            running_order,
        };
        ended.into_iter().for_each(|cell| record.insert(cell));
        record
    }

    /// Gives it the digest that it had before some of what that covers was erased.
    #[must_use]
    pub fn with_digest(self, kept: Option<Digest>) -> Self {
        Self { digest: kept.map(OnceLock::from).unwrap_or_default(), ..self }
    }

    pub(super) fn insert(&mut self, cell: Cell) {
        if is_planted(cell.slot) {
            match self.planted.binary_search_by_key(&cell.slot, |planted| planted.slot) {
                Ok(place) => self.planted[place] = cell,
                Err(place) => self.planted.insert(place, cell),
            }
        } else if let Some(pair) = case_index(cell.slot).and_then(|index| self.cells.get_mut(index)) {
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

    pub(super) fn cell(&self, slot: Slot) -> Option<&Cell> {
        self.cells.get(case_index(slot)?)?[slot.arm.index()].as_ref()
    }

    pub fn case_count(&self) -> usize {
        self.cells.len()
    }

    /// The digest covers the sample's salts too, so that a reader without the content grant cannot test guesses at
    /// short answers.
    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| {
            let covered = (self.plan.digest(), Sample::to_stored(&self.sample), self.cells.to_stored());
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
