//! A run's results, verdicts and decisions.

pub mod asking_again;
pub mod blind;
pub mod exports;

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{ComparisonId, DecisionId, RunId},
    refusal::Code,
};
use utoipa::ToSchema;

use super::framework::{
    input::{Json, Path, Query},
    operation::{Operation, get, post},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    results::{
        Results,
        case_evidence::{self, CaseEvidence},
        decisions::{self, NewDecision, RecordedDecision},
        reviews::{self, NewReview},
        verdicts::{self, CellVerdict, VerdictQuery, Verdicts},
    },
    runs::RunRef,
    traffic::projection::{self, CohortQuery},
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/comparisons/{cmp}/runs/{crun}/results", "comparisons.results.get", "comparison-results")
            .about(
                "Read a run's results. They give the outcome with its counts, what is missing, and the cost. \
                 A run that is still going answers with what it has so far.",
            )
            .refuses(&[Code::ComparisonRunNotTerminal])
            .to(read_results),
        get("/comparisons/{cmp}/runs/{crun}/verdicts", "comparisons.verdicts.list", "comparison-verdict-list")
            .about("List a run's answers. Each has the verdict that counts and every one before it.")
            .refuses(&[Code::ContentGrantRequired])
            .to(list_verdicts),
        get("/comparisons/{cmp}/runs/{crun}/cases/{ordinal}", "comparisons.cases.get", "comparison-case")
            .about("Read one case of a run in full. It holds the source, the answer key and both sides' answers.")
            .refuses(&[Code::SampleCaseNotFound])
            .to(read_case),
        post("/comparisons/{cmp}/runs/{crun}/verdicts", "comparisons.verdicts.review", "comparison-verdict")
            .created()
            .about("Record a person's verdict on one answer. It is added after the earlier ones, which stay readable.")
            .refuses(&[
                Code::ComparisonRunNotTerminal,
                Code::SampleCaseNotFound,
                Code::SampleCaseVersionMismatch,
                Code::ReviewReadingMismatch,
                Code::VerdictRevisionChanged,
                Code::CellHasNoOutput,
                Code::ComparisonEvidenceIncomplete,
            ])
            .to(review),
        post("/comparisons/{cmp}/runs/{crun}/decisions", "comparisons.decisions.create", "comparison-decision")
            .created()
            .about("Record a decision. It deploys nothing: a release cites it.")
            .refuses(&[
                Code::DecisionRequiresReleaseAuthority,
                Code::ComparisonRunNotTerminal,
                Code::DecisionOutcomeMismatch,
                Code::ComparisonCanceled,
                Code::ComparisonEvidenceIncomplete,
                Code::ComparisonOutcomeDoesNotSupportChange,
                Code::DecisionSuperseded,
                Code::DecisionEvidenceChanged,
            ])
            .to(decide),
        get("/comparisons/{cmp}/runs/{crun}/decisions", "comparisons.decisions.list", "comparison-decision-list")
            .about("List a run's decisions. The newest comes first.")
            .to(list_decisions),
        get("/comparisons/{cmp}/runs/{crun}/decisions/{cdec}", "comparisons.decisions.get", "comparison-decision")
            .about("Read a decision.")
            .to(read_decision),
    ]
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct DecisionAnswer {
    pub decision: RecordedDecision,
}

async fn read_results(app: App, access: Access, run: RunRef, Query(cohort): Query<CohortQuery>) -> Result<Results> {
    projection::results(&app, &access, run, cohort).await
}

async fn list_verdicts(
    app: App,
    access: Access,
    run: RunRef,
    Query(query): Query<VerdictQuery>,
    Query(paging): Query<Paging>,
) -> Result<Verdicts> {
    verdicts::list(&app, &access, run, &query, paging).await
}

async fn read_case(
    app: App,
    access: Access,
    Path((comparison, run, ordinal)): Path<(ComparisonId, RunId, i64)>,
) -> Result<CaseEvidence> {
    case_evidence::get(&app, &access, RunRef { comparison, run }, ordinal).await
}

async fn review(app: App, access: Access, run: RunRef, Json(new): Json<NewReview>) -> Result<CellVerdict> {
    reviews::record(&app, &access, run, new).await
}

async fn decide(app: App, access: Access, run: RunRef, Json(new): Json<NewDecision>) -> Result<DecisionAnswer> {
    Ok(DecisionAnswer { decision: decisions::record(&app, &access, run, new).await? })
}

async fn list_decisions(
    app: App,
    access: Access,
    run: RunRef,
    Query(paging): Query<Paging>,
) -> Result<Page<RecordedDecision>> {
    decisions::list(&app, &access, run, paging).await
}

async fn read_decision(
    app: App,
    access: Access,
    Path((comparison, run, id)): Path<(ComparisonId, RunId, DecisionId)>,
) -> Result<DecisionAnswer> {
    Ok(DecisionAnswer { decision: decisions::get(&app, &access, RunRef { comparison, run }, id).await? })
}
