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
    results::outcome::Outcome,
    runs::shortlists::{
        course::{Goal, ShortlistState},
        standing::Standing,
    },
};

use self::chart::Chart;
use crate::{
    app::{
        App, Result, results,
        runs::{
            RunRef,
            shortlists::{
                self, Shortlist, ShortlistRef,
                rounds::{self, ContinueShortlist},
            },
        },
    },
    portal::{Dollars, Form, Frame, Path, Reply, Visit, filters, redirect, render, results::next_step::NextStep},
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
    /// These are the words and address of the one thing to do next.
    next: Option<(String, String)>,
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

/// A shortlist that has found a candidate, or whose judge has failed, goes on as that run does.
async fn next_step(visit: &Visit, shortlist: &Shortlist) -> Result<Option<(String, String)>> {
    if shortlist.is_going() {
        return Ok(None);
    }
    let (frame, comparison) = (&visit.frame, shortlist.comparison_id);
    let found = shortlist.winning_candidate().or(words::awaiting_audit(shortlist));
    let unsettled = shortlist.candidates.iter().find(|candidate| candidate.standing == Standing::Unsettled);
    if let Some(run) = found.or(unsettled).and_then(|candidate| candidate.run_id) {
        let run = RunRef { comparison, run };
        let (step, _) = NextStep::read(visit, &results::get(&visit.app, &visit.access, run).await?).await?;
        if found.is_some() || matches!(step, NextStep::ChangeJudge) {
            return Ok(step.button(frame, run));
        }
    }
    let (words, href) = match shortlist.outcome {
        Outcome::DoesNotMeetBar => ("Try other models", frame.urls.new_shortlist(&comparison)),
        _ => ("Try again on more cases", frame.urls.compare()),
    };
    Ok((shortlist.goal_if_continued.is_none() && frame.can_test()).then(|| (words.to_owned(), href)))
}

async fn page(visit: Visit, at: ShortlistRef, mut form: Form) -> Reply {
    let shortlist = shortlists::get(&visit.app, &visit.access, at).await?;
    let (next, frame) = (next_step(&visit, &shortlist).await?, visit.frame);
    if let Some(ceiling) = shortlist.spend.map(|spend| spend.ceiling_micro_usd.nano()) {
        let is_used_up = shortlist.state == ShortlistState::CeilingReached;
        form = form.or("ceiling", if is_used_up { NanoUsd(ceiling.0 * 2) } else { ceiling }.plain());
    }
    let url = frame.urls.shortlist(&at.comparison, &at.shortlist);
    render(ShortlistPage { frame, form, url, chart: Chart::new(&shortlist), shortlist, next })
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
