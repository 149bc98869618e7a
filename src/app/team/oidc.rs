//! Single sign-on, for members and invited people only.

use switchproof_domain::{
    id::UserId,
    refusal::{Code, Refusal},
    require,
    team::{
        account::{self, ASK_PROVIDER_EVERY},
        audit::AuditAction,
    },
    text,
};

use super::invitations::admit_new;
pub use crate::provider::identity::{Challenge, IdentityProvider};
use crate::{
    app::{App, Error, Result, access},
    provider::identity::Standing,
    store::{
        Tx,
        team::{accounts, invitations, scopes, sessions, vouching},
    },
};

/// Returns where to send the browser, and what to keep until it returns.
pub async fn begin(app: &App) -> Result<(String, Challenge)> {
    provider(app)?.challenge(return_url(app), app.settings.single_sign_on_only).await.map_err(unfinished)
}

pub async fn sign_in(app: &App, sent: Challenge, state: &str, code: &str) -> Result<UserId> {
    let provider = provider(app)?;
    let identity = provider.identify(return_url(app), sent, state, code).await.map_err(unfinished)?;
    let unverified = "Your sign-on provider has not verified your email address. With Microsoft Entra, whoever runs \
                      this server must add the claims email and xms_edov to its ID token.";
    let email = identity.verified_email.ok_or_else(|| refused(unverified))?;
    let email = account::email(&email)?;

    let mut tx = app.db.write().await?;
    let user = match accounts::by_email(&mut tx, &email).await? {
        Some(user) => user.id,
        None => {
            let invitation = invitations::newest_for(&mut tx, &email, app.now()).await?;
            let invitation =
                invitation.ok_or_else(|| refused(format!("{email} has not been invited. Ask an owner.")))?;
            let name = identity.name.and_then(|name| text::name("name", &name).ok()).unwrap_or(email);
            admit_new(app, &mut tx, &invitation, name, None).await?
        }
    };
    // A provider can hand an old address to a new person, who must not inherit the account.
    require!(
        accounts::bind_identity(&mut tx, user, provider.issuer.as_str(), &identity.subject).await?,
        refused("This address's account belongs to another identity. Ask whoever runs this server to reset it.")
    );
    let token = identity.refresh_token.filter(|_| app.settings.single_sign_on_only);
    vouching::record(&mut tx, user, app.now(), token.map(|token| app.vault.seal(&token))).await?;
    tx.commit().await?;
    Ok(user)
}

/// Asks the provider whether it still knows the people who have management keys, since a key never signs in.
pub async fn ask_about_key_makers(app: &App) -> Result<()> {
    let provider = app.settings.identity_provider.as_ref().filter(|_| app.settings.single_sign_on_only);
    let Some(provider) = provider else { return Ok(()) };
    loop {
        let (mut tx, now) = (app.db.write().await?, app.now());
        let due = vouching::take_due(&mut tx, now - ASK_PROVIDER_EVERY, now).await?;
        tx.commit().await?;
        let Some((user, sealed_token)) = due else { return Ok(()) };
        let standing = provider.standing(return_url(app), app.vault.unseal(&sealed_token)?).await?;
        let mut tx = app.db.write().await?;
        match standing {
            Standing::Known { refresh_token } => {
                vouching::record(&mut tx, user, now, refresh_token.map(|token| app.vault.seal(&token))).await?;
            }
            Standing::Refused => {
                if vouching::withdraw(&mut tx, user, now).await? {
                    sessions::delete_for_user(&mut tx, user).await?;
                    audit_withdrawal(app, &mut tx, user).await?;
                }
            }
        }
        tx.commit().await?;
    }
}

async fn audit_withdrawal(app: &App, tx: &mut Tx, user: UserId) -> Result<()> {
    let email = accounts::get(tx, user).await?.email;
    let summary = format!("Stopped the sessions and management keys of {email}, whom the sign-on provider refused");
    for place in scopes::places(tx, user).await? {
        let system = access::as_system(tx, place.id).await?;
        system.audit(app, tx, AuditAction::MemberChanged, user, summary.as_str()).await?;
    }
    Ok(())
}

fn provider(app: &App) -> Result<&IdentityProvider> {
    Ok(app.settings.identity_provider.as_ref().ok_or_else(|| Refusal::not_found("sign-on provider"))?)
}

fn return_url(app: &App) -> String {
    format!("{}/sign-in/sso/return", app.settings.public_url)
}

fn refused(sentence: impl Into<String>) -> Refusal {
    Refusal::new(Code::SignInFailed, sentence)
}

fn unfinished(error: anyhow::Error) -> Error {
    tracing::warn!(error = format!("{error:#}"), "single sign-on failed");
    refused("Single sign-on did not finish. Try again; if it keeps failing, the server's log has the cause.").into()
}
