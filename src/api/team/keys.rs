//! Management and runtime keys.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{KeyId, UserId},
    refusal::{Code, Refusal},
    require,
    team::{
        access::KeyKind,
        keys::{KeyState, Lifetime},
        permission::Permission,
    },
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::{
    api::framework::{
        input::{Json, Path, Query},
        operation::{Operation, delete, get, post},
    },
    app::{
        Access, App, Page, Paging, Result,
        team::keys::{self, CreatedKey, Key},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/keys", "keys.list", "key-list")
            .about("List keys, without their secrets. Working ones come first.")
            .to(list),
        post("/keys", "keys.create", "key-secret")
            .created()
            .about(
                "Make a key. Its secret is shown once. A calling key needs `members.manage`, and the new one holds \
                 no more than it, expires no later, and is revoked with it.",
            )
            .refuses(&[Code::ContentGrantRequired])
            .to(create),
        delete("/keys/{key}", "keys.revoke", "key")
            .about("Revoke a key. Every key and invitation that was made with it ends too. Any key may revoke itself.")
            .to(revoke),
    ]
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ApiKey {
    pub key_id: KeyId,
    pub kind: KeyKind,
    pub name: String,
    /// These are the secret's first characters.
    pub prefix: Option<String>,
    /// It never holds more of these than its maker does now.
    pub permissions: Vec<Permission>,
    pub state: KeyState,
    pub made_by: UserId,
    /// This is the key that made it, if one did.
    pub made_with: Option<KeyId>,
    pub created_at: Timestamp,
    /// This is null if it never expires.
    pub expires_at: Option<Timestamp>,
    pub last_used_at: Option<Timestamp>,
}

impl ApiKey {
    fn new(state: KeyState, key: Key) -> Self {
        let Key {
            id, kind, name, prefix, permissions, made_by, made_with, created_at, expires_at, last_used_at, ..
        } = key;
        let permissions = permissions.0.into_iter().collect();
        Self {
            key_id: id,
            kind,
            name,
            prefix,
            permissions,
            state,
            made_by,
            made_with,
            created_at,
            expires_at,
            last_used_at,
        }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewKey {
    kind: KeyKind,
    name: String,
    /// A management key needs at least one, and a runtime key takes none.
    #[serde(default)]
    permissions: Vec<Permission>,
    /// Left out, a management key lasts 90 days or until the calling key expires, and a runtime key never expires.
    expires_in_days: Option<i64>,
    #[serde(default)]
    never_expires: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KeySecret {
    pub key_id: KeyId,
    pub secret: String,
    pub expires_at: Option<Timestamp>,
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<ApiKey>> {
    Ok(keys::list(&app, &access, paging).await?.map(|listed| ApiKey::new(listed.state(app.now()), listed.key)))
}

async fn create(app: App, access: Access, Json(new): Json<NewKey>) -> Result<KeySecret> {
    let NewKey { kind, name, permissions, expires_in_days, never_expires } = new;
    let lifetime = match (expires_in_days, never_expires) {
        (None, false) => Lifetime::Proposed,
        (None, true) => Lifetime::Unlimited,
        (Some(days), false) => Lifetime::Days(days),
        (Some(_), true) => return Err(Refusal::invalid("Give expires_in_days or never_expires, not both.").into()),
    };
    require!(
        kind == KeyKind::Management || permissions.is_empty(),
        Refusal::invalid("A runtime key only sends live traffic, so it takes no permissions.").at("permissions")
    );
    let permissions = keys::chosen_permissions(kind, permissions)?;
    let CreatedKey { id, secret, expires_at } =
        keys::create_lasting(&app, &access, kind, &name, permissions, lifetime).await?;
    Ok(KeySecret { key_id: id, secret, expires_at })
}

async fn revoke(app: App, access: Access, Path((id,)): Path<(KeyId,)>) -> Result<ApiKey> {
    Ok(ApiKey::new(KeyState::Revoked, keys::revoke(&app, &access, id).await?))
}
