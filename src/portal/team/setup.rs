//! First-run set-up, reached by the one-time link that `serve` prints.

use askama::Template;
use axum::{Router, extract::State, routing::get};
use serde::Deserialize;
use switchproof_domain::{money::NanoUsd, team::account::LinkPurpose};
use tower_sessions::Session;

use super::sign_in::Link;
use crate::{
    app::{
        App,
        team::{
            accounts,
            setup::{
                FirstOwner, {self},
            },
        },
    },
    portal::{Dollars, Form, Query, Reply, Urls, compare, done, redirect, render, session},
};

pub const SUGGESTED_MONTHLY_BUDGET: &str = "50";

pub fn routes() -> Router<App> {
    Router::new().route("/setup", get(show).post(complete))
}

#[derive(Template)]
#[template(path = "account/setup.html")]
struct SetupPage {
    demo: bool,
    passwords: bool,
    form: Form,
}

async fn show(State(app): State<App>, Query(Link { token }): Query<Link>) -> Reply {
    page(app, Form::default().with("token", token).with("monthly_budget", SUGGESTED_MONTHLY_BUDGET)).await
}

async fn page(app: App, form: Form) -> Reply {
    accounts::check_link(&app, &form.parse::<Link>()?.token, LinkPurpose::Setup).await?;
    render(SetupPage { demo: app.settings.demo, passwords: !app.settings.single_sign_on_only, form })
}

#[derive(Deserialize)]
pub struct BudgetForm {
    pub monthly_budget: Dollars<NanoUsd>,
}

async fn complete(State(app): State<App>, session: Session, form: Form) -> Reply {
    let owner: FirstOwner = form.parse()?;
    let content_grant = owner.content_grant;
    let completing = async {
        let BudgetForm { monthly_budget: Dollars(monthly_budget) } = form.parse()?;
        setup::complete(&app, owner, monthly_budget).await
    };
    match completing.await {
        Ok((user, environment)) => {
            session::begin_vouched(&session, user, app.now()).await?;
            // Home says how to get the content grant, without which nothing can be compared.
            let urls = Urls(environment);
            if content_grant {
                done(compare::connect_first(urls), "Your account is ready.")
            } else {
                redirect(urls.home())
            }
        }
        Err(error) => form.refused(error, |form| page(app, form)).await,
    }
}
