//! From a model's name to its connection, price and family.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use switchproof_domain::{
    id::ConnectionId,
    money::pricing::Price,
    providers::{
        connection::{Connection, DEFAULT_OUTPUT_LIMIT, ModelBound},
        family,
    },
    refusal::{Code, Refusal},
    runs::recorded::is_same_model,
    text::{self, listed},
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::offers::Offers;
use crate::{
    app::{
        Access, App, Result,
        providers::bounds::{self, NewBound},
    },
    provider::price_list,
};

/// A model, and whatever cannot be told from its name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedModel {
    pub model: String,
    /// Left out, it is the one connection that offers the model.
    pub connection_id: Option<ConnectionId>,
    /// Results call it this. Left out, it is the model's name.
    pub name: Option<String>,
    /// The system prompt, or for a judge the rubric. A candidate without one takes the baseline's.
    pub system: Option<String>,
    /// Members such as `temperature`, which replace the request's own.
    #[serde(default)]
    #[schema(required = false, value_type = HashMap<String, Value>)]
    pub parameters: Map<String, Value>,
    pub max_output_tokens: Option<u32>,
    /// Left out, it is the confirmed price, or else the catalog's.
    pub price: Option<Price>,
    /// Only a judged comparison needs it, and only for a model that is not well known.
    pub family: Option<String>,
}

impl NamedModel {
    pub fn on(connection_id: ConnectionId, model: &str) -> Self {
        Self { model: model.to_owned(), connection_id: Some(connection_id), ..Self::default() }
    }

    pub(super) fn connection<'a>(&self, offers: &'a Offers) -> Result<&'a Connection, Refusal> {
        let model = text::name("model", &self.model)?;
        let usable = || offers.connections.iter();
        if let Some(id) = self.connection_id {
            let not_granted = || Refusal::from(Code::ConnectionNotGranted).at("connection_id");
            return usable().find(|connection| connection.id == id).ok_or_else(not_granted);
        }
        let offers_it = |connection: &&Connection| {
            let mut own = offers.models.iter().filter(|offer| offer.connection_id == connection.id);
            own.any(|offer| is_same_model(&model, &offer.model) || is_same_model(&offer.model, &model))
        };
        let confirmed = usable().filter(|connection| connection.bounds.contains_key(&model)).collect_vec();
        let narrowest_first = [confirmed, usable().filter(offers_it).collect(), usable().collect()];
        match narrowest_first.into_iter().find(|found| !found.is_empty()).unwrap_or_default()[..] {
            [] => {
                Err(Refusal::new(Code::ConnectionNotGranted, "Connect a provider first, and grant it for comparisons."))
            }
            [only] => Ok(only),
            ref several => {
                let names = listed(&several.iter().map(|connection| format!("“{}”", connection.name)).collect_vec());
                Err(Refusal::invalid(format!("Say which of {names} serves {model}.")).at("connection_id"))
            }
        }
    }
}

/// A price that has only grown old may be a contract's, so it stands. One that the provider has changed does not.
pub(super) fn standing_price(bound: &ModelBound, now: Timestamp) -> Option<Price> {
    bound.price_changes_at.is_none_or(|change| now < change).then(|| bound.price.clone())
}

async fn has_list_price(connection: &Connection, model: &str, now: Timestamp) -> Result<bool> {
    let (binding, model) = (connection.binding.clone(), model.to_owned());
    let listing = tokio::task::spawn_blocking(move || price_list::look_up(&binding, &model, now));
    Ok(listing.await.map_err(anyhow::Error::from)?.is_some())
}

/// A model whose price is known, though perhaps not yet confirmed.
pub(crate) struct PricedModel {
    pub connection_id: ConnectionId,
    pub model: String,
    pub family: Option<String>,
    unconfirmed: Option<NewBound>,
}

impl PricedModel {
    /// Writes nothing. Some request may ask the model for `output_limit` tokens.
    pub async fn find(app: &App, connection: &Connection, named: &NamedModel, output_limit: i64) -> Result<Self> {
        let (model, now) = (text::name("model", &named.model)?, app.now());
        let earlier = connection.bounds.get(&model);
        let declared = named.family.as_deref().or(earlier.and_then(|bound| bound.family.as_deref()));
        let family = family::declared_or_known(&model, declared)?;
        let price = named.price.clone().or(earlier.and_then(|bound| standing_price(bound, now)));
        match &price {
            Some(price) => price.validate()?,
            None if has_list_price(connection, &model, now).await? => {}
            None => {
                let detail =
                    format!("No price is known for {model}. Check its name, or give its price: 0 if it is free.");
                return Err(Refusal::new(Code::ModelBoundRequired, detail).at("price").into());
            }
        }
        let asked = named.max_output_tokens.map_or(output_limit, i64::from);
        let max_output_tokens = earlier.map_or(DEFAULT_OUTPUT_LIMIT, |bound| bound.max_output_tokens).max(asked);
        let is_confirmed = connection.current_bound(&model, now).is_ok_and(|bound| {
            (Some(&bound.price), &bound.family, bound.max_output_tokens) == (price.as_ref(), &family, max_output_tokens)
        });
        let unconfirmed = (!is_confirmed).then(|| NewBound {
            model: model.clone(),
            family: family.clone(),
            price,
            max_output_tokens: Some(max_output_tokens),
            context_tokens: earlier.and_then(|bound| bound.context_tokens),
        });
        Ok(Self { connection_id: connection.id, model, family, unconfirmed })
    }

    /// Returns whether there was anything to confirm.
    pub async fn confirm(&self, app: &App, access: &Access) -> Result<bool> {
        let Some(bound) = self.unconfirmed.clone() else { return Ok(false) };
        bounds::confirm(app, access, self.connection_id, bound).await.map(|_| true)
    }

    pub fn require_family(&self) -> Result<String, Refusal> {
        let detail =
            || format!("Give the family of {}, such as gpt or llama, so that no judge grades its own.", self.model);
        self.family.clone().ok_or_else(|| Refusal::new(Code::ModelFamilyUnknown, detail()).at("family"))
    }
}
