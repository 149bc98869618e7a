//! A model's prices and limits as form fields. Their names take a prefix, so that one form can hold two models.

use serde::Deserialize;
use switchproof_domain::{
    money::{
        Rate,
        pricing::{LongContext, MOST_LONG_CONTEXT_TIERS, Price},
    },
    refusal::Refusal,
};

use crate::{
    app::{
        Result,
        providers::{
            bounds::{self, BoundSuggestion, NewBound},
            views::{BoundView, ConnectionView},
        },
    },
    portal::{Form, Saved, Visit},
};

const RATE_FIELDS: [&str; 5] = ["input", "output", "cached_input", "cache_write", "cache_write_long"];

/// Holds what `connections/prices.html` needs beside the form.
pub struct Prices {
    prefix: &'static str,
    pub suggestion: BoundSuggestion,
    pub confirmed: Option<BoundView>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PriceSource {
    /// A model that was never confirmed falls back on the catalog.
    #[default]
    Confirmed,
    Catalog,
}

impl Prices {
    pub async fn load(visit: &Visit, prefix: &'static str, connection: &ConnectionView, model: &str) -> Result<Self> {
        let suggestion = bounds::suggest(&visit.app, &visit.access, connection.connection_id, model).await?;
        let confirmed = connection.bounds.iter().find(|bound| bound.model == suggestion.model).cloned();
        Ok(Self { prefix, suggestion, confirmed })
    }

    pub fn field(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// Returns the fields as last confirmed, or as the catalog lists them for a model that never was.
    pub fn saved(&self) -> Saved {
        Saved::new(self.fill(Form::default(), PriceSource::Confirmed))
    }

    /// Shows the source's prices and limits in place of whatever the fields held.
    pub fn fill(&self, form: Form, source: PriceSource) -> Form {
        let (listed, confirmed) = (&self.suggestion, self.confirmed.as_ref());
        let own_price = confirmed.and_then(|bound| bound.price.as_ref()).filter(|_| source == PriceSource::Confirmed);
        let (family, output, context) = match confirmed {
            Some(bound) => (&bound.family, bound.max_output_tokens, bound.context_tokens),
            None => (&listed.family, listed.max_output_tokens, listed.context_tokens),
        };
        let is_rate = |name: &str| RATE_FIELDS.contains(&name) || name.starts_with("tier");
        let mut form = form.without(|name| name.strip_prefix(self.prefix).is_some_and(is_rate));
        if let Some(price) = own_price.or(listed.price.as_ref()) {
            form = with_rates(form, self.prefix, price);
            for (tier, long) in (1..).zip(price.long_context_tiers()) {
                let prefix = tier_prefix(self.prefix, tier);
                form = with_rates(form, &prefix, &long.price).with(format!("{prefix}above_tokens"), long.above_tokens);
            }
        }
        form.replaced(&self.field("family"), family.as_deref().unwrap_or_default())
            .replaced(&self.field("max_output_tokens"), output)
            .replaced(&self.field("context_tokens"), context.map(|tokens| tokens.to_string()).unwrap_or_default())
    }

    /// Lists the long-context tiers so far and one more, each with its fields' prefix and whether it is filled in.
    pub fn tiers(&self, form: &Form) -> Vec<(String, bool)> {
        let is_used = |tier| is_filled_in(form, &tier_prefix(self.prefix, tier));
        let last_used = (1..MOST_LONG_CONTEXT_TIERS).rfind(|tier| is_used(*tier)).unwrap_or(0);
        (1..=last_used + 1).map(|tier| (tier_prefix(self.prefix, tier), is_used(tier))).collect()
    }

    /// Says whether the fields that are usually folded away hold a tier or the fault.
    pub fn shows_more(&self, form: &Form) -> bool {
        let at_fault = form.refusal().and_then(|refusal| refusal.field.as_deref()?.strip_prefix(self.prefix));
        let is_folded =
            |field: &str| ["cache_write", "context", "tier", "price"].iter().any(|start| field.starts_with(start));
        is_filled_in(form, &tier_prefix(self.prefix, 1)) || at_fault.is_some_and(is_folded)
    }

    /// Returns the catalog's price, where the form shows another.
    pub fn other_list_price(&self, form: &Form) -> Option<&Price> {
        let shown = read_price(form, self.prefix).ok();
        self.suggestion.price.as_ref().filter(|listed| shown.as_ref() != Some(listed))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BoundFields {
    model: String,
    family: String,
    max_output_tokens: Option<i64>,
    context_tokens: Option<i64>,
}

#[derive(Deserialize)]
struct RateFields {
    input: Rate,
    output: Rate,
    cached_input: Option<Rate>,
    cache_write: Option<Rate>,
    cache_write_long: Option<Rate>,
}

#[derive(Deserialize)]
struct TierFields {
    above_tokens: u32,
}

pub fn read(form: &Form, prefix: &str) -> Result<NewBound, Refusal> {
    let BoundFields { model, family, max_output_tokens, context_tokens } =
        form.parse_part(|field| format!("{prefix}{field}"))?;
    let price = read_price(form, prefix)?;
    Ok(NewBound { model, family: Some(family), price: Some(price), max_output_tokens, context_tokens })
}

fn tier_prefix(prefix: &str, tier: usize) -> String {
    format!("{prefix}tier{tier}_")
}

fn is_filled_in(form: &Form, tier_prefix: &str) -> bool {
    let has_text = |field: &&str| !form.get(format!("{tier_prefix}{field}")).trim().is_empty();
    RATE_FIELDS.iter().chain(&["above_tokens"]).any(has_text)
}

fn with_rates(form: Form, prefix: &str, price: &Price) -> Form {
    let rates = [Some(price.input), Some(price.output), price.cached_input, price.cache_write, price.cache_write_long];
    let given = RATE_FIELDS.into_iter().zip(rates).filter_map(|(field, rate)| Some((field, rate?)));
    given.fold(form, |form, (field, rate)| form.with(format!("{prefix}{field}"), rate))
}

/// Each tier holds the next, so they are read from the last.
fn read_price(form: &Form, prefix: &str) -> Result<Price, Refusal> {
    let mut long_context = None;
    let tiers = (1..=MOST_LONG_CONTEXT_TIERS).rev().map(|tier| tier_prefix(prefix, tier));
    for tier in tiers.filter(|tier| is_filled_in(form, tier)) {
        let TierFields { above_tokens } = form.parse_part(|field| format!("{tier}{field}")).map_err(|_| {
            Refusal::invalid("Enter the prompt size above which these rates apply.").at(&format!("{tier}above_tokens"))
        })?;
        let price = read_rates(form, &tier, long_context)?;
        long_context = Some(Box::new(LongContext { above_tokens, price }));
    }
    read_rates(form, prefix, long_context)
}

fn read_rates(form: &Form, prefix: &str, long_context: Option<Box<LongContext>>) -> Result<Price, Refusal> {
    let RateFields { input, output, cached_input, cache_write, cache_write_long } =
        form.parse_part(|field| format!("{prefix}{field}"))?;
    Ok(Price { input, output, cached_input, cache_write, cache_write_long, long_context })
}
