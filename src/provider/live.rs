//! The calls that only live traffic makes: they carry some of their client's headers, or go to another path.

use std::time::Duration;

use reqwest::{Request, Response, header::HeaderMap};
use switchproof_domain::providers::{
    call::CallError,
    wire::{Format, WireRequest},
};

use super::{Endpoint, Providers, not_allowed};

impl Providers {
    /// Sends a chat with these headers too, and returns as soon as the reply's headers are in.
    pub async fn forward(
        &self,
        endpoint: &Endpoint,
        request: WireRequest,
        headers: HeaderMap,
        timeout: Duration,
    ) -> Result<Response, CallError> {
        self.execute(endpoint, with_headers(endpoint.post(request.format, request.body, timeout), &headers)).await
    }

    /// Sends to a path under the connection's base URL.
    pub async fn post(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: Vec<u8>,
        headers: HeaderMap,
        timeout: Duration,
    ) -> Result<Response, CallError> {
        let mut request = endpoint.post(Format::ChatCompletions, body, timeout);
        *request.url_mut() = endpoint.url(path).map_err(not_allowed)?;
        self.execute(endpoint, with_headers(request, &headers)).await
    }
}

/// A client's betas join the connection's own. Any other header takes the place of ours.
fn with_headers(mut request: Request, headers: &HeaderMap) -> Request {
    for (name, value) in headers {
        if name == "anthropic-beta" {
            request.headers_mut().append(name, value.clone());
        } else {
            request.headers_mut().insert(name, value.clone());
        }
    }
    request
}
