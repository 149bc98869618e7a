//! Deciding on a run's evidence, and adopting a decision into a release.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    id::DecisionId,
    refusal::{Code, Refusal},
    releases::route_diff::FieldChange,
    results::decision::DecisionAction,
};

use crate::{
    app::{
        self, App, Page, Paging,
        releases::{self, AdoptionStatus, Citation, NewRelease, Release, deployments, drafts},
        results::{
            self, Results,
            decisions::{self, RecordedDecision},
        },
        runs::{self, Run, RunFilter, RunRef},
    },
    portal::{Form, Frame, Path, Reply, Visit, done, filters, redirect, render},
};

const ROWS_PER_PAGE: u32 = 20;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/decision", get(show).post(record))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/decision/adopt", post(adopt))
}

#[derive(Template)]
#[template(path = "decisions/page.html")]
struct DecisionPage {
    frame: Frame,
    form: Form,
    results: Results,
    changes: Vec<FieldChange>,
    baseline_is_live: bool,
    /// The newest decision, and whether a release can be made from it.
    standing: Option<(RecordedDecision, AdoptionStatus)>,
    revisions: Page<RecordedDecision>,
    /// Every run of the same candidate is listed, this one among them.
    attempts: Page<Run>,
}

impl DecisionPage {
    /// Says why this person cannot decide to change the route on this evidence.
    fn obstacle_to_change(&self) -> Option<Refusal> {
        let authority = (!self.frame.can_deploy()).then(|| Code::DecisionRequiresReleaseAuthority.into());
        self.results.obstacle_to_change.clone().or(authority)
    }

    fn newest_revision(&self) -> i64 {
        self.standing.as_ref().map_or(0, |(decision, _)| decision.revision)
    }

    fn form_is_open(&self) -> bool {
        self.form.refusal().is_some() || self.standing.as_ref().is_none_or(|(decision, _)| decision.evidence_changed)
    }
}

async fn show(visit: Visit, Path(run): Path<RunRef>) -> Reply {
    decision_page(visit, run, Form::default()).await
}

async fn decision_page(Visit { app, access, frame }: Visit, run: RunRef, form: Form) -> Reply {
    let results = results::get(&app, &access, run).await?;
    if !results.run.state.is_terminal() {
        return redirect(frame.urls.run(&run.comparison, &run.run));
    }
    let standing = match decisions::list(&app, &access, run, Paging::first(1)).await?.items.pop() {
        Some(newest) => {
            let adoption = releases::adoption(&app, &access, cite(run, newest.decision_id)).await?;
            Some((newest, adoption))
        }
        None => None,
    };
    let baseline = &results.run.plan.arms[0];
    let candidate = &results.run.plan.arms[1];
    let same_candidate = RunFilter::Candidate(candidate.effective_digest);
    render(DecisionPage {
        baseline_is_live: baseline.subject.release() == deployments::head(&app, &access).await?.release_id,
        changes: drafts::changes(&app, &access, baseline.draft_revision, candidate.draft_revision).await?,
        revisions: decisions::list(&app, &access, run, frame.paging("cursor", ROWS_PER_PAGE)?).await?,
        attempts: runs::list(&app, &access, same_candidate, frame.paging("attempts", ROWS_PER_PAGE)?).await?,
        frame,
        form,
        results,
        standing,
    })
}

async fn record(visit: Visit, Path(run): Path<RunRef>, form: Form) -> Reply {
    match async { decisions::record(&visit.app, &visit.access, run, form.parse()?).await }.await {
        Ok(_) => done(visit.frame.urls.decision(&run.comparison, &run.run), "Decision recorded. Nothing was deployed."),
        Err(error) => form.refused(error, |form| decision_page(visit, run, form)).await,
    }
}

#[derive(Deserialize)]
struct AdoptForm {
    decision: DecisionId,
}

async fn adopt(visit: Visit, Path(run): Path<RunRef>, form: Form) -> Reply {
    match release_candidate(&visit, run, &form).await {
        Ok(release) => done(
            visit.frame.urls.release(&release.release_id),
            format!("Adopted as release {}. Traffic changes only once it is deployed.", release.number),
        ),
        Err(error) => form.refused(error, |form| decision_page(visit, run, form)).await,
    }
}

async fn release_candidate(Visit { app, access, .. }: &Visit, run: RunRef, form: &Form) -> app::Result<Release> {
    let AdoptForm { decision } = form.parse()?;
    let draft_revision = runs::get(app, access, run).await?.plan.arms[1].draft_revision;
    let new = NewRelease { draft_revision, comparison: Some(cite(run, decision)), reason: None };
    releases::create_once(app, access, new).await
}

fn cite(run: RunRef, decision_id: DecisionId) -> Citation {
    Citation { comparison_id: run.comparison, run_id: run.run, decision_id }
}
