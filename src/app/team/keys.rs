//! Management and runtime keys.

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    id::KeyId,
    refusal::Refusal,
    team::{
        access::{Credential, KeyKind, Permissions},
        audit::AuditAction,
        membership::require_may_revoke,
        permission::Permission,
    },
    text,
};

pub use crate::store::team::keys::{Key, Listed};
use crate::{
    app::{Access, App, Page, Paging, Result},
    store::{
        Tx,
        team::{keys, scopes},
    },
    system::{new_id, new_token},
};

/// The kind and four of the 43 random characters are enough to recognise a key, and no help in guessing it.
const PREFIX_LENGTH: usize = 8;

/// A new key. This is the only time that its secret is seen.
pub struct CreatedKey {
    pub id: KeyId,
    pub secret: String,
}

pub async fn create(app: &App, access: &Access, kind: KeyKind, name: &str, asked: Permissions) -> Result<CreatedKey> {
    let made_by = access.person()?;
    let (mark, permissions) = match kind {
        KeyKind::Management => ("spm", asked),
        KeyKind::Runtime => {
            access.require(Permission::ConfigWrite)?;
            ("spr", Permissions::default())
        }
    };
    permissions.0.iter().try_for_each(|permission| access.require(*permission))?;
    let secret = format!("{mark}_{}", new_token());
    let key = Key {
        id: new_id(),
        environment_id: access.env(),
        kind,
        name: text::name("name", name)?,
        secret_digest: Digest::of(&secret),
        prefix: Some(secret[..PREFIX_LENGTH].to_owned()),
        last_used_at: None,
        permissions,
        made_by,
        created_at: app.now(),
        revoked_at: None,
        suspended: false,
    };
    let mut tx = app.db.write().await?;
    keys::insert(&mut tx, &key).await?;
    scopes::move_serving_version(&mut tx).await?;
    let held = if key.permissions.0.is_empty() {
        String::new()
    } else {
        format!(" with {}", key.permissions.0.iter().join(", "))
    };
    let summary = format!("Made the {kind} key “{}”{held}", key.name);
    access.audit(app, &mut tx, AuditAction::KeyCreated, key.id, summary).await?;
    tx.commit().await?;
    Ok(CreatedKey { id: key.id, secret })
}

pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Listed>> {
    access.require(Permission::MetadataRead)?;
    let mut page = keys::list(&mut app.db.read().await?, access.env(), paging).await?;
    for Listed { key, .. } in &mut page.items {
        key.last_used_at = key.last_used_at.max(app.key_uses.get(&key.secret_digest).map(|used| *used));
    }
    Ok(page)
}

/// Stores the uses that this node has noted. They wait in memory, so that no request waits for a write.
pub async fn store_uses(app: &App) -> Result<()> {
    // Rows are written in key order, so that two nodes cannot deadlock.
    let uses = app.key_uses.iter().map(|used| (*used.key(), *used.value())).sorted().collect_vec();
    if uses.is_empty() {
        return Ok(());
    }
    let mut tx = app.db.write().await?;
    for (key, at) in &uses {
        keys::record_use(&mut tx, *key, *at).await?;
    }
    tx.commit().await?;
    for (key, stored) in uses {
        app.key_uses.remove_if(&key, |_, latest| *latest == stored);
    }
    Ok(())
}

pub async fn revoke(app: &App, access: &Access, id: KeyId) -> Result<Key> {
    let mut tx = app.db.write().await?;
    scopes::move_epoch(&mut tx, access.scope.workspace).await?;
    let key =
        keys::revoke(&mut tx, access.env(), id, app.now()).await?.ok_or_else(|| Refusal::not_found("working key"))?;
    check_revocable(access, &key)?;
    audit_revoked(app, access, &mut tx, &key).await?;
    tx.commit().await?;
    Ok(key)
}

/// Lets a key that a restore suspended work again.
pub async fn reinstate(app: &App, access: &Access, id: KeyId) -> Result<Key> {
    let mut tx = access.lock_workspace(app, Permission::MembersManage).await?;
    let key = keys::reinstate(&mut tx, access.env(), id).await?.ok_or_else(|| Refusal::not_found("suspended key"))?;
    scopes::move_serving_version(&mut tx).await?;
    let summary = format!("Reinstated the {} key “{}”", key.kind, key.name);
    access.audit(app, &mut tx, AuditAction::KeyReinstated, key.id, summary).await?;
    tx.commit().await?;
    Ok(key)
}

pub fn check_revocable(access: &Access, key: &Key) -> Result<(), Refusal> {
    require_may_revoke(access, key.kind, access.credential == Credential::Person(key.made_by))
}

pub(super) async fn audit_revoked(app: &App, access: &Access, tx: &mut Tx, key: &Key) -> Result<()> {
    let summary = format!("Revoked the {} key “{}”", key.kind, key.name);
    access.audit_in(tx, key.environment_id, app.now(), AuditAction::KeyRevoked, key.id, &summary).await
}
