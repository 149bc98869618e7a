//! Whether an environment captures live requests, how many and for how long, and how that is going.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    limits::MB,
    privacy::mask::Masker,
    team::{audit::AuditAction, permission::Permission},
    text::{counted, grouped},
    traffic::{self, capture},
};
use utoipa::ToSchema;

use super::captures;
use crate::{
    app::{Access, App, Result, privacy::traces},
    store::{
        self,
        team::scopes,
        traffic::capture_limits::{self, CaptureLimitsRow},
    },
};

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CaptureRetention {
    /// Give 1 to 365, or null to capture nothing. It must be given, since null deletes.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    pub days: Option<i64>,
    /// This share of requests is picked at random. It starts at 100, and stays as it is when left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_percent: Option<i64>,
    /// New captures are dropped while the stored ones take this much. It starts at 1,024, and stays when left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_megabytes: Option<i64>,
    /// Replaces personal data and secrets with placeholders before anything is stored. Left out, it is on when capture
    /// is turned on, and otherwise stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mask: Option<bool>,
    /// Your own regular expressions to mask, one a line. Imports and live quality use them too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mask_patterns: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct CaptureStatus {
    /// It is null while capture is off.
    pub days: Option<i64>,
    pub sample_percent: i64,
    pub max_megabytes: i64,
    pub mask: bool,
    pub mask_patterns: String,
    pub stored_bytes: i64,
    pub dropped: DroppedCaptures,
}

/// Counts the requests that were picked and served but not stored, since the settings were last saved.
#[derive(Serialize, ToSchema)]
pub struct DroppedCaptures {
    pub database_behind: i64,
    pub size_cap: i64,
    /// The request was over 1 MB, or its answer over 4 MB.
    pub too_large: i64,
}

impl CaptureStatus {
    fn new(days: Option<i64>, row: CaptureLimitsRow) -> Self {
        Self {
            days,
            sample_percent: row.sample_percent,
            max_megabytes: row.max_megabytes,
            mask: row.mask || days.is_none(),
            mask_patterns: row.mask_patterns,
            stored_bytes: row.stored_bytes,
            dropped: DroppedCaptures {
                database_behind: row.dropped_database_behind,
                size_cap: row.dropped_size_cap,
                too_large: row.dropped_too_large,
            },
        }
    }

    pub fn stored_megabytes(&self) -> f64 {
        self.stored_bytes as f64 / MB as f64
    }
}

impl DroppedCaptures {
    pub fn total(&self) -> i64 {
        self.database_behind + self.size_cap + self.too_large
    }
}

pub async fn status(app: &App, access: &Access) -> Result<CaptureStatus> {
    access.require(Permission::MetadataRead)?;
    let row = capture_limits::find(&mut app.db.read().await?, access.env()).await?;
    Ok(CaptureStatus::new(access.environment.capture_days, row))
}

/// Without `days`, capture stops and what was captured is deleted.
pub async fn set(app: &App, access: &Access, retention: CaptureRetention) -> Result<()> {
    access.require(Permission::ConfigWrite)?;
    retention.days.map_or(Ok(()), traffic::check_retention)?;
    let mut tx = app.db.write().await?;
    store::traffic::captures::set_retention(&mut tx, access.env(), retention.days).await?;
    let current = capture_limits::find(&mut tx, access.env()).await?;
    let sample_percent = retention.sample_percent.unwrap_or(current.sample_percent);
    let max_megabytes = retention.max_megabytes.unwrap_or(current.max_megabytes);
    capture::check_limits(sample_percent, max_megabytes)?;
    let mask = retention.mask.unwrap_or(current.mask || access.environment.capture_days.is_none());
    let mask_patterns = retention.mask_patterns.unwrap_or(current.mask_patterns);
    Masker::new(&mask_patterns)?;
    let limits = CaptureLimitsRow { sample_percent, max_megabytes, mask, mask_patterns, ..current };
    capture_limits::set(&mut tx, access.env(), &limits).await?;
    scopes::move_serving_version(&mut tx).await?;
    let summary = match retention.days {
        Some(days) => format!(
            "Set {sample_percent}% of live requests to be captured {} and kept for {}, up to {} MB",
            if mask { "masked" } else { "unmasked" },
            counted(days, "day"),
            grouped(max_megabytes)
        ),
        None => "Stopped capturing live requests".to_owned(),
    };
    access.audit(app, &mut tx, AuditAction::SettingsChanged, access.env(), summary).await?;
    tx.commit().await?;
    captures::sweep(app).await?;
    if retention.days.is_none() && limits.stored_bytes > 0 {
        traces::clear_after_deleting(app).await?;
    }
    Ok(())
}
