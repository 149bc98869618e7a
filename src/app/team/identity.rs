//! Tells the holder of a key where it belongs and what it may do.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    refusal::{Code, Refusal},
    team::{
        access::{Credential, KeyKind},
        permission::Permission,
    },
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Result, Scope, access},
    store::team::keys,
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Identity {
    /// This says how records and the audit log name this caller.
    pub name: String,
    pub scope: Scope,
    pub environment_name: String,
    pub permissions: Vec<Permission>,
    /// This is null for a key that never expires.
    pub expires_at: Option<Timestamp>,
}

/// Enters the one environment that a management key belongs to.
pub async fn enter_with_key(app: &App, credential: Credential) -> Result<Access> {
    let Credential::Key(digest) = credential else {
        return Err(Refusal::new(Code::Unauthenticated, "This describes a management key, so send one.").into());
    };
    let mut tx = app.db.read().await?;
    let key = keys::find_active(&mut tx, KeyKind::Management, digest).await?.ok_or(Code::Unauthenticated)?;
    let access = access::enter_in(&mut tx, credential, key.environment_id).await?;
    access::admit(app, &mut tx, access).await
}

pub fn describe(access: &Access) -> Identity {
    Identity {
        name: access.name.clone(),
        scope: access.scope,
        environment_name: access.environment.name.clone(),
        permissions: access.0.iter().copied().collect(),
        expires_at: access.key.and_then(|key| key.expires_at),
    }
}
