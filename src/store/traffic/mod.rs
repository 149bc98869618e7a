//! Writes traffic records together with their sums. [`insights`] reads them.

pub mod capture_limits;
pub mod captures;
pub mod insights;
pub mod serving;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use switchproof_domain::{
    id::{EnvironmentId, NodeId},
    money::NanoUsd,
    timestamp::Timestamp,
    traffic::{
        Lane, MINUTE, NoPrice, RequestEnding, RequestRecord, RequestTotals, SECOND, SPANS, period_start, round_up,
    },
};

use super::{Result, Tx};

/// A sum is kept for an environment, a span, a period's start, a lane, and an input band or latency step.
type SumKey = (EnvironmentId, i64, Timestamp, i64, i64);

/// Returns false if this batch was committed before.
pub async fn claim_batch(tx: &mut Tx, node: NodeId, batch: i64) -> Result<bool> {
    let sql = "INSERT INTO traffic_batches (node_id, batch) VALUES ($1, $2)
               ON CONFLICT (node_id) DO UPDATE SET batch = $2 WHERE traffic_batches.batch < $2";
    Ok(tx.execute(sql, &[&node, &batch]).await? == 1)
}

pub async fn append(tx: &mut Tx, records: &[RequestRecord]) -> Result<()> {
    let mut ids: HashMap<&Lane, i64> = HashMap::new();
    let mut with_lane_ids = Vec::with_capacity(records.len());
    for neighbours in records.chunk_by(|one, next| one.lane == next.lane) {
        let lane = &neighbours[0].lane;
        let id = *ids.entry(lane).or_insert_with(|| lane.id());
        with_lane_ids.extend(neighbours.iter().map(|record| (id, record)));
    }
    // Shared rows are written in key order throughout, so that two nodes cannot deadlock.
    insert_lanes(tx, &ids.into_iter().sorted_by_key(|(_, id)| *id).collect_vec()).await?;
    insert_records(tx, &with_lane_ids).await?;
    add_sums(tx, &with_lane_ids).await
}

async fn insert_lanes(tx: &mut Tx, lanes: &[(&Lane, i64)]) -> Result<()> {
    let sql = "INSERT INTO traffic_lanes (id, environment_id, release_id, effective_digest, requested, route, model)
               VALUES {rows} ON CONFLICT DO NOTHING";
    let inserted = tx.execute_rows(sql, lanes, |(lane, id)| {
        let Lane { environment_id, release_id, effective_digest, requested, route, model } = lane;
        [id, environment_id, release_id, effective_digest, requested, route, model]
    });
    inserted.await.map(drop)
}

/// The columns of a record's row that the record does not hold as they are stored.
struct DerivedColumns {
    lane_id: i64,
    status: i64,
    input_band: i64,
    input_tokens: Option<i64>,
    cached_tokens: Option<i64>,
    output_tokens: Option<i64>,
    cost: Option<NanoUsd>,
    no_price: Option<NoPrice>,
}

impl DerivedColumns {
    fn new(lane_id: i64, record: &RequestRecord) -> Self {
        Self {
            lane_id,
            status: record.status.into(),
            input_band: record.input_band(),
            input_tokens: record.usage.map(|usage| usage.prompt_tokens()),
            cached_tokens: record.usage.map(|usage| usage.cache_read.into()),
            output_tokens: record.usage.map(|usage| usage.output.into()),
            cost: record.cost.ok(),
            no_price: record.cost.err(),
        }
    }
}

async fn insert_records(tx: &mut Tx, records: &[(i64, &RequestRecord)]) -> Result<()> {
    let rows = records.iter().map(|(lane_id, record)| (*record, DerivedColumns::new(*lane_id, record))).collect_vec();
    let sql = "INSERT INTO traffic_records (request_id, environment_id, ended_at, latency_ms, ending, code,
                   lane_id, status, input_band, input_tokens, cached_tokens, output_tokens, cost, no_price)
               VALUES {rows}";
    let inserted = tx.execute_rows(sql, &rows, |(record, derived)| {
        [
            &record.request_id,
            &record.lane.environment_id,
            &record.ended_at,
            &record.latency_ms,
            &record.ending,
            &record.code,
            &derived.lane_id,
            &derived.status,
            &derived.input_band,
            &derived.input_tokens,
            &derived.cached_tokens,
            &derived.output_tokens,
            &derived.cost,
            &derived.no_price,
        ]
    });
    inserted.await.map(drop)
}

async fn add_sums(tx: &mut Tx, records: &[(i64, &RequestRecord)]) -> Result<()> {
    // A batch holds many records and few seconds, so each record is added once, and each second to every span.
    let mut seconds = BTreeMap::<_, (RequestTotals, BTreeMap<i64, i64>)>::new();
    for (lane, record) in records {
        let key = (*lane, period_start(record.ended_at, SECOND), record.input_band(), record.lane.environment_id);
        let (sums, latency_steps) = seconds.entry(key).or_default();
        *sums += record.totals();
        if record.ending == RequestEnding::Served {
            *latency_steps.entry(round_up(record.latency_ms)).or_default() += 1;
        }
    }
    let mut totals = BTreeMap::<SumKey, RequestTotals>::new();
    let mut latencies = BTreeMap::<SumKey, i64>::new();
    for ((lane, second, band, environment), (sums, latency_steps)) in seconds {
        for span in SPANS {
            let key = |band_or_step| (environment, span, period_start(second, span), lane, band_or_step);
            *totals.entry(key(band)).or_default() += sums;
            for (step, requests) in latency_steps.iter().filter(|_| span >= MINUTE) {
                *latencies.entry(key(*step)).or_default() += requests;
            }
        }
    }

    let sql = "INSERT INTO traffic_totals AS t (environment_id, span, start, lane_id, input_band,
                   requests, errors, fallbacks, priced, unpriced, cost, input_tokens, output_tokens)
               VALUES {rows} ON CONFLICT (environment_id, span, start, lane_id, input_band) DO UPDATE
               SET requests = t.requests + excluded.requests, errors = t.errors + excluded.errors,
                   fallbacks = t.fallbacks + excluded.fallbacks,
                   priced = t.priced + excluded.priced, unpriced = t.unpriced + excluded.unpriced,
                   cost = t.cost + excluded.cost, input_tokens = t.input_tokens + excluded.input_tokens,
                   output_tokens = t.output_tokens + excluded.output_tokens";
    tx.execute_rows(sql, &Vec::from_iter(totals), |((env, span, start, lane, band), totals)| {
        let RequestTotals { requests, errors, fallbacks, priced, unpriced, cost, input_tokens, output_tokens } = totals;
        [env, span, start, lane, band, requests, errors, fallbacks, priced, unpriced, cost, input_tokens, output_tokens]
    })
    .await?;

    let sql = "INSERT INTO traffic_latencies AS t (environment_id, span, start, lane_id, up_to_ms, requests)
               VALUES {rows} ON CONFLICT (environment_id, span, start, lane_id, up_to_ms) DO UPDATE
               SET requests = t.requests + excluded.requests";
    tx.execute_rows(sql, &Vec::from_iter(latencies), |((env, span, start, lane, step), requests)| {
        [env, span, start, lane, step, requests]
    })
    .await
    .map(drop)
}
