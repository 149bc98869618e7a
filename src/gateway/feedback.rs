//! `POST /v1/feedback`: an application's score for a request, which a rollout's guard compares.

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;
use switchproof_domain::{limits, providers::wire::Format, refusal::Refusal, releases::rollouts::feedback};

use super::{failure::Failure, operation::runtime_key};
use crate::{
    app::{App, traffic::serving},
    inbound,
};

pub async fn post(State(app): State<App>, request: Request) -> Response {
    match accept(&app, request).await {
        Ok(is_watched) => (StatusCode::ACCEPTED, Json(json!({ "rollout_in_progress": is_watched }))).into_response(),
        Err(refusal) => Failure::from(refusal).respond(Format::ChatCompletions),
    }
}

/// Returns whether a rollout is there to read it. An application need not know, so a score is accepted either way.
async fn accept(app: &App, request: Request) -> Result<bool, Refusal> {
    let (head, body) = request.into_parts();
    let live = serving::authenticate(app, runtime_key(&head.headers)).await?;
    let (memory, patience) = (app.live_memory.empty_claim(), app.settings.limits.client_patience);
    let score = feedback::read(&inbound::live_body(body, limits::REQUEST, &memory, patience).await?, app.now())?;
    let Some(rollout) = live.rollout.as_ref().filter(|rollout| rollout.is_guarded(app)) else { return Ok(false) };
    app.rollouts.add_score(rollout, score)?;
    Ok(true)
}
