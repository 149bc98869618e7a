//! Sessions, kept in our own database so that any node knows them and all of one person's can be ended.

use std::fmt;

use async_trait::async_trait;
use switchproof_domain::{
    digest::Digest, id::UserId, refusal::Code, team::account::VOUCHED_LIFETIME, text::to_json, timestamp::Timestamp,
};
use tower_sessions::{
    Session, SessionStore,
    session::{self, Id, Record},
    session_store,
};

use crate::{
    app::{App, Error, Result},
    store::{Db, team::sessions},
    system::Clock,
};

/// The key under which a session holds its person.
pub const USER: &str = "user";
/// The key under which it holds when the sign-on provider, or the operator, vouched for that person.
pub const VOUCHED_AT: &str = "vouched_at";

/// Returns who is signed in. Where only single sign-on is allowed, that takes a recent word from the provider, which
/// neither activity nor the provider's silence extends.
pub async fn person(app: &App, session: &Session) -> Result<Option<UserId>> {
    if app.settings.single_sign_on_only && !vouched_at(session).await?.is_some_and(|at| is_recent(app, at)) {
        return Ok(None);
    }
    session.get(USER).await.map_err(fault)
}

/// Returns whether a session needs only to go through the provider again.
pub async fn has_lapsed(app: &App, session: &Session) -> Result<bool> {
    Ok(app.settings.single_sign_on_only && vouched_at(session).await?.is_some_and(|at| !is_recent(app, at)))
}

pub async fn vouched_at(session: &Session) -> Result<Option<Timestamp>> {
    session.get(VOUCHED_AT).await.map_err(fault)
}

fn is_recent(app: &App, vouched_at: Timestamp) -> bool {
    app.now() < vouched_at + VOUCHED_LIFETIME
}

#[derive(Clone)]
pub struct Sessions(Db);

impl Sessions {
    pub fn new(app: &App) -> Self {
        Self(app.db.clone())
    }
}

impl fmt::Debug for Sessions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Sessions")
    }
}

/// Expiry follows the system's clock, as the cookie's does, and not the one that the demo shifts.
#[async_trait]
impl SessionStore for Sessions {
    async fn create(&self, record: &mut Record) -> session_store::Result<()> {
        let mut tx = self.0.write().await.map_err(backend_error)?;
        sessions::delete_expired(&mut tx, Clock::default().now()).await.map_err(backend_error)?;
        sessions::insert(&mut tx, &row(record)).await.map_err(backend_error)?;
        tx.commit().await.map_err(backend_error)
    }

    /// Never inserts, so a request in flight cannot bring an ended session back.
    async fn save(&self, record: &Record) -> session_store::Result<()> {
        let mut tx = self.0.write().await.map_err(backend_error)?;
        sessions::update(&mut tx, &row(record)).await.map_err(backend_error)?;
        tx.commit().await.map_err(backend_error)
    }

    async fn load(&self, id: &Id) -> session_store::Result<Option<Record>> {
        let mut tx = self.0.read().await.map_err(backend_error)?;
        let Some(row) = sessions::find(&mut tx, digest(id), Clock::default().now()).await.map_err(backend_error)?
        else {
            return Ok(None);
        };
        let data = serde_json::from_str(&row.data).map_err(|error| session_store::Error::Decode(error.to_string()))?;
        Ok(Some(Record { id: *id, data, expiry_date: row.expires_at.datetime() }))
    }

    async fn delete(&self, id: &Id) -> session_store::Result<()> {
        let mut tx = self.0.write().await.map_err(backend_error)?;
        sessions::delete(&mut tx, digest(id)).await.map_err(backend_error)?;
        tx.commit().await.map_err(backend_error)
    }
}

/// Signs a person out on every device.
pub async fn end_all(app: &App, user: UserId) -> Result<()> {
    let mut tx = app.db.write().await?;
    sessions::delete_for_user(&mut tx, user).await?;
    Ok(tx.commit().await?)
}

/// Says what a failed read or write of a session means to its caller.
pub fn fault(error: session::Error) -> Error {
    match error {
        session::Error::Store(session_store::Error::Backend(_)) => Code::StorageUnavailable.into(),
        error => Error::Internal(error.into()),
    }
}

fn backend_error(error: sqlx::Error) -> session_store::Error {
    tracing::error!(%error, "the session store failed");
    session_store::Error::Backend(error.to_string())
}

fn digest(id: &Id) -> Digest {
    Digest::of(id.0.to_le_bytes())
}

fn row(record: &Record) -> sessions::Session {
    sessions::Session {
        id_digest: digest(&record.id),
        user_id: record.data.get(USER).and_then(|user| user.as_str()?.parse().ok()),
        data: to_json(&record.data),
        expires_at: record.expiry_date.into(),
    }
}
