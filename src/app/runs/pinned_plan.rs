//! A plan as its reader may see it.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::scorer::PinnedScorer,
    id::{ConnectionId, RunId},
    money::{MicroUsd, NanoUsd, ledger::CallRole, pricing::Price},
    runs::{
        plan::{ModelLoad, Plan, Subject, Workload},
        question::Question,
        rule::Rule,
        slot::Arm,
        stop_early::StopEarly,
    },
    text::counted,
};
use utoipa::ToSchema;

use crate::app::Access;

/// Shows a plan as its reader may see it. Every amount is absent without `cost.read`.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PinnedPlan {
    pub plan_digest: Digest,
    pub sample_set_version: i64,
    pub sample_set_digest: Digest,
    pub case_count: i64,
    /// The baseline comes first.
    pub arms: Vec<PinnedArm>,
    pub scorer: PinnedScorer,
    pub rule: Rule,
    /// It is present if the run ends once its outcome is settled. The counts of calls are then the most that it makes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_early: Option<StopEarly>,
    pub arm_dispatches: i64,
    pub judge_calls: i64,
    /// This many of the judge's calls are about planted faults, and come before the rest.
    #[serde(default)]
    pub planted_fault_calls: i64,
    pub judge_models: Vec<PinnedModel>,
    pub concurrency: u32,
    pub timeout_seconds: u32,
    /// The run may make this many calls beyond the arms' and the judge's, as second tries.
    pub second_tries: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_try_allocation_nano_usd: Option<NanoUsd>,
    pub reuse_run_id: Option<RunId>,
    /// This many carried answers are graded again.
    pub regraded_cells: i64,
    /// The candidate changes these routes, and no case exercises them.
    pub untested_routes: Vec<String>,
    /// It carries the candidate's answers from a run with another bar or scorer, or it leaves out or changes cases
    /// that the candidate did not pass there.
    pub bar_set_after_answers: bool,
    #[serde(flatten)]
    #[schema(value_type = PlanAmounts)]
    pub amounts: Option<PlanAmounts>,
}

/// All are absent without `cost.read`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct PlanAmounts {
    #[schema(required = false)]
    pub ceiling_micro_usd: MicroUsd,
    #[schema(required = false)]
    pub arm_ceiling_nano_usd: NanoUsd,
    #[schema(required = false)]
    pub judge_ceiling_nano_usd: NanoUsd,
    /// This is the sum of every call's maximum.
    #[schema(required = false)]
    pub total_allocation_nano_usd: NanoUsd,
    /// This is what a start sets aside, and the most that the run can cost: that sum or the ceiling, whichever is less.
    #[schema(required = false)]
    pub reservation_nano_usd: NanoUsd,
    /// The lowest ceiling under which the plan may start.
    #[schema(required = false)]
    pub lowest_ceiling_nano_usd: NanoUsd,
    #[schema(required = false)]
    pub judge_allocation_nano_usd: NanoUsd,
    /// This is a likely cost, and bounds nothing.
    #[schema(required = false)]
    pub estimated_cost_nano_usd: NanoUsd,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PinnedArm {
    pub arm_ordinal: Arm,
    pub subject: Subject,
    pub name: String,
    pub draft_revision: i64,
    pub effective_digest: Digest,
    pub dispatches: i64,
    pub carried_cells: i64,
    /// This many answers are the ones that their cases were served, and are not bought.
    pub recorded_cells: i64,
    pub models: Vec<PinnedModel>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocation_nano_usd: Option<NanoUsd>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PinnedModel {
    pub connection_id: ConnectionId,
    pub model: String,
    pub calls: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// One of its calls can cost this much at most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_maximum_nano_usd: Option<NanoUsd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocation_nano_usd: Option<NanoUsd>,
}

impl PinnedPlan {
    pub fn planted_faults_sentence(&self) -> Option<String> {
        let calls = counted(self.planted_fault_calls, "call");
        (self.planted_fault_calls > 0).then(|| {
            format!(
                "The judge's first {calls} are about planted faults. If it misses over half, nothing more is bought."
            )
        })
    }

    /// Prices are part of the question, since results give the cost. When they were confirmed is not.
    pub fn question(&self) -> Question<'_, Digest, impl PartialEq + '_> {
        let digests: Vec<_> = self.arms.iter().map(|arm| arm.effective_digest).collect();
        let models = self.arms.iter().flat_map(|arm| &arm.models).chain(&self.judge_models);
        let prices: Vec<_> = models.map(|model| &model.price).collect();
        Question {
            sample: self.sample_set_digest,
            arms: (digests, prices),
            scorer: &self.scorer,
            rule: Some(&self.rule),
            stops_early: self.stop_early.is_some(),
        }
    }

    pub(crate) fn for_reader(plan: &Plan, access: &Access) -> Self {
        let model = |load: &ModelLoad| PinnedModel {
            connection_id: load.bound.connection_id,
            model: load.bound.model.clone(),
            calls: load.calls,
            price: access.cost(load.bound.price.clone()),
            call_maximum_nano_usd: access.cost(load.largest_call),
            allocation_nano_usd: access.cost(load.allocation),
        };
        let arm = |arm_ordinal| {
            let arm = plan.arm(arm_ordinal);
            PinnedArm {
                arm_ordinal,
                subject: arm.subject,
                name: arm.name.clone(),
                draft_revision: arm.draft_revision,
                effective_digest: arm.effective_digest,
                dispatches: arm.workload.calls(),
                carried_cells: arm.carried,
                recorded_cells: arm.recorded,
                models: arm.workload.0.iter().map(model).collect(),
                allocation_nano_usd: access.cost(arm.workload.allocation()),
            }
        };
        Self {
            plan_digest: plan.digest(),
            sample_set_version: plan.sample_set_version,
            sample_set_digest: plan.sample_digest,
            case_count: plan.case_count,
            arms: Arm::BOTH.map(arm).to_vec(),
            scorer: plan.scorer.pinned(),
            rule: plan.rule.clone(),
            stop_early: plan.stop_early,
            arm_dispatches: plan.arms.iter().map(|arm| arm.workload.calls()).sum(),
            judge_calls: plan.judging.calls(),
            planted_fault_calls: plan.planted_fault_calls,
            judge_models: plan.judging.0.iter().map(model).collect(),
            concurrency: plan.concurrency,
            timeout_seconds: plan.timeout_seconds,
            second_tries: plan.most_second_tries(),
            second_try_allocation_nano_usd: access.cost(plan.second_try_allocation()).filter(|_| plan.second_tries > 0),
            reuse_run_id: plan.reuse_run_id,
            regraded_cells: plan.regraded,
            untested_routes: plan.untested_routes.clone(),
            bar_set_after_answers: plan.bar_set_after_answers,
            amounts: access.cost(PlanAmounts {
                ceiling_micro_usd: plan.ceiling_micro_usd,
                arm_ceiling_nano_usd: plan.half(CallRole::Arm, plan.ceiling_micro_usd.nano()),
                judge_ceiling_nano_usd: plan.half(CallRole::Judge, plan.ceiling_micro_usd.nano()),
                total_allocation_nano_usd: plan.allocation(),
                reservation_nano_usd: plan.reservation(),
                lowest_ceiling_nano_usd: plan.funding().lowest_ceiling,
                judge_allocation_nano_usd: plan.judging.allocation(),
                estimated_cost_nano_usd: plan.workloads().into_iter().map(Workload::estimate).sum(),
            }),
        }
    }
}
