//! A rollout's page, and the steps that people take on it.

mod chart;
mod start;

use std::cmp::Ordering;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use switchproof_domain::{
    id::RolloutId,
    releases::rollouts::{RolloutState, StepKind, guard::Guard},
    text::listed,
};

use self::chart::GuardChart;
pub(super) use self::start::QualityOffer;
use crate::{
    app::{
        self, App,
        releases::rollouts::{self, GuardReport, GuardState, RolloutReport, steps},
    },
    portal::{Form, Frame, Id, Reply, Visit, done, filters, render},
    view::figures,
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/releases/{release}/rollout", get(start::show).post(start::start))
        .route("/e/{env}/releases/rollouts/{rollout}", get(show))
        .route("/e/{env}/releases/rollouts/{rollout}/pause", post(pause))
        .route("/e/{env}/releases/rollouts/{rollout}/resume", post(resume))
        .route("/e/{env}/releases/rollouts/{rollout}/advance", post(advance))
        .route("/e/{env}/releases/rollouts/{rollout}/rollback", post(roll_back))
        .route("/e/{env}/releases/rollouts/{rollout}/end-watch", post(end_watch))
}

#[derive(Template)]
#[template(path = "rollouts/show.html")]
struct RolloutPage {
    frame: Frame,
    form: Form,
    report: RolloutReport,
}

impl RolloutPage {
    fn is_watched_afterwards(&self) -> bool {
        let rollout = &self.report.summary;
        rollout.state == RolloutState::Complete && (rollout.guarded_until.is_some() || self.compares_answers())
    }

    fn compares_answers(&self) -> bool {
        self.report.live_quality.as_ref().is_some_and(|quality| quality.is_on)
    }

    fn advance_words(&self) -> &'static str {
        if self.is_present(self.report.summary.stages.len()) { "Complete now" } else { "Advance now" }
    }

    fn has_quality_tripped(&self) -> bool {
        self.report.summary.tripped_guard == Some(Guard::Quality)
    }

    fn tripped(&self) -> Option<&GuardReport> {
        self.report.guards.iter().find(|guard| guard.state == GuardState::Tripped)
    }

    fn waiting_for(&self) -> String {
        listed(&self.report.summary.waiting_for)
    }

    /// Stages count from 1. One that has not been reached has no tone, and none is green, since a person may have ended it.
    fn stage_tone(&self, number: usize) -> &'static str {
        let rollout = &self.report.summary;
        match ((number as i64).cmp(&rollout.stage), rollout.state) {
            (Ordering::Greater, _) => "",
            (Ordering::Equal, RolloutState::RolledBack) => "bad",
            _ => "accent",
        }
    }

    fn is_present(&self, stage: usize) -> bool {
        stage as i64 == self.report.summary.stage
    }

    fn has_estimates(&self) -> bool {
        self.report.guards.iter().any(|guard| guard.estimate.is_some())
    }

    fn has_unpaired_results(&self) -> bool {
        let estimates = self.report.guards.iter().filter_map(|guard| guard.estimate);
        estimates.filter(|estimate| estimate.previous_percent.is_some()).any(|estimate| estimate.compared_alone > 0)
    }

    fn chart(&self, guard: &GuardReport) -> Option<GuardChart> {
        GuardChart::new(guard)
    }

    /// Plain agreement counts differences, of which the previous release has no share of its own.
    fn has_two_shares(&self, guard: &GuardReport) -> bool {
        guard.guard != Guard::Quality || self.is_judged()
    }

    fn is_judged(&self) -> bool {
        self.report.live_quality.as_ref().is_some_and(|quality| quality.is_judged)
    }

    fn explain(&self, guard: &GuardReport) -> String {
        match guard.guard {
            Guard::Errors => "Calls that failed, even if a fallback answered.".to_owned(),
            Guard::Latency => format!(
                "Calls slower than the previous release's 95th percentile. The new one is allowed {}% and 100 ms more.",
                self.report.p95_increase_percent
            ),
            Guard::Checks if self.report.live_quality.is_some() && !self.is_judged() => {
                "Answers that are blank or prose, or that break a schema or a check that needs no answer key."
                    .to_owned()
            }
            Guard::Checks => {
                "Answers that break their request's schema, or a check that needs no answer key.".to_owned()
            }
            Guard::Refusals => {
                "Answers that were refused, ended at the output limit, or had no text and no tool call.".to_owned()
            }
            Guard::Feedback => "How far the scores that are posted to /v1/feedback fall short of 1.".to_owned(),
            Guard::Quality if self.is_judged() => {
                "Sampled requests on which the judge preferred the other answer.".to_owned()
            }
            Guard::Quality => "Sampled requests on which the two releases gave different answers.".to_owned(),
        }
    }
}

async fn show(visit: Visit, Id(id): Id<RolloutId>) -> Reply {
    page(visit, id, Form::default()).await
}

async fn page(Visit { app, access, frame }: Visit, id: RolloutId, form: Form) -> Reply {
    render(RolloutPage { frame, form, report: rollouts::get(&app, &access, id).await? })
}

async fn pause(visit: Visit, Id(id): Id<RolloutId>, form: Form) -> Reply {
    let taken = steps::pause(&visit.app, &visit.access, id).await;
    answer(visit, id, form, taken, "Paused.").await
}

async fn resume(visit: Visit, Id(id): Id<RolloutId>, form: Form) -> Reply {
    let taken = steps::resume(&visit.app, &visit.access, id).await;
    answer(visit, id, form, taken, "Resumed.").await
}

async fn advance(visit: Visit, Id(id): Id<RolloutId>, form: Form) -> Reply {
    let taken = async { steps::advance(&visit.app, &visit.access, id, form.parse()?).await }.await;
    let is_complete = taken.as_ref().is_ok_and(|report| report.summary.state == RolloutState::Complete);
    answer(visit, id, form, taken, if is_complete { "Completed." } else { "Advanced." }).await
}

async fn roll_back(visit: Visit, Id(id): Id<RolloutId>, form: Form) -> Reply {
    let taken = steps::roll_back(&visit.app, &visit.access, id).await;
    answer(visit, id, form, taken, "Rolled back.").await
}

async fn end_watch(visit: Visit, Id(id): Id<RolloutId>, form: Form) -> Reply {
    let taken = steps::end_watch(&visit.app, &visit.access, id).await;
    answer(visit, id, form, taken, "It is no longer watched.").await
}

async fn answer(visit: Visit, id: RolloutId, form: Form, taken: app::Result<RolloutReport>, news: &str) -> Reply {
    match taken {
        Ok(_) => done(visit.frame.urls.rollout(&id), news),
        Err(error) => form.refused(error, |form| page(visit, id, form)).await,
    }
}
