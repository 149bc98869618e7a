//! What the organization's owners see and do across all of its environments.
//!
//! They are the owners of its first environment. So there is no further role to hand out, there is always at least one
//! of them, and someone who adds an environment does not become one by it.

use itertools::Itertools;
use switchproof_domain::{
    id::{EnvironmentId, KeyId, OrgId, UserId},
    refusal::{Code, Refusal},
    require,
    team::{
        access::{Credential, Role},
        audit::AuditAction,
        permission::Permission,
    },
};

use super::{command_line, keys::audit_revoked, members::Member};
use crate::{
    app::{Access, App, Page, Paging, Result, access},
    store::{
        self, Tx,
        team::{
            accounts, invitations, keys, members,
            scopes::{self, Place},
            sessions,
        },
    },
};

pub struct EnvironmentPeople {
    pub place: Place,
    /// A retired environment has none.
    pub members: Vec<Member>,
    pub may_be_retired: bool,
}

/// Everything through which one person reaches the organization.
pub struct PersonAccess {
    pub user_id: UserId,
    pub name: String,
    pub email: String,
    pub memberships: Vec<(Place, Member)>,
    pub runtime_keys: Vec<RuntimeKey>,
}

/// A working runtime key whose secret the person has seen, since they made it.
pub struct RuntimeKey {
    pub id: KeyId,
    pub name: String,
    pub environment: String,
    /// Nobody else belongs to its environment, so nobody else answers for its traffic.
    pub theirs_alone: bool,
}

/// Returns whether the caller owns the organization.
pub async fn is_owner(app: &App, access: &Access) -> Result<bool> {
    is_owner_in(&mut app.db.read().await?, access).await
}

/// Lists every environment with its people, the oldest first.
pub async fn environments(app: &App, access: &Access, paging: Paging) -> Result<Page<EnvironmentPeople>> {
    let mut tx = app.db.read().await?;
    require_owner(&mut tx, access).await?;
    let first = first_environment(&mut tx, access.scope.org).await?.id;
    let Page { items: places, next_cursor } =
        paging.slice(scopes::organization_places(&mut tx, access.scope.org).await?);
    let mut items = Vec::new();
    for place in places {
        let members = members::list(&mut tx, place.id, Paging::ALL).await?.items;
        let may_be_retired = !members.is_empty() && require_retirable(&place, first).is_ok();
        items.push(EnvironmentPeople { place, members, may_be_retired });
    }
    Ok(Page { items, next_cursor })
}

pub async fn person(app: &App, access: &Access, user: UserId) -> Result<PersonAccess> {
    let mut tx = app.db.read().await?;
    require_owner(&mut tx, access).await?;
    person_in(&mut tx, access, user).await
}

/// Removes a person from every environment, ends their sessions, and revokes their management keys and the chosen
/// ones of their runtime keys. The caller becomes the owner of any environment that would be left without one.
pub async fn remove_everywhere(app: &App, access: &Access, user: UserId, revoke: &[KeyId]) -> Result<PersonAccess> {
    let mut tx = lock_organization(app, access).await?;
    require!(access.person()? != user, Refusal::invalid("Another owner of the organization must remove you."));
    let person = person_in(&mut tx, access, user).await?;
    for (place, member) in &person.memberships {
        if member.role == Role::Owner && members::count_owners(&mut tx, place.id).await? == 1 {
            become_owner(app, &mut tx, access, place).await?;
        }
        super::members::remove_from(app, &mut tx, access, place.id, member).await?;
    }
    for key in keys::runtime_keys_made_by(&mut tx, user).await?.iter().filter(|key| revoke.contains(&key.id)) {
        keys::revoke(&mut tx, key.environment_id, key.id, app.now()).await?;
        audit_revoked(app, access, &mut tx, key).await?;
    }
    invitations::delete_sent_to(&mut tx, access.scope.org, &person.email).await?;
    accounts::delete_user_links(&mut tx, user).await?;
    sessions::delete_for_user(&mut tx, user).await?;
    let summary = format!("Removed {} from the whole organization", person.email);
    access.audit(app, &mut tx, AuditAction::MemberRemoved, user, summary).await?;
    commit(tx, access).await?;
    Ok(person)
}

/// Makes the caller an owner of an environment, without the content grant. This also reopens a retired one.
pub async fn join(app: &App, access: &Access, environment: EnvironmentId) -> Result<Place> {
    let mut tx = lock_organization(app, access).await?;
    let place = find_place(&mut tx, access, environment).await?;
    become_owner(app, &mut tx, access, &place).await?;
    commit(tx, access).await?;
    Ok(place)
}

/// Takes an environment's people, invitations, keys and connection grants away. What it recorded is kept.
pub async fn retire(app: &App, access: &Access, environment: EnvironmentId) -> Result<Place> {
    let mut tx = lock_organization(app, access).await?;
    let place = find_place(&mut tx, access, environment).await?;
    let first = first_environment(&mut tx, access.scope.org).await?.id;
    require_retirable(&place, first)?;
    let people = members::list(&mut tx, environment, Paging::ALL).await?.items;
    if people.is_empty() {
        return Ok(place);
    }
    for member in &people {
        super::members::remove_from(app, &mut tx, access, environment, member).await?;
    }
    for key in keys::revoke_all(&mut tx, environment, app.now()).await? {
        audit_revoked(app, access, &mut tx, &key).await?;
    }
    store::providers::connections::delete_grants(&mut tx, environment).await?;
    store::team::webhooks::delete_all(&mut tx, environment).await?;
    let summary = format!("Retired the environment “{}”", place.name);
    let logs = [environment, first];
    access.audit_also_in(app, &mut tx, &logs, AuditAction::EnvironmentRetired, environment, summary).await?;
    commit(tx, access).await?;
    Ok(place)
}

/// Returns the environment whose owners own the organization. The one that `compare` makes counts only if it is alone.
pub(super) async fn first_environment(tx: &mut Tx, org: OrgId) -> Result<Place> {
    let places = scopes::organization_places(tx, org).await?;
    let first = places.into_iter().find_or_first(|place| place.id != command_line::environment());
    Ok(first.ok_or_else(|| Refusal::not_found("environment"))?)
}

async fn is_owner_in(tx: &mut Tx, access: &Access) -> Result<bool> {
    let first = first_environment(tx, access.scope.org).await?;
    let is_person = matches!(access.credential, Credential::Person(_));
    Ok(is_person && access::holds(tx, access.credential, first.id, &[Permission::MembersManage]).await?)
}

async fn require_owner(tx: &mut Tx, access: &Access) -> Result<()> {
    let detail = "This is for the organization's owners, who are the owners of its first environment. Ask one of them.";
    require!(is_owner_in(tx, access).await?, Refusal::new(Code::PermissionDenied, detail));
    Ok(())
}

fn require_retirable(place: &Place, first: EnvironmentId) -> Result<(), Refusal> {
    let name = &place.name;
    require!(place.id != first, Refusal::invalid(format!("{name} stays, because its owners own the organization.")));
    let is_for_compare = place.id == command_line::environment();
    require!(!is_for_compare, Refusal::invalid(format!("{name} stays, because `switchproof compare` works in it.")));
    Ok(())
}

/// Holds off the writers of every workspace, so that nobody adds an environment or a member meanwhile.
async fn lock_organization(app: &App, access: &Access) -> Result<Tx> {
    let mut tx = app.db.write().await?;
    for workspace in scopes::workspaces(&mut tx, access.scope.org).await? {
        scopes::lock(&mut tx, workspace).await?;
    }
    require_owner(&mut tx, access).await?;
    Ok(tx)
}

async fn commit(mut tx: Tx, access: &Access) -> Result<()> {
    for workspace in scopes::workspaces(&mut tx, access.scope.org).await? {
        scopes::move_epoch(&mut tx, workspace).await?;
    }
    Ok(tx.commit().await?)
}

async fn find_place(tx: &mut Tx, access: &Access, environment: EnvironmentId) -> Result<Place> {
    let places = scopes::organization_places(tx, access.scope.org).await?;
    Ok(places.into_iter().find(|place| place.id == environment).ok_or_else(|| Refusal::not_found("environment"))?)
}

async fn become_owner(app: &App, tx: &mut Tx, access: &Access, place: &Place) -> Result<()> {
    let user = access.person()?;
    let before = members::find(tx, place.id, user).await?;
    if before.as_ref().is_some_and(|member| member.role == Role::Owner) {
        return Ok(());
    }
    let content_grant = before.is_some_and(|member| member.content_grant);
    members::set(tx, place.id, user, Role::Owner, content_grant).await?;
    let summary = format!("Joined “{}” as {}", place.name, Role::Owner.with_grant(content_grant));
    access.audit_also_in(app, tx, &[place.id], AuditAction::MemberJoined, user, summary).await
}

async fn person_in(tx: &mut Tx, access: &Access, user: UserId) -> Result<PersonAccess> {
    let account = accounts::find(tx, user).await?.filter(|account| account.org_id == access.scope.org);
    let account = account.ok_or_else(|| Refusal::not_found("person"))?;
    let mut memberships = Vec::new();
    for place in scopes::places(tx, user).await? {
        let member = members::find(tx, place.id, user).await?;
        memberships.extend(member.map(|member| (place, member)));
    }
    let mut runtime_keys = Vec::new();
    for key in keys::runtime_keys_made_by(tx, user).await? {
        let environment = find_place(tx, access, key.environment_id).await?.name;
        let some_members = members::list(tx, key.environment_id, Paging::first(2)).await?.items;
        let theirs_alone = some_members.iter().all(|member| member.user_id == user);
        runtime_keys.push(RuntimeKey { id: key.id, name: key.name, environment, theirs_alone });
    }
    Ok(PersonAccess { user_id: user, name: account.name, email: account.email, memberships, runtime_keys })
}
