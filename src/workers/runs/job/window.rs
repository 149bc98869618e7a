//! The cases that a run which stops early is working on. Nothing is bought for a case outside it.

use std::collections::BTreeSet;

use switchproof_domain::{
    grading::judge::planted_faults::is_planted,
    results::evidence::Evidence,
    runs::{
        slot::{Arm, Slot},
        watch::Watch,
    },
};

pub struct Window {
    watch: Watch,
    /// These carried answers need the judge, should the run come to their cases.
    verdicts_ahead: BTreeSet<Slot>,
    verdicts_due: Vec<Slot>,
}

impl Window {
    pub fn new(evidence: &Evidence) -> Self {
        Self { watch: Watch::new(evidence), verdicts_ahead: BTreeSet::new(), verdicts_due: Vec::new() }
    }

    /// Says how soon a call's case comes in the running order. Planted faults come before them all.
    pub fn place(&self, slot: Slot) -> usize {
        if is_planted(slot) { 0 } else { self.watch.place(slot.ordinal) }
    }

    /// Takes further cases in while the outcome is open, and returns their slots.
    pub fn advance(&mut self, evidence: &Evidence) -> Vec<Slot> {
        let ordinals = self.watch.release(evidence).into_iter();
        let slots: Vec<_> = ordinals.flat_map(|ordinal| Arm::BOTH.map(|arm| Slot { ordinal, arm })).collect();
        self.verdicts_due.extend(slots.iter().filter_map(|slot| self.verdicts_ahead.take(slot)));
        slots
    }

    /// Takes the verdicts that the judge could give now, and returns all that are wanted now.
    pub fn verdicts_wanted(&mut self, possible: BTreeSet<Slot>) -> Vec<Slot> {
        for slot in possible {
            if is_planted(slot) || self.watch.has_released(slot.ordinal) {
                self.verdicts_due.push(slot);
            } else {
                self.verdicts_ahead.insert(slot);
            }
        }
        std::mem::take(&mut self.verdicts_due)
    }
}
