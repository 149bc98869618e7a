//! A person's verdict on one cell.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::verdict::VerdictOutcome,
    id::CaseId,
    refusal::{Code, Refusal},
    require,
    results::{
        evidence::Evidence,
        review::{self, CellDigests, MACHINE_REVISION, Review},
        summary::RunSummary,
    },
    runs::slot::{Arm, Slot},
    team::{access::ContentGrant, audit::AuditAction, permission::Permission},
};
use utoipa::ToSchema;

use super::{
    evidence,
    verdicts::{self, CellVerdict},
};
use crate::{
    app::{
        Access, App, Result,
        cases::content_objects::store_note,
        runs::{RunRef, lookup},
    },
    store::{self, Tx},
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReview {
    pub case_id: CaseId,
    pub case_version: i64,
    pub arm_ordinal: Arm,
    /// A person gives `pass` or `fail`.
    pub outcome: VerdictOutcome,
    pub note: Option<String>,
    /// With the output's digest, where the cell has one, this makes the verdict attested.
    pub read_source_sha256: Option<Digest>,
    pub read_output_sha256: Option<Digest>,
    /// The revision that the reviewer saw. If another has been recorded since, this one is refused.
    pub expected_revision: Option<i64>,
    /// Only `false` is taken: whoever names the arm has seen it. A blind verdict goes to the run's `blind-cases`.
    #[serde(default)]
    pub blind: bool,
}

pub async fn record(app: &App, access: &Access, run: RunRef, new: NewReview) -> Result<CellVerdict> {
    access.require(Permission::ComparisonsReview)?;
    let detail = "A verdict that names the baseline or the candidate is not blind. Leave `blind` out, or review the run's blind cases.";
    require!(!new.blind, Refusal::invalid(detail).at("blind"));
    Ok(append(app, access, run, vec![new], false).await?.remove(0))
}

/// Records all of these verdicts or none. It takes `blind` and `audit` on trust, so only the blind review, which chose
/// the arms and the cases itself, may set them.
pub(super) async fn append(
    app: &App,
    access: &Access,
    run: RunRef,
    verdicts: Vec<NewReview>,
    audit: bool,
) -> Result<Vec<CellVerdict>> {
    let mut tx = app.db.write().await?;
    let (row, mut evidence) = evidence::lock_ended(app, &mut tx, access, run).await?;
    let mut slots = Vec::new();
    for new in verdicts {
        let review = Review { audit, ..checked_review(app, &mut tx, access, &evidence, new).await? };
        evidence.require_sound_review(&review)?;
        store::results::reviews::append(&mut tx, row.id, std::slice::from_ref(&review)).await?;
        let Review { slot: Slot { ordinal, arm }, outcome, .. } = review;
        let summary = format!("Gave the {} a {outcome} on case {ordinal} of {}", arm.name(), lookup::run_label(&row));
        access.audit(app, &mut tx, AuditAction::VerdictReviewed, row.id, summary).await?;
        slots.push(review.slot);
        evidence.append(review);
    }
    store::runs::set_summary(&mut tx, row.id, &RunSummary::from_evidence(&evidence)).await?;
    let verdicts = verdicts::describe(&mut tx, access, &evidence, &slots).await?;
    tx.commit().await?;
    Ok(verdicts)
}

async fn checked_review(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    evidence: &Evidence,
    new: NewReview,
) -> Result<Review> {
    let found = evidence.cases().find(|(_, case)| case.case_id == new.case_id);
    let (ordinal, case) =
        found.ok_or_else(|| Refusal::new(Code::SampleCaseNotFound, "That case is not in this run."))?;
    require!(
        case.case_version == new.case_version,
        Refusal::new(
            Code::SampleCaseVersionMismatch,
            format!("This run holds version {} of that case.", case.case_version)
        )
    );
    let slot = Slot { ordinal, arm: new.arm_ordinal };
    let output = evidence.cell(slot).and_then(|cell| Some(cell.output()?.digest));
    let reading = CellDigests { source: new.read_source_sha256, output: new.read_output_sha256 };
    let attested = reading
        .attests(CellDigests { source: Some(case.source_digest), output }, access.has(Permission::ContentRead))?;
    // Nobody can read an erased answer, so nobody can judge it.
    let grant = ContentGrant::UNSEEN;
    let is_gone = !store::cases::contents::erased(tx, grant, output.as_slice()).await?.is_empty();
    require!(!case.erased && !is_gone, Code::ContentErased);
    review::check_outcome(new.outcome, output.is_some())?;
    let revision = evidence.revision(slot);
    require!(new.expected_revision.is_none_or(|expected| expected == revision), Code::VerdictRevisionChanged);

    Ok(Review {
        slot,
        revision: revision.max(MACHINE_REVISION) + 1,
        outcome: new.outcome,
        attested,
        blind: new.blind,
        audit: false,
        note_digest: store_note(tx, access, "note", new.note.as_deref()).await?,
        reviewed_by: access.name.clone(),
        reviewed_at: app.now(),
    })
}
