//! One run's cells: which are left, what to send for each, and what a reply makes of it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use switchproof_domain::{
    cases::sample::{Sample, SampleCase},
    grading::{judge, label::LabelCheck, verdict::MachineVerdict},
    money::{
        NanoUsd,
        ledger::{Call, CallRole, CallState, Charge},
    },
    providers::{
        call::{CallError, Completion, Reason},
        catalog::Catalog,
        chat::ChatRequest,
    },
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

use super::journal::Journal;
use crate::{
    app::{Result, Scope, releases::drafts, runs::lookup},
    store::{
        Tx,
        cases::contents::CASES_PER_READ,
        runs::{RunRow, leases::Lease},
        {self},
    },
};

pub struct Job {
    pub run: RunRow,
    pub scope: Scope,
    configurations: [Configuration; 2],
    pub journal: Journal,
    /// What the budget has set aside.
    pub reserved: NanoUsd,
    sample: Sample,
    label_check: Option<LabelCheck>,
    ended: BTreeSet<Slot>,
    /// Answers that wait for the judge.
    ungraded: BTreeMap<Slot, Cell>,
    /// Charges, and the maxima of calls whose charge is not known, by role.
    exposure: BTreeMap<CallRole, NanoUsd>,
}

impl Job {
    /// Picks the run up wherever it stands: new, carrying earlier answers, or left by a node that died.
    pub async fn load(tx: &mut Tx, lease: Lease, now: Timestamp) -> Result<Self> {
        let run = store::runs::find(tx, lease.environment, lease.run).await?.ok_or(Code::ComparisonNotFound)?;
        let environment = store::team::scopes::environment(tx, lease.environment).await?.ok_or(Code::NotFound)?;
        let allocation =
            store::money::allocations::find(tx, lease.environment, run.allocation_id).await?.ok_or(Code::NotFound)?;
        let cells = store::runs::cells::all(tx, run.allocation_id).await?;
        let mut job = Self {
            scope: environment.scope,
            configurations: drafts::of_plan(tx, lease.environment, &run.plan).await?,
            journal: Journal::default(),
            reserved: allocation.amount,
            sample: lookup::sample(tx, run.comparison_id, run.plan.sample_set_version).await?,
            label_check: run.plan.scorer.label_check()?,
            ended: cells.iter().map(|cell| cell.slot).collect(),
            ungraded: cells.into_iter().filter(Cell::awaits_verdict).map(|cell| (cell.slot, cell)).collect(),
            exposure: BTreeMap::new(),
            run,
        };
        for call in store::money::calls::all(tx, allocation.id).await? {
            *job.exposure.entry(call.role).or_default() += call.exposure();
            if call.state == CallState::Sent {
                job.lose(call, now);
            }
        }
        job.check_carried_labels(tx).await?;
        Ok(job)
    }

    /// A marked call with no result may have been paid for, so it is never sent again.
    fn lose(&mut self, mut call: Call, now: Timestamp) {
        let charge = Charge::Unknown(Reason::PricePending);
        match call.role {
            CallRole::Arm => self.end_cell(Cell::unanswered(call.slot, Reason::PaidEffectUnknown, charge, now)),
            CallRole::Judge => {
                self.grade(
                    call.slot,
                    MachineVerdict { charge, ..MachineVerdict::unknown(Reason::JudgePaidEffectUnknown) },
                );
            }
        }
        call.end(charge);
        self.journal.call(call);
    }

    async fn check_carried_labels(&mut self, tx: &mut Tx) -> Result<()> {
        let Some(check) = self.label_check.clone() else { return Ok(()) };
        let outputs = self.ungraded.values().filter_map(|cell| Some((cell.slot, *cell.output()?))).collect_vec();
        for outputs in outputs.chunks(CASES_PER_READ) {
            let digests = outputs.iter().map(|(_, output)| output.digest).collect_vec();
            let contents = store::cases::contents::read(tx, ContentGrant::UNSEEN, &digests).await?;
            for (slot, output) in outputs {
                let label = self.case(*slot).key.label().unwrap_or_default();
                let passed = check.passes(&output.answer(contents.bytes(output.digest)?), label);
                self.grade(*slot, MachineVerdict::checked(passed));
            }
        }
        Ok(())
    }

    fn case(&self, slot: Slot) -> &SampleCase {
        self.sample.case(slot.ordinal).expect("slots come from the sample")
    }

    pub fn unsent(&self, arm: Arm) -> impl Iterator<Item = Slot> {
        self.sample.numbered().map(move |(ordinal, _)| Slot { ordinal, arm }).filter(|slot| !self.ended.contains(slot))
    }

    pub fn ungraded(&self) -> impl Iterator<Item = Slot> {
        self.ungraded.keys().copied()
    }

    /// Each cell's order, or the reason that it cannot have one.
    pub async fn orders(
        &self,
        tx: &mut Tx,
        catalog: &Catalog,
        slots: &[Slot],
    ) -> Result<Vec<Result<PreparedCall, Reason>>> {
        let output = |slot: &Slot| self.ungraded.get(slot).and_then(Cell::output);
        let digests = slots.iter().flat_map(|slot| {
            let (case, answer) = (self.case(*slot), output(slot).map(|output| output.digest));
            [Some(case.source_digest), answer.and(case.key.notes()), answer]
        });
        let contents = store::cases::contents::read(tx, ContentGrant::UNSEEN, &digests.flatten().collect_vec()).await?;
        let (plan, bounds) = (&self.run.plan, |connection, model: &str| self.run.plan.bound(connection, model));
        let order = |slot: &Slot| -> Result<Result<PreparedCall, Reason>> {
            let case = self.case(*slot);
            let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
            let order = match (&plan.scorer.judge, output(slot), case.key.notes()) {
                (Some(judge), Some(output), Some(notes)) => {
                    let answer = output.answer(contents.bytes(output.digest)?).to_text();
                    if answer.len() > judge.max_answer_bytes as usize {
                        return Ok(Err(Reason::AnswerTooLongToJudge));
                    }
                    PreparedCall::for_judge(judge, &source, &contents.text(notes)?, &answer, catalog, &bounds)
                }
                _ => {
                    PreparedCall::for_arm(&self.configurations[slot.arm.index()], &case.route, source, catalog, &bounds)
                }
            };
            // Preflight built this same order, so only a changed connection can refuse it now.
            Ok(order.map_err(|_| Reason::ConnectionChanged))
        };
        slots.iter().map(order).collect()
    }

    /// Whether the order's maximum fits in its half of what is reserved.
    pub fn affords(&self, order: &PreparedCall) -> bool {
        let own = self.exposure.get(&order.role).copied().unwrap_or_default() + order.maximum;
        let all = self.exposure.values().copied().sum::<NanoUsd>() + order.maximum;
        own <= self.run.plan.half(order.role, self.reserved) && all <= self.reserved
    }

    pub fn mark(&mut self, slot: Slot, order: &PreparedCall, now: Timestamp) -> Call {
        let call = order.mark(slot, now);
        *self.exposure.entry(call.role).or_default() += call.exposure();
        self.journal.call(call.clone());
        call
    }

    pub fn charge(&mut self, mut call: Call, charge: Charge) {
        call.end(charge);
        *self.exposure.entry(call.role).or_default() += call.exposure() - call.maximum_nano_usd;
        self.journal.call(call);
    }

    pub fn receive(
        &mut self,
        call: &Call,
        result: Result<Completion, CallError>,
        charge: Charge,
        latency_ms: i64,
        now: Timestamp,
    ) {
        if call.role == CallRole::Judge {
            let (verdict, note) = judge::verdict(result, charge);
            self.journal.content(note);
            return self.grade(call.slot, verdict);
        }
        let (mut cell, bytes) = Cell::called(call.slot, &result, charge, latency_ms, now);
        if let (Ok(completion), Some(check), Some(label)) =
            (&result, &self.label_check, self.case(call.slot).key.label())
        {
            cell.verdict = Some(MachineVerdict::checked(check.passes(&completion.answer, label)));
        }
        self.journal.content(bytes);
        self.end_cell(cell);
    }

    /// Ends a cell, or its grading, without a call.
    pub fn skip(&mut self, slot: Slot, reason: Reason, now: Timestamp) {
        if self.ungraded.contains_key(&slot) {
            self.grade(slot, MachineVerdict::unknown(reason.for_judge()));
        } else {
            self.end_cell(Cell::unanswered(slot, reason, Charge::None, now));
        }
    }

    fn end_cell(&mut self, cell: Cell) {
        self.ended.insert(cell.slot);
        if cell.awaits_verdict() {
            self.ungraded.insert(cell.slot, cell.clone());
        }
        self.journal.cell(cell);
    }

    fn grade(&mut self, slot: Slot, verdict: MachineVerdict) {
        if let Some(cell) = self.ungraded.remove(&slot) {
            self.journal.cell(Cell { verdict: Some(verdict), ..cell });
        }
    }
}
