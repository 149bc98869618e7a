//! Test cases, their content, and the datasets and uploads that hold them.

pub mod batches;
pub mod content_objects;
pub mod contents;
pub mod datasets;
pub mod imports;
pub mod listing;
pub mod marks;
pub mod saving;
pub mod versions;

use switchproof_domain::id::GatewayId;

use super::{Result, Tx};

/// Makes those who change a gateway's cases take turns, and moves their [`revision`].
pub async fn lock(tx: &mut Tx, gateway: GatewayId) -> Result<()> {
    tx.execute("UPDATE gateways SET cases_revision = cases_revision + 1 WHERE id = $1", &[&gateway]).await.map(drop)
}

pub async fn revision(tx: &mut Tx, gateway: GatewayId) -> Result<i64> {
    tx.value("SELECT cases_revision FROM gateways WHERE id = $1", &[&gateway]).await
}
