//! What a node reads to serve live traffic, and its mark among the running nodes.

use switchproof_domain::{
    access::KeyKind,
    digest::Digest,
    id::{EnvironmentId, NodeId},
};

use super::{Result, Tx};

pub async fn version(tx: &mut Tx) -> Result<i64> {
    tx.value("SELECT serving_version FROM installation", &[]).await
}

pub async fn runtime_keys(tx: &mut Tx) -> Result<Vec<(EnvironmentId, Digest)>> {
    let sql = "SELECT environment_id, secret_digest FROM api_keys WHERE kind = $1 AND revoked_at IS NULL";
    tx.all(sql, &[&KeyKind::Runtime]).await
}

pub async fn remove_node(tx: &mut Tx, node: NodeId) -> Result<()> {
    tx.execute("DELETE FROM nodes WHERE id = $1", &[&node]).await?;
    tx.execute("DELETE FROM traffic_batches WHERE node_id = $1", &[&node]).await.map(drop)
}
