//! Signing in and out.

use askama::Template;
use axum::{
    Router,
    extract::State,
    http::uri::PathAndQuery,
    routing::{get, post},
};
use tower_sessions::Session;

use super::{Form, Reply, extract::ClientAddress, redirect, render, session};
use crate::app::{App, accounts, sessions, setup};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/sign-in", get(sign_in_page).post(sign_in))
        .route("/sign-in/link", get(sign_in_by_link))
        .route("/sign-out", post(sign_out))
}

#[derive(Template)]
#[template(path = "account/sign_in.html")]
struct SignInPage {
    demo: bool,
    awaits_setup: bool,
    form: Form,
}

async fn sign_in_page(State(app): State<App>, form: Form) -> Reply {
    render(SignInPage { demo: app.settings.demo, awaits_setup: setup::is_pending(&app).await?, form })
}

async fn sign_in(State(app): State<App>, ClientAddress(address): ClientAddress, session: Session, form: Form) -> Reply {
    match accounts::sign_in(&app, form.get("email"), form.get("password"), address).await {
        Ok(user) => {
            session::begin(&session, user).await?;
            redirect(local(form.get("next")))
        }
        Err(error) => form.refused(error, |form| sign_in_page(State(app), form)).await,
    }
}

async fn sign_in_by_link(State(app): State<App>, session: Session, form: Form) -> Reply {
    session::begin(&session, accounts::sign_in_by_link(&app, form.get("token")).await?).await?;
    redirect("/")
}

async fn sign_out(session: Session) -> Reply {
    session.flush().await.map_err(sessions::fault)?;
    redirect("/sign-in")
}

/// Where to go after sign-in: only ever a path here. A browser reads `//host` and `/\host` as another site.
fn local(next: &str) -> &str {
    let ours = next.strip_prefix('/').is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_alphabetic()));
    if ours && next.is_ascii() && next.parse::<PathAndQuery>().is_ok() { next } else { "/" }
}
