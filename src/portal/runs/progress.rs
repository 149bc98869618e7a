//! A run's address: its progress while it is going, and its results afterwards.

use askama::Template;
use axum::{
    Router,
    response::IntoResponse,
    routing::{get, post},
};
use switchproof_domain::{runs::state::Progress, text::grouped, timestamp::Timestamp};

use crate::{
    app::{
        self, App,
        runs::{self, Run, RunRef},
    },
    portal::{Frame, Path, Reply, Visit, filters, redirect, render, results},
    view::results::closing::Closing,
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons/{comparison}/runs/{run}", get(show))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/cancel", post(cancel))
}

#[derive(Template)]
#[template(path = "runs/progress.html")]
struct ProgressPage {
    frame: Frame,
    url: String,
    run: Run,
    progress: Progress,
    closing: Option<Closing>,
    now: Timestamp,
}

impl ProgressPage {
    fn answers_wanted(&self) -> String {
        let at_most = if self.run.plan.stop_early.is_some() { "at most " } else { "" };
        format!("of {at_most}{}", grouped(self.progress.cells_total))
    }
}

async fn show(visit: Visit, Path(at): Path<RunRef>) -> Reply {
    let run = runs::get(&visit.app, &visit.access, at).await?;
    let url = visit.frame.urls.run(&at.comparison, &at.run);
    match run.progress {
        Some(progress) => {
            let mut closing = None;
            if run.plan.stop_early.is_some() {
                let history = app::results::interval_history(&visit.app, &visit.access, at).await?;
                closing = Closing::new(&history, run.plan.rule.max_drop_points);
            }
            render(ProgressPage { now: visit.app.now(), frame: visit.frame, url, run, progress, closing })
        }
        None if visit.frame.partial && visit.frame.has_param("following") => {
            Ok([("hx-refresh", "true")].into_response())
        }
        None => results::page(visit, at).await,
    }
}

async fn cancel(Visit { app, access, frame }: Visit, Path(at): Path<RunRef>) -> Reply {
    runs::cancel(&app, &access, at).await?;
    redirect(frame.urls.run(&at.comparison, &at.run))
}
