//! Test cases and their versions.

pub mod content_objects;
pub mod contents;
pub mod datasets;
pub mod imports;

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use sqlx_macros::FromRow;
use switchproof_domain::{
    cases::{CaseListing, CheckedCase, fold_for_search},
    digest::Digest,
    id::{CaseId, GatewayId},
    team::access::ContentGrant,
    timestamp::Timestamp,
};
use utoipa::{IntoParams, ToSchema};

use self::contents::Content;
use super::{
    Paging, Result, Tx,
    db::{Param, gathered},
};

/// Bounds the memory that one import's rows take on their way in.
const CASES_PER_BATCH: usize = 4096;
const MOST_FACETS: i64 = 200;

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

impl CaseVersion {
    pub fn holds(&self, case: &CheckedCase) -> bool {
        let digests = (Digest::of(&case.source), case.reference_notes.as_ref().map(Digest::of));
        (&self.route, &self.expected_label) == (&case.route, &case.expected_label)
            && (self.source_digest, self.notes_digest) == digests
    }
}

/// A version with what its case adds to it.
#[derive(Clone, Debug, FromRow)]
pub struct Case {
    #[sqlx(flatten)]
    pub content: CaseVersion,
    pub preview: String,
    pub saved_at: Timestamp,
    pub current_version: i64,
    pub archived: bool,
    pub critical: bool,
}

/// Which cases to list, draw from or export. A blank field asks for nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams, ToSchema)]
#[into_params(parameter_in = Query)]
pub struct CaseFilter {
    /// Text in the label or in the question's first 1,000 characters, in any letter case. Needs `content.read`.
    pub search: Option<String>,
    pub tag: Option<String>,
    pub route: Option<String>,
    pub has_label: Option<bool>,
    pub has_notes: Option<bool>,
    pub critical: Option<bool>,
    /// True for the archived cases instead of the others.
    pub archived: Option<bool>,
}

/// A tag or route, and how many cases have it.
#[derive(Clone, Debug, FromRow)]
pub struct Facet {
    pub name: String,
    pub cases: i64,
}

/// A case that a filter matched, by its place in the gateway's list.
pub struct Match {
    pub position: i64,
    pub label: Option<String>,
}

/// A case as a sample takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, FromRow, ToSchema)]
pub struct PickedCase {
    pub case_id: CaseId,
    pub version: i64,
    pub critical: bool,
}

/// All of a case's current version.
#[derive(FromRow)]
pub struct WholeCase {
    pub route: String,
    pub source: Vec<u8>,
    pub expected_label: Option<String>,
    pub notes: Option<Vec<u8>>,
    pub critical: bool,
    tags: String,
}

impl WholeCase {
    pub fn tags(&self) -> Result<Vec<String>> {
        Ok(gathered(&self.tags)?.into_iter().sorted().collect())
    }
}

/// Names both values of `archived`, so that the index on `position` serves.
const AT_POSITIONS: &str = "c.gateway_id = $1 AND c.archived IN (FALSE, TRUE) AND c.position IN ({list})";
const CASE_COLUMNS: &str = "v.case_id, v.version, v.route, v.source_digest, v.expected_label, v.notes_digest,
                            v.preview, v.saved_at, c.current_version, c.critical, c.archived";

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// A `WHERE` clause over `test_cases`, with its values.
struct Conditions {
    sql: String,
    values: Vec<Box<dyn Param>>,
}

impl CaseFilter {
    pub fn searches(&self) -> bool {
        given(&self.search).is_some()
    }

    /// Holds only the conditions asked for, so that the databases can pick the right index.
    fn conditions(&self, tx: &Tx, gateway: GatewayId) -> Conditions {
        let search = given(&self.search).map(|search| tx.holds("search_text", fold_for_search(search)));
        let (holding, search) = search.unzip();
        let tagged = "id IN (SELECT case_id FROM test_case_tags WHERE gateway_id = $1 AND tag = ?)";
        Conditions { sql: "gateway_id = $1".to_owned(), values: vec![Box::new(gateway)] }
            .and("archived = ?", Some(self.archived.unwrap_or(false)))
            .and(&holding.unwrap_or_default(), search)
            .and(tagged, given(&self.tag).map(str::to_owned))
            .and("current_route = ?", given(&self.route).map(str::to_owned))
            .and("(current_label IS NOT NULL) = ?", self.has_label)
            .and("has_notes = ?", self.has_notes)
            .and("critical = ?", self.critical)
    }
}

impl Conditions {
    fn and(mut self, condition: &str, value: Option<impl Param + 'static>) -> Self {
        if let Some(value) = value {
            self.values.push(Box::new(value));
            self.sql = format!("{} AND {}", self.sql, condition.replace('?', &format!("${}", self.values.len())));
        }
        self
    }

    fn params(&self) -> Vec<&dyn Param> {
        self.values.iter().map(AsRef::as_ref).collect()
    }
}

/// Every version of those cases that belong to the gateway.
pub async fn versions(tx: &mut Tx, gateway: GatewayId, cases: &[CaseId]) -> Result<Vec<CaseVersion>> {
    let sql = "SELECT v.case_id, v.version, v.route, v.source_digest, v.expected_label, v.notes_digest
               FROM test_case_versions v CROSS JOIN test_cases c
               WHERE c.id = v.case_id AND c.gateway_id = $1 AND v.case_id IN ({list})";
    tx.all_in(sql, &[&gateway], cases).await
}

/// As [`versions`], with what lists show.
pub async fn histories(tx: &mut Tx, gateway: GatewayId, cases: &[CaseId]) -> Result<Vec<Case>> {
    let sql = format!(
        "SELECT {CASE_COLUMNS} FROM test_case_versions v CROSS JOIN test_cases c
         WHERE c.id = v.case_id AND c.gateway_id = $1 AND v.case_id IN ({{list}}) ORDER BY v.version DESC"
    );
    tx.all_in(&sql, &[&gateway], cases).await
}

/// A page of current versions.
pub async fn list(tx: &mut Tx, gateway: GatewayId, filter: &CaseFilter, paging: Paging) -> Result<Vec<Case>> {
    let (conditions, fetch, offset) = (filter.conditions(tx, gateway), paging.fetch(), paging.offset());
    let params = [conditions.params(), vec![&fetch, &offset]].concat();
    let sql = format!(
        "SELECT {CASE_COLUMNS}
         FROM (SELECT id FROM test_cases WHERE {} ORDER BY position DESC LIMIT ${} OFFSET ${}) page
         JOIN test_cases c ON c.id = page.id
         JOIN test_case_versions v ON v.case_id = c.id AND v.version = c.current_version ORDER BY c.position DESC",
        conditions.sql,
        params.len() - 1,
        params.len(),
    );
    tx.all(&sql, &params).await
}

/// The matches that the list holds after a case, or all of them.
pub async fn count(tx: &mut Tx, gateway: GatewayId, filter: &CaseFilter, after: Option<CaseId>) -> Result<i64> {
    let conditions =
        filter.conditions(tx, gateway).and("position < (SELECT position FROM test_cases WHERE id = ?)", after);
    tx.value(&format!("SELECT COUNT(*) FROM test_cases WHERE {}", conditions.sql), &conditions.params()).await
}

/// Every match, in the order of the list.
pub async fn matches(tx: &mut Tx, gateway: GatewayId, filter: &CaseFilter) -> Result<Vec<Match>> {
    let (conditions, positions, labels) =
        (filter.conditions(tx, gateway), tx.gather("position"), tx.gather("current_label"));
    let sql = format!("SELECT {positions}, {labels} FROM test_cases WHERE {}", conditions.sql);
    let (positions, labels): (String, String) = tx.one(&sql, &conditions.params()).await?;
    let matches = gathered(&positions)?.into_iter().zip(gathered(&labels)?);
    Ok(matches.map(|(position, label)| Match { position, label }).sorted_by_key(|found| -found.position).collect())
}

/// Every match, in no order.
pub async fn matching_ids(tx: &mut Tx, gateway: GatewayId, filter: &CaseFilter) -> Result<Vec<CaseId>> {
    let conditions = filter.conditions(tx, gateway);
    let sql = format!("SELECT {} FROM test_cases WHERE {}", tx.gather("id"), conditions.sql);
    gathered(&tx.value::<String>(&sql, &conditions.params()).await?)
}

fn positions(matches: &[Match]) -> Vec<i64> {
    matches.iter().map(|found| found.position).collect()
}

pub async fn picked(tx: &mut Tx, gateway: GatewayId, matches: &[Match]) -> Result<Vec<PickedCase>> {
    let sql = format!(
        "SELECT id AS case_id, current_version AS version, critical FROM test_cases c
         WHERE {AT_POSITIONS} ORDER BY position DESC"
    );
    tx.all_in(&sql, &[&gateway], &positions(matches)).await
}

/// Those of these cases that the gateway has in use, in the order of its list.
pub async fn picked_among(tx: &mut Tx, gateway: GatewayId, cases: &[CaseId]) -> Result<Vec<PickedCase>> {
    let sql = "SELECT c.position, v.case_id, v.version, c.critical FROM test_case_versions v CROSS JOIN test_cases c
               WHERE c.id = v.case_id AND v.version = c.current_version AND c.gateway_id = $1 AND NOT c.archived
                 AND v.case_id IN ({list})";
    let rows = tx.all_in::<(i64, CaseId, i64, bool), _>(sql, &[&gateway], cases).await?;
    let in_order = rows.into_iter().sorted_by_key(|(position, ..)| -position);
    Ok(in_order.map(|(_, case_id, version, critical)| PickedCase { case_id, version, critical }).collect())
}

pub async fn whole(tx: &mut Tx, _: ContentGrant, gateway: GatewayId, matches: &[Match]) -> Result<Vec<WholeCase>> {
    let sql = format!(
        "SELECT v.route, v.expected_label, c.critical,
                (SELECT bytes FROM contents WHERE digest = v.source_digest) AS source,
                (SELECT bytes FROM contents WHERE digest = v.notes_digest) AS notes,
                (SELECT {} FROM test_case_tags WHERE case_id = c.id) AS tags
         FROM test_cases c CROSS JOIN test_case_versions v
         WHERE v.case_id = c.id AND v.version = c.current_version AND {AT_POSITIONS} ORDER BY c.position DESC",
        tx.gather("tag")
    );
    tx.all_in(&sql, &[&gateway], &positions(matches)).await
}

pub async fn tags(tx: &mut Tx, cases: &[CaseId]) -> Result<HashMap<CaseId, Vec<String>>> {
    let sql = "SELECT case_id, tag FROM test_case_tags WHERE case_id IN ({list})";
    Ok(tx.all_in::<(CaseId, String), _>(sql, &[], cases).await?.into_iter().sorted().into_group_map())
}

/// The most used tags.
pub async fn tag_facets(tx: &mut Tx, gateway: GatewayId) -> Result<Vec<Facet>> {
    // All, less the archived: on PostgreSQL a `NOT IN` turns quadratic once its list outgrows working memory.
    let sql = "SELECT tag AS name, CAST(SUM(uses) AS BIGINT) AS cases
               FROM (SELECT tag, COUNT(*) AS uses FROM test_case_tags WHERE gateway_id = $1 GROUP BY tag
                     UNION ALL
                     SELECT tag, -COUNT(*) FROM test_cases c CROSS JOIN test_case_tags t
                     WHERE c.gateway_id = $1 AND archived = TRUE AND case_id = id GROUP BY tag) counted
               GROUP BY tag HAVING SUM(uses) > 0 ORDER BY cases DESC, name LIMIT $2";
    tx.all(sql, &[&gateway, &MOST_FACETS]).await
}

/// The most used routes.
pub async fn route_facets(tx: &mut Tx, gateway: GatewayId) -> Result<Vec<Facet>> {
    let sql = "SELECT current_route AS name, COUNT(*) AS cases FROM test_cases
               WHERE gateway_id = $1 AND archived = FALSE GROUP BY current_route ORDER BY cases DESC, name LIMIT $2";
    tx.all(sql, &[&gateway, &MOST_FACETS]).await
}

/// Makes those who change a gateway's cases take turns, and moves their [`revision`].
pub async fn lock(tx: &mut Tx, gateway: GatewayId) -> Result<()> {
    tx.execute("UPDATE gateways SET cases_revision = cases_revision + 1 WHERE id = $1", &[&gateway]).await.map(drop)
}

pub async fn revision(tx: &mut Tx, gateway: GatewayId) -> Result<i64> {
    tx.value("SELECT cases_revision FROM gateways WHERE id = $1", &[&gateway]).await
}

/// Archived ones too.
pub async fn critical(tx: &mut Tx, gateway: GatewayId) -> Result<HashSet<CaseId>> {
    let sql = "SELECT id FROM test_cases WHERE gateway_id = $1 AND archived IN (FALSE, TRUE) AND critical";
    Ok(tx.all::<(CaseId,)>(sql, &[&gateway]).await?.into_iter().map(|row| row.0).collect())
}

/// The version that holds each fingerprint: the newest, where several do.
pub async fn holding(tx: &mut Tx, fingerprints: &[Digest]) -> Result<HashMap<Digest, (CaseId, i64)>> {
    let sql = "SELECT fingerprint, case_id, version FROM test_case_versions WHERE fingerprint IN ({list})
               ORDER BY saved_at, version";
    let rows = tx.all_in::<(Digest, CaseId, i64), _>(sql, &[], fingerprints).await?;
    Ok(rows.into_iter().map(|(fingerprint, case, version)| (fingerprint, (case, version))).collect())
}

/// A version on its way in.
struct Prepared<'a> {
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

impl<'a> Prepared<'a> {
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

async fn insert_versions(tx: &mut Tx, versions: &[Prepared<'_>], now: Timestamp) -> Result<()> {
    let texts = versions.iter().flat_map(|row| [Some(&row.source), row.notes.as_ref()]).flatten().collect_vec();
    contents::put(tx, &texts).await?;
    let sql = "INSERT INTO test_case_versions
               (case_id, version, route, source_digest, preview, expected_label, notes_digest, fingerprint, saved_at)
               VALUES {rows}";
    let inserted = tx.execute_rows(sql, versions, |row| {
        let Prepared { id, version, case, fingerprint, listing, source, notes_digest, .. } = row;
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
            batch.iter().map(|&(id, fingerprint, case)| Prepared::new(id, 1, fingerprint, case)).collect_vec();
        let rows = versions.iter().zip(&mut positions).collect_vec();
        tx.execute_rows(sql, &rows, |(Prepared { id, version, case, has_notes, listing, .. }, position)| {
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
    let row = Prepared::new(id, version, fingerprint, case);
    let sql = "UPDATE test_cases SET current_version = $2, current_route = $3, current_label = $4, has_notes = $5,
               search_text = $6 WHERE id = $1";
    let search_text = &row.listing.search_text;
    tx.execute(sql, &[&id, &version, &case.route, &case.expected_label, &row.has_notes, search_text]).await?;
    insert_versions(tx, &[row], now).await
}

pub async fn set_critical(tx: &mut Tx, cases: &[CaseId], critical: bool) -> Result<()> {
    let sql = "UPDATE test_cases SET critical = $1 WHERE id IN ({list})";
    tx.all_in::<(), _>(sql, &[&critical], cases).await.map(drop)
}

pub async fn set_archived(tx: &mut Tx, cases: &[CaseId], archived: bool) -> Result<()> {
    let sql = "UPDATE test_cases SET archived = $1 WHERE archived <> $1 AND id IN ({list})";
    tx.all_in::<(), _>(sql, &[&archived], cases).await.map(drop)
}

pub async fn add_tags(tx: &mut Tx, gateway: GatewayId, tags: &[(CaseId, &str)]) -> Result<()> {
    let sql = "INSERT INTO test_case_tags (case_id, tag, gateway_id) VALUES {rows} ON CONFLICT DO NOTHING";
    tx.execute_rows(sql, tags, |(case, tag)| [case, tag, &gateway]).await.map(drop)
}

pub async fn remove_tag(tx: &mut Tx, cases: &[CaseId], tag: &str) -> Result<()> {
    let sql = "DELETE FROM test_case_tags WHERE tag = $1 AND case_id IN ({list})";
    tx.all_in::<(), _>(sql, &[&tag], cases).await.map(drop)
}

/// By case and version.
pub async fn previews(tx: &mut Tx, _: ContentGrant, cases: &[CaseId]) -> Result<HashMap<(CaseId, i64), String>> {
    let sql = "SELECT case_id, version, preview FROM test_case_versions WHERE case_id IN ({list})";
    let rows: Vec<(CaseId, i64, String)> = tx.all_in(sql, &[], cases).await?;
    Ok(rows.into_iter().map(|(case, version, preview)| ((case, version), preview)).collect())
}
