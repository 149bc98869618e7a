//! What a session holds for pages: who is signed in, and the message waiting for their next page.

use std::sync::Arc;

use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
};
use switchproof_domain::{id::UserId, refusal::Code, timestamp::Timestamp};
use tower_sessions::Session;

use super::{Failure, Form, reply::Flash};
use crate::{
    app::{
        self, App,
        team::sessions::{Sessions, USER, VOUCHED_AT, vouched_at},
    },
    cookie::{self, read},
};

const FLASH: &str = "flash";

/// Requires a signed-in person. As `Result<SignedIn, Failure>`, it lets anonymous visitors through.
pub struct SignedIn(pub UserId);

impl FromRequestParts<App> for SignedIn {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        Ok(Self(cookie::person(app, parts).await?.ok_or(Code::Unauthenticated)?))
    }
}

/// Starts afresh under a new id, so that a cookie planted before sign-in is worth nothing after it.
pub(super) async fn begin(session: &Session, user: UserId) -> app::Result<()> {
    session.cycle_id().await.map_err(app::team::sessions::fault)?;
    session.clear().await;
    session.insert(USER, user).await.map_err(app::team::sessions::fault)
}

/// Begins a session for someone whom the sign-on provider, or the operator, vouched for at this time.
pub(super) async fn begin_vouched(session: &Session, user: UserId, at: Timestamp) -> app::Result<()> {
    begin(session, user).await?;
    session.insert(VOUCHED_AT, at).await.map_err(app::team::sessions::fault)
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
    let earlier = Session::new(id, Arc::new(Sessions::new(app)), None);
    match (user(&earlier).await?, vouched_at(&earlier).await?) {
        (Some(user), Some(at)) => begin_vouched(session, user, at).await,
        (Some(user), None) => begin(session, user).await,
        (None, _) => Ok(()),
    }
}

/// Keeps a half-filled form while its sender runs an errand on another page. It can hold prompts, so it is sealed.
pub(super) async fn park(app: &App, session: &Session, address: &str, form: &Form) -> app::Result<()> {
    let sealed = hex::encode(app.vault.seal(&form.encoded()));
    session.insert(address, sealed).await.map_err(app::team::sessions::fault)
}

/// Takes back the form that was parked under this address, if there is one.
pub(super) async fn unpark(app: &App, session: &Session, address: &str) -> app::Result<Option<Form>> {
    if session.get_value(address).await.map_err(app::team::sessions::fault)?.is_none() {
        return Ok(None);
    }
    let sealed: Option<String> = session.remove(address).await.map_err(app::team::sessions::fault)?;
    let encoded = sealed.and_then(|sealed| app.vault.unseal(&hex::decode(sealed).ok()?).ok());
    Ok(encoded.map(|encoded| Form::from_body(encoded.as_bytes())))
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
