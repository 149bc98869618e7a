//! What a caller asks of a shortlist.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    grading::scorer::PinnedScorer,
    id::ShortlistId,
    money::MicroUsd,
    refusal::Refusal,
    require,
    runs::{
        plan::{Plan, PlanRequest, Subject},
        rule::Rule,
        slot::Arm,
    },
};

pub const FEWEST_CANDIDATES: usize = 2;
pub const MOST_CANDIDATES: usize = 12;

/// A run's plan, with several candidates in place of one. Its runs always stop early.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ShortlistRequest {
    pub sample_set_version: i64,
    pub baseline: Subject,
    /// There are 2 to 12, in any order.
    pub candidates: Vec<Subject>,
    pub scorer: PinnedScorer,
    /// A shortlist without it is refused with `acceptance_rule_required`.
    pub rule: Option<Rule>,
    /// All of its runs together spend this much at most.
    pub ceiling_micro_usd: MicroUsd,
    /// This many calls may be in flight. The default is 8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<u32>,
    /// One call may take this long. The default is 120.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
    /// This many calls, over all of its runs, may be bought once more after a failure that may have been charged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_tries: Option<u32>,
    /// This earlier shortlist's answers are carried over where they still apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reuse_shortlist_id: Option<ShortlistId>,
    /// Takes the answers that the cases were served as the baseline's, as in a plan.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recorded_baseline: bool,
}

impl ShortlistRequest {
    /// Takes everything but the candidate from one run's plan.
    pub fn like(plan: PlanRequest, candidates: Vec<Subject>) -> Self {
        Self {
            sample_set_version: plan.sample_set_version,
            baseline: plan.baseline,
            candidates,
            scorer: plan.scorer,
            rule: plan.rule,
            ceiling_micro_usd: plan.ceiling_micro_usd,
            concurrency: plan.concurrency,
            timeout_seconds: plan.timeout_seconds,
            second_tries: plan.second_tries,
            reuse_shortlist_id: None,
            recorded_baseline: plan.recorded_baseline,
        }
    }

    /// Returns the plan that would try one of the candidates alone.
    pub fn plan_for(&self, candidate: Subject) -> PlanRequest {
        PlanRequest {
            sample_set_version: self.sample_set_version,
            baseline: self.baseline,
            candidate,
            scorer: self.scorer.clone(),
            rule: self.rule.clone(),
            ceiling_micro_usd: self.ceiling_micro_usd,
            concurrency: self.concurrency,
            timeout_seconds: self.timeout_seconds,
            second_tries: self.second_tries,
            reuse_run_id: None,
            recorded_baseline: self.recorded_baseline,
            stop_early: true,
        }
    }
}

pub fn require_candidate_count(count: usize) -> Result<(), Refusal> {
    let detail = format!("A shortlist has {FEWEST_CANDIDATES} to {MOST_CANDIDATES} candidates, and this has {count}.");
    require!((FEWEST_CANDIDATES..=MOST_CANDIDATES).contains(&count), Refusal::invalid(detail).at("candidates"));
    Ok(())
}

/// Two of one configuration would be two chances for it, and each would carry the other's answers.
pub fn require_distinct_candidates(plans: &[&Plan]) -> Result<(), Refusal> {
    let mut names = HashMap::new();
    for candidate in plans.iter().map(|plan| plan.arm(Arm::Candidate)) {
        if let Some(first) = names.insert(candidate.effective_digest, &candidate.name) {
            let detail = format!("“{first}” and “{}” are the same configuration. Leave one out.", candidate.name);
            return Err(Refusal::invalid(detail).at("candidates"));
        }
    }
    Ok(())
}
