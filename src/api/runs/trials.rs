//! Trying one case on one configuration.

use switchproof_domain::refusal::Code;

use crate::{
    api::framework::{
        input::{Approved, Json},
        operation::{Operation, post},
    },
    app::{
        Access, App, Result,
        money::purchases::Quote,
        runs::trials::{self, Trial, TrialResult},
    },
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

async fn quote(app: App, access: Access, Json(trial): Json<Trial>) -> Result<Quote> {
    trials::quote(&app, &access, trial).await
}

async fn run_trial(app: App, access: Access, Approved(trial, approval): Approved<Trial>) -> Result<TrialResult> {
    trials::run(&app, &access, trial, approval).await
}
