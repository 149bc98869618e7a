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
    require,
    team::{
        access::{KeyKind, Permissions},
        permission::Permission,
    },
};

use crate::{
    app::{
        Access, App, Page, Paging,
        team::keys::{self, Listed},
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
}

impl KeysPage {
    fn has_suspended_keys(&self) -> bool {
        self.keys.items.iter().any(|listed| listed.key.suspended)
    }
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    render(KeysPage { frame, keys: keys::list(&app, &access, paging).await?, access })
}

#[derive(Template)]
#[template(path = "settings/new_key.html")]
struct NewKeyPage {
    frame: Frame,
    held: Permissions,
    form: Form,
}

/// Starts from reading only, without content.
async fn new(visit: Visit, query: Form) -> Reply {
    let reading = [Permission::ComparisonsRun, Permission::MetadataRead, Permission::CostRead];
    let form = query.or("kind", KeyKind::Management);
    new_page(visit, reading.into_iter().fold(form, |form, permission| form.with("permissions", permission))).await
}

async fn new_page(Visit { access, frame, .. }: Visit, form: Form) -> Reply {
    render(NewKeyPage { frame, held: Permissions::clone(&access), form })
}

#[derive(Deserialize)]
struct KeyForm {
    kind: KeyKind,
    name: String,
    #[serde(default)]
    permissions: Vec<Permission>,
}

#[derive(Template)]
#[template(path = "settings/key_made.html")]
struct KeyMadePage {
    frame: Frame,
    kind: KeyKind,
    secret: String,
    base_url: String,
}

/// Answers with the secret rather than redirecting, so that the secret is stored nowhere.
async fn create(visit: Visit, form: Form) -> Reply {
    let made = async {
        let KeyForm { kind, name, permissions } = form.parse()?;
        require!(
            kind == KeyKind::Runtime || !permissions.is_empty(),
            Refusal::invalid("Tick at least one permission.")
        );
        let permissions = Permissions(permissions.into_iter().collect());
        keys::create(&visit.app, &visit.access, kind, &name, permissions).await.map(|key| (kind, key.secret))
    };
    match made.await {
        Ok((kind, secret)) => {
            render(KeyMadePage { frame: visit.frame, kind, secret, base_url: visit.app.settings.public_url.clone() })
        }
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
