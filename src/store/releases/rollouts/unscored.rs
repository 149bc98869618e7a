//! The answered requests that can still take a score.

use switchproof_domain::{
    id::RolloutId,
    releases::rollouts::{Side, watch::Observation},
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

const DELETED_AT_ONCE: i64 = 5000;

pub async fn insert(tx: &mut Tx, rollout: RolloutId, answered: &[&Observation]) -> Result<()> {
    let sql =
        "INSERT INTO rollout_unscored (rollout_id, request_id, side, ended_at) VALUES {rows} ON CONFLICT DO NOTHING";
    tx.execute_rows(sql, answered, |seen| [&rollout, &seen.request_id, &seen.side, &seen.at]).await.map(drop)
}

/// Says which release answered each of these, and forgets it, so that a request takes one score.
pub async fn take(tx: &mut Tx, rollout: RolloutId, request_ids: &[String]) -> Result<Vec<(String, Side)>> {
    let sql =
        "DELETE FROM rollout_unscored WHERE rollout_id = $1 AND request_id IN ({list}) RETURNING request_id, side";
    tx.all_in(sql, &[&rollout], request_ids).await
}

pub async fn has_any_before(tx: &mut Tx, time: Timestamp) -> Result<bool> {
    let oldest: Option<Timestamp> = tx.value("SELECT MIN(ended_at) FROM rollout_unscored", &[]).await?;
    Ok(oldest.is_some_and(|oldest| oldest < time))
}

/// Deletes some at a time, so that other writers get their turn.
pub async fn delete_before(tx: &mut Tx, time: Timestamp) -> Result<()> {
    let sql = "DELETE FROM rollout_unscored WHERE (rollout_id, request_id) IN
               (SELECT rollout_id, request_id FROM rollout_unscored WHERE ended_at < $1 LIMIT $2)";
    tx.execute(sql, &[&time, &DELETED_AT_ONCE]).await.map(drop)
}
