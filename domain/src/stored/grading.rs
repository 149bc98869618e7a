//! The twins of scorers, answers and the machine's verdicts.

use serde_json::{Map, Value};

use super::{money::StoredCharge, twin::Storable};
use crate::{
    digest::Digest,
    grading::{
        check::{Check, CheckResult, CheckState},
        controls::Controls,
        judge::{
            Judge, JudgeMode,
            known_verdicts::{KnownAnswer, KnownTally},
            pairwise::{OrderRuling, Winner},
            planted_faults::FaultTally,
        },
        match_settings::{Compare, MatchSettings},
        scorer::{PinnedScorer, Scorer, ScorerName},
        verdict::{MachineVerdict, VerdictOutcome},
    },
    id::ConnectionId,
    providers::{
        call::Reason,
        chat::{Answer, ToolCall},
    },
};

stored_as_json!(Scorer);

impl Storable for Scorer {
    type Stored = StoredScorer;

    fn to_stored(&self) -> StoredScorer {
        self.pinned().to_stored()
    }

    fn from_stored(stored: StoredScorer) -> Self {
        PinnedScorer::from_stored(stored).scorer()
    }
}

twin! {
    StoredScorer for PinnedScorer {
        scorer_id: ScorerName,
        scorer_version: i64,
        rubric_digest: Digest,
        #[serde(skip_serializing_if = "Option::is_none")]
        settings: Option<StoredMatchSettings>,
        #[serde(skip_serializing_if = "Option::is_none")]
        judge: Option<StoredJudge>,
    }
    since V2 {
        checks: Vec<StoredCheck>,
    }
}

tagged_twin! {
    StoredCheck for Check {
        Label { pattern: Option<String>, pointer: Option<String>, tool: bool, compare: Compare, ignore_formatting: bool },
        Json { any_order: bool, ignore_case: bool, tolerance: Option<f64>, ignore: Vec<String>, ignore_formatting: bool },
        Schema { schema: Option<Value> },
        ToolCalls { any_order: bool, ignore_case: bool, tolerance: Option<f64>, ignore: Vec<String> },
        Pattern { pattern: String, absent: bool, ignore_case: bool },
        Length { min_chars: Option<u32>, max_chars: Option<u32> },
        Http { url: String },
    }
}

twin! {
    StoredCheckResult for CheckResult {
        state: CheckState,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        fields: Vec<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<Digest>,
    }
}

twin! {
    StoredMatchSettings for MatchSettings {
        #[serde(skip_serializing_if = "Option::is_none")]
        pattern: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pointer: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        tool: bool,
        compare: Compare,
    }
}

twin! {
    StoredJudge for Judge {
        connection_id: ConnectionId,
        model: String,
        rubric: String,
        prompt_digest: Digest,
        max_output_tokens: u32,
        max_answer_bytes: u32,
    }
    since V2 {
        mode: JudgeMode,
        parameters: Map<String, Value>,
    }
}

twin! {
    StoredControls for Controls {
        question: String,
        reference_notes: String,
        right: String,
        paraphrase: String,
        wrong: String,
    }
}

twin! {
    /// An answer takes this form only when it calls tools. Plain text is stored as it is.
    StoredAnswer for Answer {
        text: String,
        tool_calls: Vec<StoredToolCall>,
    }
}

twin! {
    StoredToolCall for ToolCall {
        name: String,
        arguments: String,
    }
}

twin! {
    StoredVerdict for MachineVerdict {
        outcome: VerdictOutcome,
        reason: Option<Reason>,
        note: Option<Digest>,
        charge: StoredCharge,
    }
    since V2 {
        cause: Option<Reason>,
        order: Option<StoredOrderRuling>,
    }
}

twin! {
    StoredOrderRuling for OrderRuling {
        winner: Winner,
        first_is_longer: Option<bool>,
    }
}

twin! {
    StoredFaultTally for FaultTally {
        planted: i64,
        caught: i64,
        missed: i64,
    }
}

twin! {
    StoredKnownTally for KnownTally {
        wrong: i64,
        wrong_passed: i64,
        right: i64,
        right_failed: i64,
        unjudged: i64,
    }
}

twin! {
    StoredKnownAnswer for KnownAnswer {
        input: String,
        answer: String,
        verdict: VerdictOutcome,
        notes: Option<String>,
        other: Option<String>,
    }
}
