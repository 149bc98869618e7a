//! `GET /v1/models`: the names that an application can send as `model`.

use std::{collections::BTreeSet, sync::Arc};

use axum::{
    Json,
    extract::{FromRequestParts, Path},
    http::request::Parts,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use switchproof_domain::{
    providers::wire::Format,
    refusal::{Code, Refusal},
    releases::configuration::{ANY_ROUTE, Route},
};

use super::{
    failure::Failure,
    operation::{caller_format, runtime_key},
};
use crate::app::{
    App,
    traffic::serving::{self, LiveEnvironment},
};

/// The environment of the request's runtime key, and the shape that its client expects.
pub struct Caller {
    live: Arc<LiveEnvironment>,
    format: Format,
}

impl FromRequestParts<App> for Caller {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, app: &App) -> Result<Self, Response> {
        let format = caller_format(&request.uri, &request.headers);
        let live = serving::authenticate(app, runtime_key(&request.headers)).await;
        Ok(Self { live: live.map_err(|refusal| Failure::from(refusal).respond(format))?, format })
    }
}

/// The `*` route goes by its model's name.
pub async fn list(Caller { live, format }: Caller) -> Json<Value> {
    let routes = live.release.iter().flat_map(|release| &release.configuration.routes);
    let name = |(name, route): (&String, &Route)| if name == ANY_ROUTE { route.model.clone() } else { name.clone() };
    let names: BTreeSet<_> = routes.map(name).collect();
    let data: Value = names.iter().map(|name| describe(name, format)).collect();
    Json(match format {
        Format::Messages => {
            json!({ "data": data, "has_more": false, "first_id": names.first(), "last_id": names.last() })
        }
        Format::ChatCompletions | Format::Responses => json!({ "object": "list", "data": data }),
    })
}

pub async fn one(Caller { live, format }: Caller, Path(name): Path<String>) -> Response {
    match live
        .release()
        .and_then(|release| release.configuration.route(&name).ok_or(Refusal::from(Code::RouteNotFound)))
    {
        Ok(_) => Json(describe(&name, format)).into_response(),
        Err(refusal) => Failure::from(refusal).respond(format),
    }
}

fn describe(name: &str, format: Format) -> Value {
    match format {
        Format::Messages => json!({
            "id": name, "type": "model", "display_name": name, "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active",
        }),
        Format::ChatCompletions | Format::Responses => {
            json!({ "id": name, "object": "model", "created": 0, "owned_by": "switchproof" })
        }
    }
}
