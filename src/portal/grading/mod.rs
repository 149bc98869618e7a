//! Scorers: the list, each one's page, and a judge's controls.

mod check_form;
mod editor;
mod judge_form;
mod known_verdicts;
mod regrade;
mod trial;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use switchproof_domain::{
    grading::{
        controls::{Control, Controls},
        judge::Judge,
    },
    id::ScorerId,
    refusal::Refusal,
    team::permission::Permission,
};

use self::{
    known_verdicts::RecordCard,
    trial::{Grading, JudgeStep, TrialBox},
};
use super::{Form, Frame, Id, Query, Reply, Saved, Visit, done, filters, redirect, render};
use crate::app::{
    self, App, Page, Paging,
    grading::{
        controls::{self, ControlsReport},
        scorers::{self, OfferedScorer},
    },
    money::purchases::{Approval, Quote},
    runs::comparisons::{self, Comparison},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/scorers", get(list))
        .route("/e/{env}/scorers/new", get(editor::new).post(editor::submit))
        .route("/e/{env}/scorers/new/judge", get(editor::new_judge))
        .route("/e/{env}/scorers/{scorer}", get(show).post(show))
        .route("/e/{env}/scorers/{scorer}/controls", post(run_controls))
        .route("/e/{env}/scorers/{scorer}/controls/replace", post(edit_controls))
        .route("/e/{env}/scorers/{scorer}/known-verdicts", post(known_verdicts::run))
        .route("/e/{env}/scorers/{scorer}/known-verdicts/file", post(known_verdicts::upload))
        .route("/e/{env}/scorers/{scorer}/edit", get(editor::edit))
        .route("/e/{env}/scorers/{scorer}/retire", post(retire))
        .route("/e/{env}/comparisons/{comparison}/runs/{run}/regrade", post(regrade::start))
}

#[derive(Template)]
#[template(path = "scorers/list.html")]
struct ListPage {
    frame: Frame,
    page: Page<OfferedScorer>,
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    render(ListPage { frame, page: scorers::list(&app, &access, paging).await? })
}

#[derive(Template)]
#[template(path = "scorers/show.html")]
struct ScorerPage {
    frame: Frame,
    url: String,
    form: Form,
    offer: OfferedScorer,
    trial: TrialBox,
    /// Those who may read and change a judge's controls get this form for them.
    controls_form: Option<Form>,
    controls: Option<ControlsReport>,
    /// Those who may run the controls see what that could cost, or what stops it.
    quote: Option<Result<Quote, Refusal>>,
    record: Option<RecordCard>,
    /// This is the newest comparison that it can grade.
    comparison: Option<Comparison>,
}

async fn show(visit: Visit, Id(id): Id<ScorerId>, form: Form) -> Reply {
    page(visit, id, form).await
}

async fn page(visit: Visit, id: ScorerId, form: Form) -> Reply {
    let offer = scorers::get(&visit.app, &visit.access, id).await?;
    let scorer = offer.scorer.scorer();
    let grading = Grading { checks: scorer.checks(), judge: scorer.judge().map(Judge::choice) };
    let trial = TrialBox::read(&visit, &form, Ok(grading)).await?;
    let record = RecordCard::read(&visit, id, &offer).await?;
    let Visit { app, access, frame } = visit;
    let (mut controls, mut quote) = (None, None);
    if offer.scorer.judge.is_some() {
        controls = Some(controls::report(&app, &access, id).await?);
        if frame.can_test() {
            quote = Some(controls::quote(&app, &access, id).await.map_err(app::Error::into_refusal));
        }
    }
    let url = frame.urls.scorer(&id);
    let editable = controls.as_ref().and_then(|report| report.prepared.as_ref()).filter(|_| frame.can_test());
    let controls_form = editable.map(|prepared| saved_controls(prepared).form_or(&form));
    let newest = comparisons::list(&app, &access, Paging::default()).await?.items;
    let comparison =
        newest.into_iter().map(|listed| listed.comparison).find(|comparison| comparison.kind == offer.kind);
    render(ScorerPage { frame, url, form, offer, trial, controls_form, controls, quote, record, comparison })
}

async fn run_controls(visit: Visit, Id(id): Id<ScorerId>, form: Form) -> Reply {
    match async { controls::run(&visit.app, &visit.access, id, form.parse::<Approval>()?).await }.await {
        Ok(_) => redirect(visit.frame.urls.scorer(&id)),
        Err(error) => form.refused(error, |form| page(visit, id, form)).await,
    }
}

fn saved_controls(controls: &Controls) -> Saved {
    Saved::new(judge_form::with_controls(Form::default(), controls))
}

async fn edit_controls(visit: Visit, Id(id): Id<ScorerId>, mut form: Form) -> Reply {
    let Visit { app, access, .. } = &visit;
    access.require(Permission::TestsRun)?;
    let saving = async {
        if let Some(prepared) = controls::report(app, access, id).await?.prepared {
            form.catch_up(&saved_controls(&prepared))?;
        }
        controls::replace(app, access, id, &form.parse()?).await
    };
    match saving.await {
        Ok(_) => done(visit.frame.urls.scorer(&id), "The controls are saved. Run them to test the judge."),
        Err(error) => form.refused(error, |form| page(visit, id, form)).await,
    }
}

async fn retire(Visit { app, access, frame }: Visit, Id(id): Id<ScorerId>) -> Reply {
    scorers::retire(&app, &access, id).await?;
    done(frame.urls.scorers(), "Retired. Runs that used it keep their own copy.")
}
