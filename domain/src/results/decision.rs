//! Decisions, and what one must still be true of when a release cites it.

use super::{evidence::Evidence, findings::Overrides, outcome::Outcome};
use crate::{
    digest::Digest,
    id::{DecisionId, ReleaseId, RunId},
    refusal::{Code, Refusal},
    require,
    runs::slot::Arm,
    timestamp::Timestamp,
};

words! {
    /// Neither action deploys anything.
    pub enum DecisionAction { KeepRoute, ChangeRoute }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct Decision {
    pub id: DecisionId,
    pub run_id: RunId,
    pub revision: i64,
    pub outcome: Outcome,
    pub machine_outcome: Outcome,
    pub overrides: Overrides,
    pub action: DecisionAction,
    pub evidence_digest: Digest,
    pub rationale_digest: Option<Digest>,
    pub decided_by: String,
    pub decided_at: Timestamp,
}

impl DecisionAction {
    /// Returns the arm that serves traffic if the decision is followed.
    pub fn arm(self) -> Arm {
        if self == Self::ChangeRoute { Arm::Candidate } else { Arm::Baseline }
    }
}

pub fn require_claim(claimed: Outcome, computed: Outcome) -> Result<(), Refusal> {
    let detail = format!("The verdicts give {computed}, not {claimed}. Read the results again.");
    require!(claimed == computed, Refusal::new(Code::DecisionOutcomeMismatch, detail));
    Ok(())
}

pub fn require_support_for_change(evidence: &Evidence, canceled: bool) -> Result<(), Refusal> {
    require!(!canceled, Code::ComparisonCanceled);
    require_whole_baseline(evidence)?;
    let assessment = evidence.assessment();
    match assessment.outcome {
        Outcome::MeetsBar => Ok(()),
        Outcome::NotEnoughEvidence if assessment.unknown_count > 0 => Err(Code::ComparisonEvidenceIncomplete.into()),
        _ => Err(Code::ComparisonOutcomeDoesNotSupportChange.into()),
    }
}

pub fn require_whole_baseline(evidence: &Evidence) -> Result<(), Refusal> {
    let detail =
        "This run meets its bar only because people failed the baseline where it gave no answer. Fill the gaps first.";
    require!(!evidence.rests_on_lost_answers(), Refusal::new(Code::ComparisonEvidenceIncomplete, detail));
    Ok(())
}

/// Says how things stand at the moment when a release would cite a decision.
pub struct CitationFacts {
    pub live_release: Option<ReleaseId>,
    pub newest_revision: i64,
    pub evidence_digest: Digest,
    /// The digest of the configuration that is about to ship.
    pub effective_digest: Digest,
}

impl Decision {
    pub fn require_citable(&self, evidence: &Evidence, present: &CitationFacts) -> Result<(), Refusal> {
        let plan = evidence.plan();
        require!(plan.arm(Arm::Baseline).subject.release() == present.live_release, Code::BaselineReleaseChanged);
        require!(self.revision == present.newest_revision, Code::DecisionSuperseded);
        require!(
            self.action == DecisionAction::ChangeRoute,
            Refusal::new(Code::ComparisonOutcomeDoesNotSupportChange, "That decision was to keep the current route.")
        );
        require!(self.evidence_digest == present.evidence_digest, Code::DecisionEvidenceChanged);
        require!(plan.arm(Arm::Candidate).effective_digest == present.effective_digest, Code::ComparisonEvidenceStale);
        require_whole_baseline(evidence)
    }
}
