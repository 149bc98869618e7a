//! What a rollout declares before it starts: its stages, its guards' limits and its live quality.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{guard::Guard, quality::LiveQuality};
use crate::{refusal::Refusal, require};

const MOST_STAGES: usize = 10;
const MINUTE: u32 = 60;
/// The share of slow requests may rise by this many points, beyond the time that the latency guard allows.
const SLOW_POINTS: f64 = 1.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    pub stages: Vec<Stage>,
    pub guards: GuardLimits,
    pub live_quality: Option<LiveQuality>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = RolloutStage)]
pub struct Stage {
    /// This share of the requests on changed routes goes to the new release.
    pub percent: u32,
    /// The new release gets copies of those requests, and its answers go to nobody. Only a first stage can be one.
    #[serde(default)]
    pub shadow: bool,
    /// The new release must answer this many before the stage ends.
    pub min_requests: u32,
    pub min_seconds: u32,
}

/// Says how much worse than the previous release the new one may do. A limit of 100 points turns its guard off.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GuardLimits {
    /// The share of calls that fail may rise by this many percentage points.
    pub errors_points: f64,
    /// The 95th percentile of latency may rise by this many percent, and 100 ms more.
    pub p95_increase_percent: u32,
    /// This is for answers that fail a check which needs no answer key.
    pub checks_points: f64,
    /// This is for answers that are refused, cut off or blank.
    pub refusals_points: f64,
    /// The mean score that is posted to `/v1/feedback` may fall by this many hundredths.
    pub feedback_points: f64,
}

impl Default for GuardLimits {
    fn default() -> Self {
        Self {
            errors_points: 1.0,
            p95_increase_percent: 50,
            checks_points: 2.0,
            refusals_points: 2.0,
            feedback_points: 5.0,
        }
    }
}

impl Stage {
    pub const PROPOSED: [Self; 3] = [
        Self { percent: 5, shadow: false, min_requests: 200, min_seconds: 10 * MINUTE },
        Self { percent: 25, shadow: false, min_requests: 500, min_seconds: 20 * MINUTE },
        Self { percent: 100, shadow: false, min_requests: 1000, min_seconds: 30 * MINUTE },
    ];
    pub const PROPOSED_SHADOW: Self = Self { percent: 10, shadow: true, min_requests: 100, min_seconds: 5 * MINUTE };

    pub fn phrase(&self) -> String {
        let percent = self.percent;
        if self.shadow { format!("a shadow of {percent}% of traffic") } else { format!("{percent}% of traffic") }
    }
}

impl Terms {
    /// Returns how much worse the new release may do, in percentage points.
    pub fn margin(&self, guard: Guard) -> f64 {
        match guard {
            Guard::Errors => self.guards.errors_points,
            Guard::Latency => SLOW_POINTS,
            Guard::Checks => self.guards.checks_points,
            Guard::Refusals => self.guards.refusals_points,
            Guard::Feedback => self.guards.feedback_points,
            Guard::Quality => self.live_quality.and_then(|quality| quality.max_points).unwrap_or(100.0),
        }
    }

    pub fn validate(&self) -> Result<(), Refusal> {
        self.check_stages().map_err(|detail| Refusal::invalid(detail).at("stages"))?;
        for guard in Guard::ALL {
            let detail = format!("The limit of “{}” is a number of points from 0 to 100.", guard.title());
            let refusal = Refusal::invalid(detail).at(&format!("{guard}_points"));
            require!((0.0..=100.0).contains(&self.margin(*guard)), refusal);
        }
        self.live_quality.as_ref().map_or(Ok(()), LiveQuality::validate)
    }

    fn check_stages(&self) -> Result<(), String> {
        let shares: Vec<_> = self.stages.iter().filter(|stage| !stage.shadow).map(|stage| stage.percent).collect();
        let faults = [
            (
                !(2..=MOST_STAGES).contains(&self.stages.len()),
                format!(
                    "A rollout has 2 to {MOST_STAGES} stages. To move all traffic in one step, deploy the release."
                ),
            ),
            (self.stages.iter().skip(1).any(|stage| stage.shadow), "Only the first stage can be a shadow.".into()),
            (
                self.stages.iter().any(|stage| !(1..=100).contains(&stage.percent)),
                "A stage takes 1% to 100% of traffic.".into(),
            ),
            (
                !shares.is_sorted_by(|one, next| one < next) || shares.last() != Some(&100),
                "Each stage takes more traffic than the one before, and the last takes 100%.".into(),
            ),
            (
                self.stages.iter().any(|stage| stage.min_requests == 0),
                "A stage needs at least one request, so that time alone never ends it.".into(),
            ),
        ];
        faults.into_iter().find(|(is_at_fault, _)| *is_at_fault).map_or(Ok(()), |(_, detail)| Err(detail))
    }
}
