//! Management and runtime keys.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    id::KeyId,
    refusal::Refusal,
    team::{
        access::{KeyKind, Permissions},
        keys::{EXPIRY_WARNING, KeyState, Lifetime, PROPOSED_MANAGEMENT_DAYS},
        permission::Permission,
    },
    timestamp::Timestamp,
};

use crate::{
    app::{
        Access, App, Page, Paging,
        team::keys::{self, CreatedKey, Key, Listed},
    },
    portal::{Form, Frame, Id, Query, Reply, Visit, done, filters, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/settings/keys", get(list).post(create))
        .route("/e/{env}/settings/keys/new", get(new))
        .route("/e/{env}/settings/keys/{key}/revoke", post(revoke))
        .route("/e/{env}/settings/keys/{key}/reinstate", post(reinstate))
}

#[derive(Template)]
#[template(path = "settings/keys.html")]
struct KeysPage {
    frame: Frame,
    access: Access,
    keys: Page<Listed>,
    now: Timestamp,
}

impl KeysPage {
    fn has_suspended_keys(&self) -> bool {
        self.keys.items.iter().any(|listed| self.state(&listed.key) == KeyState::Suspended)
    }

    fn state(&self, key: &Key) -> KeyState {
        key.state(self.now)
    }

    fn expires_soon(&self, key: &Key) -> bool {
        self.state(key) == KeyState::Working && key.expires_at.is_some_and(|expiry| expiry <= self.now + EXPIRY_WARNING)
    }
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    render(KeysPage { frame, keys: keys::list(&app, &access, paging).await?, access, now: app.now() })
}

#[derive(Template)]
#[template(path = "settings/new_key.html")]
struct NewKeyPage {
    frame: Frame,
    held: Permissions,
    form: Form,
    proposal: String,
}

/// Starts from reading only, without content.
async fn new(visit: Visit, query: Form) -> Reply {
    let reading = [Permission::ComparisonsRun, Permission::MetadataRead, Permission::CostRead];
    let form = query.or("kind", KeyKind::Management);
    new_page(visit, reading.into_iter().fold(form, |form, permission| form.with("permissions", permission))).await
}

async fn new_page(Visit { access, frame, .. }: Visit, form: Form) -> Reply {
    let proposal = format!("After {PROPOSED_MANAGEMENT_DAYS} days for a management key, never for a runtime key");
    render(NewKeyPage { frame, held: Permissions::clone(&access), form, proposal })
}

#[derive(Deserialize)]
struct KeyForm {
    kind: KeyKind,
    name: String,
    #[serde(default)]
    permissions: Vec<Permission>,
    #[serde(default)]
    expires_in_days: String,
}

fn lifetime(chosen: &str) -> Result<Lifetime, Refusal> {
    match chosen {
        "" => Ok(Lifetime::Proposed),
        "never" => Ok(Lifetime::Unlimited),
        days => days
            .parse()
            .map(Lifetime::Days)
            .map_err(|_| Refusal::invalid("Choose when it expires.").at("expires_in_days")),
    }
}

#[derive(Template)]
#[template(path = "settings/key_made.html")]
struct KeyMadePage {
    frame: Frame,
    kind: KeyKind,
    secret: String,
    expires_at: Option<Timestamp>,
    base_url: String,
}

/// Answers with the secret rather than redirecting, so that the secret is stored nowhere.
async fn create(visit: Visit, form: Form) -> Reply {
    let made = async {
        let KeyForm { kind, name, permissions, expires_in_days } = form.parse()?;
        let (permissions, lifetime) = (keys::chosen_permissions(kind, permissions)?, lifetime(&expires_in_days)?);
        keys::create_lasting(&visit.app, &visit.access, kind, &name, permissions, lifetime).await.map(|key| (kind, key))
    };
    match made.await {
        Ok((kind, CreatedKey { secret, expires_at, .. })) => render(KeyMadePage {
            frame: visit.frame,
            kind,
            secret,
            expires_at,
            base_url: visit.app.settings.public_url.clone(),
        }),
        Err(error) => form.refused(error, |form| new_page(visit, form)).await,
    }
}

async fn revoke(Visit { app, access, frame }: Visit, Id(id): Id<KeyId>) -> Reply {
    let key = keys::revoke(&app, &access, id).await?;
    done(frame.urls.keys(), format!("The key “{}” is revoked.", key.name))
}

async fn reinstate(Visit { app, access, frame }: Visit, Id(id): Id<KeyId>) -> Reply {
    let key = keys::reinstate(&app, &access, id).await?;
    done(frame.urls.keys(), format!("The key “{}” works again.", key.name))
}
