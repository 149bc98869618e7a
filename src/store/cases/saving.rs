//! Saving new test cases and new versions of them.

use itertools::Itertools;
use switchproof_domain::{
    cases::{CaseListing, CheckedCase},
    digest::Digest,
    id::{CaseId, GatewayId},
    timestamp::Timestamp,
};

use super::contents::{self, Content};
use crate::store::{Result, Tx};

/// Bounds the memory that one import's rows take on their way in.
const CASES_PER_BATCH: usize = 4096;

/// Holds the values of the rows that one version is saved as.
struct NewVersion<'a> {
    id: CaseId,
    version: i64,
    case: &'a CheckedCase,
    fingerprint: Digest,
    listing: CaseListing,
    source: Content,
    notes: Option<Content>,
    notes_digest: Option<Digest>,
    has_notes: bool,
}

impl<'a> NewVersion<'a> {
    fn new(id: CaseId, version: i64, fingerprint: Digest, case: &'a CheckedCase) -> Self {
        let notes = case.reference_notes.as_deref().map(Content::new);
        Self {
            id,
            version,
            case,
            fingerprint,
            listing: case.listing(),
            source: Content::new(case.source.as_slice()),
            notes_digest: notes.as_ref().map(|notes| notes.digest),
            has_notes: notes.is_some(),
            notes,
        }
    }
}

async fn insert_versions(tx: &mut Tx, versions: &[NewVersion<'_>], now: Timestamp) -> Result<()> {
    let texts = versions.iter().flat_map(|row| [Some(&row.source), row.notes.as_ref()]).flatten().collect_vec();
    contents::put(tx, &texts).await?;
    let sql = "INSERT INTO test_case_versions
               (case_id, version, route, source_digest, preview, expected_label, notes_digest, fingerprint, saved_at)
               VALUES {rows}";
    let inserted = tx.execute_rows(sql, versions, |row| {
        let NewVersion { id, version, case, fingerprint, listing, source, notes_digest, .. } = row;
        let CheckedCase { route, expected_label, .. } = case;
        [id, version, route, &source.digest, &listing.preview, expected_label, notes_digest, fingerprint, &now]
    });
    inserted.await.map(drop)
}

/// Puts new cases, each with its fingerprint, at the top of the list in this order. Their tags are not saved here.
pub async fn insert(
    tx: &mut Tx,
    gateway: GatewayId,
    cases: &[(CaseId, Digest, &CheckedCase)],
    now: Timestamp,
) -> Result<()> {
    let top = "SELECT COALESCE(MAX(top), 0)
               FROM (SELECT MAX(position) AS top FROM test_cases WHERE gateway_id = $1 AND archived = FALSE
                     UNION ALL SELECT MAX(position) FROM test_cases WHERE gateway_id = $1 AND archived = TRUE) tops";
    let top: i64 = tx.value(top, &[&gateway]).await?;
    let mut positions = (top + 1..=top + cases.len() as i64).rev();
    let sql = "INSERT INTO test_cases (id, gateway_id, position, current_version, critical, created_at,
                                       current_route, current_label, has_notes, search_text) VALUES {rows}";
    for batch in cases.chunks(CASES_PER_BATCH) {
        let versions =
            batch.iter().map(|&(id, fingerprint, case)| NewVersion::new(id, 1, fingerprint, case)).collect_vec();
        let rows = versions.iter().zip(&mut positions).collect_vec();
        tx.execute_rows(sql, &rows, |(NewVersion { id, version, case, has_notes, listing, .. }, position)| {
            let CheckedCase { critical, route, expected_label, .. } = case;
            [id, &gateway, position, version, critical, &now, route, expected_label, has_notes, &listing.search_text]
        })
        .await?;
        insert_versions(tx, &versions, now).await?;
    }
    Ok(())
}

/// Adds a version and makes it the current one.
pub async fn revise(
    tx: &mut Tx,
    (id, version): (CaseId, i64),
    fingerprint: Digest,
    case: &CheckedCase,
    now: Timestamp,
) -> Result<()> {
    let row = NewVersion::new(id, version, fingerprint, case);
    let sql = "UPDATE test_cases SET current_version = $2, current_route = $3, current_label = $4, has_notes = $5,
               search_text = $6 WHERE id = $1";
    let search_text = &row.listing.search_text;
    tx.execute(sql, &[&id, &version, &case.route, &case.expected_label, &row.has_notes, search_text]).await?;
    insert_versions(tx, &[row], now).await
}
