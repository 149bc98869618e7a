//! Scorers: saving, proposing and trying them, and a judge's controls and known verdicts.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    grading::controls::Controls,
    id::{ComparisonId, ScorerId},
    refusal::Code,
    runs::plan::PlanRequest,
};
use utoipa::{IntoParams, ToSchema};

use super::framework::{
    input::{Approved, Json, Path, Query},
    operation::{Operation, delete, get, post, put},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    grading::{
        controls::{self, ControlsReport},
        known_verdicts::{self, JudgeRecord, KnownAnswers},
        proposals,
        scorers::{self, MatchAttempt, MatchResult, NewScorer, OfferedScorer},
        trials::{self, ChecksTrial, ChecksTrialResult, JudgeTrial, JudgeTrialResult},
    },
    money::purchases::Quote,
    runs::{RunRef, regrades},
};

const CONTROLS_REFUSALS: &[Code] =
    &[Code::ComparisonKindMismatch, Code::JudgeConnectionNotGranted, Code::ModelBoundRequired, Code::ModelBoundExpired];

const JUDGE_TRIAL_REFUSALS: &[Code] = &[
    Code::ContentGrantRequired,
    Code::ReferenceNotesRequired,
    Code::JudgeConnectionNotGranted,
    Code::ModelBoundRequired,
    Code::ModelBoundExpired,
];

pub fn operations() -> Vec<Operation> {
    vec![
        get("/scorers", "scorers.list", "scorer-list")
            .about("List the scorers on offer. Each one goes into a plan as it is.")
            .to(list),
        post("/scorers", "scorers.create", "scorer")
            .created()
            .about(
                "Save checks, a judge or both. Settings that are on offer already answer with that scorer, unchanged.",
            )
            .refuses(&[
                Code::ModelBoundRequired,
                Code::ModelBoundExpired,
                Code::AlreadyExists,
                Code::ContentGrantRequired,
            ])
            .to(prepare),
        post("/scorers/try", "scorers.try_match", "scorer-match")
            .about("Try a label matcher's settings on an answer that you type.")
            .to(try_match),
        post("/scorers/try-checks", "scorers.try_checks", "checks-trial")
            .about("Try checks on a typed or stored answer. This calls no model, and saves nothing.")
            .refuses(&[Code::ContentGrantRequired])
            .to(try_checks),
        post("/scorers/try-judge/preflight", "scorers.judge_trials.preflight", "quote")
            .about("Price a judge's verdict on one answer. This calls nobody.")
            .refuses(JUDGE_TRIAL_REFUSALS)
            .to(quote_judge),
        post("/scorers/try-judge", "scorers.judge_trials.run", "judge-trial")
            .about("Try a judge on one answer. This makes one paid call, and answers when it ends.")
            .refuses(JUDGE_TRIAL_REFUSALS)
            .refuses(&[Code::SpendCeilingAboveRemaining, Code::IdempotencyPayloadMismatch])
            .to(try_judge),
        get("/comparisons/{cmp}/samples/{ver}/scorer", "scorers.propose", "scorer")
            .about("Get the scorer that a sample calls for. It goes into a plan as it is, and needs no saving.")
            .refuses(&[Code::ComparisonNotFound, Code::ComparisonKindMismatch, Code::ContentGrantRequired])
            .to(propose),
        get("/comparisons/{cmp}/runs/{crun}/regrade-plan", "comparisons.runs.regrade_plan", "comparison-plan")
            .about("Get a plan that grades this run's answers again. It ignores their formatting.")
            .refuses(&[Code::ComparisonNotFound])
            .to(regrade_plan),
        get("/scorers/{scr}", "scorers.get", "scorer").about("Read a scorer.").to(read),
        delete("/scorers/{scr}", "scorers.retire", "scorer-retired")
            .about("Take a scorer off offer. Runs that used it keep their own copy.")
            .to(retire),
        get("/scorers/{scr}/controls", "scorers.controls.get", "judge-controls")
            .about("Read a judge's controls. They come with the verdicts of their newest run.")
            .refuses(&[Code::ComparisonKindMismatch])
            .to(read_controls),
        put("/scorers/{scr}/controls", "scorers.controls.set", "judge-controls")
            .about("Give a judge other controls. They then count as not run.")
            .refuses(&[Code::ComparisonKindMismatch])
            .to(set_controls),
        post("/scorers/{scr}/controls/preflight", "scorers.controls.preflight", "quote")
            .about("Price a judge's controls. This calls nobody.")
            .refuses(CONTROLS_REFUSALS)
            .to(quote_controls),
        post("/scorers/{scr}/controls", "scorers.controls.run", "judge-controls")
            .about("Run a judge's controls. This makes four paid calls, and answers when they end.")
            .refuses(CONTROLS_REFUSALS)
            .refuses(&[Code::SpendCeilingAboveRemaining, Code::IdempotencyPayloadMismatch])
            .to(run_controls),
        get("/scorers/{scr}/known-verdicts", "scorers.known_verdicts.get", "judge-record")
            .about("Read a judge's record. It says how the judge fared on known verdicts, and in audits.")
            .refuses(&[Code::ComparisonKindMismatch])
            .to(read_record),
        put("/scorers/{scr}/known-verdicts", "scorers.known_verdicts.set", "judge-record")
            .about("Give a judge answers with known verdicts. They replace any earlier ones, and this calls nobody.")
            .refuses(&[Code::ComparisonKindMismatch])
            .to(set_known_verdicts),
        post("/scorers/{scr}/known-verdicts/preflight", "scorers.known_verdicts.preflight", "quote")
            .about("Price a judge's verdicts on its known answers. This calls nobody.")
            .refuses(CONTROLS_REFUSALS)
            .to(quote_known_verdicts),
        post("/scorers/{scr}/known-verdicts", "scorers.known_verdicts.run", "judge-record")
            .about("Ask a judge about its known answers. It pays for those without a verdict, and waits for them.")
            .refuses(CONTROLS_REFUSALS)
            .refuses(&[Code::SpendCeilingAboveRemaining, Code::IdempotencyPayloadMismatch])
            .to(run_known_verdicts),
    ]
}

type Id = Path<(ScorerId,)>;

#[derive(Serialize, ToSchema)]
struct RetiredScorer {
    id: ScorerId,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ProposalQuery {
    /// A judged comparison names the saved scorer whose judge stands beside the checks.
    judge: Option<ScorerId>,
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

async fn try_checks(app: App, access: Access, Json(trial): Json<ChecksTrial>) -> Result<ChecksTrialResult> {
    trials::try_checks(&app, &access, trial).await
}

async fn quote_judge(app: App, access: Access, Json(trial): Json<JudgeTrial>) -> Result<Quote> {
    trials::quote_judge(&app, &access, trial).await
}

async fn try_judge(
    app: App,
    access: Access,
    Approved(trial, approval): Approved<JudgeTrial>,
) -> Result<JudgeTrialResult> {
    trials::try_judge(&app, &access, trial, approval).await
}

async fn propose(
    app: App,
    access: Access,
    Path((id, version)): Path<(ComparisonId, i64)>,
    Query(query): Query<ProposalQuery>,
) -> Result<OfferedScorer> {
    proposals::for_sample(&app, &access, id, version, query.judge).await
}

async fn regrade_plan(app: App, access: Access, run: RunRef) -> Result<PlanRequest> {
    regrades::plan(&app, &access, run).await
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

async fn set_controls(app: App, access: Access, Path((id,)): Id, Json(new): Json<Controls>) -> Result<ControlsReport> {
    controls::replace(&app, &access, id, &new).await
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

async fn read_record(app: App, access: Access, Path((id,)): Id) -> Result<JudgeRecord> {
    known_verdicts::record(&app, &access, id).await
}

async fn set_known_verdicts(
    app: App,
    access: Access,
    Path((id,)): Id,
    Json(new): Json<KnownAnswers>,
) -> Result<JudgeRecord> {
    known_verdicts::set(&app, &access, id, new).await
}

async fn quote_known_verdicts(app: App, access: Access, Path((id,)): Id) -> Result<Quote> {
    known_verdicts::quote(&app, &access, id).await
}

async fn run_known_verdicts(
    app: App,
    access: Access,
    Path((id,)): Id,
    Approved(_, approval): Approved<ControlsRun>,
) -> Result<JudgeRecord> {
    known_verdicts::run(&app, &access, id, approval).await
}
