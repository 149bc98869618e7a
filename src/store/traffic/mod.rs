//! Writes traffic records together with their sums. [`super::insights`] reads them.

pub mod captures;
pub mod insights;
pub mod serving;

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use switchproof_domain::{
    id::{EnvironmentId, NodeId},
    timestamp::Timestamp,
    traffic::{Lane, MINUTE, RequestEnding, RequestRecord, RequestTotals, SPANS, period_start, round_up},
};

use super::{Result, Tx};

/// An environment, a span, a period's start, a lane, and an input band or latency step.
type SumKey = (EnvironmentId, i64, Timestamp, i64, i64);

/// False if this batch was committed before.
pub async fn claim_batch(tx: &mut Tx, node: NodeId, batch: i64) -> Result<bool> {
    let sql = "INSERT INTO traffic_batches (node_id, batch) VALUES ($1, $2)
               ON CONFLICT (node_id) DO UPDATE SET batch = $2 WHERE traffic_batches.batch < $2";
    Ok(tx.execute(sql, &[&node, &batch]).await? == 1)
}

pub async fn append(tx: &mut Tx, records: &[RequestRecord]) -> Result<()> {
    let mut ids: HashMap<&Lane, i64> = HashMap::new();
    let records = records.iter().map(|record| (*ids.entry(&record.lane).or_insert_with(|| record.lane.id()), record));
    let records = records.collect_vec();
    // Shared rows are written in key order throughout, so that two nodes cannot deadlock.
    insert_lanes(tx, &ids.into_iter().sorted_by_key(|(_, id)| *id).collect_vec()).await?;
    insert_records(tx, &records).await?;
    add_sums(tx, &records).await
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

async fn insert_records(tx: &mut Tx, records: &[(i64, &RequestRecord)]) -> Result<()> {
    let rows = records.iter().map(|(lane, record)| {
        let tokens = record.usage.map(|usage| [usage.prompt_tokens(), usage.cache_read.into(), usage.output.into()]);
        let tokens = [0, 1, 2].map(|class| tokens.map(|tokens| tokens[class]));
        (*record, [*lane, record.status.into(), record.input_band()], tokens, record.cost.ok(), record.cost.err())
    });
    let rows = rows.collect_vec();
    let sql = "INSERT INTO traffic_records (request_id, environment_id, ended_at, latency_ms, ending, code,
                   lane_id, status, input_band, input_tokens, cached_tokens, output_tokens, cost, no_price)
               VALUES {rows}";
    let inserted = tx.execute_rows(sql, &rows, |(record, [lane, status, band], [input, cached, output], cost, why)| {
        let RequestRecord {
            request_id,
            lane: Lane { environment_id: env, .. },
            ended_at,
            latency_ms,
            ending,
            code,
            ..
        } = record;
        [request_id, env, ended_at, latency_ms, ending, code, lane, status, band, input, cached, output, cost, why]
    });
    inserted.await.map(drop)
}

async fn add_sums(tx: &mut Tx, records: &[(i64, &RequestRecord)]) -> Result<()> {
    let (mut totals, mut latencies) = (BTreeMap::<SumKey, RequestTotals>::new(), BTreeMap::<SumKey, i64>::new());
    for (lane, record) in records {
        let (sums, band, step) = (record.totals(), record.input_band(), round_up(record.latency_ms));
        for span in SPANS {
            let key = |last| (record.lane.environment_id, span, period_start(record.ended_at, span), *lane, last);
            *totals.entry(key(band)).or_default() += sums;
            if record.ending == RequestEnding::Served && span >= MINUTE {
                *latencies.entry(key(step)).or_default() += 1;
            }
        }
    }

    let sql = "INSERT INTO traffic_totals AS t (environment_id, span, start, lane_id, input_band,
                   requests, errors, priced, unpriced, cost, input_tokens, output_tokens)
               VALUES {rows} ON CONFLICT (environment_id, span, start, lane_id, input_band) DO UPDATE
               SET requests = t.requests + excluded.requests, errors = t.errors + excluded.errors,
                   priced = t.priced + excluded.priced, unpriced = t.unpriced + excluded.unpriced,
                   cost = t.cost + excluded.cost, input_tokens = t.input_tokens + excluded.input_tokens,
                   output_tokens = t.output_tokens + excluded.output_tokens";
    tx.execute_rows(sql, &Vec::from_iter(totals), |((env, span, start, lane, band), totals)| {
        let RequestTotals { requests, errors, priced, unpriced, cost, input_tokens, output_tokens } = totals;
        [env, span, start, lane, band, requests, errors, priced, unpriced, cost, input_tokens, output_tokens]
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
