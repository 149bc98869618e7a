//! What the organization's owners do beyond the environment that they are in.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::id::{EnvironmentId, KeyId, UserId};

use crate::{
    app::{
        App,
        team::organization::{self, PersonAccess},
    },
    portal::{Form, Frame, Id, Reply, Urls, Visit, done, filters, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/settings/people/{user}", get(show))
        .route("/e/{env}/settings/people/{user}/remove", post(remove))
        .route("/e/{env}/settings/environments/{other}/join", post(join))
        .route("/e/{env}/settings/environments/{other}/retire", post(retire))
}

#[derive(Template)]
#[template(path = "settings/person.html")]
struct PersonPage {
    frame: Frame,
    form: Form,
    person: PersonAccess,
    is_me: bool,
}

/// Proposes to revoke the runtime keys that nobody else answers for.
async fn show(Visit { app, access, frame }: Visit, Id(user): Id<UserId>) -> Reply {
    let person = organization::person(&app, &access, user).await?;
    let form = person.runtime_keys.iter().filter(|key| key.theirs_alone).map(|key| ("revoke", key.id)).collect();
    render(PersonPage { frame, form, person, is_me: access.person()? == user })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RemovalForm {
    revoke: Vec<KeyId>,
}

async fn remove(Visit { app, access, frame }: Visit, Id(user): Id<UserId>, form: Form) -> Reply {
    let RemovalForm { revoke } = form.parse()?;
    let person = organization::remove_everywhere(&app, &access, user, &revoke).await?;
    done(frame.urls.environments(), format!("{} no longer belongs to any environment.", person.name))
}

async fn join(Visit { app, access, .. }: Visit, Id(environment): Id<EnvironmentId>) -> Reply {
    let place = organization::join(&app, &access, environment).await?;
    done(Urls(place.id).members(), format!("You are now an owner of {}.", place.name))
}

async fn retire(Visit { app, access, frame }: Visit, Id(environment): Id<EnvironmentId>) -> Reply {
    let place = organization::retire(&app, &access, environment).await?;
    let next = if environment == access.env() { "/".to_owned() } else { frame.urls.environments() };
    done(next, format!("{} is retired. Its records are kept.", place.name))
}
