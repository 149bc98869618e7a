//! Cells: what one arm made of one case, and the machine's verdict on it.

use super::slot::Slot;
use crate::{
    digest::Digest,
    grading::{check::CheckResult, verdict::MachineVerdict},
    id::RunId,
    money::ledger::Charge,
    providers::{
        call::{CallError, Completion, Reason},
        chat::{Answer, Finish},
    },
    timestamp::Timestamp,
};

/// A cell exists only once its call has ended or been given up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    pub slot: Slot,
    pub ending: CellResult,
    pub ended_at: Timestamp,
    pub charge: Charge,
    /// This holds one result for each free check, once they have been applied.
    pub checks: Vec<CheckResult>,
    pub verdict: Option<MachineVerdict>,
    /// This names the run that bought the answer, if it was not this one.
    pub carried_from: Option<RunId>,
    /// This says that the answer is the one that its case was served, which no run bought.
    pub recorded: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CellResult {
    Answered(Output),
    /// `message` names what the provider said, which is content.
    Failed {
        reason: Reason,
        message: Option<Digest>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    pub digest: Digest,
    pub has_tool_calls: bool,
    pub finish: Finish,
    /// A recorded answer has none.
    pub latency_ms: Option<i64>,
}

impl Output {
    pub fn answer(&self, stored: &[u8]) -> Answer {
        Answer::from_bytes(stored, self.has_tool_calls)
    }
}

impl Cell {
    /// Returns the cell that an arm's call gives, and the bytes that it names: the answer, or the provider's message.
    pub fn called(
        slot: Slot,
        result: &Result<Completion, CallError>,
        charge: Charge,
        latency_ms: i64,
        now: Timestamp,
    ) -> (Self, Vec<u8>) {
        let bytes = result.as_ref().map_or_else(|error| error.message.clone().into(), |done| done.answer.to_bytes());
        let digest = Digest::of(&bytes);
        let ending = match result {
            Ok(Completion { answer, finish, .. }) => {
                let has_tool_calls = !answer.tool_calls.is_empty();
                CellResult::Answered(Output { digest, has_tool_calls, finish: *finish, latency_ms: Some(latency_ms) })
            }
            Err(error) => CellResult::Failed { reason: error.reason, message: Some(digest) },
        };
        let checks = Vec::new();
        (
            Self { slot, ending, ended_at: now, charge, checks, verdict: None, carried_from: None, recorded: false },
            bytes,
        )
    }

    /// Makes a cell with no reply, because it was never sent, or its node died waiting.
    pub fn unanswered(slot: Slot, reason: Reason, charge: Charge, now: Timestamp) -> Self {
        let verdict = (reason == Reason::SpendCeilingExceeded).then(|| MachineVerdict::unknown(reason));
        Self {
            slot,
            ending: CellResult::Failed { reason, message: None },
            ended_at: now,
            charge,
            checks: Vec::new(),
            verdict,
            carried_from: None,
            recorded: false,
        }
    }

    pub fn output(&self) -> Option<&Output> {
        if let CellResult::Answered(output) = &self.ending { Some(output) } else { None }
    }

    /// Returns why it failed, and the digest of what the provider said.
    pub fn failure(&self) -> Option<(Reason, Option<Digest>)> {
        if let CellResult::Failed { reason, message } = self.ending { Some((reason, message)) } else { None }
    }

    /// Names what came back: the answer, or the provider's message.
    pub fn said(&self) -> Option<Digest> {
        match self.ending {
            CellResult::Answered(output) => Some(output.digest),
            CellResult::Failed { message, .. } => message,
        }
    }

    pub fn judge_note(&self) -> Option<Digest> {
        self.verdict.as_ref()?.note
    }

    /// Returns the machine's pass or fail.
    pub fn passed(&self) -> Option<bool> {
        self.verdict.as_ref()?.outcome.passed()
    }

    pub fn failed_a_check(&self) -> bool {
        self.checks.iter().any(|result| result.state.is_failure())
    }

    pub fn awaits_verdict(&self) -> bool {
        self.output().is_some() && self.verdict.is_none()
    }
}
