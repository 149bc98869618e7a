//! The audit log. Nothing here, or anywhere, updates or deletes an event.

use sqlx::FromRow;
use switchproof_domain::{
    audit::AuditAction,
    id::{AuditId, EnvironmentId},
    timestamp::Timestamp,
};

use super::{Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct Event {
    pub id: AuditId,
    pub environment_id: EnvironmentId,
    pub occurred_at: Timestamp,
    pub actor_id: String,
    pub actor_name: String,
    pub action: AuditAction,
    /// The id of what was acted on.
    pub subject: String,
    /// A sentence with no content, secret or amount in it.
    pub summary: String,
}

pub async fn append(tx: &mut Tx, event: &Event) -> Result<()> {
    let sql =
        "INSERT INTO audit_events (id, environment_id, occurred_at, actor_id, actor_name, action, subject, summary)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let Event { id, environment_id, occurred_at, actor_id, actor_name, action, subject, summary } = event;
    tx.execute(sql, &[id, environment_id, occurred_at, actor_id, actor_name, action, subject, summary]).await.map(drop)
}
