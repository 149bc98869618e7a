//! A person's own account page.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use tower_sessions::Session;

use crate::{
    app::{
        App,
        team::{
            accounts::{self, Profile},
            sessions,
        },
    },
    portal::{Form, Frame, Reply, Saved, Visit, done, extract::ClientAddress, redirect, render, session},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/account", get(show).post(rename))
        .route("/e/{env}/account/password", post(change_password))
        .route("/e/{env}/account/sign-out-everywhere", post(sign_out_everywhere))
}

#[derive(Template)]
#[template(path = "account/show.html")]
struct AccountPage {
    frame: Frame,
    profile: Profile,
    form: Form,
    name_form: Form,
}

fn saved(profile: &Profile) -> Saved {
    Saved::new(Form::default().with("name", &profile.name))
}

async fn show(visit: Visit) -> Reply {
    page(visit, Form::default()).await
}

async fn page(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    let profile = accounts::profile(&app, access.person()?).await?;
    render(AccountPage { frame, name_form: saved(&profile).form_or(&form), form, profile })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NameForm {
    name: String,
}

async fn rename(visit: Visit, mut form: Form) -> Reply {
    let saving = async {
        form.catch_up(&saved(&accounts::profile(&visit.app, visit.frame.user).await?))?;
        let NameForm { name } = form.parse()?;
        accounts::rename(&visit.app, visit.frame.user, &name).await
    };
    match saving.await {
        Ok(()) => done(visit.frame.urls.account(), "Your name is saved."),
        Err(error) => form.refused(error, |form| page(visit, form)).await,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PasswordForm {
    current_password: String,
    password: String,
}

async fn change_password(visit: Visit, ClientAddress(address): ClientAddress, session: Session, form: Form) -> Reply {
    let user = visit.access.person()?;
    let PasswordForm { current_password, password } = form.parse()?;
    match accounts::change_password(&visit.app, user, &current_password, &password, address).await {
        Ok(()) => {
            session::begin(&session, user).await?;
            done(visit.frame.urls.account(), "Your password is changed, and your other devices are signed out.")
        }
        Err(error) => form.refused(error, |form| page(visit, form)).await,
    }
}

async fn sign_out_everywhere(Visit { app, access, .. }: Visit, session: Session) -> Reply {
    sessions::end_all(&app, access.person()?).await?;
    session.flush().await.map_err(sessions::fault)?;
    redirect("/sign-in")
}
