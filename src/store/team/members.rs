//! What people hold in each environment.

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{EnvironmentId, OrgId, UserId},
    team::access::{Permissions, Role},
};

use crate::store::{Page, Paging, Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct Member {
    pub user_id: UserId,
    pub name: String,
    pub email: String,
    pub role: Role,
    pub content_grant: bool,
}

impl Member {
    pub fn permissions(&self) -> Permissions {
        Permissions::for_member(self.role, self.content_grant)
    }
}

const MEMBERS: &str = "
    SELECT m.user_id, u.name, u.email, m.role, m.content_grant FROM memberships m JOIN users u ON u.id = m.user_id
    WHERE m.environment_id = $1";

pub async fn find(tx: &mut Tx, environment: EnvironmentId, user: UserId) -> Result<Option<Member>> {
    tx.optional(&format!("{MEMBERS} AND m.user_id = $2"), &[&environment, &user]).await
}

pub async fn list(tx: &mut Tx, environment: EnvironmentId, paging: Paging) -> Result<Page<Member>> {
    let sql = format!("{MEMBERS} ORDER BY lower(u.name), u.id LIMIT $2 OFFSET $3");
    Ok(paging.page(tx.all(&sql, &[&environment, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn count_owners(tx: &mut Tx, environment: EnvironmentId) -> Result<i64> {
    tx.value("SELECT COUNT(*) FROM memberships WHERE environment_id = $1 AND role = $2", &[&environment, &Role::Owner])
        .await
}

pub async fn delete(tx: &mut Tx, environment: EnvironmentId, user: UserId) -> Result<()> {
    tx.execute("DELETE FROM memberships WHERE environment_id = $1 AND user_id = $2", &[&environment, &user])
        .await
        .map(drop)
}

pub async fn set(tx: &mut Tx, environment: EnvironmentId, user: UserId, role: Role, content_grant: bool) -> Result<()> {
    let sql = "INSERT INTO memberships (environment_id, user_id, role, content_grant) VALUES ($1, $2, $3, $4)
               ON CONFLICT (user_id, environment_id) DO UPDATE SET role = $3, content_grant = $4";
    tx.execute(sql, &[&environment, &user, &role, &content_grant]).await.map(drop)
}

/// Returns everyone who owns some environment of the organization.
pub async fn owners(tx: &mut Tx, org: OrgId) -> Result<Vec<UserId>> {
    let sql =
        "SELECT DISTINCT u.id FROM users u JOIN memberships m ON m.user_id = u.id WHERE u.org_id = $1 AND m.role = $2";
    let rows: Vec<(UserId,)> = tx.all(sql, &[&org, &Role::Owner]).await?;
    Ok(rows.into_iter().map(|(owner,)| owner).collect())
}
