//! Live requests and their answers, kept only where an environment opts in.

use sqlx_macros::FromRow;
use switchproof_domain::{
    cases::served::ServedPin, id::EnvironmentId, team::access::ContentGrant, timestamp::Timestamp,
};

use super::capture_limits;
use crate::store::{Paging, Result, Tx};

const DELETED_AT_ONCE: i64 = 200;

#[derive(Clone, FromRow)]
pub struct PreviewRow {
    pub request_id: String,
    pub ended_at: Timestamp,
    /// The `model` that the application sent.
    pub requested: String,
    pub question_preview: String,
    pub answer_preview: String,
}

#[derive(Clone, FromRow)]
pub struct Capture {
    pub environment_id: EnvironmentId,
    #[sqlx(flatten)]
    pub preview: PreviewRow,
    pub has_tool_calls: bool,
    pub answer: Vec<u8>,
    /// This is the request as the application sent it, before any route shaped it.
    pub request: Vec<u8>,
    /// A capture from an earlier version has none.
    pub served: Option<ServedPin>,
}

impl Capture {
    /// Returns what it counts for against the size cap.
    pub fn bytes(&self) -> i64 {
        (self.request.len() + self.answer.len()) as i64
    }
}

pub async fn insert(tx: &mut Tx, environment: EnvironmentId, captures: &[Capture]) -> Result<()> {
    let sql = "INSERT INTO traffic_captures (request_id, environment_id, ended_at, requested, question_preview,
                   answer_preview, has_tool_calls, answer, request, served)
               VALUES {rows} ON CONFLICT DO NOTHING";
    let inserted = tx.execute_rows(sql, captures, |capture| {
        let Capture { environment_id, preview, has_tool_calls, answer, request, served } = capture;
        let PreviewRow { request_id, ended_at, requested, question_preview, answer_preview } = preview;
        [
            request_id,
            environment_id,
            ended_at,
            requested,
            question_preview,
            answer_preview,
            has_tool_calls,
            answer,
            request,
            served,
        ]
    });
    inserted.await?;
    capture_limits::add_stored_bytes(tx, environment, captures.iter().map(Capture::bytes).sum()).await
}

/// Lists the newest first.
pub async fn list(
    tx: &mut Tx,
    _: ContentGrant,
    environment: EnvironmentId,
    since: Timestamp,
    paging: Paging,
) -> Result<Vec<PreviewRow>> {
    let sql = "SELECT request_id, ended_at, requested, question_preview, answer_preview FROM traffic_captures
               WHERE environment_id = $1 AND ended_at >= $2 ORDER BY ended_at DESC, request_id DESC LIMIT $3 OFFSET $4";
    tx.all(sql, &[&environment, &since, &paging.fetch(), &paging.offset()]).await
}

pub async fn draw(tx: &mut Tx, environment: EnvironmentId, since: Timestamp, count: i64) -> Result<Vec<String>> {
    let sql = "SELECT request_id FROM traffic_captures WHERE environment_id = $1 AND ended_at >= $2
               ORDER BY RANDOM() LIMIT $3";
    let rows: Vec<(String,)> = tx.all(sql, &[&environment, &since, &count]).await?;
    Ok(rows.into_iter().map(|(id,)| id).collect())
}

pub async fn read(
    tx: &mut Tx,
    _: ContentGrant,
    environment: EnvironmentId,
    since: Timestamp,
    ids: &[String],
) -> Result<Vec<Capture>> {
    let mut found: Vec<Capture> =
        tx.all_in("SELECT * FROM traffic_captures WHERE request_id IN ({list})", &[], ids).await?;
    found.retain(|capture| capture.environment_id == environment && capture.preview.ended_at >= since);
    Ok(found)
}

/// Deletes a few at a time, so that other writers get their turn. Returns whether more may be left.
pub async fn delete_before(tx: &mut Tx, environment: EnvironmentId, time: Timestamp) -> Result<bool> {
    let sql = "DELETE FROM traffic_captures WHERE request_id IN
               (SELECT request_id FROM traffic_captures WHERE environment_id = $1 AND ended_at < $2 LIMIT $3)
               RETURNING CAST(length(request) + length(answer) AS BIGINT)";
    let sizes: Vec<(i64,)> = tx.all(sql, &[&environment, &time, &DELETED_AT_ONCE]).await?;
    if !sizes.is_empty() {
        let freed: i64 = sizes.iter().map(|(bytes,)| bytes).sum();
        capture_limits::add_stored_bytes(tx, environment, -freed).await?;
    }
    Ok(sizes.len() as i64 == DELETED_AT_ONCE)
}

pub async fn set_retention(tx: &mut Tx, environment: EnvironmentId, days: Option<i64>) -> Result<()> {
    tx.execute("UPDATE environments SET capture_days = $2 WHERE id = $1", &[&environment, &days]).await.map(drop)
}
