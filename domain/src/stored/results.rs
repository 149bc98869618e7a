//! The twins of reviews, and of the figures that lists, decisions and bundles keep.

use super::{
    grading::{StoredFaultTally, StoredKnownTally},
    runs::StoredSlot,
    twin::Storable,
};
use crate::{
    digest::Digest,
    grading::verdict::VerdictOutcome,
    money::NanoUsd,
    providers::call::Reason,
    results::{
        audit::Audit,
        cost::{ArmCost, Cost, Coverage, FigureReason, FigureState, Population, Reduction, Unpriced},
        findings::{Override, Overrides},
        judge_checks::JudgeChecks,
        outcome::{GradedCase, Outcome},
        paired::{PairCounts, Paired},
        review::Review,
        stopping::{StopReason, Stopping},
        summary::{ArmSummary, RunSummary},
    },
    runs::slot::Arm,
    timestamp::Timestamp,
};
stored_as_json!(RunSummary, Overrides);

twin! {
    StoredReview for Review {
        slot: StoredSlot,
        revision: i64,
        outcome: VerdictOutcome,
        attested: bool,
        blind: bool,
        note_digest: Option<Digest>,
        reviewed_by: String,
        reviewed_at: Timestamp,
    }
    since V2 {
        audit: bool,
    }
}

twin! {
    StoredJudgeChecks for JudgeChecks {
        planted_faults: Option<StoredFaultTally>,
        known_verdicts: Option<StoredKnownTally>,
        audit: Option<StoredAudit>,
    }
}

twin! {
    StoredAudit for Audit {
        drawn: i64,
        audited: i64,
        agreed: i64,
        corrected_change: Option<f64>,
    }
}

twin! {
    StoredGradedCase for GradedCase {
        critical: bool,
        baseline: Option<bool>,
        candidate: Option<bool>,
    }
    since V2 {
        candidate_latency_ms: Option<i64>,
        tags: Vec<String>,
        not_run: bool,
    }
}

twin! {
    StoredPaired for Paired {
        #[serde(flatten)]
        counts: StoredPairCounts,
        #[serde(skip_serializing_if = "Option::is_none")]
        difference: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        interval_95: Option<[f64; 2]>,
    }
}

twin! {
    StoredPairCounts for PairCounts {
        both_pass: i64,
        baseline_only: i64,
        candidate_only: i64,
        both_fail: i64,
    }
}

twin! {
    StoredSummary for RunSummary {
        outcome: Outcome,
        unknown_count: i64,
        needs_attention: i64,
        baseline: StoredArmSummary,
        candidate: StoredArmSummary,
        #[serde(skip_serializing_if = "Option::is_none")]
        reduction: Option<StoredReduction>,
    }
    since V2 {
        open_drop_points: Option<f64>,
        stopping: Option<StoredStopping>,
        paired: Option<StoredPaired>,
        awaits_audit: bool,
        rests_on_lost_answers: bool,
    }
}

twin! {
    StoredStopping for Stopping {
        reason: Option<StopReason>,
        cases_run: i64,
        cases_not_run: i64,
        settled_after: Option<i64>,
        chosen_among: u32,
    }
}

twin! {
    StoredArmSummary for ArmSummary {
        pass_count: i64,
        pass_rate_interval_95: [f64; 2],
        #[serde(skip_serializing_if = "Option::is_none")]
        nano_usd_per_thousand_cases: Option<NanoUsd>,
    }
}

impl Storable for Overrides {
    type Stored = Vec<StoredOverride>;

    fn to_stored(&self) -> Self::Stored {
        self.0.to_stored()
    }

    fn from_stored(stored: Self::Stored) -> Self {
        Self(Vec::from_stored(stored))
    }
}

twin! {
    StoredOverride for Override {
        arm_ordinal: Arm,
        from: VerdictOutcome,
        to: VerdictOutcome,
        attested: bool,
        count: i64,
    }
}

twin! {
    StoredCost for Cost {
        per_arm: Vec<StoredArmCost>,
        #[serde(skip_serializing_if = "Option::is_none")]
        judge_spend_nano_usd: Option<NanoUsd>,
        #[serde(skip_serializing_if = "Option::is_none")]
        total_run_spend_nano_usd: Option<NanoUsd>,
        #[serde(skip_serializing_if = "Option::is_none")]
        spend_reason: Option<FigureReason>,
        #[serde(flatten)]
        unpriced: StoredUnpriced,
        comparable_population: StoredPopulation,
        #[serde(skip_serializing_if = "Option::is_none")]
        sample_serving_cost_reduction: Option<StoredReduction>,
        reduction_state: FigureState,
        #[serde(skip_serializing_if = "Option::is_none")]
        reduction_reason: Option<FigureReason>,
        coverage: Coverage,
        #[serde(skip_serializing_if = "Option::is_none")]
        coverage_reason: Option<FigureReason>,
    }
}

twin! {
    StoredArmCost for ArmCost {
        arm_ordinal: Arm,
        #[serde(skip_serializing_if = "Option::is_none")]
        priced_nano_usd: Option<NanoUsd>,
        priced_cases: i64,
        pending_cases: i64,
        unpriced_reasons: Vec<Reason>,
        carried_cases: i64,
    }
    since V2 {
        recorded_cases: i64,
    }
}

twin! {
    StoredUnpriced for Unpriced {
        uncertain_calls: i64,
        uncertain_nano_usd: NanoUsd,
        settled_nano_usd: NanoUsd,
    }
}

twin! {
    StoredPopulation for Population {
        count: i64,
        total_cases: i64,
    }
}

twin! {
    StoredReduction for Reduction {
        numerator_nano_usd: NanoUsd,
        denominator_nano_usd: NanoUsd,
    }
}
