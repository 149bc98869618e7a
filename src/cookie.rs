//! The session cookie, which the portal and the API both take.

use anyhow::Context;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;
use switchproof_domain::{id::UserId, team::account::SESSION_LIFETIME};
use tower_sessions::{Expiry, Session, SessionManagerLayer, cookie::SameSite};

use crate::app::{
    self, App,
    team::sessions::{self, Sessions},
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
pub async fn person(app: &App, parts: &Parts) -> app::Result<Option<UserId>> {
    sessions::person(app, session(parts)?).await
}

pub async fn read<T: DeserializeOwned>(parts: &Parts, key: &str) -> app::Result<Option<T>> {
    session(parts)?.get(key).await.map_err(sessions::fault)
}

fn session(parts: &Parts) -> app::Result<&Session> {
    Ok(parts.extensions.get::<Session>().context("the route is not under the session layer")?)
}
