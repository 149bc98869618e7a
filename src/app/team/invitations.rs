//! Invitations: a link that makes one email address a member, once.

use switchproof_domain::{
    digest::Digest,
    id::{EnvironmentId, InvitationId, UserId},
    refusal::{Code, Refusal},
    require,
    team::{
        access::{Credential, Permissions},
        account::{self, INVITATION_LIFETIME},
        audit::AuditAction,
        permission::Permission,
    },
    text,
};

use super::{
    members::Membership,
    passwords,
    setup::{NewPerson, add_person},
};
pub use crate::store::team::invitations::Invitation;
use crate::{
    app::{Access, App, Page, Paging, Result, Scope, access},
    store::{
        Tx,
        team::{accounts, invitations, members, scopes},
    },
    system::{new_id, new_token},
};

/// Returns the link. This is the only time that it is seen.
pub async fn invite(app: &App, access: &Access, email: &str, membership: Membership) -> Result<String> {
    create(app, access, email, membership).await.map(|(_, link)| link)
}

/// Returns the invitation beside its link.
pub async fn create(app: &App, access: &Access, email: &str, membership: Membership) -> Result<(Invitation, String)> {
    let mut tx = access.lock_workspace(app, Permission::MembersManage).await?;
    let (invited_by, email) = (access.answerable_person()?, account::email(email)?);
    if let Some(user) = accounts::by_email(&mut tx, &email).await? {
        let taken = Refusal::new(Code::AlreadyExists, "That person is already a member. Change their role instead.");
        require!(members::find(&mut tx, access.env(), user.id).await?.is_none(), taken.at("email"));
    }
    let Membership { role, content_grant } = membership;
    access.require_may_give(&Permissions::default(), role, content_grant)?;
    let made_with = access.key.map(|key| key.id);
    let summary = format!("Invited {email} as {}", role.with_grant(content_grant));
    let (id, token, expires_at) = (new_id(), new_token(), app.now() + INVITATION_LIFETIME);
    let invitation =
        Invitation { id, environment_id: access.env(), email, role, content_grant, invited_by, expires_at, made_with };
    invitations::put(&mut tx, &invitation, Digest::of(&token)).await?;
    access.audit(app, &mut tx, AuditAction::MemberInvited, id, summary).await?;
    tx.commit().await?;
    Ok((invitation, format!("{}/join?token={token}", app.settings.public_url)))
}

pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Invitation>> {
    access.require(Permission::MembersManage)?;
    Ok(invitations::list(&mut app.db.read().await?, access.env(), app.now(), paging).await?)
}

pub async fn revoke(app: &App, access: &Access, id: InvitationId) -> Result<Invitation> {
    let mut tx = access.lock_workspace(app, Permission::MembersManage).await?;
    let invitation =
        invitations::take(&mut tx, access.env(), id).await?.ok_or_else(|| Refusal::not_found("invitation"))?;
    let summary = format!("Revoked the invitation of {}", invitation.email);
    access.audit(app, &mut tx, AuditAction::InvitationRevoked, id, summary).await?;
    tx.commit().await?;
    Ok(invitation)
}

/// Says what the holder of a link is told.
pub struct Offer {
    pub invitation: Invitation,
    pub inviter: String,
    pub environment: String,
    /// The account that the address already has, which is the only one that can accept.
    pub account: Option<UserId>,
}

pub async fn offer(app: &App, token: &str) -> Result<Offer> {
    let mut tx = app.db.read().await?;
    let invitation = invitations::by_token(&mut tx, Digest::of(token), app.now()).await?.ok_or(Code::LinkExpired)?;
    Ok(Offer {
        inviter: accounts::get(&mut tx, invitation.invited_by).await?.name,
        environment: invited_environment(&mut tx, &invitation).await?.name,
        account: accounts::by_email(&mut tx, &invitation.email).await?.map(|user| user.id),
        invitation,
    })
}

/// Makes an account for the invited address.
pub async fn accept_as_new(app: &App, token: &str, name: &str, password: &str) -> Result<(UserId, EnvironmentId)> {
    passwords::require_allowed(app)?;
    let Offer { invitation, .. } = offer(app, token).await?;
    let name = text::name("name", name)?;
    let password_hash = passwords::hash(password).await?;
    let mut tx = app.db.write().await?;
    let user = admit_new(app, &mut tx, &invitation, name, Some(password_hash)).await?;
    tx.commit().await?;
    Ok((user, invitation.environment_id))
}

/// A link never opens an existing account, or whoever made the link could take that account over.
pub async fn accept_as(app: &App, token: &str, user: UserId) -> Result<EnvironmentId> {
    let Offer { invitation, account, .. } = offer(app, token).await?;
    let someone_elses = format!("This invitation is for {}. Sign in as them to accept it.", invitation.email);
    require!(account == Some(user), Refusal::new(Code::PermissionDenied, someone_elses));
    let mut tx = app.db.write().await?;
    let scope = use_up(&mut tx, &invitation).await?;
    let elsewhere = Refusal::new(Code::PermissionDenied, "Your account belongs to another organization.");
    require!(accounts::get(&mut tx, user).await?.org_id == scope.org, elsewhere);
    members::set(&mut tx, scope.environment, user, invitation.role, invitation.content_grant).await?;
    audit_joined(app, &mut tx, &invitation, user).await?;
    tx.commit().await?;
    Ok(scope.environment)
}

pub(super) async fn admit_new(
    app: &App,
    tx: &mut Tx,
    invitation: &Invitation,
    name: String,
    password_hash: Option<String>,
) -> Result<UserId> {
    let scope = use_up(tx, invitation).await?;
    let Invitation { email, role, content_grant, .. } = invitation.clone();
    let taken = Refusal::new(Code::AlreadyExists, "This address already has an account. Sign in to accept.");
    require!(accounts::by_email(tx, &email).await?.is_none(), taken);
    let user = add_person(app, tx, &scope, NewPerson { name, email, password_hash, role, content_grant }).await?;
    audit_joined(app, tx, invitation, user).await?;
    Ok(user)
}

async fn use_up(tx: &mut Tx, invitation: &Invitation) -> Result<Scope> {
    let scope = invited_environment(tx, invitation).await?.scope;
    scopes::move_epoch(tx, scope.workspace).await?;
    invitations::take(tx, scope.environment, invitation.id).await?.ok_or(Code::LinkExpired)?;
    Ok(scope)
}

async fn invited_environment(tx: &mut Tx, invitation: &Invitation) -> Result<scopes::Environment> {
    Ok(scopes::environment(tx, invitation.environment_id).await?.ok_or(Code::LinkExpired)?)
}

async fn audit_joined(app: &App, tx: &mut Tx, invitation: &Invitation, user: UserId) -> Result<()> {
    let access = access::enter_in(tx, Credential::Person(user), invitation.environment_id).await?;
    let summary = format!("{} joined as {}", invitation.email, invitation.role.with_grant(invitation.content_grant));
    access.audit(app, tx, AuditAction::MemberJoined, user, summary).await
}
