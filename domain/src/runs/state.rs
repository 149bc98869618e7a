//! A run's states, and the summary that lists show without reading its cells.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{cell::Arm, plan::Plan};
use crate::{
    money::NanoUsd,
    results::{
        cost::{Cost, Reduction, Unpriced, serving_cost},
        evidence::Evidence,
        outcome::Outcome,
        paired::pass_rate_interval,
        review::ReviewFilter,
    },
};

words! {
    /// Moves forward only.
    pub enum RunState { Preflight, Queued, ArmsRunning, Scoring, Complete, Partial, Abandoned }
}

impl RunState {
    pub fn is_terminal(self) -> bool {
        self >= Self::Complete
    }

    /// Reviews play no part: the state says what the machine finished.
    pub fn at_end(evidence: &Evidence, canceled: bool) -> Self {
        if canceled || evidence.cells().all(|cell| cell.output().is_none()) {
            Self::Abandoned
        } else if evidence.slots().all(|(slot, _)| evidence.machine_passed(slot).is_some()) {
            Self::Complete
        } else {
            Self::Partial
        }
    }
}

/// How many of a run's cells have come this far.
#[derive(Clone, Copy, Debug, Default)]
pub struct CellCounts {
    pub ended: i64,
    pub answered: i64,
    pub graded: i64,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Progress {
    pub cells_total: i64,
    pub cells_ended: i64,
    pub cells_failed: i64,
    pub cells_graded: i64,
    /// Arm and judge calls together, for a progress bar.
    pub steps_done: i64,
    pub steps_total: i64,
}

impl Progress {
    /// A failed cell never reaches the judge, so its second step counts as done.
    pub fn of(plan: &Plan, CellCounts { ended, answered, graded }: CellCounts) -> Self {
        let (cells_total, cells_failed) = (plan.case_count * 2, ended - answered);
        let judged = i64::from(plan.scorer.judge.is_some());
        Self {
            cells_total,
            cells_ended: ended,
            cells_failed,
            cells_graded: graded,
            steps_done: ended + judged * (graded + cells_failed),
            steps_total: cells_total + judged * cells_total,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RunSummary)]
pub struct Summary {
    pub outcome: Outcome,
    pub unknown_count: i64,
    pub needs_attention: i64,
    pub baseline: Standing,
    pub candidate: Standing,
    /// Absent without `cost.read`, or when there is no ratio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reduction: Option<Reduction>,
}

/// One arm as a point: how often it passes, and what it costs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Standing {
    pub pass_count: i64,
    /// Wilson's 95% interval for the pass rate over every case, with ungraded ones tried both ways.
    pub pass_rate_interval_95: [f64; 2],
    /// Over its answered and priced cells. Absent without `cost.read`, or when there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nano_usd_per_thousand_cases: Option<NanoUsd>,
}

impl Summary {
    pub fn of(evidence: &Evidence) -> Self {
        let assessment = evidence.assessment();
        Self {
            outcome: assessment.outcome,
            unknown_count: assessment.unknown_count,
            needs_attention: evidence.queue(ReviewFilter::NeedsAttention).len() as i64,
            baseline: Standing::of(evidence, Arm::Baseline),
            candidate: Standing::of(evidence, Arm::Candidate),
            reduction: Cost::of(evidence, Unpriced::default()).sample_serving_cost_reduction,
        }
    }

    #[must_use]
    pub fn without_cost(mut self) -> Self {
        self.reduction = None;
        self.baseline.nano_usd_per_thousand_cases = None;
        self.candidate.nano_usd_per_thousand_cases = None;
        self
    }
}

impl Standing {
    fn of(evidence: &Evidence, arm: Arm) -> Self {
        let cases = evidence.sample().case_count();
        let count = |passed| {
            evidence.slots().filter(|(slot, _)| slot.arm == arm && evidence.passed(*slot) == Some(passed)).count()
                as i64
        };
        let (pass_count, most_passes) = (count(true), cases - count(false));
        let costs = evidence.cells().filter(|cell| cell.slot.arm == arm).filter_map(serving_cost);
        let (priced, total) = (costs.clone().count() as i128, i128::from(costs.sum::<NanoUsd>().0));
        Self {
            pass_count,
            pass_rate_interval_95: [
                pass_rate_interval(pass_count, cases)[0],
                pass_rate_interval(most_passes, cases)[1],
            ],
            nano_usd_per_thousand_cases: (total * 1000 + priced / 2).checked_div(priced).map(NanoUsd::saturating),
        }
    }
}

/// Among runs that can support a change, the one whose candidate costs least.
pub fn cheapest_meeting_its_bar<'a, T>(runs: impl Iterator<Item = (T, RunState, &'a Summary)>) -> Option<T> {
    runs.filter(|(_, state, summary)| *state != RunState::Abandoned && summary.outcome == Outcome::MeetsBar)
        .filter_map(|(run, _, summary)| Some((run, summary.candidate.nano_usd_per_thousand_cases?)))
        .min_by_key(|(_, cost)| *cost)
        .map(|(run, _)| run)
}

stored_as_json!(Summary);
