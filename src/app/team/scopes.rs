//! Workspaces, applications, gateways and environments, and their settings.

use serde::Serialize;
use switchproof_domain::{
    id::{EnvironmentId, OrgId, UserId},
    money::NanoUsd,
    refusal::Refusal,
    team::{
        access::{Credential, Role},
        audit::AuditAction,
        membership::{Level, check_sample_limit},
        permission::Permission,
    },
    text,
};
use utoipa::ToSchema;

use super::organization;
pub use crate::store::team::scopes::Place;
use crate::{
    app::{Access, App, Result, Scope, access},
    store::{
        Tx,
        team::{members, scopes},
    },
    system::new_id,
};

/// Lists the environments that a person belongs to, oldest first.
pub async fn places(app: &App, user: UserId) -> Result<Vec<Place>> {
    Ok(scopes::places(&mut app.db.read().await?, user).await?)
}

/// Returns a person's access to one environment, and all the environments that they could switch to.
pub async fn visit(app: &App, user: UserId, environment: EnvironmentId) -> Result<(Access, Vec<Place>)> {
    let mut tx = app.db.read().await?;
    let access = access::enter_in(&mut tx, Credential::Person(user), environment).await?;
    Ok((access, scopes::places(&mut tx, user).await?))
}

#[derive(Serialize, ToSchema)]
pub struct EnvironmentSettings {
    pub workspace_name: String,
    pub application_name: String,
    pub gateway_name: String,
    pub environment_name: String,
    /// Each deploy needs evidence or a reason.
    pub protected: bool,
    /// The first deploy will protect it.
    pub protects_once_released: bool,
    pub sample_limit: i64,
}

/// Reads the settings as they are now, which may be later than `access` was made.
pub async fn settings(app: &App, access: &Access) -> Result<EnvironmentSettings> {
    let mut tx = app.db.read().await?;
    let unknown = || Refusal::not_found("environment");
    let environment = scopes::environment(&mut tx, access.env()).await?.ok_or_else(unknown)?;
    let places = scopes::organization_places(&mut tx, access.scope.org).await?;
    let place = places.into_iter().find(|place| place.id == access.env()).ok_or_else(unknown)?;
    Ok(EnvironmentSettings {
        workspace_name: place.workspace,
        application_name: place.application,
        gateway_name: place.gateway,
        environment_name: place.name,
        protected: environment.protected,
        protects_once_released: environment.protects_once_released,
        sample_limit: environment.sample_limit,
    })
}

pub struct NewScope {
    pub level: Level,
    pub name: String,
    /// Only a new workspace has a budget of its own; other levels ignore this.
    pub monthly_budget: NanoUsd,
    pub content_grant: bool,
}

/// Adds a sibling of one of the caller's scopes, with one of each scope below it. The caller is its only member.
pub async fn create(app: &App, access: &Access, new: NewScope) -> Result<EnvironmentId> {
    let mut tx = access.lock_workspace(app, Permission::MembersManage).await?;
    let (user, name, here) = (access.person()?, text::name("name", &new.name)?, access.scope);
    let fresh = fresh_scope(here.org);
    let scope = match new.level {
        Level::Workspace => fresh,
        Level::Application => Scope { workspace: here.workspace, ..fresh },
        Level::Gateway => Scope { workspace: here.workspace, app: here.app, ..fresh },
        Level::Environment => Scope { environment: fresh.environment, ..here },
    };
    insert_from(app, &mut tx, &scope, new.level, &name, new.monthly_budget).await?;
    // Any wider scope comes with an environment that is named Production.
    if new.level != Level::Environment {
        scopes::protect_once_released(&mut tx, scope.environment).await?;
    }
    members::set(&mut tx, scope.environment, user, Role::Owner, new.content_grant).await?;
    scopes::move_epoch(&mut tx, scope.workspace).await?;
    let summary = format!("Made the {} “{name}”, as its {}", new.level, Role::Owner.with_grant(new.content_grant));
    // It shares its workspace's budget and connections, and the organization's owners answer for it.
    let mut logs = scopes::environments_sharing(&mut tx, &scope, Level::Workspace).await?;
    logs.push(organization::first_environment(&mut tx, scope.org).await?.id);
    access.audit_also_in(app, &mut tx, &logs, AuditAction::EnvironmentCreated, scope.environment, summary).await?;
    tx.commit().await?;
    Ok(scope.environment)
}

pub(super) fn fresh_scope(org: OrgId) -> Scope {
    Scope { org, workspace: new_id(), app: new_id(), gateway: new_id(), environment: new_id() }
}

/// Stores the scope's `top` level under `name`, and each level below it under its default name.
pub(super) async fn insert_from(
    app: &App,
    tx: &mut Tx,
    scope: &Scope,
    top: Level,
    name: &str,
    monthly_budget: NanoUsd,
) -> Result<()> {
    for &level in Level::ALL.iter().filter(|level| **level >= top) {
        let name = if level == top { name } else { level.default_name() };
        match level {
            Level::Workspace => scopes::insert_workspace(tx, scope, name, monthly_budget).await?,
            Level::Application => scopes::insert_application(tx, scope, name).await?,
            Level::Gateway => scopes::insert_gateway(tx, scope, name).await?,
            Level::Environment => scopes::insert_environment(tx, scope, name, app.now()).await?,
        }
    }
    Ok(())
}

pub async fn rename(app: &App, access: &Access, names: &[(Level, &str)]) -> Result<()> {
    access.require(Permission::ConfigWrite)?;
    let mut tx = app.db.write().await?;
    for &(level, typed) in names {
        let name = text::name(level.as_str(), typed)?;
        if scopes::rename(&mut tx, &access.scope, level, &name).await? {
            let summary = format!("Renamed the {level} to “{name}”");
            access.audit_across(app, &mut tx, level, AuditAction::SettingsChanged, access.env(), summary).await?;
        }
    }
    Ok(tx.commit().await?)
}

/// Protection binds those who deploy, so it is an owner's to lift.
pub async fn set_protected(app: &App, access: &Access, protected: bool) -> Result<()> {
    let mut tx = access.lock_workspace(app, Permission::MembersManage).await?;
    scopes::set_protected(&mut tx, access.env(), protected).await?;
    scopes::move_epoch(&mut tx, access.scope.workspace).await?;
    let summary = if protected { "Protected the environment" } else { "Lifted the environment's protection" };
    access.audit(app, &mut tx, AuditAction::SettingsChanged, access.env(), summary).await?;
    Ok(tx.commit().await?)
}

pub async fn set_sample_limit(app: &App, access: &Access, limit: i64) -> Result<()> {
    access.require(Permission::ConfigWrite)?;
    check_sample_limit(limit)?;
    let mut tx = app.db.write().await?;
    scopes::set_sample_limit(&mut tx, access.scope.workspace, limit).await?;
    let summary = format!("Set the sample limit to {}", text::counted(limit, "case"));
    let workspace = access.scope.workspace;
    access.audit_across(app, &mut tx, Level::Workspace, AuditAction::SettingsChanged, workspace, summary).await?;
    Ok(tx.commit().await?)
}
