//! Organizations, workspaces, applications, gateways and environments.

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{EnvironmentId, OrgId, UserId, WorkspaceId},
    limits::DEFAULT_SAMPLE_LIMIT,
    money::NanoUsd,
    privacy::retention::Retention,
    team::{membership::Level, scope::Scope},
    timestamp::Timestamp,
};

use crate::{
    store::{Result, Tx, db::Param, privacy::retention},
    system::new_token,
};

#[derive(Clone, Debug, FromRow)]
pub struct Environment {
    #[sqlx(flatten)]
    pub scope: Scope,
    pub name: String,
    pub protected: bool,
    /// Its first deploy will protect it.
    pub protects_once_released: bool,
    pub capture_days: Option<i64>,
    pub sample_limit: i64,
    pub(crate) gateway_secret: String,
}

/// An environment by name, with the names above it.
#[derive(Clone, Debug, FromRow)]
pub struct Place {
    pub id: EnvironmentId,
    pub name: String,
    pub workspace: String,
    pub application: String,
    pub gateway: String,
}

impl Place {
    pub fn name_of(&self, level: Level) -> &str {
        match level {
            Level::Workspace => &self.workspace,
            Level::Application => &self.application,
            Level::Gateway => &self.gateway,
            Level::Environment => &self.name,
        }
    }
}

const ENVIRONMENT_COLUMNS: &str = "
    w.org_id AS org, w.id AS workspace, a.id AS app, g.id AS gateway, e.id AS environment,
    e.name, e.protected, e.protects_once_released, e.capture_days, w.sample_limit, g.secret AS gateway_secret";
const PLACE_COLUMNS: &str = "e.id, e.name, w.name AS workspace, a.name AS application, g.name AS gateway";
const SCOPES: &str = "
    environments e JOIN gateways g ON g.id = e.gateway_id
    JOIN applications a ON a.id = g.application_id JOIN workspaces w ON w.id = a.workspace_id";

pub async fn environment(tx: &mut Tx, id: EnvironmentId) -> Result<Option<Environment>> {
    tx.optional(&format!("SELECT {ENVIRONMENT_COLUMNS} FROM {SCOPES} WHERE e.id = $1"), &[&id]).await
}

/// Returns every environment of the installation, oldest first.
pub async fn environments(tx: &mut Tx) -> Result<Vec<Environment>> {
    tx.all(&format!("SELECT {ENVIRONMENT_COLUMNS} FROM {SCOPES} ORDER BY e.created_at, e.id"), &[]).await
}

/// Lists the environments that a person belongs to, oldest first.
pub async fn places(tx: &mut Tx, user: UserId) -> Result<Vec<Place>> {
    let sql = format!(
        "SELECT {PLACE_COLUMNS} FROM {SCOPES} JOIN memberships m ON m.environment_id = e.id
         WHERE m.user_id = $1 ORDER BY e.created_at, e.id"
    );
    tx.all(&sql, &[&user]).await
}

/// Lists an organization's environments, oldest first.
pub async fn organization_places(tx: &mut Tx, org: OrgId) -> Result<Vec<Place>> {
    let sql = format!("SELECT {PLACE_COLUMNS} FROM {SCOPES} WHERE w.org_id = $1 ORDER BY e.created_at, e.id");
    tx.all(&sql, &[&org]).await
}

/// Lists them in the order in which they are locked.
pub async fn workspaces(tx: &mut Tx, org: OrgId) -> Result<Vec<WorkspaceId>> {
    let rows = tx.all("SELECT id FROM workspaces WHERE org_id = $1 ORDER BY id", &[&org]).await?;
    Ok(rows.into_iter().map(|(workspace,)| workspace).collect())
}

/// Lists the environments that share one of this scope's levels, its own among them.
pub async fn environments_sharing(tx: &mut Tx, scope: &Scope, level: Level) -> Result<Vec<EnvironmentId>> {
    let (column, id): (_, &dyn Param) = match level {
        Level::Workspace => ("w.id", &scope.workspace),
        Level::Application => ("a.id", &scope.app),
        Level::Gateway => ("g.id", &scope.gateway),
        Level::Environment => ("e.id", &scope.environment),
    };
    let rows = tx.all(&format!("SELECT e.id FROM {SCOPES} WHERE {column} = $1"), &[id]).await?;
    Ok(rows.into_iter().map(|(environment,)| environment).collect())
}

pub async fn insert_organization(tx: &mut Tx, org: OrgId, name: &str) -> Result<()> {
    tx.execute("INSERT INTO organizations (id, name) VALUES ($1, $2)", &[&org, &name]).await.map(drop)
}

pub async fn insert_workspace(tx: &mut Tx, scope: &Scope, name: &str, monthly_budget: NanoUsd) -> Result<()> {
    let sql = "INSERT INTO workspaces (id, org_id, name, authority_epoch, sample_limit, monthly_budget)
               VALUES ($1, $2, $3, 1, $4, $5)";
    tx.execute(sql, &[&scope.workspace, &scope.org, &name, &DEFAULT_SAMPLE_LIMIT, &monthly_budget]).await.map(drop)
}

pub async fn insert_application(tx: &mut Tx, scope: &Scope, name: &str) -> Result<()> {
    let sql = "INSERT INTO applications (id, workspace_id, name) VALUES ($1, $2, $3)";
    tx.execute(sql, &[&scope.app, &scope.workspace, &name]).await.map(drop)
}

pub async fn insert_gateway(tx: &mut Tx, scope: &Scope, name: &str) -> Result<()> {
    let sql = "INSERT INTO gateways (id, application_id, name, secret) VALUES ($1, $2, $3, $4)";
    tx.execute(sql, &[&scope.gateway, &scope.app, &name, &new_token()]).await.map(drop)
}

pub async fn insert_environment(tx: &mut Tx, scope: &Scope, name: &str, now: Timestamp) -> Result<()> {
    let sql = "INSERT INTO environments (id, gateway_id, name, created_at) VALUES ($1, $2, $3, $4)";
    tx.execute(sql, &[&scope.environment, &scope.gateway, &name, &now]).await?;
    retention::set(tx, scope.environment, Retention::PROPOSED).await
}

/// Returns whether the name changed.
pub async fn rename(tx: &mut Tx, scope: &Scope, level: Level, name: &str) -> Result<bool> {
    let (table, id): (_, &dyn Param) = match level {
        Level::Workspace => ("workspaces", &scope.workspace),
        Level::Application => ("applications", &scope.app),
        Level::Gateway => ("gateways", &scope.gateway),
        Level::Environment => ("environments", &scope.environment),
    };
    Ok(tx.execute(&format!("UPDATE {table} SET name = $2 WHERE id = $1 AND name <> $2"), &[id, &name]).await? == 1)
}

/// Either way, the first deploy no longer decides it.
pub async fn set_protected(tx: &mut Tx, environment: EnvironmentId, protected: bool) -> Result<()> {
    let sql = "UPDATE environments SET protected = $2, protects_once_released = FALSE WHERE id = $1";
    tx.execute(sql, &[&environment, &protected]).await.map(drop)
}

pub async fn protect_once_released(tx: &mut Tx, environment: EnvironmentId) -> Result<()> {
    tx.execute("UPDATE environments SET protects_once_released = TRUE WHERE id = $1", &[&environment]).await.map(drop)
}

pub async fn set_sample_limit(tx: &mut Tx, workspace: WorkspaceId, limit: i64) -> Result<()> {
    tx.execute("UPDATE workspaces SET sample_limit = $2 WHERE id = $1", &[&workspace, &limit]).await.map(drop)
}

pub async fn epoch(tx: &mut Tx, workspace: WorkspaceId) -> Result<i64> {
    tx.value("SELECT authority_epoch FROM workspaces WHERE id = $1", &[&workspace]).await
}

/// Makes writers that check and then write in this workspace take turns. Returns its authority epoch.
pub async fn lock(tx: &mut Tx, workspace: WorkspaceId) -> Result<i64> {
    let sql = "UPDATE workspaces SET authority_epoch = authority_epoch WHERE id = $1 RETURNING authority_epoch";
    tx.value(sql, &[&workspace]).await
}

/// Marks a change to a permission, grant, connection, bound, budget limit or head. Returns the new serving version.
pub async fn move_epoch(tx: &mut Tx, workspace: WorkspaceId) -> Result<i64> {
    tx.execute("UPDATE workspaces SET authority_epoch = authority_epoch + 1 WHERE id = $1", &[&workspace]).await?;
    move_serving_version(tx).await
}

/// Marks a change that gateways must pick up but that no plan depends on, such as a runtime key.
pub async fn move_serving_version(tx: &mut Tx) -> Result<i64> {
    tx.value("UPDATE installation SET serving_version = serving_version + 1 RETURNING serving_version", &[]).await
}
