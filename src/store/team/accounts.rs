//! People's accounts, and how they prove who they are: passwords, one-time links, and the count of failed attempts.

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{OrgId, UserId},
    team::account::LinkPurpose,
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct User {
    pub id: UserId,
    pub org_id: OrgId,
    pub email: String,
    pub name: String,
    pub password_hash: Option<String>,
    pub created_at: Timestamp,
}

pub async fn insert(tx: &mut Tx, user: &User) -> Result<()> {
    let sql = "INSERT INTO users (id, org_id, email, name, password_hash, created_at) VALUES ($1, $2, $3, $4, $5, $6)";
    let User { id, org_id, email, name, password_hash, created_at } = user;
    tx.execute(sql, &[id, org_id, email, name, password_hash, created_at]).await.map(drop)
}

pub async fn any(tx: &mut Tx) -> Result<bool> {
    tx.value("SELECT EXISTS (SELECT 1 FROM users)", &[]).await
}

pub async fn find(tx: &mut Tx, id: UserId) -> Result<Option<User>> {
    tx.optional("SELECT * FROM users WHERE id = $1", &[&id]).await
}

pub async fn get(tx: &mut Tx, id: UserId) -> Result<User> {
    find(tx, id).await?.ok_or(sqlx::Error::RowNotFound)
}

pub async fn by_email(tx: &mut Tx, email: &str) -> Result<Option<User>> {
    tx.optional("SELECT * FROM users WHERE email = $1", &[&email]).await
}

/// Returns whether the name changed.
pub async fn set_name(tx: &mut Tx, user: UserId, name: &str) -> Result<bool> {
    Ok(tx.execute("UPDATE users SET name = $2 WHERE id = $1 AND name <> $2", &[&user, &name]).await? == 1)
}

pub async fn set_password(tx: &mut Tx, user: UserId, hash: Option<String>) -> Result<()> {
    tx.execute("UPDATE users SET password_hash = $2 WHERE id = $1", &[&user, &hash]).await.map(drop)
}

/// Ties the account to its identity at the sign-on provider on first use. Returns false if it is tied to another.
pub async fn bind_identity(tx: &mut Tx, user: UserId, issuer: &str, subject: &str) -> Result<bool> {
    let sql = "UPDATE users SET oidc_issuer = $2, oidc_subject = $3
               WHERE id = $1 AND (oidc_issuer IS NULL OR oidc_issuer <> $2 OR oidc_subject = $3)";
    Ok(tx.execute(sql, &[&user, &issuer, &subject]).await? == 1)
}

pub async fn unbind_identity(tx: &mut Tx, user: UserId) -> Result<()> {
    let sql = "UPDATE users SET oidc_issuer = NULL, oidc_subject = NULL, vouched_at = NULL, sealed_refresh_token = NULL
               WHERE id = $1";
    tx.execute(sql, &[&user]).await.map(drop)
}

pub async fn insert_link(
    tx: &mut Tx,
    token: Digest,
    purpose: LinkPurpose,
    user: Option<UserId>,
    expires_at: Timestamp,
) -> Result<()> {
    let sql = "INSERT INTO one_time_links (token_digest, purpose, user_id, expires_at) VALUES ($1, $2, $3, $4)";
    tx.execute(sql, &[&token, &purpose, &user, &expires_at]).await.map(drop)
}

pub async fn link_is_live(tx: &mut Tx, token: Digest, purpose: LinkPurpose, now: Timestamp) -> Result<bool> {
    let sql =
        "SELECT EXISTS (SELECT 1 FROM one_time_links WHERE token_digest = $1 AND purpose = $2 AND expires_at > $3)";
    tx.value(sql, &[&token, &purpose, &now]).await
}

/// Uses a person's link up, and says whose it was.
pub async fn take_link(tx: &mut Tx, token: Digest, purpose: LinkPurpose, now: Timestamp) -> Result<Option<UserId>> {
    let sql =
        "DELETE FROM one_time_links WHERE token_digest = $1 AND purpose = $2 AND expires_at > $3 RETURNING user_id";
    Ok(tx.optional::<(UserId,)>(sql, &[&token, &purpose, &now]).await?.map(|(user,)| user))
}

/// Uses up every set-up link at once, so that of two racing set-ups only one finds its own.
pub async fn take_setup_links(tx: &mut Tx) -> Result<Vec<Digest>> {
    let sql = "DELETE FROM one_time_links WHERE purpose = $1 RETURNING token_digest";
    Ok(tx.all::<(Digest,)>(sql, &[&LinkPurpose::Setup]).await?.into_iter().map(|(token,)| token).collect())
}

pub async fn delete_user_links(tx: &mut Tx, user: UserId) -> Result<()> {
    tx.execute("DELETE FROM one_time_links WHERE user_id = $1", &[&user]).await.map(drop)
}

pub async fn delete_all_links(tx: &mut Tx) -> Result<()> {
    tx.execute("DELETE FROM one_time_links", &[]).await.map(drop)
}

pub async fn forget_attempts_until(tx: &mut Tx, until: Timestamp) -> Result<()> {
    tx.execute("DELETE FROM sign_in_attempts WHERE first_at <= $1", &[&until]).await.map(drop)
}

/// Adds to the attempts of an account or an address, and returns their number.
pub async fn count_attempt(tx: &mut Tx, source: Digest, now: Timestamp) -> Result<i64> {
    let sql = "INSERT INTO sign_in_attempts (source, first_at, attempts) VALUES ($1, $2, 1)
               ON CONFLICT (source) DO UPDATE SET attempts = sign_in_attempts.attempts + 1 RETURNING attempts";
    tx.value(sql, &[&source, &now]).await
}

pub async fn discount_attempt(tx: &mut Tx, source: Digest) -> Result<()> {
    let sql = "UPDATE sign_in_attempts SET attempts = attempts - 1 WHERE source = $1 AND attempts > 0";
    tx.execute(sql, &[&source]).await.map(drop)
}
