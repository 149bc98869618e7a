//! Listing, counting and reading the test cases that match a filter.

use super::{batches, contents::CASES_PER_READ};
use itertools::Itertools;
use sqlx_macros::FromRow;
use switchproof_domain::{
    cases::{filter::CaseFilter, fold_for_search, sample::ComparisonKind, sampling::PickedCase, served::ServedPin},
    id::{CaseId, GatewayId},
    team::access::ContentGrant,
};

use super::versions::{CASE_COLUMNS, CaseRow};
use crate::store::{
    Paging, Result, Tx,
    db::{Param, gathered},
};

const MOST_FACETS: i64 = 200;
/// This names both values of `archived`, so that the databases can use the index on `position`.
const AT_POSITIONS: &str = "c.gateway_id = $1 AND c.archived IN (FALSE, TRUE) AND c.position IN ({list})";

/// A tag or route, and how many cases have it.
#[derive(Clone, Debug, FromRow)]
pub struct Facet {
    pub name: String,
    pub cases: i64,
}

/// A case that a filter matched, by its place in the gateway's list.
pub struct Match {
    position: i64,
    label: Option<String>,
}

impl Match {
    pub fn label(&self, _: ContentGrant) -> Option<&str> {
        self.label.as_deref()
    }
}

/// All of a case's current version.
#[derive(FromRow)]
pub struct WholeCase {
    pub route: String,
    pub source: Vec<u8>,
    pub expected_label: Option<String>,
    pub expected: Option<Vec<u8>>,
    pub notes: Option<Vec<u8>>,
    pub served: Option<ServedPin>,
    pub served_answer: Option<Vec<u8>>,
    pub critical: bool,
    tags: String,
}

impl WholeCase {
    pub fn tags(&self) -> Result<Vec<String>> {
        Ok(gathered(&self.tags)?.into_iter().sorted().collect())
    }
}

/// A `WHERE` clause over `test_cases`, with its values.
struct Conditions {
    sql: String,
    values: Vec<Box<dyn Param>>,
}

impl Conditions {
    /// Takes only the conditions that were asked for, so that the databases can pick the right index.
    fn new(tx: &Tx, gateway: GatewayId, filter: &CaseFilter) -> Self {
        let search = filter.search().map(|search| tx.holds("search_text", fold_for_search(search)));
        let (contains_search, search) = search.unzip();
        let tagged = "id IN (SELECT case_id FROM test_case_tags WHERE gateway_id = $1 AND tag = ?)";
        Self { sql: "gateway_id = $1".to_owned(), values: vec![Box::new(gateway)] }
            .and("archived = ?", Some(filter.archived.unwrap_or(false)))
            .and("(erased_at IS NULL) = ?", filter.archived.filter(|archived| *archived))
            .and(&contains_search.unwrap_or_default(), search)
            .and(tagged, filter.tag().map(str::to_owned))
            .and("current_route = ?", filter.route().map(str::to_owned))
            .and("(current_label IS NOT NULL) = ?", filter.has_label)
            .and("has_notes = ?", filter.has_notes)
            .and("has_expected = ?", filter.has_expected)
            .and_gradable(filter.gradable_as, true)
            .and_gradable(filter.not_gradable_as, false)
            .and("critical = ?", filter.critical)
    }

    fn and(mut self, condition: &str, value: Option<impl Param + 'static>) -> Self {
        if let Some(value) = value {
            self.values.push(Box::new(value));
            self.sql = format!("{} AND {}", self.sql, condition.replace('?', &format!("${}", self.values.len())));
        }
        self
    }

    fn and_gradable(self, kind: Option<ComparisonKind>, is_gradable: bool) -> Self {
        match kind {
            Some(ComparisonKind::Labeled) => {
                self.and("(current_label IS NOT NULL OR has_expected) = ?", Some(is_gradable))
            }
            Some(ComparisonKind::Judged) => self.and("(has_notes OR has_expected) = ?", Some(is_gradable)),
            None => self,
        }
    }

    fn params(&self) -> Vec<&dyn Param> {
        self.values.iter().map(AsRef::as_ref).collect()
    }
}

/// Returns a page of current versions, and one more if another page follows.
pub async fn list(tx: &mut Tx, gateway: GatewayId, filter: &CaseFilter, paging: Paging) -> Result<Vec<CaseRow>> {
    let conditions = Conditions::new(tx, gateway, filter);
    let (fetch, offset) = (paging.fetch(), paging.offset());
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

/// Counts the matches that follow a case in the list, or all of them.
pub async fn count(tx: &mut Tx, gateway: GatewayId, filter: &CaseFilter, after: Option<CaseId>) -> Result<i64> {
    let conditions =
        Conditions::new(tx, gateway, filter).and("position < (SELECT position FROM test_cases WHERE id = ?)", after);
    tx.value(&format!("SELECT COUNT(*) FROM test_cases WHERE {}", conditions.sql), &conditions.params()).await
}

/// Returns every match, in the order of the list.
pub async fn matches(tx: &mut Tx, gateway: GatewayId, filter: &CaseFilter) -> Result<Vec<Match>> {
    let conditions = Conditions::new(tx, gateway, filter);
    let (positions, labels) = (tx.gather("position"), tx.gather("current_label"));
    let sql = format!("SELECT {positions}, {labels} FROM test_cases WHERE {}", conditions.sql);
    let (positions, labels): (String, String) = tx.one(&sql, &conditions.params()).await?;
    let matches = gathered(&positions)?.into_iter().zip(gathered(&labels)?);
    Ok(matches.map(|(position, label)| Match { position, label }).sorted_by_key(|found| -found.position).collect())
}

/// Returns every match, in no order.
pub async fn matching_ids(tx: &mut Tx, gateway: GatewayId, filter: &CaseFilter) -> Result<Vec<CaseId>> {
    let conditions = Conditions::new(tx, gateway, filter);
    let sql = format!("SELECT {} FROM test_cases WHERE {}", tx.gather("id"), conditions.sql);
    gathered(&tx.value::<String>(&sql, &conditions.params()).await?)
}

fn positions(matches: &[Match]) -> Vec<i64> {
    matches.iter().map(|found| found.position).collect()
}

pub async fn picked(tx: &mut Tx, gateway: GatewayId, matches: &[Match]) -> Result<Vec<PickedCase>> {
    let sql =
        format!("SELECT id, current_version, critical FROM test_cases c WHERE {AT_POSITIONS} ORDER BY position DESC");
    let rows = tx.all_in::<(CaseId, i64, bool), _>(&sql, &[&gateway], &positions(matches)).await?;
    Ok(rows.into_iter().map(|(case_id, version, critical)| PickedCase { case_id, version, critical }).collect())
}

/// Returns those of these cases that the gateway has and that are not archived, in the order of its list.
pub async fn picked_among(tx: &mut Tx, gateway: GatewayId, cases: &[CaseId]) -> Result<Vec<PickedCase>> {
    let sql = "SELECT c.position, v.case_id, v.version, c.critical FROM test_case_versions v CROSS JOIN test_cases c
               WHERE c.id = v.case_id AND v.version = c.current_version AND c.gateway_id = $1 AND NOT c.archived
                 AND v.case_id IN ({list})";
    let rows = tx.all_in::<(i64, CaseId, i64, bool), _>(sql, &[&gateway], cases).await?;
    let in_order = rows.into_iter().sorted_by_key(|(position, ..)| -position);
    Ok(in_order.map(|(_, case_id, version, critical)| PickedCase { case_id, version, critical }).collect())
}

/// Returns how many of these matches, from the first on, [`whole`] should read in one go.
pub async fn next_batch_len(tx: &mut Tx, gateway: GatewayId, matches: &[Match]) -> Result<usize> {
    let sql = format!(
        "SELECT (SELECT CAST(COALESCE(SUM(length(bytes)), 0) AS BIGINT) FROM contents
                 WHERE digest IN (v.source_digest, v.expected_digest, v.notes_digest, v.served_digest))
         FROM test_cases c CROSS JOIN test_case_versions v
         WHERE v.case_id = c.id AND v.version = c.current_version AND {AT_POSITIONS} ORDER BY c.position DESC"
    );
    let first = &matches[..matches.len().min(CASES_PER_READ)];
    let sizes: Vec<(i64,)> = tx.all_in(&sql, &[&gateway], &positions(first)).await?;
    Ok(batches::count_fitting(sizes.into_iter().map(|(bytes,)| bytes), batches::BYTES_PER_READ).max(1))
}

pub async fn whole(tx: &mut Tx, _: ContentGrant, gateway: GatewayId, matches: &[Match]) -> Result<Vec<WholeCase>> {
    let sql = format!(
        "SELECT v.route, v.expected_label, c.critical, v.served,
                (SELECT bytes FROM contents WHERE digest = v.served_digest AND gateway_id = $1) AS served_answer,
                (SELECT bytes FROM contents WHERE digest = v.source_digest AND gateway_id = $1) AS source,
                (SELECT bytes FROM contents WHERE digest = v.expected_digest AND gateway_id = $1) AS expected,
                (SELECT bytes FROM contents WHERE digest = v.notes_digest AND gateway_id = $1) AS notes,
                (SELECT {} FROM test_case_tags WHERE case_id = c.id) AS tags
         FROM test_cases c CROSS JOIN test_case_versions v
         WHERE v.case_id = c.id AND v.version = c.current_version AND {AT_POSITIONS} ORDER BY c.position DESC",
        tx.gather("tag")
    );
    tx.all_in(&sql, &[&gateway], &positions(matches)).await
}

/// Counts the cases under the most used tags.
pub async fn tag_facets(tx: &mut Tx, gateway: GatewayId) -> Result<Vec<Facet>> {
    // Archived cases are subtracted, since on PostgreSQL a `NOT IN` turns quadratic once its list outgrows memory.
    let sql = "SELECT tag AS name, CAST(SUM(uses) AS BIGINT) AS cases
               FROM (SELECT tag, COUNT(*) AS uses FROM test_case_tags WHERE gateway_id = $1 GROUP BY tag
                     UNION ALL
                     SELECT tag, -COUNT(*) FROM test_cases c CROSS JOIN test_case_tags t
                     WHERE c.gateway_id = $1 AND archived = TRUE AND case_id = id GROUP BY tag) counted
               GROUP BY tag HAVING SUM(uses) > 0 ORDER BY cases DESC, name LIMIT $2";
    tx.all(sql, &[&gateway, &MOST_FACETS]).await
}

/// Counts the cases under the most used routes.
pub async fn route_facets(tx: &mut Tx, gateway: GatewayId) -> Result<Vec<Facet>> {
    let sql = "SELECT current_route AS name, COUNT(*) AS cases FROM test_cases
               WHERE gateway_id = $1 AND archived = FALSE GROUP BY current_route ORDER BY cases DESC, name LIMIT $2";
    tx.all(sql, &[&gateway, &MOST_FACETS]).await
}

/// A model that served some cases, and the route that those name.
#[derive(Clone, Debug, FromRow)]
pub struct ServedModelRow {
    pub route: String,
    pub model: String,
    pub cases: i64,
}

/// Lists the most used first.
pub async fn served_models(tx: &mut Tx, _: ContentGrant, gateway: GatewayId) -> Result<Vec<ServedModelRow>> {
    let sql = "SELECT current_route AS route, served_model AS model, COUNT(*) AS cases FROM test_cases
               WHERE gateway_id = $1 AND served_model IS NOT NULL AND archived = FALSE
               GROUP BY current_route, served_model ORDER BY cases DESC, route, model LIMIT $2";
    tx.all(sql, &[&gateway, &MOST_FACETS]).await
}
