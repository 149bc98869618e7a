//! Finds the runs that have already bought what a plan would, so that nothing is bought twice by accident.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{ComparisonId, RunId},
    runs::{plan::Plan, slot::Arm, state::RunState},
};
use utoipa::ToSchema;

use crate::{
    app::{Access, Paging, Result},
    store::{
        self, Tx,
        runs::{RunFilter, RunRow},
    },
};

/// Another run of the same comparison.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct OtherRun {
    pub run_id: RunId,
    pub number: i64,
}

/// The runs of a comparison that have a plan's sample, arms and scorer, newest first.
pub(crate) struct Repeats(Vec<RunRow>);

impl Repeats {
    pub async fn read(tx: &mut Tx, access: &Access, comparison: ComparisonId, plan: &Plan) -> Result<Self> {
        let alike = RunFilter::Alike(comparison, plan.sample_set_version, plan.scorer.rubric_digest());
        let mut runs = store::runs::list(tx, access.env(), alike, Paging::ALL).await?.items;
        let arms = |plan: &Plan| Arm::BOTH.map(|arm| plan.arm(arm).effective_digest);
        runs.retain(|run| arms(&run.plan) == arms(plan));
        Ok(Self(runs))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns the newest run of this same plan whose answers the plan would buy again.
    pub fn already_bought(&self, plan: &Plan) -> Option<OtherRun> {
        if plan.workloads().iter().all(|workload| workload.calls() == 0) {
            return None;
        }
        let mut since_the_reused = self.0.iter().take_while(|run| Some(run.id) != plan.reuse_run_id);
        let stands = |run: &&RunRow| run.state != RunState::Abandoned && run.plan.rule == plan.rule;
        since_the_reused.find(stands).map(|run| OtherRun { run_id: run.id, number: run.number })
    }

    /// Follows the runs that carried this one's answers over, and returns the last. It holds all that this one does.
    pub fn continuation_of(&self, run: RunId) -> Option<OtherRun> {
        let mut last: Option<OtherRun> = None;
        for later in self.0.iter().rev() {
            if later.plan.reuse_run_id == Some(last.map_or(run, |last| last.run_id)) {
                last = Some(OtherRun { run_id: later.id, number: later.number });
            }
        }
        last
    }
}
