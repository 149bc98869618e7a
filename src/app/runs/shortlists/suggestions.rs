//! What could go on a shortlist: saved drafts, and cheaper models on the connections that exist.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use itertools::Itertools;
use switchproof_domain::{
    cases::sampling::{Draw, Spread},
    id::{ComparisonId, ConnectionId},
    money::{NanoUsd, pricing::Price},
    providers::{
        catalog::Catalog,
        chat::ChatRequest,
        connection::{Connection, Purpose},
        model_rules,
    },
    refusal::Refusal,
    releases::configuration::Configuration,
    runs::shortlists::suggestion::{self, Lengths},
    team::permission::Permission,
    timestamp::Timestamp,
};

use crate::{
    app::{
        Access, App, Paging, Result,
        providers::{
            bounds::{self, NewBound},
            connections,
        },
        releases::drafts::{self, Draft, NewDraft},
        runs::lookup,
    },
    provider::price_list,
    store::{self, cases::batches},
};

const CASES_MEASURED: u32 = 64;
const RECENT_DRAFTS: u32 = 30;

/// Every cost is a guess at a thousand cases, and is absent where a price is not known.
#[derive(Default)]
pub struct Suggestions {
    pub live_cost: Option<NanoUsd>,
    /// Both lists go from the cheapest up.
    pub drafts: Vec<(Draft, Option<NanoUsd>)>,
    pub models: Vec<SuggestedModel>,
}

pub struct SuggestedModel {
    pub connection_id: ConnectionId,
    pub connection_name: String,
    pub model: String,
    pub price: Price,
    /// Otherwise, choosing it confirms this price.
    pub is_confirmed: bool,
    pub cost: NanoUsd,
}

/// What a model would be tried in place of.
struct Setting {
    live: Configuration,
    /// The sample's cases name these routes.
    requested: BTreeSet<String>,
    lengths: Lengths,
    catalog: Catalog,
    drafts: Vec<Draft>,
}

impl Setting {
    async fn read(app: &App, access: &Access, id: ComparisonId, sample_version: i64) -> Result<Self> {
        access.require(Permission::TestsRun)?;
        access.require(Permission::CostRead)?;
        let grant = access.require_content()?;
        let drafts = drafts::list(app, access, Paging::first(RECENT_DRAFTS)).await?.items;
        let mut tx = app.db.read().await?;
        lookup::comparison(&mut tx, access, id).await?;
        let sample = lookup::sample(&mut tx, id, sample_version).await?;
        let drawn =
            Draw { size: CASES_MEASURED, seed: 0, spread: Spread::Random }.take(sample.0.iter().collect(), |_| None);
        let measured = &drawn[..batches::next_batch_len(&mut tx, drawn.iter().map(|case| case.content())).await?];
        let digests = measured.iter().flat_map(|case| case.content()).collect_vec();
        let contents = store::cases::contents::read(&mut tx, grant, &digests).await?;
        let mut lengths = Lengths::default();
        for case in measured {
            let source = ChatRequest::from_bytes(contents.bytes(case.source_digest)?)?;
            lengths.add(case, source, contents.shown(case.key.expected).as_deref());
        }
        Ok(Self {
            live: store::releases::heads::live_configuration(&mut tx, grant, access.env()).await?,
            requested: sample.0.iter().map(|case| case.route.clone()).collect(),
            lengths,
            catalog: store::providers::connections::catalog(&mut tx, &access.scope).await?,
            drafts,
        })
    }

    fn cost(&self, configuration: &Configuration) -> Option<NanoUsd> {
        let price = |connection, model: &str| Some(&self.catalog.get(connection).ok()?.bounds.get(model)?.price);
        self.lengths.through(configuration).cost(price)
    }

    fn with_model(&self, connection: ConnectionId, model: &str) -> Configuration {
        let changed = suggestion::with_model(&self.live, self.requested.iter().map(String::as_str), connection, model);
        self.lengths.fitted(changed, &self.catalog)
    }

    /// Lists a connection's confirmed models, and some from the catalog that cost less than what is live.
    fn models_on(&self, connection: &Connection, offered: Option<Vec<String>>, now: Timestamp) -> Vec<SuggestedModel> {
        let (calls, live_cost) = (self.lengths.through(&self.live), self.cost(&self.live));
        let is_new = |model: &str| {
            let configuration = self.with_model(connection.id, model);
            configuration != self.live && self.drafts.iter().all(|draft| draft.configuration != configuration)
        };
        let suggested = |model: &str, price: Price| {
            Some(SuggestedModel {
                connection_id: connection.id,
                connection_name: connection.name.clone(),
                model: model.to_owned(),
                is_confirmed: connection.current_bound(model, now).is_ok(),
                cost: calls.cost(|_, _| Some(&price))?,
                price,
            })
        };
        let binding = &connection.binding;
        let is_worth_offering = |model: &String| {
            let is_retiring = model_rules::shutdown_date(binding.dialect, model).is_some();
            suggestion::may_chat(model) && !is_retiring && !connection.bounds.contains_key(model)
        };
        let listed = price_list::short_prompt_prices(binding, offered, now).into_iter();
        let priced =
            listed.filter(|(model, _)| is_worth_offering(model)).filter_map(|(model, price)| suggested(&model, price));
        let cheaper = priced.filter(|model| live_cost.is_none_or(|live| model.cost < live));
        // A dated snapshot has its alias's price, and the alias sorts first.
        let distinct = cheaper.sorted_by_key(|model| model.model.len()).unique_by(|model| model.cost);
        let few = suggestion::thinned(distinct.map(|model| (model.cost, model.model)).collect()).into_iter();
        let few = few.filter(|(_, model)| is_new(model));
        let few = few.filter_map(|(_, model)| suggested(&model, price_list::look_up(binding, &model, now)?.price));
        let confirmed = connection.bounds.values().filter(|bound| is_new(&bound.model));
        confirmed.filter_map(|bound| suggested(&bound.model, bound.price.clone())).chain(few).collect()
    }
}

pub async fn list(app: &App, access: &Access, id: ComparisonId, sample_version: i64) -> Result<Suggestions> {
    let setting = Setting::read(app, access, id, sample_version).await?;
    let usable = setting
        .catalog
        .connections
        .values()
        .filter(|found| !found.archived && found.grants.contains(&Purpose::Comparison));
    // The provider's own list says which of the catalog's models this key can use. Without one, all are taken to be.
    let with_list = async |connection: Connection| {
        let offered = connections::offered_models(app, access, connection.id).await.ok();
        (connection, offered.map(|models| models.into_iter().map(|offer| offer.model).collect_vec()))
    };
    let usable = join_all(usable.cloned().map(with_list).collect_vec()).await;
    let (now, may_draft) = (app.now(), access.has(Permission::ConfigWrite));
    let suggest = move || {
        let usable = usable.into_iter().filter(|_| may_draft);
        let models = usable.flat_map(|(connection, offered)| setting.models_on(&connection, offered, now));
        let changed = setting.drafts.iter().filter(|draft| draft.configuration != setting.live);
        let drafts = changed.unique_by(|draft| draft.effective_digest);
        let drafts = drafts.map(|draft| (draft.clone(), setting.cost(&draft.configuration)));
        Suggestions {
            live_cost: setting.cost(&setting.live),
            drafts: drafts.sorted_by_key(|(_, cost)| (cost.is_none(), *cost)).collect(),
            models: models.sorted_by_key(|model| model.cost).collect(),
        }
    };
    Ok(tokio::task::spawn_blocking(suggest).await.map_err(anyhow::Error::from)?)
}

/// Saves what is live with each of these models as a draft, confirming its price where that is due. Returns the
/// drafts' revisions. Doing it twice saves and confirms nothing more.
pub async fn draft_models(
    app: &App,
    access: &Access,
    id: ComparisonId,
    sample_version: i64,
    models: &[(ConnectionId, String)],
) -> Result<Vec<i64>> {
    let setting = Setting::read(app, access, id, sample_version).await?;
    // The cases may ask for as much as the live models' limits allow.
    let live_limits = setting.live.routes.values().filter_map(|route| {
        Some(setting.catalog.get(route.connection_id).ok()?.bounds.get(&route.model)?.max_output_tokens)
    });
    let max_output_tokens = live_limits.max();
    let mut revisions = Vec::new();
    for (connection_id, model) in models {
        let configuration = setting.with_model(*connection_id, model);
        if configuration == setting.live {
            return Err(Refusal::invalid(format!("{model} is what is live already.")).at("models").into());
        }
        let connection = setting.catalog.get(*connection_id)?;
        if connection.current_bound(model, app.now()).is_err() {
            let earlier = connection.bounds.get(model);
            let bound = NewBound {
                model: model.clone(),
                family: earlier.and_then(|bound| bound.family.clone()),
                price: earlier.map(|bound| bound.price.clone()),
                max_output_tokens: earlier.map(|bound| bound.max_output_tokens).or(max_output_tokens),
                context_tokens: earlier.and_then(|bound| bound.context_tokens),
            };
            bounds::confirm(app, access, *connection_id, bound).await?;
        }
        revisions.push(match setting.drafts.iter().find(|draft| draft.configuration == configuration) {
            Some(same) => same.revision,
            None => drafts::save(app, access, NewDraft { name: Some(model.clone()), configuration }).await?.revision,
        });
    }
    Ok(revisions)
}
