//! Checking a run's judge: blind review, the audit and the planted faults.

use switchproof_domain::{
    id::{ComparisonId, RunId},
    refusal::Code,
};

use crate::{
    api::framework::{
        input::{Json, Path, Query},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Page, Paging, Result,
        results::{
            blind::{self, BlindCase, NewBlindReview, NewPreference},
            planted_faults::{self, PlantedFaults},
        },
        runs::{RunRef, samples::SampledCase},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/comparisons/{cmp}/runs/{crun}/blind-cases", "comparisons.blind.list", "comparison-blind-case-list")
            .about(
                "List the cases that await a blind verdict. Critical ones come first, and none lacks an answer. \
                 While an audit is open, only its cases are listed.",
            )
            .refuses(&[Code::ContentGrantRequired, Code::ComparisonRunNotTerminal])
            .to(list),
        get("/comparisons/{cmp}/runs/{crun}/blind-cases/{ordinal}", "comparisons.blind.get", "comparison-blind-case")
            .about(
                "Read a case blind. Its answers stand on shuffled sides, and whose they are and the machine's verdicts \
                 are withheld until a person has graded both.",
            )
            .refuses(&[Code::ContentGrantRequired, Code::ComparisonRunNotTerminal, Code::SampleCaseNotFound])
            .to(read),
        post(
            "/comparisons/{cmp}/runs/{crun}/blind-cases/{ordinal}",
            "comparisons.blind.review",
            "comparison-blind-case",
        )
        .created()
        .about("Record a blind verdict on one side of a case. The second side's verdict reveals the case.")
        .refuses(&[
            Code::ContentGrantRequired,
            Code::ComparisonRunNotTerminal,
            Code::SampleCaseNotFound,
            Code::ReviewReadingMismatch,
            Code::VerdictRevisionChanged,
            Code::CellHasNoOutput,
            Code::ComparisonEvidenceIncomplete,
        ])
        .to(review),
        post(
            "/comparisons/{cmp}/runs/{crun}/blind-cases/{ordinal}/preference",
            "comparisons.blind.prefer",
            "comparison-blind-case",
        )
        .created()
        .about(
            "Say which side of a case is better. It grades both sides and reveals the case. This is how an audit is \
             done, and how a pairwise run is reviewed.",
        )
        .refuses(&[
            Code::ContentGrantRequired,
            Code::ComparisonRunNotTerminal,
            Code::SampleCaseNotFound,
            Code::ReviewReadingMismatch,
            Code::VerdictRevisionChanged,
        ])
        .to(prefer),
        get("/comparisons/{cmp}/runs/{crun}/planted-faults", "comparisons.planted_faults.list", "planted-faults")
            .about("List the faults that were planted for a run's judge. Each comes with what the judge made of it.")
            .to(list_planted_faults),
    ]
}

type CasePath = Path<(ComparisonId, RunId, i64)>;

async fn list(app: App, access: Access, run: RunRef, Query(paging): Query<Paging>) -> Result<Page<SampledCase>> {
    blind::list(&app, &access, run, paging).await
}

async fn read(app: App, access: Access, Path((comparison, run, ordinal)): CasePath) -> Result<BlindCase> {
    blind::case(&app, &access, RunRef { comparison, run }, ordinal).await
}

async fn review(
    app: App,
    access: Access,
    Path((comparison, run, ordinal)): CasePath,
    Json(new): Json<NewBlindReview>,
) -> Result<BlindCase> {
    blind::record(&app, &access, RunRef { comparison, run }, ordinal, new).await
}

async fn prefer(
    app: App,
    access: Access,
    Path((comparison, run, ordinal)): CasePath,
    Json(new): Json<NewPreference>,
) -> Result<BlindCase> {
    blind::prefer(&app, &access, RunRef { comparison, run }, ordinal, new).await
}

async fn list_planted_faults(app: App, access: Access, run: RunRef) -> Result<PlantedFaults> {
    planted_faults::list(&app, &access, run).await
}
