//! Draft revisions of the configuration, and trying one case on one.

use switchproof_domain::{refusal::Code, route_diff::FieldChange};

use super::{
    input::{Approved, Json, Path, Query},
    operation::{Operation, get, post},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    drafts::{self, Draft, NewDraft},
    trials::{self, Quote, Trial, TrialResult},
};

const TRIAL_REFUSALS: &[Code] = &[
    Code::AppKeyCannotSelectSubject,
    Code::ContentGrantRequired,
    Code::RouteNotFound,
    Code::ConnectionNotGranted,
    Code::ModelBoundRequired,
    Code::ModelBoundExpired,
];

pub fn operations() -> Vec<Operation> {
    vec![
        post("/drafts", "drafts.create", "draft")
            .created()
            .about("Save a draft revision. It changes no traffic. Saving the newest draft again answers with it.")
            .to(save),
        get("/drafts", "drafts.list", "draft-list").about("List draft revisions. The newest comes first.").to(list),
        get("/drafts/{revision}", "drafts.get", "draft")
            .about("Read a draft revision. Its `changes` lead from the live release to it.")
            .to(read),
        get("/drafts/{revision}/changes/{to}", "drafts.changes", "draft-change-list")
            .about("List what changes from one draft revision to another.")
            .to(changes),
        post("/trials/preflight", "trials.preflight", "quote")
            .about("Price a trial. This calls nobody.")
            .refuses(TRIAL_REFUSALS)
            .to(quote),
        post("/trials", "trials.run", "trial")
            .about("Try one case on one configuration. This makes one paid call, and answers when it ends.")
            .refuses(TRIAL_REFUSALS)
            .refuses(&[Code::SpendCeilingAboveRemaining, Code::IdempotencyPayloadMismatch])
            .to(run_trial),
    ]
}

async fn save(app: App, access: Access, Json(new): Json<NewDraft>) -> Result<Draft> {
    drafts::save(&app, &access, new).await
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<Draft>> {
    drafts::list(&app, &access, paging).await
}

async fn read(app: App, access: Access, Path((revision,)): Path<(i64,)>) -> Result<Draft> {
    drafts::get(&app, &access, revision).await
}

async fn changes(
    app: App,
    access: Access,
    Path((from, to)): Path<(i64, i64)>,
    Query(paging): Query<Paging>,
) -> Result<Page<FieldChange>> {
    Ok(paging.slice(drafts::changes(&app, &access, from, to).await?))
}

async fn quote(app: App, access: Access, Json(trial): Json<Trial>) -> Result<Quote> {
    trials::quote(&app, &access, trial).await
}

async fn run_trial(app: App, access: Access, Approved(trial, approval): Approved<Trial>) -> Result<TrialResult> {
    trials::run(&app, &access, trial, approval).await
}
