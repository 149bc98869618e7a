//! Connections: the list, the form that adds or changes one, and each one's page.

use std::iter;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    id::ConnectionId,
    providers::{
        connection::{Dialect, Purpose},
        headers,
        wire::Preset,
    },
    team::permission::Permission,
};

use crate::{
    app::{
        App, Page, Paging,
        providers::{
            connections::{self, ConnectionChange, ConnectionGrants, NewConnection},
            views::ConnectionView,
        },
    },
    portal::{Form, Frame, Id, Query, Reply, Saved, Visit, compare, done, filters, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/connections", get(list))
        .route("/e/{env}/connections/new", get(new).post(create))
        .route("/e/{env}/connections/{conn}", get(show))
        .route("/e/{env}/connections/{conn}/edit", get(edit).post(update))
        .route("/e/{env}/connections/{conn}/grants", post(set_grants))
}

#[derive(Template)]
#[template(path = "connections/list.html")]
struct ListPage {
    frame: Frame,
    page: Page<ConnectionView>,
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    render(ListPage { page: connections::list(&app, &access, paging).await?, frame })
}

#[derive(Template)]
#[template(path = "connections/new.html")]
struct NewPage {
    frame: Frame,
    form: Form,
    dialect: Dialect,
    preset: Preset,
}

/// On the way to a comparison, a connection is offered with every grant that the way can need.
async fn new(visit: Visit, mut form: Form) -> Reply {
    let offered = if visit.frame.has_param(compare::RETURN) { Purpose::ALL } else { &[] };
    for purpose in offered {
        form = form.with("grants", purpose);
    }
    new_page(visit, form).await
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProviderChoice {
    dialect: Option<Dialect>,
}

async fn new_page(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    access.require(Permission::ConfigWrite)?;
    let ProviderChoice { dialect } = form.parse().unwrap_or_default();
    let dialect = dialect.unwrap_or(Dialect::Openai);
    let preset = dialect.preset();
    let existing = connections::list_with_archived(&app, &access, Paging::ALL).await?.items;
    let numbered = (2..).map(|number| format!("{} {number}", preset.label));
    let mut names = iter::once(preset.label.to_owned()).chain(numbered);
    let name = names.find(|name| existing.iter().all(|other| other.name != *name)).unwrap_or_default();
    render(NewPage { frame, form: form.or("name", name).or("base_url", preset.base_url), dialect, preset })
}

#[derive(Deserialize)]
struct GrantsForm {
    #[serde(default)]
    grants: Vec<Purpose>,
    #[serde(default)]
    accept_outage: bool,
}

#[derive(Deserialize)]
struct NewForm {
    name: String,
    dialect: Dialect,
    #[serde(default)]
    base_url: String,
    secret: Option<String>,
    #[serde(default)]
    secret_headers: String,
    #[serde(default)]
    grants: Vec<Purpose>,
}

async fn create(visit: Visit, form: Form) -> Reply {
    let adding = async {
        let NewForm { name, dialect, base_url, secret, secret_headers, grants } = form.parse()?;
        let secret_headers = headers::from_lines(&secret_headers)?;
        let new = NewConnection { name, dialect, base_url, secret, secret_headers, grants };
        connections::create(&visit.app, &visit.access, new).await
    };
    match adding.await {
        Ok(ConnectionView { connection_id: id, .. }) => {
            done(compare::way_back(&visit.frame, id).unwrap_or(visit.frame.urls.models(&id)), "Connection added.")
        }
        Err(error) => form.refused(error, |form| new_page(visit, form)).await,
    }
}

#[derive(Template)]
#[template(path = "connections/show.html")]
struct ShowPage {
    frame: Frame,
    form: Form,
    connection: ConnectionView,
}

fn saved_grants(connection: &ConnectionView) -> Saved {
    Saved::new(Form::default()).checkboxes("grants", &connection.grants)
}

async fn show(visit: Visit, Id(id): Id<ConnectionId>) -> Reply {
    let connection = connections::get(&visit.app, &visit.access, id).await?;
    let form = saved_grants(&connection).form();
    render(ShowPage { frame: visit.frame, form, connection })
}

async fn set_grants(Visit { app, access, frame }: Visit, Id(id): Id<ConnectionId>, mut form: Form) -> Reply {
    let connection = connections::get(&app, &access, id).await?;
    let saving = async {
        form.catch_up(&saved_grants(&connection))?;
        let GrantsForm { grants, accept_outage } = form.parse()?;
        connections::set_grants(&app, &access, id, ConnectionGrants { grants, accept_outage }).await
    };
    match saving.await {
        Ok(_) => done(frame.urls.connection(&id), "Grants saved."),
        Err(error) => form.refused(error, async |form| render(ShowPage { frame, form, connection })).await,
    }
}

#[derive(Template)]
#[template(path = "connections/edit.html")]
struct EditPage {
    frame: Frame,
    form: Form,
    connection: ConnectionView,
}

fn saved(ConnectionView { name, dialect, base_url, .. }: &ConnectionView) -> Saved {
    Saved::new(Form::default().with("name", name).with("dialect", dialect).with("base_url", base_url))
}

async fn edit(visit: Visit, Id(id): Id<ConnectionId>) -> Reply {
    edit_page(visit, id, Form::default()).await
}

async fn edit_page(Visit { app, access, frame }: Visit, id: ConnectionId, form: Form) -> Reply {
    access.require(Permission::ConfigWrite)?;
    let connection = connections::get(&app, &access, id).await?;
    let form = saved(&connection).form_or(&form);
    render(EditPage { frame, form, connection })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ConnectionForm {
    name: String,
    dialect: Option<Dialect>,
    base_url: String,
    secret: Option<String>,
    remove_secret: bool,
    secret_headers: String,
    remove_headers: bool,
    accept_outage: bool,
}

async fn update(visit: Visit, Id(id): Id<ConnectionId>, mut form: Form) -> Reply {
    let saving = async {
        form.catch_up(&saved(&connections::get(&visit.app, &visit.access, id).await?))?;
        let ConnectionForm {
            name,
            dialect,
            base_url,
            secret,
            remove_secret,
            secret_headers,
            remove_headers,
            accept_outage,
        } = form.parse()?;
        // A blank key field keeps the stored key; only the checkbox removes it.
        let secret = secret.or(remove_secret.then(String::new));
        let secret_headers =
            Some(headers::from_lines(&secret_headers)?).filter(|typed| remove_headers || !typed.is_empty());
        let change = ConnectionChange {
            name: Some(name),
            dialect,
            base_url: Some(base_url),
            secret,
            secret_headers,
            accept_outage,
        };
        connections::update(&visit.app, &visit.access, id, change).await
    };
    match saving.await {
        Ok(_) => {
            done(compare::way_back(&visit.frame, id).unwrap_or(visit.frame.urls.connection(&id)), "Connection saved.")
        }
        Err(error) => form.refused(error, |form| edit_page(visit, id, form)).await,
    }
}
