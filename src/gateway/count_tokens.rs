//! `POST /v1/messages/count_tokens`: the size of a request as its route would send it.

use axum::{http::HeaderValue, response::Response};
use serde_json::json;
use switchproof_domain::{
    providers::{
        chat::ChatRequest,
        wire::{self, Format, Use},
    },
    releases::configuration::ANY_ROUTE,
    traffic::token_count,
};

use super::{
    chat::anthropic_headers,
    exchange::{Exchange, WHOLE_TIMEOUT},
    failure::Failure,
    operation::json_response,
};

pub async fn serve(exchange: &Exchange<'_>, body: &[u8]) -> Result<Response, Failure> {
    let Exchange { app, providers, live, headers } = exchange;
    let request = ChatRequest::read(Format::Messages, body)?;
    let target = live.targets(request.model().unwrap_or(ANY_ROUTE))?.remove(0);
    let connection = live.granted(&target)?;
    let resolved = target.resolve(request)?;
    if wire::format_for(&connection.binding, &resolved.request) != Format::Messages {
        let mut response =
            json_response(json!({ "input_tokens": token_count::estimate(&resolved.request) }).to_string());
        response.headers_mut().insert("x-switchproof-estimated", HeaderValue::from_static("true"));
        return Ok(response);
    }

    let endpoint = live.endpoint(app, connection)?;
    let body = token_count::request(&wire::prepare(&connection.binding, resolved.request, Use::Live)?);
    let headers = anthropic_headers(headers, resolved.route);
    let response = providers.post(&endpoint, "/messages/count_tokens", body, headers, WHOLE_TIMEOUT).await?;
    let reply = endpoint.read(response).await?;
    Failure::require_success(&endpoint, &reply)?;
    Ok(json_response(reply.body))
}
