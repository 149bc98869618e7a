//! What `compare` needs to set up its own environment.

use switchproof_domain::{
    access::Role,
    id::{OrgId, UserId},
};

use super::{Result, Tx};

/// Everyone who owns some environment of the organization.
pub async fn owners(tx: &mut Tx, org: OrgId) -> Result<Vec<UserId>> {
    let sql =
        "SELECT DISTINCT u.id FROM users u JOIN memberships m ON m.user_id = u.id WHERE u.org_id = $1 AND m.role = $2";
    let rows: Vec<(UserId,)> = tx.all(sql, &[&org, &Role::Owner]).await?;
    Ok(rows.into_iter().map(|(owner,)| owner).collect())
}
