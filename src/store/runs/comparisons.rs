//! Comparisons and their sample versions.

use sqlx_macros::FromRow;
use switchproof_domain::{
    cases::sample::{ComparisonKind, Sample},
    digest::Digest,
    id::{ComparisonId, EnvironmentId, GatewayId},
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct ComparisonRow {
    pub comparison_id: ComparisonId,
    pub gateway_id: GatewayId,
    pub environment_id: EnvironmentId,
    pub name: String,
    pub kind: ComparisonKind,
    pub current_sample_version: i64,
    pub created_by: String,
    pub created_at: Timestamp,
    pub revision: i64,
    pub archived: bool,
}

#[derive(Clone, Debug, FromRow)]
pub struct SampleRow {
    pub comparison_id: ComparisonId,
    pub version: i64,
    pub digest: Digest,
    pub case_count: i64,
    pub critical_count: i64,
    pub created_by: String,
    pub created_at: Timestamp,
}

const COMPARISONS: &str = "
    SELECT c.id AS comparison_id, e.gateway_id, c.environment_id, c.name, c.kind, c.current_sample_version,
           c.created_by, c.created_at, c.revision, c.archived
    FROM comparisons c JOIN environments e ON e.id = c.environment_id WHERE c.environment_id = $1";
const SAMPLES: &str = "
    SELECT comparison_id, version, digest, case_count, critical_count, created_by, created_at
    FROM samples WHERE comparison_id = $1";

pub async fn insert(tx: &mut Tx, comparison: &ComparisonRow) -> Result<()> {
    let sql = "INSERT INTO comparisons (id, environment_id, name, kind, created_by, created_at)
               VALUES ($1, $2, $3, $4, $5, $6)";
    let ComparisonRow { comparison_id, environment_id, name, kind, created_by, created_at, .. } = comparison;
    tx.execute(sql, &[comparison_id, environment_id, name, kind, created_by, created_at]).await.map(drop)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, id: ComparisonId) -> Result<Option<ComparisonRow>> {
    tx.optional(&format!("{COMPARISONS} AND c.id = $2"), &[&environment, &id]).await
}

pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<ComparisonRow>> {
    list_where(tx, environment, "NOT c.archived", paging).await
}

pub async fn list_with_archived(
    tx: &mut Tx,
    environment: EnvironmentId,
    paging: Paging,
) -> Result<Page<ComparisonRow>> {
    list_where(tx, environment, "TRUE", paging).await
}

async fn list_where(
    tx: &mut Tx,
    environment: EnvironmentId,
    condition: &str,
    paging: Paging,
) -> Result<Page<ComparisonRow>> {
    let sql = format!("{COMPARISONS} AND {condition} ORDER BY c.created_at DESC, c.id DESC LIMIT $2 OFFSET $3");
    Ok(paging.page(tx.all(&sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

/// Makes publishers take turns. Returns the newest sample version.
pub async fn lock(tx: &mut Tx, id: ComparisonId) -> Result<i64> {
    tx.value("UPDATE comparisons SET revision = revision WHERE id = $1 RETURNING current_sample_version", &[&id]).await
}

pub async fn insert_sample(tx: &mut Tx, published: &SampleRow, cases: &Sample) -> Result<()> {
    let sql = "INSERT INTO samples (comparison_id, version, digest, case_count, critical_count, created_by, created_at, cases)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let SampleRow { comparison_id, version, digest, case_count, critical_count, created_by, created_at } = published;
    tx.execute(sql, &[comparison_id, version, digest, case_count, critical_count, created_by, created_at, cases])
        .await?;
    let sql = "UPDATE comparisons SET current_sample_version = $2 WHERE id = $1";
    tx.execute(sql, &[comparison_id, version]).await.map(drop)
}

pub async fn sample_version(tx: &mut Tx, comparison: ComparisonId, version: i64) -> Result<Option<SampleRow>> {
    tx.optional(&format!("{SAMPLES} AND version = $2"), &[&comparison, &version]).await
}

pub async fn sample_with_digest(tx: &mut Tx, comparison: ComparisonId, digest: Digest) -> Result<Option<SampleRow>> {
    tx.optional(&format!("{SAMPLES} AND digest = $2"), &[&comparison, &digest]).await
}

pub async fn sample_versions(tx: &mut Tx, comparison: ComparisonId, paging: Paging) -> Result<Page<SampleRow>> {
    let sql = format!("{SAMPLES} ORDER BY version DESC LIMIT $2 OFFSET $3");
    Ok(paging.page(tx.all(&sql, &[&comparison, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn sample(tx: &mut Tx, comparison: ComparisonId, version: i64) -> Result<Option<Sample>> {
    let sql = "SELECT cases FROM samples WHERE comparison_id = $1 AND version = $2";
    Ok(tx.optional::<(Sample,)>(sql, &[&comparison, &version]).await?.map(|row| row.0))
}
