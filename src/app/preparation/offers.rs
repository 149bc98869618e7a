//! The models that the connections offer, with what is known of each.

use futures_util::future::join_all;
use itertools::Itertools;
use switchproof_domain::{
    grading::proposal::rank_as_judge,
    id::ConnectionId,
    money::{NanoUsd, pricing::Price},
    providers::{
        connection::{Connection, Purpose},
        family, model_rules,
    },
    runs::{
        recorded::is_same_model,
        shortlists::suggestion::{self, Calls},
    },
    team::permission::Permission,
    text::folded,
    timestamp::Timestamp,
};
use time::Date;

use super::models::standing_price;
use crate::{
    app::{Access, App, Result, providers::connections},
    provider::price_list,
    store,
};

#[derive(Clone)]
pub struct Offer {
    pub connection_id: ConnectionId,
    pub connection_name: String,
    pub model: String,
    /// It is the confirmed price, or else the catalog's.
    pub price: Option<Price>,
    pub family: Option<String>,
    pub is_confirmed: bool,
    /// Such a model is often today's, and is never proposed in its place.
    pub shuts_down_on: Option<Date>,
    may_compare: bool,
    may_judge: bool,
}

/// A model, with its likely cost for a thousand cases if it has a price.
pub type CostedOffer = (Offer, Option<NanoUsd>);

#[derive(Default)]
pub struct Offers {
    /// Comparisons or their judges may use these here.
    pub connections: Vec<Connection>,
    pub models: Vec<Offer>,
    /// These connections' providers gave no list of models, for the reason beside each.
    pub unlisted: Vec<(ConnectionId, String)>,
}

/// Lists the connections that comparisons or their judges may use here.
pub async fn usable_connections(app: &App, access: &Access) -> Result<Vec<Connection>> {
    access.require(Permission::MetadataRead)?;
    let catalog = store::providers::connections::catalog(&mut app.db.read().await?, &access.scope).await?;
    let is_granted = |connection: &Connection| connection.grants.iter().any(|purpose| *purpose != Purpose::Application);
    Ok(catalog.connections.into_values().filter(|connection| !connection.archived && is_granted(connection)).collect())
}

impl Offers {
    /// Asks each provider for its models, which is free.
    pub async fn read(app: &App, access: &Access) -> Result<Self> {
        access.require(Permission::ConfigWrite)?;
        access.require(Permission::CostRead)?;
        let usable = usable_connections(app, access).await?;
        let asked =
            usable.iter().map(|connection| connections::offered_models(app, access, connection.id)).collect_vec();
        let (lists, now) = (join_all(asked).await, app.now());
        let price = move || {
            let mut offers = Self::default();
            for (connection, list) in usable.iter().zip(lists) {
                let names = list.map(|models| models.into_iter().map(|offered| offered.model).collect());
                let names = names.map_err(|error| offers.unlisted.push((connection.id, error.into_refusal().detail)));
                offers.models.extend(offered_on(connection, names.ok(), now));
            }
            Self { connections: usable, ..offers }
        };
        Ok(tokio::task::spawn_blocking(price).await.map_err(anyhow::Error::from)?)
    }

    /// Splits the models into the few that are likeliest to be wanted and the rest, each from the cheapest up.
    pub fn candidates(&self, calls: &Calls, today: Option<NanoUsd>) -> (Vec<CostedOffer>, Vec<CostedOffer>) {
        let costed = |offer: &Offer| (offer.clone(), calls.cost(|_, _| offer.price.as_ref()));
        let all = self.models.iter().filter(|offer| offer.may_compare).map(costed);
        let all = all.sorted_by_key(|(_, cost)| (cost.is_none(), *cost)).collect_vec();
        let mut likeliest = Vec::new();
        for connection in &self.connections {
            let own = || all.iter().enumerate().filter(|(_, (offer, _))| offer.connection_id == connection.id);
            let listed = own().filter(|(_, (offer, _))| !offer.is_confirmed && offer.shuts_down_on.is_none());
            let priced = listed.filter_map(|(place, (_, cost))| Some(((*cost)?, place))).collect_vec();
            // A provider that the catalog does not know runs models of the team's own, and any of them may be wanted.
            let is_unknown = priced.is_empty();
            let cheaper = priced.into_iter().filter(|(cost, _)| today.is_none_or(|today| *cost < today)).collect();
            likeliest.extend(suggestion::thinned(cheaper).into_iter().map(|(_, place)| place));
            likeliest.extend(own().filter(|(_, (offer, _))| offer.is_confirmed || is_unknown).map(|(place, _)| place));
        }
        let (few, rest): (Vec<_>, Vec<_>) =
            all.into_iter().enumerate().partition(|(place, _)| likeliest.contains(place));
        let without_places = |list: Vec<(usize, CostedOffer)>| list.into_iter().map(|(_, offer)| offer).collect_vec();
        (without_places(few), without_places(rest))
    }

    /// Proposes a judge from none of these families. A connection that may judge already comes first, and of two
    /// models at one price, the name that sorts last is usually the newer.
    pub fn judge(&self, families: &[String]) -> Option<&Offer> {
        let is_other = |family: &String| families.iter().all(|compared| folded(compared) != folded(family));
        let lasting = self.models.iter().filter(|offer| offer.shuts_down_on.is_none());
        let others = lasting.filter(|offer| offer.family.as_ref().is_some_and(is_other));
        let ranked = others.filter_map(|offer| Some((offer.may_judge, rank_as_judge(offer.price.as_ref()?), offer)));
        ranked.max_by_key(|&(may_judge, rank, offer)| (may_judge, rank, &offer.model)).map(|(.., offer)| offer)
    }
}

/// The provider's own list says which models this key can use. Without one, all of the catalog's are taken to be.
fn offered_on(connection: &Connection, listed: Option<Vec<String>>, now: Timestamp) -> Vec<Offer> {
    let prices = price_list::short_prompt_prices(&connection.binding, listed.clone(), now);
    let names = listed.unwrap_or_else(|| prices.iter().map(|(model, _)| model.clone()).collect());
    let is_worth_offering = |model: &&String| {
        let is_its_alias = |other: &String| other != *model && model.starts_with(other) && is_same_model(model, other);
        suggestion::may_chat(model) && !names.iter().any(is_its_alias)
    };
    let offer = |model: &String| {
        let bound = connection.bounds.get(model);
        let list_price = || prices.iter().find(|(listed, _)| listed == model).map(|(_, price)| price.clone());
        let declared = bound.and_then(|bound| bound.family.as_deref());
        Offer {
            connection_id: connection.id,
            connection_name: connection.name.clone(),
            model: model.clone(),
            price: bound.and_then(|bound| standing_price(bound, now)).or_else(list_price),
            family: family::declared_or_known(model, declared).unwrap_or_default(),
            is_confirmed: connection.current_bound(model, now).is_ok(),
            shuts_down_on: model_rules::shutdown_date(connection.binding.dialect, model),
            may_compare: connection.grants.contains(&Purpose::Comparison),
            may_judge: connection.grants.contains(&Purpose::Judge),
        }
    };
    connection.bounds.keys().chain(names.iter().filter(is_worth_offering)).unique().map(offer).collect()
}
