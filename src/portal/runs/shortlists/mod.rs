//! A shortlist's page: its progress while it is going, and its answer afterwards.

mod chart;
pub mod form;
mod preflight;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    id::RunId,
    money::{MicroUsd, NanoUsd},
    runs::shortlists::course::{Goal, ShortlistState},
};

use self::chart::Chart;
use crate::{
    app::{
        App,
        runs::shortlists::{
            self, Shortlist, ShortlistRef,
            rounds::{self, ContinueShortlist},
        },
    },
    portal::{Dollars, Form, Frame, Path, Reply, Visit, filters, redirect, render},
    view::results::shortlist as words,
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons/{comparison}/shortlists/new", get(form::open).post(form::submit))
        .route("/e/{env}/comparisons/{comparison}/shortlists/preflight", get(preflight::show))
        .route("/e/{env}/comparisons/{comparison}/shortlists/drop-parameters", post(preflight::drop_parameters))
        .route("/e/{env}/comparisons/{comparison}/shortlists", post(preflight::start))
        .route("/e/{env}/comparisons/{comparison}/shortlists/{shortlist}", get(show))
        .route("/e/{env}/comparisons/{comparison}/shortlists/{shortlist}/resume", post(resume))
        .route("/e/{env}/comparisons/{comparison}/shortlists/{shortlist}/cancel", post(cancel))
}

#[derive(Template)]
#[template(path = "shortlists/page.html")]
struct ShortlistPage {
    frame: Frame,
    form: Form,
    url: String,
    chart: Option<Chart>,
    shortlist: Shortlist,
}

impl ShortlistPage {
    fn run_url(&self, run: &RunId) -> String {
        self.frame.urls.run(&self.shortlist.comparison_id, run)
    }

    /// Returns the words of the button that goes on with the shortlist, if this reader can and anything is left.
    fn way_on(&self) -> Option<&'static str> {
        let goal = self.shortlist.goal_if_continued.filter(|_| self.frame.can_test() && self.frame.can_read_content());
        goal.map(|goal| if goal == Goal::EveryCandidate { "Try the rest" } else { "Continue" })
    }

    fn asks_for_a_ceiling(&self) -> bool {
        self.shortlist.state == ShortlistState::CeilingReached || self.form.refusal().is_some()
    }
}

async fn show(visit: Visit, Path(at): Path<ShortlistRef>) -> Reply {
    page(visit, at, Form::default()).await
}

async fn page(Visit { app, access, frame }: Visit, at: ShortlistRef, mut form: Form) -> Reply {
    let shortlist = shortlists::get(&app, &access, at).await?;
    if let Some(ceiling) = shortlist.spend.map(|spend| spend.ceiling_micro_usd.nano()) {
        let is_used_up = shortlist.state == ShortlistState::CeilingReached;
        form = form.or("ceiling", if is_used_up { NanoUsd(ceiling.0 * 2) } else { ceiling }.plain());
    }
    let url = frame.urls.shortlist(&at.comparison, &at.shortlist);
    render(ShortlistPage { frame, form, url, chart: Chart::new(&shortlist), shortlist })
}

async fn resume(visit: Visit, Path(at): Path<ShortlistRef>, form: Form) -> Reply {
    #[derive(Deserialize)]
    struct Consent {
        round: i64,
        ceiling: Option<Dollars<MicroUsd>>,
    }

    let resumed = async {
        let Consent { round, ceiling } = form.parse()?;
        let consent = ContinueShortlist { expected_round: round, ceiling_micro_usd: ceiling.map(|ceiling| ceiling.0) };
        rounds::resume(&visit.app, &visit.access, at, consent).await
    };
    match resumed.await {
        Ok(_) => redirect(visit.frame.urls.shortlist(&at.comparison, &at.shortlist)),
        Err(error) => form.refused(error, |form| page(visit, at, form)).await,
    }
}

async fn cancel(Visit { app, access, frame }: Visit, Path(at): Path<ShortlistRef>) -> Reply {
    rounds::cancel(&app, &access, at).await?;
    redirect(frame.urls.shortlist(&at.comparison, &at.shortlist))
}
