//! Brings an organization and its first owner into being.

use serde::Deserialize;
use switchproof_domain::{
    digest::Digest,
    id::{EnvironmentId, OrgId, UserId},
    money::NanoUsd,
    refusal::Code,
    require,
    team::{
        access::{Credential, Role},
        account::{self, LinkPurpose},
        audit::AuditAction,
        membership::Level,
    },
    text,
};

use super::{
    passwords,
    scopes::{fresh_scope, insert_from},
};
use crate::{
    app::{App, Result, Scope, access},
    store::{
        Tx,
        team::{accounts, members, scopes, vouching},
    },
    system::new_id,
};

/// Returns whether the installation still has nobody in it.
pub async fn is_pending(app: &App) -> Result<bool> {
    Ok(!accounts::any(&mut app.db.read().await?).await?)
}

/// Makes a one-time link to the set-up page, for as long as nobody has set up.
pub async fn link(app: &App) -> Result<Option<String>> {
    if !is_pending(app).await? {
        return Ok(None);
    }
    let mut tx = app.db.write().await?;
    let link = super::accounts::issue_link(app, &mut tx, LinkPurpose::Setup, None).await?;
    tx.commit().await?;
    Ok(Some(link))
}

#[derive(Deserialize)]
pub struct FirstOwner {
    pub token: String,
    pub name: String,
    pub email: String,
    /// It is not asked for where only single sign-on is allowed.
    #[serde(default)]
    pub password: String,
    #[serde(default)]
    pub content_grant: bool,
}

/// Returns the owner and their first environment. Where `compare` has already made an organization, they own its
/// environments too, and get a workspace beside them: `compare` replaces its own release and budget on every run.
pub async fn complete(app: &App, owner: FirstOwner, monthly_budget: NanoUsd) -> Result<(UserId, EnvironmentId)> {
    let FirstOwner { token, name, email, password, content_grant } = owner;
    super::accounts::check_link(app, &token, LinkPurpose::Setup).await?;
    let (name, email) = (text::name("name", &name)?, account::email(&email)?);
    let password_hash = if app.settings.single_sign_on_only { None } else { Some(passwords::hash(&password).await?) };

    let mut tx = app.db.write().await?;
    let took_own_link = accounts::take_setup_links(&mut tx).await?.contains(&Digest::of(&token));
    require!(took_own_link && !accounts::any(&mut tx).await?, Code::LinkExpired);
    let mut owned: Vec<_> = scopes::environments(&mut tx).await?.into_iter().map(|found| found.scope).collect();
    let scope = match owned.first() {
        Some(earlier) => create_workspace(app, &mut tx, earlier.org, monthly_budget).await?,
        None => create_organization(app, &mut tx, "Organization", monthly_budget).await?,
    };
    scopes::protect_once_released(&mut tx, scope.environment).await?;
    owned.push(scope);
    let person = NewPerson { name, email, password_hash, role: Role::Owner, content_grant };
    let user = add_person(app, &mut tx, &scope, person).await?;
    vouching::record(&mut tx, user, app.now(), None).await?;
    for scope in &owned {
        members::set(&mut tx, scope.environment, user, Role::Owner, content_grant).await?;
        scopes::move_epoch(&mut tx, scope.workspace).await?;
        let access = access::enter_in(&mut tx, Credential::Person(user), scope.environment).await?;
        let summary = format!("Set up the installation as {}", Role::Owner.with_grant(content_grant));
        access.audit(app, &mut tx, AuditAction::MemberJoined, user, summary).await?;
    }
    tx.commit().await?;
    Ok((user, owned[0].environment))
}

/// Creates an organization with these people in it, for an installation that no person sets up, such as the demo.
pub async fn create_team(
    app: &App,
    name: &str,
    monthly_budget: NanoUsd,
    people: Vec<NewPerson>,
) -> Result<(Scope, Vec<UserId>)> {
    let mut tx = app.db.write().await?;
    let scope = create_organization(app, &mut tx, name, monthly_budget).await?;
    let mut users = Vec::new();
    for person in people {
        users.push(add_person(app, &mut tx, &scope, person).await?);
    }
    tx.commit().await?;
    Ok((scope, users))
}

/// Creates an organization with one workspace, application, gateway and environment, and nobody in it yet.
pub async fn create_organization(app: &App, tx: &mut Tx, name: &str, monthly_budget: NanoUsd) -> Result<Scope> {
    let org = new_id();
    scopes::insert_organization(tx, org, name).await?;
    create_workspace(app, tx, org, monthly_budget).await
}

async fn create_workspace(app: &App, tx: &mut Tx, org: OrgId, monthly_budget: NanoUsd) -> Result<Scope> {
    let scope = fresh_scope(org);
    insert_from(app, tx, &scope, Level::Workspace, Level::Workspace.default_name(), monthly_budget).await?;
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
    let user = accounts::User { id: new_id(), org_id: scope.org, email, name, password_hash, created_at: app.now() };
    accounts::insert(tx, &user).await?;
    members::set(tx, scope.environment, user.id, role, content_grant).await?;
    Ok(user.id)
}
