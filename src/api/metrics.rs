//! `/metrics`, for Prometheus. A node that only serves live traffic answers it too.

use axum::{
    extract::State,
    http::{header::CONTENT_TYPE, request::Parts},
    response::{IntoResponse, Response},
};

use super::framework::{caller, reply};
use crate::app::{App, Result, health};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub async fn scrape(State(app): State<App>, request: Parts) -> Response {
    match read(&app, &request).await {
        Ok(text) => ([(CONTENT_TYPE, OPEN_METRICS)], text).into_response(),
        Err(error) => reply::problem(error.into_refusal()),
    }
}

async fn read(app: &App, request: &Parts) -> Result<String> {
    health::metrics(app, caller::key(request)?).await
}
