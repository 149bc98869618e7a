//! Brings an organization into being.

use switchproof_domain::{access::Role, id::UserId, money::NanoUsd};

use super::{App, Result, Scope};
use crate::{
    store::{Tx, members, scopes},
    system::new_id,
};

/// An organization with one workspace, application, gateway and environment, and nobody in it yet.
pub async fn create_organization(app: &App, tx: &mut Tx, name: &str, monthly_budget: NanoUsd) -> Result<Scope> {
    let scope = Scope { org: new_id(), workspace: new_id(), app: new_id(), gateway: new_id(), environment: new_id() };
    scopes::insert_organization(tx, &scope, name).await?;
    scopes::insert_workspace(tx, &scope, "Main workspace", monthly_budget).await?;
    scopes::insert_application(tx, &scope, "Main application").await?;
    scopes::insert_gateway(tx, &scope, "Main gateway").await?;
    scopes::insert_environment(tx, &scope, "Production", app.now()).await?;
    Ok(scope)
}

pub struct NewPerson {
    pub name: String,
    pub email: String,
    pub password_hash: Option<String>,
    pub role: Role,
    pub content_grant: bool,
}

pub async fn add_person(app: &App, tx: &mut Tx, scope: &Scope, person: NewPerson) -> Result<UserId> {
    let NewPerson { name, email, password_hash, role, content_grant } = person;
    let user = members::User { id: new_id(), org_id: scope.org, email, name, password_hash, created_at: app.now() };
    members::insert_user(tx, &user).await?;
    members::set(tx, scope.environment, user.id, role, content_grant).await?;
    Ok(user.id)
}
