//! Draft revisions of an environment's configuration. They never change.

use sqlx_macros::FromRow;
use switchproof_domain::{id::EnvironmentId, releases::guarded::GuardedConfiguration, timestamp::Timestamp};

use crate::store::{Page, Paging, Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct DraftRow {
    pub revision: i64,
    pub name: String,
    pub configuration: GuardedConfiguration,
    pub created_by: String,
    pub created_at: Timestamp,
    pub archived: bool,
}

pub async fn insert(tx: &mut Tx, environment: EnvironmentId, draft: &DraftRow) -> Result<()> {
    let sql = "INSERT INTO drafts (environment_id, revision, name, configuration, created_by, created_at)
               VALUES ($1, $2, $3, $4, $5, $6)";
    let DraftRow { revision, name, configuration, created_by, created_at, .. } = draft;
    tx.execute(sql, &[&environment, revision, name, configuration, created_by, created_at]).await.map(drop)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, revision: i64) -> Result<Option<DraftRow>> {
    tx.optional("SELECT * FROM drafts WHERE environment_id = $1 AND revision = $2", &[&environment, &revision]).await
}

/// Lists the newest first, without the archived ones.
pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<DraftRow>> {
    let sql =
        "SELECT * FROM drafts WHERE environment_id = $1 AND NOT archived ORDER BY revision DESC LIMIT $2 OFFSET $3";
    Ok(paging.page(tx.all(sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn next_revision(tx: &mut Tx, environment: EnvironmentId) -> Result<i64> {
    tx.value("SELECT COALESCE(MAX(revision), 0) + 1 FROM drafts WHERE environment_id = $1", &[&environment]).await
}

pub async fn newest(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<DraftRow>> {
    Ok(list(tx, environment, Paging::first(1)).await?.items.pop())
}
