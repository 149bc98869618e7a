//! What belongs to a case and not to a version of it: its tags, its critical mark and whether it is archived.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use switchproof_domain::id::{CaseId, GatewayId};

use crate::store::{Result, Tx};

pub async fn tags(tx: &mut Tx, cases: &[CaseId]) -> Result<HashMap<CaseId, Vec<String>>> {
    let sql = "SELECT case_id, tag FROM test_case_tags WHERE case_id IN ({list})";
    Ok(tx.all_in::<(CaseId, String), _>(sql, &[], cases).await?.into_iter().sorted().into_group_map())
}

pub async fn add_tags(tx: &mut Tx, gateway: GatewayId, tags: &[(CaseId, &str)]) -> Result<()> {
    let sql = "INSERT INTO test_case_tags (case_id, tag, gateway_id) VALUES {rows} ON CONFLICT DO NOTHING";
    tx.execute_rows(sql, tags, |(case, tag)| [case, tag, &gateway]).await.map(drop)
}

pub async fn remove_tag(tx: &mut Tx, cases: &[CaseId], tag: &str) -> Result<()> {
    let sql = "DELETE FROM test_case_tags WHERE tag = $1 AND case_id IN ({list})";
    tx.all_in::<(), _>(sql, &[&tag], cases).await.map(drop)
}

pub async fn clear_tags(tx: &mut Tx, cases: &[CaseId]) -> Result<()> {
    tx.all_in::<(), _>("DELETE FROM test_case_tags WHERE case_id IN ({list})", &[], cases).await.map(drop)
}

/// Returns the critical cases, including archived ones.
pub async fn critical_cases(tx: &mut Tx, gateway: GatewayId) -> Result<HashSet<CaseId>> {
    let sql = "SELECT id FROM test_cases WHERE gateway_id = $1 AND archived IN (FALSE, TRUE) AND critical";
    Ok(tx.all::<(CaseId,)>(sql, &[&gateway]).await?.into_iter().map(|row| row.0).collect())
}

pub async fn set_critical(tx: &mut Tx, cases: &[CaseId], critical: bool) -> Result<()> {
    let sql = "UPDATE test_cases SET critical = $1 WHERE id IN ({list})";
    tx.all_in::<(), _>(sql, &[&critical], cases).await.map(drop)
}

pub async fn set_archived(tx: &mut Tx, cases: &[CaseId], archived: bool) -> Result<()> {
    let sql = "UPDATE test_cases SET archived = $1 WHERE archived <> $1 AND erased_at IS NULL AND id IN ({list})";
    tx.all_in::<(), _>(sql, &[&archived], cases).await.map(drop)
}
