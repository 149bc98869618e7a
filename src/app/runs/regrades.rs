//! Grading a run's answers again without regard to their formatting. It makes a new run, and leaves the first as it is.

use switchproof_domain::runs::plan::PlanRequest;

use super::{
    Run, RunRef, plans,
    starts::{self, Start},
};
use crate::app::{Access, App, Result};

pub async fn plan(app: &App, access: &Access, run: RunRef) -> Result<PlanRequest> {
    let plan = starts::plan_after(app, access, run).await?;
    Ok(PlanRequest { scorer: plan.scorer.scorer().ignoring_formatting().pinned(), ..plan })
}

/// Starts the regrade once, unless something blocks it or it would buy a call. Those take a person's approval.
pub async fn start_if_free(app: &App, access: &Access, run: RunRef) -> Result<Option<Run>> {
    let plan = plan(app, access, run).await?;
    let preflight = plans::preflight(app, access, run.comparison, &plan).await?;
    let buys_calls = preflight.plan.arm_dispatches + preflight.plan.judge_calls > 0;
    if buys_calls || !preflight.blockers.is_empty() {
        return Ok(None);
    }
    let idempotency_key = format!("regrade-{}", run.run);
    let start = Start { plan, approved_epoch: preflight.authority_epoch, idempotency_key, definition: None };
    starts::start(app, access, run.comparison, start).await.map(Some)
}
