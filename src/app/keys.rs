//! Management and runtime keys.

use switchproof_domain::{
    access::{Credential, KeyKind, Permission, Permissions},
    audit::AuditAction,
    digest::Digest,
    id::KeyId,
    refusal::{Code, Refusal},
    text,
};

use super::{Access, App, Result};
use crate::{
    store::{keys, scopes},
    system::{new_id, new_token},
};

/// The only time that the secret is seen.
pub struct CreatedKey {
    pub id: KeyId,
    pub secret: String,
}

pub async fn create(app: &App, access: &Access, kind: KeyKind, name: &str, asked: Permissions) -> Result<CreatedKey> {
    let Credential::Person(made_by) = access.credential else {
        return Err(Refusal::new(Code::PermissionDenied, "Only a signed-in person can make a key.").into());
    };
    let (prefix, permissions) = match kind {
        KeyKind::Management => ("spm", asked),
        KeyKind::Runtime => access.require(Permission::ConfigWrite).map(|()| ("spr", Permissions::default()))?,
    };
    permissions.0.iter().try_for_each(|permission| access.require(*permission))?;
    let secret = format!("{prefix}_{}", new_token());
    let key = keys::Key {
        id: new_id(),
        environment_id: access.env(),
        kind,
        name: text::name("name", name)?,
        secret_digest: Digest::of(&secret),
        permissions,
        made_by,
        created_at: app.now(),
        revoked_at: None,
    };
    let mut tx = app.db.write().await?;
    keys::insert(&mut tx, &key).await?;
    scopes::move_serving_version(&mut tx).await?;
    access.audit(app, &mut tx, AuditAction::KeyCreated, key.id, format!("Made the {kind} key “{}”", key.name)).await?;
    tx.commit().await?;
    Ok(CreatedKey { id: key.id, secret })
}
