//! One node: its routes, its background work and its shutdown.

mod threads;

use std::time::{Duration, Instant};

use anyhow::Context;
use axum::{
    Router,
    extract::{MatchedPath, Request},
    http::HeaderValue,
    middleware::{self, Next},
    response::Response,
    routing::get,
};
use tokio::{net::TcpListener, runtime::Handle, time::timeout};
use tower::Layer;
use tracing::{Instrument, Span};

use self::threads::Threads;
use crate::{
    api,
    app::{
        App,
        traffic::{captures, metering, serving},
    },
    gateway, inbound, portal, system, workers,
};

/// How long a stopping node waits for a database that is away.
const LAST_FLUSH: Duration = Duration::from_secs(30);

/// Everything but the gateway.
pub fn router(app: &App) -> Router {
    let routes = Router::new().route("/healthz", get("ok\n")).route("/metrics", get(api::metrics::scrape));
    let routes = routes.merge(api::router(app));
    let routes = if app.settings.gateway_only { routes } else { routes.merge(portal::router(app)) };
    routes.layer(middleware::from_fn(identify)).with_state(app.clone())
}

/// Gives the request its id, and logs it by its route: the path itself can hold a one-time token.
async fn identify(request: Request, next: Next) -> Response {
    let (id, started) = (system::request_id(), Instant::now());
    let header = HeaderValue::from_str(&id).expect("a request id is ASCII");
    let (method, route) = (request.method().clone(), request.extensions().get::<MatchedPath>().cloned());
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    // Live traffic logs nothing on its way, so it need not pay for a span.
    let (span, is_live) = (|| tracing::error_span!("request", id), route.starts_with("/v1/"));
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
    serving::join(&app).await?;
    if !app.settings.gateway_only {
        workers::runs::spawn(&app);
    }
    let upkeep = tokio::spawn(keep_up(app.clone()));
    let rest = middleware::from_fn_with_state(Handle::current(), threads::hand_over).layer(router(&app));
    let whole = || gateway::router(&app).layer(middleware::from_fn(identify)).fallback_service(rest.clone());
    // Kept to the end, since a stream whose client has left may still be waiting for its usage.
    let threads = Threads::start()?;
    threads.serve(listener, whole, &app.stopping).await?;

    app.tasks.close();
    app.tasks.wait().await;
    upkeep.abort();
    let flushed = timeout(LAST_FLUSH, metering::flush_patiently(&app)).await;
    if flushed.is_ok()
        && let Err(error) = serving::leave(&app).await
    {
        tracing::warn!(%error, "cannot sign this node off");
    }
    app.close().await;
    flushed.context("the database stayed away, so this node's last traffic records are lost")
}

/// Outlasts `app.stopping`, since requests that are still finishing leave records too.
async fn keep_up(app: App) {
    tokio::join!(serving::follow(&app), metering::keep_flushing(&app), captures::keep_sweeping(&app));
}
