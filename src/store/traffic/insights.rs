//! Reads traffic over any window: whole periods from the sums, and the odd ends from the records.

use itertools::Itertools;
use sqlx_macros::FromRow;
use switchproof_domain::{
    id::{EnvironmentId, ReleaseId},
    money::NanoUsd,
    timestamp::Timestamp,
    traffic::{
        DAY, MINUTE, NoPrice, RequestEnding, RequestTotals, Window, embeddings, period_start,
        projection::{Cohort, LaneTotals},
    },
};

use crate::store::{
    Paging, Result, Tx,
    db::{Param, Params, Row},
};

#[derive(Clone, Debug, FromRow)]
pub struct PeriodTotals {
    pub period: Timestamp,
    #[sqlx(flatten)]
    pub totals: RequestTotals,
}

/// Holds a release, a route, a latency step and how many requests took it.
pub type LaneLatency = (Option<ReleaseId>, Option<String>, i64, i64);

const TOTALS: &str = "SELECT start, lane_id, input_band, requests, errors, fallbacks, priced, unpriced, cost,
    input_tokens, output_tokens FROM traffic_totals";
const RECORDS_AS_TOTALS: &str = "SELECT ended_at AS start, lane_id, input_band,
    CASE WHEN ending IN ('fell_back', 'shadow') THEN 0 ELSE 1 END AS requests,
    CASE WHEN ending IN ('served', 'fell_back', 'shadow') THEN 0 ELSE 1 END AS errors,
    CASE WHEN ending = 'fell_back' THEN 1 ELSE 0 END AS fallbacks, CASE WHEN cost IS NULL THEN 0 ELSE 1 END AS priced,
    CASE WHEN no_price <> 'not_charged' THEN 1 ELSE 0 END AS unpriced, COALESCE(cost, 0) AS cost,
    COALESCE(input_tokens, 0) AS input_tokens, COALESCE(output_tokens, 0) AS output_tokens FROM traffic_records";
const LATENCIES: &str = "SELECT start, lane_id, up_to_ms, requests FROM traffic_latencies";
const SUMS: &str = "CAST(SUM(requests) AS BIGINT) AS requests, CAST(SUM(errors) AS BIGINT) AS errors,
    CAST(SUM(fallbacks) AS BIGINT) AS fallbacks,
    CAST(SUM(priced) AS BIGINT) AS priced, CAST(SUM(unpriced) AS BIGINT) AS unpriced, CAST(SUM(cost) AS BIGINT) AS cost,
    CAST(SUM(input_tokens) AS BIGINT) AS input_tokens, CAST(SUM(output_tokens) AS BIGINT) AS output_tokens";
const SELECTED_LANE: &str = "l.id = t.lane_id AND ($2 IS NULL OR l.release_id = $2) AND ($3 IS NULL OR l.route = $3)";

pub async fn by_lane(tx: &mut Tx, environment: EnvironmentId, cohort: &Cohort) -> Result<Vec<LaneTotals>> {
    let sql = format!("SELECT l.*, input_band, {SUMS} {{rows}} GROUP BY l.id, input_band");
    query_window(tx, &sql, TOTALS, environment, cohort, cohort.window, DAY).await
}

pub async fn by_period(
    tx: &mut Tx,
    environment: EnvironmentId,
    cohort: &Cohort,
    step: i64,
) -> Result<Vec<PeriodTotals>> {
    let sql = format!("SELECT start - start % $4 AS period, {SUMS} {{rows}} GROUP BY 1");
    query_window(tx, &sql, TOTALS, environment, cohort, cohort.window, step).await
}

/// Latencies are kept by the minute, so both readings take in every minute that the window touches.
pub async fn latency_by_lane(tx: &mut Tx, environment: EnvironmentId, cohort: &Cohort) -> Result<Vec<LaneLatency>> {
    let sql = "SELECT l.release_id, l.route, up_to_ms, CAST(SUM(requests) AS BIGINT) {rows} GROUP BY 1, 2, 3";
    query_window(tx, sql, LATENCIES, environment, cohort, cohort.window.widened_to(MINUTE), DAY).await
}

pub async fn latency_by_period(
    tx: &mut Tx,
    environment: EnvironmentId,
    cohort: &Cohort,
    step: i64,
) -> Result<Vec<(Timestamp, i64, i64)>> {
    let sql = "SELECT start - start % $4, up_to_ms, CAST(SUM(requests) AS BIGINT) {rows} GROUP BY 1, 2";
    query_window(tx, sql, LATENCIES, environment, cohort, cohort.window.widened_to(MINUTE), step).await
}

/// Runs `sql` with `{rows}` standing for the window's rows of `sums` (`t`) and their lanes (`l`). `$4` is `step`.
async fn query_window<T: Row>(
    tx: &mut Tx,
    sql: &str,
    sums: &str,
    environment: EnvironmentId,
    cohort: &Cohort,
    window: Window,
    step: i64,
) -> Result<Vec<T>> {
    let slices = window.slices(step);
    if slices.is_empty() {
        return Ok(Vec::new());
    }
    let mut params: Vec<&dyn Param> = vec![&environment, &cohort.release_id, &cohort.route, &step];
    let mut selects = Vec::new();
    for (span, slice) in &slices {
        params.extend([&slice.from as &dyn Param, &slice.to]);
        let (from, to) = (params.len() - 1, params.len());
        selects.push(match span {
            Some(span) => {
                format!("{sums} WHERE environment_id = $1 AND span = {span} AND start >= ${from} AND start < ${to}")
            }
            None => {
                format!("{RECORDS_AS_TOTALS} WHERE environment_id = $1 AND ended_at >= ${from} AND ended_at < ${to}")
            }
        });
    }
    let rows =
        format!("FROM ({}) t CROSS JOIN traffic_lanes l WHERE {SELECTED_LANE}", selects.iter().join(" UNION ALL "));
    tx.all(&sql.replace("{rows}", &rows), &params).await
}

pub async fn has_records(tx: &mut Tx, environment: EnvironmentId) -> Result<bool> {
    tx.value("SELECT EXISTS (SELECT 1 FROM traffic_totals WHERE environment_id = $1)", &[&environment]).await
}

/// Lists the models whose embeddings were served without a route of their own, on that day or later.
pub async fn unrouted_embeddings(tx: &mut Tx, environment: EnvironmentId, since: Timestamp) -> Result<Vec<String>> {
    let sql = "SELECT DISTINCT l.model FROM traffic_totals t JOIN traffic_lanes l ON l.id = t.lane_id
               WHERE t.environment_id = $1 AND span = $2 AND start >= $3 AND requests > errors AND l.route = $4
               ORDER BY 1";
    let route = embeddings::UNROUTED.to_owned();
    let rows: Vec<(String,)> = tx.all(sql, &[&environment, &DAY, &period_start(since, DAY), &route]).await?;
    Ok(rows.into_iter().map(|(model,)| model).collect())
}

#[derive(FromRow)]
pub struct RequestRow {
    pub request_id: String,
    pub ended_at: Timestamp,
    pub release_id: Option<ReleaseId>,
    pub route: Option<String>,
    pub model: Option<String>,
    pub ending: RequestEnding,
    pub status: i64,
    pub code: Option<String>,
    pub latency_ms: i64,
    pub input_tokens: Option<i64>,
    pub cached_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub cost: Option<NanoUsd>,
    pub no_price: Option<NoPrice>,
}

#[derive(Default)]
pub struct RequestQuery {
    pub from: Option<Timestamp>,
    pub before: Option<Timestamp>,
    /// Takes only what is listed after the request with this time and id.
    pub after: Option<(Timestamp, String)>,
    pub release_id: Option<ReleaseId>,
    pub route: Option<String>,
    pub problems: bool,
    pub fallbacks: bool,
    pub unpriced: bool,
}

/// Lists the newest first.
pub async fn requests(
    tx: &mut Tx,
    environment: EnvironmentId,
    query: &RequestQuery,
    paging: Paging,
) -> Result<Vec<RequestRow>> {
    let mut conditions =
        vec!["environment_id = $1 AND ended_at >= $4 AND ended_at < $5 AND (ended_at < $6 OR request_id > $7)"];
    if query.problems || query.fallbacks || query.unpriced {
        // This is worded as the index of such requests is, so that both databases use it.
        conditions.push("(ending <> 'served' OR cost IS NULL)");
    }
    if query.problems {
        conditions.push("(ending <> 'shadow' OR code IS NOT NULL)");
    }
    if query.fallbacks {
        conditions.push("ending = 'fell_back'");
    }
    if query.unpriced {
        conditions.push("no_price <> 'not_charged'");
    }
    if query.release_id.is_some() || query.route.is_some() {
        conditions.push(
            "lane_id IN (SELECT id FROM traffic_lanes
                         WHERE ($2 IS NULL OR release_id = $2) AND ($3 IS NULL OR route = $3))",
        );
    }
    let sql = format!(
        "SELECT t.*, l.release_id, l.route, l.model
         FROM (SELECT * FROM traffic_records WHERE {} ORDER BY ended_at DESC, request_id LIMIT $8 OFFSET $9) t
         JOIN traffic_lanes l ON l.id = t.lane_id ORDER BY t.ended_at DESC, t.request_id",
        conditions.join(" AND ")
    );
    let from = query.from.unwrap_or(Timestamp(i64::MIN));
    let (after_time, after_id) = query.after.clone().unwrap_or((Timestamp(i64::MAX), String::new()));
    let before = query.before.unwrap_or(Timestamp(i64::MAX)).min(Timestamp(after_time.0.saturating_add(1)));
    let (limit, offset) = (paging.fetch(), paging.offset());
    let params: Params =
        &[&environment, &query.release_id, &query.route, &from, &before, &after_time, &after_id, &limit, &offset];
    tx.all(&sql, params).await
}

#[derive(FromRow)]
pub struct DeployRow {
    pub release_id: ReleaseId,
    pub number: i64,
    pub name: String,
    pub deployed_at: Timestamp,
}

/// Lists every deploy and rollback, oldest first.
pub async fn deploys(tx: &mut Tx, environment: EnvironmentId) -> Result<Vec<DeployRow>> {
    let sql = "SELECT h.release_id, r.number, d.name, h.deployed_at
               FROM deployments h JOIN releases r ON r.id = h.release_id
               JOIN drafts d ON d.environment_id = r.environment_id AND d.revision = r.draft_revision
               WHERE h.environment_id = $1 ORDER BY h.revision";
    tx.all(sql, &[&environment]).await
}
