//! Judge controls: four answers with known verdicts, which show whether a judge can be believed.

use anyhow::Context;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::{
        controls::{Control, Controls, ControlsState},
        judge::{JudgeMode, docket::cell_for_judge},
        scorer::Scorer,
        verdict::VerdictOutcome,
    },
    id::ScorerId,
    money::{NanoUsd, ledger::Spending, paid_call::PaidCall},
    providers::{call::Reason, catalog::Catalog, chat::ChatRequest, connection::Purpose},
    refusal::{Code, Refusal},
    runs::{
        cell::Cell,
        prepared_call::{PreparedCall, current_bounds},
        slot::{Arm, Slot},
    },
    stored::twin::Storable,
    team::{access::ContentGrant, permission::Permission},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::lookup;
use crate::{
    app::{
        Access, App, Result,
        money::{
            journal::FinishedCall,
            purchases::{
                Approval, Offer, Purchase, Quote, {self},
            },
        },
    },
    store::{self, Tx, cases::contents::Content, grading::scorers::ScorerRow, money::allocations::Allocation},
};

/// Describes the newest run of a judge's controls.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ControlsReport {
    pub state: ControlsState,
    /// The controls are content, so they are absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepared: Option<Controls>,
    /// It is empty until the controls are run.
    pub results: Vec<ControlResult>,
    pub ran_at: Option<Timestamp>,
    #[serde(skip)]
    pub offer: Offer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spend_nano_usd: Option<NanoUsd>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ControlResult {
    pub control: Control,
    pub expected: VerdictOutcome,
    pub outcome: VerdictOutcome,
    pub reason_code: Option<Reason>,
    /// The answer and the judge's reason are content, so they are absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_reason: Option<String>,
}

pub async fn report(app: &App, access: &Access, id: ScorerId) -> Result<ControlsReport> {
    let mut tx = app.db.read().await?;
    let row = lookup::scorer(&mut tx, access, id).await?;
    let prepared = stored_controls(&mut tx, &row).await?;
    let (allocation, cells) = newest_run(&mut tx, access, &row.scorer).await?.unzip();
    let state = state_from_cells(cells.as_deref());
    let cells = cells.unwrap_or_default();
    let digests = cells.iter().flat_map(|cell| [cell.said(), cell.judge_note()]);
    let contents =
        store::cases::contents::read(&mut tx, access.content_grant(), &digests.flatten().collect_vec()).await?;
    let result = |(control, cell): (&Control, &Cell)| ControlResult {
        control: *control,
        expected: VerdictOutcome::from_passed(control.should_pass()),
        outcome: cell.passed().into(),
        reason_code: cell.verdict.as_ref().and_then(|verdict| verdict.reason),
        answer: contents.answer_text(Some(cell)),
        judge_reason: contents.shown(cell.judge_note()),
    };
    let priced = allocation.as_ref().filter(|allocation| allocation.totals.charged_calls > 0);
    Ok(ControlsReport {
        offer: purchases::offer(&mut tx, access, &row.scorer.rubric_digest().to_string()).await?,
        state,
        prepared: access.content(prepared),
        results: Control::ALL.iter().zip(&cells).map(result).collect(),
        ran_at: allocation.as_ref().map(|allocation| allocation.created_at),
        spend_nano_usd: access.cost(priced).flatten().map(|allocation| allocation.totals.spent),
    })
}

/// Says what running the controls could cost. Asking is free.
pub async fn quote(app: &App, access: &Access, id: ScorerId) -> Result<Quote> {
    let PreparedControls { calls, model, epoch, .. } = prepare_calls(app, access, id).await?;
    let maximum_nano_usd = access.cost(calls.iter().filter_map(|call| call.maximum).sum());
    Ok(Quote { model, calls: calls.len() as i64, maximum_nano_usd, authority_epoch: epoch })
}

/// Makes four paid judge calls.
pub async fn run(app: &App, access: &Access, id: ScorerId, approval: Approval) -> Result<ControlsReport> {
    let PreparedControls { row, mode, controls, catalog, calls, .. } = prepare_calls(app, access, id).await?;
    let purchase = Purchase {
        spending: Spending::JudgeControls,
        subject: row.scorer.rubric_digest().to_string(),
        label: format!("the controls of “{}”", row.name),
        approval,
        catalog,
        calls,
    };
    let make_cell = move |call: FinishedCall, now| {
        let control = Control::ALL[call.slot().ordinal as usize - 1];
        judged_cell(call, mode, controls.answer(control), now)
    };
    purchases::buy(app, access, purchase, Box::new(make_cell)).await?;
    report(app, access, id).await
}

/// Keeps a judge's call outside any run as a cell that holds the answer and the verdict on it.
pub(super) fn judged_cell(call: FinishedCall, mode: JudgeMode, answer: String, now: Timestamp) -> (Cell, Vec<Content>) {
    let cell = cell_for_judge(call.slot(), &answer, now);
    let (verdict, note) = mode.verdict(call.result, call.charge);
    (Cell { verdict: Some(verdict), ..cell }, vec![Content::new(answer), Content::new(note)])
}

/// Gives a judge other controls. Earlier runs say nothing of these, so they count as not run.
pub async fn replace(app: &App, access: &Access, id: ScorerId, controls: &Controls) -> Result<ControlsReport> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.write().await?;
    let earlier = lookup::scorer(&mut tx, access, id).await?.controls_digest.ok_or_else(not_a_judge)?;
    let digest = keep(&mut tx, access, controls).await?;
    if digest != earlier {
        store::grading::scorers::set_controls(&mut tx, id, digest, app.now()).await?;
    }
    tx.commit().await?;
    report(app, access, id).await
}

/// Stores controls as content, and returns their digest.
pub(super) async fn keep(tx: &mut Tx, access: &Access, controls: &Controls) -> Result<Digest> {
    controls.validate()?;
    let content = Content::new(controls.to_stored_json());
    store::cases::contents::put(tx, access.scope.gateway, &[&content]).await?;
    Ok(content.digest)
}

/// Returns `None` for a scorer that is not a judge.
pub(crate) async fn state(tx: &mut Tx, access: &Access, scorer: &Scorer) -> Result<Option<ControlsState>> {
    if scorer.judge().is_none() {
        return Ok(None);
    }
    // Controls test the judge alone, so checks that were never saved go by a saved scorer with their judge.
    let saved = store::grading::scorers::current(tx, access.env()).await?;
    let with_judge = saved.iter().map(|row| &row.scorer).filter(|saved| saved.judge() == scorer.judge());
    let tested = with_judge.min_by_key(|saved| (*saved != scorer, saved.checks().len())).unwrap_or(scorer);
    let cells = newest_run(tx, access, tested).await?.map(|(_, cells)| cells);
    Ok(Some(state_from_cells(cells.as_deref())))
}

fn state_from_cells(cells: Option<&[Cell]>) -> ControlsState {
    Controls::state(&cells.into_iter().flatten().filter_map(|cell| cell.verdict.as_ref()).collect_vec())
}

async fn newest_run(tx: &mut Tx, access: &Access, scorer: &Scorer) -> Result<Option<(Allocation, Vec<Cell>)>> {
    let Some(allocation) = store::money::allocations::of_controls(tx, access.env(), scorer.rubric_digest()).await?
    else {
        return Ok(None);
    };
    let cells = store::runs::cells::all(tx, allocation.id).await?;
    Ok(Some((allocation, cells)))
}

pub(super) fn not_a_judge() -> Refusal {
    Refusal::new(Code::ComparisonKindMismatch, "Only a judge has controls and known verdicts.")
}

async fn stored_controls(tx: &mut Tx, row: &ScorerRow) -> Result<Controls> {
    let digest = row.controls_digest.ok_or_else(not_a_judge)?;
    let contents = store::cases::contents::read(tx, ContentGrant::UNSEEN, &[digest]).await?;
    if contents.is_erased(digest) {
        return Ok(Controls::default());
    }
    Ok(Controls::from_stored_json(contents.bytes(digest)?).context("a judge's stored controls are unreadable")?)
}

struct PreparedControls {
    row: ScorerRow,
    model: String,
    mode: JudgeMode,
    controls: Controls,
    catalog: Catalog,
    calls: Vec<PaidCall>,
    epoch: i64,
}

async fn prepare_calls(app: &App, access: &Access, id: ScorerId) -> Result<PreparedControls> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.read().await?;
    let row = lookup::scorer(&mut tx, access, id).await?;
    let (controls, judge) =
        (stored_controls(&mut tx, &row).await?, row.scorer.judge().cloned().ok_or_else(not_a_judge)?);
    let catalog = store::providers::connections::catalog(&mut tx, &access.scope).await?;
    let epoch = store::team::scopes::epoch(&mut tx, access.scope.workspace).await?;
    catalog.get(judge.connection_id)?.require_grant(Purpose::Judge)?;
    let source = ChatRequest::from_prompt(&controls.question);
    let prepare = |(ordinal, control): (i64, &Control)| {
        let (answer, bounds) = (controls.answer(*control), current_bounds(&catalog, app.now()));
        let answers = [answer.as_str(), controls.rival(*control)];
        let call = PreparedCall::for_judge(&judge, &source, &controls.reference_notes, &answers, &catalog, &bounds);
        call.map(|call| call.into_paid_call(Slot { ordinal, arm: Arm::Candidate }))
    };
    let calls = (1..).zip(Control::ALL).map(prepare).try_collect()?;
    Ok(PreparedControls { row, model: judge.model, mode: judge.mode, controls, catalog, calls, epoch })
}
