//! List prices from the `genai-prices` catalog. It only prices whole calls, in floating point, so we read each rate
//! off a call that uses one class of token, and do our own sums from there.

use genai_prices::{Calculator, PriceCalculation, PriceRequest, ProviderInfo, Usage, UsageKey};
use switchproof_domain::{
    money::{
        Rate,
        pricing::{LongContext, Price},
    },
    providers::connection::{BOUND_LIFETIME, Binding},
    timestamp::{Duration, Timestamp},
};

/// This is past any long-context threshold.
const LONGEST_PROMPT: u32 = 4_000_000;

pub struct Listing {
    pub price: Price,
    pub context_tokens: Option<i64>,
    /// The provider charges by the hour of day, and these are its dearest rates.
    pub varies_by_hour: bool,
}

/// The first use decodes the catalog, which takes tens of milliseconds. It lists no server that has only an address.
fn listed_provider(binding: &Binding) -> Option<ProviderInfo<'static>> {
    let id = binding.dialect.preset().catalog_id;
    if id.is_none() {
        binding.chat_url().ok()?.domain()?;
    }
    Calculator::bundled().find_provider(id, Some(&binding.base_url)).ok()?
}

pub fn look_up(binding: &Binding, model: &str, now: Timestamp) -> Option<Listing> {
    let provider = listed_provider(binding)?;
    let hours = (0..24).map(|hour| now.start_of_day() + Duration::hours(hour));
    let probes = hours.map(|at| Probe { provider: provider.id(), model, at });
    let rates: Vec<_> = probes.map(|probe| Some((probe.rates(1)?.output, probe))).collect::<Option<_>>()?;
    let (dearest, probe) = rates.iter().max_by_key(|(rate, _)| *rate)?;
    let price = probe.price_above(0)?;
    // An entry without rates reads as zero, which must not pass for a free model.
    if price == Price::default() && !model.ends_with(":free") {
        return None;
    }
    if probe.may_have_moved_on() {
        return None;
    }
    let id = probe.call(1, &[])?.model_id;
    let context_tokens = provider.models().find(|model| model.id() == id).and_then(|model| model.context_window());
    Some(Listing {
        price,
        context_tokens: context_tokens.and_then(|tokens| tokens.try_into().ok()),
        varies_by_hour: rates.iter().any(|(rate, _)| rate != dearest),
    })
}

/// Returns when the model's list price next changes, if that is before a bound confirmed now would expire.
pub fn next_change(binding: &Binding, model: &str, now: Timestamp) -> Option<Timestamp> {
    let provider = listed_provider(binding)?;
    let rates_at = |at| [1, LONGEST_PROMPT].map(|prompt| Probe { provider: provider.id(), model, at }.rates(prompt));
    let today = rates_at(now.start_of_day());
    today[0].as_ref()?;
    let mut days = (1..=BOUND_LIFETIME.whole_days()).map(|day| now.start_of_day() + Duration::days(day));
    days.find(|day| rates_at(*day) != today)
}

/// Returns the rates for a short prompt at this hour, which is quick enough to rank hundreds of models by. Without
/// names, it takes every model that the catalog has for the provider.
pub fn short_prompt_prices(binding: &Binding, models: Option<Vec<String>>, now: Timestamp) -> Vec<(String, Price)> {
    let Some(provider) = listed_provider(binding) else { return Vec::new() };
    let priced = |model: String| {
        let probe = Probe { provider: provider.id(), model: &model, at: now };
        let price = probe.rates(1).filter(|_| !probe.may_have_moved_on())?;
        (price.output > Rate(0)).then_some((model, price))
    };
    let models = models.unwrap_or_else(|| provider.models().map(|model| model.id().to_owned()).collect());
    models.into_iter().filter_map(priced).collect()
}

struct Probe<'a> {
    provider: &'a str,
    model: &'a str,
    at: Timestamp,
}

impl Probe<'_> {
    /// A name that ends in `-latest` moves from model to model. Filed under one of them, its price may be stale.
    fn may_have_moved_on(&self) -> bool {
        self.model.ends_with("-latest") && self.call(1, &[]).is_none_or(|call| call.model_id != self.model)
    }

    /// Returns the rates just above a prompt size, with every tier after them.
    fn price_above(&self, tokens: u32) -> Option<Price> {
        let rates = self.rates(tokens + 1)?;
        if self.rates(LONGEST_PROMPT)? == rates {
            return Some(rates);
        }
        // A binary search finds the longest prompt that still has these rates.
        let (mut same, mut changed) = (tokens + 1, LONGEST_PROMPT);
        while changed - same > 1 {
            let middle = same.midpoint(changed);
            if self.rates(middle)? == rates {
                same = middle;
            } else {
                changed = middle;
            }
        }
        let long_context = LongContext { above_tokens: same, price: self.price_above(same)? };
        Some(Price { long_context: Some(Box::new(long_context)), ..rates })
    }

    fn rates(&self, prompt: u32) -> Option<Price> {
        let rate = |dollars: f64| Rate((dollars * 1e12 / f64::from(prompt)).round() as i64);
        let input_rate = |classes: &[UsageKey]| Some(rate(self.call(prompt, classes)?.input_price));
        let input = input_rate(&[])?;
        let write = input_rate(&[UsageKey::CACHE_WRITE_TOKENS])?;
        let write_long = input_rate(&[UsageKey::CACHE_WRITE_TOKENS, UsageKey::CACHE_WRITE_1H_TOKENS])?;
        Some(Price {
            input,
            cached_input: Some(input_rate(&[UsageKey::CACHE_READ_TOKENS])?).filter(|rate| *rate != input),
            cache_write: Some(write).filter(|rate| *rate != input),
            cache_write_long: Some(write_long).filter(|rate| *rate != write),
            output: rate(self.call(prompt, &[UsageKey::OUTPUT_TOKENS])?.output_price),
            long_context: None,
        })
    }

    /// Prices a call with this many prompt tokens, and as many of each further class.
    fn call(&self, tokens: u32, classes: &[UsageKey]) -> Option<PriceCalculation> {
        let classes = classes.iter().cloned().chain([UsageKey::INPUT_TOKENS]);
        let usage: Usage = classes.map(|class| (class, f64::from(tokens))).collect();
        let request = PriceRequest::new(self.model, &usage).with_provider_id(self.provider);
        genai_prices::calculate(&request.with_timestamp(self.at.datetime())).ok()
    }
}
