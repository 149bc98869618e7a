//! Planning, starting and following runs.

pub mod comparisons;
pub mod definitions;
pub mod launches;
pub mod shortlists;
pub mod trials;

use serde::Deserialize;
use switchproof_domain::{digest::Digest, refusal::Code, runs::plan::PlanRequest};
use utoipa::IntoParams;

use self::comparisons::InComparison;
use super::framework::{
    input::{Approved, Json, Path, Query, Selecting},
    operation::{Operation, get, post},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    runs::{
        self, Candidates, Run, RunFilter, RunRef,
        more_cases::{self, MoreCases},
        plans::{self, Preflight},
        starts::{self, Start},
    },
};

const PLAN_REFUSALS: &[Code] = &[
    Code::ContentGrantRequired,
    Code::NotFound,
    Code::BaselineReleaseChanged,
    Code::AcceptanceRuleRequired,
    Code::ComparisonKindMismatch,
    Code::ScorerNotCurrent,
    Code::ExpectedLabelRequired,
    Code::RouteNotFound,
    Code::CasePromptsDiscarded,
    Code::RequestNotSupported,
    Code::ConnectionNotGranted,
    Code::ModelBoundRequired,
    Code::ModelBoundExpired,
    Code::JudgeConnectionNotGranted,
    Code::JudgeSameFamilyRefused,
    Code::ModelFamilyUnknown,
    Code::SpendCeilingTooLow,
    Code::SpendCeilingAboveRemaining,
    Code::ComparisonRunNotTerminal,
];

pub fn operations() -> Vec<Operation> {
    vec![
        post("/comparisons/{cmp}/runs/preflight", "comparisons.runs.preflight", "comparison-preflight")
            .about(
                "Check a plan. It counts the calls and the most that they can cost, writes nothing and calls nobody. \
                 A blocked plan is refused with its first blocker, and the rest are in the problem's `others`.",
            )
            .refuses(PLAN_REFUSALS)
            .to(preflight),
        post("/comparisons/{cmp}/runs", "comparisons.runs.start", "comparison-run")
            .created()
            .about(
                "Start a run. This spends money. The same key with the same plan answers with the same run, \
                 and another key buys another run.",
            )
            .refuses(PLAN_REFUSALS)
            .refuses(&[Code::DuplicateComparisonRun, Code::AcceptanceRuleImmutable])
            .to(start),
        get("/comparisons/{cmp}/runs", "comparisons.runs.list", "comparison-run-list")
            .about("List a comparison's runs. The newest comes first.")
            .to(list),
        get("/comparisons/{cmp}/runs/{crun}", "comparisons.runs.get", "comparison-run")
            .about("Read a run. It gives the pinned plan, the progress and the spend so far.")
            .to(read),
        post("/comparisons/{cmp}/runs/{crun}/cancel", "comparisons.runs.cancel", "comparison-run")
            .about("Cancel a run. Calls in flight finish and are kept with their cost. An ended run stays as it is.")
            .to(cancel),
        get("/comparisons/{cmp}/runs/{crun}/candidates", "comparisons.runs.candidates", "comparison-candidates")
            .about("Set candidates side by side. These are the ended runs with this run's sample version and scorer.")
            .to(candidates),
        get("/comparisons/{cmp}/runs/{crun}/next-plan", "comparisons.runs.next_plan", "comparison-plan")
            .about("Get a plan that reuses this run's answers. Start it to fill gaps, or give it another candidate.")
            .to(next_plan),
        post("/comparisons/{cmp}/runs/{crun}/more-cases", "comparisons.runs.add_cases", "comparison-plan")
            .about(
                "Add cases to a run. This publishes its sample with further cases drawn at random, and answers with \
                 a plan that carries the run's answers over and buys only the new ones. It calls no provider.",
            )
            .refuses(&[Code::ComparisonRunNotTerminal, Code::SampleSetTooLarge])
            .to(add_cases),
        get("/runs", "runs.list", "comparison-run-list")
            .about("List the runs of every comparison. The newest comes first.")
            .to(list_all),
    ]
}

#[derive(Deserialize, IntoParams)]
struct RunQuery {
    /// Lists only the runs whose candidate had this effective digest.
    candidate_digest: Option<Digest>,
}

async fn preflight(
    app: App,
    access: Access,
    Path((id,)): InComparison,
    Selecting(Json(plan)): Selecting<Json<PlanRequest>>,
) -> Result<Preflight> {
    plans::preflight(&app, &access, id, &plan).await?.ready()
}

async fn start(
    app: App,
    access: Access,
    Path((id,)): InComparison,
    Selecting(Approved(plan, approval)): Selecting<Approved<PlanRequest>>,
) -> Result<Run> {
    let (approved_epoch, idempotency_key) = (approval.approved_epoch, approval.idempotency_key);
    starts::start(&app, &access, id, Start { plan, approved_epoch, idempotency_key, definition: None }).await
}

async fn list(app: App, access: Access, Path((id,)): InComparison, Query(paging): Query<Paging>) -> Result<Page<Run>> {
    runs::list(&app, &access, RunFilter::Comparison(id), paging).await
}

async fn list_all(
    app: App,
    access: Access,
    Query(filter): Query<RunQuery>,
    Query(paging): Query<Paging>,
) -> Result<Page<Run>> {
    runs::list(&app, &access, filter.candidate_digest.map_or(RunFilter::All, RunFilter::Candidate), paging).await
}

async fn read(app: App, access: Access, run: RunRef) -> Result<Run> {
    runs::get(&app, &access, run).await
}

async fn cancel(app: App, access: Access, run: RunRef) -> Result<Run> {
    runs::cancel(&app, &access, run).await
}

async fn candidates(app: App, access: Access, run: RunRef) -> Result<Candidates> {
    runs::candidates(&app, &access, run).await
}

async fn next_plan(app: App, access: Access, run: RunRef) -> Result<PlanRequest> {
    starts::plan_after(&app, &access, run).await
}

async fn add_cases(app: App, access: Access, run: RunRef, Json(more): Json<MoreCases>) -> Result<PlanRequest> {
    more_cases::add(&app, &access, run, more).await
}
