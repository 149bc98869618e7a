//! One run's cells: which are left, what to send for each, and what a reply makes of it.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use itertools::Itertools;
use switchproof_domain::{
    cases::sample::{Sample, SampleCase},
    digest::Digest,
    grading::{judge::planted_faults::is_planted, verdict::MachineVerdict},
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
        watch::Watch,
    },
    team::access::ContentGrant,
    timestamp::Timestamp,
};

use super::{
    grading::FreeGrading,
    grading_queue::GradingQueue,
    judging::Judging,
    queue::Stop,
    second_tries::{CallOutcome, SecondTries},
    window::Window,
};
use crate::{
    app::{
        App, Result, Scope,
        money::journal::{FinishedCall, Journal, MarkedCall},
        releases::drafts,
        results::evidence,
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
    judging: Option<Judging>,
    /// A run that takes every case has none.
    window: Option<Window>,
    second_tries: SecondTries,
    /// The judge's are under `None`.
    first_calls: BTreeMap<Option<Arm>, FirstCalls>,
    /// Adds up, by role, the known charges and the maxima of calls whose charge is not known.
    exposure: BTreeMap<CallRole, NanoUsd>,
}

impl Job {
    /// Picks the run up wherever it stands: new, carrying earlier answers, or left by a node that died.
    pub async fn load(app: &App, tx: &mut Tx, lease: Lease) -> Result<Self> {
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
        let awaiting_verdict: BTreeSet<_> =
            cells.iter().filter(|cell| cell.awaits_verdict()).map(|cell| cell.slot).collect();
        let (planted, cells): (Vec<_>, Vec<_>) = cells.into_iter().partition(|cell| is_planted(cell.slot));
        let window = match run.plan.stop_early {
            Some(_) => Some(Window::new(Watch::new(evidence::load(app, tx, &run).await?))),
            None => None,
        };
        let mut job = Self {
            window,
            judging: Judging::new(&run.plan, sample.clone(), planted),
            scope: environment.scope,
            journal: Journal::new(allocation.id),
            free_grading: GradingQueue::new(FreeGrading::new(environment.scope.gateway, &run.plan, sample.clone())?),
            reserved: allocation.amount,
            configurations: drafts::of_plan(tx, lease.environment, &run.plan).await?,
            sample,
            ended: cells.iter().map(|cell| cell.slot).collect(),
            second_tries: SecondTries::new((run.plan.second_tries as usize).saturating_sub(second_tries_used)),
            first_calls: carrying_arms.map(|arm| (Some(arm), FirstCalls::cleared())).collect(),
            exposure: BTreeMap::new(),
            run,
        };
        // An answer whose judge was asked has passed the free checks, and the judge must have it to be told of the loss.
        let lost_calls = calls.iter().filter(|call| matches!(call.state, CallState::Sent | CallState::Uncertain));
        let lost_verdicts: BTreeSet<_> =
            lost_calls.filter(|call| call.key.role == CallRole::Judge).map(|call| call.key.slot).collect();
        let (unchecked, checked): (Vec<_>, Vec<_>) =
            cells.into_iter().partition(|cell| cell.awaits_verdict() && !lost_verdicts.contains(&cell.slot));
        unchecked.into_iter().for_each(|cell| job.free_grading.push(cell));
        checked.into_iter().for_each(|cell| job.hand_to_judge(cell));
        // A second try comes before its first call, so that a cell which has had both is not given another.
        for call in calls.iter().rev() {
            *job.exposure.entry(call.key.role).or_default() += call.exposure();
            if matches!(call.state, CallState::Sent | CallState::Uncertain) {
                job.write_off(call, awaiting_verdict.contains(&call.key.slot), app.now());
            }
        }
        Ok(job)
    }

    /// Ends a call that an earlier holder sent and kept no reply of. It may have been paid for, so it is never sent
    /// again.
    fn write_off(&mut self, call: &Call, awaits_verdict: bool, now: Timestamp) {
        let (slot, charge) = (call.key.slot, Charge::Unknown(Reason::PricePending));
        if call.state == CallState::Sent {
            self.record(call, charge);
        }
        let outcome = match call.key.role {
            CallRole::Arm if !self.ended.contains(&slot) => {
                CallOutcome::Arm(Cell::unanswered(slot, Reason::PaidEffectUnknown, charge, now).into())
            }
            CallRole::Judge if awaits_verdict => {
                CallOutcome::Judge(MachineVerdict { charge, ..MachineVerdict::unjudged(Reason::PaidEffectUnknown) })
            }
            _ => return,
        };
        self.retry_or_end(call.key, outcome);
    }

    fn case(&self, slot: Slot) -> &SampleCase {
        self.sample.case(slot.ordinal).expect("slots come from the sample")
    }

    /// Lists the calls that an arm has yet to make. While the judge holds the arms, it lists only those that it needs.
    pub fn calls_to_make(&self, arm: Arm) -> VecDeque<CallKey> {
        let slots = self.sample.numbered().map(|(ordinal, _)| Slot { ordinal, arm });
        let is_allowed = |slot: Slot| self.judging.as_ref().is_none_or(|judging| judging.allows(slot));
        let open = slots.filter(|slot| !self.ended.contains(slot) && is_allowed(*slot));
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
        let slots = self.window.as_mut().map(Window::advance).unwrap_or_default();
        let open = slots.into_iter().filter(|slot| !self.ended.contains(slot));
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
            self.journal.keep_cells(judging.plant(app, self.scope.gateway).await?);
        }
        Ok(())
    }

    pub fn has_ungraded_answers(&self) -> bool {
        !self.free_grading.is_empty() || self.has_work_for_judge()
    }

    /// Prepares as many of the first calls as fit in one read. A call that cannot be made gives its reason instead.
    pub async fn prepare_calls(
        &mut self,
        tx: &mut Tx,
        catalog: &Catalog,
        keys: &[CallKey],
    ) -> Result<Vec<Result<PaidCall, Reason>>> {
        let needs: Vec<_> = keys.iter().map(|key| self.content_needed(*key)).try_collect()?;
        let count = store::cases::batches::next_batch_len(tx, needs.clone()).await?;
        let digests = needs[..count].concat();
        let contents = store::cases::contents::read(tx, ContentGrant::UNSEEN, &digests).await?;
        keys[..count].iter().map(|key| self.prepare_call(*key, catalog, &contents)).collect()
    }

    fn content_needed(&self, key: CallKey) -> Result<Vec<Digest>> {
        match &self.judging {
            Some(judging) if key.role == CallRole::Judge => judging.content_needed(key.slot),
            _ => Ok(vec![self.case(key.slot).source_digest]),
        }
    }

    fn prepare_call(
        &mut self,
        key: CallKey,
        catalog: &Catalog,
        contents: &Contents,
    ) -> Result<Result<PaidCall, Reason>> {
        let (slot, plan) = (key.slot, &self.run.plan);
        let bounds = |connection, model: &str| plan.bound(connection, model);
        let prepared = match &mut self.judging {
            Some(judging) if key.role == CallRole::Judge => {
                judging.prepare(slot, &self.configurations, contents, catalog, &bounds)?
            }
            _ => {
                let (case, configuration) = (self.case(slot), &self.configurations[slot.arm.index()]);
                let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
                // Preflight prepared this same call, so only a changed connection can refuse it now.
                PreparedCall::for_arm(configuration, &case.route, source, catalog, &bounds)
                    .map_err(|_| Reason::ConnectionChanged)
            }
        };
        Ok(prepared.map(|prepared| PaidCall { key, ..prepared.into_paid_call(slot) }))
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
        self.first_calls.entry(key.sender()).or_default()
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
            if !cell.awaits_verdict() || !cell.checks.is_empty() {
                self.keep_cells([cell.clone()]);
            }
            self.hand_to_judge(cell);
        }
    }

    fn keep_cells(&mut self, cells: impl IntoIterator<Item = Cell>) {
        for cell in cells {
            if let Some(window) = &mut self.window {
                window.note(&cell);
            }
            self.journal.keep_cell(cell);
        }
    }

    /// The judge is told of every cell, since one with no answer or a failed check may settle the other of its case.
    fn hand_to_judge(&mut self, cell: Cell) {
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
                self.ended.insert(slot);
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
