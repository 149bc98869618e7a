//! Signing in, by password or by a one-time link.

use std::net::IpAddr;

use switchproof_domain::{
    account::{self, LINK_LIFETIME, LinkPurpose},
    digest::Digest,
    id::UserId,
    limits::FAILED_SIGN_INS_PER_MINUTE,
    refusal::Code,
    require,
    timestamp::Duration,
};

use super::{App, Result, passwords::Turn};
use crate::{
    store::{Tx, accounts},
    system::new_token,
};

pub async fn sign_in(app: &App, email: &str, password: &str, address: IpAddr) -> Result<UserId> {
    let email = account::email(email)?;
    let sources = account::attempt_sources(&email, address);
    // An attempt counts as failed until it succeeds, so that parallel guesses cannot slip past the limit.
    // Counting only once it has its turn keeps a queue of honest sign-ins from looking like guesses.
    let turn = Turn::wait().await?;
    let mut tx = app.db.write().await?;
    accounts::forget_attempts_until(&mut tx, app.now() - Duration::MINUTE).await?;
    for source in sources {
        let attempts = accounts::count_attempt(&mut tx, source, app.now()).await?;
        require!(attempts <= FAILED_SIGN_INS_PER_MINUTE.into(), Code::TooManyAttempts);
    }
    let user = accounts::by_email(&mut tx, &email).await?;
    tx.commit().await?;

    let matches = turn.verify(password, user.as_ref().and_then(|user| user.password_hash.clone())).await?;
    let user = user.filter(|_| matches).ok_or(Code::SignInFailed)?;
    let mut tx = app.db.write().await?;
    for source in sources {
        accounts::discount_attempt(&mut tx, source).await?;
    }
    tx.commit().await?;
    Ok(user.id)
}

/// A link that signs its holder in as this person, once. For the operator's commands only: it checks nobody.
pub async fn sign_in_link(app: &App, user: UserId) -> Result<String> {
    let mut tx = app.db.write().await?;
    let link = issue_link(app, &mut tx, LinkPurpose::SignIn, Some(user)).await?;
    tx.commit().await?;
    Ok(link)
}

pub async fn sign_in_by_link(app: &App, token: &str) -> Result<UserId> {
    let mut tx = app.db.write().await?;
    let user = accounts::take_link(&mut tx, Digest::of(token), LinkPurpose::SignIn, app.now()).await?;
    tx.commit().await?;
    Ok(user.ok_or(Code::LinkExpired)?)
}

pub async fn check_link(app: &App, token: &str, purpose: LinkPurpose) -> Result<()> {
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
