//! Checking a judge on a file of answers whose verdicts are known. An answer that has its verdict is never asked again.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Context;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::{
        judge::{
            Judge, JudgeMode,
            docket::{Docket, cell_for_judge},
            known_verdicts::{self, KnownAnswer, KnownTally},
        },
        verdict::MachineVerdict,
    },
    id::{AllocationId, ScorerId},
    money::{
        NanoUsd,
        ledger::{Charge, Spending},
        paid_call::PaidCall,
    },
    providers::{catalog::Catalog, chat::ChatRequest, connection::Purpose},
    refusal::Refusal,
    runs::{
        cell::Cell,
        plan::DEFAULT_TIMEOUT_SECONDS,
        prepared_call::{PreparedCall, current_bounds},
        slot::{Arm, Slot},
    },
    stored::twin::Storable,
    team::{access::ContentGrant, permission::Permission},
};
use utoipa::ToSchema;

use super::{
    audit_record::{self, AuditRecord},
    controls::not_a_judge,
    lookup,
};
use crate::{
    app::{
        Access, App, Result,
        money::{
            journal::Journal,
            purchases::{self, Approval, Offer, Order, Quote},
        },
    },
    store::{self, Tx, cases::contents::Content, grading::known_verdicts::KnownFile},
};

/// The answers go out this many at a time, which few rate limits mind.
const ANSWERS_AT_ONCE: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(DEFAULT_TIMEOUT_SECONDS as u64);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownAnswers {
    /// There may be 500, of which at least one must fail.
    pub answers: Vec<KnownAnswer>,
}

/// Says how far a judge has been checked, on known verdicts and in audits.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct JudgeRecord {
    /// This is 0 until the judge is given a file.
    pub answer_count: i64,
    /// This is null until the judge has been asked about that file.
    pub known_verdicts: Option<KnownTally>,
    /// Wilson's 95% interval for the share of wrong answers that the judge passes.
    pub wrong_passed_interval_95: Option<[f64; 2]>,
    pub audits: AuditRecord,
    #[serde(skip)]
    pub offer: Offer,
}

impl JudgeRecord {
    pub fn has_answers_to_judge(&self) -> bool {
        self.known_verdicts.map_or(self.answer_count, |tally| tally.unjudged) > 0
    }
}

pub async fn record(app: &App, access: &Access, id: ScorerId) -> Result<JudgeRecord> {
    let mut tx = app.db.read().await?;
    let judge = saved_judge(&mut tx, access, id).await?;
    let file = store::grading::known_verdicts::find(&mut tx, access.env(), judge.digest()).await?;
    let known_verdicts = tally(&mut tx, access, &judge).await?;
    Ok(JudgeRecord {
        answer_count: file.map_or(0, |file| file.answer_count),
        known_verdicts,
        wrong_passed_interval_95: known_verdicts.and_then(|tally| tally.wrong_passed_interval()),
        audits: audit_record::read(app, &mut tx, access, &judge).await?,
        offer: purchases::offer(&mut tx, access, &file.as_ref().map(subject).unwrap_or_default()).await?,
    })
}

/// Gives a judge a file in place of its last. This calls nobody.
pub async fn set(
    app: &App,
    access: &Access,
    id: ScorerId,
    KnownAnswers { mut answers }: KnownAnswers,
) -> Result<JudgeRecord> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.write().await?;
    let judge = saved_judge(&mut tx, access, id).await?;
    known_verdicts::validate(&answers, &judge)?;
    answers.sort_by_key(KnownAnswer::is_right);
    let content = Content::new(answers.to_stored_json());
    let file = KnownFile {
        judge_digest: judge.digest(),
        answers_digest: content.digest,
        wrong_count: answers.iter().filter(|known| !known.is_right()).count() as i64,
        answer_count: answers.len() as i64,
    };
    store::cases::contents::put(&mut tx, access.scope.gateway, &[&content]).await?;
    store::grading::known_verdicts::set(&mut tx, access.env(), &file).await?;
    tx.commit().await?;
    record(app, access, id).await
}

/// Returns `None` until the judge has been asked about its file.
pub(crate) async fn tally(tx: &mut Tx, access: &Access, judge: &Judge) -> Result<Option<KnownTally>> {
    let Some(file) = store::grading::known_verdicts::find(tx, access.env(), judge.digest()).await? else {
        return Ok(None);
    };
    let verdicts = verdicts(&asked_cells(tx, access, &file).await?);
    let mut tally = KnownTally::default();
    for ordinal in 1..=file.answer_count {
        tally.add(ordinal > file.wrong_count, verdicts.get(&ordinal).copied().flatten());
    }
    Ok((!verdicts.is_empty()).then_some(tally))
}

/// Returns the cells of every check so far.
async fn asked_cells(tx: &mut Tx, access: &Access, file: &KnownFile) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    for allocation in store::money::allocations::for_subject(tx, access.env(), &subject(file)).await? {
        cells.extend(store::runs::cells::all(tx, allocation.id).await?);
    }
    Ok(cells)
}

/// Returns whether the judge passed each answer that it was asked about, by the answer's place in the file.
fn verdicts(asked: &[Cell]) -> BTreeMap<i64, Option<bool>> {
    let mut verdicts = BTreeMap::new();
    for cell in asked.iter().filter(|cell| cell.slot.arm == Arm::Candidate) {
        let verdict: &mut Option<bool> = verdicts.entry(cell.slot.ordinal).or_default();
        *verdict = cell.passed().or(*verdict);
    }
    verdicts
}

/// Returns a pairwise judge's rulings so far. Their charges and reasons stay with the checks that bought them.
fn rulings(asked: &[Cell]) -> BTreeMap<Slot, MachineVerdict> {
    let ruling = |cell: &Cell| {
        let verdict = cell.verdict.clone().filter(|verdict| verdict.order.is_some())?;
        Some((cell.slot, MachineVerdict { charge: Charge::None, note: None, ..verdict }))
    };
    asked.iter().filter_map(ruling).collect()
}

fn subject(file: &KnownFile) -> String {
    format!("known verdicts {}", Digest::of_json(&(file.judge_digest, file.answers_digest)))
}

async fn saved_judge(tx: &mut Tx, access: &Access, id: ScorerId) -> Result<Judge> {
    Ok(lookup::scorer(tx, access, id).await?.scorer.judge().cloned().ok_or_else(not_a_judge)?)
}

/// Says the most that asking about the answers which lack a verdict can cost. It calls nobody.
pub async fn quote(app: &App, access: &Access, id: ScorerId) -> Result<Quote> {
    let check = Check::prepare(app, access, id).await?;
    Ok(Quote {
        calls: check.calls(&check.questions).count() as i64,
        maximum_nano_usd: access.cost(check.maximum()),
        authority_epoch: check.epoch,
        model: check.model,
    })
}

pub async fn run(app: &App, access: &Access, id: ScorerId, approval: Approval) -> Result<JudgeRecord> {
    let check = Check::prepare(app, access, id).await?;
    if !check.questions.is_empty() {
        let order = Order {
            spending: Spending::JudgeControls,
            subject: check.subject.clone(),
            label: format!("a check of {} on known verdicts", check.model),
            approval,
            amount: check.maximum(),
            longest: TIMEOUT * check.questions.len().div_ceil(ANSWERS_AT_ONCE) as u32,
        };
        purchases::buy_with(app, access, order, move |app, tx, allocation| check.carry_out(app, tx, allocation))
            .await?;
    }
    record(app, access, id).await
}

/// Holds all that one check needs, so that it can go on after its caller has left.
struct Check {
    mode: JudgeMode,
    model: String,
    subject: String,
    catalog: Catalog,
    epoch: i64,
    /// Each known answer takes one call, or one for each order.
    questions: Vec<Vec<Question>>,
    /// An order that has its ruling is not asked again when the other one failed.
    rulings: BTreeMap<Slot, MachineVerdict>,
}

struct Question {
    call: PaidCall,
    cell: Cell,
    answer: Content,
}

impl Check {
    async fn prepare(app: &App, access: &Access, id: ScorerId) -> Result<Self> {
        access.require(Permission::TestsRun)?;
        let mut tx = app.db.read().await?;
        let judge = saved_judge(&mut tx, access, id).await?;
        let file = store::grading::known_verdicts::find(&mut tx, access.env(), judge.digest()).await?;
        let file = file.ok_or_else(|| Refusal::invalid("Give this judge a file of known verdicts first."))?;
        let contents = store::cases::contents::read(&mut tx, ContentGrant::UNSEEN, &[file.answers_digest]).await?;
        let answers = Vec::<KnownAnswer>::from_stored_json(contents.bytes(file.answers_digest)?);
        let answers = answers.context("a judge's known verdicts are unreadable")?;
        let asked = asked_cells(&mut tx, access, &file).await?;
        let (verdicts, rulings) = (verdicts(&asked), rulings(&asked));
        let catalog = store::providers::connections::catalog(&mut tx, &access.scope).await?;
        let epoch = store::team::scopes::epoch(&mut tx, access.scope.workspace).await?;
        catalog.get(judge.connection_id)?.require_grant(Purpose::Judge)?;
        let open = (1..).zip(&answers).filter(|(ordinal, _)| verdicts.get(ordinal).is_none_or(Option::is_none));
        let questions = open.map(|(ordinal, known)| questions(app, &judge, &catalog, ordinal, known)).try_collect()?;
        Ok(Self { mode: judge.mode, model: judge.model, subject: subject(&file), catalog, epoch, questions, rulings })
    }

    fn calls<'a>(&self, questions: &'a [Vec<Question>]) -> impl Iterator<Item = &'a PaidCall> {
        let open = questions.iter().flatten().filter(|question| !self.rulings.contains_key(&question.cell.slot));
        open.map(|question| &question.call)
    }

    fn maximum(&self) -> NanoUsd {
        self.calls(&self.questions).filter_map(|call| call.maximum).sum()
    }

    /// Each batch's verdicts are committed with the next one's marks.
    async fn carry_out(self, app: App, reserving: Tx, allocation: AllocationId) -> Result<()> {
        let (mut journal, mut reserving) = (Journal::new(allocation), Some(reserving));
        for batch in self.questions.chunks(ANSWERS_AT_ONCE) {
            let mut tx = match reserving.take() {
                Some(tx) => tx,
                None => app.db.write().await?,
            };
            journal.write(&mut tx).await?;
            let calls = self.calls(batch).cloned().collect_vec();
            let finished;
            (journal, finished) = purchases::mark_and_send(&app, tx, allocation, &self.catalog, calls, TIMEOUT).await?;
            let mut docket = Docket::new(self.mode);
            for Question { cell, answer, .. } in batch.iter().flatten() {
                journal.keep_content(answer.clone());
                journal.keep_cells(docket.add(cell.clone()));
                if let Some(ruling) = self.rulings.get(&cell.slot) {
                    journal.keep_cells(docket.add_verdict(cell.slot, ruling.clone()));
                }
            }
            for call in finished {
                let slot = call.slot();
                let (verdict, note) = self.mode.verdict(call.result, call.charge);
                journal.keep_content(Content::new(note));
                journal.keep_cells(docket.add_verdict(slot, verdict));
            }
        }
        purchases::close(&app, journal).await
    }
}

/// The known answer stands in the candidate's place, and the one that it is compared with in the baseline's.
fn questions(
    app: &App,
    judge: &Judge,
    catalog: &Catalog,
    ordinal: i64,
    known: &KnownAnswer,
) -> Result<Vec<Question>, Refusal> {
    let (answer, other) = (known.answer.as_str(), known.other.as_deref().unwrap_or_default());
    // The answers are known already, so a call's maximum need not allow for longer ones.
    let judge = Judge { max_answer_bytes: answer.len().max(other.len()) as u32, ..judge.clone() };
    let (sent, notes) = (ChatRequest::from_prompt(&known.input), known.notes.as_deref().unwrap_or_default());
    let orders = [(Arm::Candidate, [answer, other]), (Arm::Baseline, [other, answer])];
    let question = |(arm, answers): (Arm, [&str; 2])| {
        let slot = Slot { ordinal, arm };
        let call =
            PreparedCall::for_judge(&judge, &sent, notes, &answers, catalog, &current_bounds(catalog, app.now()))?;
        let cell = cell_for_judge(slot, answers[0], app.now());
        Ok(Question { call: call.into_paid_call(slot), cell, answer: Content::new(answers[0]) })
    };
    orders.into_iter().take(judge.mode.answers_shown()).map(question).collect()
}
