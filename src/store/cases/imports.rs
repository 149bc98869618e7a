//! Files that wait for their columns to be confirmed. They are kept here so that any node can finish the import.

use sqlx_macros::FromRow;
use switchproof_domain::{digest::Digest, id::EnvironmentId, team::access::Credential, timestamp::Timestamp};

use crate::store::{Result, Tx};

#[derive(FromRow)]
pub struct PendingUpload {
    pub file_name: String,
    pub digest: Digest,
    pub expires_at: Timestamp,
    pub bytes: Vec<u8>,
    /// The file was a log too large to keep, and the bytes are a draw from it.
    pub is_drawn: bool,
}

/// Replaces whatever this holder had waiting.
pub async fn hold(tx: &mut Tx, environment: EnvironmentId, holder: Credential, upload: &PendingUpload) -> Result<()> {
    let sql = "INSERT INTO pending_uploads (environment_id, holder, file_name, digest, expires_at, bytes, is_drawn)
               VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (environment_id, holder) DO UPDATE
               SET file_name = $3, digest = $4, expires_at = $5, bytes = $6, is_drawn = $7";
    let PendingUpload { file_name, digest, expires_at, bytes, is_drawn } = upload;
    tx.execute(sql, &[&environment, &holder, file_name, digest, expires_at, bytes, is_drawn]).await.map(drop)
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId, holder: Credential) -> Result<Option<PendingUpload>> {
    let sql = "SELECT file_name, digest, expires_at, bytes, is_drawn FROM pending_uploads
               WHERE environment_id = $1 AND holder = $2";
    tx.optional(sql, &[&environment, &holder]).await
}

pub async fn release(tx: &mut Tx, environment: EnvironmentId, holder: Credential, digest: Digest) -> Result<()> {
    let sql = "DELETE FROM pending_uploads WHERE environment_id = $1 AND holder = $2 AND digest = $3";
    tx.execute(sql, &[&environment, &holder, &digest]).await.map(drop)
}

pub async fn delete_expired(tx: &mut Tx, now: Timestamp) -> Result<()> {
    tx.execute("DELETE FROM pending_uploads WHERE expires_at <= $1", &[&now]).await.map(drop)
}
