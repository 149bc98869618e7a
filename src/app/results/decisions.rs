//! What people decided on a run's evidence. Recording a decision deploys nothing.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    id::{DecisionId, RunId},
    refusal::{Code, Refusal},
    require,
    results::{
        decision::{self, Decision, DecisionAction},
        evidence::Evidence,
        findings::Overrides,
        outcome::Outcome,
    },
    runs::slot::Arm,
    team::{audit::AuditAction, permission::Permission},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::evidence;
use crate::{
    app::{
        Access, App, Page, Paging, Result,
        cases::content_objects::store_note,
        runs::{RunRef, lookup},
        team::webhooks::events,
    },
    store::{self, Tx},
    system::new_id,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDecision {
    /// The decision is refused unless the verdicts give this outcome.
    pub claimed_outcome: Outcome,
    pub action: DecisionAction,
    /// The arm to change to, which can only be the candidate.
    pub arm_ordinal: Option<Arm>,
    pub rationale: Option<String>,
    /// The evidence that the person saw. If it has changed since, the decision is refused.
    pub expected_evidence_digest: Option<Digest>,
    /// The newest decision revision that the person saw, or 0 for none.
    pub expected_revision: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Decision)]
pub struct RecordedDecision {
    pub decision_id: DecisionId,
    pub run_id: RunId,
    pub revision: i64,
    pub outcome: Outcome,
    pub machine_outcome: Outcome,
    pub overrides: Overrides,
    pub action: DecisionAction,
    pub arm_ordinal: Arm,
    pub evidence_digest: Digest,
    /// A verdict has been revised since. No release can cite this decision.
    pub evidence_changed: bool,
    pub superseded: bool,
    /// The bar of its run was set after the candidate's answers were seen.
    pub bar_set_after_answers: bool,
    /// The rationale is content, so it is absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rationale: Option<String>,
    pub content_withheld: bool,
    pub decided_by: String,
    pub decided_at: Timestamp,
}

pub async fn record(app: &App, access: &Access, run: RunRef, new: NewDecision) -> Result<RecordedDecision> {
    access.require(Permission::ComparisonsReview)?;
    let changes_route = new.action == DecisionAction::ChangeRoute;
    require!(!changes_route || access.has(Permission::ReleasesDeploy), Code::DecisionRequiresReleaseAuthority);
    require!(
        !changes_route || new.arm_ordinal != Some(Arm::Baseline),
        Refusal::invalid("A route can only change to the candidate, whose `arm_ordinal` is 2.").at("arm_ordinal")
    );
    let mut tx = app.db.write().await?;
    let (row, evidence) = evidence::lock_ended(app, &mut tx, access, run).await?;
    let newest = store::results::reviews::newest_decision_revision(&mut tx, row.id).await?;
    let assessment = evidence.assessment();
    let evidence_digest = evidence.digest();
    require!(new.expected_revision.is_none_or(|expected| expected == newest), Code::DecisionSuperseded);
    require!(
        new.expected_evidence_digest.is_none_or(|expected| expected == evidence_digest),
        Refusal::new(
            Code::DecisionEvidenceChanged,
            "A verdict changed while you were deciding. Read the results again."
        )
    );
    decision::require_claim(new.claimed_outcome, assessment.outcome)?;
    if changes_route {
        decision::require_support_for_change(&evidence, row.canceled_at.is_some())?;
    }
    let decision = Decision {
        id: new_id(),
        run_id: row.id,
        revision: newest + 1,
        outcome: assessment.outcome,
        machine_outcome: evidence.machine_assessment().outcome,
        overrides: Overrides::from_evidence(&evidence),
        action: new.action,
        evidence_digest,
        rationale_digest: store_note(&mut tx, access, "rationale", new.rationale.as_deref()).await?,
        decided_by: access.name.clone(),
        decided_at: app.now(),
    };
    store::results::reviews::append_decision(&mut tx, &decision).await?;
    let summary = format!(
        "Decided to {} the route on {}",
        if changes_route { "change" } else { "keep" },
        lookup::run_label(&row)
    );
    events::decided(app, &mut tx, &row, &decision, &summary).await?;
    access.audit(app, &mut tx, AuditAction::DecisionRecorded, decision.id, summary).await?;
    let recorded = describe(&mut tx, access, row.id, &evidence, vec![decision]).await?.remove(0);
    tx.commit().await?;
    Ok(recorded)
}

/// Lists a run's decisions, newest first.
pub async fn list(app: &App, access: &Access, run: RunRef, paging: Paging) -> Result<Page<RecordedDecision>> {
    let mut tx = app.db.read().await?;
    let row = lookup::run(&mut tx, access, run).await?;
    let Page { items, next_cursor } = store::results::reviews::decisions(&mut tx, row.id, paging).await?;
    if items.is_empty() {
        return Ok(Page { items: Vec::new(), next_cursor });
    }
    let evidence = evidence::load(app, &mut tx, &row).await?;
    Ok(Page { items: describe(&mut tx, access, row.id, &evidence, items).await?, next_cursor })
}

pub async fn get(app: &App, access: &Access, run: RunRef, id: DecisionId) -> Result<RecordedDecision> {
    let (mut tx, row, evidence) = evidence::read(app, access, run).await?;
    let decision = store::results::reviews::decision(&mut tx, row.id, id).await?.ok_or(Code::ComparisonNotFound)?;
    Ok(describe(&mut tx, access, row.id, &evidence, vec![decision]).await?.remove(0))
}

pub(super) async fn describe(
    tx: &mut Tx,
    access: &Access,
    run: RunId,
    evidence: &Evidence,
    decisions: Vec<Decision>,
) -> Result<Vec<RecordedDecision>> {
    let rationales = decisions.iter().filter_map(|decision| decision.rationale_digest).collect_vec();
    let rationales = store::cases::contents::read(tx, access.content_grant(), &rationales).await?;
    let newest = store::results::reviews::newest_decision_revision(tx, run).await?;
    let current_digest = evidence.digest();
    let described = |decision: Decision| RecordedDecision {
        decision_id: decision.id,
        run_id: run,
        revision: decision.revision,
        outcome: decision.outcome,
        machine_outcome: decision.machine_outcome,
        overrides: decision.overrides,
        action: decision.action,
        arm_ordinal: decision.action.arm(),
        evidence_digest: decision.evidence_digest,
        evidence_changed: decision.evidence_digest != current_digest,
        bar_set_after_answers: evidence.plan().bar_set_after_answers,
        superseded: decision.revision < newest,
        rationale: rationales.shown(decision.rationale_digest),
        content_withheld: access.content_grant().is_none(),
        decided_by: decision.decided_by,
        decided_at: decision.decided_at,
    };
    Ok(decisions.into_iter().map(described).collect())
}
