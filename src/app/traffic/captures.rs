//! Captured live requests: the opt-in, their retention, and making test cases of them.

use anyhow::Context;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{CaseDraft, CheckedCase, served::Served},
    limits,
    providers::chat::{Answer, ChatRequest},
    refusal::Refusal,
    require,
    team::permission::Permission,
    timestamp::{Duration, Timestamp},
    traffic,
};
use utoipa::ToSchema;

use crate::{
    app::{
        Access, App, Page, Paging, Result,
        cases::{self, Added, IfSaved},
    },
    store::{
        team::scopes,
        traffic::captures::{self, Capture, PreviewRow},
    },
};

pub const MOST_CASES_AT_ONCE: usize = 500;
/// Captures can be large, so a draw reads and saves a few at a time.
const CAPTURES_PER_READ: usize = 4;
const BYTES_PER_SAVE: usize = 16 * 1024 * 1024;

#[derive(Clone, Serialize, ToSchema)]
pub struct CapturedRequest {
    pub request_id: String,
    pub ended_at: Timestamp,
    /// The `model` that the application sent.
    pub requested: String,
    pub question_preview: String,
    pub answer_preview: String,
}

impl From<PreviewRow> for CapturedRequest {
    fn from(row: PreviewRow) -> Self {
        let PreviewRow { request_id, ended_at, requested, question_preview, answer_preview } = row;
        Self { request_id, ended_at, requested, question_preview, answer_preview }
    }
}

/// Anything older is deleted, and is not shown while it waits to be.
fn kept_since(app: &App, environment: &scopes::Environment) -> Timestamp {
    environment.capture_days.map_or(Timestamp(i64::MAX), |days| app.now() - Duration::days(days))
}

pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<CapturedRequest>> {
    let grant = access.require_content()?;
    let since = kept_since(app, &access.environment);
    let rows = captures::list(&mut app.db.read().await?, grant, access.env(), since, paging).await?;
    Ok(paging.page(rows).map(CapturedRequest::from))
}

/// Says which captured requests to make test cases of.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[schema(as = CapturePick)]
pub struct Pick {
    #[serde(default)]
    pub request_ids: Vec<String>,
    /// Takes this many at random, in place of `request_ids`.
    pub draw: Option<u32>,
    /// Makes each served answer the case's answer key too, and tags the case `unreviewed`.
    #[serde(default)]
    pub served_as_key: bool,
}

pub async fn make_cases(app: &App, access: &Access, pick: Pick) -> Result<Added> {
    access.require(Permission::TestsRun)?;
    let grant = access.require_content()?;
    let since = kept_since(app, &access.environment);
    let Pick { request_ids, draw, served_as_key } = pick;
    require!(draw.is_none() || request_ids.is_empty(), Refusal::invalid("Give `request_ids` or `draw`, not both."));
    let count = draw.map_or(request_ids.len(), |count| count as usize);
    let detail = format!("Take 1 to {MOST_CASES_AT_ONCE} captured requests at a time.");
    require!((1..=MOST_CASES_AT_ONCE).contains(&count), Refusal::invalid(detail).at("draw"));
    let mut tx = app.db.read().await?;
    let ids = match draw {
        None => request_ids.into_iter().unique().collect(),
        Some(count) => captures::draw(&mut tx, access.env(), since, count.into()).await?,
    };
    drop(tx);
    require!(!ids.is_empty(), Refusal::not_found("captured request"));

    let mut added = Added::default();
    let mut waiting = Vec::new();
    for ids in ids.chunks(CAPTURES_PER_READ) {
        let found = captures::read(&mut app.db.read().await?, grant, access.env(), since, ids).await?;
        require!(found.len() == ids.len(), Refusal::not_found("captured request"));
        let cases = found.into_iter().filter_map(move |capture| to_case(capture, served_as_key));
        let checking = tokio::task::spawn_blocking(|| cases.collect_vec());
        let usable = checking.await.context("making cases of captures")?;
        added.skipped += ids.len() - usable.len();
        waiting.extend(usable);
        if waiting.iter().map(CheckedCase::size).sum::<usize>() >= BYTES_PER_SAVE {
            added.extend(cases::save(app, access, &waiting, IfSaved::LeaveAlone).await?);
            waiting.clear();
        }
    }
    added.extend(cases::save(app, access, &waiting, IfSaved::LeaveAlone).await?);
    Ok(added)
}

/// Returns `None` for a request that is blank or too large, which must not fail the rest of a draw.
fn to_case(capture: Capture, served_as_key: bool) -> Option<CheckedCase> {
    limits::CASE.check(capture.request.len()).ok()?;
    let request = ChatRequest::from_bytes(&capture.request).ok()?;
    let answer = Answer::from_bytes(&capture.answer, capture.has_tool_calls);
    let case = traffic::case_from(capture.preview.requested, request, served_as_key.then_some(&answer));
    let served = (!answer.to_text().trim().is_empty())
        .then(|| capture.served.map_or_else(|| Served::new(answer), |pin| pin.served(&capture.answer)));
    CaseDraft { served, ..case }.check().ok()
}

/// Deletes what is past its environment's retention.
pub async fn sweep(app: &App) -> Result<()> {
    let environments = scopes::environments(&mut app.db.read().await?).await?;
    for environment in environments {
        let mut more = true;
        while more {
            let mut tx = app.db.write().await?;
            more =
                captures::delete_before(&mut tx, environment.scope.environment, kept_since(app, &environment)).await?;
            tx.commit().await?;
        }
    }
    Ok(())
}
