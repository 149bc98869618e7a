//! Sessions, under the digest of their cookie so that a copy of the database signs nobody in.

use sqlx_macros::FromRow;
use switchproof_domain::{digest::Digest, id::UserId, timestamp::Timestamp};

use crate::store::{Result, Tx};

#[derive(FromRow)]
pub struct Session {
    pub id_digest: Digest,
    pub user_id: Option<UserId>,
    pub data: String,
    pub expires_at: Timestamp,
}

pub async fn insert(tx: &mut Tx, session: &Session) -> Result<()> {
    let sql = "INSERT INTO sessions (id_digest, user_id, data, expires_at) VALUES ($1, $2, $3, $4)";
    let Session { id_digest, user_id, data, expires_at } = session;
    tx.execute(sql, &[id_digest, user_id, data, expires_at]).await.map(drop)
}

pub async fn update(tx: &mut Tx, session: &Session) -> Result<()> {
    let sql = "UPDATE sessions SET user_id = $2, data = $3, expires_at = $4 WHERE id_digest = $1";
    let Session { id_digest, user_id, data, expires_at } = session;
    tx.execute(sql, &[id_digest, user_id, data, expires_at]).await.map(drop)
}

pub async fn find(tx: &mut Tx, id_digest: Digest, now: Timestamp) -> Result<Option<Session>> {
    tx.optional("SELECT * FROM sessions WHERE id_digest = $1 AND expires_at > $2", &[&id_digest, &now]).await
}

pub async fn delete(tx: &mut Tx, id_digest: Digest) -> Result<()> {
    tx.execute("DELETE FROM sessions WHERE id_digest = $1", &[&id_digest]).await.map(drop)
}

pub async fn delete_for_user(tx: &mut Tx, user: UserId) -> Result<()> {
    tx.execute("DELETE FROM sessions WHERE user_id = $1", &[&user]).await.map(drop)
}

pub async fn delete_expired(tx: &mut Tx, now: Timestamp) -> Result<()> {
    tx.execute("DELETE FROM sessions WHERE expires_at <= $1", &[&now]).await.map(drop)
}

pub async fn delete_all(tx: &mut Tx) -> Result<()> {
    tx.execute("DELETE FROM sessions", &[]).await.map(drop)
}
