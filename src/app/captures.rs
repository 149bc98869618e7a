//! Captured live requests: the opt-in, their retention, and making test cases of them.

use std::time::Duration as Pause;

use switchproof_domain::{
    chat::{Answer, ChatRequest},
    text,
    timestamp::{Duration, Timestamp},
    traffic::Record,
};

use super::{App, Result};
use crate::store::{
    captures::{self, Capture, Preview},
    scopes,
};

const SWEEP_EVERY: Pause = Pause::from_secs(60);

/// The route, and not the case, says which model answers and whether it streams.
pub fn of_exchange(record: &Record, mut request: ChatRequest, answer: &Answer) -> Capture {
    for member in ["model", "stream", "stream_options"] {
        request.remove(member);
    }
    let preview = Preview {
        request_id: record.request_id.clone(),
        ended_at: record.ended_at,
        requested: record.lane.requested.clone().unwrap_or_default(),
        question_preview: text::preview(&request.question()),
        answer_preview: text::preview(&answer.to_text()),
    };
    let (environment_id, has_tool_calls) = (record.lane.environment_id, !answer.tool_calls.is_empty());
    Capture { environment_id, preview, has_tool_calls, answer: answer.to_bytes(), request: request.to_bytes() }
}

/// Anything older is deleted, and is not shown while it waits to be.
fn kept_since(app: &App, environment: &scopes::Environment) -> Timestamp {
    environment.capture_days.map_or(Timestamp(i64::MAX), |days| app.now() - Duration::days(days))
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

/// Never returns.
pub async fn keep_sweeping(app: &App) {
    loop {
        if let Err(error) = sweep(app).await {
            tracing::warn!(%error, "cannot delete expired captures");
        }
        tokio::time::sleep(SWEEP_EVERY).await;
    }
}
