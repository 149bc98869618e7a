//! What a call costs, and the most that it could.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{NanoUsd, Rate};
use crate::{refusal::Refusal, require};

/// Real providers have one or two tiers.
pub const MOST_LONG_CONTEXT_TIERS: usize = 4;

/// The tokens that a provider reported, in classes that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    /// Input that was neither read from nor written to a cache.
    pub input: u32,
    pub cache_read: u32,
    pub cache_write: u32,
    /// Input that was written to a long-lived cache (an hour or more).
    pub cache_write_long: u32,
    /// All output, reasoning included.
    pub output: u32,
    /// The part of `output` that was reasoning. It is shown, and never charged apart.
    pub reasoning: u32,
}

impl Usage {
    pub fn prompt_tokens(&self) -> i64 {
        [self.input, self.cache_read, self.cache_write, self.cache_write_long].map(i64::from).iter().sum()
    }
}

/// A model's rates in USD per million tokens. A cache rate left out is the input rate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: Rate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached_input: Option<Rate>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<Rate>,
    /// It defaults to the `cache_write` rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_long: Option<Rate>,
    pub output: Rate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_context: Option<Box<LongContext>>,
}

/// The rates that every token of a call takes once its whole prompt is above a threshold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    pub above_tokens: u32,
    #[schema(no_recursion)]
    pub price: Price,
}

impl Price {
    /// Prices the usage, and rounds once, half up.
    pub fn charge(&self, usage: &Usage) -> NanoUsd {
        let tier = self.tiers_up_to(usage.prompt_tokens()).last().unwrap_or(self);
        let input = [usage.input, usage.cache_read, usage.cache_write, usage.cache_write_long];
        let classes = input.into_iter().zip(tier.input_rates()).chain([(usage.output, tier.output)]);
        let pico: i128 = classes.map(|(tokens, rate)| i128::from(tokens) * i128::from(rate.0)).sum();
        NanoUsd::saturating((pico + 500) / 1000)
    }

    /// Returns the most that a call within these token bounds can be charged.
    pub fn maximum(&self, input_tokens: i64, output_tokens: i64) -> NanoUsd {
        let input = self.tiers_up_to(input_tokens).flat_map(Self::input_rates).max().unwrap_or_default();
        let output = self.tiers_up_to(input_tokens).map(|tier| tier.output).max().unwrap_or_default();
        let pico = i128::from(input_tokens) * i128::from(input.0) + i128::from(output_tokens) * i128::from(output.0);
        NanoUsd::saturating((pico + 999) / 1000)
    }

    pub fn validate(&self) -> Result<(), Refusal> {
        require!(
            self.long_context_tiers().count() <= MOST_LONG_CONTEXT_TIERS,
            Refusal::invalid(format!("A price has at most {MOST_LONG_CONTEXT_TIERS} long-context tiers.")).at("price")
        );
        let thresholds = self.long_context_tiers().map(|tier| tier.above_tokens);
        require!(
            std::iter::once(0).chain(thresholds).is_sorted_by(|lower, higher| lower < higher),
            Refusal::invalid("Each long-context threshold is above zero and above the one before it.").at("price")
        );
        Ok(())
    }

    pub fn long_context_tiers(&self) -> impl Iterator<Item = &LongContext> {
        std::iter::successors(self.long_context.as_deref(), |tier| tier.price.long_context.as_deref())
    }

    fn tiers_up_to(&self, prompt_tokens: i64) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), move |tier| {
            let long = tier.long_context.as_ref()?;
            (prompt_tokens > long.above_tokens.into()).then_some(&long.price)
        })
    }

    fn input_rates(&self) -> [Rate; 4] {
        let write = self.cache_write.unwrap_or(self.input);
        [self.input, self.cached_input.unwrap_or(self.input), write, self.cache_write_long.unwrap_or(write)]
    }
}

#[cfg(test)]
mod tests {
    use proptest::{option, prelude::*};

    use super::*;

    fn flat(input: i64, output: i64) -> Price {
        Price { input: Rate(input), output: Rate(output), ..Price::default() }
    }

    fn above(above_tokens: u32, price: Price) -> Option<Box<LongContext>> {
        Some(Box::new(LongContext { above_tokens, price }))
    }

    #[test]
    fn a_call_is_rounded_once() {
        let usage = Usage { input: 3, output: 1, ..Usage::default() };
        assert_eq!(flat(37_500, 37_500).charge(&usage), NanoUsd(150));
    }

    #[test]
    fn one_token_over_the_threshold_reprices_every_token() {
        let price = Price { long_context: above(1000, flat(5000, 50_000)), ..flat(1000, 10_000) };
        let usage = Usage { input: 400, cache_read: 600, output: 10, ..Usage::default() };
        assert_eq!(price.charge(&usage), NanoUsd(1100));
        assert_eq!(price.charge(&Usage { input: 401, ..usage }), NanoUsd(5505));
    }

    #[test]
    fn thresholds_must_rise() {
        let inner = Price { long_context: above(1000, flat(3, 3)), ..flat(2, 2) };
        assert!(inner.validate().is_ok());
        assert!(Price { long_context: above(1000, inner), ..flat(1, 1) }.validate().is_err());
    }

    fn rates() -> impl Strategy<Value = Price> {
        let rate = || (0..10_000_000_000_i64).prop_map(Rate);
        (rate(), rate(), [option::of(rate()), option::of(rate()), option::of(rate())]).prop_map(
            |(input, output, [cached_input, cache_write, cache_write_long])| Price {
                input,
                cached_input,
                cache_write,
                cache_write_long,
                output,
                long_context: None,
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_usage_within_the_bounds_costs_more_than_the_maximum(
            (base, long, threshold) in (rates(), rates(), 1..400_000_u32),
            [input, cache_read, cache_write, cache_write_long, output] in [0..100_000_u32, 0..100_000, 0..100_000, 0..100_000, 0..100_000],
            (spare_input, spare_output) in prop_oneof![Just((0, 0)), (0..200_000_i64, 0..1000_i64)],
        ) {
            let price = Price { long_context: above(threshold, long), ..base };
            let usage = Usage { input, cache_read, cache_write, cache_write_long, output, reasoning: 0 };
            let maximum = price.maximum(usage.prompt_tokens() + spare_input, i64::from(output) + spare_output);
            prop_assert!(price.charge(&usage) <= maximum);
        }
    }
}
