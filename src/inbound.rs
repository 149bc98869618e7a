//! Reading what a request carries.

use std::{
    error::Error,
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, BodyDataStream, HttpBody, to_bytes},
    extract::Request,
    http::{HeaderMap, header::AUTHORIZATION},
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http_body_util::LengthLimitError;
use switchproof_domain::{
    limits::Limit,
    refusal::{Code, Refusal},
};
use tokio::time::timeout;

/// A body up to this size fits in the socket's buffers, so its sender is never kept waiting.
const BUFFERED_BYTES: u64 = 64 * 1024;
const LINGER: Duration = Duration::from_secs(10);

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

/// Many clients send a whole body before they read the answer. If we hung up on one that is refused early, they would
/// see a broken connection and not the refusal, so what nobody reads of it is taken and dropped for a while.
pub fn lingering(request: Request) -> Request {
    if request.body().size_hint().upper().is_some_and(|bytes| bytes <= BUFFERED_BYTES) {
        return request;
    }
    request.map(|body| Body::from_stream(Lingering(body.into_data_stream())))
}

struct Lingering(BodyDataStream);

impl Stream for Lingering {
    type Item = Result<Bytes, axum::Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        let mut unread = std::mem::replace(&mut self.0, Body::empty().into_data_stream());
        tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = unread.next().await {} }));
    }
}
