//! When the sign-on provider last vouched for each person, and the token with which it can be asked again.

use switchproof_domain::{id::UserId, team::access::KeyKind, timestamp::Timestamp};

use crate::store::{Result, Tx};

pub async fn vouched_at(tx: &mut Tx, user: UserId) -> Result<Option<Timestamp>> {
    tx.value("SELECT vouched_at FROM users WHERE id = $1", &[&user]).await
}

/// Without a new token the old one stays, since some providers give one only once.
pub async fn record(tx: &mut Tx, user: UserId, now: Timestamp, sealed_token: Option<Vec<u8>>) -> Result<()> {
    let sql =
        "UPDATE users SET vouched_at = $2, asked_at = $2, sealed_refresh_token = COALESCE($3, sealed_refresh_token)
               WHERE id = $1";
    tx.execute(sql, &[&user, &now, &sealed_token]).await.map(drop)
}

/// Takes one person who has a management key in use and was last asked about before `due`, with their sealed token.
pub async fn take_due(tx: &mut Tx, due: Timestamp, now: Timestamp) -> Result<Option<(UserId, Vec<u8>)>> {
    let sql = "UPDATE users SET asked_at = $2 WHERE asked_at < $1 AND id = (
                   SELECT MIN(u.id) FROM users u JOIN api_keys k ON k.made_by = u.id
                   WHERE u.asked_at < $1 AND u.sealed_refresh_token IS NOT NULL
                     AND k.kind = $3 AND k.revoked_at IS NULL AND (k.expires_at IS NULL OR k.expires_at > $2))
               RETURNING id, sealed_refresh_token";
    tx.optional(sql, &[&due, &now, &KeyKind::Management]).await
}

/// Returns false if the person has signed in since the provider was asked, which is the newer word.
pub async fn withdraw(tx: &mut Tx, user: UserId, asked_at: Timestamp) -> Result<bool> {
    let sql = "UPDATE users SET vouched_at = NULL, sealed_refresh_token = NULL WHERE id = $1 AND asked_at = $2";
    Ok(tx.execute(sql, &[&user, &asked_at]).await? == 1)
}
