//! Trying checks or a judge on one answer before they are saved. Checks are free, and a judge is one paid call.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::{
        check::{Check, CheckKind, CheckState},
        finding::{FieldDifference, Finding},
        judge::{JudgeChoice, JudgeMode},
        scorer::Scorer,
        verdict::VerdictOutcome,
    },
    money::{NanoUsd, ledger::Spending},
    providers::{call::Reason, catalog::Catalog, connection::Purpose},
    refusal::{Code, Refusal},
    require,
    runs::prepared_call::{ONLY_SLOT, PreparedCall, current_bounds},
    team::permission::Permission,
    text::counted,
};
use utoipa::ToSchema;

use super::{
    attempts::{self, Attempt, Loaded},
    checker::Checker,
    controls, scorers,
};
use crate::{
    app::{
        Access, App, Result,
        money::purchases::{self, Approval, Purchase, Quote},
    },
    store,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChecksTrial {
    pub checks: Vec<Check>,
    pub attempt: Attempt,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChecksTrialResult {
    /// This is the verdict that a run with only these checks would give.
    pub outcome: VerdictOutcome,
    /// This is the answer that was checked, as a reviewer would read it.
    pub answer: String,
    pub checks: Vec<TriedCheck>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TriedCheck {
    pub kind: CheckKind,
    pub state: CheckState,
    pub why: Option<String>,
    pub differences: Vec<FieldDifference>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeTrial {
    pub judge: JudgeChoice,
    /// It must name a case, since a judge is shown the conversation. A pairwise judge is shown the answer and then
    /// the expected one, and the answer passes unless it loses.
    pub attempt: Attempt,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct JudgeTrialResult {
    pub outcome: VerdictOutcome,
    pub reason_code: Option<Reason>,
    /// This is the judge's reason, or whatever it said in place of a verdict.
    pub judge_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_nano_usd: Option<NanoUsd>,
}

/// Calls no model. An `http` check's endpoint is asked, which takes what saving that check would.
pub async fn try_checks(app: &App, access: &Access, trial: ChecksTrial) -> Result<ChecksTrialResult> {
    access.require(Permission::ComparisonsRun)?;
    let scorer = Scorer::from_checks(trial.checks, None)?;
    let Loaded { submission, .. } = attempts::load(&mut app.db.read().await?, access, trial.attempt).await?;
    if scorer.sends_content_away() {
        let mut tx = app.db.write().await?;
        scorers::allow_endpoints(app, &mut tx, access, &scorer).await?;
        tx.commit().await?;
    }
    let checker = Checker::new(&scorer)?;
    let answer = submission.answer.to_text();
    let findings = checker.check(app, move || Ok(vec![submission])).await?.concat();
    let verdict = checker.grader().verdict(&findings.iter().map(Finding::result).collect_vec(), false);
    let tried = |(kind, Finding { state, why, differences })| TriedCheck { kind, state, why, differences };
    Ok(ChecksTrialResult {
        outcome: verdict.map_or(VerdictOutcome::Unknown, |verdict| verdict.outcome),
        answer,
        checks: checker.grader().kinds().zip(findings).map(tried).collect(),
    })
}

/// Says what asking the judge could cost, and calls nobody.
pub async fn quote_judge(app: &App, access: &Access, trial: JudgeTrial) -> Result<Quote> {
    let PreparedTrial { call, authority_epoch, .. } = prepare(app, access, trial).await?;
    Ok(Quote { maximum_nano_usd: access.cost(call.maximum), model: call.bound.model, calls: 1, authority_epoch })
}

pub async fn try_judge(app: &App, access: &Access, trial: JudgeTrial, approval: Approval) -> Result<JudgeTrialResult> {
    let (subject, mode) = (Digest::of_json(&trial).to_string(), trial.judge.mode);
    let PreparedTrial { call, answer, catalog, .. } = prepare(app, access, trial).await?;
    let purchase = Purchase {
        spending: Spending::Trial,
        subject,
        label: format!("a trial of {} as a judge", call.bound.model),
        approval,
        catalog,
        calls: vec![call.into_paid_call(ONLY_SLOT)],
    };
    let make_cell = move |call, now| controls::judged_cell(call, mode, answer.clone(), now);
    let cell = purchases::buy(app, access, purchase, Box::new(make_cell)).await?.pop();
    let lost = || Refusal::new(Code::ProviderUnavailable, "The call was sent, but no verdict was recorded.");
    let verdict = cell.and_then(|cell| cell.verdict).ok_or_else(lost)?;
    let said = Vec::from_iter(verdict.note);
    let contents = store::cases::contents::read(&mut app.db.read().await?, access.content_grant(), &said).await?;
    Ok(JudgeTrialResult {
        outcome: verdict.outcome,
        reason_code: verdict.reason,
        judge_reason: contents.shown(verdict.note),
        price_nano_usd: access.cost(verdict.charge.amount()).flatten(),
    })
}

struct PreparedTrial {
    call: PreparedCall,
    answer: String,
    catalog: Catalog,
    authority_epoch: i64,
}

async fn prepare(app: &App, access: &Access, trial: JudgeTrial) -> Result<PreparedTrial> {
    access.require(Permission::ComparisonsRun)?;
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.read().await?;
    let Loaded { submission, notes, rival } = attempts::load(&mut tx, access, trial.attempt).await?;
    let no_case = || Refusal::invalid("A judge is shown the conversation, so choose a case.").at("case_id");
    let request = submission.case.request.ok_or_else(no_case)?;
    let lacking = |detail: &str| Refusal::new(Code::ReferenceNotesRequired, detail).at("expected");
    let (notes, rival) = match (trial.judge.mode, notes) {
        (JudgeMode::Pairwise, _) => {
            let detail = "A pairwise judge needs a second answer to compare this one with. Give it an expected one.";
            (String::new(), rival.ok_or_else(|| lacking(detail))?)
        }
        (JudgeMode::Notes, None) => {
            return Err(lacking("This case has no reference notes or expected answer for a judge to go by.").into());
        }
        (JudgeMode::Notes | JudgeMode::Rubric, notes) => (notes.unwrap_or_default(), String::new()),
    };

    let catalog = store::providers::connections::catalog(&mut tx, &access.scope).await?;
    let judge = scorers::pin_judge(trial.judge, &catalog, app.now())?;
    catalog.get(judge.connection_id)?.require_grant(Purpose::Judge)?;
    let answer = submission.answer.to_text();
    let too_long = format!("This judge takes answers of up to {}.", counted(judge.max_answer_bytes, "byte"));
    require!(judge.takes(&answer) && judge.takes(&rival), Refusal::invalid(too_long).at("answer"));
    let call = PreparedCall::for_judge(
        &judge,
        &request,
        &notes,
        &[&answer, &rival],
        &catalog,
        &current_bounds(&catalog, app.now()),
    )?;
    let authority_epoch = store::team::scopes::epoch(&mut tx, access.scope.workspace).await?;
    Ok(PreparedTrial { call, answer, catalog, authority_epoch })
}
