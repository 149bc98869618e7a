//! Paid calls: the mark before each send, and its charge afterwards.

use std::collections::HashMap;

use sqlx_macros::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::AllocationId,
    money::{
        NanoUsd,
        ledger::{Call, CallState},
    },
    results::cost::Unpriced,
    runs::slot::Slot,
};

use crate::store::{Page, Paging, Result, Tx};

pub(super) const SPENT: &str = "CAST(COALESCE(SUM(charged_nano_usd), 0) AS BIGINT)";
pub(super) const UNCERTAIN: &str =
    "CAST(COALESCE(SUM(maximum_nano_usd) FILTER (WHERE state = 'uncertain'), 0) AS BIGINT)";

#[derive(Clone, Copy, Debug, Default, FromRow)]
pub struct CallTotals {
    pub spent: NanoUsd,
    pub uncertain: NanoUsd,
    /// Counts the calls whose charge is known.
    pub charged_calls: i64,
    /// Counts the calls that have neither a charge nor a maximum, and so are in neither sum.
    pub calls_without_price: i64,
}

#[derive(Clone, Debug, FromRow)]
pub struct CallRow {
    #[sqlx(flatten)]
    pub call: Call,
    pub settled_by: Option<String>,
    pub settlement_note_digest: Option<Digest>,
}

/// Writes marks and results alike, so that a group of both takes one statement and can be written again safely.
pub async fn save(tx: &mut Tx, allocation: AllocationId, calls: &[&Call]) -> Result<()> {
    upsert(tx, allocation, calls, None, None).await
}

pub async fn save_settled(
    tx: &mut Tx,
    allocation: AllocationId,
    calls: &[Call],
    settled_by: &str,
    note: Digest,
) -> Result<()> {
    upsert(tx, allocation, &Vec::from_iter(calls), Some(settled_by.to_owned()), Some(note)).await
}

async fn upsert(
    tx: &mut Tx,
    allocation: AllocationId,
    calls: &[&Call],
    settled_by: Option<String>,
    note: Option<Digest>,
) -> Result<()> {
    let sql = "INSERT INTO calls (allocation_id, ordinal, arm, role, attempt, connection_id, model, state,
                                  maximum_nano_usd, charged_nano_usd, usage, sent_at, settled_by,
                                  settlement_note_digest) VALUES {rows}
               ON CONFLICT (allocation_id, ordinal, arm, role, attempt) DO UPDATE SET state = excluded.state,
                   charged_nano_usd = excluded.charged_nano_usd, usage = excluded.usage, sent_at = excluded.sent_at,
                   settled_by = excluded.settled_by, settlement_note_digest = excluded.settlement_note_digest";
    tx.execute_rows(sql, calls, |call| {
        [
            &allocation,
            &call.key.slot.ordinal,
            &call.key.slot.arm,
            &call.key.role,
            &call.key.attempt,
            &call.connection_id,
            &call.model,
            &call.state,
            &call.maximum_nano_usd,
            &call.charged_nano_usd,
            &call.usage,
            &call.sent_at,
            &settled_by,
            &note,
        ]
    })
    .await
    .map(drop)
}

pub async fn all(tx: &mut Tx, allocation: AllocationId) -> Result<Vec<Call>> {
    tx.all("SELECT * FROM calls WHERE allocation_id = $1 ORDER BY ordinal, arm, role, attempt", &[&allocation]).await
}

/// Calls with a charge to settle come first.
pub async fn list(tx: &mut Tx, allocation: AllocationId, paging: Paging) -> Result<Page<CallRow>> {
    let sql = "SELECT * FROM calls WHERE allocation_id = $1
               ORDER BY state = 'uncertain' DESC, ordinal, arm, role, attempt LIMIT $2 OFFSET $3";
    Ok(paging.page(tx.all(sql, &[&allocation, &paging.fetch(), &paging.offset()]).await?))
}

pub async fn arms_in_flight(tx: &mut Tx, allocation: AllocationId) -> Result<Vec<Slot>> {
    tx.all(
        "SELECT ordinal, arm FROM calls WHERE allocation_id = $1 AND state = 'sent' AND role = 'arm'",
        &[&allocation],
    )
    .await
}

/// An allocation with no calls is left out.
pub async fn totals(tx: &mut Tx, allocations: &[AllocationId]) -> Result<HashMap<AllocationId, CallTotals>> {
    #[derive(FromRow)]
    struct Row {
        allocation_id: AllocationId,
        #[sqlx(flatten)]
        totals: CallTotals,
    }

    let sql = format!(
        "SELECT allocation_id, {SPENT} AS spent, {UNCERTAIN} AS uncertain,
                COUNT(*) FILTER (WHERE state IN ('priced', 'settled')) AS charged_calls,
                COUNT(*) FILTER (WHERE maximum_nano_usd IS NULL AND charged_nano_usd IS NULL) AS calls_without_price
         FROM calls WHERE allocation_id IN ({{list}}) GROUP BY allocation_id"
    );
    let rows: Vec<Row> = tx.all_in(&sql, &[], allocations).await?;
    Ok(rows.into_iter().map(|row| (row.allocation_id, row.totals)).collect())
}

pub async fn unpriced(tx: &mut Tx, allocation: AllocationId) -> Result<Unpriced> {
    let sql = format!(
        "SELECT COUNT(*) FILTER (WHERE state = 'uncertain') AS uncertain_calls, {UNCERTAIN} AS uncertain_nano_usd,
                {SPENT} AS settled_nano_usd
         FROM calls WHERE allocation_id = $1 AND state IN ('uncertain', 'settled')"
    );
    tx.one(&sql, &[&allocation]).await
}

pub(super) async fn give_up_on_sent(tx: &mut Tx, allocation: AllocationId) -> Result<()> {
    tx.execute("UPDATE calls SET state = 'uncertain' WHERE allocation_id = $1 AND state = 'sent'", &[&allocation])
        .await
        .map(drop)
}

/// Returns the number, the sum of the maxima and the sum of the charges of the calls in one state.
pub async fn sums(
    tx: &mut Tx,
    allocation: AllocationId,
    state: CallState,
) -> Result<(i64, Option<NanoUsd>, Option<NanoUsd>)> {
    let sql = "SELECT COUNT(*), CAST(SUM(maximum_nano_usd) AS BIGINT), CAST(SUM(charged_nano_usd) AS BIGINT)
               FROM calls WHERE allocation_id = $1 AND state = $2";
    tx.one(sql, &[&allocation, &state]).await
}
