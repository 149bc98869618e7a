//! The twins of plans, definitions and cells.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{
    format::Format,
    grading::{StoredCheckResult, StoredKnownTally, StoredScorer, StoredVerdict},
    money::{StoredBound, StoredCharge},
    releases::StoredBinding,
    twin::Storable,
};
use crate::{
    cases::sample::ComparisonKind,
    digest::Digest,
    id::{ConnectionId, DatasetId, ReleaseId, RunId},
    money::{MicroUsd, NanoUsd},
    providers::{call::Reason, chat::Finish},
    runs::{
        cell::{Cell, CellResult, Output},
        definition::{DatasetPin, DefinitionSelection},
        plan::{ArmPlan, ModelLoad, Plan, PlanRequest, Subject, Workload},
        rule::{Rule, TagRule},
        slot::{Arm, Slot},
        stop_early::StopEarly,
    },
    timestamp::Timestamp,
};

its_own_twin!(Arm);
stored_as_json!(Plan, PlanRequest, DefinitionSelection, Cell);

twin! {
    StoredPlan for Plan {
        sample_set_version: i64,
        sample_digest: Digest,
        case_count: i64,
        arms: [StoredArmPlan; 2],
        judging: Vec<StoredModelLoad>,
        bindings: BTreeMap<ConnectionId, StoredBinding>,
        scorer: StoredScorer,
        rule: StoredRule,
        ceiling_micro_usd: MicroUsd,
        concurrency: u32,
        timeout_seconds: u32,
        reuse_run_id: Option<RunId>,
        regraded: i64,
        untested_routes: Vec<String>,
    }
    since V2 {
        format: Format,
        second_tries: u32,
        bar_set_after_answers: bool,
        planted_fault_calls: i64,
        known_verdicts: Option<StoredKnownTally>,
        stop_early: Option<StoredStopEarly>,
    }
}

twin! {
    StoredStopEarly for StopEarly {
        seed: u32,
        chosen_among: u32,
        pause_after: Option<u32>,
    }
}

twin! {
    StoredArmPlan for ArmPlan {
        subject: StoredSubject,
        name: String,
        draft_revision: i64,
        effective_digest: Digest,
        workload: Vec<StoredModelLoad>,
        carried: i64,
    }
    since V2 {
        recorded: i64,
    }
}

impl Storable for Workload {
    type Stored = Vec<StoredModelLoad>;

    fn to_stored(&self) -> Self::Stored {
        self.0.to_stored()
    }

    fn from_stored(stored: Self::Stored) -> Self {
        Self(Vec::from_stored(stored))
    }
}

twin! {
    StoredModelLoad for ModelLoad {
        bound: StoredBound,
        calls: i64,
        largest_call: NanoUsd,
        allocation: NanoUsd,
        estimate: NanoUsd,
    }
}

tagged_twin! {
    StoredSubject for Subject {
        AppliedRelease { release_id: ReleaseId },
        Release { release_id: ReleaseId },
        SavedDraftRevision { revision: i64 },
    }
}

twin! {
    StoredRule for Rule {
        kind: ComparisonKind,
        #[serde(skip_serializing_if = "Option::is_none")]
        min_pass_count: Option<u32>,
        at_least_baseline_pass_count: bool,
        no_failure_on_critical_cases: bool,
        max_unknown_cases: u32,
        #[serde(skip_serializing_if = "Option::is_none")]
        max_drop_points: Option<f64>,
    }
    since V2 {
        max_p95_ms: Option<u32>,
        tags: Vec<StoredTagRule>,
        planted_faults: bool,
        audit_cases: Option<u32>,
        max_wrong_passed_percent: Option<u32>,
    }
}

twin! {
    StoredTagRule for TagRule {
        tag: String,
        min_pass_percent: Option<u32>,
        max_drop_points: Option<f64>,
    }
}

twin! {
    StoredPlanRequest for PlanRequest {
        sample_set_version: i64,
        baseline: StoredSubject,
        candidate: StoredSubject,
        scorer: StoredScorer,
        rule: Option<StoredRule>,
        ceiling_micro_usd: MicroUsd,
        #[serde(skip_serializing_if = "Option::is_none")]
        concurrency: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        timeout_seconds: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reuse_run_id: Option<RunId>,
    }
    since V2 {
        second_tries: Option<u32>,
        stop_early: bool,
        recorded_baseline: bool,
    }
}

twin! {
    StoredDefinition for DefinitionSelection {
        dataset: StoredDatasetPin,
        baseline_release_id: ReleaseId,
        candidate_draft_revision: i64,
        scorer: StoredScorer,
        rule: StoredRule,
        critical: BTreeSet<String>,
        ceiling_micro_usd: MicroUsd,
    }
    since V2 {
        recorded_baseline: bool,
        stop_early: bool,
    }
}

twin! {
    StoredDatasetPin for DatasetPin {
        dataset_id: DatasetId,
        version: i64,
        digest: Digest,
    }
}

twin! {
    StoredCell for Cell {
        slot: StoredSlot,
        ending: StoredCellResult,
        ended_at: Timestamp,
        charge: StoredCharge,
        verdict: Option<StoredVerdict>,
        carried_from: Option<RunId>,
    }
    since V2 {
        checks: Vec<StoredCheckResult>,
        recorded: bool,
    }
}

twin! {
    StoredSlot for Slot {
        ordinal: i64,
        #[serde(rename = "arm_ordinal")]
        arm: Arm,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StoredCellResult {
    Answered(StoredOutput),
    Failed { reason: Reason, message: Option<Digest> },
}

impl Storable for CellResult {
    type Stored = StoredCellResult;

    fn to_stored(&self) -> StoredCellResult {
        match *self {
            Self::Answered(output) => StoredCellResult::Answered(output.to_stored()),
            Self::Failed { reason, message } => StoredCellResult::Failed { reason, message },
        }
    }

    fn from_stored(stored: StoredCellResult) -> Self {
        match stored {
            StoredCellResult::Answered(output) => Self::Answered(Output::from_stored(output)),
            StoredCellResult::Failed { reason, message } => Self::Failed { reason, message },
        }
    }
}

twin! {
    StoredOutput for Output {
        digest: Digest,
        has_tool_calls: bool,
        finish: Finish,
        latency_ms: Option<i64>,
    }
}
