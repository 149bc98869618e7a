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
        Access, App, Page,
        team::{
            organization::{self, EnvironmentPeople},
            scopes::{self, NewScope, Place},
        },
    },
    portal::{Dollars, Form, Frame, Reply, Saved, Urls, Visit, done, filters, render},
};

const ENVIRONMENTS_PER_PAGE: u32 = 20;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/settings", get(show))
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
    limit_form: Form,
    names_form: Form,
}

fn saved_limit(access: &Access) -> Saved {
    Saved::new(Form::default().with("sample_limit", access.environment.sample_limit))
}

fn saved_names(frame: &Frame) -> Saved {
    let name = |level: &Level| frame.place().map(|place| (*level, place.name_of(*level)));
    Saved::new(Level::ALL.iter().filter_map(name).collect())
}

async fn show(visit: Visit) -> Reply {
    general(visit, Form::default()).await
}

async fn general(Visit { access, frame, .. }: Visit, form: Form) -> Reply {
    let limit_form = saved_limit(&access).form_or(&form);
    let names_form = saved_names(&frame).form_or(&form);
    render(GeneralPage { frame, access, form, limit_form, names_form })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NamesForm {
    workspace: String,
    application: String,
    gateway: String,
    environment: String,
}

async fn rename(visit: Visit, mut form: Form) -> Reply {
    let saving = async {
        form.catch_up(&saved_names(&visit.frame))?;
        let NamesForm { workspace, application, gateway, environment } = form.parse()?;
        let names = [
            (Level::Workspace, workspace.as_str()),
            (Level::Application, application.as_str()),
            (Level::Gateway, gateway.as_str()),
            (Level::Environment, environment.as_str()),
        ];
        scopes::rename(&visit.app, &visit.access, &names).await
    };
    match saving.await {
        Ok(()) => done(visit.frame.urls.settings(), "The names are saved."),
        Err(error) => form.refused(error, |form| general(visit, form)).await,
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SampleLimitForm {
    sample_limit: i64,
}

async fn set_sample_limit(visit: Visit, mut form: Form) -> Reply {
    let saving = async {
        form.catch_up(&saved_limit(&visit.access))?;
        // What is not a number is out of range too, and gets the sentence that names the range.
        let SampleLimitForm { sample_limit } = form.parse().unwrap_or_default();
        scopes::set_sample_limit(&visit.app, &visit.access, sample_limit).await
    };
    match saving.await {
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
        format!("{} is {} protected.", frame.environment, if protected { "now" } else { "not" }),
    )
}

#[derive(Template)]
#[template(path = "settings/environments.html")]
struct EnvironmentsPage {
    frame: Frame,
    /// Only the organization's owners see these.
    all: Option<Page<EnvironmentPeople>>,
    form: Form,
}

impl EnvironmentsPage {
    fn belongs_to(&self, place: &Place) -> bool {
        self.frame.places.iter().any(|own| own.id == place.id)
    }
}

async fn environments(Visit { app, access, frame }: Visit, form: Form) -> Reply {
    let mut all = None;
    if organization::is_owner(&app, &access).await? {
        all = Some(organization::environments(&app, &access, frame.paging("cursor", ENVIRONMENTS_PER_PAGE)?).await?);
    }
    let form = form.or("level", Level::Environment).or("monthly_budget", SUGGESTED_MONTHLY_BUDGET);
    render(EnvironmentsPage { frame, form, all })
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
