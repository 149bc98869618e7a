//! An environment's home page.

use askama::Template;
use axum::{Router, extract::State, routing::get};

use super::{Frame, Reply, Urls, Visit, redirect, render, session::SignedIn};
use crate::app::{App, scopes};

pub fn routes() -> Router<App> {
    Router::new().route("/", get(start)).route("/e/{env}", get(home))
}

#[derive(Template)]
#[template(path = "account/nowhere.html")]
struct NowherePage {
    demo: bool,
}

async fn start(State(app): State<App>, SignedIn(user): SignedIn) -> Reply {
    match scopes::places(&app, user).await?.first() {
        Some(place) => redirect(Urls(place.id).home()),
        None => render(NowherePage { demo: app.settings.demo }),
    }
}

#[derive(Template)]
#[template(path = "home.html")]
struct HomePage {
    frame: Frame,
}

async fn home(Visit { frame, .. }: Visit) -> Reply {
    render(HomePage { frame })
}
