//! An environment's home page.

use askama::Template;
use axum::{Router, extract::State, routing::get};
use switchproof_domain::releases::rollouts::RolloutState;

use super::{Frame, Reply, Urls, Visit, filters, redirect, render, session::SignedIn};
use crate::app::{
    App, Page,
    home::{self, Overview},
    releases::rollouts::{self, RolloutSummary},
    runs::Run,
    team::{
        keys::{self, Key},
        scopes,
    },
};

const WAITING_SHOWN: u32 = 6;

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
#[template(path = "home/welcome.html")]
struct WelcomePage {
    frame: Frame,
    overview: Overview,
    expiring_keys: Vec<Key>,
    rollout: Option<RolloutSummary>,
}

#[derive(Template)]
#[template(path = "home/overview.html")]
struct OverviewPage {
    frame: Frame,
    overview: Overview,
    waiting: Page<Run>,
    expiring_keys: Vec<Key>,
    rollout: Option<RolloutSummary>,
}

/// Shows the way to a first run, and after it how things stand.
async fn show(Visit { app, access, frame }: Visit) -> Reply {
    let overview = home::overview(&app, &access).await?;
    let rollout = rollouts::noteworthy(&app, &access).await?;
    let expiring_keys = keys::expiring(&app, &access).await?;
    if overview.runs.is_empty() {
        return render(WelcomePage { frame, overview, expiring_keys, rollout });
    }
    let waiting = home::undecided(&app, &access, frame.paging("waiting", WAITING_SHOWN)?).await?;
    render(OverviewPage { frame, overview, waiting, expiring_keys, rollout })
}
