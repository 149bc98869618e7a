//! Model bounds: a model's prices and limits on a connection, as a person confirmed them.

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    id::ConnectionId,
    money::pricing::Price,
    providers::{
        connection::{Binding, DEFAULT_OUTPUT_LIMIT, ModelBound},
        family,
    },
    refusal::{Code, Refusal},
    team::{audit::AuditAction, permission::Permission},
    text,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{
    connections::{finish, lock, require_authority},
    views::ConnectionView,
};
use crate::{
    app::{Access, App, Result},
    provider::price_list,
    store::providers::connections,
};

#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBound {
    pub model: String,
    /// It defaults to the model's own family, if that is well known.
    pub family: Option<String>,
    /// It defaults to the catalog's list price, and the context window comes with it.
    pub price: Option<Price>,
    /// It defaults to 4,096.
    pub max_output_tokens: Option<i64>,
    /// It is needed only to compare cases that hold images or files.
    pub context_tokens: Option<i64>,
}

/// Says what the built-in catalog knows of a model, for a person to check against their provider's price page.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct BoundSuggestion {
    pub model: String,
    pub family: Option<String>,
    /// It is null where the catalog has none.
    pub price: Option<Price>,
    /// The provider charges by the hour of day, and `price` holds its dearest rates.
    pub varies_by_hour: bool,
    /// The provider has announced other prices from this time on, so a bound confirmed now expires then.
    pub price_changes_at: Option<Timestamp>,
    pub max_output_tokens: i64,
    pub context_tokens: Option<i64>,
}

pub async fn suggest(app: &App, access: &Access, id: ConnectionId, model: &str) -> Result<BoundSuggestion> {
    access.require(Permission::MetadataRead)?;
    access.require(Permission::CostRead)?;
    let model = text::name("model", model)?;
    let listing = ask_catalog(app, access, id, &model, price_list::look_up).await?;
    let price_changes_at = ask_catalog(app, access, id, &model, price_list::next_change).await?;
    Ok(BoundSuggestion {
        family: family::declared_or_known(&model, None)?,
        model,
        price_changes_at,
        varies_by_hour: listing.as_ref().is_some_and(|listing| listing.varies_by_hour),
        max_output_tokens: DEFAULT_OUTPUT_LIMIT,
        context_tokens: listing.as_ref().and_then(|listing| listing.context_tokens),
        price: listing.map(|listing| listing.price),
    })
}

/// Confirms a model's prices and limits for 90 days, or until a known change of price, replacing any earlier bound.
pub async fn confirm(app: &App, access: &Access, id: ConnectionId, new: NewBound) -> Result<ConnectionView> {
    access.require(Permission::ConfigWrite)?;
    let model = text::name("model", &new.model)?;
    let (price, context_tokens) = match new.price {
        Some(price) => (price, new.context_tokens),
        None => {
            let detail = format!("The catalog has no price for {model}. Enter its rates: 0 if it runs for free.");
            let unlisted = Refusal::new(Code::ModelBoundRequired, detail).at("price");
            let listing = ask_catalog(app, access, id, &model, price_list::look_up).await?.ok_or(unlisted)?;
            (listing.price, new.context_tokens.or(listing.context_tokens))
        }
    };
    let bound = ModelBound {
        connection_id: id,
        family: family::declared_or_known(&model, new.family.as_deref())?,
        price_changes_at: ask_catalog(app, access, id, &model, price_list::next_change).await?,
        model,
        price,
        max_output_tokens: new.max_output_tokens.unwrap_or(DEFAULT_OUTPUT_LIMIT),
        context_tokens,
        confirmed_at: app.now(),
    };
    bound.validate()?;
    let (mut tx, catalog) = lock(app, access).await?;
    let mut connection = catalog.get(id)?.clone();
    require_authority(&mut tx, access, &connection).await?;
    connections::save_bound(&mut tx, &bound, &access.name).await?;
    let summary = format!("Confirmed the prices and limits of {} on “{}”", bound.model, connection.name);
    connection.bounds.insert(bound.model.clone(), bound);
    finish(app, access, tx, &connection, AuditAction::BoundConfirmed, summary).await
}

/// Afterwards the model cannot be compared, and its live traffic reads as unpriced. Finished runs keep their prices.
pub async fn remove(app: &App, access: &Access, id: ConnectionId, model: &str) -> Result<ConnectionView> {
    let (mut tx, catalog) = lock(app, access).await?;
    let mut connection = catalog.get(id)?.clone();
    require_authority(&mut tx, access, &connection).await?;
    connection.bounds.remove(model).ok_or_else(|| Refusal::not_found("model").at("model"))?;
    connections::delete_bound(&mut tx, id, model).await?;
    let summary = format!("Removed the prices of {model} from “{}”", connection.name);
    finish(app, access, tx, &connection, AuditAction::ConnectionChanged, summary).await
}

async fn ask_catalog<T: Send + 'static>(
    app: &App,
    access: &Access,
    id: ConnectionId,
    model: &str,
    question: fn(&Binding, &str, Timestamp) -> T,
) -> Result<T> {
    let catalog = connections::catalog(&mut app.db.read().await?, &access.scope).await?;
    let (binding, model, now) = (catalog.get(id)?.binding.clone(), model.to_owned(), app.now());
    let lookup = tokio::task::spawn_blocking(move || question(&binding, &model, now));
    Ok(lookup.await.map_err(anyhow::Error::from)?)
}
