//! An environment's people, their roles and their content grants.

use serde::Deserialize;
use switchproof_domain::{
    id::{EnvironmentId, UserId},
    refusal::Refusal,
    team::{access::Role, audit::AuditAction, membership::require_remaining_owner, permission::Permission},
};

pub use crate::store::team::members::Member;
use crate::{
    app::{Access, App, Page, Paging, Result},
    store::{
        Tx,
        team::{invitations, keys, members, scopes},
    },
};

/// Says what a member holds.
#[derive(Clone, Copy, Deserialize)]
pub struct Membership {
    pub role: Role,
    #[serde(default)]
    pub content_grant: bool,
}

pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Member>> {
    access.require(Permission::MetadataRead)?;
    Ok(members::list(&mut app.db.read().await?, access.env(), paging).await?)
}

/// Returns one member, for an owner who is about to change them.
pub async fn get(app: &App, access: &Access, user: UserId) -> Result<Member> {
    access.require(Permission::MembersManage)?;
    find(&mut app.db.read().await?, access, user).await
}

pub async fn change(
    app: &App,
    access: &Access,
    user: UserId,
    Membership { role, content_grant }: Membership,
) -> Result<()> {
    let mut tx = access.lock_workspace(app, Permission::MembersManage).await?;
    let member = find(&mut tx, access, user).await?;
    if (member.role, member.content_grant) == (role, content_grant) {
        return Ok(());
    }
    access.require_may_give(&member.permissions(), role, content_grant)?;
    step_down(&mut tx, access, &member, Some(role)).await?;
    members::set(&mut tx, access.env(), user, role, content_grant).await?;
    scopes::move_epoch(&mut tx, access.scope.workspace).await?;
    if role != member.role {
        let summary = format!("Changed {} from {} to {role}", member.email, member.role);
        access.audit(app, &mut tx, AuditAction::MemberChanged, user, summary).await?;
    }
    if content_grant != member.content_grant {
        let summary = match content_grant {
            true => format!("Gave the content grant to {}", member.email),
            false => format!("Took the content grant from {}", member.email),
        };
        access.audit(app, &mut tx, AuditAction::ContentGrantChanged, user, summary).await?;
    }
    Ok(tx.commit().await?)
}

/// Removes a member and revokes their management keys. Runtime keys stay, since live traffic depends on those.
pub async fn remove(app: &App, access: &Access, user: UserId) -> Result<Member> {
    let mut tx = access.lock_workspace(app, Permission::MembersManage).await?;
    let member = find(&mut tx, access, user).await?;
    step_down(&mut tx, access, &member, None).await?;
    remove_from(app, &mut tx, access, access.env(), &member).await?;
    scopes::move_epoch(&mut tx, access.scope.workspace).await?;
    tx.commit().await?;
    Ok(member)
}

/// Counts the other environments that a member belongs to, which removing them from this one does not reach.
pub async fn count_other_environments(app: &App, access: &Access, user: UserId) -> Result<usize> {
    access.require(Permission::MembersManage)?;
    let mut tx = app.db.read().await?;
    find(&mut tx, access, user).await?;
    Ok(scopes::places(&mut tx, user).await?.len() - 1)
}

pub(super) async fn remove_from(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    environment: EnvironmentId,
    member: &Member,
) -> Result<()> {
    members::delete(tx, environment, member.user_id).await?;
    revoke_ways_in(app, tx, access, environment, member.user_id).await?;
    let summary = format!("Removed {}", member.email);
    access.audit_in(tx, environment, app.now(), AuditAction::MemberRemoved, member.user_id, &summary).await
}

/// Ends what a person could use to get in without signing in: their management keys and the invitations they made.
pub(super) async fn revoke_ways_in(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    environment: EnvironmentId,
    user: UserId,
) -> Result<()> {
    invitations::delete_made_by(tx, environment, user).await?;
    for key in keys::revoke_management_keys_made_by(tx, environment, user, app.now()).await? {
        super::keys::audit_revoked(app, access, tx, &key).await?;
    }
    Ok(())
}

async fn find(tx: &mut Tx, access: &Access, user: UserId) -> Result<Member> {
    Ok(members::find(tx, access.env(), user).await?.ok_or_else(|| Refusal::not_found("member"))?)
}

/// Someone who stops being an owner must not keep a way back in through a link that they made.
async fn step_down(tx: &mut Tx, access: &Access, member: &Member, to: Option<Role>) -> Result<()> {
    require_remaining_owner(members::count_owners(tx, access.env()).await?, member.role, to)?;
    if to != Some(Role::Owner) {
        invitations::delete_made_by(tx, access.env(), member.user_id).await?;
    }
    Ok(())
}
