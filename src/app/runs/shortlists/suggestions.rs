//! What could go on a shortlist: saved drafts, and cheaper models on the connections that exist.

use std::collections::BTreeSet;

use itertools::Itertools;
use switchproof_domain::{
    cases::sampling::{Draw, Spread},
    id::{ComparisonId, ConnectionId},
    money::NanoUsd,
    providers::{catalog::Catalog, chat::ChatRequest, connection::Purpose},
    refusal::Refusal,
    releases::configuration::Configuration,
    runs::shortlists::suggestion::{self, Lengths},
    team::permission::Permission,
};

use crate::{
    app::{
        Access, App, Paging, Result,
        preparation::{
            self, NamedModel,
            models::PricedModel,
            offers::{Offer, Offers},
        },
        releases::drafts::{self, Draft},
        runs::lookup,
    },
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
    pub models: Vec<(Offer, NanoUsd)>,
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
            let expected = contents.shown(case.key.expected);
            lengths.add(&case.route, source, case.served.as_ref(), expected.as_deref().or(case.key.label()));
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

    fn is_new(&self, offer: &Offer) -> bool {
        let configuration = self.with_model(offer.connection_id, &offer.model);
        configuration != self.live && self.drafts.iter().all(|draft| draft.configuration != configuration)
    }
}

pub async fn list(app: &App, access: &Access, id: ComparisonId, sample_version: i64) -> Result<Suggestions> {
    let setting = Setting::read(app, access, id, sample_version).await?;
    let offers = if access.has(Permission::ConfigWrite) { Offers::read(app, access).await? } else { Offers::default() };
    let suggest = move || {
        let (calls, live_cost) = (setting.lengths.through(&setting.live), setting.cost(&setting.live));
        let (likeliest, _) = offers.candidates(&calls, live_cost);
        let new = likeliest.into_iter().filter(|(offer, _)| setting.is_new(offer));
        let changed = setting.drafts.iter().filter(|draft| draft.configuration != setting.live);
        let drafts = changed.unique_by(|draft| draft.effective_digest);
        let drafts = drafts.map(|draft| (draft.clone(), setting.cost(&draft.configuration)));
        Suggestions {
            live_cost,
            drafts: drafts.sorted_by_key(|(_, cost)| (cost.is_none(), *cost)).collect(),
            models: new.filter_map(|(offer, cost)| Some((offer, cost?))).collect(),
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
    let output_limit = live_limits.max().unwrap_or(0);
    let mut revisions = Vec::new();
    for (connection_id, model) in models {
        let configuration = setting.with_model(*connection_id, model);
        if configuration == setting.live {
            return Err(Refusal::invalid(format!("{model} is what is live already.")).at("models").into());
        }
        let connection = setting.catalog.get(*connection_id)?;
        connection.require_grant(Purpose::Comparison)?;
        if connection.current_bound(model, app.now()).is_err() {
            let named = NamedModel::on(*connection_id, model);
            PricedModel::find(app, connection, &named, output_limit).await?.confirm(app, access).await?;
        }
        revisions.push(preparation::draft_of(app, access, model, configuration).await?);
    }
    Ok(revisions)
}
