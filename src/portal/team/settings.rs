//! An environment's settings, and making further environments.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{limits, money::NanoUsd, team::membership::Level, text};

use super::setup::{BudgetForm, SUGGESTED_MONTHLY_BUDGET};
use crate::{
    app::{
        Access, App,
        team::scopes::{self, NewScope},
    },
    portal::{Dollars, Form, Frame, Reply, Urls, Visit, done, filters, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/settings", get(general))
        .route("/e/{env}/settings/names", post(rename))
        .route("/e/{env}/settings/sample-limit", post(set_sample_limit))
        .route("/e/{env}/settings/protection", post(set_protection))
        .route("/e/{env}/settings/environments", get(environments).post(create))
}

#[derive(Template)]
#[template(path = "settings/general.html")]
struct GeneralPage {
    frame: Frame,
    access: Access,
    form: Form,
}

async fn general(Visit { access, frame, .. }: Visit, form: Form) -> Reply {
    let mut form = form.or("sample_limit", access.environment.sample_limit);
    if let Some(place) = frame.place() {
        form = Level::ALL.iter().fold(form, |form, level| form.or(level.as_str(), place.name_of(*level)));
    }
    render(GeneralPage { frame, access, form })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NamesForm {
    workspace: String,
    application: String,
    gateway: String,
    environment: String,
}

async fn rename(visit: Visit, form: Form) -> Reply {
    let NamesForm { workspace, application, gateway, environment } = form.parse()?;
    let names = [
        (Level::Workspace, workspace.as_str()),
        (Level::Application, application.as_str()),
        (Level::Gateway, gateway.as_str()),
        (Level::Environment, environment.as_str()),
    ];
    match scopes::rename(&visit.app, &visit.access, &names).await {
        Ok(()) => done(visit.frame.urls.settings(), "The names are saved."),
        Err(error) => form.refused(error, |form| general(visit, form)).await,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SampleLimitForm {
    sample_limit: i64,
}

async fn set_sample_limit(visit: Visit, form: Form) -> Reply {
    // What is not a number is out of range too, and gets the sentence that names the range.
    let SampleLimitForm { sample_limit } = form.parse().unwrap_or_default();
    match scopes::set_sample_limit(&visit.app, &visit.access, sample_limit).await {
        Ok(()) => done(visit.frame.urls.settings(), "The sample limit is saved."),
        Err(error) => form.refused(error, |form| general(visit, form)).await,
    }
}

#[derive(Deserialize)]
struct ProtectionForm {
    protected: bool,
}

async fn set_protection(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    let ProtectionForm { protected } = form.parse()?;
    scopes::set_protected(&app, &access, protected).await?;
    done(
        frame.urls.settings(),
        format!("{} is {} protected.", frame.environment, if protected { "now" } else { "no longer" }),
    )
}

#[derive(Template)]
#[template(path = "settings/environments.html")]
struct EnvironmentsPage {
    frame: Frame,
    form: Form,
}

async fn environments(Visit { frame, .. }: Visit, form: Form) -> Reply {
    render(EnvironmentsPage {
        frame,
        form: form.or("level", Level::Environment).or("monthly_budget", SUGGESTED_MONTHLY_BUDGET),
    })
}

#[derive(Deserialize)]
struct ScopeForm {
    level: Level,
    name: String,
    #[serde(default)]
    content_grant: bool,
}

async fn create(visit: Visit, form: Form) -> Reply {
    let created = async {
        let ScopeForm { level, name, content_grant } = form.parse()?;
        let Dollars(monthly_budget) = match level {
            Level::Workspace => form.parse::<BudgetForm>()?.monthly_budget,
            _ => Dollars(NanoUsd::ZERO),
        };
        scopes::create(&visit.app, &visit.access, NewScope { level, name, monthly_budget, content_grant }).await
    };
    match created.await {
        Ok(environment) => {
            done(Urls(environment).home(), "This is your new environment. You are its only member so far.")
        }
        Err(error) => form.refused(error, |form| environments(visit, form)).await,
    }
}
