//! People's verdicts and decisions. Both are only ever appended.

use switchproof_domain::{
    id::{DecisionId, RunId},
    results::{decision::Decision, review::Review},
};

use crate::store::{Page, Paging, Result, Tx, db::Param};

pub async fn append(tx: &mut Tx, run: RunId, reviews: &[Review]) -> Result<()> {
    let sql = "INSERT INTO reviews (run_id, ordinal, arm, revision, outcome, attested, blind, audit, note_digest,
                                    reviewed_by, reviewed_at) VALUES {rows}";
    tx.execute_rows(sql, reviews, |review| {
        let Review { slot, revision, outcome, attested, blind, audit, note_digest, reviewed_by, reviewed_at } = review;
        [
            &run,
            &slot.ordinal,
            &slot.arm,
            revision,
            outcome,
            attested,
            blind,
            audit,
            note_digest,
            reviewed_by,
            reviewed_at,
        ]
    })
    .await
    .map(drop)
}

pub async fn all(tx: &mut Tx, run: RunId) -> Result<Vec<Review>> {
    tx.all("SELECT * FROM reviews WHERE run_id = $1 ORDER BY ordinal, arm, revision", &[&run]).await
}

pub async fn append_decision(tx: &mut Tx, decision: &Decision) -> Result<()> {
    let sql =
        "INSERT INTO decisions (id, run_id, revision, outcome, machine_outcome, overrides, action, evidence_digest,
                                      rationale_digest, decided_by, decided_at)
               VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
    let Decision { id, run_id, revision, outcome, machine_outcome, overrides, action, evidence_digest, .. } = decision;
    let Decision { rationale_digest, decided_by, decided_at, .. } = decision;
    let params: [&dyn Param; 11] = [
        id,
        run_id,
        revision,
        outcome,
        machine_outcome,
        overrides,
        action,
        evidence_digest,
        rationale_digest,
        decided_by,
        decided_at,
    ];
    tx.execute(sql, &params).await.map(drop)
}

pub async fn decision(tx: &mut Tx, run: RunId, id: DecisionId) -> Result<Option<Decision>> {
    tx.optional("SELECT * FROM decisions WHERE run_id = $1 AND id = $2", &[&run, &id]).await
}

/// Lists a run's decisions, newest first.
pub async fn decisions(tx: &mut Tx, run: RunId, paging: Paging) -> Result<Page<Decision>> {
    let sql = "SELECT * FROM decisions WHERE run_id = $1 ORDER BY revision DESC LIMIT $2 OFFSET $3";
    Ok(paging.page(tx.all(sql, &[&run, &paging.fetch(), &paging.offset()]).await?))
}

/// Returns 0 before the first decision.
pub async fn newest_decision_revision(tx: &mut Tx, run: RunId) -> Result<i64> {
    tx.value("SELECT COALESCE(MAX(revision), 0) FROM decisions WHERE run_id = $1", &[&run]).await
}
