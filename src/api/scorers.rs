//! Scorers, and a judge's controls.

use serde::{Deserialize, Serialize};
use switchproof_domain::{id::ScorerId, refusal::Code};
use utoipa::ToSchema;

use super::framework::{
    input::{Approved, Json, Path, Query},
    operation::{Operation, delete, get, post},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    grading::{
        controls::{self, ControlsReport},
        scorers::{self, MatchAttempt, MatchResult, NewScorer, OfferedScorer},
    },
    money::purchases::Quote,
};

const CONTROLS_REFUSALS: &[Code] =
    &[Code::ComparisonKindMismatch, Code::JudgeConnectionNotGranted, Code::ModelBoundRequired, Code::ModelBoundExpired];

pub fn operations() -> Vec<Operation> {
    vec![
        get("/scorers", "scorers.list", "scorer-list")
            .about("List the scorers on offer. Each one goes into a plan as it is.")
            .to(list),
        post("/scorers", "scorers.create", "scorer")
            .created()
            .about("Prepare a label matcher or a judge. This pins it for plans, and calls nobody.")
            .refuses(&[Code::ModelBoundRequired, Code::ModelBoundExpired])
            .to(prepare),
        post("/scorers/try", "scorers.try_match", "scorer-match")
            .about("Try a label matcher's settings on an answer that you type.")
            .to(try_match),
        get("/scorers/{scr}", "scorers.get", "scorer").about("Read a scorer.").to(read),
        delete("/scorers/{scr}", "scorers.retire", "scorer-retired")
            .about("Take a scorer off offer. Runs that used it keep their own copy.")
            .to(retire),
        get("/scorers/{scr}/controls", "scorers.controls.get", "judge-controls")
            .about("Read a judge's controls. They come with the verdicts of their newest run.")
            .refuses(&[Code::ComparisonKindMismatch])
            .to(read_controls),
        post("/scorers/{scr}/controls/preflight", "scorers.controls.preflight", "quote")
            .about("Price a judge's controls. This calls nobody.")
            .refuses(CONTROLS_REFUSALS)
            .to(quote_controls),
        post("/scorers/{scr}/controls", "scorers.controls.run", "judge-controls")
            .about("Run a judge's controls. This makes four paid calls, and answers when they end.")
            .refuses(CONTROLS_REFUSALS)
            .refuses(&[Code::SpendCeilingAboveRemaining, Code::IdempotencyPayloadMismatch])
            .to(run_controls),
    ]
}

type Id = Path<(ScorerId,)>;

#[derive(Serialize, ToSchema)]
struct RetiredScorer {
    id: ScorerId,
}

/// This request has no fields, since its path names the scorer.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ControlsRun {}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<OfferedScorer>> {
    scorers::list(&app, &access, paging).await
}

async fn prepare(app: App, access: Access, Json(new): Json<NewScorer>) -> Result<OfferedScorer> {
    scorers::prepare(&app, &access, new).await
}

async fn try_match(_: App, access: Access, Json(attempt): Json<MatchAttempt>) -> Result<MatchResult> {
    scorers::try_match(&access, attempt)
}

async fn read(app: App, access: Access, Path((id,)): Id) -> Result<OfferedScorer> {
    scorers::get(&app, &access, id).await
}

async fn retire(app: App, access: Access, Path((id,)): Id) -> Result<RetiredScorer> {
    scorers::retire(&app, &access, id).await.map(|()| RetiredScorer { id })
}

async fn read_controls(app: App, access: Access, Path((id,)): Id) -> Result<ControlsReport> {
    controls::report(&app, &access, id).await
}

async fn quote_controls(app: App, access: Access, Path((id,)): Id) -> Result<Quote> {
    controls::quote(&app, &access, id).await
}

async fn run_controls(
    app: App,
    access: Access,
    Path((id,)): Id,
    Approved(_, approval): Approved<ControlsRun>,
) -> Result<ControlsReport> {
    controls::run(&app, &access, id, approval).await
}
