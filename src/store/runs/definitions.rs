//! Comparison definitions and their versions.

use sqlx_macros::FromRow;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    id::{ComparisonId, DefinitionId, EnvironmentId},
    runs::definition::DefinitionSelection,
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx};

/// One version, with what its comparison and sample say about it.
#[derive(Clone, Debug, FromRow)]
pub struct DefinitionRow {
    pub id: DefinitionId,
    pub comparison_id: ComparisonId,
    pub name: String,
    pub archived: bool,
    pub kind: ComparisonKind,
    pub version: i64,
    pub current_version: i64,
    pub sample_version: i64,
    pub sample_digest: Digest,
    pub case_count: i64,
    pub created_by: String,
    pub created_at: Timestamp,
    pub selection: DefinitionSelection,
}

/// Says what an idempotency key was sent with, and the version that it was answered with.
#[derive(Clone, Copy, Debug, FromRow)]
pub struct Receipt {
    pub request_digest: Digest,
    pub definition_id: DefinitionId,
    pub version: i64,
}

const VERSIONS: &str = "
    SELECT d.id, d.comparison_id, COALESCE(d.name, c.name) AS name, d.archived, c.kind, v.version, d.current_version,
           v.sample_version, s.digest AS sample_digest, s.case_count, v.created_by, v.created_at, v.selection
    FROM definitions d JOIN definition_versions v ON v.definition_id = d.id JOIN comparisons c ON c.id = d.comparison_id
    JOIN samples s ON s.comparison_id = d.comparison_id AND s.version = v.sample_version WHERE d.environment_id = $1";

/// Makes it the current version. The first version makes the definition too.
pub async fn insert(tx: &mut Tx, environment: EnvironmentId, row: &DefinitionRow) -> Result<()> {
    let DefinitionRow { id, comparison_id, version, sample_version, created_by, created_at, selection, .. } = row;
    let sql = "INSERT INTO definitions (id, environment_id, comparison_id, current_version, created_at)
               VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET current_version = $4, archived = FALSE";
    tx.execute(sql, &[id, &environment, comparison_id, version, created_at]).await?;
    let sql =
        "INSERT INTO definition_versions (definition_id, version, sample_version, created_by, created_at, selection)
               VALUES ($1, $2, $3, $4, $5, $6)";
    tx.execute(sql, &[id, version, sample_version, created_by, created_at, selection]).await.map(drop)
}

/// Finds the current version, unless another is named.
pub async fn find(
    tx: &mut Tx,
    environment: EnvironmentId,
    id: DefinitionId,
    version: Option<i64>,
) -> Result<Option<DefinitionRow>> {
    let sql = format!("{VERSIONS} AND d.id = $2 AND v.version = COALESCE($3, d.current_version)");
    tx.optional(&sql, &[&environment, &id, &version]).await
}

/// Lists each definition's current version.
pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<DefinitionRow>> {
    let sql = format!(
        "{VERSIONS} AND v.version = d.current_version AND NOT d.archived
         ORDER BY d.created_at DESC, d.id DESC LIMIT $2 OFFSET $3"
    );
    Ok(paging.page(tx.all(&sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

/// Changes what is given, and leaves the rest.
pub async fn update(tx: &mut Tx, id: DefinitionId, name: Option<String>, archived: Option<bool>) -> Result<()> {
    let sql = "UPDATE definitions SET name = COALESCE($2, name), archived = COALESCE($3, archived) WHERE id = $1";
    tx.execute(sql, &[&id, &name, &archived]).await.map(drop)
}

pub async fn receipt(tx: &mut Tx, environment: EnvironmentId, key: &str) -> Result<Option<Receipt>> {
    let sql = "SELECT request_digest, definition_id, version FROM definition_keys
               WHERE environment_id = $1 AND idempotency_key = $2";
    tx.optional(sql, &[&environment, &key]).await
}

pub async fn insert_receipt(tx: &mut Tx, environment: EnvironmentId, key: &str, receipt: Receipt) -> Result<()> {
    let sql = "INSERT INTO definition_keys (environment_id, idempotency_key, request_digest, definition_id, version)
               VALUES ($1, $2, $3, $4, $5)";
    let Receipt { request_digest, definition_id, version } = &receipt;
    tx.execute(sql, &[&environment, &key, request_digest, definition_id, version]).await.map(drop)
}
