//! A rollout as its readers see it.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::{ComparisonId, ReleaseId, RolloutId},
    money::{MicroUsd, NanoUsd},
    releases::rollouts::{
        Rollout, RolloutState, Side, StepKind,
        guard::{Estimate, Example, Guard},
        terms::Stage,
    },
    timestamp::{Duration, Timestamp},
    traffic::{Window, saving::Saving},
};
use utoipa::ToSchema;

use crate::{
    app::{
        Access, App, Result,
        releases::{self, savings},
    },
    store::{
        Tx,
        releases::rollouts::{
            self, StepRow,
            readings::{self, ReadingRow},
        },
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RolloutSummary {
    pub rollout_id: RolloutId,
    pub state: RolloutState,
    pub release_id: ReleaseId,
    pub release_number: i64,
    pub release_name: String,
    pub previous_release_id: ReleaseId,
    pub previous_release_number: i64,
    pub stages: Vec<Stage>,
    /// The stage that it is in, or that it ended in. The first is 1.
    pub stage: i64,
    pub stage_started_at: Timestamp,
    /// The new release has answered this many in that stage.
    pub stage_requests: i64,
    /// The stage ends once these have come about.
    pub waiting_for: Vec<String>,
    /// This guard tripped. It has rolled back, unless the previous release could not serve.
    pub tripped_guard: Option<Guard>,
    /// This gives the figures on which that guard tripped.
    pub verdict: Option<String>,
    pub started_by: String,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// A complete rollout keeps its guards and its fallback until then. It is null once they have stopped.
    pub guarded_until: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Rollout)]
pub struct RolloutReport {
    #[serde(flatten)]
    pub summary: RolloutSummary,
    pub guards: Vec<GuardReport>,
    pub p95_increase_percent: u32,
    /// Like the next, it is rounded up by a third at most.
    pub new_p95_ms: Option<i64>,
    pub previous_p95_ms: Option<i64>,
    pub live_quality: Option<QualityReport>,
    /// It goes on growing once the rollout is complete. It is absent without `cost.read`, or while nothing is priced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saving: Option<Saving>,
    /// The newest comes first.
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum GuardState {
    NothingCompared,
    /// Its interval still reaches past its limit.
    Undecided,
    /// Its whole interval is within its limit.
    Within,
    /// It is past its limit so far, which holds the stage, but not yet beyond doubt.
    Over,
    Tripped,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GuardReport {
    pub guard: Guard,
    pub state: GuardState,
    /// The new release may do this much worse.
    pub max_points: f64,
    pub estimate: Option<Estimate>,
    /// These are the last requests on which the new release did badly.
    pub requests: Vec<Example>,
    /// The oldest comes first.
    pub readings: Vec<Reading>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = GuardReading)]
pub struct Reading {
    pub at: Timestamp,
    pub compared: i64,
    pub difference_points: f64,
    pub interval_95_points: [f64; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = LiveQualityReport)]
pub struct QualityReport {
    /// Its runs are under this comparison.
    pub comparison_id: ComparisonId,
    pub is_judged: bool,
    /// It still samples traffic.
    pub is_on: bool,
    /// This says why no pairs are coming.
    pub problem: Option<String>,
    /// The amounts are absent without `cost.read`. This one covers the runs that have been counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent_nano_usd: Option<NanoUsd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceiling_micro_usd: Option<MicroUsd>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_ceiling_micro_usd: Option<MicroUsd>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = RolloutStep)]
pub struct Step {
    pub kind: StepKind,
    pub summary: String,
    pub taken_by: String,
    pub taken_at: Timestamp,
}

impl RolloutSummary {
    pub fn current_stage(&self) -> Stage {
        self.stages[self.stage as usize - 1]
    }

    /// Follows the release's name.
    pub fn fate_after_tripping(&self) -> &'static str {
        match self.state {
            RolloutState::RolledBack => "was rolled back by a guard",
            _ => "tripped a guard, and could not be rolled back",
        }
    }
}

pub(super) async fn summary(app: &App, tx: &mut Tx, access: &Access, rollout: &Rollout) -> Result<RolloutSummary> {
    let release = releases::find(tx, access, rollout.release_id).await?;
    Ok(RolloutSummary {
        rollout_id: rollout.id,
        state: rollout.state,
        release_id: release.id,
        release_number: release.number,
        release_name: release.name,
        previous_release_id: rollout.previous_release_id,
        previous_release_number: releases::find(tx, access, rollout.previous_release_id).await?.number,
        stages: rollout.terms.stages.clone(),
        stage: rollout.stage,
        stage_started_at: rollout.stage_started_at,
        stage_requests: rollout.watch.stage_requests,
        waiting_for: if rollout.state.is_open() { rollout.holds(app.now()) } else { Vec::new() },
        tripped_guard: rollout.watch.tripped,
        verdict: rollout.verdict(),
        started_by: rollout.started_by.clone(),
        started_at: rollout.started_at,
        ended_at: rollout.ended_at,
        guarded_until: rollout.guarded_until().filter(|until| app.now() < *until),
    })
}

pub(super) async fn report(app: &App, tx: &mut Tx, access: &Access, rollout: Rollout) -> Result<RolloutReport> {
    let readings = readings::all(tx, rollout.id).await?;
    let end = rollout.ended_at.filter(|_| !rollout.is_active).unwrap_or(app.now());
    let is_declared = |guard: &&Guard| **guard != Guard::Quality || rollout.terms.live_quality.is_some();
    let until = |end: Timestamp| Window { from: rollout.started_at, to: end + Duration::MILLISECOND };
    let serving_end = if rollout.state == RolloutState::Complete { app.now() } else { end };
    let sides = [(rollout.previous_release_id, until(end)), (rollout.release_id, until(serving_end))];
    let step = |StepRow { kind, summary, taken_by, taken_at }| Step { kind, summary, taken_by, taken_at };
    Ok(RolloutReport {
        summary: summary(app, tx, access, &rollout).await?,
        guards: Guard::ALL
            .iter()
            .filter(is_declared)
            .map(|guard| guard_report(&rollout, *guard, &readings, end))
            .collect(),
        p95_increase_percent: rollout.terms.guards.p95_increase_percent,
        new_p95_ms: rollout.watch.p95_ms(Side::New),
        previous_p95_ms: rollout.watch.p95_ms(Side::Previous),
        live_quality: quality_report(access, &rollout, app.now()),
        saving: access.cost(savings::between(tx, access, sides).await?).filter(Saving::is_known),
        steps: rollouts::steps(tx, rollout.id).await?.into_iter().map(step).collect(),
    })
}

fn guard_report(rollout: &Rollout, guard: Guard, stored: &[ReadingRow], end: Timestamp) -> GuardReport {
    let (watch, max_points) = (rollout.watch.guard(guard), rollout.terms.margin(guard));
    let estimate = watch.estimate();
    let state = match estimate {
        None => GuardState::NothingCompared,
        _ if rollout.watch.tripped == Some(guard) => GuardState::Tripped,
        _ if watch.is_over(max_points) => GuardState::Over,
        Some(estimate) if estimate.interval_95_points[1] <= max_points => GuardState::Within,
        Some(_) => GuardState::Undecided,
    };
    let points = |hundredths: i64| hundredths as f64 / 100.0;
    let earlier = stored.iter().filter(|row| row.guard == guard).map(|row| Reading {
        at: row.read_at,
        compared: row.compared,
        difference_points: points(row.difference),
        interval_95_points: [row.low, row.high].map(points),
    });
    let mut readings: Vec<_> = earlier.collect();
    if let Some(Estimate { compared, difference_points, interval_95_points, .. }) = estimate
        && let Some(last) = readings.last().filter(|last| last.compared < compared)
    {
        readings.push(Reading { at: end.max(last.at), compared, difference_points, interval_95_points });
    }
    GuardReport {
        guard,
        state,
        max_points,
        estimate,
        requests: watch.examples.iter().rev().cloned().collect(),
        readings,
    }
}

fn quality_report(access: &Access, rollout: &Rollout, now: Timestamp) -> Option<QualityReport> {
    let terms = rollout.terms.live_quality?;
    let is_spent = rollout.quality_allowance(now) == NanoUsd::ZERO;
    let problem = is_spent.then(|| "Its ceiling is spent.".to_owned()).or_else(|| rollout.quality.problem.clone());
    Some(QualityReport {
        comparison_id: rollout.quality.comparison_id?,
        is_judged: terms.judge_id.is_some(),
        is_on: rollout.compares_answers(),
        problem: problem.filter(|_| rollout.compares_answers()),
        spent_nano_usd: access.cost(rollout.quality.spent),
        ceiling_micro_usd: access.cost(terms.ceiling_micro_usd),
        monthly_ceiling_micro_usd: access.cost(terms.monthly_ceiling_micro_usd).flatten(),
    })
}
