//! The questions that only the home page asks.

use switchproof_domain::id::{ComparisonId, EnvironmentId};

use super::{Result, Tx};

pub async fn newest_comparison(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<ComparisonId>> {
    let sql = "SELECT id FROM comparisons WHERE environment_id = $1 ORDER BY created_at DESC, id DESC LIMIT 1";
    Ok(tx.optional::<(ComparisonId,)>(sql, &[&environment]).await?.map(|(id,)| id))
}
