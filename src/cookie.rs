//! The session cookie, which the portal and the API both take.

use anyhow::Context;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use switchproof_domain::team::{access::Credential, account::SESSION_LIFETIME};
use tower_sessions::{Expiry, Session, SessionManagerLayer, cookie::SameSite};

use crate::app::{
    self, App,
    team::sessions::{Sessions, USER},
};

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

/// Returns the signed-in person, if there is one. The route must be under [`layer`].
pub async fn credential(parts: &Parts) -> app::Result<Option<Credential>> {
    Ok(read(parts, USER).await?.map(Credential::Person))
}

pub async fn read<T: DeserializeOwned>(parts: &Parts, key: &str) -> app::Result<Option<T>> {
    let session: &Session = parts.extensions.get().context("the route is not under the session layer")?;
    session.get(key).await.map_err(app::team::sessions::fault)
}
