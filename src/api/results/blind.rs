//! Blind review.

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
        results::blind::{self, BlindCase, NewBlindReview},
        runs::{RunRef, samples::SampledCase},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/comparisons/{cmp}/runs/{crun}/blind-cases", "comparisons.blind.list", "comparison-blind-case-list")
            .about("List the cases that await a blind verdict. Critical ones come first, and none lacks an answer.")
            .refuses(&[Code::ContentGrantRequired, Code::ComparisonRunNotTerminal])
            .to(list),
        get("/comparisons/{cmp}/runs/{crun}/blind-cases/{ordinal}", "comparisons.blind.get", "comparison-blind-case")
            .about(
                "Read a case blind. Its answers stand on shuffled sides, and their arms and the machine's verdicts \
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
