//! What a call costs, and the most that it could.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::money::{NanoUsd, Rate};

/// The tokens that a provider reported, in classes that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Usage {
    /// Input that was neither read from nor written to a cache.
    pub input: u32,
    pub cache_read: u32,
    pub cache_write: u32,
    /// Written to a long-lived cache (an hour or more).
    pub cache_write_long: u32,
    /// All output, reasoning included.
    pub output: u32,
    /// The part of `output` that was reasoning; shown, never charged apart.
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
    /// Left out, it is the `cache_write` rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_long: Option<Rate>,
    pub output: Rate,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(no_recursion)]
    pub long_context: Option<Box<LongContext>>,
}

/// The rates that every token of a call takes once its whole prompt is above a threshold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    pub above_tokens: u32,
    pub price: Price,
}

impl Price {
    /// Rounded once, half up.
    pub fn charge(&self, usage: &Usage) -> NanoUsd {
        let tier = self.tiers_up_to(usage.prompt_tokens()).last().unwrap_or(self);
        let input = [usage.input, usage.cache_read, usage.cache_write, usage.cache_write_long];
        let classes = input.into_iter().zip(tier.input_rates()).chain([(usage.output, tier.output)]);
        let pico: i128 = classes.map(|(tokens, rate)| i128::from(tokens) * i128::from(rate.0)).sum();
        NanoUsd::saturating((pico + 500) / 1000)
    }

    /// The most that a call within these token bounds can be charged.
    pub fn maximum(&self, input_tokens: i64, output_tokens: i64) -> NanoUsd {
        let input = self.tiers_up_to(input_tokens).flat_map(Self::input_rates).max().unwrap_or_default();
        let output = self.tiers_up_to(input_tokens).map(|tier| tier.output).max().unwrap_or_default();
        let pico = i128::from(input_tokens) * i128::from(input.0) + i128::from(output_tokens) * i128::from(output.0);
        NanoUsd::saturating((pico + 999) / 1000)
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

stored_as_json!(Usage);
stored_as_json!(Price);
