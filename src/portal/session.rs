//! The session cookie: who is signed in, and the message waiting for their next page.

use anyhow::Context;
use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use switchproof_domain::{access::Credential, account::SESSION_LIFETIME, id::UserId, refusal::Code};
use tower_sessions::{Expiry, Session, SessionManagerLayer, cookie::SameSite};

use super::Failure;
use crate::app::{
    self, App,
    sessions::{Sessions, USER},
};

const FLASH: &str = "flash";

/// Any routes that take a session need a `CsrfLayer` as well.
pub fn layer(app: &App) -> SessionManagerLayer<Sessions> {
    let secure = app.settings.public_url.starts_with("https:");
    SessionManagerLayer::new(Sessions::new(app))
        .with_name(if secure { "__Host-switchproof" } else { "switchproof" })
        .with_secure(secure)
        // Strict would drop the cookie on a link from chat, and on the way back from single sign-on.
        .with_same_site(SameSite::Lax)
        .with_expiry(Expiry::OnInactivity(SESSION_LIFETIME))
}

/// The signed-in person, if there is one. The route must be under [`layer`].
pub async fn credential(parts: &Parts) -> app::Result<Option<Credential>> {
    Ok(read(parts, USER).await?.map(Credential::Person))
}

/// Whoever is signed in. As `Result<SignedIn, Failure>`, it lets anonymous visitors through.
pub struct SignedIn(pub UserId);

impl FromRequestParts<App> for SignedIn {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Failure> {
        Ok(Self(read(parts, USER).await?.ok_or(Code::Unauthenticated)?))
    }
}

/// Starts afresh under a new id, so that a cookie planted before sign-in is worth nothing after it.
pub(super) async fn begin(session: &Session, user: UserId) -> app::Result<()> {
    session.cycle_id().await.map_err(app::sessions::fault)?;
    session.clear().await;
    session.insert(USER, user).await.map_err(app::sessions::fault)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Flash {
    pub tone: String,
    pub message: String,
}

pub(super) async fn flash(parts: &Parts) -> app::Result<Option<Flash>> {
    read(parts, FLASH).await
}

pub(super) async fn update_flash(session: &Session, next: Option<Flash>, shown: bool) -> app::Result<()> {
    let updated = match next {
        Some(flash) => session.insert(FLASH, flash).await,
        None if shown => session.remove_value(FLASH).await.map(drop),
        None => Ok(()),
    };
    updated.map_err(app::sessions::fault)
}

pub(super) fn is_htmx(headers: &HeaderMap) -> bool {
    headers.contains_key("hx-request")
}

async fn read<T: DeserializeOwned>(parts: &Parts, key: &str) -> app::Result<Option<T>> {
    let session: &Session = parts.extensions.get().context("the route is not under the session layer")?;
    session.get(key).await.map_err(app::sessions::fault)
}
