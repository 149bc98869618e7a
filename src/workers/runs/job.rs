//! One run's cells: which are left, what to send for each, and what a reply makes of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use itertools::Itertools;
use switchproof_domain::{
    cases::sample::{Sample, SampleCase},
    grading::{judge, verdict::MachineVerdict},
    money::{
        NanoUsd,
        ledger::{Call, CallRole, CallState, Charge},
        paid_call::PaidCall,
    },
    providers::{call::Reason, catalog::Catalog, chat::ChatRequest},
    refusal::Code,
    releases::configuration::Configuration,
    runs::{
        cell::Cell,
        prepared_call::PreparedCall,
        slot::{Arm, Slot},
    },
    team::access::ContentGrant,
    timestamp::Timestamp,
};

use super::{grading::FreeGrading, grading_queue::GradingQueue};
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
        let mut job = Self {
            scope: environment.scope,
            journal: Journal::new(allocation.id),
            free_grading: GradingQueue::new(FreeGrading::new(&run.plan, sample.clone())?),
            reserved: allocation.amount,
            configurations: drafts::of_plan(tx, lease.environment, &run.plan).await?,
            sample,
            ended: cells.iter().map(|cell| cell.slot).collect(),
            awaiting_judge: cells.into_iter().filter(Cell::awaits_verdict).map(|cell| (cell.slot, cell)).collect(),
            exposure: BTreeMap::new(),
            run,
        };
        for call in store::money::calls::all(tx, allocation.id).await? {
            *job.exposure.entry(call.key.role).or_default() += call.exposure();
            if call.state == CallState::Sent {
                job.write_off(&call, now);
            }
        }
        for cell in std::mem::take(&mut job.awaiting_judge).into_values() {
            job.free_grading.push(cell);
        }
        Ok(job)
    }

    /// Ends a call that a dead node marked. It may have been paid for, so it is never sent again.
    fn write_off(&mut self, mark: &Call, now: Timestamp) {
        let charge = Charge::Unknown(Reason::PricePending);
        self.record(mark, charge);
        match mark.key.role {
            CallRole::Arm => self.end_cell(Cell::unanswered(mark.key.slot, Reason::PaidEffectUnknown, charge, now)),
            CallRole::Judge => {
                let verdict = MachineVerdict { charge, ..MachineVerdict::unknown(Reason::JudgePaidEffectUnknown) };
                self.end_judging(mark.key.slot, verdict);
            }
        }
    }

    fn case(&self, slot: Slot) -> &SampleCase {
        self.sample.case(slot.ordinal).expect("slots come from the sample")
    }

    pub fn unsent(&self, arm: Arm) -> impl Iterator<Item = Slot> {
        let slots = self.sample.numbered().map(move |(ordinal, _)| Slot { ordinal, arm });
        slots.filter(|slot| !self.ended.contains(slot))
    }

    pub fn awaiting_judge(&self) -> impl Iterator<Item = Slot> {
        self.awaiting_judge.keys().copied()
    }

    pub fn has_ungraded_answers(&self) -> bool {
        !self.free_grading.is_empty() || !self.awaiting_judge.is_empty()
    }

    /// Returns each cell's next call, or the reason that it cannot have one.
    pub async fn prepare_calls(
        &self,
        tx: &mut Tx,
        catalog: &Catalog,
        slots: &[Slot],
    ) -> Result<Vec<Result<PaidCall, Reason>>> {
        let mut digests = slots.iter().map(|slot| self.case(*slot).source_digest).collect_vec();
        for cell in slots.iter().filter_map(|slot| self.awaiting_judge.get(slot)) {
            digests.extend(cell.said());
            digests.extend(self.case(cell.slot).key.notes());
        }
        let contents = store::cases::contents::read(tx, ContentGrant::UNSEEN, &digests).await?;
        slots.iter().map(|slot| self.prepare_call(*slot, catalog, &contents)).collect()
    }

    fn prepare_call(&self, slot: Slot, catalog: &Catalog, contents: &Contents) -> Result<Result<PaidCall, Reason>> {
        let (plan, case) = (&self.run.plan, self.case(slot));
        let bounds = |connection, model: &str| plan.bound(connection, model);
        let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
        let output = self.awaiting_judge.get(&slot).and_then(Cell::output);
        let prepared = match (plan.scorer.judge(), output, case.key.notes()) {
            (Some(judge), Some(output), Some(notes)) => {
                let answer = output.answer(contents.bytes(output.digest)?).to_text();
                if answer.len() > judge.max_answer_bytes as usize {
                    return Ok(Err(Reason::AnswerTooLongToJudge));
                }
                PreparedCall::for_judge(judge, &source, &contents.text(notes)?, &answer, catalog, &bounds)
            }
            _ => PreparedCall::for_arm(&self.configurations[slot.arm.index()], &case.route, source, catalog, &bounds),
        };
        // Preflight prepared this same call, so only a changed connection can refuse it now.
        Ok(prepared.map(|prepared| prepared.into_paid_call(slot)).map_err(|_| Reason::ConnectionChanged))
    }

    /// Says whether the call's maximum fits in its role's share of what is reserved.
    pub fn affords(&self, call: &PaidCall) -> bool {
        let (role, maximum) = (call.key.role, call.maximum.unwrap_or_default());
        let of_role = self.exposure.get(&role).copied().unwrap_or_default() + maximum;
        let of_run = self.exposure.values().copied().sum::<NanoUsd>() + maximum;
        of_role <= self.run.plan.half(role, self.reserved) && of_run <= self.reserved
    }

    pub fn mark(&mut self, call: PaidCall, now: Timestamp) -> MarkedCall {
        let marked = self.journal.mark(call, now);
        *self.exposure.entry(marked.mark.key.role).or_default() += marked.mark.exposure();
        marked
    }

    pub fn record(&mut self, mark: &Call, charge: Charge) {
        let ended = self.journal.record(mark, charge);
        *self.exposure.entry(mark.key.role).or_default() += ended.exposure() - mark.exposure();
    }

    /// Makes a call's reply the cell's answer, or the judge's verdict on it.
    pub fn keep_reply(&mut self, finished: FinishedCall, now: Timestamp) {
        let slot = finished.slot();
        match finished.marked.mark.key.role {
            CallRole::Arm => {
                let (cell, content) = finished.to_cell(now);
                self.journal.keep_content(content);
                self.end_cell(cell);
            }
            CallRole::Judge => {
                let (verdict, note) = judge::verdict(finished.result, finished.charge);
                self.journal.keep_content(Content::new(note));
                self.end_judging(slot, verdict);
            }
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

    /// Ends a cell, or its judging, without a call.
    pub fn skip(&mut self, slot: Slot, reason: Reason, now: Timestamp) {
        if self.awaiting_judge.contains_key(&slot) {
            self.end_judging(slot, MachineVerdict::unknown(reason.for_judge()));
        } else {
            self.end_cell(Cell::unanswered(slot, reason, Charge::None, now));
        }
    }

    fn end_cell(&mut self, cell: Cell) {
        self.ended.insert(cell.slot);
        if cell.awaits_verdict() {
            self.free_grading.push(cell.clone());
        }
        self.journal.keep_cell(cell);
    }

    fn end_judging(&mut self, slot: Slot, verdict: MachineVerdict) {
        if let Some(cell) = self.awaiting_judge.remove(&slot) {
            self.journal.keep_cell(Cell { verdict: Some(verdict), ..cell });
        }
    }
}
