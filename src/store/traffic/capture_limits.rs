//! Each environment's limits on capture, with how much it stores and what it dropped.

use sqlx_macros::FromRow;
use switchproof_domain::{
    id::EnvironmentId,
    traffic::capture::{DEFAULT_MAX_MEGABYTES, DEFAULT_SAMPLE_PERCENT, DropReason},
};

use crate::store::{Result, Tx};

#[derive(Default, FromRow)]
pub struct CaptureLimitsRow {
    pub sample_percent: i64,
    pub max_megabytes: i64,
    pub mask: bool,
    pub mask_patterns: String,
    pub stored_bytes: i64,
    pub dropped_database_behind: i64,
    pub dropped_size_cap: i64,
    pub dropped_too_large: i64,
}

pub async fn find(tx: &mut Tx, environment: EnvironmentId) -> Result<CaptureLimitsRow> {
    let found = tx.optional("SELECT * FROM capture_limits WHERE environment_id = $1", &[&environment]).await?;
    Ok(found.unwrap_or_else(|| CaptureLimitsRow {
        sample_percent: DEFAULT_SAMPLE_PERCENT,
        max_megabytes: DEFAULT_MAX_MEGABYTES,
        ..CaptureLimitsRow::default()
    }))
}

/// Locks the row, so that nodes take turns at the size cap. Returns nothing where capture is off.
pub async fn lock_if_capturing(tx: &mut Tx, environment: EnvironmentId) -> Result<Option<CaptureLimitsRow>> {
    let lock = "UPDATE capture_limits SET stored_bytes = stored_bytes WHERE environment_id = $1";
    tx.execute(lock, &[&environment]).await?;
    let sql = "SELECT l.* FROM capture_limits l JOIN environments e ON e.id = l.environment_id
               WHERE e.id = $1 AND e.capture_days IS NOT NULL";
    tx.optional(sql, &[&environment]).await
}

/// Starts the counts of what was dropped anew, so that they tell how these limits are doing.
pub async fn set(tx: &mut Tx, environment: EnvironmentId, limits: &CaptureLimitsRow) -> Result<()> {
    let CaptureLimitsRow { sample_percent, max_megabytes, mask, mask_patterns, .. } = limits;
    let sql = "INSERT INTO capture_limits (environment_id, sample_percent, max_megabytes, mask, mask_patterns)
               VALUES ($1, $2, $3, $4, $5) ON CONFLICT (environment_id) DO UPDATE
               SET sample_percent = $2, max_megabytes = $3, mask = $4, mask_patterns = $5,
                   dropped_database_behind = 0, dropped_size_cap = 0, dropped_too_large = 0";
    tx.execute(sql, &[&environment, sample_percent, max_megabytes, mask, mask_patterns]).await.map(drop)
}

/// `bytes` is negative for captures that were deleted.
pub(in crate::store) async fn add_stored_bytes(tx: &mut Tx, environment: EnvironmentId, bytes: i64) -> Result<()> {
    let sql = "UPDATE capture_limits SET stored_bytes = stored_bytes + $2 WHERE environment_id = $1";
    tx.execute(sql, &[&environment, &bytes]).await.map(drop)
}

pub async fn add_dropped(tx: &mut Tx, environment: EnvironmentId, reason: DropReason, count: i64) -> Result<()> {
    let sql = format!("UPDATE capture_limits SET dropped_{reason} = dropped_{reason} + $2 WHERE environment_id = $1");
    tx.execute(&sql, &[&environment, &count]).await.map(drop)
}
