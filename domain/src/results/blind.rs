//! Blind review: a person grades a case's two answers before learning which arm gave which, or what the machine said.

use super::{
    audit::{self, DrawnCase},
    evidence::Evidence,
    review::Review,
};
use crate::{
    grading::judge::pairwise,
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

words! {
    /// One verdict on both sides: `a` or `b` is the better and the other fails, `same` passes both, and `neither`
    /// fails both.
    #[schema(as = BlindPreference)]
    pub enum Preference { A, B, Same, Neither }
}

impl Preference {
    pub fn passes(self, side: Side) -> bool {
        matches!((self, side), (Self::Same, _) | (Self::A, Side::A) | (Self::B, Side::B))
    }
}

/// A run's evidence, as far as a blind reviewer may know it.
pub struct BlindView {
    pub evidence: Evidence,
    /// A review from before the run's start came with an answer that was carried over.
    started_at: Timestamp,
    drawn: Vec<DrawnCase>,
}

impl BlindView {
    pub fn new(evidence: Evidence, started_at: Timestamp) -> Self {
        Self { drawn: audit::draw(&evidence), evidence, started_at }
    }

    fn awaiting_audit(&self) -> impl Iterator<Item = i64> {
        self.drawn.iter().filter(|case| case.person.is_none()).map(|case| case.ordinal)
    }

    /// No other review takes a case out of the audit, or reviewing the awkward ones first would steer it.
    pub fn awaits_audit(&self, ordinal: i64) -> bool {
        self.awaiting_audit().any(|drawn| drawn == ordinal)
    }

    /// Returns how many cases the audit has, while any of them still waits.
    pub fn open_audit_size(&self) -> Option<usize> {
        self.awaiting_audit().next().map(|_| self.drawn.len())
    }

    /// Says whether a case takes one verdict on both its sides, rather than one on each.
    pub fn takes_preference(&self, ordinal: i64) -> bool {
        self.awaits_audit(ordinal) || (self.evidence.plan().scorer.is_pairwise() && self.is_worth_comparing(ordinal))
    }

    fn is_worth_comparing(&self, ordinal: i64) -> bool {
        let is_sound = |cell: &&Cell| cell.output().is_some() && !cell.failed_a_check();
        let cells = Arm::BOTH.map(|arm| self.evidence.cell(Slot { ordinal, arm }).filter(is_sound));
        matches!(cells, [Some(one), Some(other)] if !pairwise::have_the_same_answer(one, other))
    }

    /// Says whether a case still awaits a blind verdict. Revealing one side would reveal the other, so both must be
    /// answered first. An open review in this run ends it too, since its reviewer has seen the arms.
    pub fn is_hidden(&self, ordinal: i64) -> bool {
        let [baseline, candidate] = Arm::BOTH.map(|arm| self.carried_and_own(Slot { ordinal, arm }));
        let both_reviewed_earlier = !baseline.0.is_empty() && !candidate.0.is_empty();
        let own = [baseline.1, candidate.1];
        let is_unanswered = own.iter().any(|reviews| reviews.is_empty());
        let all_blind = own.into_iter().flatten().all(|review| review.blind);
        (is_unanswered && all_blind && !both_reviewed_earlier) || self.awaits_audit(ordinal)
    }

    /// Leaves a hidden cell's carried reviews out: only the baseline's answer is usually carried, so one would name it.
    pub fn shown_reviews(&self, slot: Slot) -> &[Review] {
        if self.awaits_audit(slot.ordinal) {
            return &[];
        }
        if self.is_hidden(slot.ordinal) { self.carried_and_own(slot).1 } else { self.evidence.reviews(slot) }
    }

    /// Returns the hidden cases, critical first. No verdict of the machine's has a say in the choice or the order.
    /// A case that lacks an answer is left out: the results say whose it is, and it needs filling more than a verdict.
    /// Until the audit is done, only its cases are listed.
    pub fn queue(&self) -> Vec<i64> {
        let is_answered = |ordinal, arm| self.evidence.cell(Slot { ordinal, arm }).and_then(Cell::output).is_some();
        let mut waiting: Vec<_> = self
            .evidence
            .cases()
            .map(|(ordinal, _)| ordinal)
            .filter(|&ordinal| Arm::BOTH.into_iter().all(|arm| is_answered(ordinal, arm)) && self.is_hidden(ordinal))
            .collect();
        if self.open_audit_size().is_some() {
            waiting = self.awaiting_audit().collect();
        } else if self.evidence.plan().scorer.is_pairwise() {
            waiting.retain(|ordinal| self.is_worth_comparing(*ordinal));
        }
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
