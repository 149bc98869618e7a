//! Open invitations, stored as the digest of their link. Accepting or revoking one deletes it.

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{EnvironmentId, InvitationId, KeyId, OrgId, UserId},
    team::access::Role,
    timestamp::Timestamp,
};

use crate::store::{Page, Paging, Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct Invitation {
    pub id: InvitationId,
    pub environment_id: EnvironmentId,
    pub email: String,
    pub role: Role,
    pub content_grant: bool,
    pub invited_by: UserId,
    pub expires_at: Timestamp,
    /// This is the management key that made it, if one did.
    pub made_with: Option<KeyId>,
}

/// Replaces an earlier invitation of the same address, whose link stops working.
pub async fn put(tx: &mut Tx, invitation: &Invitation, token: Digest) -> Result<()> {
    let sql = "INSERT INTO invitations (id, environment_id, email, role, content_grant, invited_by, expires_at, token_digest,
                                        made_with)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (environment_id, email)
               DO UPDATE SET id = $1, role = $4, content_grant = $5, invited_by = $6, expires_at = $7, token_digest = $8,
                   made_with = $9";
    let Invitation { id, environment_id, email, role, content_grant, invited_by, expires_at, made_with } = invitation;
    tx.execute(sql, &[id, environment_id, email, role, content_grant, invited_by, expires_at, &token, made_with])
        .await
        .map(drop)
}

pub async fn list(tx: &mut Tx, environment: EnvironmentId, now: Timestamp, paging: Paging) -> Result<Page<Invitation>> {
    let sql = "SELECT * FROM invitations WHERE environment_id = $1 AND expires_at > $2
               ORDER BY expires_at DESC, id LIMIT $3 OFFSET $4";
    Ok(paging.page(tx.all(sql, &[&environment, &now, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn by_token(tx: &mut Tx, token: Digest, now: Timestamp) -> Result<Option<Invitation>> {
    tx.optional("SELECT * FROM invitations WHERE token_digest = $1 AND expires_at > $2", &[&token, &now]).await
}

pub async fn newest_for(tx: &mut Tx, email: &str, now: Timestamp) -> Result<Option<Invitation>> {
    let sql = "SELECT * FROM invitations WHERE email = $1 AND expires_at > $2 ORDER BY expires_at DESC LIMIT 1";
    tx.optional(sql, &[&email, &now]).await
}

pub async fn take(tx: &mut Tx, environment: EnvironmentId, id: InvitationId) -> Result<Option<Invitation>> {
    tx.optional("DELETE FROM invitations WHERE environment_id = $1 AND id = $2 RETURNING *", &[&environment, &id]).await
}

pub async fn delete_made_by(tx: &mut Tx, environment: EnvironmentId, user: UserId) -> Result<()> {
    let sql = "DELETE FROM invitations WHERE environment_id = $1 AND invited_by = $2";
    tx.execute(sql, &[&environment, &user]).await.map(drop)
}

pub async fn delete_made_with(tx: &mut Tx, key: KeyId) -> Result<()> {
    tx.execute("DELETE FROM invitations WHERE made_with = $1", &[&key]).await.map(drop)
}

pub async fn delete_sent_to(tx: &mut Tx, org: OrgId, email: &str) -> Result<()> {
    let sql = "DELETE FROM invitations WHERE email = $2 AND invited_by IN (SELECT id FROM users WHERE org_id = $1)";
    tx.execute(sql, &[&org, &email]).await.map(drop)
}

pub async fn delete_all(tx: &mut Tx) -> Result<()> {
    tx.execute("DELETE FROM invitations", &[]).await.map(drop)
}
