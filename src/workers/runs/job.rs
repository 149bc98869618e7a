//! One run's cells: which are left, what to send for each, and what a reply makes of it.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use itertools::Itertools;
use switchproof_domain::{
    cases::sample::{Sample, SampleCase},
    digest::Digest,
    grading::{judge, verdict::MachineVerdict},
    money::{
        NanoUsd,
        ledger::{Call, CallKey, CallRole, CallState, Charge},
        paid_call::PaidCall,
    },
    providers::{
        call::{CallError, Reason},
        catalog::Catalog,
        chat::ChatRequest,
    },
    refusal::Code,
    releases::configuration::Configuration,
    runs::{
        cell::{Cell, CellResult},
        first_calls::{FirstCalls, Setback},
        prepared_call::PreparedCall,
        slot::{Arm, Slot},
    },
    team::access::ContentGrant,
    timestamp::Timestamp,
};

use super::{
    grading::FreeGrading,
    grading_queue::GradingQueue,
    queue::Stop,
    second_tries::{CallOutcome, SecondTries},
};
use crate::{
    app::{
        Result, Scope,
        money::journal::{FinishedCall, Journal, MarkedCall},
        releases::drafts,
        runs::lookup,
    },
    store::{
        self, Tx,
        cases::contents::{Content, Contents},
        runs::{RunRow, leases::Lease},
    },
};

pub struct Job {
    pub run: RunRow,
    pub scope: Scope,
    pub journal: Journal,
    /// Every answer without a verdict passes through here first, whether it is new, carried or left by a dead node.
    pub free_grading: GradingQueue,
    /// The budget has set this much aside for the run.
    pub reserved: NanoUsd,
    configurations: [Configuration; 2],
    sample: Arc<Sample>,
    ended: BTreeSet<Slot>,
    awaiting_judge: BTreeMap<Slot, Cell>,
    second_tries: SecondTries,
    /// The judge's are under `None`.
    first_calls: BTreeMap<Option<Arm>, FirstCalls>,
    /// Adds up, by role, the known charges and the maxima of calls whose charge is not known.
    exposure: BTreeMap<CallRole, NanoUsd>,
}

impl Job {
    /// Picks the run up wherever it stands: new, carrying earlier answers, or left by a node that died.
    pub async fn load(tx: &mut Tx, lease: Lease, now: Timestamp) -> Result<Self> {
        let run = store::runs::find(tx, lease.environment, lease.run).await?.ok_or(Code::ComparisonNotFound)?;
        let environment = store::team::scopes::environment(tx, lease.environment).await?.ok_or(Code::NotFound)?;
        let allocation =
            store::money::allocations::find(tx, lease.environment, run.allocation_id).await?.ok_or(Code::NotFound)?;
        let sample = Arc::new(lookup::sample(tx, run.comparison_id, run.plan.sample_set_version).await?);
        let cells = store::runs::cells::all(tx, run.allocation_id).await?;
        let calls = store::money::calls::all(tx, allocation.id).await?;
        let second_tries_used =
            calls.iter().filter(|call| call.key.is_second_try() && call.state != CallState::Free).count();
        let carrying_arms = Arm::BOTH.into_iter().filter(|arm| run.plan.arms[arm.index()].carried > 0);
        let mut job = Self {
            scope: environment.scope,
            journal: Journal::new(allocation.id),
            free_grading: GradingQueue::new(FreeGrading::new(&run.plan, sample.clone())?),
            reserved: allocation.amount,
            configurations: drafts::of_plan(tx, lease.environment, &run.plan).await?,
            sample,
            ended: cells.iter().map(|cell| cell.slot).collect(),
            awaiting_judge: cells.into_iter().filter(Cell::awaits_verdict).map(|cell| (cell.slot, cell)).collect(),
            second_tries: SecondTries::new((run.plan.second_tries as usize).saturating_sub(second_tries_used)),
            first_calls: carrying_arms.map(|arm| (Some(arm), FirstCalls::cleared())).collect(),
            exposure: BTreeMap::new(),
            run,
        };
        // A second try comes before its first call, so that a cell which has had both is not given another.
        for call in calls.iter().rev() {
            *job.exposure.entry(call.key.role).or_default() += call.exposure();
            if matches!(call.state, CallState::Sent | CallState::Uncertain) {
                job.write_off(call, now);
            }
        }
        for cell in std::mem::take(&mut job.awaiting_judge).into_values() {
            job.free_grading.push(cell);
        }
        Ok(job)
    }

    /// Ends a call that an earlier holder sent and kept no reply of. It may have been paid for, so it is never sent
    /// again.
    fn write_off(&mut self, call: &Call, now: Timestamp) {
        let (slot, charge) = (call.key.slot, Charge::Unknown(Reason::PricePending));
        if call.state == CallState::Sent {
            self.record(call, charge);
        }
        let outcome = match call.key.role {
            CallRole::Arm if !self.ended.contains(&slot) => {
                CallOutcome::Arm(Cell::unanswered(slot, Reason::PaidEffectUnknown, charge, now).into())
            }
            CallRole::Judge if self.awaiting_judge.contains_key(&slot) => {
                CallOutcome::Judge(MachineVerdict { charge, ..MachineVerdict::unjudged(Reason::PaidEffectUnknown) })
            }
            _ => return,
        };
        self.retry_or_end(call.key, outcome);
    }

    fn case(&self, slot: Slot) -> &SampleCase {
        self.sample.case(slot.ordinal).expect("slots come from the sample")
    }

    /// Lists the calls that an arm, or with `None` the judge, has yet to make.
    pub fn calls_to_make(&self, arm: Option<Arm>) -> VecDeque<CallKey> {
        let Some(arm) = arm else {
            return self
                .awaiting_judge
                .keys()
                .map(|slot| self.second_tries.next_call(*slot, CallRole::Judge))
                .collect();
        };
        let slots = self.sample.numbered().map(|(ordinal, _)| Slot { ordinal, arm });
        let open = slots.filter(|slot| !self.ended.contains(slot));
        open.map(|slot| self.second_tries.next_call(slot, CallRole::Arm)).collect()
    }

    pub fn has_ungraded_answers(&self) -> bool {
        !self.free_grading.is_empty() || !self.awaiting_judge.is_empty()
    }

    /// Prepares as many of the first calls as fit in one read. A call that cannot be made gives its reason instead.
    pub async fn prepare_calls(
        &self,
        tx: &mut Tx,
        catalog: &Catalog,
        keys: &[CallKey],
    ) -> Result<Vec<Result<PaidCall, Reason>>> {
        let needs = keys.iter().map(|key| self.content_needed(key.slot)).collect_vec();
        let count = store::cases::batches::next_batch_len(tx, needs.clone()).await?;
        let digests = needs[..count].concat();
        let contents = store::cases::contents::read(tx, ContentGrant::UNSEEN, &digests).await?;
        keys[..count].iter().map(|key| self.prepare_call(*key, catalog, &contents)).collect()
    }

    fn content_needed(&self, slot: Slot) -> Vec<Digest> {
        let case = self.case(slot);
        let mut digests = vec![case.source_digest];
        if let Some(cell) = self.awaiting_judge.get(&slot) {
            digests.extend(cell.said());
            digests.extend(case.key.notes());
        }
        digests
    }

    fn prepare_call(&self, key: CallKey, catalog: &Catalog, contents: &Contents) -> Result<Result<PaidCall, Reason>> {
        let slot = key.slot;
        let (plan, case) = (&self.run.plan, self.case(slot));
        let bounds = |connection, model: &str| plan.bound(connection, model);
        let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
        let configuration = &self.configurations[slot.arm.index()];
        let output = self.awaiting_judge.get(&slot).and_then(Cell::output);
        let prepared = match (plan.scorer.judge(), output, case.key.notes()) {
            (Some(judge), Some(output), Some(notes)) => {
                let answer = output.answer(contents.bytes(output.digest)?).to_text();
                if answer.len() > judge.max_answer_bytes as usize {
                    return Ok(Err(Reason::AnswerTooLongToJudge));
                }
                let sent = configuration.resolve(&case.route, source)?.request;
                PreparedCall::for_judge(judge, &sent, &contents.text(notes)?, &answer, catalog, &bounds)
            }
            _ => PreparedCall::for_arm(configuration, &case.route, source, catalog, &bounds),
        };
        // Preflight prepared this same call, so only a changed connection can refuse it now.
        Ok(prepared
            .map(|prepared| PaidCall { key, ..prepared.into_paid_call(slot) })
            .map_err(|_| Reason::ConnectionChanged))
    }

    /// Says whether the call's maximum fits in its role's share of what is reserved.
    pub fn affords(&self, call: &PaidCall) -> bool {
        let (role, maximum) = (call.key.role, call.maximum.unwrap_or_default());
        let of_role = self.exposure.get(&role).copied().unwrap_or_default() + maximum;
        let of_run = self.exposure.values().copied().sum::<NanoUsd>() + maximum;
        // The money for second tries is in the arms' share, and the judge's may draw on it too.
        let is_within_share = of_role <= self.run.plan.half(role, self.reserved);
        (is_within_share || (role == CallRole::Judge && call.key.is_second_try())) && of_run <= self.reserved
    }

    pub fn mark(&mut self, call: PaidCall, now: Timestamp) -> MarkedCall {
        self.first_calls_of(call.key).sent(call.key);
        let marked = self.journal.mark(call, now);
        *self.exposure.entry(marked.mark.key.role).or_default() += marked.mark.exposure();
        marked
    }

    pub fn first_calls_of(&mut self, key: CallKey) -> &mut FirstCalls {
        self.first_calls.entry((key.role == CallRole::Arm).then_some(key.slot.arm)).or_default()
    }

    pub fn record(&mut self, mark: &Call, charge: Charge) {
        let ended = self.journal.record(mark, charge);
        *self.exposure.entry(mark.key.role).or_default() += ended.exposure() - mark.exposure();
    }

    /// Makes a call's reply the cell's answer, or the judge's verdict on it. It returns the second try, if one is due.
    pub fn keep_reply(&mut self, finished: FinishedCall, now: Timestamp) -> Option<CallKey> {
        let key = finished.marked.mark.key;
        let may_work_again = finished.result.as_ref().is_err_and(CallError::is_transient_failure);
        let (outcome, content) = match key.role {
            CallRole::Arm => {
                let (cell, content) = finished.to_cell(now);
                (CallOutcome::Arm(cell.into()), content)
            }
            CallRole::Judge => {
                let (verdict, note) = judge::verdict(finished.result, finished.charge);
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

    fn retry_or_end(&mut self, failed: CallKey, outcome: CallOutcome) -> Option<CallKey> {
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
            if cell.awaits_verdict() {
                self.awaiting_judge.insert(cell.slot, cell);
            } else {
                self.journal.keep_cell(cell);
            }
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
                self.ended.insert(slot);
                if cell.awaits_verdict() {
                    self.free_grading.push(Cell::clone(&cell));
                }
                self.journal.keep_cell(*cell);
            }
            CallOutcome::Judge(verdict) => {
                if let Some(cell) = self.awaiting_judge.remove(&slot) {
                    self.journal.keep_cell(Cell { verdict: Some(verdict), ..cell });
                }
            }
        }
    }
}
