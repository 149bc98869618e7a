//! Gives each request its id, and logs it by its route: the path itself can hold a one-time token.

use std::time::Instant;

use axum::{
    extract::{MatchedPath, Request},
    http::HeaderValue,
    middleware::Next,
    response::Response,
};
use tracing::{Instrument, Span};

use crate::{inbound, system};

pub async fn middleware(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let route = route.as_ref().map_or("unknown", MatchedPath::as_str);
    answer_and_log(route, request, |request| next.run(request)).await
}

pub async fn answer_and_log<Answer: Future<Output = Response>>(
    route: &str,
    request: Request,
    answer: impl FnOnce(Request) -> Answer,
) -> Response {
    let id = system::request_id();
    let id_header = HeaderValue::from_str(&id).expect("a request id is ASCII");
    let span = || tracing::error_span!("request", id = id_header.to_str().unwrap_or_default());
    let method = request.method().clone();
    let started = Instant::now();
    // Live traffic logs nothing on its way, so it need not pay for a span.
    let is_live = route.starts_with("/v1/");
    let answering = system::with_request_id(id, answer(inbound::lingering(request)));
    let mut response = answering.instrument(if is_live { Span::none() } else { span() }).await;

    let status = response.status().as_u16();
    // Reads are many and change nothing, and live traffic has its records.
    if status < 400 && (method.is_safe() || is_live) {
        tracing::debug!(parent: &span(), %method, route, status, millis = started.elapsed().as_millis(), "answered");
    } else {
        tracing::info!(parent: &span(), %method, route, status, millis = started.elapsed().as_millis(), "answered");
    }
    response.headers_mut().insert("x-request-id", id_header);
    response
}
