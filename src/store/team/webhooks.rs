//! Webhooks, and their deliveries, which are both the queue and the log.

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{DeliveryId, EnvironmentId, WebhookId},
    team::webhooks::{DeliveryState, WebhookEvent, WebhookFormat},
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx, db::Param};

#[derive(Clone, FromRow)]
pub struct WebhookRow {
    pub id: WebhookId,
    pub environment_id: EnvironmentId,
    pub name: String,
    pub host: String,
    pub format: WebhookFormat,
    /// These have spaces between them.
    pub events: String,
    pub sealed_url: Vec<u8>,
    pub sealed_secret: Vec<u8>,
    pub sealed_old_secret: Option<Vec<u8>>,
    pub old_secret_until: Option<Timestamp>,
    pub created_by: String,
    pub created_at: Timestamp,
}

impl WebhookRow {
    pub fn chosen_events(&self) -> Vec<WebhookEvent> {
        self.events.split(' ').filter_map(|event| event.parse().ok()).collect()
    }

    /// Lists the sealed secrets that sign at this time, the newest first.
    pub fn secrets_at(&self, now: Timestamp) -> Vec<&[u8]> {
        let old = self.sealed_old_secret.as_deref().filter(|_| Some(now) < self.old_secret_until);
        std::iter::once(self.sealed_secret.as_slice()).chain(old).collect()
    }
}

#[derive(Clone, Debug, FromRow)]
pub struct DeliveryRow {
    pub id: DeliveryId,
    pub webhook_id: WebhookId,
    pub event: WebhookEvent,
    pub occasion: Option<String>,
    pub summary: String,
    /// This is a path under the environment.
    pub page: String,
    /// This is a JSON object.
    pub details: String,
    pub created_at: Timestamp,
    pub state: DeliveryState,
    pub attempts: i64,
    pub due_at: Option<Timestamp>,
    pub last_result: Option<String>,
}

/// Writes a new webhook, or what can change in a known one.
pub async fn save(tx: &mut Tx, row: &WebhookRow) -> Result<()> {
    let sql = "INSERT INTO webhooks (id, environment_id, name, host, format, events, sealed_url, sealed_secret,
                                     sealed_old_secret, old_secret_until, created_by, created_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
               ON CONFLICT (id) DO UPDATE
               SET name = $3, host = $4, format = $5, events = $6, sealed_url = $7, sealed_secret = $8,
                   sealed_old_secret = $9, old_secret_until = $10";
    let params: [&dyn Param; 12] = [
        &row.id,
        &row.environment_id,
        &row.name,
        &row.host,
        &row.format,
        &row.events,
        &row.sealed_url,
        &row.sealed_secret,
        &row.sealed_old_secret,
        &row.old_secret_until,
        &row.created_by,
        &row.created_at,
    ];
    tx.execute(sql, &params).await.map(drop)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: WebhookId) -> Result<Option<WebhookRow>> {
    tx.optional("SELECT * FROM webhooks WHERE id = $1 AND environment_id = $2", &[&id, &environment]).await
}

/// Lists the oldest first.
pub async fn list(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<WebhookRow>> {
    tx.all("SELECT * FROM webhooks WHERE environment_id = $1 ORDER BY created_at, id", &[&environment]).await
}

pub async fn environments_with_any(tx: &mut Tx) -> Result<Vec<EnvironmentId>> {
    let rows: Vec<(EnvironmentId,)> = tx.all("SELECT DISTINCT environment_id FROM webhooks", &[]).await?;
    Ok(rows.into_iter().map(|(environment,)| environment).collect())
}

pub async fn delete(tx: &mut Tx, id: WebhookId) -> Result<()> {
    tx.execute("DELETE FROM webhook_deliveries WHERE webhook_id = $1", &[&id]).await?;
    tx.execute("DELETE FROM webhooks WHERE id = $1", &[&id]).await.map(drop)
}

pub async fn delete_all(tx: &mut Tx, environment: EnvironmentId) -> Result<()> {
    for webhook in list(tx, environment).await? {
        delete(tx, webhook.id).await?;
    }
    Ok(())
}

/// Adds nothing if the webhook has already been told of this occasion.
pub async fn add_delivery(tx: &mut Tx, row: &DeliveryRow) -> Result<()> {
    let sql = "INSERT INTO webhook_deliveries (id, webhook_id, event, occasion, summary, page, details, created_at,
                                               state, attempts, due_at, last_result)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT DO NOTHING";
    let params: [&dyn Param; 12] = [
        &row.id,
        &row.webhook_id,
        &row.event,
        &row.occasion,
        &row.summary,
        &row.page,
        &row.details,
        &row.created_at,
        &row.state,
        &row.attempts,
        &row.due_at,
        &row.last_result,
    ];
    tx.execute(sql, &params).await.map(drop)
}

/// Lists the newest first.
pub async fn deliveries(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<DeliveryRow>> {
    let sql = "SELECT d.* FROM webhook_deliveries d JOIN webhooks w ON w.id = d.webhook_id WHERE w.environment_id = $1
               ORDER BY d.created_at DESC, d.id LIMIT $2 OFFSET $3";
    Ok(paging.page(tx.all(sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn with_due_deliveries(tx: &mut Tx, now: Timestamp) -> Result<Vec<WebhookRow>> {
    let sql = "SELECT * FROM webhooks WHERE id IN (SELECT webhook_id FROM webhook_deliveries WHERE due_at <= $1)";
    tx.all(sql, &[&now]).await
}

/// Takes a webhook's oldest due delivery, counts the attempt, and keeps it from other nodes until `held_until`.
pub async fn claim(
    tx: &mut Tx,
    webhook: WebhookId,
    now: Timestamp,
    held_until: Timestamp,
) -> Result<Option<DeliveryRow>> {
    // PostgreSQL checks the outer `due_at` again after it has waited for a rival, which has then moved it.
    let sql = "UPDATE webhook_deliveries SET attempts = attempts + 1, due_at = $3
               WHERE due_at <= $2 AND id = (SELECT id FROM webhook_deliveries WHERE webhook_id = $1 AND due_at <= $2
                                            ORDER BY created_at, id LIMIT 1)
               RETURNING *";
    tx.optional(sql, &[&webhook, &now, &held_until]).await
}

/// Records how an attempt went, unless another node has since made a later one.
pub async fn record_attempt(tx: &mut Tx, row: &DeliveryRow) -> Result<()> {
    let sql = "UPDATE webhook_deliveries SET state = $3, due_at = $4, last_result = $5 WHERE id = $1 AND attempts = $2";
    tx.execute(sql, &[&row.id, &row.attempts, &row.state, &row.due_at, &row.last_result]).await.map(drop)
}

pub async fn delete_deliveries_before(tx: &mut Tx, before: Timestamp) -> Result<()> {
    tx.execute("DELETE FROM webhook_deliveries WHERE created_at < $1", &[&before]).await.map(drop)
}
