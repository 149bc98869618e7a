//! What a run's paired cost differences would come to over a window of live traffic.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Lane, RequestTotals, Window, input_band};
use crate::{
    digest::Digest,
    id::ReleaseId,
    money::NanoUsd,
    providers::connection::ModelBound,
    releases::configuration::Configuration,
    results::{
        cost::{FigureReason, FigureState, comparable},
        evidence::Evidence,
    },
    runs::slot::{Arm, Slot},
    timestamp::Timestamp,
};

const RULE_ID: &str = "paired_difference_by_route_and_input_band_v1";
const ASSUMPTIONS: [&str; 4] = [
    "A live request differs in cost as the tested cases of its route and input size did, on average.",
    "Requests that no tested pair resembles, that failed, or that another configuration served save nothing.",
    "Prices are those of the run, and caching works as it did there.",
    "This is cost alone: it says nothing of quality on live traffic.",
];

words! {
    pub enum ProjectionReason {
        ScopeNotAuthorized, ReadContextInvalid, ReadContextExpired, ReadContextMismatch,
        NoComparableCases, NoTraffic, NoCoveredTraffic,
    }
}

impl ProjectionReason {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::ScopeNotAuthorized => "A projection needs cost.read.",
            Self::ReadContextInvalid => "The read context is not one that this environment gave out.",
            Self::ReadContextExpired => "The read context has expired. Read the traffic again for a new one.",
            Self::ReadContextMismatch => "The window or release lies outside the read context.",
            Self::NoComparableCases => FigureReason::NoComparableCases.sentence(),
            Self::NoTraffic => "The gateway served no traffic in this window.",
            Self::NoCoveredTraffic => {
                "No request in this window was served by the baseline on a route and at an input size that was tested."
            }
        }
    }
}

/// Says which live requests are meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Cohort {
    #[serde(flatten)]
    pub window: Window,
    pub release_id: Option<ReleaseId>,
    pub route: Option<String>,
}

/// The population of one insights read, signed so that a later read can ask for the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ReadContext {
    #[serde(flatten)]
    pub cohort: Cohort,
    /// Requests that ended after this are no part of it.
    pub as_of: Timestamp,
    pub expires_at: Timestamp,
    pub signature: String,
}

impl ReadContext {
    /// A context can only narrow what is asked for; it never widens it or stands in for another population.
    pub fn narrow(&self, asked: &Cohort, now: Timestamp) -> Result<Cohort, ProjectionReason> {
        let (read, Window { from, to }) = (&self.cohort, asked.window);
        let release_id = asked.release_id.or(read.release_id);
        if now >= self.expires_at {
            return Err(ProjectionReason::ReadContextExpired);
        }
        if from < read.window.from || to > read.window.to || read.release_id.is_some_and(|id| Some(id) != release_id) {
            return Err(ProjectionReason::ReadContextMismatch);
        }
        Ok(Cohort { window: Window { from, to: self.as_of.clamp(from, to) }, release_id, route: read.route.clone() })
    }
}

/// The requests of one lane and input band.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct LaneTotals {
    #[cfg_attr(feature = "sqlx", sqlx(flatten))]
    pub lane: Lane,
    pub input_band: i64,
    #[cfg_attr(feature = "sqlx", sqlx(flatten))]
    pub totals: RequestTotals,
}

impl LaneTotals {
    /// Returns the route and input band whose tested pairs would cover these requests, if the baseline served them.
    pub(super) fn group<'a>(&'a self, arms: &'a [Configuration; 2], baseline: Digest) -> Option<(&'a str, i64)> {
        let requested = self.lane.requested.as_deref().filter(|_| self.lane.effective_digest == Some(baseline))?;
        Some((arms[0].shared_route(&arms[1], requested), self.input_band))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = CohortProjection)]
pub struct Projection {
    pub state: FigureState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<ProjectionReason>,
    #[serde(flatten)]
    pub cohort: Cohort,
    /// It is negative when the candidate would have cost more, and absent when the projection is unavailable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projected_reduction_nano_usd: Option<NanoUsd>,
    /// Both counts are absent when the traffic was not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covered_requests: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncovered_requests: Option<i64>,
    /// Counts the cases that both arms answered at a known price.
    pub tested_pairs: i64,
    /// Names the way in which the amount is worked out.
    pub rule_id: String,
    pub evidence_digest: Digest,
    /// Lists the prices pinned in the run. It is empty when the traffic was not read.
    pub price_basis: Vec<ModelBound>,
    pub assumptions: Vec<String>,
}

impl Projection {
    pub fn unavailable(evidence: &Evidence, cohort: Cohort, reason: ProjectionReason) -> Self {
        Self {
            state: FigureState::Unavailable,
            reason: Some(reason),
            cohort,
            projected_reduction_nano_usd: None,
            covered_requests: None,
            uncovered_requests: None,
            tested_pairs: comparable(evidence).count() as i64,
            rule_id: RULE_ID.to_owned(),
            evidence_digest: evidence.digest(),
            price_basis: Vec::new(),
            assumptions: ASSUMPTIONS.map(str::to_owned).into(),
        }
    }

    /// `arms` are the baseline's and the candidate's configurations.
    pub fn new(evidence: &Evidence, arms: &[Configuration; 2], cohort: Cohort, traffic: &[LaneTotals]) -> Self {
        let pairs = comparable(evidence).filter_map(|(ordinal, [baseline, candidate])| {
            let usage = evidence.cell(Slot { ordinal, arm: Arm::Baseline })?.charge.usage()?;
            Some((evidence.sample().case(ordinal)?.route.as_str(), input_band(&usage), baseline - candidate))
        });
        let plan = evidence.plan();
        let (covered, saved) = project(arms, plan.arm(Arm::Baseline).effective_digest, pairs, traffic);
        let requests: i64 = traffic.iter().map(|row| row.totals.requests).sum();
        let common = Self::unavailable(evidence, cohort, ProjectionReason::NoCoveredTraffic);
        let reason = match (common.tested_pairs, requests, covered) {
            (0, _, _) => Some(ProjectionReason::NoComparableCases),
            (_, 0, _) => Some(ProjectionReason::NoTraffic),
            (_, _, 0) => Some(ProjectionReason::NoCoveredTraffic),
            _ => None,
        };
        let amount = reason.is_none().then_some(saved);
        let mut price_basis: Vec<_> =
            plan.arms.iter().flat_map(|arm| &arm.workload.0).map(|load| load.bound.clone()).collect();
        price_basis.sort_by(|one, other| (&one.model, one.connection_id).cmp(&(&other.model, other.connection_id)));
        price_basis.dedup();
        Self {
            state: FigureState::for_figure(amount.as_ref()),
            reason,
            projected_reduction_nano_usd: amount,
            covered_requests: Some(covered),
            uncovered_requests: Some(requests - covered),
            price_basis,
            ..common
        }
    }
}

/// Returns the covered requests and what they would have saved. A pair is a route, an input band and a cost difference.
fn project<'a>(
    arms: &'a [Configuration; 2],
    baseline: Digest,
    pairs: impl Iterator<Item = (&'a str, i64, NanoUsd)>,
    traffic: &'a [LaneTotals],
) -> (i64, NanoUsd) {
    // A name that either arm routes is a group of its own: a candidate that splits `*` saves only on the part it takes.
    let group = |name: &'a str| arms[0].shared_route(&arms[1], name);
    let mut groups: HashMap<(&str, i64), PairGroup> = HashMap::new();
    for (route, band, difference) in pairs {
        let group = groups.entry((group(route), band)).or_default();
        group.pairs += 1;
        group.difference += i128::from(difference.0);
    }
    for row in traffic {
        if let Some(group) = row.group(arms, baseline).and_then(|key| groups.get_mut(&key)) {
            group.requests += row.totals.requests;
        }
    }
    let covered = groups.values().map(|group| group.requests).sum();
    (covered, NanoUsd::saturating(groups.values().map(PairGroup::saving).sum()))
}

#[derive(Default)]
struct PairGroup {
    pairs: i128,
    difference: i128,
    requests: i64,
}

impl PairGroup {
    /// The saving is rounded half away from zero.
    fn saving(&self) -> i128 {
        let total = self.difference * i128::from(self.requests);
        (2 * total + total.signum() * self.pairs) / (2 * self.pairs)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::traffic::NO_BAND;

    fn configuration(names: &[&str]) -> Configuration {
        let route = json!({"connection_id": "conn_000000000000", "model": "m"});
        let routes = names.iter().map(|name| ((*name).to_owned(), serde_json::from_value(route.clone()).unwrap()));
        Configuration { routes: routes.collect() }
    }

    fn live(served_by: &str, requested: &str, input_band: i64, requests: i64) -> LaneTotals {
        let lane = Lane {
            environment_id: "env_000000000000".parse().unwrap(),
            release_id: None,
            effective_digest: Some(Digest::of(served_by)),
            requested: Some(requested.into()),
            route: None,
            model: None,
        };
        LaneTotals { lane, input_band, totals: RequestTotals { requests, ..RequestTotals::default() } }
    }

    fn saving(candidate: &[&str], pairs: &[(&str, i64, i64)], traffic: &[LaneTotals]) -> (i64, i64) {
        let arms = [configuration(&["*", "chat"]), configuration(candidate)];
        let pairs = pairs.iter().map(|(route, band, difference)| (*route, *band, NanoUsd(*difference)));
        let (covered, saved) = project(&arms, Digest::of("baseline"), pairs, traffic);
        (covered, saved.0)
    }

    #[test]
    fn each_group_saves_its_count_times_its_mean_difference() {
        let pairs = [("chat", 7, 100), ("chat", 7, 201), ("chat", 9, -1000), ("*", 7, 10)];
        let traffic = [live("baseline", "chat", 7, 3), live("baseline", "chat", 9, 2), live("baseline", "other", 7, 5)];
        assert_eq!(saving(&["*", "chat"], &pairs, &traffic), (10, 452 - 2000 + 50));
    }

    #[test]
    fn uncovered_traffic_saves_nothing() {
        let traffic = [
            live("baseline", "chat", 8, 9),
            live("baseline", "chat", NO_BAND, 9),
            live("baseline", "other", 7, 9),
            live("another configuration", "chat", 7, 9),
        ];
        assert_eq!(saving(&["*", "chat"], &[("chat", 7, 100)], &traffic), (0, 0));
    }

    #[test]
    fn a_route_split_off_the_catch_all_saves_only_on_its_own_requests() {
        let traffic = [live("baseline", "search", 7, 2), live("baseline", "other", 7, 1000)];
        assert_eq!(saving(&["*", "chat", "search"], &[("search", 7, 100)], &traffic), (2, 200));
    }
}
