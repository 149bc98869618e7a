//! Datasets and their versions.

use sqlx_macros::FromRow;
use switchproof_domain::{
    cases::dataset::Examples,
    digest::Digest,
    id::{DatasetId, EnvironmentId},
    team::access::ContentGrant,
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx};

/// One version of a dataset, without its examples.
#[derive(Clone, Debug, FromRow)]
pub struct DatasetRow {
    pub dataset_id: DatasetId,
    pub name: String,
    pub archived: bool,
    pub version: i64,
    pub current_version: i64,
    pub digest: Digest,
    pub example_count: i64,
    pub authored_count: i64,
    pub created_by: String,
    pub created_at: Timestamp,
}

const VERSIONS: &str = "
    SELECT v.dataset_id, d.name, d.archived, v.version, d.current_version, v.digest, v.example_count, v.authored_count,
           v.created_by, v.created_at
    FROM datasets d JOIN dataset_versions v ON v.dataset_id = d.id WHERE d.environment_id = $1";

/// Makes it the current version. The first version makes the dataset too.
pub async fn insert(tx: &mut Tx, environment: EnvironmentId, new: &DatasetRow, examples: &Examples) -> Result<()> {
    let DatasetRow { dataset_id, name, version, digest, example_count, authored_count, created_by, .. } = new;
    let sql = "INSERT INTO datasets (id, environment_id, name, current_version, created_at) VALUES ($1, $2, $3, $4, $5)
               ON CONFLICT (id) DO UPDATE SET current_version = $4, archived = FALSE";
    tx.execute(sql, &[dataset_id, &environment, name, version, &new.created_at]).await?;
    let sql = "INSERT INTO dataset_versions
               (dataset_id, version, digest, example_count, authored_count, created_by, created_at, examples)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    tx.execute(
        sql,
        &[dataset_id, version, digest, example_count, authored_count, created_by, &new.created_at, examples],
    )
    .await
    .map(drop)
}

/// Finds the current version, unless another is named.
pub async fn find(
    tx: &mut Tx,
    environment: EnvironmentId,
    id: DatasetId,
    version: Option<i64>,
) -> Result<Option<DatasetRow>> {
    let sql = format!("{VERSIONS} AND d.id = $2 AND v.version = COALESCE($3, d.current_version)");
    tx.optional(&sql, &[&environment, &id, &version]).await
}

pub async fn examples(tx: &mut Tx, _: ContentGrant, id: DatasetId, version: i64) -> Result<Examples> {
    let sql = "SELECT examples FROM dataset_versions WHERE dataset_id = $1 AND version = $2";
    tx.value(sql, &[&id, &version]).await
}

/// Lists each dataset's current version.
pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<DatasetRow>> {
    let sql = format!(
        "{VERSIONS} AND v.version = d.current_version AND NOT d.archived
         ORDER BY d.created_at DESC, d.id DESC LIMIT $2 OFFSET $3"
    );
    Ok(paging.page(tx.all(&sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

/// Changes what is given, and leaves the rest.
pub async fn update(tx: &mut Tx, id: DatasetId, name: Option<String>, archived: Option<bool>) -> Result<()> {
    let sql = "UPDATE datasets SET name = COALESCE($2, name), archived = COALESCE($3, archived) WHERE id = $1";
    tx.execute(sql, &[&id, &name, &archived]).await.map(drop)
}

/// Makes publishers take turns.
pub async fn lock(tx: &mut Tx, environment: EnvironmentId, id: DatasetId) -> Result<()> {
    let sql = "UPDATE datasets SET name = name WHERE environment_id = $1 AND id = $2";
    tx.execute(sql, &[&environment, &id]).await.map(drop)
}
