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
            bounds::{self, BoundSuggestion, BoundView, NewBound},
            connections::ConnectionView,
        },
    },
    portal::{Form, Visit},
};

const RATE_FIELDS: [&str; 5] = ["input", "output", "cached_input", "cache_write", "cache_write_long"];

/// What `connections/prices.html` needs beside the form.
pub struct Prices {
    prefix: &'static str,
    pub suggestion: BoundSuggestion,
    pub confirmed: Option<BoundView>,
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

    /// Shows what was last confirmed, or else what the catalog lists, in place of whatever the fields held.
    pub fn fill(&self, form: Form, prefer_catalog: bool) -> Form {
        let (listed, confirmed) = (&self.suggestion, self.confirmed.as_ref());
        let own_price = confirmed.and_then(|bound| bound.price.as_ref()).filter(|_| !prefer_catalog);
        let (family, output, context) = match confirmed {
            Some(bound) => (&bound.family, bound.max_output_tokens, bound.context_tokens),
            None => (&listed.family, listed.max_output_tokens, listed.context_tokens),
        };
        let is_rate = |name: &str| RATE_FIELDS.contains(&name) || name.starts_with("tier");
        let form = form.without(|name| name.strip_prefix(self.prefix).is_some_and(is_rate));
        let rates = own_price.or(listed.price.as_ref()).map(rate_fields).unwrap_or_default();
        (rates.into_iter().fold(form, |form, (name, rate)| form.with(self.field(&name), rate)))
            .replaced(&self.field("family"), family.as_deref().unwrap_or_default())
            .replaced(&self.field("max_output_tokens"), output)
            .replaced(&self.field("context_tokens"), context.map(|tokens| tokens.to_string()).unwrap_or_default())
    }

    /// The long-context tiers so far and one more: each one's field prefix, and whether it is filled in.
    pub fn tiers(&self, form: &Form) -> Vec<(String, bool)> {
        let form = form.part(self.prefix);
        let last_used = (1..MOST_LONG_CONTEXT_TIERS).rfind(|tier| tier_is_used(&form, *tier)).unwrap_or(0);
        (1..=last_used + 1).map(|tier| (self.field(&prefix(tier)), tier_is_used(&form, tier))).collect()
    }

    /// Whether the fields that are usually folded away hold a tier or the fault.
    pub fn shows_more(&self, form: &Form) -> bool {
        let at_fault = form.refusal().and_then(|refusal| refusal.field.as_deref()?.strip_prefix(self.prefix));
        let is_folded =
            |field: &str| ["cache_write", "context", "tier", "price"].iter().any(|start| field.starts_with(start));
        tier_is_used(&form.part(self.prefix), 1) || at_fault.is_some_and(is_folded)
    }

    /// The catalog's price, where the form shows another.
    pub fn other_list_price(&self, form: &Form) -> Option<&Price> {
        let shown = read_price(&form.part(self.prefix)).ok();
        self.suggestion.price.as_ref().filter(|listed| shown.as_ref() != Some(listed))
    }
}

/// Reads one model's fields, without their prefix.
pub fn read(form: &Form) -> Result<NewBound, Refusal> {
    #[derive(Deserialize)]
    struct Limits {
        max_output_tokens: Option<i64>,
        context_tokens: Option<i64>,
    }

    let Limits { max_output_tokens, context_tokens } = form.parse()?;
    let (model, family) = (form.get("model").into(), Some(form.get("family").into()));
    Ok(NewBound { model, family, price: Some(read_price(form)?), max_output_tokens, context_tokens })
}

/// Tier 0 is the ordinary price.
fn prefix(tier: usize) -> String {
    if tier == 0 { String::new() } else { format!("tier{tier}_") }
}

fn tier_is_used(form: &Form, tier: usize) -> bool {
    let filled = |field: &&str| !form.get(format!("{}{field}", prefix(tier))).trim().is_empty();
    RATE_FIELDS.iter().chain(&["above_tokens"]).any(filled)
}

fn rate_fields(price: &Price) -> Vec<(String, String)> {
    let long = price.long_context_tiers().map(|tier| (Some(tier.above_tokens), &tier.price));
    let mut fields = Vec::new();
    for (tier, (above_tokens, price)) in [(None, price)].into_iter().chain(long).enumerate() {
        let name = |field| format!("{}{field}", prefix(tier));
        let rates =
            [Some(price.input), Some(price.output), price.cached_input, price.cache_write, price.cache_write_long];
        fields.extend(
            RATE_FIELDS.into_iter().zip(rates).filter_map(|(field, rate)| Some((name(field), rate?.to_string()))),
        );
        fields.extend(above_tokens.map(|tokens| (name("above_tokens"), tokens.to_string())));
    }
    fields
}

fn read_price(form: &Form) -> Result<Price, Refusal> {
    let mut long_context = None;
    for tier in (1..=MOST_LONG_CONTEXT_TIERS).rev().filter(|tier| tier_is_used(form, *tier)) {
        let field = format!("{}above_tokens", prefix(tier));
        let unreadable = |_| Refusal::invalid("Enter the prompt size above which these rates apply.").at(&field);
        let above_tokens = form.get(&field).trim().parse().map_err(unreadable)?;
        let price = Price { long_context, ..read_rates(form, tier)? };
        long_context = Some(Box::new(LongContext { above_tokens, price }));
    }
    Ok(Price { long_context, ..read_rates(form, 0)? })
}

fn read_rates(form: &Form, tier: usize) -> Result<Price, Refusal> {
    let [input, output, cached_input, cache_write, cache_write_long] =
        RATE_FIELDS.map(|field| format!("{}{field}", prefix(tier)));
    let optional = |field: &str| (!form.get(field).trim().is_empty()).then(|| form.value::<Rate>(field)).transpose();
    Ok(Price {
        input: form.value(&input)?,
        output: form.value(&output)?,
        cached_input: optional(&cached_input)?,
        cache_write: optional(&cache_write)?,
        cache_write_long: optional(&cache_write_long)?,
        long_context: None,
    })
}
