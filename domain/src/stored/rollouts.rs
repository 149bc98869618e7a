//! The twins of a rollout's terms, and of what its guards have seen.

use std::collections::BTreeMap;

use super::twin::Storable;
use crate::{
    id::{ComparisonId, ScorerId},
    money::{MicroUsd, NanoUsd},
    releases::rollouts::{
        Alarm, Side,
        guard::{Example, Guard, GuardWatch, Harms, Outcome},
        quality::{LiveQuality, QualityProgress},
        terms::{GuardLimits, Stage, Terms},
        watch::Watch,
    },
    timestamp::Timestamp,
    traffic::Latencies,
};

stored_as_json!(Terms, Watch, QualityProgress);

twin! {
    StoredTerms for Terms {
        stages: Vec<StoredStage>,
        guards: StoredGuardLimits,
        live_quality: Option<StoredLiveQuality>,
    }
}

twin! {
    StoredStage for Stage {
        percent: u32,
        shadow: bool,
        min_requests: u32,
        min_seconds: u32,
    }
}

twin! {
    StoredGuardLimits for GuardLimits {
        errors_points: f64,
        p95_increase_percent: u32,
        checks_points: f64,
        refusals_points: f64,
        feedback_points: f64,
    }
}

twin! {
    StoredLiveQuality for LiveQuality {
        judge_id: Option<ScorerId>,
        ceiling_micro_usd: MicroUsd,
        monthly_ceiling_micro_usd: Option<MicroUsd>,
        sample_percent: u32,
        max_points: Option<f64>,
    }
}

twin! {
    StoredQualityProgress for QualityProgress {
        comparison_id: Option<ComparisonId>,
        open_version: Option<i64>,
        next_run_at: Timestamp,
        stage_pairs: i64,
        spent: NanoUsd,
        month: Timestamp,
        spent_in_month: NanoUsd,
        problem: Option<String>,
    }
}

twin! {
    StoredWatch for Watch {
        guards: BTreeMap<Guard, StoredGuardWatch>,
        latencies: BTreeMap<Side, BTreeMap<i64, i64>>,
        failures_in_a_row: BTreeMap<String, i64>,
        stage_requests: i64,
        tripped: Option<Guard>,
    }
}

twin! {
    StoredGuardWatch for GuardWatch {
        pairs: BTreeMap<i64, i64>,
        alone: BTreeMap<i64, i64>,
        previous_count: i64,
        previous_harm: i64,
        unpaired: Vec<StoredOutcome>,
        alarm: StoredAlarm,
        all: StoredHarms,
        streak: StoredHarms,
        examples: Vec<StoredExample>,
    }
}

twin! {
    StoredOutcome for Outcome {
        side: Side,
        harm: i64,
        at: Timestamp,
    }
}

twin! {
    StoredAlarm for Alarm {
        bets: i64,
        shares: Vec<f64>,
    }
}

twin! {
    StoredHarms for Harms {
        count: i64,
        new: f64,
        previous: f64,
    }
}

twin! {
    StoredExample for Example {
        request_id: String,
        at: Timestamp,
        fault: String,
    }
}

impl Storable for Latencies {
    type Stored = BTreeMap<i64, i64>;

    fn to_stored(&self) -> Self::Stored {
        self.0.clone()
    }

    fn from_stored(stored: Self::Stored) -> Self {
        Self(stored)
    }
}
