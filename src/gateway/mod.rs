//! Live traffic, in OpenAI's API. Nothing on this path touches the database.

mod chat;
mod compressed;
mod failure;
mod pending_record;
mod stream;

use std::{collections::BTreeSet, sync::Arc};

use axum::{
    Json, Router,
    extract::{FromRequestParts, Path, Request},
    http::request::Parts,
    routing::{any, get, post},
};
use serde_json::{Value, json};
use switchproof_domain::{
    refusal::{Code, Refusal},
    releases::configuration::{ANY_ROUTE, Route},
};

use self::failure::Failure;
pub use self::{chat::Gateway, failure::RETRY_AFTER_BUSY};
use crate::{
    app::{
        App,
        traffic::serving::{self, LiveEnvironment},
    },
    inbound,
};

pub const CHAT_PATH: &str = "/v1/chat/completions";

pub fn router(app: &App) -> Router {
    let gateway = Gateway::new(app);
    let complete = move |request: Request| async move { gateway.complete(request).await };
    Router::new()
        .route(CHAT_PATH, post(complete))
        .route("/v1/models", get(models))
        .route("/v1/models/{*name}", get(model))
        .method_not_allowed_fallback(async || Failure::from(Refusal::from(Code::MethodNotAllowed)))
        .route("/v1/{*rest}", any(unknown_path))
        .with_state(app.clone())
}

/// The environment of the request's runtime key.
struct KeyEnvironment(Arc<LiveEnvironment>);

impl FromRequestParts<App> for KeyEnvironment {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Failure> {
        Ok(Self(serving::authenticate(app, inbound::bearer(&request.headers)).await?))
    }
}

/// Lists the names that an application can send as `model`. The `*` route goes by its model's.
async fn models(KeyEnvironment(live): KeyEnvironment) -> Json<Value> {
    let routes = live.release.iter().flat_map(|release| &release.configuration.routes);
    let name = |(name, route): (&String, &Route)| if name == ANY_ROUTE { route.model.clone() } else { name.clone() };
    let names: BTreeSet<_> = routes.map(name).collect();
    Json(json!({ "object": "list", "data": names.iter().map(|name| describe(name)).collect::<Value>() }))
}

async fn model(KeyEnvironment(live): KeyEnvironment, Path(name): Path<String>) -> Result<Json<Value>, Failure> {
    live.release()?.configuration.route(&name).ok_or(Refusal::from(Code::RouteNotFound))?;
    Ok(Json(describe(&name)))
}

fn describe(name: &str) -> Value {
    json!({ "id": name, "object": "model", "created": 0, "owned_by": "switchproof" })
}

async fn unknown_path() -> Failure {
    Refusal::new(Code::NotFound, "The gateway serves /v1/chat/completions and /v1/models.").into()
}
