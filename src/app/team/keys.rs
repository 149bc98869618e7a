//! Management and runtime keys.

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    id::KeyId,
    refusal::Refusal,
    require,
    team::{
        access::{Credential, KeyKind, Permissions},
        audit::AuditAction,
        keys::{EXPIRY_WARNING, Lifetime, lapsed_vouching},
        membership::require_may_revoke,
        permission::Permission,
    },
    text,
    timestamp::Timestamp,
};

pub use crate::store::team::keys::{Key, Listed};
use crate::{
    app::{Access, App, Page, Paging, Result, access},
    store::{
        Tx,
        team::{invitations, keys, scopes},
    },
    system::{new_id, new_token},
};

/// The kind and four of the 43 random characters are enough to recognise a key, and no help in guessing it.
const PREFIX_LENGTH: usize = 8;

/// A new key. This is the only time that its secret is seen.
pub struct CreatedKey {
    pub id: KeyId,
    pub secret: String,
    pub expires_at: Option<Timestamp>,
}

/// Makes a key that never expires.
pub async fn create(app: &App, access: &Access, kind: KeyKind, name: &str, asked: Permissions) -> Result<CreatedKey> {
    create_lasting(app, access, kind, name, asked, Lifetime::Unlimited).await
}

/// A key that a key makes belongs to the same person, so it shrinks and ends with what they hold.
pub async fn create_lasting(
    app: &App,
    access: &Access,
    kind: KeyKind,
    name: &str,
    asked: Permissions,
    lifetime: Lifetime,
) -> Result<CreatedKey> {
    let mut tx = app.db.write().await?;
    // The calling key may be revoked at this moment, and must not leave one behind.
    scopes::lock(&mut tx, access.scope.workspace).await?;
    let access = &access::enter_in(&mut tx, access.credential, access.env()).await?;
    let made_by = access.answerable_person()?;
    if access.key.is_some() {
        access.require(Permission::MembersManage)?;
    }
    let (mark, permissions) = match kind {
        KeyKind::Management => ("spm", asked),
        KeyKind::Runtime => {
            access.require(Permission::ConfigWrite)?;
            ("spr", Permissions::default())
        }
    };
    permissions.0.iter().try_for_each(|permission| access.require(*permission))?;
    let expires_at = lifetime.expiry(kind, app.now(), access.key.and_then(|key| key.expires_at))?;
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
        expires_at,
        made_with: access.key.map(|key| key.id),
    };
    keys::insert(&mut tx, &key).await?;
    scopes::move_serving_version(&mut tx).await?;
    let held = if key.permissions.0.is_empty() {
        String::new()
    } else {
        format!(" with {}", key.permissions.0.iter().join(", "))
    };
    let until = expires_at.map(|expiry| format!(", until {}", expiry.datetime().date())).unwrap_or_default();
    let summary = format!("Made the {kind} key “{}”{held}{until}", key.name);
    access.audit(app, &mut tx, AuditAction::KeyCreated, key.id, summary).await?;
    tx.commit().await?;
    Ok(CreatedKey { id: key.id, secret, expires_at })
}

/// Refuses a management key that could do nothing.
pub fn chosen_permissions(kind: KeyKind, chosen: Vec<Permission>) -> Result<Permissions, Refusal> {
    require!(kind == KeyKind::Runtime || !chosen.is_empty(), Refusal::invalid("Choose at least one permission."));
    Ok(Permissions(chosen.into_iter().collect()))
}

/// Lists the keys in use that expire soon, and that the caller can do something about.
pub async fn expiring(app: &App, access: &Access) -> Result<Vec<Key>> {
    let now = app.now();
    let mut soon = keys::expiring(&mut app.db.read().await?, access.env(), now, now + EXPIRY_WARNING).await?;
    soon.retain(|key| check_revocable(access, key).is_ok());
    Ok(soon)
}

pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Listed>> {
    access.require(Permission::MetadataRead)?;
    let lapsed = app.settings.single_sign_on_only.then(|| lapsed_vouching(app.now()));
    let mut page = keys::list(&mut app.db.read().await?, access.env(), app.now(), lapsed, paging).await?;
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

/// Also ends every key and invitation that was made with it, so that a leaked key leaves no way in behind.
pub async fn revoke(app: &App, access: &Access, id: KeyId) -> Result<Key> {
    let mut tx = app.db.write().await?;
    scopes::move_epoch(&mut tx, access.scope.workspace).await?;
    let key =
        keys::revoke(&mut tx, access.env(), id, app.now()).await?.ok_or_else(|| Refusal::not_found("working key"))?;
    check_revocable(access, &key)?;
    let mut ended = vec![key.clone()];
    while let Some(next) = ended.pop() {
        audit_revoked(app, access, &mut tx, &next).await?;
        invitations::delete_made_with(&mut tx, next.id).await?;
        ended.extend(keys::revoke_made_with(&mut tx, access.env(), next.id, app.now()).await?);
    }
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
    let is_own = match access.key {
        Some(calling) => calling.id == key.id || Some(calling.id) == key.made_with,
        None => access.credential == Credential::Person(key.made_by),
    };
    require_may_revoke(access, key.kind, is_own)
}

pub(super) async fn audit_revoked(app: &App, access: &Access, tx: &mut Tx, key: &Key) -> Result<()> {
    let summary = format!("Revoked the {} key “{}”", key.kind, key.name);
    access.audit_in(tx, key.environment_id, app.now(), AuditAction::KeyRevoked, key.id, &summary).await
}
