//! Blind review: a person grades a case's two answers before learning which arm gave which, or what the machine said.

use super::evidence::Evidence;
use crate::runs::slot::{Arm, Slot};

words! {
    /// Where an answer stands in a blind review. Which arm is on which side differs from case to case.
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

/// Says whether a case still awaits a blind verdict. Revealing one side would reveal the other, so both must be answered
/// first. An open review ends it too: its mere presence on one side would hint at the arm.
pub fn is_hidden(evidence: &Evidence, ordinal: i64) -> bool {
    let histories = Arm::BOTH.map(|arm| evidence.reviews(Slot { ordinal, arm }));
    histories.iter().any(|history| history.is_empty()) && histories.into_iter().flatten().all(|review| review.blind)
}

/// Returns the hidden cases, critical first. No verdict of the machine's has a say in the choice or the order.
pub fn queue(evidence: &Evidence) -> Vec<i64> {
    let mut hidden: Vec<_> = (1..=evidence.sample().case_count()).filter(|case| is_hidden(evidence, *case)).collect();
    hidden.sort_by_key(|ordinal| evidence.rank(*ordinal));
    hidden
}
