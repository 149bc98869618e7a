//! An environment's retention, what it has stored, and deleting traffic records that are past it.

use sqlx_macros::FromRow;
use switchproof_domain::{id::EnvironmentId, privacy::retention::Retention, team::scope::Scope, timestamp::Timestamp};

use crate::store::{Result, Tx};

const DELETED_AT_ONCE: i64 = 2000;

pub async fn find(tx: &mut Tx, environment: EnvironmentId) -> Result<Retention> {
    let sql = "SELECT run_content_days, traffic_record_days FROM environments WHERE id = $1";
    let (run_content_days, traffic_record_days) = tx.one(sql, &[&environment]).await?;
    Ok(Retention { run_content_days, traffic_record_days })
}

pub async fn set(tx: &mut Tx, environment: EnvironmentId, retention: Retention) -> Result<()> {
    let sql = "UPDATE environments SET run_content_days = $2, traffic_record_days = $3 WHERE id = $1";
    tx.execute(sql, &[&environment, &retention.run_content_days, &retention.traffic_record_days]).await.map(drop)
}

pub async fn erased_before(tx: &mut Tx, environment: EnvironmentId) -> Result<Timestamp> {
    tx.value("SELECT run_content_erased_before FROM environments WHERE id = $1", &[&environment]).await
}

pub async fn set_erased_before(tx: &mut Tx, environment: EnvironmentId, time: Timestamp) -> Result<()> {
    let sql = "UPDATE environments SET run_content_erased_before = $2 WHERE id = $1";
    tx.execute(sql, &[&environment, &time]).await.map(drop)
}

/// Says whether a run or a purchase ended, or a live request was sampled, before this time and has not expired yet.
pub async fn has_content_before(tx: &mut Tx, environment: EnvironmentId, time: Timestamp) -> Result<bool> {
    let sql = "SELECT EXISTS (SELECT 1 FROM allocations a JOIN environments e ON e.id = a.environment_id
                              WHERE e.id = $1 AND a.closed_at >= e.run_content_erased_before AND a.closed_at < $2)
               OR EXISTS (SELECT 1 FROM environments e JOIN rollouts r ON r.environment_id = e.id
                          JOIN rollout_samples s ON s.rollout_id = r.id JOIN test_cases c ON c.id = s.case_id
                          WHERE e.id = $1 AND c.created_at >= e.run_content_erased_before AND c.created_at < $2)";
    tx.value(sql, &[&environment, &time]).await
}

/// Deletes the oldest few, so that other writers get their turn. Returns whether more may be left.
pub async fn delete_records_before(tx: &mut Tx, environment: EnvironmentId, time: Timestamp) -> Result<bool> {
    let expired = "FROM traffic_records WHERE environment_id = $1 AND ended_at < $2";
    let sql = format!(
        "DELETE {expired} AND ended_at <= COALESCE((SELECT ended_at {expired} ORDER BY ended_at LIMIT 1 OFFSET $3), $2)"
    );
    Ok(tx.execute(&sql, &[&environment, &time, &DELETED_AT_ONCE]).await? as i64 > DELETED_AT_ONCE)
}

#[derive(FromRow)]
pub struct Amounts {
    pub cases: i64,
    pub texts: i64,
    pub text_bytes: i64,
    pub runs: i64,
    pub captures: i64,
    pub traffic_records: i64,
    pub oldest_traffic_record: Option<Timestamp>,
}

pub async fn amounts(tx: &mut Tx, scope: &Scope) -> Result<Amounts> {
    let sql = "SELECT (SELECT COUNT(*) FROM test_cases WHERE gateway_id = $1 AND erased_at IS NULL) AS cases,
                      COUNT(*) AS texts, CAST(COALESCE(SUM(length(bytes)), 0) AS BIGINT) AS text_bytes,
                      (SELECT COUNT(*) FROM runs WHERE environment_id = $2) AS runs,
                      (SELECT COUNT(*) FROM traffic_captures WHERE environment_id = $2) AS captures,
                      (SELECT COUNT(*) FROM traffic_records WHERE environment_id = $2) AS traffic_records,
                      (SELECT MIN(ended_at) FROM traffic_records WHERE environment_id = $2) AS oldest_traffic_record
               FROM contents WHERE gateway_id = $1";
    tx.one(sql, &[&scope.gateway, &scope.environment]).await
}
