//! Which release each environment serves, and how far that has reached.

use sqlx::FromRow;
use switchproof_domain::{
    configuration::Configuration,
    id::{EnvironmentId, NodeId, ReleaseId},
    timestamp::Timestamp,
};

use super::{Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct Head {
    pub revision: i64,
    pub release_id: ReleaseId,
    /// Gateways at this serving version or later serve it.
    pub serving_version: i64,
    pub configuration: Configuration,
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<Head>> {
    let sql = "SELECT h.revision, h.release_id, h.serving_version, d.configuration
               FROM deployments h JOIN releases r ON r.id = h.release_id
               JOIN drafts d ON d.environment_id = r.environment_id AND d.revision = r.draft_revision
               WHERE h.environment_id = $1 ORDER BY h.revision DESC LIMIT 1";
    tx.optional(sql, &[&environment]).await
}

pub async fn report_serving(tx: &mut Tx, node: NodeId, serving_version: i64, now: Timestamp) -> Result<()> {
    let sql = "INSERT INTO nodes (id, serving_version, seen_at) VALUES ($1, $2, $3)
               ON CONFLICT (id) DO UPDATE SET serving_version = $2, seen_at = $3";
    tx.execute(sql, &[&node, &serving_version, &now]).await.map(drop)
}

/// The oldest serving version among gateways heard from since then.
pub async fn oldest_served(tx: &mut Tx, since: Timestamp) -> Result<Option<i64>> {
    tx.value("SELECT MIN(serving_version) FROM nodes WHERE seen_at >= $1", &[&since]).await
}
