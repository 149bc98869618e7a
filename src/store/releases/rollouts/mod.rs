//! Rollouts and their steps. Whoever writes one holds its workspace's lock.

pub mod readings;
pub mod samples;
pub mod unscored;

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{EnvironmentId, ReleaseId, RolloutId},
    releases::rollouts::{Rollout, StepKind},
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx, db::Params};

#[derive(Clone, Debug, FromRow)]
pub struct StepRow {
    pub kind: StepKind,
    pub summary: String,
    pub taken_by: String,
    pub taken_at: Timestamp,
}

/// Writes a new rollout, or what can change in a known one.
pub async fn save(tx: &mut Tx, rollout: &Rollout) -> Result<()> {
    let sql =
        "INSERT INTO rollouts (id, environment_id, release_id, previous_release_id, terms, state, is_active, stage,
                   stage_started_at, watch, quality, accepts_changed_evidence, reason_digest, credential, started_by,
                   started_at, ended_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
               ON CONFLICT (id) DO UPDATE
               SET state = $6, is_active = $7, stage = $8, stage_started_at = $9, watch = $10, quality = $11,
                   ended_at = $17";
    let params: Params = &[
        &rollout.id,
        &rollout.environment_id,
        &rollout.release_id,
        &rollout.previous_release_id,
        &rollout.terms,
        &rollout.state,
        &rollout.is_active,
        &rollout.stage,
        &rollout.stage_started_at,
        &rollout.watch,
        &rollout.quality,
        &rollout.accepts_changed_evidence,
        &rollout.reason_digest,
        &rollout.credential,
        &rollout.started_by,
        &rollout.started_at,
        &rollout.ended_at,
    ];
    tx.execute(sql, params).await.map(drop)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: RolloutId) -> Result<Option<Rollout>> {
    tx.optional("SELECT * FROM rollouts WHERE environment_id = $1 AND id = $2", &[&environment, &id]).await
}

pub async fn active(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<Rollout>> {
    tx.optional("SELECT * FROM rollouts WHERE environment_id = $1 AND is_active", &[&environment]).await
}

pub async fn all_active(tx: &mut Tx) -> Result<Vec<Rollout>> {
    tx.all("SELECT * FROM rollouts WHERE is_active", &[]).await
}

/// Lists the newest first.
pub async fn list(
    tx: &mut Tx,
    environment: EnvironmentId,
    release: Option<ReleaseId>,
    paging: Paging,
) -> Result<Page<Rollout>> {
    let sql = "SELECT * FROM rollouts WHERE environment_id = $1 AND ($2 IS NULL OR release_id = $2)
               ORDER BY is_active DESC, started_at DESC, id LIMIT $3 OFFSET $4";
    Ok(paging.page(tx.all(sql, &[&environment, &release, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn append_step(tx: &mut Tx, rollout: RolloutId, step: &StepRow) -> Result<()> {
    let sql = "INSERT INTO rollout_steps (rollout_id, number, kind, summary, taken_by, taken_at)
               SELECT $1, COUNT(*) + 1, $2, $3, $4, $5 FROM rollout_steps WHERE rollout_id = $1";
    tx.execute(sql, &[&rollout, &step.kind, &step.summary, &step.taken_by, &step.taken_at]).await.map(drop)
}

/// Lists the newest first.
pub async fn steps(tx: &mut Tx, rollout: RolloutId) -> Result<Vec<StepRow>> {
    tx.all("SELECT * FROM rollout_steps WHERE rollout_id = $1 ORDER BY number DESC", &[&rollout]).await
}
