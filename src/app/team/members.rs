//! An environment's people, their roles and their content grants.

use serde::Deserialize;
use switchproof_domain::{
    id::UserId,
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

/// What a member holds.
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
    members::delete(&mut tx, access.env(), user).await?;
    scopes::move_epoch(&mut tx, access.scope.workspace).await?;
    for key in keys::revoke_management_keys_made_by(&mut tx, access.env(), user, app.now()).await? {
        super::keys::audit_revoked(app, access, &mut tx, &key).await?;
    }
    access.audit(app, &mut tx, AuditAction::MemberRemoved, user, format!("Removed {}", member.email)).await?;
    tx.commit().await?;
    Ok(member)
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
