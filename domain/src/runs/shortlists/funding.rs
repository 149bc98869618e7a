//! What a shortlist can cost, and how its one reservation passes from run to run.

use std::iter::Sum;

use crate::{
    money::{MicroUsd, NanoUsd},
    providers::call::Reason,
    results::evidence::Evidence,
    runs::{
        ceiling::Funding,
        plan::{Plan, Workload},
        slot::Arm,
    },
};

const NANO_PER_MICRO: i64 = 1000;

/// Adds up a figure of each candidate's plan, counting the baseline's answers once.
pub fn total<T: Ord + Sum>(plans: &[&Plan], figure: fn(&Workload) -> T) -> T {
    let baseline = plans.iter().map(|plan| figure(&plan.arm(Arm::Baseline).workload)).max();
    let own = plans.iter().flat_map(|plan| [&plan.arm(Arm::Candidate).workload, &plan.judging]);
    own.map(figure).chain(baseline).sum()
}

/// Few candidates are run to the end, so the lowest ceiling only has to see the dearest one through.
pub fn funding(plans: &[&Plan]) -> Funding {
    let second_tries = plans.iter().map(|plan| plan.second_try_allocation()).max().unwrap_or_default();
    Funding {
        allocation: total(plans, Workload::allocation) + second_tries,
        lowest_ceiling: plans.iter().map(|plan| plan.funding().lowest_ceiling).max().unwrap_or_default(),
    }
}

/// Returns what to set aside for a shortlist that has already spent, or holds as uncertain, `committed`.
pub fn reservation(funding: Funding, ceiling: MicroUsd, committed: NanoUsd) -> NanoUsd {
    funding.allocation.round_up_to_micro().nano().min(ceiling.nano() - committed).max(NanoUsd::ZERO)
}

/// A run may spend what is left of the reservation, and never asks the budget for more.
pub fn ceiling_of_run(left: NanoUsd) -> MicroUsd {
    MicroUsd(left.0 / NANO_PER_MICRO)
}

/// Says whether a run gave calls up for want of money.
pub fn ran_out(evidence: &Evidence) -> bool {
    let is_for_money = |reason| matches!(reason, Reason::SpendCeilingExceeded | Reason::JudgeCeilingReached);
    evidence.gaps().iter().any(|gap| gap.detail.into_iter().chain(gap.cause).any(is_for_money))
}

/// Returns what a candidate's prices suggest that a thousand cases cost.
pub fn listed_cost(plan: &Plan) -> NanoUsd {
    let workload = &plan.arm(Arm::Candidate).workload;
    NanoUsd::saturating(i128::from(workload.estimate().0) * 1000 / i128::from(workload.calls().max(1)))
}
