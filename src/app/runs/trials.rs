//! Trying one case on one configuration, with its maximum cost shown first.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::CaseId,
    money::{NanoUsd, ledger::Spending, pricing::Usage},
    providers::{
        call::Reason,
        catalog::Catalog,
        chat::{ChatRequest, Finish},
        connection::Purpose,
    },
    refusal::{Code, Refusal},
    runs::{
        plan::Subject,
        prepared_call::{ONLY_SLOT, PreparedCall, current_bounds},
    },
    team::permission::Permission,
};
use utoipa::ToSchema;

use super::plans;
use crate::{
    app::{
        Access, App, Result,
        money::{
            journal::FinishedCall,
            purchases::{self, Approval, Purchase, Quote},
        },
    },
    store,
};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    pub case_id: CaseId,
    pub case_version: i64,
    pub subject: Subject,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TrialResult {
    pub output: Option<String>,
    pub finish: Option<Finish>,
    pub latency_ms: Option<i64>,
    pub failure: Option<Reason>,
    pub provider_message: Option<String>,
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price_nano_usd: Option<NanoUsd>,
}

pub async fn quote(app: &App, access: &Access, trial: Trial) -> Result<Quote> {
    let (prepared, _, authority_epoch) = prepare(app, access, trial).await?;
    Ok(Quote {
        maximum_nano_usd: access.cost(prepared.maximum),
        model: prepared.bound.model,
        calls: 1,
        authority_epoch,
    })
}

pub async fn run(app: &App, access: &Access, trial: Trial, approval: Approval) -> Result<TrialResult> {
    let (prepared, catalog, _) = prepare(app, access, trial).await?;
    let purchase = Purchase {
        spending: Spending::Trial,
        subject: switchproof_domain::text::to_json(&trial),
        label: format!("a trial of one case on {}", prepared.bound.model),
        approval,
        catalog,
        calls: vec![prepared.into_paid_call(ONLY_SLOT)],
    };
    let make_cell = |call: FinishedCall, now| {
        let (cell, content) = call.to_cell(now);
        (cell, vec![content])
    };
    let cell = purchases::buy(app, access, purchase, Box::new(make_cell)).await?.pop();
    let cell =
        cell.ok_or_else(|| Refusal::new(Code::ProviderUnavailable, "The call was sent, but no answer was recorded."))?;
    let said = Vec::from_iter(cell.said());
    let contents = store::cases::contents::read(&mut app.db.read().await?, access.content_grant(), &said).await?;
    let (failure, message) = cell.failure().unzip();
    Ok(TrialResult {
        output: contents.answer_text(Some(&cell)),
        finish: cell.output().map(|output| output.finish),
        latency_ms: cell.output().and_then(|output| output.latency_ms),
        failure,
        provider_message: contents.shown(message.flatten()),
        usage: cell.charge.usage(),
        price_nano_usd: access.cost(cell.charge.amount()).flatten(),
    })
}

async fn prepare(app: &App, access: &Access, trial: Trial) -> Result<(PreparedCall, Catalog, i64)> {
    trial.subject.require_selectable_by(access.credential)?;
    access.require(Permission::TestsRun)?;
    let grant = access.require_content()?;
    let mut tx = app.db.read().await?;
    let case =
        store::cases::versions::find(&mut tx, access.scope.gateway, trial.case_id, Some(trial.case_version)).await?;
    let case = case.ok_or_else(|| Refusal::not_found("test case"))?;
    let source_digest = case.content(grant).source_digest;
    let contents = store::cases::contents::read(&mut tx, grant, &[source_digest]).await?;
    let source = ChatRequest::from_bytes(contents.bytes(source_digest)?)?;
    let configuration = plans::contender(&mut tx, access, trial.subject).await?.configuration;
    let catalog = store::providers::connections::catalog(&mut tx, &access.scope).await?;
    let prepared =
        PreparedCall::for_arm(&configuration, &case.route, source, &catalog, &current_bounds(&catalog, app.now()))?;
    catalog.get(prepared.bound.connection_id)?.require_grant(Purpose::Comparison)?;
    Ok((prepared, catalog, store::team::scopes::epoch(&mut tx, access.scope.workspace).await?))
}
