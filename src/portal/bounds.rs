//! A connection's models: choosing one, confirming its prices, and testing it.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    id::ConnectionId,
    money::Rate,
    pricing::{LongContext, MOST_LONG_CONTEXT_TIERS, Price},
    refusal::{Code, Refusal},
    text,
};

use super::{Form, Frame, Path, Query, Reply, Urls, Visit, connections::Ids, done, first_steps::Due, render, warned};
use crate::app::{
    App, Error, Page, Paging,
    bounds::{self, BoundSuggestion, BoundView, NewBound},
    connections::{self, ConnectionView, OfferedModel},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/connections/{conn}/models", get(choose))
        .route("/e/{env}/connections/{conn}/bound", get(edit).post(confirm))
        .route("/e/{env}/connections/{conn}/bound/remove", post(remove))
        .route("/e/{env}/connections/{conn}/test", post(test))
}

impl Urls {
    pub fn models(&self, connection: &ConnectionId) -> String {
        format!("{}/models", self.connection(connection))
    }

    pub fn bound(&self, connection: &ConnectionId, model: &str) -> String {
        format!("{}/bound?{}", self.connection(connection), Form::default().with("model", model).encoded_without(""))
    }
}

#[derive(Template)]
#[template(path = "connections/models.html")]
struct ChoosePage {
    frame: Frame,
    form: Form,
    connection: ConnectionView,
    /// Or why the provider gave no list.
    offered: Result<Page<OfferedModel>, String>,
}

async fn choose(Visit { app, access, frame }: Visit, Path((_, id)): Ids, Query(paging): Query<Paging>) -> Reply {
    let connection = connections::get(&app, &access, id).await?;
    let offered = match connections::offered_models(&app, &access, id).await {
        Err(Error::Refused(refusal)) if refusal.code == Code::ProviderUnavailable => Err(refusal.detail),
        models => Ok(Paging { cursor: paging.cursor, ..Paging::LONGEST_PAGE }.slice(models?)),
    };
    render(ChoosePage { frame, form: Form::default(), connection, offered })
}

#[derive(Template)]
#[template(path = "connections/bound.html")]
struct BoundPage {
    frame: Frame,
    form: Form,
    connection: ConnectionView,
    suggestion: BoundSuggestion,
    confirmed: Option<BoundView>,
}

impl BoundPage {
    /// The long-context tiers so far and one more: each one's field prefix, and whether it is filled in.
    fn tiers(&self) -> Vec<(String, bool)> {
        let last_used = (1..MOST_LONG_CONTEXT_TIERS).rfind(|tier| tier_is_used(&self.form, *tier)).unwrap_or(0);
        (1..=last_used + 1).map(|tier| (prefix(tier), tier_is_used(&self.form, tier))).collect()
    }

    fn shows_more(&self) -> bool {
        let in_view = ["input", "output", "cached_input", "max_output_tokens", "family"];
        let fault_is_hidden =
            self.form.refusal().is_some() && in_view.iter().all(|field| self.form.error(field).is_none());
        tier_is_used(&self.form, 1) || fault_is_hidden
    }

    /// The catalog's price, where the form shows another.
    fn other_list_price(&self) -> Option<&Price> {
        let shown = read_price(&self.form).ok();
        self.suggestion.price.as_ref().filter(|listed| shown.as_ref() != Some(listed))
    }
}

async fn edit(visit: Visit, Path((_, id)): Ids, query: Form) -> Reply {
    let mut page = bound_page(visit, id, query.clone()).await?;
    let (suggested, confirmed) = (&page.suggestion, page.confirmed.as_ref());
    let own_price = confirmed.and_then(|bound| bound.price.as_ref()).filter(|_| !query.has("prices", "catalog"));
    let (family, output, context) = match confirmed {
        Some(bound) => (&bound.family, bound.max_output_tokens, bound.context_tokens),
        None => (&suggested.family, suggested.max_output_tokens, suggested.context_tokens),
    };
    let form = Form::from_iter(own_price.or(suggested.price.as_ref()).map(price_fields).unwrap_or_default());
    page.form = form
        .with("family", family.as_deref().unwrap_or_default())
        .with("max_output_tokens", output)
        .with("context_tokens", context.map(|tokens| tokens.to_string()).unwrap_or_default())
        .with("test", confirmed.is_none());
    render(page)
}

async fn bound_page(Visit { app, access, frame }: Visit, id: ConnectionId, form: Form) -> Result<BoundPage, Error> {
    let connection = connections::get(&app, &access, id).await?;
    let suggestion = bounds::suggest(&app, &access, id, form.get("model")).await?;
    let confirmed = connection.bounds.iter().find(|bound| bound.model == suggestion.model).cloned();
    Ok(BoundPage { frame, form, connection, suggestion, confirmed })
}

#[derive(Deserialize)]
struct Limits {
    max_output_tokens: Option<i64>,
    context_tokens: Option<i64>,
}

async fn confirm(visit: Visit, Path((_, id)): Ids, form: Form) -> Reply {
    let due = Due::read(&visit).await?;
    let confirmed = async {
        let Limits { max_output_tokens, context_tokens } = form.parse()?;
        let (model, family) = (form.get("model").into(), Some(form.get("family").into()));
        let new = NewBound { model, family, price: Some(read_price(&form)?), max_output_tokens, context_tokens };
        bounds::confirm(&visit.app, &visit.access, id, new).await
    };
    match confirmed.await {
        Ok(_) if form.has("test", true) => {
            test_and_report(&visit, due, id, form.get("model"), "Prices confirmed. ").await
        }
        Ok(_) => due.done(&visit, visit.frame.urls.connection(&id), "Prices confirmed for 90 days.").await,
        Err(error) => form.refused(error, async |form| render(bound_page(visit, id, form).await?)).await,
    }
}

async fn remove(Visit { app, access, frame }: Visit, Path((_, id)): Ids, form: Form) -> Reply {
    bounds::remove(&app, &access, id, form.get("model")).await?;
    done(frame.urls.connection(&id), "Model removed.")
}

async fn test(visit: Visit, Path((_, id)): Ids, form: Form) -> Reply {
    test_and_report(&visit, Due::read(&visit).await?, id, form.get("model"), "").await
}

async fn test_and_report(visit: &Visit, due: Due, id: ConnectionId, model: &str, before: &str) -> Reply {
    let test = connections::test(&visit.app, &visit.access, id, model).await?;
    let (to, model) = (visit.frame.urls.connection(&id), &test.model);
    let answered = format!("{before}{model} answered in {} ms", text::grouped(test.latency_ms));
    match (test.reason, test.usage, test.charge_nano_usd) {
        (Some(reason), ..) => {
            let said = test.message.unwrap_or_default();
            warned(to, format!("{before}{model} did not answer: {}. {said}", reason.sentence()))
        }
        (None, None, _) => warned(to, format!("{answered}, but reported no usage, so its calls cannot be priced.")),
        (None, _, Some(charge)) => due.done(visit, to, format!("{answered}, for {charge}.")).await,
        (None, _, None) => due.done(visit, to, format!("{answered}.")).await,
    }
}

const RATE_FIELDS: [&str; 5] = ["input", "output", "cached_input", "cache_write", "cache_write_long"];

/// Tier 0 is the ordinary price.
fn prefix(tier: usize) -> String {
    if tier == 0 { String::new() } else { format!("tier{tier}_") }
}

fn tier_is_used(form: &Form, tier: usize) -> bool {
    let filled = |field: &&str| !form.get(format!("{}{field}", prefix(tier))).trim().is_empty();
    RATE_FIELDS.iter().chain(&["above_tokens"]).any(filled)
}

fn price_fields(price: &Price) -> Vec<(String, String)> {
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
