//! This node's counters, in Prometheus's text format.

use std::time::Duration;

use dashmap::DashMap;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::ConstGauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use switchproof_domain::{
    id::EnvironmentId,
    traffic::{Lane, RequestEnding, RequestRecord, RequestTotals, capture::DropReason, embeddings},
};

type Labels = [(&'static str, String); 3];
type WordLabel = [(&'static str, &'static str); 1];

/// The counters are kept by environment, because a key may only see its own.
#[derive(Default)]
pub struct Metrics(DashMap<EnvironmentId, Families>);

#[derive(Clone)]
struct Families {
    requests: Family<(Labels, WordLabel), Counter>,
    unpriced: Family<Labels, Counter>,
    input_tokens: Family<Labels, Counter>,
    output_tokens: Family<Labels, Counter>,
    cost: Family<Labels, Counter>,
    latency: Family<Labels, Histogram>,
    dropped_captures: Family<WordLabel, Counter>,
}

/// Says what holds for the whole node at the moment of a scrape.
pub struct NodeGauges {
    pub is_ready: bool,
    pub since_refresh: Duration,
    pub backlog_bytes: usize,
    pub in_flight_bytes: usize,
}

impl Default for Families {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            unpriced: Family::default(),
            input_tokens: Family::default(),
            output_tokens: Family::default(),
            cost: Family::default(),
            dropped_captures: Family::default(),
            latency: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.025, 2.0, 14))),
        }
    }
}

fn labels(lane: &Lane) -> Labels {
    // The encoder writes label values as they are.
    let escaped = |name: &Option<String>| name.as_deref().unwrap_or("").replace('\\', r"\\").replace('"', "\\\"");
    let release = lane.release_id.map(|id| id.to_string()).unwrap_or_default();
    // Without a route, the model's name is the client's own text, and there is no end to those.
    let model = if lane.route.as_deref() == Some(embeddings::UNROUTED) { &None } else { &lane.model };
    [("release", release), ("route", escaped(&lane.route)), ("model", escaped(model))]
}

impl Metrics {
    pub fn observe(&self, records: &[RequestRecord]) {
        for alike in records.chunk_by(|one, next| one.lane == next.lane && one.ending == next.ending) {
            let RequestRecord { lane, ending, .. } = &alike[0];
            let (families, labels) = (self.0.entry(lane.environment_id).or_default(), labels(lane));
            let totals: RequestTotals = alike.iter().map(RequestRecord::totals).sum();
            let ending_label = [("ending", ending.as_str())];
            families.requests.get_or_create(&(labels.clone(), ending_label)).inc_by(alike.len() as u64);
            for (family, amount) in [
                (&families.unpriced, totals.unpriced),
                (&families.input_tokens, totals.input_tokens),
                (&families.output_tokens, totals.output_tokens),
                (&families.cost, totals.cost),
            ] {
                family.get_or_create(&labels).inc_by(amount as u64);
            }
            if *ending == RequestEnding::Served {
                let latency = families.latency.get_or_create(&labels);
                alike.iter().for_each(|record| latency.observe(record.latency_ms as f64 / 1000.0));
            }
        }
    }

    pub fn count_dropped_captures(&self, environment: EnvironmentId, reason: DropReason, count: u64) {
        let families = self.0.entry(environment).or_default();
        families.dropped_captures.get_or_create(&[("reason", reason.as_str())]).inc_by(count);
    }

    pub fn render(&self, environment: EnvironmentId, with_cost: bool, node: NodeGauges) -> anyhow::Result<String> {
        let families = self.0.entry(environment).or_default().clone();
        let label = ("environment".into(), environment.to_string().into());
        let mut registry = Registry::with_prefix_and_labels("switchproof_gateway", [label].into_iter());
        registry.register("requests", "Live requests, by how they ended", families.requests);
        registry.register("unpriced_requests", "Requests whose charge is not known", families.unpriced);
        registry.register("input_tokens", "Prompt tokens that providers reported", families.input_tokens);
        registry.register("output_tokens", "Output tokens that providers reported", families.output_tokens);
        registry.register("latency_seconds", "How long served requests took, to their last byte", families.latency);
        if with_cost {
            registry.register("cost_nano_usd", "What the priced requests cost", families.cost);
        }
        registry.register("dropped_captures", "Served requests that could not be captured", families.dropped_captures);
        for (name, help, value) in [
            ("ready", "Whether this node should get traffic", i64::from(node.is_ready)),
            ("refresh_age_seconds", "Time since it checked its keys and releases", node.since_refresh.as_secs() as i64),
            ("backlog_bytes", "Memory held by its records that are not yet committed", node.backlog_bytes as i64),
            ("in_flight_bytes", "Memory held by the bodies of its larger live requests", node.in_flight_bytes as i64),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
        let mut text = String::new();
        encode(&mut text, &registry)?;
        Ok(text)
    }
}
