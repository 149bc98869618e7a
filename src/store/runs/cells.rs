//! Cells that have ended, kept under the allocation that paid for them.

use std::collections::HashMap;

use switchproof_domain::{
    id::AllocationId,
    runs::{cell::Cell, state::CellCounts},
};

use crate::store::{Result, Tx};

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

pub async fn for_case(tx: &mut Tx, allocation: AllocationId, ordinal: i64) -> Result<Vec<Cell>> {
    let sql = "SELECT record FROM cells WHERE allocation_id = $1 AND ordinal = $2 ORDER BY arm";
    let rows: Vec<(Cell,)> = tx.all(sql, &[&allocation, &ordinal]).await?;
    Ok(rows.into_iter().map(|row| row.0).collect())
}

/// An allocation with no cells is left out, and so are planted faults.
pub async fn counts(tx: &mut Tx, allocations: &[AllocationId]) -> Result<HashMap<AllocationId, CellCounts>> {
    let sql = "SELECT allocation_id, COUNT(*), COUNT(*) FILTER (WHERE answered), COUNT(*) FILTER (WHERE graded)
               FROM cells WHERE allocation_id IN ({list}) AND ordinal > 0 GROUP BY allocation_id";
    let counts = |(id, ended, answered, graded)| (id, CellCounts { ended, answered, graded });
    Ok(tx.all_in(sql, &[], allocations).await?.into_iter().map(counts).collect())
}
