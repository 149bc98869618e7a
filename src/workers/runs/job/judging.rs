//! One run's judge: which of its calls are due, what each shows it, and what its replies make of the cells.
//!
//! Where the bar asks for planted faults, those come first, and every other call waits for their verdicts.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::Context;
use itertools::Itertools;
use switchproof_domain::{
    cases::sample::{Sample, SampleCase},
    digest::Digest,
    grading::{
        judge::{
            Judge,
            docket::{Docket, cell_for_judge},
            pairwise,
            planted_faults::{self, FaultTally, is_planted, planted_slot},
        },
        verdict::MachineVerdict,
    },
    id::GatewayId,
    providers::{call::Reason, catalog::Catalog, chat::ChatRequest},
    releases::configuration::Configuration,
    runs::{
        cell::{Cell, Output},
        plan::Plan,
        prepared_call::{Bounds, PreparedCall},
        slot::{Arm, Slot},
    },
    team::access::ContentGrant,
};

use crate::{
    app::{App, Result},
    store::{
        self,
        cases::contents::{Content, Contents},
    },
};

pub struct Judging {
    pub judge: Judge,
    sample: Arc<Sample>,
    stage: Stage,
    answers: Docket,
    faults: Docket,
    planted: BTreeMap<Slot, Cell>,
    /// Says, for each pairwise call that has been prepared, whether the answer shown first is the longer.
    first_is_longer: HashMap<Slot, Option<bool>>,
}

enum Stage {
    /// The faults are made from the baseline's answers to some cases, of which those `awaited` have not ended yet.
    Gathering {
        awaited: BTreeSet<i64>,
        answers: BTreeMap<i64, Output>,
    },
    JudgingFaults,
    Trusted,
    /// Nothing more is sent, for this reason.
    Distrusted(Reason),
}

impl Judging {
    /// Returns `None` for a run without a judge. `planted` holds the faults that were stored or carried over.
    pub fn new(plan: &Plan, sample: Arc<Sample>, planted: Vec<Cell>) -> Option<Self> {
        let judge = plan.scorer.judge()?.clone();
        let stage = match (plan.rule.planted_faults, planted.is_empty()) {
            _ if plan.judge_fails_known_verdicts() => Stage::Distrusted(Reason::JudgeNotTrusted),
            (false, _) => Stage::Trusted,
            (true, false) => Stage::JudgingFaults,
            (true, true) => {
                let awaited = planted_faults::source_cases(plan.case_count).collect();
                Stage::Gathering { awaited, answers: BTreeMap::new() }
            }
        };
        let mut judging = Self {
            sample,
            stage,
            answers: Docket::new(judge.mode),
            faults: Docket::new(judge.mode),
            planted: BTreeMap::new(),
            first_is_longer: HashMap::new(),
            judge,
        };
        judging.add_faults(planted);
        Some(judging)
    }

    /// Takes a cell that has ended and been through the free checks. Returns the cells that this gave a verdict.
    pub fn add(&mut self, cell: Cell) -> Vec<Cell> {
        if let Stage::Gathering { awaited, answers } = &mut self.stage
            && cell.slot.arm == Arm::Baseline
            && awaited.remove(&cell.slot.ordinal)
        {
            answers.extend(cell.output().map(|output| (cell.slot.ordinal, *output)));
        }
        self.answers.add(cell)
    }

    /// Takes what came of a call, and returns the cells that it changed.
    pub fn add_verdict(&mut self, slot: Slot, mut verdict: MachineVerdict) -> Vec<Cell> {
        let first_is_longer = self.first_is_longer.remove(&slot).flatten();
        if let Some(order) = &mut verdict.order {
            order.first_is_longer = first_is_longer;
        }
        if !is_planted(slot) {
            return self.answers.add_verdict(slot, verdict);
        }
        let changed = self.faults.add_verdict(slot, verdict);
        self.keep_faults(changed.clone());
        changed
    }

    fn add_faults(&mut self, cells: Vec<Cell>) {
        let settled = cells.iter().flat_map(|cell| self.faults.add(cell.clone())).collect_vec();
        self.keep_faults([cells, settled].concat());
    }

    /// Reaches a view of the judge once the last fault has been before it.
    fn keep_faults(&mut self, cells: Vec<Cell>) {
        self.planted.extend(cells.into_iter().map(|cell| (cell.slot, cell)));
        if matches!(self.stage, Stage::JudgingFaults) && self.faults.is_empty() {
            self.stage = match FaultTally::new(self.sample.case_count(), self.planted.values()) {
                tally if tally.is_passed() => Stage::Trusted,
                tally if tally.is_failed() => Stage::Distrusted(Reason::JudgeNotTrusted),
                _ => Stage::Distrusted(Reason::JudgeNotChecked),
            };
        }
    }

    pub fn is_ready_to_plant(&self) -> bool {
        matches!(&self.stage, Stage::Gathering { awaited, .. } if awaited.is_empty())
    }

    /// Makes the faults if their answers are all in, and returns their cells. Their text is stored before any is due.
    pub async fn plant(&mut self, app: &App, gateway: GatewayId) -> Result<Vec<Cell>> {
        let Stage::Gathering { answers, .. } = &self.stage else { return Ok(Vec::new()) };
        if !self.is_ready_to_plant() {
            return Ok(Vec::new());
        }
        let mut originals = Vec::new();
        let mut tx = app.db.read().await?;
        for (ordinal, output) in answers {
            let contents = store::cases::contents::read(&mut tx, ContentGrant::UNSEEN, &[output.digest]).await?;
            let text = output.answer(contents.bytes(output.digest)?).to_text();
            if self.judge.takes(&text) && !text.trim().is_empty() {
                originals.push((*ordinal, text));
            }
        }
        drop(tx);
        let spoiled = planted_faults::spoil(&originals.iter().map(|(_, text)| text.as_str()).collect_vec());
        let mut texts = Vec::new();
        for ((ordinal, original), spoiled) in originals.into_iter().zip(spoiled) {
            texts.extend(self.judge.is_pairwise().then_some((planted_slot(ordinal, Arm::Baseline), original)));
            texts.push((planted_slot(ordinal, Arm::Candidate), spoiled));
        }
        let cells = texts.iter().map(|(slot, text)| cell_for_judge(*slot, text, app.now())).collect_vec();
        let contents = texts.into_iter().map(|(_, text)| Content::new(text)).collect_vec();
        let mut tx = app.db.write().await?;
        store::cases::contents::put(&mut tx, gateway, &contents.iter().collect_vec()).await?;
        tx.commit().await?;
        self.stage = Stage::JudgingFaults;
        self.add_faults(cells.clone());
        Ok(cells)
    }

    pub fn holds_arms(&self) -> bool {
        matches!(self.stage, Stage::Gathering { .. } | Stage::JudgingFaults)
    }

    /// Says whether an arm may be asked for this answer yet.
    pub fn allows(&self, slot: Slot) -> bool {
        match &self.stage {
            Stage::Gathering { awaited, .. } => slot.arm == Arm::Baseline && awaited.contains(&slot.ordinal),
            Stage::JudgingFaults => false,
            Stage::Trusted | Stage::Distrusted(_) => true,
        }
    }

    pub fn failure(&self) -> Option<Reason> {
        if let Stage::Distrusted(reason) = self.stage { Some(reason) } else { None }
    }

    pub fn has_calls_due(&self) -> bool {
        if self.holds_arms() { self.faults.has_calls_due() } else { self.answers.has_calls_due() }
    }

    /// Hands each call out once.
    pub fn take_due(&mut self) -> BTreeSet<Slot> {
        if self.holds_arms() { self.faults.take_due() } else { self.answers.take_due() }
    }

    fn case(&self, slot: Slot) -> Result<&SampleCase> {
        Ok(self.sample.case(slot.ordinal.abs()).context("a judge's call has no case in its sample")?)
    }

    fn shown(&self, slot: Slot) -> Vec<Output> {
        if is_planted(slot) { self.faults.shown(slot) } else { self.answers.shown(slot) }
    }

    pub fn content_needed(&self, slot: Slot) -> Result<Vec<Digest>> {
        let case = self.case(slot)?;
        let answers = self.shown(slot).into_iter().map(|output| output.digest);
        Ok(answers.chain([case.source_digest]).chain(case.key.notes()).collect())
    }

    /// A call that cannot be made gives its reason instead.
    pub fn prepare(
        &mut self,
        slot: Slot,
        configurations: &[Configuration; 2],
        contents: &Contents,
        catalog: &Catalog,
        bounds: Bounds<'_>,
    ) -> Result<Result<PreparedCall, Reason>> {
        let mut answers = Vec::new();
        for output in self.shown(slot) {
            answers.push(output.answer(contents.bytes(output.digest)?).to_text());
        }
        let answers = answers.iter().map(String::as_str).collect_vec();
        if !answers.iter().all(|answer| self.judge.takes(answer)) {
            return Ok(Err(Reason::AnswerTooLongToJudge));
        }
        if let [first, second] = answers[..] {
            self.first_is_longer.insert(slot, pairwise::first_is_longer(first, second));
        }
        let case = self.case(slot)?;
        let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
        let sent =
            configurations[self.judge.arm_whose_request_is_shown(slot).index()].resolve(&case.route, source)?.request;
        let notes = contents.shown(case.key.notes()).unwrap_or_default();
        // Preflight prepared this same call, so only a changed connection can refuse it now.
        Ok(PreparedCall::for_judge(&self.judge, &sent, &notes, &answers, catalog, bounds)
            .map_err(|_| Reason::ConnectionChanged))
    }
}
