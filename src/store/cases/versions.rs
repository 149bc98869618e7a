//! Reading the versions of given test cases.

use std::collections::HashMap;

use sqlx_macros::FromRow;
use switchproof_domain::{
    cases::{CheckedCase, sample::ComparisonKind, served::ServedPin},
    digest::Digest,
    id::{CaseId, GatewayId},
    refusal::{Code, Refusal},
    require,
    team::access::ContentGrant,
    timestamp::Timestamp,
};

use crate::store::{Result, Tx};

/// One version of a case, with the marks that belong to the case itself.
#[derive(Clone, Debug, FromRow)]
pub struct CaseRow {
    pub case_id: CaseId,
    pub version: i64,
    pub route: String,
    pub saved_at: Timestamp,
    pub current_version: i64,
    pub archived: bool,
    pub erased_at: Option<Timestamp>,
    pub critical: bool,
    #[sqlx(flatten)]
    content: CaseContent,
}

/// Says what a version asks and expects. The digests count as content, since a short text can be guessed from its
/// digest.
#[derive(Clone, Debug, FromRow)]
pub struct CaseContent {
    /// Names the chat request's stored bytes.
    pub source_digest: Digest,
    pub preview: String,
    pub expected_label: Option<String>,
    pub expected_digest: Option<Digest>,
    pub notes_digest: Option<Digest>,
    pub served: Option<ServedPin>,
}

impl CaseContent {
    /// Lists the digests of the texts that are stored apart.
    pub fn digests(&self) -> Vec<Digest> {
        let served = self.served.as_ref().map(|served| served.answer);
        [Some(self.source_digest), self.expected_digest, self.notes_digest, served].into_iter().flatten().collect()
    }
}

/// Fills a [`CaseRow`] from `test_cases c` and `test_case_versions v`.
pub(super) const CASE_COLUMNS: &str = "
    v.case_id, v.version, v.route, v.saved_at, c.current_version, c.archived, c.erased_at, c.critical,
    v.source_digest, v.preview, v.expected_label, v.expected_digest, v.notes_digest, v.served";

impl CaseRow {
    pub fn content(&self, _: ContentGrant) -> &CaseContent {
        &self.content
    }

    pub fn require_not_erased(&self) -> std::result::Result<(), Refusal> {
        let detail = || format!("Case {} was erased, and cannot be used again. Leave it out.", self.case_id);
        require!(self.erased_at.is_none(), Refusal::new(Code::ContentErased, detail()));
        Ok(())
    }

    pub fn has_label(&self) -> bool {
        self.content.expected_label.is_some()
    }

    pub fn has_expected(&self) -> bool {
        self.content.expected_digest.is_some()
    }

    pub fn has_notes(&self) -> bool {
        self.content.notes_digest.is_some()
    }

    pub fn has_served(&self) -> bool {
        self.content.served.is_some()
    }

    pub fn is_gradable_as(&self, kind: ComparisonKind) -> bool {
        self.has_expected() || if kind == ComparisonKind::Labeled { self.has_label() } else { self.has_notes() }
    }

    /// Says whether this version asks and expects the same as `case`, on the same route.
    pub fn is_same_as(&self, _: ContentGrant, case: &CheckedCase) -> bool {
        self.route == case.route
            && self.content.source_digest == case.source_digest
            && self.content.expected_digest == case.expected.as_ref().map(Digest::of)
            && self.content.expected_label == case.expected_label
            && self.content.notes_digest == case.reference_notes.as_ref().map(Digest::of)
            && self.content.served.as_ref() == case.served.as_ref().map(|served| &served.pin)
    }
}

/// Returns every version of those cases that belong to the gateway.
pub async fn all(tx: &mut Tx, gateway: GatewayId, cases: &[CaseId]) -> Result<Vec<CaseRow>> {
    let sql = format!(
        "SELECT {CASE_COLUMNS} FROM test_case_versions v CROSS JOIN test_cases c
         WHERE c.id = v.case_id AND c.gateway_id = $1 AND v.case_id IN ({{list}})"
    );
    tx.all_in(&sql, &[&gateway], cases).await
}

/// Finds the current version, unless another is named.
pub async fn find(tx: &mut Tx, gateway: GatewayId, case: CaseId, version: Option<i64>) -> Result<Option<CaseRow>> {
    let sql = format!(
        "SELECT {CASE_COLUMNS} FROM test_cases c JOIN test_case_versions v ON v.case_id = c.id
         WHERE c.gateway_id = $1 AND c.id = $2 AND v.version = COALESCE($3, c.current_version)"
    );
    tx.optional(&sql, &[&gateway, &case, &version]).await
}

/// A version that holds exactly what someone is adding again.
#[derive(Clone, Copy, FromRow)]
pub struct SavedMatch {
    fingerprint: Digest,
    pub case_id: CaseId,
    pub version: i64,
    pub current_version: i64,
    pub archived: bool,
}

/// Finds the version that has each fingerprint. Where several do, a current one wins, and then one in use.
pub async fn by_fingerprint(tx: &mut Tx, fingerprints: &[Digest]) -> Result<HashMap<Digest, SavedMatch>> {
    let sql = "SELECT v.fingerprint, v.case_id, v.version, c.current_version, c.archived
               FROM test_case_versions v CROSS JOIN test_cases c WHERE c.id = v.case_id AND v.fingerprint IN ({list})
               ORDER BY v.version = c.current_version, NOT c.archived, v.saved_at, v.version";
    let rows: Vec<SavedMatch> = tx.all_in(sql, &[], fingerprints).await?;
    Ok(rows.into_iter().map(|row| (row.fingerprint, row)).collect())
}

/// Returns the current version of each of the gateway's cases that has ever been edited.
pub async fn edited(tx: &mut Tx, gateway: GatewayId) -> Result<HashMap<CaseId, i64>> {
    let sql = "SELECT id, current_version FROM test_cases
               WHERE gateway_id = $1 AND archived IN (FALSE, TRUE) AND current_version > 1";
    Ok(tx.all::<(CaseId, i64)>(sql, &[&gateway]).await?.into_iter().collect())
}

/// Returns the start of each question, by case and version.
pub async fn previews(tx: &mut Tx, _: ContentGrant, cases: &[CaseId]) -> Result<HashMap<(CaseId, i64), String>> {
    let sql = "SELECT case_id, version, preview FROM test_case_versions WHERE case_id IN ({list})";
    let rows: Vec<(CaseId, i64, String)> = tx.all_in(sql, &[], cases).await?;
    Ok(rows.into_iter().map(|(case, version, preview)| ((case, version), preview)).collect())
}
