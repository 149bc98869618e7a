//! Test cases and their versions.

use sqlx::FromRow;
use switchproof_domain::{
    digest::Digest,
    id::{CaseId, GatewayId},
};

use super::{Result, Tx};

#[derive(Clone, Debug, FromRow)]
pub struct CaseVersion {
    pub case_id: CaseId,
    pub version: i64,
    pub route: String,
    /// Names the chat request's stored bytes.
    pub source_digest: Digest,
    pub expected_label: Option<String>,
    pub notes_digest: Option<Digest>,
}

/// Every version of those cases that belong to the gateway.
pub async fn versions(tx: &mut Tx, gateway: GatewayId, cases: &[CaseId]) -> Result<Vec<CaseVersion>> {
    let sql = "SELECT v.case_id, v.version, v.route, v.source_digest, v.expected_label, v.notes_digest
               FROM test_case_versions v CROSS JOIN test_cases c
               WHERE c.id = v.case_id AND c.gateway_id = $1 AND v.case_id IN ({list})";
    tx.all_in(sql, &[&gateway], cases).await
}
