//! Scorers: the list, each one's page, and a judge's controls.

mod forms;

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
pub use forms::Tried;
use switchproof_domain::{grading::controls::Control, id::ScorerId, refusal::Refusal};

use super::{Form, Frame, Id, Query, Reply, Visit, done, filters, redirect, render};
use crate::{
    app::{
        self, App, Page, Paging,
        grading::{
            controls::{self, ControlsReport},
            scorers::{self, OfferedScorer},
        },
        money::purchases::{Approval, Quote},
        runs::comparisons::{self, Comparison},
    },
    system::new_token,
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/scorers", get(list))
        .route("/e/{env}/scorers/new/match", get(forms::match_page).post(forms::save_match))
        .route("/e/{env}/scorers/new/judge", get(forms::judge_page).post(forms::save_judge))
        .route("/e/{env}/scorers/{scorer}", get(show).post(show))
        .route("/e/{env}/scorers/{scorer}/controls", post(run_controls))
        .route("/e/{env}/scorers/{scorer}/retire", post(retire))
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
    tried: Tried,
    controls: Option<ControlsReport>,
    /// Those who may run the controls see what that could cost, or what stops it.
    quote: Option<Result<Quote, Refusal>>,
    idempotency_key: String,
    /// This is the newest comparison that it can grade.
    comparison: Option<Comparison>,
}

async fn show(visit: Visit, Id(id): Id<ScorerId>, form: Form) -> Reply {
    page(visit, id, form).await
}

async fn page(Visit { app, access, frame }: Visit, id: ScorerId, form: Form) -> Reply {
    let offer = scorers::get(&app, &access, id).await?;
    let (mut controls, mut quote) = (None, None);
    if offer.scorer.judge.is_some() {
        controls = Some(controls::report(&app, &access, id).await?);
        if frame.can_test() {
            quote = Some(controls::quote(&app, &access, id).await.map_err(app::Error::into_refusal));
        }
    }
    let url = frame.urls.scorer(&id);
    let tried = Tried::read(&access, &form, offer.scorer.settings.clone())?;
    let newest = comparisons::list(&app, &access, Paging::default()).await?.items;
    let comparison =
        newest.into_iter().map(|listed| listed.comparison).find(|comparison| comparison.kind == offer.kind);
    render(ScorerPage { frame, url, form, offer, tried, controls, quote, comparison, idempotency_key: new_token() })
}

async fn run_controls(visit: Visit, Id(id): Id<ScorerId>, form: Form) -> Reply {
    match async { controls::run(&visit.app, &visit.access, id, form.parse::<Approval>()?).await }.await {
        Ok(_) => redirect(visit.frame.urls.scorer(&id)),
        Err(error) => form.refused(error, |form| page(visit, id, form)).await,
    }
}

async fn retire(Visit { app, access, frame }: Visit, Id(id): Id<ScorerId>) -> Reply {
    scorers::retire(&app, &access, id).await?;
    done(frame.urls.scorers(), "Retired. Runs that used it keep their own copy.")
}
