//! Saving new test cases and new versions of them.

use itertools::Itertools;
use switchproof_domain::{
    cases::{CheckedCase, served::ServedPin},
    digest::Digest,
    id::{CaseId, GatewayId},
    timestamp::Timestamp,
};

use super::contents::{self, Content};
use crate::store::{Result, Tx};

/// Rows are copied on their way in, so an import is saved in batches of at most this many cases and about this many
/// bytes.
const CASES_PER_BATCH: usize = 4096;
const BYTES_PER_BATCH: usize = 4 * 1024 * 1024;

pub struct NewCase<'a> {
    pub id: CaseId,
    pub fingerprint: Digest,
    pub case: &'a CheckedCase,
}

/// Holds the values of the rows that one version is saved as.
struct NewVersion<'a> {
    id: CaseId,
    version: i64,
    fingerprint: Digest,
    case: &'a CheckedCase,
    contents: Vec<Content>,
    expected_digest: Option<Digest>,
    notes_digest: Option<Digest>,
    served: Option<ServedPin>,
    served_digest: Option<Digest>,
    served_model: Option<String>,
    has_expected: bool,
    has_notes: bool,
}

impl<'a> NewVersion<'a> {
    fn new(&NewCase { id, fingerprint, case }: &NewCase<'a>, version: i64) -> Self {
        let source = Content { digest: case.source_digest, bytes: case.source.clone() };
        let expected = case.expected.as_deref().map(Content::new);
        let notes = case.reference_notes.as_deref().map(Content::new);
        let served = case.served.as_ref();
        let answer = served.map(|served| Content { digest: served.pin.answer, bytes: served.bytes.clone() });
        Self {
            served: served.map(|served| served.pin.clone()),
            served_digest: served.map(|served| served.pin.answer),
            served_model: served.and_then(|served| served.pin.model.clone()),
            id,
            version,
            fingerprint,
            case,
            expected_digest: expected.as_ref().map(|expected| expected.digest),
            notes_digest: notes.as_ref().map(|notes| notes.digest),
            has_expected: expected.is_some(),
            has_notes: notes.is_some(),
            contents: [Some(source), expected, notes, answer].into_iter().flatten().collect(),
        }
    }
}

/// Puts new cases at the top of the list, in this order. Their tags are not saved here.
pub async fn insert(tx: &mut Tx, gateway: GatewayId, cases: &[NewCase<'_>], now: Timestamp) -> Result<()> {
    let top = "SELECT COALESCE(MAX(top), 0)
               FROM (SELECT MAX(position) AS top FROM test_cases WHERE gateway_id = $1 AND archived = FALSE
                     UNION ALL SELECT MAX(position) FROM test_cases WHERE gateway_id = $1 AND archived = TRUE) tops";
    let top: i64 = tx.value(top, &[&gateway]).await?;
    let mut positions = (top + 1..=top + cases.len() as i64).rev();
    let sql = "INSERT INTO test_cases (id, gateway_id, position, current_version, critical, created_at,
                                       current_route, current_label, has_expected, has_notes, search_text,
                                       served_model) VALUES {rows}";
    let mut rest = cases;
    while !rest.is_empty() {
        let batch;
        (batch, rest) = rest.split_at(batch_length(rest));
        let versions = batch.iter().map(|case| NewVersion::new(case, 1)).collect_vec();
        let rows = versions.iter().zip(&mut positions).collect_vec();
        tx.execute_rows(sql, &rows, |(row, position)| {
            let NewVersion { id, version, case, has_expected, has_notes, served_model, .. } = row;
            let CheckedCase { critical, route, expected_label: label, listing, .. } = case;
            [
                id,
                &gateway,
                position,
                version,
                critical,
                &now,
                route,
                label,
                has_expected,
                has_notes,
                &listing.search_text,
                served_model,
            ]
        })
        .await?;
        insert_versions(tx, gateway, &versions, now).await?;
    }
    Ok(())
}

fn batch_length(cases: &[NewCase]) -> usize {
    let mut bytes = 0;
    let batch = cases.iter().take(CASES_PER_BATCH).take_while_inclusive(|new| {
        bytes += new.case.size();
        bytes < BYTES_PER_BATCH
    });
    batch.count()
}

/// Adds a version to a case, and makes it the current one.
pub async fn revise(tx: &mut Tx, gateway: GatewayId, new: &NewCase<'_>, version: i64, now: Timestamp) -> Result<()> {
    let row = NewVersion::new(new, version);
    let CheckedCase { route, expected_label, listing, .. } = new.case;
    let sql = "UPDATE test_cases SET current_version = $2, current_route = $3, current_label = $4, has_expected = $5,
               has_notes = $6, search_text = $7, served_model = $8 WHERE id = $1";
    tx.execute(
        sql,
        &[
            &new.id,
            &version,
            route,
            expected_label,
            &row.has_expected,
            &row.has_notes,
            &listing.search_text,
            &row.served_model,
        ],
    )
    .await?;
    insert_versions(tx, gateway, &[row], now).await
}

async fn insert_versions(tx: &mut Tx, gateway: GatewayId, versions: &[NewVersion<'_>], now: Timestamp) -> Result<()> {
    contents::put(tx, gateway, &versions.iter().flat_map(|row| &row.contents).collect_vec()).await?;
    let sql = "INSERT INTO test_case_versions (case_id, version, route, source_digest, preview, expected_label,
                                               expected_digest, notes_digest, fingerprint, saved_at, served, served_digest)
               VALUES {rows}";
    let inserted = tx.execute_rows(sql, versions, |row| {
        let NewVersion { id, version, case, fingerprint, expected_digest, notes_digest, served, served_digest, .. } =
            row;
        let CheckedCase { route, source_digest, listing, expected_label: label, .. } = case;
        [
            id,
            version,
            route,
            source_digest,
            &listing.preview,
            label,
            expected_digest,
            notes_digest,
            fingerprint,
            &now,
            served,
            served_digest,
        ]
    });
    inserted.await.map(drop)
}
