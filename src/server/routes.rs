//! Which handler answers a request, and the limits that all but live traffic share.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{ConnectInfo, Request, State},
    http::{HeaderValue, Method, StatusCode, header::RETRY_AFTER},
    middleware::{self, Next},
    response::Response,
    routing::get,
};
use switchproof_domain::limits;
use tokio::runtime::Handle;
use tower::{Layer, ServiceExt};

use super::{request_log, threads};
use crate::{
    api,
    app::{App, health},
    gateway::{self, Gateway, Operation},
    inbound, portal,
};

/// The handlers under these paths find out who is calling, and set their own limits by that.
const SIGNED_IN_PATHS: [&str; 2] = ["/e/", api::ROOT];

/// Returns every route but the gateway's.
pub fn router(app: &App) -> Router {
    let mut routes = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(api::metrics::scrape))
        .merge(api::router(app));
    if !app.settings.gateway_only {
        routes = routes.merge(portal::router(app));
    }
    let layers = (middleware::from_fn(request_log::middleware), middleware::from_fn_with_state(app.clone(), limit));
    routes.layer(layers).with_state(app.clone())
}

async fn readiness(State(app): State<App>) -> (StatusCode, String) {
    match health::why_not_ready(&app) {
        None => (StatusCode::OK, "ready\n".to_owned()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

/// Counts the request's body against the node's memory for as long as its handler works on it.
async fn limit(State(app): State<App>, request: Request, next: Next) -> Response {
    let is_signed_in = SIGNED_IN_PATHS.iter().any(|start| request.uri().path().starts_with(start));
    let limit = (!is_signed_in).then_some(limits::SIGN_IN_FORM);
    let claim = Arc::new(app.portal_memory.empty_claim());
    let patience = app.settings.limits.client_patience;
    let request = request.map(|body| inbound::guarded(body, limit, claim.clone(), patience));
    let mut response = next.run(request).await;
    drop(claim);
    if response.status() == StatusCode::SERVICE_UNAVAILABLE {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(gateway::RETRY_AFTER_BUSY.as_secs()));
    }
    response
}

/// All of a node's routes, as one connection thread holds them.
pub struct ThreadRoutes {
    gateway: Gateway,
    router: Router,
}

impl ThreadRoutes {
    /// `other_routes` are answered on the runtime that calls this.
    pub fn new(app: &App, other_routes: Router) -> Self {
        let other_routes = middleware::from_fn_with_state(Handle::current(), threads::hand_over).layer(other_routes);
        let live_routes = gateway::router(app).layer(middleware::from_fn(request_log::middleware));
        Self { gateway: Gateway::new(app), router: live_routes.fallback_service(other_routes) }
    }

    pub async fn answer(&self, mut request: Request, peer: SocketAddr) -> Response {
        // Nearly all requests are these. The router would reach the same handler, through many boxes and clones.
        if request.method() == Method::POST
            && let Some(&(path, operation)) = Operation::BY_PATH.iter().find(|(path, _)| *path == request.uri().path())
        {
            return request_log::answer_and_log(path, request, |request| self.gateway.answer(operation, request)).await;
        }
        request.extensions_mut().insert(ConnectInfo(peer));
        let Ok(response) = self.router.clone().oneshot(request).await;
        response
    }
}
