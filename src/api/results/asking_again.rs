//! Asking one case of a run again.

use serde::Deserialize;
use switchproof_domain::{
    id::{ComparisonId, RunId},
    refusal::Code,
};
use utoipa::ToSchema;

use crate::{
    api::framework::{
        input::{Approved, Path},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Result,
        money::purchases::Quote,
        results::asking_again::{self, AskedAgain},
        runs::RunRef,
    },
};

const REFUSALS: &[Code] = &[
    Code::ContentGrantRequired,
    Code::ComparisonRunNotTerminal,
    Code::SampleCaseNotFound,
    Code::ScorerNotCurrent,
    Code::ConnectionNotGranted,
    Code::JudgeConnectionNotGranted,
    Code::ModelBoundRequired,
    Code::ModelBoundExpired,
    Code::ComparisonEvidenceStale,
];

pub fn operations() -> Vec<Operation> {
    let path = "/comparisons/{cmp}/runs/{crun}/cases/{ordinal}/ask-again";
    let preflight = "/comparisons/{cmp}/runs/{crun}/cases/{ordinal}/ask-again/preflight";
    vec![
        get(path, "comparisons.ask_again.get", "asked-again")
            .about("Read what came of asking a case again. It pools every time that the case was.")
            .refuses(&[Code::SampleCaseNotFound])
            .to(read),
        post(preflight, "comparisons.ask_again.preflight", "quote")
            .about("Price asking a case again. This calls nobody.")
            .refuses(REFUSALS)
            .to(quote),
        post(path, "comparisons.ask_again.run", "asked-again")
            .about(
                "Ask a case five more times on each side. This makes paid calls, grades them by the run's scorer, and \
                 answers when they end. The run's outcome does not change.",
            )
            .refuses(REFUSALS)
            .refuses(&[Code::SpendCeilingAboveRemaining, Code::IdempotencyPayloadMismatch])
            .to(ask),
    ]
}

type CasePath = Path<(ComparisonId, RunId, i64)>;

/// Asking again takes nothing beside its approval.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AskAgain {}

async fn read(app: App, access: Access, Path((comparison, run, ordinal)): CasePath) -> Result<AskedAgain> {
    asking_again::get(&app, &access, RunRef { comparison, run }, ordinal).await
}

async fn quote(app: App, access: Access, Path((comparison, run, ordinal)): CasePath) -> Result<Quote> {
    asking_again::quote(&app, &access, RunRef { comparison, run }, ordinal).await
}

async fn ask(
    app: App,
    access: Access,
    Path((comparison, run, ordinal)): CasePath,
    Approved(_, approval): Approved<AskAgain>,
) -> Result<AskedAgain> {
    asking_again::run(&app, &access, RunRef { comparison, run }, ordinal, approval).await
}
