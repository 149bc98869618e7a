//! Plans: what a caller asks to run, and what the server pins before it spends.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{question::Question, rule::Rule, slot::Arm, stop_early::StopEarly};
use crate::{
    digest::Digest,
    grading::{
        judge::known_verdicts::KnownTally,
        scorer::{PinnedScorer, Scorer},
    },
    id::{ConnectionId, ReleaseId, RunId},
    money::{MicroUsd, NanoUsd},
    providers::{
        call::Reason,
        catalog::Catalog,
        connection::{Binding, Connection, ModelBound, Purpose},
    },
    refusal::{Code, Refusal},
    require,
    stored::{format::Format, twin::Storable},
    team::access::Credential,
};

pub const DEFAULT_CONCURRENCY: u32 = 8;
pub const HIGHEST_CONCURRENCY: u32 = 256;
pub const DEFAULT_TIMEOUT_SECONDS: u32 = 120;
pub const HIGHEST_TIMEOUT_SECONDS: u32 = 3600;
pub const MOST_SECOND_TRIES: u32 = 1000;

/// Selects what an arm runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Subject {
    /// Selects the release that is live, which the baseline always is.
    AppliedRelease { release_id: ReleaseId },
    /// Selects a release that was created and is not live.
    Release { release_id: ReleaseId },
    /// Only signed-in people may select a draft.
    SavedDraftRevision { revision: i64 },
}

impl Subject {
    pub fn release(self) -> Option<ReleaseId> {
        match self {
            Self::AppliedRelease { release_id } | Self::Release { release_id } => Some(release_id),
            Self::SavedDraftRevision { .. } => None,
        }
    }

    pub fn require_live_if_applied(self, live: Option<ReleaseId>) -> Result<(), Refusal> {
        require!(!matches!(self, Self::AppliedRelease { .. }) || self.release() == live, Code::BaselineReleaseChanged);
        Ok(())
    }

    pub fn require_selectable_by(self, credential: Credential) -> Result<(), Refusal> {
        if self.release().is_some() { Ok(()) } else { credential.require_draft_selector() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    pub sample_set_version: i64,
    pub baseline: Subject,
    pub candidate: Subject,
    pub scorer: PinnedScorer,
    /// A plan without it is refused with `acceptance_rule_required`.
    pub rule: Option<Rule>,
    /// Takes the cases in a fixed random order, and ends the run once its outcome is settled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stop_early: bool,
    pub ceiling_micro_usd: MicroUsd,
    /// This many calls may be in flight over the whole run. The default is 8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<u32>,
    /// One call may take this long. The default is 120.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
    /// This counts how many calls in all may be bought once more after a failure that may have been charged: none
    /// unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_tries: Option<u32>,
    /// This earlier run's answers are carried over where they still apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reuse_run_id: Option<RunId>,
    /// Takes the answers that the cases were served as the baseline's, wherever its model and request are the same.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub recorded_baseline: bool,
}

impl PlanRequest {
    /// A known idempotency key answers with its run only for the plan that started it.
    pub fn require_same_as(&self, first: &Self) -> Result<(), Refusal> {
        require!(self.rule == first.rule, Code::AcceptanceRuleImmutable);
        let terms = |request: &Self| {
            let concurrency = request.concurrency.unwrap_or(DEFAULT_CONCURRENCY);
            let timeout_seconds = request.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
            let second_tries = request.second_tries.unwrap_or(0);
            let free_answers = (request.reuse_run_id, request.recorded_baseline);
            (request.ceiling_micro_usd, concurrency, timeout_seconds, second_tries, free_answers)
        };
        require!(self.question() == first.question() && terms(self) == terms(first), Code::DuplicateComparisonRun);
        Ok(())
    }

    fn question(&self) -> Question<'_, i64, [Subject; 2]> {
        let arms = [self.baseline, self.candidate];
        Question {
            sample: self.sample_set_version,
            arms,
            scorer: &self.scorer,
            rule: self.rule.as_ref(),
            stops_early: self.stop_early,
        }
    }
}

/// Pins everything that a run depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub format: Format,
    pub sample_set_version: i64,
    pub sample_digest: Digest,
    pub case_count: i64,
    pub arms: [ArmPlan; 2],
    /// This is empty in a labeled plan.
    pub judging: Workload,
    /// This records where every connection of either configuration, and the judge's, led.
    pub bindings: BTreeMap<ConnectionId, Binding>,
    pub scorer: Scorer,
    pub rule: Rule,
    pub stop_early: Option<StopEarly>,
    pub ceiling_micro_usd: MicroUsd,
    pub concurrency: u32,
    pub timeout_seconds: u32,
    pub second_tries: u32,
    pub reuse_run_id: Option<RunId>,
    /// This many carried answers need a new verdict.
    pub regraded: i64,
    /// The candidate changes these routes, and no case exercises them.
    pub untested_routes: Vec<String>,
    /// This says whether it carries the candidate's answers from a run that held them to another standard.
    pub bar_set_after_answers: bool,
    /// This many of the judge's calls are about planted faults.
    pub planted_fault_calls: i64,
    /// This is how the judge has fared on answers with known verdicts, if it was given any.
    pub known_verdicts: Option<KnownTally>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ArmPlan {
    pub subject: Subject,
    /// An arm is named after its draft.
    pub name: String,
    pub draft_revision: i64,
    pub effective_digest: Digest,
    pub workload: Workload,
    pub carried: i64,
    /// This many of its answers are the ones that their cases were served.
    pub recorded: i64,
}

/// Groups the calls of one arm, or of the judge, by model.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload(pub Vec<ModelLoad>);

#[derive(Clone, Debug, PartialEq)]
pub struct ModelLoad {
    pub bound: ModelBound,
    pub calls: i64,
    pub largest_call: NanoUsd,
    pub allocation: NanoUsd,
    pub estimate: NanoUsd,
}

impl Workload {
    pub fn calls(&self) -> i64 {
        self.0.iter().map(|load| load.calls).sum()
    }

    pub fn allocation(&self) -> NanoUsd {
        self.0.iter().map(|load| load.allocation).sum()
    }

    pub fn estimate(&self) -> NanoUsd {
        self.0.iter().map(|load| load.estimate).sum()
    }
}

impl Plan {
    pub fn digest(&self) -> Digest {
        Digest::of_json(&self.to_stored())
    }

    pub fn arm(&self, arm: Arm) -> &ArmPlan {
        &self.arms[arm.index()]
    }

    pub fn judge_fails_known_verdicts(&self) -> bool {
        let passes = |percent| self.known_verdicts.is_some_and(|tally| tally.passes_at_most(percent));
        !self.rule.max_wrong_passed_percent.is_none_or(passes)
    }

    pub fn workloads(&self) -> [&Workload; 3] {
        [&self.arms[0].workload, &self.arms[1].workload, &self.judging]
    }

    /// Returns the sum of every call's maximum.
    pub fn allocation(&self) -> NanoUsd {
        self.workloads().into_iter().map(Workload::allocation).sum::<NanoUsd>() + self.second_try_allocation()
    }

    /// A call has at most one second try, so a small plan may need fewer than it allows.
    pub fn most_second_tries(&self) -> i64 {
        self.workloads().into_iter().map(Workload::calls).sum::<i64>().min(self.second_tries.into())
    }

    /// Any call may be the one that fails, so each second try counts as the plan's dearest call.
    pub fn second_try_allocation(&self) -> NanoUsd {
        let loads = self.workloads().into_iter().flat_map(|workload| &workload.0);
        let dearest = loads.map(|load| load.largest_call).max().unwrap_or_default();
        NanoUsd(dearest.0.saturating_mul(self.most_second_tries()))
    }

    pub fn bound(&self, connection: ConnectionId, model: &str) -> Result<ModelBound, Refusal> {
        let mut bounds = self.workloads().into_iter().flat_map(|workload| &workload.0).map(|load| &load.bound);
        let pinned = bounds.find(|bound| bound.connection_id == connection && bound.model == model);
        pinned.cloned().ok_or_else(|| Code::ModelBoundRequired.into())
    }

    /// Says whether a connection still leads where it did when this was pinned.
    pub fn is_bound_like(&self, connection: &Connection) -> bool {
        self.bindings.get(&connection.id) == Some(&connection.binding)
    }

    /// Says why an arm, or with `None` the judge, may send no more, if a grant or a connection has changed.
    pub fn interruption(&self, arm: Option<Arm>, catalog: &Catalog) -> Option<Reason> {
        let (workload, purpose) =
            arm.map_or((&self.judging, Purpose::Judge), |arm| (&self.arm(arm).workload, Purpose::Comparison));
        workload.0.iter().find_map(|load| match catalog.get(load.bound.connection_id) {
            Ok(connection) if !connection.grants.contains(&purpose) => Some(Reason::GrantRevoked),
            Ok(connection) if self.is_bound_like(connection) => None,
            _ => Some(Reason::ConnectionChanged),
        })
    }
}

/// Returns the timeout to offer for filling the gaps of a run in which a call timed out.
pub fn longer_timeout(seconds: u32) -> u32 {
    seconds.saturating_mul(2).clamp(DEFAULT_TIMEOUT_SECONDS, HIGHEST_TIMEOUT_SECONDS)
}
