//! Pairwise verdicts. A case's answers are shown once in each order, and a side loses only if it loses in both.
//!
//! Each cell keeps the call in which its own answer came first, with that call's reason and charge.

use crate::{
    grading::{
        check::CheckState,
        verdict::{MachineVerdict, VerdictOutcome},
    },
    providers::call::Reason,
    runs::cell::Cell,
};

/// An answer counts as the longer one only if it is longer by this share.
const LONGER_BY_PERCENT: usize = 10;

words! {
    pub enum Winner { First, Second, Tie }
}

/// Says what the judge made of one order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OrderRuling {
    pub winner: Winner,
    /// This is `None` when the answers are about as long.
    pub first_is_longer: Option<bool>,
}

impl Winner {
    /// Returns what the judge would say of the other order, if the order made no difference to it.
    #[must_use]
    pub fn mirrored(self) -> Self {
        match self {
            Self::First => Self::Second,
            Self::Second => Self::First,
            Self::Tie => Self::Tie,
        }
    }
}

pub fn first_is_longer(first: &str, second: &str) -> Option<bool> {
    let (first, second) = (first.chars().count(), second.chars().count());
    (first.abs_diff(second) * 100 > first.min(second) * LONGER_BY_PERCENT).then_some(first > second)
}

pub fn ruling(cell: &Cell) -> Option<OrderRuling> {
    cell.verdict.as_ref()?.order
}

/// Keeps one order's verdict from counting until the other order has one too.
pub fn awaiting_other_order(verdict: MachineVerdict) -> MachineVerdict {
    match verdict.order {
        Some(_) => {
            MachineVerdict { outcome: VerdictOutcome::Unknown, reason: Some(Reason::OtherOrderMissing), ..verdict }
        }
        None => verdict,
    }
}

pub fn have_the_same_answer(one: &Cell, other: &Cell) -> bool {
    let answer = |cell: &Cell| cell.output().map(|output| (output.digest, output.has_tool_calls));
    answer(one).is_some() && answer(one) == answer(other)
}

/// Returns the verdict that a cell now has beside the other, if that is new. Both have been through the free checks.
pub fn verdict_beside(cell: &Cell, other: &Cell) -> Option<MachineVerdict> {
    if let (Some(own), Some(reversed), Some(verdict)) = (ruling(cell), ruling(other), &cell.verdict) {
        let lost = own.winner == Winner::Second && reversed.winner == Winner::First;
        let decided = MachineVerdict { outcome: VerdictOutcome::from_passed(!lost), reason: None, ..verdict.clone() };
        return (decided != *verdict).then_some(decided);
    }
    if !cell.awaits_verdict() {
        return None;
    }
    if other.failed_a_check() {
        return Some(MachineVerdict::checked(true));
    }
    if let Some((stop @ (Reason::JudgeNotTrusted | Reason::JudgeNotChecked), _)) = other.failure() {
        return Some(MachineVerdict::unknown(stop));
    }
    if other.output().is_none() || other.checks.iter().any(|result| result.state == CheckState::Unknown) {
        return Some(MachineVerdict::unknown(Reason::NothingToCompareWith));
    }
    have_the_same_answer(cell, other).then(|| MachineVerdict::checked(true))
}

/// Says whether a cell's pass or fail follows from the free checks and the two rulings, as they are recorded.
pub fn verdict_holds(cell: &Cell, other: Option<&Cell>) -> bool {
    if cell.failed_a_check() {
        return cell.passed() == Some(false);
    }
    let undecided = cell.verdict.clone().filter(|verdict| verdict.order.is_some()).map(awaiting_other_order);
    let before = Cell { verdict: undecided, ..cell.clone() };
    other
        .and_then(|other| verdict_beside(&before, other))
        .is_some_and(|verdict| verdict.outcome.passed() == cell.passed())
}
