//! A request, taken apart for the caller's check and a handler's inputs.

use std::str::FromStr;

use axum::{
    RequestPartsExt,
    body::Body,
    extract::{RawPathParams, Request},
    http::request::Parts,
};
use bytes::Bytes;
use switchproof_domain::{
    limits::Limit,
    refusal::{Code, Refusal},
};

use crate::inbound;

pub struct Incoming {
    pub parts: Parts,
    pub(super) body: Body,
    /// The values of the path's parameters in order, the scope's first.
    segments: Vec<String>,
    pub not_found: Code,
}

impl Incoming {
    pub async fn new(request: Request, not_found: Code) -> Self {
        let (mut parts, body) = request.into_parts();
        // A path that is not UTF-8 has no parameters, and so names nothing.
        let params = parts.extract::<RawPathParams>().await.ok();
        let segments = params.iter().flatten().map(|(_, value)| value.to_owned()).collect();
        Self { parts, body, segments, not_found }
    }

    /// A malformed id answers like one that nobody created.
    pub fn segment<T: FromStr>(&self, index: usize) -> Result<T, Refusal> {
        self.segments.get(index).and_then(|text| text.parse().ok()).ok_or_else(|| self.not_found.into())
    }

    pub fn query(&self) -> &str {
        self.parts.uri.query().unwrap_or_default()
    }

    pub(super) async fn body(&mut self, limit: Limit) -> Result<Bytes, Refusal> {
        inbound::body(std::mem::take(&mut self.body), limit).await
    }
}
