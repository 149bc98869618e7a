//! What a run's evidence lacks, cell by cell, and why.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Evidence;
use crate::{
    providers::call::Reason,
    runs::{cell::Cell, slot::Slot},
};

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
    /// Lists failures on critical cases, then what is missing, then other failures.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (slot, case) in self.slots() {
            let mut gap = |reason, detail| gaps.push(Gap::new(slot, case.critical, reason, detail, self.cell(slot)));
            let passed = self.passed(slot);
            match self.cell(slot) {
                None if self.record.in_flight.contains(&slot) => gap(GapReason::CellNotTerminal, None),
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
}
