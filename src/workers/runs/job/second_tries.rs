//! Second tries: calls that are bought again, if the plan allows it, after a failure that may have been charged.

use std::collections::BTreeMap;

use switchproof_domain::{
    grading::verdict::MachineVerdict,
    money::ledger::{CallKey, CallRole},
    runs::{cell::Cell, slot::Slot},
};

/// Says what a call makes of its cell.
pub enum CallOutcome {
    Arm(Box<Cell>),
    Judge(MachineVerdict),
}

pub struct SecondTries {
    left: usize,
    /// A failure is kept out of the evidence until its second try has ended, so that no stored cell ever changes.
    first_outcomes: BTreeMap<CallKey, CallOutcome>,
}

impl SecondTries {
    pub fn new(left: usize) -> Self {
        Self { left, first_outcomes: BTreeMap::new() }
    }

    /// Grants a failed call its second try and returns that call's key, or else hands the failure back.
    pub fn request(&mut self, failed: CallKey, outcome: CallOutcome) -> Result<CallKey, CallOutcome> {
        if self.left == 0 || failed.is_second_try() {
            return Err(outcome);
        }
        self.left -= 1;
        self.first_outcomes.insert(failed.second_try(), outcome);
        Ok(failed.second_try())
    }

    pub fn next_call(&self, slot: Slot, role: CallRole) -> CallKey {
        let first = CallKey::first_attempt(slot, role);
        if self.first_outcomes.contains_key(&first.second_try()) { first.second_try() } else { first }
    }

    /// Ends a second try, and returns how its first call had failed. It returns `None` for a first call.
    pub fn end(&mut self, key: CallKey) -> Option<CallOutcome> {
        self.first_outcomes.remove(&key)
    }

    pub fn end_all(&mut self) -> BTreeMap<CallKey, CallOutcome> {
        std::mem::take(&mut self.first_outcomes)
    }
}
