//! An environment's home page.

use askama::Template;
use axum::{Router, extract::State, routing::get};
use switchproof_domain::id::UserId;

use super::{Frame, Reply, Urls, Visit, filters, redirect, render, session::SignedIn};
use crate::app::{
    App,
    home::{self, Overview},
    scopes,
};

pub fn routes() -> Router<App> {
    Router::new().route("/", get(start)).route("/e/{env}", get(show))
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
#[template(path = "home/checklist.html")]
struct ChecklistPage {
    frame: Frame,
    steps: [Step; 6],
    me: UserId,
}

#[derive(Template)]
#[template(path = "home/overview.html")]
struct OverviewPage {
    frame: Frame,
    overview: Overview,
}

/// A checklist until the first run, and how things stand after it.
async fn show(Visit { app, access, frame }: Visit) -> Reply {
    let overview = home::overview(&app, &access).await?;
    match overview.runs.is_empty() {
        true => render(ChecklistPage { steps: steps(frame.urls, &overview), me: access.person()?, frame }),
        false => render(OverviewPage { frame, overview }),
    }
}

struct Step {
    title: &'static str,
    detail: &'static str,
    action: &'static str,
    href: String,
    done: bool,
}

impl ChecklistPage {
    fn done(&self) -> usize {
        self.steps.iter().filter(|step| step.done).count()
    }

    fn is_next(&self, step: &Step) -> bool {
        self.steps.iter().find(|step| !step.done).is_some_and(|next| next.title == step.title)
    }
}

fn steps(urls: Urls, Overview { readiness: ready, live, .. }: &Overview) -> [Step; 6] {
    [
        Step {
            title: "Connect a provider",
            detail: "An API key for OpenAI, Anthropic, Gemini or another provider, or the address of a local model.",
            action: "Connect",
            href: urls.to("/connections/new"),
            done: ready.connection.is_some(),
        },
        Step {
            title: "Confirm prices",
            detail: "For the model that you use today and the cheaper one. Well-known prices are filled in for you.",
            action: "Confirm prices",
            href: ready.connection.map_or(urls.connections(), |id| format!("{}/models", urls.connection(&id))),
            done: ready.has_prices,
        },
        Step {
            title: "Apply a first release",
            detail: "The model and prompt that you use today. Every comparison takes what is live as its baseline.",
            action: "Configure",
            href: urls.configuration(),
            done: live.is_some(),
        },
        Step {
            title: "Add test cases",
            detail: "Inputs with their expected answers, from a spreadsheet or typed in. Twenty make a good start.",
            action: "Import a file",
            href: urls.to("/cases/import"),
            done: ready.has_cases,
        },
        Step {
            title: "Save a draft",
            detail: "The cheaper configuration that you are considering. Saving it changes nothing live.",
            action: "Write the draft",
            href: urls.to("/configuration/new"),
            done: ready.has_candidate,
        },
        Step {
            title: "Run a comparison",
            detail: "Set your bar. You see the most that it can cost before anything is sent.",
            action: "Compare",
            href: ready.comparison.map_or(urls.to("/comparisons/new"), |id| urls.comparison(&id)),
            done: false,
        },
    ]
}
