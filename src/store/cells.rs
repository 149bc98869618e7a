//! Cells that have ended, kept under the allocation that paid for them.

use sqlx::FromRow;
use switchproof_domain::{cell::Cell, id::AllocationId};

use super::{Result, Tx};

#[derive(Clone, Copy, Debug, Default, FromRow)]
pub struct Counts {
    pub ended: i64,
    pub answered: i64,
    pub graded: i64,
}

pub async fn save(tx: &mut Tx, allocation: AllocationId, cells: &[&Cell]) -> Result<()> {
    let sql = "INSERT INTO cells (allocation_id, ordinal, arm, answered, graded, record) VALUES {rows}
               ON CONFLICT (allocation_id, ordinal, arm) DO UPDATE SET graded = excluded.graded, record = excluded.record";
    let rows: Vec<_> = (cells.iter())
        .map(|cell| (*cell, cell.output().is_some(), cell.output().is_some() && cell.verdict.is_some()))
        .collect();
    tx.execute_rows(sql, &rows, |(cell, answered, graded)| {
        [&allocation, &cell.slot.ordinal, &cell.slot.arm, answered, graded, *cell]
    })
    .await
    .map(drop)
}

pub async fn all(tx: &mut Tx, allocation: AllocationId) -> Result<Vec<Cell>> {
    let rows: Vec<(Cell,)> =
        tx.all("SELECT record FROM cells WHERE allocation_id = $1 ORDER BY ordinal, arm", &[&allocation]).await?;
    Ok(rows.into_iter().map(|row| row.0).collect())
}

pub async fn counts(tx: &mut Tx, allocation: AllocationId) -> Result<Counts> {
    let sql = "SELECT COUNT(*) AS ended, COUNT(*) FILTER (WHERE answered) AS answered, COUNT(*) FILTER (WHERE graded) AS graded
               FROM cells WHERE allocation_id = $1";
    tx.one(sql, &[&allocation]).await
}
