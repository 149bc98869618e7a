//! What a live request would cost on each arm of a run, at one set of prices.
//!
//! A projected saving is at the prices that the run pinned, and traffic was metered at the prices of its day. Taking
//! one from the other would count a change of price as a saving, so covered traffic is priced again first.

use std::collections::HashMap;

use super::{RequestTotals, input_band, projection::LaneTotals};
use crate::{
    money::{NanoUsd, pricing::Price},
    releases::configuration::Configuration,
    results::{cost::comparable, evidence::Evidence},
    runs::slot::{Arm, Slot},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CostPerRequest {
    pub baseline: NanoUsd,
    pub candidate: NanoUsd,
}

/// The baseline's tested calls of one route and input band.
struct TestedCalls<'a> {
    price: &'a Price,
    cost: NanoUsd,
    input_tokens: i64,
    output_tokens: i64,
}

impl TestedCalls<'_> {
    /// Scales the tested cost by tokens, which keeps the caching and the price tier that the run met.
    fn cost_of(&self, live: &RequestTotals) -> i64 {
        let weight = |input_tokens: i64, output_tokens: i64| {
            i128::from(input_tokens) * i128::from(self.price.input.0)
                + i128::from(output_tokens) * i128::from(self.price.output.0)
        };
        let tested_weight = weight(self.input_tokens, self.output_tokens);
        let scaled = weight(live.input_tokens, live.output_tokens).saturating_mul(self.cost.0.into());
        NanoUsd::saturating(scaled.checked_div(tested_weight).unwrap_or(0)).0
    }
}

/// `saving` is the projection over the same traffic. Requests that it does not cover cost both arms what was metered.
pub fn cost_per_request(
    evidence: &Evidence,
    arms: &[Configuration; 2],
    traffic: &[LaneTotals],
    saving: NanoUsd,
) -> Option<CostPerRequest> {
    let tested = tested_calls(evidence, arms)?;
    let baseline_digest = evidence.plan().arm(Arm::Baseline).effective_digest;
    let repriced = |row: &LaneTotals| match row.group(arms, baseline_digest).and_then(|group| tested.get(&group)) {
        Some(calls) => RequestTotals { cost: calls.cost_of(&row.totals), priced: row.totals.requests, ..row.totals },
        None => row.totals,
    };
    let baseline: RequestTotals = traffic.iter().map(repriced).sum();
    let candidate = RequestTotals { cost: baseline.cost.checked_sub(saving.0).filter(|cost| *cost >= 0)?, ..baseline };
    Some(CostPerRequest { baseline: baseline.cost_per_request()?, candidate: candidate.cost_per_request()? })
}

fn tested_calls<'a>(
    evidence: &'a Evidence,
    arms: &'a [Configuration; 2],
) -> Option<HashMap<(&'a str, i64), TestedCalls<'a>>> {
    let bounds = evidence.plan().arm(Arm::Baseline).workload.0.iter().map(|load| &load.bound);
    let mut groups = HashMap::new();
    for (ordinal, [cost, _]) in comparable(evidence) {
        let Some(usage) = evidence.cell(Slot { ordinal, arm: Arm::Baseline })?.charge.usage() else { continue };
        let requested = evidence.sample().case(ordinal)?.route.as_str();
        let (_, route) = arms[0].route(requested)?;
        let bound =
            bounds.clone().find(|bound| bound.connection_id == route.connection_id && bound.model == route.model)?;
        let none_yet = TestedCalls { price: &bound.price, cost: NanoUsd::ZERO, input_tokens: 0, output_tokens: 0 };
        let calls = groups.entry((arms[0].shared_route(&arms[1], requested), input_band(&usage))).or_insert(none_yet);
        calls.cost += cost;
        calls.input_tokens += usage.prompt_tokens();
        calls.output_tokens += i64::from(usage.output);
    }
    Some(groups)
}
