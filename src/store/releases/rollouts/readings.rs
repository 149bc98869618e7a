//! Each guard's difference and interval over time.

use sqlx_macros::FromRow;
use switchproof_domain::{id::RolloutId, releases::rollouts::guard::Guard, timestamp::Timestamp};

use crate::store::{Result, Tx};

/// The figures are in hundredths of a point.
#[derive(Clone, Copy, Debug, FromRow)]
pub struct ReadingRow {
    pub guard: Guard,
    pub compared: i64,
    pub read_at: Timestamp,
    pub difference: i64,
    pub low: i64,
    pub high: i64,
}

pub async fn append(tx: &mut Tx, rollout: RolloutId, readings: &[ReadingRow]) -> Result<()> {
    let sql = "INSERT INTO rollout_readings (rollout_id, guard, compared, read_at, difference, low, high)
               VALUES {rows} ON CONFLICT DO NOTHING";
    let inserted = tx.execute_rows(sql, readings, |ReadingRow { guard, compared, read_at, difference, low, high }| {
        [&rollout, guard, compared, read_at, difference, low, high]
    });
    inserted.await.map(drop)
}

/// Lists the oldest first.
pub async fn all(tx: &mut Tx, rollout: RolloutId) -> Result<Vec<ReadingRow>> {
    tx.all("SELECT * FROM rollout_readings WHERE rollout_id = $1 ORDER BY compared", &[&rollout]).await
}
