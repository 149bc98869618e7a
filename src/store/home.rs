//! The questions that only the home page asks.

use switchproof_domain::id::{ComparisonId, EnvironmentId, RunId};

use super::{Result, Tx};

/// Those of the runs that have a decision.
pub async fn decided(tx: &mut Tx, runs: &[RunId]) -> Result<Vec<RunId>> {
    let rows: Vec<(RunId,)> =
        tx.all_in("SELECT DISTINCT run_id FROM decisions WHERE run_id IN ({list})", &[], runs).await?;
    Ok(rows.into_iter().map(|(run,)| run).collect())
}

pub async fn newest_comparison(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<ComparisonId>> {
    let sql = "SELECT id FROM comparisons WHERE environment_id = $1 ORDER BY created_at DESC, id DESC LIMIT 1";
    Ok(tx.optional::<(ComparisonId,)>(sql, &[&environment]).await?.map(|(id,)| id))
}
