//! What the API and the gateway both read from a request.

use std::error::Error;

use axum::{
    body::{Body, to_bytes},
    http::{HeaderMap, header::AUTHORIZATION},
};
use bytes::Bytes;
use http_body_util::LengthLimitError;
use switchproof_domain::{
    limits::Limit,
    refusal::{Code, Refusal},
};

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

pub async fn body(body: Body, limit: Limit) -> Result<Bytes, Refusal> {
    to_bytes(body, limit.bytes).await.map_err(|error| match error.source() {
        Some(cause) if cause.is::<LengthLimitError>() => limit.refusal(),
        _ => Code::MalformedRequest.into(),
    })
}
