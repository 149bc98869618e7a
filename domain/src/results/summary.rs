//! The summary that lists show of an ended run, without reading its cells.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    audit::Audit,
    betting,
    cost::{Cost, Reduction, Unpriced, serving_cost},
    evidence::Evidence,
    outcome::Outcome,
    paired::{Paired, pass_rate_interval},
    review::ReviewFilter,
    stopping::Stopping,
};
use crate::{
    money::NanoUsd,
    runs::{slot::Arm, state::RunState},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunSummary {
    pub outcome: Outcome,
    pub unknown_count: i64,
    /// The largest drop that the run cannot rule out, as in its results. A run that version 0.1.0 ended lacks it for
    /// a moment after the upgrade.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_drop_points: Option<f64>,
    pub needs_attention: i64,
    pub baseline: ArmSummary,
    pub candidate: ArmSummary,
    /// The saving in serving cost. It is absent without `cost.read`, or when there is no ratio.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reduction: Option<Reduction>,
    /// This and `paired` are present if the run stops early, as in its results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopping: Option<Stopping>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paired: Option<Paired>,
    /// It would meet its bar, were it not for an audit that a person has yet to finish.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub awaits_audit: bool,
    /// It meets its bar only by fails of a baseline that gave no answer, which 0.1.0 counted. It cannot ship.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rests_on_lost_answers: bool,
}

/// One arm as a point: how often it passes, and what it costs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Standing)]
pub struct ArmSummary {
    pub pass_count: i64,
    /// A 95% interval for the pass rate, with ungraded cases tried both ways: Wilson's, or in a run that stops early
    /// one that stays valid wherever it stops.
    pub pass_rate_interval_95: [f64; 2],
    /// The mean over its answered and priced cells. It is absent without `cost.read`, or when there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nano_usd_per_thousand_cases: Option<NanoUsd>,
}

impl RunSummary {
    pub fn from_evidence(evidence: &Evidence) -> Self {
        let assessment = evidence.assessment();
        Self {
            outcome: assessment.outcome,
            unknown_count: assessment.unknown_count,
            open_drop_points: Some(assessment.open_drop_points),
            needs_attention: evidence.queue(ReviewFilter::NeedsAttention).len() as i64,
            baseline: ArmSummary::from_evidence(evidence, Arm::Baseline),
            candidate: ArmSummary::from_evidence(evidence, Arm::Candidate),
            reduction: Cost::from_evidence(evidence, Unpriced::default()).sample_serving_cost_reduction,
            awaits_audit: assessment.awaits_only_audit()
                && Audit::from_evidence(evidence).is_some_and(|audit| audit.waiting() > 0),
            rests_on_lost_answers: evidence.rests_on_lost_answers(),
            stopping: assessment.stopping,
            paired: assessment.stopping.map(|_| assessment.paired),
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

impl ArmSummary {
    fn from_evidence(evidence: &Evidence, arm: Arm) -> Self {
        let cases = evidence.cases_run() as i64;
        let count = |passed| {
            evidence.slots().filter(|(slot, _)| slot.arm == arm && evidence.passed(*slot) == Some(passed)).count()
                as i64
        };
        let (pass_count, most_passes) = (count(true), cases - count(false));
        let costs = evidence.cells().filter(|cell| cell.slot.arm == arm).filter_map(serving_cost);
        let (priced, total) = (costs.clone().count() as i128, i128::from(costs.sum::<NanoUsd>().0));
        let watched_interval = evidence.watched(|watched| {
            let results = watched.drawn().iter().map(|case| [case.baseline, case.candidate][arm.index()]);
            let decided = |unknown| results.clone().map(|passed| passed.unwrap_or(unknown)).collect::<Vec<_>>();
            betting::pass_rate_interval(&decided(false), &decided(true))
        });
        Self {
            pass_count,
            pass_rate_interval_95: watched_interval.unwrap_or_else(|| {
                [pass_rate_interval(pass_count, cases)[0], pass_rate_interval(most_passes, cases)[1]]
            }),
            nano_usd_per_thousand_cases: (total * 1000 + priced / 2).checked_div(priced).map(NanoUsd::saturating),
        }
    }
}

/// Returns, among runs that can support a change, the one whose candidate costs least.
pub fn cheapest_meeting_its_bar<'a, T>(runs: impl Iterator<Item = (T, RunState, &'a RunSummary)>) -> Option<T> {
    runs.filter(|(_, state, summary)| *state != RunState::Abandoned && summary.outcome == Outcome::MeetsBar)
        .filter(|(_, _, summary)| !summary.rests_on_lost_answers)
        .filter_map(|(run, _, summary)| Some((run, summary.candidate.nano_usd_per_thousand_cases?)))
        .min_by_key(|(_, cost)| *cost)
        .map(|(run, _)| run)
}
