//! Rollouts: deploys in stages.

use serde::Deserialize;
use switchproof_domain::{
    id::{ReleaseId, RolloutId},
    refusal::Code,
};
use utoipa::IntoParams;

use super::DEPLOY_REFUSALS;
use crate::{
    api::framework::{
        input::{Json, Path, Query},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Page, Paging, Result,
        releases::rollouts::{
            self, NewRollout, RolloutReport, RolloutSummary,
            steps::{self, Advance},
        },
    },
};

const STEP_FORWARD_REFUSALS: &[Code] =
    &[Code::RolloutChanged, Code::ComparisonEvidenceStale, Code::DecisionEvidenceChanged];

pub fn operations() -> Vec<Operation> {
    vec![
        post("/rollouts", "rollouts.start", "rollout")
            .created()
            .about(
                "Start a rollout. It passes the checks of a deploy, and the release is live from its last stage. \
                 If the answer is lost, list the rollouts.",
            )
            .refuses(
                &[
                    DEPLOY_REFUSALS,
                    &[Code::RolloutInProgress, Code::ModelBoundRequired, Code::SpendCeilingAboveRemaining],
                ]
                .concat(),
            )
            .to(start),
        get("/rollouts", "rollouts.list", "rollout-list").about("List rollouts. The newest comes first.").to(list),
        get("/rollouts/{rollout_id}", "rollouts.get", "rollout").about("Read a rollout, with its guards.").to(read),
        post("/rollouts/{rollout_id}/pause", "rollouts.pause", "rollout")
            .about("Hold a rollout in its stage. Its guards go on.")
            .refuses(&[Code::RolloutChanged])
            .to(pause),
        post("/rollouts/{rollout_id}/resume", "rollouts.resume", "rollout")
            .about("Let a paused rollout go on.")
            .refuses(STEP_FORWARD_REFUSALS)
            .to(resume),
        post("/rollouts/{rollout_id}/advance", "rollouts.advance", "rollout")
            .about("End a rollout's stage now. After the last one, it is complete.")
            .refuses(STEP_FORWARD_REFUSALS)
            .to(advance),
        post("/rollouts/{rollout_id}/rollback", "rollouts.rollback", "rollout")
            .about("Send all traffic back to the previous release.")
            .refuses(&[Code::RolloutChanged])
            .to(roll_back),
        post("/rollouts/{rollout_id}/end-watch", "rollouts.end_watch", "rollout")
            .about("End the guards and live quality that went on after a rollout was complete.")
            .refuses(&[Code::RolloutChanged])
            .to(end_watch),
    ]
}

#[derive(Deserialize, IntoParams)]
struct RolloutFilter {
    /// Lists only the rollouts of this release.
    release_id: Option<ReleaseId>,
}

async fn start(app: App, access: Access, Json(new): Json<NewRollout>) -> Result<RolloutReport> {
    rollouts::start(&app, &access, new).await
}

async fn list(
    app: App,
    access: Access,
    Query(filter): Query<RolloutFilter>,
    Query(paging): Query<Paging>,
) -> Result<Page<RolloutSummary>> {
    rollouts::list(&app, &access, filter.release_id, paging).await
}

async fn read(app: App, access: Access, Path((id,)): Path<(RolloutId,)>) -> Result<RolloutReport> {
    rollouts::get(&app, &access, id).await
}

async fn pause(app: App, access: Access, Path((id,)): Path<(RolloutId,)>) -> Result<RolloutReport> {
    steps::pause(&app, &access, id).await
}

async fn resume(app: App, access: Access, Path((id,)): Path<(RolloutId,)>) -> Result<RolloutReport> {
    steps::resume(&app, &access, id).await
}

async fn advance(
    app: App,
    access: Access,
    Path((id,)): Path<(RolloutId,)>,
    Json(advance): Json<Advance>,
) -> Result<RolloutReport> {
    steps::advance(&app, &access, id, advance).await
}

async fn roll_back(app: App, access: Access, Path((id,)): Path<(RolloutId,)>) -> Result<RolloutReport> {
    steps::roll_back(&app, &access, id).await
}

async fn end_watch(app: App, access: Access, Path((id,)): Path<(RolloutId,)>) -> Result<RolloutReport> {
    steps::end_watch(&app, &access, id).await
}
