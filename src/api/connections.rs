//! Connections, their grants and their models' bounds.

use serde::Deserialize;
use switchproof_domain::{id::ConnectionId, refusal::Code};
use utoipa::{IntoParams, ToSchema};

use super::framework::{
    input::{Json, Path, Query},
    operation::{self, Operation, delete, patch, post, put},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    providers::{
        bounds::{self, BoundSuggestion, NewBound},
        connection_tests::{self, ConnectionTest},
        connections::{self, ConnectionChange, ConnectionGrants, NewConnection, OfferedModel},
        views::ConnectionView,
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        operation::get("/connections", "connections.list", "connection-list")
            .about("List the workspace's connections. Grants are this environment's, and prices need `cost.read`.")
            .to(list),
        post("/connections", "connections.create", "connection")
            .created()
            .about("Add a connection to a provider. Nothing is sent to it yet.")
            .refuses(&[Code::AlreadyExists, Code::AddressNotAllowed, Code::ContentGrantRequired])
            .to(create),
        operation::get("/connections/{conn}", "connections.get", "connection").about("Read a connection.").to(get),
        patch("/connections/{conn}", "connections.update", "connection")
            .about("Change a connection. It needs `config.write` in every environment that holds a grant on it.")
            .refuses(&[Code::AlreadyExists, Code::AddressNotAllowed, Code::ContentGrantRequired, Code::ConnectionInUse])
            .to(update),
        put("/connections/{conn}/grants", "connections.grants.set", "connection")
            .about("Replace what this environment may use a connection for.")
            .refuses(&[Code::ContentGrantRequired, Code::ConnectionInUse])
            .to(set_grants),
        post("/connections/{conn}/test", "connections.test", "connection-test")
            .about("Test a model. It makes one paid call of at most 16 output tokens, or 1,024 if it may reason.")
            .refuses(&[Code::ProviderUnavailable])
            .to(test),
        operation::get("/connections/{conn}/models", "connections.models.list", "connection-model-list")
            .about("List the models that the provider offers. Asking is free.")
            .refuses(&[Code::ProviderUnavailable])
            .to(offered_models),
        operation::get("/connections/{conn}/bounds/suggestion", "connections.bounds.suggest", "bound-suggestion")
            .about("Look a model up in the built-in price catalog.")
            .to(suggest_bound),
        post("/connections/{conn}/bounds", "connections.bounds.confirm", "connection")
            .about("Confirm a model's prices and limits for 90 days. Rates are USD per million tokens.")
            .refuses(&[Code::ModelBoundRequired])
            .to(confirm_bound),
        delete("/connections/{conn}/bounds", "connections.bounds.remove", "connection")
            .about("Remove a model's prices. It can then not be compared, and its live traffic reads as unpriced.")
            .to(remove_bound),
    ]
}

type Id = Path<(ConnectionId,)>;

/// The model is not named in the path, since its name may hold slashes.
#[derive(Deserialize, ToSchema, IntoParams)]
#[serde(deny_unknown_fields)]
struct ModelName {
    model: String,
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<ConnectionView>> {
    connections::list(&app, &access, paging).await
}

async fn create(app: App, access: Access, Json(new): Json<NewConnection>) -> Result<ConnectionView> {
    connections::create(&app, &access, new).await
}

async fn get(app: App, access: Access, Path((id,)): Id) -> Result<ConnectionView> {
    connections::get(&app, &access, id).await
}

async fn update(
    app: App,
    access: Access,
    Path((id,)): Id,
    Json(change): Json<ConnectionChange>,
) -> Result<ConnectionView> {
    connections::update(&app, &access, id, change).await
}

async fn set_grants(
    app: App,
    access: Access,
    Path((id,)): Id,
    Json(body): Json<ConnectionGrants>,
) -> Result<ConnectionView> {
    connections::set_grants(&app, &access, id, body).await
}

async fn test(app: App, access: Access, Path((id,)): Id, Json(name): Json<ModelName>) -> Result<ConnectionTest> {
    connection_tests::run(&app, &access, id, &name.model).await
}

async fn offered_models(
    app: App,
    access: Access,
    Path((id,)): Id,
    Query(paging): Query<Paging>,
) -> Result<Page<OfferedModel>> {
    Ok(paging.slice(connections::offered_models(&app, &access, id).await?))
}

async fn suggest_bound(
    app: App,
    access: Access,
    Path((id,)): Id,
    Query(name): Query<ModelName>,
) -> Result<BoundSuggestion> {
    bounds::suggest(&app, &access, id, &name.model).await
}

async fn confirm_bound(app: App, access: Access, Path((id,)): Id, Json(new): Json<NewBound>) -> Result<ConnectionView> {
    bounds::confirm(&app, &access, id, new).await
}

async fn remove_bound(
    app: App,
    access: Access,
    Path((id,)): Id,
    Query(name): Query<ModelName>,
) -> Result<ConnectionView> {
    bounds::remove(&app, &access, id, &name.model).await
}
