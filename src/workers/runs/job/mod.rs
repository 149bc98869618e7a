//! One run's cells: which are left, what to send for each, and what a reply makes of it.

mod funds;
mod grading;
mod grading_queue;
mod judging;
mod outcomes;
mod picking_up;
mod preparing;
mod second_tries;
mod window;

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;
use switchproof_domain::{
    money::{
        ledger::{Call, CallKey, CallRole, Charge},
        paid_call::PaidCall,
    },
    providers::call::Reason,
    releases::configuration::Configuration,
    results::evidence::Evidence,
    runs::{
        first_calls::FirstCalls,
        slot::{Arm, Slot},
    },
    timestamp::Timestamp,
};

pub use self::outcomes::Stop;
use self::{funds::Funds, grading_queue::GradingQueue, judging::Judging, second_tries::SecondTries, window::Window};
use crate::{
    app::{
        App, Result, Scope,
        money::journal::{Journal, MarkedCall},
    },
    store::runs::RunRow,
};

pub struct Job {
    pub run: RunRow,
    pub scope: Scope,
    pub journal: Journal,
    /// Every answer without a verdict passes through here first, whether it is new, carried or left by a dead node.
    pub free_grading: GradingQueue,
    pub funds: Funds,
    /// Holds every cell that is stored or in the journal, so that the run never reads its own cells back.
    pub evidence: Evidence,
    configurations: [Configuration; 2],
    judging: Option<Judging>,
    /// A run that takes every case has none.
    window: Option<Window>,
    second_tries: SecondTries,
    /// The judge's are under `None`.
    first_calls: BTreeMap<Option<Arm>, FirstCalls>,
}

impl Job {
    fn has_ended(&self, slot: Slot) -> bool {
        self.evidence.cell(slot).is_some()
    }

    /// Lists the calls that an arm has yet to make. While the judge holds the arms, it lists only those that it needs.
    pub fn calls_to_make(&self, arm: Arm) -> VecDeque<CallKey> {
        let slots = self.evidence.sample().numbered().map(|(ordinal, _)| Slot { ordinal, arm });
        let is_allowed = |slot: Slot| self.judging.as_ref().is_none_or(|judging| judging.allows(slot));
        let open = slots.filter(|slot| !self.has_ended(*slot) && is_allowed(*slot));
        open.map(|slot| self.second_tries.next_call(slot, CallRole::Arm)).collect()
    }

    pub fn stops_early(&self) -> bool {
        self.window.is_some()
    }

    /// Says how soon a call's case comes.
    pub fn place(&self, key: CallKey) -> usize {
        self.window.as_ref().map_or(0, |window| window.place(key.slot))
    }

    /// Returns the calls for the further cases that a run which stops early needs now, each of them once.
    pub fn take_next_cases(&mut self) -> Vec<CallKey> {
        let slots = self.window.as_mut().map(|window| window.advance(&self.evidence)).unwrap_or_default();
        let open = slots.into_iter().filter(|slot| !self.has_ended(*slot));
        let mut calls = open.map(|slot| self.second_tries.next_call(slot, CallRole::Arm)).collect_vec();
        calls.extend(self.take_due_judge_calls());
        calls
    }

    /// Hands out the judge's calls that have become due, each of them once.
    pub fn take_due_judge_calls(&mut self) -> VecDeque<CallKey> {
        let due = self.judging.as_mut().map(Judging::take_due).unwrap_or_default();
        let due = match &mut self.window {
            Some(window) => window.verdicts_wanted(due),
            None => due.into_iter().collect(),
        };
        due.into_iter().map(|slot| self.second_tries.next_call(slot, CallRole::Judge)).collect()
    }

    /// Says whether the judge has calls to hand out, or faults to plant.
    pub fn has_work_for_judge(&self) -> bool {
        self.judging.as_ref().is_some_and(|judging| judging.has_calls_due() || judging.is_ready_to_plant())
    }

    /// Says whether the arms must wait until the planted faults are judged.
    pub fn holds_arms(&self) -> bool {
        self.judging.as_ref().is_some_and(Judging::holds_arms)
    }

    /// Says why nothing more is to be sent, if the judge has failed what the bar asks of it.
    pub fn judge_failed(&self) -> Option<Reason> {
        self.judging.as_ref()?.failure()
    }

    /// Plants the judge's faults once the answers that they are made from are stored. Call it outside any transaction.
    pub async fn plant_faults(&mut self, app: &App) -> Result<()> {
        if let Some(judging) = &mut self.judging {
            let planted = judging.plant(app, self.scope.gateway).await?;
            self.keep_cells(planted);
        }
        Ok(())
    }

    pub fn has_ungraded_answers(&self) -> bool {
        !self.free_grading.is_empty() || self.has_work_for_judge()
    }

    pub fn mark(&mut self, call: PaidCall, now: Timestamp) -> MarkedCall {
        self.first_calls_of(call.key).sent(call.key);
        let marked = self.journal.mark(call, now);
        self.funds.add(marked.mark.key.role, marked.mark.exposure());
        marked
    }

    pub fn first_calls_of(&mut self, key: CallKey) -> &mut FirstCalls {
        self.first_calls.entry(key.sender()).or_default()
    }

    pub fn record(&mut self, mark: &Call, charge: Charge) {
        let ended = self.journal.record(mark, charge);
        self.funds.add(mark.key.role, ended.exposure() - mark.exposure());
    }
}
