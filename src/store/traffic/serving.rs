//! What a node reads to serve live traffic, and its mark among the running nodes.

use switchproof_domain::{
    digest::Digest,
    id::{EnvironmentId, NodeId},
    releases::deploy::NODE_SILENCE,
    team::access::KeyKind,
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

pub async fn version(tx: &mut Tx) -> Result<i64> {
    tx.value("SELECT serving_version FROM installation", &[]).await
}

/// Gives each with its expiry.
pub async fn runtime_keys(tx: &mut Tx) -> Result<Vec<(EnvironmentId, Digest, Option<Timestamp>)>> {
    let sql = "SELECT environment_id, secret_digest, expires_at FROM api_keys WHERE kind = $1 AND revoked_at IS NULL";
    tx.all(sql, &[&KeyKind::Runtime]).await
}

pub async fn remove_node(tx: &mut Tx, node: NodeId) -> Result<()> {
    tx.execute("DELETE FROM nodes WHERE id = $1", &[&node]).await?;
    tx.execute("DELETE FROM traffic_batches WHERE node_id = $1", &[&node]).await.map(drop)
}

pub async fn report(tx: &mut Tx, node: NodeId, serving_version: i64, now: Timestamp) -> Result<()> {
    let sql = "INSERT INTO nodes (id, serving_version, seen_at) VALUES ($1, $2, $3)
               ON CONFLICT (id) DO UPDATE SET serving_version = $2, seen_at = $3";
    tx.execute(sql, &[&node, &serving_version, &now]).await.map(drop)
}

/// Returns the oldest serving version among the nodes that are running.
pub async fn oldest_served(tx: &mut Tx, now: Timestamp) -> Result<Option<i64>> {
    tx.value("SELECT MIN(serving_version) FROM nodes WHERE seen_at >= $1", &[&(now - NODE_SILENCE)]).await
}

/// Says whether a live request has ever asked for this model by name.
pub async fn was_requested(tx: &mut Tx, environment: EnvironmentId, name: &str) -> Result<bool> {
    let sql = "SELECT COUNT(*) FROM traffic_lanes WHERE environment_id = $1 AND requested = $2";
    Ok(tx.value::<i64>(sql, &[&environment, &name.to_owned()]).await? > 0)
}
