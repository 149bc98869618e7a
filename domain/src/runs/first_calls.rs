//! Gives up on an arm, or on the judge, whose first calls all come to nothing in the same way.

use std::collections::BTreeMap;

use super::cell::Cell;
use crate::{grading::verdict::MachineVerdict, money::ledger::CallKey, providers::call::Reason};

pub const CALLS_WATCHED: usize = 12;

/// Says how a call came to nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    /// This holds the provider's message without its counts and ids, which differ from call to call.
    Rejected(String),
    NoVerdict,
}

impl Setback {
    pub fn of_cell(cell: &Cell, message: &[u8]) -> Option<Self> {
        cell.failure().filter(|(reason, _)| *reason == Reason::RequestRejected)?;
        let message = String::from_utf8_lossy(message);
        Some(Self::Rejected(message.split_whitespace().filter(|word| !word.contains(char::is_numeric)).collect()))
    }

    pub fn of_verdict(verdict: &MachineVerdict) -> Option<Self> {
        verdict.outcome.passed().is_none().then_some(Self::NoVerdict)
    }
}

/// Watches the calls that were sent first, not those that ended first: a rejection comes back sooner than an answer.
#[derive(Clone, Debug, Default)]
pub struct FirstCalls {
    /// A call that is still in flight has no setback.
    watched: BTreeMap<CallKey, Option<Setback>>,
    is_cleared: bool,
}

impl FirstCalls {
    /// Watches nothing, for a sender that is already known to work.
    pub fn cleared() -> Self {
        Self { is_cleared: true, ..Self::default() }
    }

    pub fn sent(&mut self, call: CallKey) {
        if !self.is_cleared && self.watched.len() < CALLS_WATCHED {
            self.watched.insert(call, None);
        }
    }

    /// Lets another call take the place of one that told nothing, as when it met a rate limit or an outage.
    pub fn forget(&mut self, call: CallKey) {
        self.watched.remove(&call);
    }

    pub fn ended(&mut self, call: CallKey, setback: Option<Setback>) {
        match (setback, self.watched.get_mut(&call)) {
            (None, _) => *self = Self::cleared(),
            (setback, Some(watched)) => *watched = setback,
            (_, None) => {}
        }
    }

    /// Returns why the rest should not be sent, once that is plain.
    pub fn reason_to_stop(&self) -> Option<Reason> {
        let first = self.watched.values().next()?.as_ref()?;
        let alike = self.watched.values().filter(|setback| setback.as_ref() == Some(first)).count();
        (alike == CALLS_WATCHED).then_some(match first {
            Setback::Rejected(_) => Reason::FirstCallsRejected,
            Setback::NoVerdict => Reason::FirstVerdictsMissing,
        })
    }
}
