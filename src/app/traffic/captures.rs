//! Captured live requests: the opt-in, their retention, and making test cases of them.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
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
        cases::{self, Added},
    },
    store::{
        team::scopes,
        traffic::captures::{self, PreviewRow},
    },
};

pub const MOST_CASES_AT_ONCE: usize = 500;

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

/// Which captured requests to make test cases of.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = CapturePick)]
pub enum Pick {
    RequestIds(Vec<String>),
    /// Takes this many at random.
    Draw(u32),
}

pub async fn make_cases(app: &App, access: &Access, pick: Pick) -> Result<Added> {
    access.require(Permission::TestsRun)?;
    let grant = access.require_content()?;
    let since = kept_since(app, &access.environment);
    let count = match &pick {
        Pick::RequestIds(ids) => ids.len(),
        Pick::Draw(count) => *count as usize,
    };
    let detail = format!("Take 1 to {MOST_CASES_AT_ONCE} captured requests at a time.");
    require!((1..=MOST_CASES_AT_ONCE).contains(&count), Refusal::invalid(detail).at("draw"));
    let mut tx = app.db.read().await?;
    let ids = match pick {
        Pick::RequestIds(ids) => ids.into_iter().unique().collect(),
        Pick::Draw(count) => captures::draw(&mut tx, access.env(), since, count.into()).await?,
    };
    let found = captures::read(&mut tx, grant, access.env(), since, &ids).await?;
    drop(tx);
    require!(!found.is_empty() && found.len() == ids.len(), Refusal::not_found("captured request"));
    let drafts = found.into_iter().map(|capture| {
        let answer = Answer::from_bytes(&capture.answer, capture.has_tool_calls);
        Ok(traffic::case_from(capture.preview.requested, ChatRequest::from_bytes(&capture.request)?, &answer))
    });
    let drafts = drafts.collect::<Result<_>>()?;
    cases::add(app, access, drafts).await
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
