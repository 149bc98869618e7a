//! What a session holds for pages: who is signed in, and the message waiting for their next page.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
};
use switchproof_domain::{id::UserId, refusal::Code};
use tower_sessions::Session;

use super::{Failure, reply::Flash};
use crate::{
    app::{
        self, App,
        team::sessions::{Sessions, USER},
    },
    cookie::read,
};

const FLASH: &str = "flash";

/// Requires a signed-in person. As `Result<SignedIn, Failure>`, it lets anonymous visitors through.
pub struct SignedIn(pub UserId);

impl FromRequestParts<App> for SignedIn {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Failure> {
        Ok(Self(read(parts, USER).await?.ok_or(Code::Unauthenticated)?))
    }
}

/// Starts afresh under a new id, so that a cookie planted before sign-in is worth nothing after it.
pub(super) async fn begin(session: &Session, user: UserId) -> app::Result<()> {
    session.cycle_id().await.map_err(app::team::sessions::fault)?;
    session.clear().await;
    session.insert(USER, user).await.map_err(app::team::sessions::fault)
}

pub(super) async fn user(session: &Session) -> app::Result<Option<UserId>> {
    session.get(USER).await.map_err(app::team::sessions::fault)
}

/// Stores a session that this request began, without waiting for the reply to leave, and returns its id.
pub(super) async fn save_if_begun(session: &Session) -> app::Result<Option<String>> {
    if !session.is_modified() || session.id().is_some() || user(session).await?.is_none() {
        return Ok(None);
    }
    session.save().await.map_err(app::team::sessions::fault)?;
    Ok(session.id().map(|id| id.to_string()))
}

/// Signs in whoever the session with this id belongs to, unless that session has ended.
pub(super) async fn resume(app: &App, session: &Session, id: &str) -> app::Result<()> {
    let id = id.parse().ok();
    if session.id() == id {
        return Ok(());
    }
    match user(&Session::new(id, Arc::new(Sessions::new(app)), None)).await? {
        Some(user) => begin(session, user).await,
        None => Ok(()),
    }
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
    updated.map_err(app::team::sessions::fault)
}

pub(super) fn is_htmx(headers: &HeaderMap) -> bool {
    headers.contains_key("hx-request")
}
