//! What samples and runs read of test cases, many at a time.

use std::collections::HashMap;

use itertools::Itertools;
use switchproof_domain::{access::ContentGrant, id::CaseId};

use super::{Result, Tx};

pub async fn tags(tx: &mut Tx, cases: &[CaseId]) -> Result<HashMap<CaseId, Vec<String>>> {
    let sql = "SELECT case_id, tag FROM test_case_tags WHERE case_id IN ({list}) ORDER BY case_id, tag";
    Ok(tx.all_in::<(CaseId, String), _>(sql, &[], cases).await?.into_iter().into_group_map())
}

/// By case and version.
pub async fn previews(tx: &mut Tx, _: ContentGrant, cases: &[CaseId]) -> Result<HashMap<(CaseId, i64), String>> {
    let sql = "SELECT case_id, version, preview FROM test_case_versions WHERE case_id IN ({list})";
    let rows: Vec<(CaseId, i64, String)> = tx.all_in(sql, &[], cases).await?;
    Ok(rows.into_iter().map(|(case, version, preview)| ((case, version), preview)).collect())
}
