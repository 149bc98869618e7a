//! Management and runtime keys, stored as the digest of their secret.

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{EnvironmentId, KeyId, UserId},
    team::access::{KeyKind, Permissions},
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct Key {
    pub id: KeyId,
    pub environment_id: EnvironmentId,
    pub kind: KeyKind,
    pub name: String,
    pub secret_digest: Digest,
    pub permissions: Permissions,
    pub made_by: UserId,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
}

#[derive(Clone, Debug, FromRow)]
pub struct Listed {
    #[sqlx(flatten)]
    pub key: Key,
    pub maker: String,
}

pub async fn insert(tx: &mut Tx, key: &Key) -> Result<()> {
    let sql = "INSERT INTO api_keys (id, environment_id, kind, name, secret_digest, permissions, made_by, created_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
    let Key { id, environment_id, kind, name, secret_digest, permissions, made_by, created_at, .. } = key;
    tx.execute(sql, &[id, environment_id, kind, name, secret_digest, permissions, made_by, created_at]).await.map(drop)
}

pub async fn find_active(tx: &mut Tx, kind: KeyKind, secret_digest: Digest) -> Result<Option<Key>> {
    let sql = "SELECT * FROM api_keys WHERE secret_digest = $1 AND kind = $2 AND revoked_at IS NULL";
    tx.optional(sql, &[&secret_digest, &kind]).await
}

/// Lists working keys before revoked ones, and the newest first.
pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<Listed>> {
    let sql = "SELECT k.*, u.name AS maker FROM api_keys k JOIN users u ON u.id = k.made_by WHERE k.environment_id = $1
               ORDER BY k.revoked_at IS NOT NULL, k.created_at DESC, k.id LIMIT $2 OFFSET $3";
    Ok(paging.page(tx.all(sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn revoke(tx: &mut Tx, environment: EnvironmentId, id: KeyId, now: Timestamp) -> Result<Option<Key>> {
    let sql =
        "UPDATE api_keys SET revoked_at = $3 WHERE environment_id = $1 AND id = $2 AND revoked_at IS NULL RETURNING *";
    tx.optional(sql, &[&environment, &id, &now]).await
}

pub async fn revoke_management_keys_made_by(
    tx: &mut Tx,
    environment: EnvironmentId,
    maker: UserId,
    now: Timestamp,
) -> Result<Vec<Key>> {
    let sql = "UPDATE api_keys SET revoked_at = $4
               WHERE environment_id = $1 AND made_by = $2 AND kind = $3 AND revoked_at IS NULL RETURNING *";
    tx.all(sql, &[&environment, &maker, &KeyKind::Management, &now]).await
}
