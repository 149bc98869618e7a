//! A person's own account: signing in, one-time links and passwords.

use std::net::IpAddr;

use switchproof_domain::{
    digest::Digest,
    id::UserId,
    limits::FAILED_SIGN_INS_PER_MINUTE,
    refusal::{Code, Refusal},
    require,
    team::{
        access::Credential,
        account::{self, LINK_LIFETIME, LinkPurpose},
        audit::AuditAction,
    },
    text,
    timestamp::Duration,
};

use super::{
    members,
    passwords::{self, HashingPermit},
};
use crate::{
    app::{App, Error, Result, access},
    store::{
        Tx,
        team::{accounts, scopes, sessions, vouching},
    },
    system::new_token,
};

/// Returns where a request came from, or `None` if all that is known is a proxy that everyone shares. Counting failed
/// sign-ins against that would let one person lock out all the others.
pub fn client_address(app: &App, peer: IpAddr, forwarded_for: &str) -> Option<IpAddr> {
    let proxies = &app.settings.trusted_proxies;
    let is_trusted = |hop: &IpAddr| match proxies.as_slice() {
        [] => account::is_nearby(hop),
        named => named.iter().any(|network| network.contains(hop)),
    };
    let client = account::client_address(peer, forwarded_for, is_trusted);
    // The server itself speaks plain HTTP, so whoever reaches it over HTTPS comes through a proxy.
    let is_the_proxy = client == peer.to_canonical() && app.settings.public_url.starts_with("https:");
    (!is_the_proxy).then_some(client)
}

pub async fn sign_in(app: &App, email: &str, password: &str, address: Option<IpAddr>) -> Result<UserId> {
    passwords::require_allowed(app)?;
    let email = account::email(email)?;
    let sources = account::attempt_sources(&email, address);
    // An attempt counts as failed until it succeeds, so that parallel guesses cannot slip past the limit.
    // It is counted and discounted under one permit, so that a queue of honest sign-ins never looks like guesses.
    let permit = HashingPermit::wait().await?;
    let mut tx = app.db.write().await?;
    accounts::forget_attempts_until(&mut tx, app.now() - Duration::MINUTE).await?;
    for &source in &sources {
        let attempts = accounts::count_attempt(&mut tx, source, app.now()).await?;
        require!(attempts <= FAILED_SIGN_INS_PER_MINUTE.into(), Code::TooManyAttempts);
    }
    let user = accounts::by_email(&mut tx, &email).await?;
    tx.commit().await?;

    let matches = permit.verify(password, user.as_ref().and_then(|user| user.password_hash.clone())).await?;
    let user = user.filter(|_| matches).ok_or(Code::SignInFailed)?;
    let mut tx = app.db.write().await?;
    // Checking takes a while, and the password may have been changed or reset meanwhile.
    require!(accounts::get(&mut tx, user.id).await?.password_hash == user.password_hash, Code::SignInFailed);
    for &source in &sources {
        accounts::discount_attempt(&mut tx, source).await?;
    }
    tx.commit().await?;
    Ok(user.id)
}

/// Makes a link that signs its holder in as this person, once. It checks nobody, so only the operator's commands call
/// it.
pub async fn sign_in_link(app: &App, user: UserId) -> Result<String> {
    let mut tx = app.db.write().await?;
    let link = issue_link(app, &mut tx, LinkPurpose::SignIn, Some(user)).await?;
    tx.commit().await?;
    Ok(link)
}

/// Makes the operator's way in, for when the sign-on provider is down or wrongly set up. Each log records it.
pub async fn sign_in_link_for(app: &App, email: &str) -> Result<String> {
    let email = account::email(email)?;
    let mut tx = app.db.write().await?;
    let user = accounts::by_email(&mut tx, &email).await?.ok_or_else(|| Refusal::not_found("account"))?.id;
    let link = issue_link(app, &mut tx, LinkPurpose::SignIn, Some(user)).await?;
    let summary = format!("Made a one-time sign-in link for {email}");
    audit_everywhere(app, &mut tx, Credential::Operator, user, AuditAction::SignInLinkMade, &summary).await?;
    tx.commit().await?;
    Ok(link)
}

pub async fn sign_in_by_link(app: &App, token: &str) -> Result<UserId> {
    let mut tx = app.db.write().await?;
    let user = accounts::take_link(&mut tx, Digest::of(token), LinkPurpose::SignIn, app.now()).await?;
    let user = user.ok_or(Code::LinkExpired)?;
    vouching::record(&mut tx, user, app.now(), None).await?;
    tx.commit().await?;
    Ok(user)
}

pub struct Profile {
    pub name: String,
    pub email: String,
    /// This is false for someone who only uses single sign-on.
    pub has_password: bool,
}

pub async fn profile(app: &App, user: UserId) -> Result<Profile> {
    let user = accounts::get(&mut app.db.read().await?, user).await?;
    let has_password = user.password_hash.is_some() && !app.settings.single_sign_on_only;
    Ok(Profile { name: user.name, email: user.email, has_password })
}

pub async fn rename(app: &App, user: UserId, name: &str) -> Result<()> {
    let name = text::name("name", name)?;
    let mut tx = app.db.write().await?;
    if accounts::set_name(&mut tx, user, &name).await? {
        // The log names actors as they were called at the time, so it must show who took which name.
        let summary = format!("{} took the name “{name}”", accounts::get(&mut tx, user).await?.email);
        audit_everywhere(app, &mut tx, Credential::Person(user), user, AuditAction::MemberChanged, &summary).await?;
    }
    Ok(tx.commit().await?)
}

/// Ends all of the person's sessions. A wrong current password counts as a failed sign-in.
pub async fn change_password(app: &App, user: UserId, current: &str, new: &str, address: Option<IpAddr>) -> Result<()> {
    sign_in(app, &profile(app, user).await?.email, current, address).await.map_err(|error| match error {
        Error::Refused(refusal) if refusal.code == Code::SignInFailed => {
            Refusal::invalid("That is not your current password.").at("current_password").into()
        }
        other => other,
    })?;
    let hash = passwords::hash(new).await?;
    let mut tx = app.db.write().await?;
    replace_password(app, &mut tx, Credential::Person(user), user, Some(hash)).await?;
    Ok(tx.commit().await?)
}

/// Locks the account at once for the operator, and returns a link with which its holder chooses a new password.
/// The account may have been in the wrong hands, so its management keys and the invitations that it made end too.
pub async fn reset_password(app: &App, email: &str) -> Result<String> {
    let email = account::email(email)?;
    let mut tx = app.db.write().await?;
    let user = accounts::by_email(&mut tx, &email).await?.ok_or_else(|| Refusal::not_found("account"))?.id;
    replace_password(app, &mut tx, Credential::Operator, user, None).await?;
    accounts::unbind_identity(&mut tx, user).await?;
    for place in scopes::places(&mut tx, user).await? {
        let operator = access::enter_in(&mut tx, Credential::Operator, place.id).await?;
        members::revoke_ways_in(app, &mut tx, &operator, place.id, user).await?;
        scopes::move_epoch(&mut tx, operator.scope.workspace).await?;
    }
    let link = issue_link(app, &mut tx, LinkPurpose::ResetPassword, Some(user)).await?;
    tx.commit().await?;
    Ok(link)
}

pub async fn choose_password(app: &App, token: &str, password: &str) -> Result<UserId> {
    check_link(app, token, LinkPurpose::ResetPassword).await?;
    let hash = passwords::hash(password).await?;
    let mut tx = app.db.write().await?;
    let user = accounts::take_link(&mut tx, Digest::of(token), LinkPurpose::ResetPassword, app.now()).await?;
    let user = user.ok_or(Code::LinkExpired)?;
    replace_password(app, &mut tx, Credential::Person(user), user, Some(hash)).await?;
    tx.commit().await?;
    Ok(user)
}

async fn replace_password(app: &App, tx: &mut Tx, by: Credential, user: UserId, hash: Option<String>) -> Result<()> {
    let verb = if hash.is_some() { "Changed" } else { "Reset" };
    let summary = format!("{verb} the password of {}", accounts::get(tx, user).await?.email);
    accounts::set_password(tx, user, hash).await?;
    accounts::delete_user_links(tx, user).await?;
    sessions::delete_for_user(tx, user).await?;
    audit_everywhere(app, tx, by, user, AuditAction::PasswordChanged, &summary).await
}

/// An account is not in any one environment, so its changes go to the log of each that it belongs to.
async fn audit_everywhere(
    app: &App,
    tx: &mut Tx,
    by: Credential,
    user: UserId,
    action: AuditAction,
    summary: &str,
) -> Result<()> {
    for place in scopes::places(tx, user).await? {
        access::enter_in(tx, by, place.id).await?.audit(app, tx, action, user, summary).await?;
    }
    Ok(())
}

pub async fn check_link(app: &App, token: &str, purpose: LinkPurpose) -> Result<()> {
    if purpose == LinkPurpose::ResetPassword {
        passwords::require_allowed(app)?;
    }
    let live = accounts::link_is_live(&mut app.db.read().await?, Digest::of(token), purpose, app.now()).await?;
    require!(live, Code::LinkExpired);
    Ok(())
}

pub(super) async fn issue_link(app: &App, tx: &mut Tx, purpose: LinkPurpose, user: Option<UserId>) -> Result<String> {
    let token = new_token();
    accounts::insert_link(tx, Digest::of(&token), purpose, user, app.now() + LINK_LIFETIME).await?;
    let path = match purpose {
        LinkPurpose::Setup => "setup",
        LinkPurpose::SignIn => "sign-in/link",
        LinkPurpose::ResetPassword => "reset-password",
    };
    Ok(format!("{}/{path}?token={token}", app.settings.public_url))
}
