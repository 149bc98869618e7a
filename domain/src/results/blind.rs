//! Blind review: a person grades a case's two answers before learning which arm gave which, or what the machine said.

use super::{evidence::Evidence, review::Review};
use crate::{
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
    },
    timestamp::Timestamp,
};

words! {
    /// Says where an answer stands in a blind review. Which arm is on which side differs from case to case.
    #[derive(Default)]
    #[schema(as = BlindSide)]
    pub enum Side { #[default] A, B }
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::A, Self::B];

    pub fn arm(self, swapped: bool) -> Arm {
        let in_order = Arm::BOTH[self as usize];
        if swapped { in_order.other() } else { in_order }
    }
}

/// A run's evidence, as far as a blind reviewer may know it.
pub struct BlindView {
    pub evidence: Evidence,
    /// A review from before the run's start came with an answer that was carried over.
    pub started_at: Timestamp,
}

impl BlindView {
    /// Says whether a case still awaits a blind verdict. Revealing one side would reveal the other, so both must be
    /// answered first. An open review in this run ends it too, since its reviewer has seen the arms.
    pub fn is_hidden(&self, ordinal: i64) -> bool {
        let [baseline, candidate] = Arm::BOTH.map(|arm| self.carried_and_own(Slot { ordinal, arm }));
        let both_reviewed_earlier = !baseline.0.is_empty() && !candidate.0.is_empty();
        let own = [baseline.1, candidate.1];
        let is_unanswered = own.iter().any(|reviews| reviews.is_empty());
        let all_blind = own.into_iter().flatten().all(|review| review.blind);
        is_unanswered && all_blind && !both_reviewed_earlier
    }

    /// Leaves a hidden cell's carried reviews out: only the baseline's answer is usually carried, so one would name it.
    pub fn shown_reviews(&self, slot: Slot) -> &[Review] {
        if self.is_hidden(slot.ordinal) { self.carried_and_own(slot).1 } else { self.evidence.reviews(slot) }
    }

    /// Returns the hidden cases, critical first. No verdict of the machine's has a say in the choice or the order.
    /// A case that lacks an answer is left out: the results say whose it is, and it needs filling more than a verdict.
    pub fn queue(&self) -> Vec<i64> {
        let is_answered = |ordinal, arm| self.evidence.cell(Slot { ordinal, arm }).and_then(Cell::output).is_some();
        let mut waiting: Vec<_> = self
            .evidence
            .cases()
            .map(|(ordinal, _)| ordinal)
            .filter(|&ordinal| Arm::BOTH.into_iter().all(|arm| is_answered(ordinal, arm)) && self.is_hidden(ordinal))
            .collect();
        waiting.sort_by_key(|ordinal| self.evidence.rank(*ordinal));
        waiting
    }

    fn carried_and_own(&self, slot: Slot) -> (&[Review], &[Review]) {
        let reviews = self.evidence.reviews(slot);
        if self.evidence.cell(slot).is_none_or(|cell| cell.carried_from.is_none()) {
            return (&[], reviews);
        }
        reviews.split_at(reviews.iter().take_while(|review| review.reviewed_at <= self.started_at).count())
    }
}
