//! What a call's reply, or the lack of one, makes of a run's cells.

use switchproof_domain::{
    grading::verdict::MachineVerdict,
    money::ledger::{CallKey, CallRole, Charge},
    providers::call::{CallError, Reason},
    runs::{
        cell::{Cell, CellResult},
        first_calls::Setback,
        slot::Slot,
    },
    timestamp::Timestamp,
};

use super::{Job, second_tries::CallOutcome};
use crate::{app::money::journal::FinishedCall, store::cases::contents::Content};

/// Says why an arm, or the judge, will send nothing more.
#[derive(Clone)]
pub struct Stop {
    pub reason: Reason,
    /// This is what the provider said. Every cell that is left unsent shows it.
    pub message: Option<Content>,
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Self { reason, message: None }
    }
}

impl Job {
    /// Makes a call's reply the cell's answer, or the judge's verdict on it. It returns the second try, if one is due.
    pub fn keep_reply(&mut self, finished: FinishedCall, now: Timestamp) -> Option<CallKey> {
        let key = finished.marked.mark.key;
        let may_work_again = finished.result.as_ref().is_err_and(CallError::is_transient_failure);
        let (outcome, content) = match key.role {
            CallRole::Arm => {
                let (mut cell, content) = finished.to_cell(now);
                self.free_grading.grade_at_once(&mut cell, &content.bytes);
                (CallOutcome::Arm(cell.into()), content)
            }
            CallRole::Judge => {
                let mode = self.judging.as_ref().map(|judging| judging.judge.mode).unwrap_or_default();
                let (verdict, note) = mode.verdict(finished.result, finished.charge);
                (CallOutcome::Judge(verdict), Content::new(note))
            }
        };
        let setback = match &outcome {
            CallOutcome::Arm(cell) => Setback::of_cell(cell, &content.bytes),
            CallOutcome::Judge(verdict) => Setback::of_verdict(verdict),
        };
        self.journal.keep_content(content);
        self.second_tries.end(key);
        if may_work_again {
            self.first_calls_of(key).forget(key);
            return self.retry_or_end(key, outcome);
        }
        self.first_calls_of(key).ended(key, setback);
        self.end(key.slot, outcome);
        None
    }

    pub(super) fn retry_or_end(&mut self, failed: CallKey, outcome: CallOutcome) -> Option<CallKey> {
        self.second_tries.request(failed, outcome).map_err(|outcome| self.end(failed.slot, outcome)).ok()
    }

    /// Lets the first failure stand wherever a second try is still to be sent.
    pub fn forgo_second_tries(&mut self) {
        for (key, outcome) in self.second_tries.end_all() {
            self.end(key.slot, outcome);
        }
    }

    /// Takes cells back from free grading. Those that still have no verdict wait for the judge.
    pub fn keep_graded(&mut self, cells: Vec<Cell>) {
        for cell in cells {
            if !cell.awaits_verdict() || !cell.checks.is_empty() {
                self.keep_cells([cell.clone()]);
            }
            self.hand_to_judge(cell);
        }
    }

    pub(super) fn keep_cells(&mut self, cells: impl IntoIterator<Item = Cell>) {
        for cell in cells {
            self.evidence.insert(cell.clone());
            self.journal.keep_cell(cell);
        }
    }

    /// The judge is told of every cell, since one with no answer or a failed check may settle the other of its case.
    pub(super) fn hand_to_judge(&mut self, cell: Cell) {
        if let Some(judging) = &mut self.judging {
            let settled = judging.add(cell);
            self.keep_cells(settled);
        }
    }

    /// Ends a cell, or its judging, without making this call.
    pub fn skip(&mut self, key: CallKey, stop: &Stop, now: Timestamp) {
        let message = stop.message.as_ref().map(|message| message.digest);
        let outcome = self.second_tries.end(key).unwrap_or_else(|| match key.role {
            CallRole::Arm => {
                let ending = CellResult::Failed { reason: stop.reason, message };
                CallOutcome::Arm(Cell { ending, ..Cell::unanswered(key.slot, stop.reason, Charge::None, now) }.into())
            }
            CallRole::Judge => {
                CallOutcome::Judge(MachineVerdict { note: message, ..MachineVerdict::unjudged(stop.reason) })
            }
        });
        self.end(key.slot, outcome);
    }

    fn end(&mut self, slot: Slot, outcome: CallOutcome) {
        match outcome {
            CallOutcome::Arm(cell) => {
                self.keep_cells([Cell::clone(&cell)]);
                if cell.awaits_verdict() {
                    self.free_grading.push(*cell);
                } else {
                    self.hand_to_judge(*cell);
                }
            }
            CallOutcome::Judge(verdict) => {
                if let Some(judging) = &mut self.judging {
                    let changed = judging.add_verdict(slot, verdict);
                    self.keep_cells(changed);
                }
            }
        }
    }
}
