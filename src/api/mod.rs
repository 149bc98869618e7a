//! The JSON API. One list of operations yields both the routes and `/openapi.json`.
//!
//! # Adding an operation
//!
//! A handler is a plain function that returns what `app` returned. Its signature is its documentation: the path
//! parameters, query, body and answer in the OpenAPI document are read from its types.
//!
//! ```ignore
//! pub fn operations() -> Vec<Operation> {
//!     vec![
//!         // Method and path under the environment, operation id after `customer.`, the envelope's `kind`.
//!         post("/widgets/{widget}/parts", "widgets.parts.create", "widget-part")
//!             .created()
//!             .about("Add a part. Sentences after the first become the description.")
//!             .refuses(&[Code::AlreadyExists])
//!             .to(add_part),
//!     ]
//! }
//!
//! async fn add_part(app: App, access: Access, Path((id,)): Path<(WidgetId,)>, Json(new): Json<NewPart>) -> Result<Part> {
//!     widgets::add_part(&app, &access, id, new).await
//! }
//! ```
//!
//! Then name the module in [`operations`]. After `App` and `Access`, a handler takes up to three of the inputs in
//! [`framework::input`]. It returns any `Serialize + ToSchema` type, which goes into the envelope, or a
//! [`reply::Download`].
//!
//! The caller, the five scope ids, unknown query parameters, size limits and duplicate JSON members are checked
//! before a handler runs. Give each request type `#[serde(deny_unknown_fields)]`, and each type a schema name of
//! its own (`#[schema(as = …)]`). Add the operation's row to `tests/suite/permissions/routes.txt`.

mod archive;
mod budget;
mod cases;
mod connections;
pub mod framework;
mod identity;
pub mod metrics;
mod privacy;
pub mod reference;
mod releases;
pub mod results;
mod runs;
mod scorers;
pub mod team;
mod traffic;
mod webhooks;

use std::sync::LazyLock;

use axum::{
    Router,
    http::header::CONTENT_TYPE,
    middleware::map_request,
    response::Response,
    routing::{any, get},
};
use switchproof_domain::{
    refusal::{Code, Refusal},
    text::to_json,
};
use tower_http::csrf::CsrfLayer;
use utoipa::openapi::OpenApi;

pub use self::framework::address::{ROOT, SCOPE, fill_scope};
use self::framework::{caller, document, operation::Operation, reply};
use crate::{app::App, cookie};

const ANY_PATH: &str = "/portal/api/{*rest}";

static DOCUMENT: LazyLock<String> = LazyLock::new(|| to_json(&openapi()));

pub fn operations() -> Vec<Operation> {
    let groups = [
        identity::operations,
        runs::comparisons::operations,
        runs::operations,
        runs::shortlists::operations,
        runs::launches::operations,
        results::operations,
        results::blind::operations,
        results::asking_again::operations,
        results::exports::operations,
        scorers::operations,
        releases::drafts::operations,
        runs::trials::operations,
        releases::operations,
        releases::rollouts::operations,
        budget::operations,
        cases::operations,
        cases::content_objects::operations,
        cases::datasets::operations,
        runs::definitions::operations,
        connections::operations,
        traffic::insights::operations,
        traffic::captures::operations,
        privacy::operations,
        webhooks::operations,
        archive::operations,
        team::members::operations,
        team::keys::operations,
        team::settings::operations,
        team::audit::operations,
    ];
    groups.into_iter().flat_map(|group| group()).collect()
}

pub fn openapi() -> OpenApi {
    let mut document = document::frame();
    for (schemas, paths) in operations().iter().map(Operation::document) {
        document.paths.merge(paths);
        document.components.get_or_insert_default().schemas.extend(schemas);
    }
    document
}

pub fn router(app: &App) -> Router<App> {
    if app.settings.gateway_only {
        return Router::new().route(ANY_PATH, any(async || reply::problem(Code::ComparisonsNotEnabled.into())));
    }
    let routes = operations().into_iter().fold(Router::new(), |routes, operation| operation.add_to(routes));
    let same_origin = CsrfLayer::new().with_rejection_response(|_| reply::problem(Code::CrossOriginRequest.into()));
    routes
        .layer((map_request(caller::exempt_keys_from_origin_check), same_origin, cookie::layer(app)))
        .route("/openapi.json", get(async || ([(CONTENT_TYPE, "application/json")], DOCUMENT.as_str())))
        .method_not_allowed_fallback(async || reply::problem(Code::MethodNotAllowed.into()))
        .route(ANY_PATH, any(unknown_path))
}

async fn unknown_path() -> Response {
    reply::problem(Refusal::new(Code::NotFound, "No operation has this path. /openapi.json lists them all."))
}
