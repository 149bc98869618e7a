//! Management and runtime keys, stored as the digest of their secret.

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{EnvironmentId, KeyId, UserId},
    team::{
        access::{KeyKind, Permissions},
        keys::{KeyState, has_expired},
    },
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx, db::Params};

#[derive(Clone, Debug, FromRow)]
pub struct Key {
    pub id: KeyId,
    pub environment_id: EnvironmentId,
    pub kind: KeyKind,
    pub name: String,
    pub secret_digest: Digest,
    /// These are the secret's first characters.
    pub prefix: Option<String>,
    pub last_used_at: Option<Timestamp>,
    pub permissions: Permissions,
    pub made_by: UserId,
    pub created_at: Timestamp,
    pub revoked_at: Option<Timestamp>,
    /// A restore revoked it, and an owner can undo that.
    pub suspended: bool,
    pub expires_at: Option<Timestamp>,
    /// This is the management key that made it, if one did.
    pub made_with: Option<KeyId>,
}

impl Key {
    pub fn state(&self, now: Timestamp) -> KeyState {
        match self.revoked_at {
            Some(_) if !self.suspended => KeyState::Revoked,
            _ if has_expired(self.expires_at, now) => KeyState::Expired,
            Some(_) => KeyState::Suspended,
            None => KeyState::Working,
        }
    }
}

#[derive(Clone, Debug, FromRow)]
pub struct Listed {
    #[sqlx(flatten)]
    pub key: Key,
    pub maker: String,
    /// This names the key that made it.
    pub made_with_name: Option<String>,
    /// This counts the keys that it made, which revoking it would end.
    pub keys_made: i64,
    /// It is a management key, and the sign-on provider no longer vouches for its maker.
    pub awaits_maker: bool,
}

impl Listed {
    pub fn state(&self, now: Timestamp) -> KeyState {
        match self.key.state(now) {
            KeyState::Working if self.awaits_maker => KeyState::Suspended,
            state => state,
        }
    }
}

pub async fn insert(tx: &mut Tx, key: &Key) -> Result<()> {
    let sql = "INSERT INTO api_keys (id, environment_id, kind, name, secret_digest, prefix, permissions, made_by,
                                     created_at, expires_at, made_with)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
    let Key { id, environment_id, kind, name, secret_digest, prefix, permissions, made_by, created_at, .. } = key;
    let Key { expires_at, made_with, .. } = key;
    let params: Params = &[
        id,
        environment_id,
        kind,
        name,
        secret_digest,
        prefix,
        permissions,
        made_by,
        created_at,
        expires_at,
        made_with,
    ];
    tx.execute(sql, params).await.map(drop)
}

/// Finds a key that is not revoked. It may have expired.
pub async fn find_active(tx: &mut Tx, kind: KeyKind, secret_digest: Digest) -> Result<Option<Key>> {
    let sql = "SELECT * FROM api_keys WHERE secret_digest = $1 AND kind = $2 AND revoked_at IS NULL";
    tx.optional(sql, &[&secret_digest, &kind]).await
}

pub async fn record_use(tx: &mut Tx, secret_digest: Digest, at: Timestamp) -> Result<()> {
    let sql = "UPDATE api_keys SET last_used_at = $2
               WHERE secret_digest = $1 AND (last_used_at IS NULL OR last_used_at < $2)";
    tx.execute(sql, &[&secret_digest, &at]).await.map(drop)
}

/// Lists working keys, then expired, suspended and revoked ones, each with the newest first.
///
/// With `lapsed`, a management key works only if its maker was vouched for after that time.
pub async fn list(
    tx: &mut Tx,
    environment: EnvironmentId,
    now: Timestamp,
    lapsed: Option<Timestamp>,
    paging: Paging,
) -> Result<Page<Listed>> {
    let sql = "SELECT k.*, u.name AS maker, parent.name AS made_with_name,
                      (SELECT COUNT(*) FROM api_keys made WHERE made.environment_id = $1 AND made.made_with = k.id
                       AND made.revoked_at IS NULL) AS keys_made,
                      COALESCE(k.kind = $5 AND COALESCE(u.vouched_at, 0) <= $6, FALSE) AS awaits_maker
               FROM api_keys k JOIN users u ON u.id = k.made_by LEFT JOIN api_keys parent ON parent.id = k.made_with
               WHERE k.environment_id = $1
               ORDER BY k.revoked_at IS NOT NULL, NOT k.suspended, COALESCE(k.expires_at <= $4, FALSE),
                        awaits_maker, k.created_at DESC, k.id LIMIT $2 OFFSET $3";
    let rows =
        tx.all(sql, &[&environment, &paging.fetch(), &paging.offset(), &now, &KeyKind::Management, &lapsed]).await?;
    Ok(paging.page(rows))
}

/// Lists the keys in use that stop working between two times, the soonest first.
pub async fn expiring(tx: &mut Tx, environment: EnvironmentId, from: Timestamp, until: Timestamp) -> Result<Vec<Key>> {
    let sql = "SELECT * FROM api_keys WHERE environment_id = $1 AND revoked_at IS NULL AND last_used_at IS NOT NULL
               AND expires_at > $2 AND expires_at <= $3 ORDER BY expires_at, id";
    tx.all(sql, &[&environment, &from, &until]).await
}

/// Revokes for good, so a suspended key can no longer be reinstated.
const REVOKE: &str = "UPDATE api_keys SET revoked_at = $2, suspended = FALSE
                      WHERE environment_id = $1 AND (revoked_at IS NULL OR suspended)";

pub async fn revoke(tx: &mut Tx, environment: EnvironmentId, id: KeyId, now: Timestamp) -> Result<Option<Key>> {
    tx.optional(&format!("{REVOKE} AND id = $3 RETURNING *"), &[&environment, &now, &id]).await
}

pub async fn revoke_made_with(tx: &mut Tx, environment: EnvironmentId, key: KeyId, now: Timestamp) -> Result<Vec<Key>> {
    tx.all(&format!("{REVOKE} AND made_with = $3 RETURNING *"), &[&environment, &now, &key]).await
}

pub async fn revoke_all(tx: &mut Tx, environment: EnvironmentId, now: Timestamp) -> Result<Vec<Key>> {
    tx.all(&format!("{REVOKE} RETURNING *"), &[&environment, &now]).await
}

pub async fn revoke_management_keys_made_by(
    tx: &mut Tx,
    environment: EnvironmentId,
    maker: UserId,
    now: Timestamp,
) -> Result<Vec<Key>> {
    let sql = format!("{REVOKE} AND made_by = $3 AND kind = $4 RETURNING *");
    tx.all(&sql, &[&environment, &now, &maker, &KeyKind::Management]).await
}

/// Lists the ones that work, or would once they are reinstated.
pub async fn runtime_keys_made_by(tx: &mut Tx, maker: UserId) -> Result<Vec<Key>> {
    let sql = "SELECT * FROM api_keys WHERE made_by = $1 AND kind = $2 AND (revoked_at IS NULL OR suspended)
               ORDER BY created_at, id";
    tx.all(sql, &[&maker, &KeyKind::Runtime]).await
}

/// Suspends every working key of the installation, and returns them.
pub async fn suspend_all(tx: &mut Tx, now: Timestamp) -> Result<Vec<Key>> {
    tx.all("UPDATE api_keys SET revoked_at = $1, suspended = TRUE WHERE revoked_at IS NULL RETURNING *", &[&now]).await
}

pub async fn reinstate(tx: &mut Tx, environment: EnvironmentId, id: KeyId) -> Result<Option<Key>> {
    let sql = "UPDATE api_keys SET revoked_at = NULL, suspended = FALSE
               WHERE environment_id = $1 AND id = $2 AND suspended RETURNING *";
    tx.optional(sql, &[&environment, &id]).await
}
