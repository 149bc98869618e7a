//! Management and runtime keys, stored as the digest of their secret.

use sqlx::FromRow;
use switchproof_domain::{
    access::{KeyKind, Permissions},
    digest::Digest,
    id::{EnvironmentId, KeyId, UserId},
    timestamp::Timestamp,
};

use super::{Result, Tx};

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
