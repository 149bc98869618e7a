//! The test cases that live quality made of sampled requests.

use switchproof_domain::{
    id::{CaseId, RolloutId},
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

/// A case that was sampled before is left out, since comparing it again would be no new evidence.
pub async fn insert(tx: &mut Tx, rollout: RolloutId, cases: &[(CaseId, i64)]) -> Result<()> {
    let sql = "INSERT INTO rollout_samples (rollout_id, case_id, case_version, is_waiting)
               VALUES {rows} ON CONFLICT DO NOTHING";
    tx.execute_rows(sql, cases, |(case, version)| [&rollout, case, version, &true]).await.map(drop)
}

/// Lists the cases that no run has taken, each with its version.
pub async fn waiting(tx: &mut Tx, rollout: RolloutId) -> Result<Vec<(CaseId, i64)>> {
    let sql = "SELECT case_id, case_version FROM rollout_samples WHERE rollout_id = $1 AND is_waiting ORDER BY case_id";
    tx.all(sql, &[&rollout]).await
}

pub async fn end_wait(tx: &mut Tx, rollout: RolloutId) -> Result<()> {
    let sql = "UPDATE rollout_samples SET is_waiting = FALSE WHERE rollout_id = $1 AND is_waiting";
    tx.execute(sql, &[&rollout]).await.map(drop)
}

/// Lists the cases that were sampled before this time, and that nobody has edited, erased or taken out of the archive.
pub async fn untouched_before(tx: &mut Tx, rollout: RolloutId, time: Timestamp) -> Result<Vec<CaseId>> {
    let sql = "SELECT c.id FROM rollout_samples s JOIN test_cases c ON c.id = s.case_id
               WHERE s.rollout_id = $1 AND c.created_at < $2
                 AND c.archived AND c.current_version = 1 AND c.erased_at IS NULL";
    Ok(tx.all::<(CaseId,)>(sql, &[&rollout, &time]).await?.into_iter().map(|(case,)| case).collect())
}
