//! First-run set-up, reached by the one-time link that `serve` prints.

use askama::Template;
use axum::{Router, extract::State, routing::get};
use switchproof_domain::team::account::LinkPurpose;
use tower_sessions::Session;

use crate::{
    app::{
        App,
        team::{accounts, setup},
    },
    portal::{Form, Reply, Urls, first_steps, redirect, render, session},
};

pub const SUGGESTED_MONTHLY_BUDGET: &str = "50";

pub fn routes() -> Router<App> {
    Router::new().route("/setup", get(show).post(complete))
}

#[derive(Template)]
#[template(path = "account/setup.html")]
struct SetupPage {
    demo: bool,
    form: Form,
}

async fn show(State(app): State<App>, form: Form) -> Reply {
    page(app, Form::default().with("token", form.get("token")).with("monthly_budget", SUGGESTED_MONTHLY_BUDGET)).await
}

async fn page(app: App, form: Form) -> Reply {
    accounts::check_link(&app, form.get("token"), LinkPurpose::Setup).await?;
    render(SetupPage { demo: app.settings.demo, form })
}

async fn complete(State(app): State<App>, session: Session, form: Form) -> Reply {
    match async { setup::complete(&app, form.parse()?, form.value("monthly_budget")?).await }.await {
        Ok((user, environment)) => {
            session::begin(&session, user).await?;
            // Home says how to get the content grant, without which the last step cannot be taken.
            let urls = Urls(environment);
            if form.has("content_grant", true) { first_steps::begin(urls) } else { redirect(urls.home()) }
        }
        Err(error) => form.refused(error, |form| page(app, form)).await,
    }
}
