//! Verdicts: whether one answer passed, and who said so.

use super::judge::pairwise::OrderRuling;
use crate::{digest::Digest, money::ledger::Charge, providers::call::Reason};

words! {
    pub enum VerdictOutcome { Pass, Fail, Unknown }
}

words! {
    pub enum VerdictSource { LabelCheck, Judge, Human }
}

/// `None` is ungraded.
impl From<Option<bool>> for VerdictOutcome {
    fn from(passed: Option<bool>) -> Self {
        passed.map_or(Self::Unknown, Self::from_passed)
    }
}

impl VerdictOutcome {
    pub fn from_passed(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }

    pub fn passed(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::Pass)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MachineVerdict {
    pub outcome: VerdictOutcome,
    /// This says why the verdict is unknown.
    pub reason: Option<Reason>,
    /// Says what went wrong with the judge's call, where `reason` only says that something did.
    pub cause: Option<Reason>,
    /// Names the judge's reason, or whatever it said in place of a verdict.
    pub note: Option<Digest>,
    /// This is what the run paid its judge.
    pub charge: Charge,
    /// This is a pairwise judge's ruling on the order in which this answer came first.
    pub order: Option<OrderRuling>,
}

impl MachineVerdict {
    pub fn checked(passed: bool) -> Self {
        Self {
            outcome: VerdictOutcome::from_passed(passed),
            reason: None,
            cause: None,
            note: None,
            charge: Charge::None,
            order: None,
        }
    }

    /// Returns the verdict when the judge's call failed, or was never sent, for this reason.
    pub fn unjudged(cause: Reason) -> Self {
        let reason = cause.for_judge();
        let is_vague = reason == Reason::JudgeUnavailable || cause == Reason::TimedOut;
        Self { cause: is_vague.then_some(cause), ..Self::unknown(reason) }
    }

    pub fn unknown(reason: Reason) -> Self {
        Self {
            outcome: VerdictOutcome::Unknown,
            reason: Some(reason),
            cause: None,
            note: None,
            charge: Charge::None,
            order: None,
        }
    }
}
