//! Live traffic: what one request leaves behind, and how records add up over time.

pub mod capture;
pub mod embeddings;
pub mod failing;
pub mod fallback;
pub mod projection;
pub mod repricing;
pub mod saving;
pub mod token_count;
mod window;

use std::collections::BTreeMap;

use derive_more::{AddAssign, Sum};
use serde::Serialize;
pub use window::{DAY, HOUR, MINUTE, SECOND, SPANS, Window, period_start};

use crate::{
    cases::CaseDraft,
    digest::Digest,
    id::{ConnectionId, EnvironmentId, ReleaseId},
    money::{NanoUsd, pricing::Usage},
    providers::{
        call::Effect,
        chat::{Answer, ChatRequest},
        connection::ModelBound,
    },
    refusal::Refusal,
    releases::configuration::Configuration,
    require,
    text::to_json,
    timestamp::Timestamp,
};

const LONGEST_RETENTION_DAYS: i64 = 365;
/// This is the band of a request that was not served whole with its usage. No projection covers it.
pub const NO_BAND: i64 = -1;
/// Usage that would cost more is a provider's mistake, and enough of it would overflow the sums.
const DEAREST_CALL: NanoUsd = NanoUsd(10_000 * 1_000_000_000);

/// Says what a group of requests has in common: where they arrived, and which release, route and model they reached.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct Lane {
    pub environment_id: EnvironmentId,
    pub release_id: Option<ReleaseId>,
    /// This is the digest as served, which differs from the release's own once a connection is pointed elsewhere.
    /// Fallbacks and embeddings have none: no comparison tested them, so no projection covers them.
    pub effective_digest: Option<Digest>,
    /// The `model` that the application sent.
    pub requested: Option<String>,
    pub route: Option<String>,
    pub model: Option<String>,
}

impl Lane {
    /// Says whether these are chats that reached a route, and that the two configurations treat differently.
    pub fn is_changed_between(&self, one: &Configuration, other: &Configuration) -> bool {
        let is_chat = self.route.as_ref().is_some_and(|route| route != embeddings::UNROUTED);
        is_chat && self.requested.as_ref().is_some_and(|name| one.differs_on(other, name))
    }

    /// The id comes from a digest, so every node arrives at the same one without asking.
    pub fn id(&self) -> i64 {
        let digest = Digest::of(to_json(self));
        i64::from_be_bytes(*digest.as_bytes().first_chunk().expect("a digest has 32 bytes"))
    }
}

words! {
    /// A request that `fell_back` has a second record under the same id, which says how it ended for the client.
    /// A `shadow` is a rollout's copy of a request. It has a cost and no client, and a code if it failed.
    pub enum RequestEnding { Served, Refused, ProviderFailed, FellBack, StreamCut, ClientHungUp, NodeStopped, Shadow }
}

impl RequestEnding {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Served => "Served",
            Self::Refused => "Refused by the gateway",
            Self::ProviderFailed => "Provider failed",
            Self::FellBack => "Passed to the fallback",
            Self::StreamCut => "Stream cut by the provider",
            Self::ClientHungUp => "Client hung up",
            Self::NodeStopped => "Cut short by a shutdown",
            Self::Shadow => "Shadow copy",
        }
    }
}

words! {
    /// Says why a request has no price. Only `not_charged` means that it cost nothing.
    pub enum NoPrice { NotCharged, ModelNotPriced, PriceExpired, OtherServiceTier, UsageNotReported, ChargeUnknown }
}

impl NoPrice {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::NotCharged => "Not charged",
            Self::ModelNotPriced => "The model has no confirmed price",
            Self::PriceExpired => "The model's confirmed price has expired",
            Self::OtherServiceTier => "Not billed at list prices",
            Self::UsageNotReported => "No usage was reported",
            Self::ChargeUnknown => "Ended early; may have been charged",
        }
    }

    /// Returns what a failed call used, or why that is not known.
    pub fn usage_after(effect: Effect) -> Result<Usage, Self> {
        match effect {
            Effect::Charged(usage) => Ok(usage),
            Effect::Uncertain => Err(Self::ChargeUnknown),
            Effect::Retry { .. } | Effect::Free | Effect::StopsAll => Err(Self::NotCharged),
        }
    }
}

/// Live traffic is never held up for want of a price; it is marked as unpriced.
pub fn price(
    usage: &Usage,
    bound: Option<&ModelBound>,
    at_list_prices: bool,
    now: Timestamp,
) -> Result<NanoUsd, NoPrice> {
    let bound = bound.ok_or(NoPrice::ModelNotPriced)?;
    match bound.price.charge(usage) {
        _ if now >= bound.expires_at() => Err(NoPrice::PriceExpired),
        _ if !at_list_prices => Err(NoPrice::OtherServiceTier),
        charge if charge > DEAREST_CALL => Err(NoPrice::UsageNotReported),
        charge => Ok(charge),
    }
}

/// Says what one request leaves behind. It holds no content.
#[derive(Clone, Debug)]
pub struct RequestRecord {
    pub request_id: String,
    pub lane: Lane,
    /// The connection that its route named, if it reached one.
    pub connection_id: Option<ConnectionId>,
    pub ended_at: Timestamp,
    pub latency_ms: i64,
    pub ending: RequestEnding,
    pub status: u16,
    /// The refusal's code or the failed call's reason.
    pub code: Option<&'static str>,
    pub usage: Option<Usage>,
    pub cost: Result<NanoUsd, NoPrice>,
}

impl RequestRecord {
    pub fn input_band(&self) -> i64 {
        self.usage.filter(|_| self.ending == RequestEnding::Served).map_or(NO_BAND, |usage| input_band(&usage))
    }

    pub fn totals(&self) -> RequestTotals {
        let usage = self.usage.unwrap_or_default();
        let fell_back = self.ending == RequestEnding::FellBack;
        let is_request = !fell_back && self.ending != RequestEnding::Shadow;
        RequestTotals {
            requests: is_request.into(),
            errors: (is_request && self.ending != RequestEnding::Served).into(),
            fallbacks: fell_back.into(),
            priced: self.cost.is_ok().into(),
            unpriced: self.cost.is_err_and(|reason| reason != NoPrice::NotCharged).into(),
            cost: self.cost.unwrap_or_default().0,
            input_tokens: usage.prompt_tokens(),
            output_tokens: usage.output.into(),
        }
    }
}

pub const FROM_TRAFFIC_TAG: &str = "from-traffic";
/// Marks a case whose answer key is only what the live model answered.
pub const UNREVIEWED_TAG: &str = "unreviewed";

pub fn check_retention(days: i64) -> Result<(), Refusal> {
    let detail = format!("Keep captured requests for 1 to {LONGEST_RETENTION_DAYS} days.");
    require!((1..=LONGEST_RETENTION_DAYS).contains(&days), Refusal::invalid(detail).at("days"));
    Ok(())
}

/// Makes a case of a live request. Given the served answer as its `key`, it is marked until someone reviews it.
pub fn case_from(route: String, request: ChatRequest, key: Option<&Answer>) -> CaseDraft {
    let tags = [FROM_TRAFFIC_TAG].into_iter().chain(key.map(|_| UNREVIEWED_TAG)).map(str::to_owned).collect();
    let case = match key {
        Some(answer) => CaseDraft::from_exchange(request, answer),
        None => CaseDraft::from_request(request),
    };
    CaseDraft { route, tags, ..case }
}

/// Band `n` holds prompts of 2ⁿ⁻¹ up to 2ⁿ − 1 tokens.
pub fn input_band(usage: &Usage) -> i64 {
    (i64::BITS - usage.prompt_tokens().leading_zeros()).into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, AddAssign, derive_more::Add, Sum)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct RequestTotals {
    pub requests: i64,
    /// Counts the requests that were not served whole, whoever cut them.
    pub errors: i64,
    /// Counts the calls that failed and were passed on. Their requests are counted where they ended.
    pub fallbacks: i64,
    pub priced: i64,
    /// Counts the requests that may have cost something, of an unknown amount.
    pub unpriced: i64,
    /// This is in nano-USD, over the priced requests.
    pub cost: i64,
    pub input_tokens: i64,
    pub output_tokens: i64,
}

impl RequestTotals {
    /// The spend is unknown when nothing was priced and something may have been charged.
    pub fn spend(&self) -> Option<NanoUsd> {
        (self.priced > 0 || self.unpriced == 0).then_some(NanoUsd(self.cost))
    }

    pub fn cost_per_request(&self) -> Option<NanoUsd> {
        (self.cost + self.priced / 2).checked_div(self.priced).map(NanoUsd)
    }
}

/// Rounds up to a round number, by a third at most.
pub fn round_up(value: i64) -> i64 {
    const STEPS: [i64; 11] = [10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100];
    let Some(digits) = value.checked_ilog10().filter(|digits| *digits > 0) else { return value.max(1) };
    let mut steps = STEPS.iter().map(|step| step.saturating_mul(10_i64.pow(digits - 1)));
    steps.find(|step| *step >= value).unwrap_or(value)
}

/// Served requests, counted by the round number of milliseconds that each stayed within.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latencies(pub BTreeMap<i64, i64>);

impl Latencies {
    pub fn add(&mut self, step: i64, requests: i64) {
        *self.0.entry(step).or_default() += requests;
    }

    /// Returns the step within which that share of requests were served.
    pub fn percentile(&self, percent: i64) -> Option<i64> {
        let (total, mut seen) = (self.0.values().sum::<i64>(), 0);
        self.0.iter().find_map(|(step, requests)| {
            seen += requests;
            (seen * 100 >= total * percent).then_some(*step)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn rounding_up_adds_a_third_at_most(latency in 1..10_000_000_i64) {
            prop_assert!((latency..=latency * 4 / 3).contains(&round_up(latency)));
        }
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let latencies = Latencies([(100, 10), (250, 9), (4000, 1)].into());
        assert_eq!([50, 95, 96].map(|percent| latencies.percentile(percent)), [Some(100), Some(250), Some(4000)]);
        assert_eq!(Latencies::default().percentile(50), None);
    }

    #[test]
    fn unknown_spend_is_not_zero() {
        assert_eq!(RequestTotals { requests: 3, unpriced: 3, ..RequestTotals::default() }.spend(), None);
        assert_eq!(RequestTotals { requests: 3, errors: 3, ..RequestTotals::default() }.spend(), Some(NanoUsd::ZERO));
    }
}
