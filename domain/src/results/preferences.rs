//! What a pairwise judge preferred, and how far the order or the length of the answers swayed it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    evidence::Evidence,
    paired::{PairCounts, pass_rate_interval},
};
use crate::{
    grading::judge::pairwise::{self, Winner},
    runs::slot::{Arm, Slot},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Preferences {
    /// The candidate's answer is better in this many cases, by the verdicts that count.
    pub better: i64,
    pub same: i64,
    pub worse: i64,
    /// The judge ruled on this many cases in both orders. Identical answers, and those that fail a check, need no ruling.
    pub judged_in_both_orders: i64,
    /// In this many of those it changed its mind when the answers changed places. They count as the same.
    pub order_decided: i64,
    /// In this many, one answer won in both orders and one was longer by over a tenth.
    pub wins_of_unequal_length: i64,
    pub longer_won: i64,
    /// The longer answer won more often than chance explains. Length may sway the judge, or longer may be better.
    pub favours_longer: bool,
}

impl Preferences {
    /// Returns `None` unless the judge is pairwise.
    pub fn from_evidence(evidence: &Evidence, counts: PairCounts) -> Option<Self> {
        if !evidence.plan().scorer.is_pairwise() {
            return None;
        }
        let same = counts.both_pass + counts.both_fail;
        let mut found = Self { better: counts.candidate_only, same, worse: counts.baseline_only, ..Self::default() };
        for (ordinal, _) in evidence.cases() {
            let rulings = Arm::BOTH.map(|arm| evidence.cell(Slot { ordinal, arm }).and_then(pairwise::ruling));
            let [Some(one), Some(reversed)] = rulings else { continue };
            found.judged_in_both_orders += 1;
            if one.winner != reversed.winner.mirrored() {
                found.order_decided += 1;
            } else if let Some(first_is_longer) = one.first_is_longer.filter(|_| one.winner != Winner::Tie) {
                found.wins_of_unequal_length += 1;
                found.longer_won += i64::from(first_is_longer == (one.winner == Winner::First));
            }
        }
        found.favours_longer =
            found.longer_won > 0 && pass_rate_interval(found.longer_won, found.wins_of_unequal_length)[0] > 0.5;
        Some(found)
    }
}
