//! Single sign-on, for members and invited people only.

use switchproof_domain::{
    id::UserId,
    refusal::{Code, Refusal},
    require,
    team::account,
    text,
};

use super::invitations::admit_new;
pub use crate::provider::identity::{Challenge, IdentityProvider};
use crate::{
    app::{App, Error, Result},
    store::team::{accounts, invitations},
};

/// Returns where to send the browser, and what to keep until it returns.
pub async fn begin(app: &App) -> Result<(String, Challenge)> {
    provider(app)?.challenge(return_url(app)).await.map_err(unfinished)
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
    tx.commit().await?;
    Ok(user)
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
