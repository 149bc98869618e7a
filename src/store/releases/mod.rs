//! Releases, and each deploy or rollback of one.

pub mod drafts;
pub mod heads;
pub mod rollouts;

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{ComparisonId, DecisionId, EnvironmentId, ReleaseId, RunId},
    releases::deploy::DeploymentKind,
    timestamp::Timestamp,
};

use super::{Page, Paging, Result, Tx, db::Param};

#[derive(Clone, Debug, FromRow)]
pub struct ReleaseRow {
    pub id: ReleaseId,
    pub number: i64,
    pub draft_revision: i64,
    /// A release goes by its draft's name.
    pub name: String,
    pub effective_digest: Digest,
    pub comparison_id: Option<ComparisonId>,
    pub run_id: Option<RunId>,
    pub decision_id: Option<DecisionId>,
    pub reason_digest: Option<Digest>,
    pub created_by: String,
    pub created_at: Timestamp,
    pub last_deployed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, FromRow)]
pub struct DeploymentRow {
    pub revision: i64,
    pub release_id: ReleaseId,
    pub release_number: i64,
    pub kind: DeploymentKind,
    pub serving_version: i64,
    pub reason_digest: Option<Digest>,
    pub deployed_by: String,
    pub deployed_at: Timestamp,
}

const RELEASES: &str = "
    SELECT r.*, d.name, (SELECT MAX(deployed_at) FROM deployments h WHERE h.release_id = r.id) AS last_deployed_at
    FROM releases r JOIN drafts d ON d.environment_id = r.environment_id AND d.revision = r.draft_revision
    WHERE r.environment_id = $1";

pub async fn insert(tx: &mut Tx, environment: EnvironmentId, release: &ReleaseRow) -> Result<()> {
    let sql =
        "INSERT INTO releases (environment_id, id, number, draft_revision, effective_digest, comparison_id, run_id,
                                     decision_id, reason_digest, created_by, created_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
    let ReleaseRow { id, number, draft_revision, effective_digest, comparison_id, run_id, decision_id, .. } = release;
    let ReleaseRow { reason_digest, created_by, created_at, .. } = release;
    let params: [&dyn Param; 11] = [
        &environment,
        id,
        number,
        draft_revision,
        effective_digest,
        comparison_id,
        run_id,
        decision_id,
        reason_digest,
        created_by,
        created_at,
    ];
    tx.execute(sql, &params).await.map(drop)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: ReleaseId) -> Result<Option<ReleaseRow>> {
    tx.optional(&format!("{RELEASES} AND r.id = $2"), &[&environment, &id]).await
}

pub async fn citing(tx: &mut Tx, environment: EnvironmentId, decision: DecisionId) -> Result<Option<ReleaseRow>> {
    tx.optional(
        &format!("{RELEASES} AND r.decision_id = $2 ORDER BY r.number DESC LIMIT 1"),
        &[&environment, &decision],
    )
    .await
}

/// Lists the newest first.
pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<ReleaseRow>> {
    let sql = format!("{RELEASES} ORDER BY r.number DESC LIMIT $2 OFFSET $3");
    Ok(paging.page(tx.all(&sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn newest(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<ReleaseRow>> {
    Ok(list(tx, environment, Paging::first(1)).await?.items.pop())
}

pub async fn insert_deployment(tx: &mut Tx, environment: EnvironmentId, deployment: &DeploymentRow) -> Result<()> {
    let sql = "INSERT INTO deployments (environment_id, revision, release_id, kind, serving_version, reason_digest,
                                        deployed_by, deployed_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let DeploymentRow { revision, release_id, kind, serving_version, reason_digest, deployed_by, deployed_at, .. } =
        deployment;
    tx.execute(
        sql,
        &[&environment, revision, release_id, kind, serving_version, reason_digest, deployed_by, deployed_at],
    )
    .await
    .map(drop)
}

/// Lists the newest first, so the first is the head.
pub async fn deployments(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<DeploymentRow>> {
    let sql = "SELECT h.*, r.number AS release_number FROM deployments h JOIN releases r ON r.id = h.release_id
               WHERE h.environment_id = $1 ORDER BY h.revision DESC LIMIT $2 OFFSET $3";
    Ok(paging.page(tx.all(sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

/// Lists every deploy and rollback, oldest first.
pub async fn history(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<(DeploymentKind, ReleaseId)>> {
    let sql = "SELECT kind, release_id FROM deployments WHERE environment_id = $1 ORDER BY revision";
    tx.all(sql, &[&environment]).await
}
