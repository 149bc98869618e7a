//! One node: its routes, its background work and its shutdown.

mod threads;

use std::time::Instant;

use axum::{
    Router,
    extract::{MatchedPath, Request},
    http::HeaderValue,
    middleware::{self, Next},
    response::Response,
    routing::get,
};
use tokio::{net::TcpListener, runtime::Handle};
use tower::Layer;
use tracing::{Instrument, Span};

use self::threads::Threads;
use crate::{api, app::App, gateway, inbound, portal, system, workers::Workers};

/// Returns every route but the gateway's.
pub fn router(app: &App) -> Router {
    let routes = Router::new().route("/healthz", get("ok\n")).route("/metrics", get(api::metrics::scrape));
    let routes = routes.merge(api::router(app));
    let routes = if app.settings.gateway_only { routes } else { routes.merge(portal::router(app)) };
    routes.layer(middleware::from_fn(identify)).with_state(app.clone())
}

/// Gives the request its id, and logs it by its route: the path itself can hold a one-time token.
async fn identify(request: Request, next: Next) -> Response {
    let id = system::request_id();
    let started = Instant::now();
    let header = HeaderValue::from_str(&id).expect("a request id is ASCII");
    let method = request.method().clone();
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    let span = || tracing::error_span!("request", id);
    // Live traffic logs nothing on its way, so it need not pay for a span.
    let is_live = route.starts_with("/v1/");
    let answering = system::with_request_id(id.clone(), next.run(inbound::lingering(request)));
    let mut response = answering.instrument(if is_live { Span::none() } else { span() }).await;
    response.headers_mut().insert("x-request-id", header);
    let (status, millis) = (response.status().as_u16(), started.elapsed().as_millis());
    // Reads are many and change nothing, and live traffic has its records.
    if status < 400 && (method.is_safe() || is_live) {
        tracing::debug!(parent: &span(), %method, route, status, millis, "answered");
    } else {
        tracing::info!(parent: &span(), %method, route, status, millis, "answered");
    }
    response
}

/// Serves until `app.stopping` is cancelled, then lets everything in flight finish.
pub async fn run(app: App, listener: TcpListener) -> anyhow::Result<()> {
    let workers = Workers::start(&app).await?;
    let other_routes = middleware::from_fn_with_state(Handle::current(), threads::hand_over).layer(router(&app));
    let all_routes = || {
        let live_routes = gateway::router(&app).layer(middleware::from_fn(identify));
        live_routes.fallback_service(other_routes.clone())
    };
    // The threads are kept to the end, since a stream whose client has left may still be waiting for its usage.
    let threads = Threads::start()?;
    threads.serve(listener, all_routes, &app.stopping).await?;

    let finished = workers.finish().await;
    app.close().await;
    finished
}
