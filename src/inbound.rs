//! Reading what a request carries, within a deadline, a limit and a memory budget.

use std::{
    borrow::Borrow,
    error::Error,
    iter,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, HttpBody, to_bytes},
    extract::Request,
    http::{
        HeaderMap,
        header::{AUTHORIZATION, CONTENT_LENGTH},
    },
};
use bytes::Bytes;
use futures_util::{FutureExt, stream};
use http_body_util::{BodyExt, LengthLimitError};
use hyper::body::{Frame, SizeHint};
use switchproof_domain::{
    limits::{self, Limit},
    refusal::{Code, Refusal},
};
use tokio::time::{Instant, timeout, timeout_at};

use crate::memory::MemoryClaim;

/// A body up to this size fits in the socket's buffers, so its sender is never kept waiting.
const BUFFERED_BYTES: u64 = 64 * 1024;
const LINGER: Duration = Duration::from_secs(10);
/// A body this small takes no more memory than its connection does, so it is never refused for want of room.
const UNCOUNTED_BYTES: usize = 16 * 1024;
/// A client that keeps sending more slowly than this runs out of time.
const SLOWEST_BYTES_PER_SECOND: f64 = 8.0 * 1024.0;

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| secret.trim())
}

/// Reads a body that has been through [`guarded`].
pub async fn body(body: Body, limit: Limit) -> Result<Bytes, Refusal> {
    to_bytes(body, limit.bytes).await.map_err(|error| refusal_behind(&error, limit))
}

/// Refuses a body by the length that it announces, before any of it is read.
pub fn check_announced(headers: &HeaderMap, limit: Limit) -> Result<(), Refusal> {
    let announced = headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    limit.check(announced.unwrap_or(0))
}

/// Says why a body of at most `limit` could not be read, whichever extractor reported it.
pub fn refusal_behind(error: &(dyn Error + 'static), limit: Limit) -> Refusal {
    for cause in iter::successors(Some(error), |&error| error.source()) {
        if let Some(refusal) = cause.downcast_ref::<Refusal>() {
            return refusal.clone();
        }
        if cause.is::<LengthLimitError>() {
            return limit.refusal();
        }
    }
    Code::MalformedRequest.into()
}

/// Makes a body keep to its deadline and count against `claim`, whoever goes on to read it.
pub fn guarded(body: Body, limit: Option<Limit>, claim: Arc<MemoryClaim>, patience: Duration) -> Body {
    if body.is_end_stream() {
        return body;
    }
    let reader = BodyReader::new(body, limit, claim, patience);
    Body::from_stream(stream::try_unfold(reader, |mut reader| async move {
        Ok::<_, Refusal>(reader.next_chunk().await?.map(|chunk| (chunk, reader)))
    }))
}

/// Reads a live request's body. One that announces too great a length is refused before any of it is read.
pub async fn live_body(body: Body, limit: Limit, claim: &MemoryClaim, patience: Duration) -> Result<Bytes, Refusal> {
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut reader = BodyReader::new(body, Some(limit), claim, patience);
    reader.make_room_for(announced)?;
    let mut whole = Vec::new();
    while let Some(chunk) = reader.next_chunk().await? {
        if whole.is_empty() && reader.body.is_end_stream() {
            return Ok(chunk);
        }
        whole.reserve(announced.saturating_sub(whole.len()));
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}

struct BodyReader<C> {
    body: Body,
    limit: Option<Limit>,
    claim: C,
    received: usize,
    patience: Duration,
    /// Waiting for the client uses this up, and each byte that arrives earns some back.
    time_left: Duration,
}

impl<C: Borrow<MemoryClaim>> BodyReader<C> {
    fn new(body: Body, limit: Option<Limit>, claim: C, patience: Duration) -> Self {
        Self { body, limit, claim, received: 0, patience, time_left: patience }
    }

    fn make_room_for(&self, bytes: usize) -> Result<(), Refusal> {
        self.limit.map_or(Ok(()), |limit| limit.check(bytes))?;
        // Only a log is longer than an upload may be, and no more of it is held at once.
        if bytes > UNCOUNTED_BYTES { self.claim.borrow().grow_to(bytes.min(limits::UPLOAD.bytes)) } else { Ok(()) }
    }

    async fn next_chunk(&mut self) -> Result<Option<Bytes>, Refusal> {
        // Most bodies arrive with their headers, and need no timer.
        let frame = match self.body.frame().now_or_never() {
            Some(frame) => frame,
            None => {
                let deadline = Instant::now() + self.time_left;
                let frame = timeout_at(deadline, self.body.frame()).await.map_err(|_| Code::RequestTimeout)?;
                self.time_left = deadline.saturating_duration_since(Instant::now());
                frame
            }
        };
        let Some(frame) = frame else { return Ok(None) };
        // A frame without data holds trailers, which come last.
        let Ok(chunk) = frame.map_err(|_| Code::MalformedRequest)?.into_data() else { return Ok(None) };
        self.received += chunk.len();
        self.make_room_for(self.received)?;
        let earned = Duration::from_secs_f64(chunk.len() as f64 / SLOWEST_BYTES_PER_SECOND);
        self.time_left = self.patience.min(self.time_left + earned);
        Ok(Some(chunk))
    }
}

/// Many clients send a whole body before they read the answer. If we hung up on one that is refused early, they would
/// see a broken connection and not the refusal, so what nobody reads of it is taken and dropped for a while.
pub fn lingering(request: Request) -> Request {
    if request.body().size_hint().upper().is_some_and(|bytes| bytes <= BUFFERED_BYTES) {
        return request;
    }
    request.map(|body| Body::new(Lingering(body)))
}

struct Lingering(Body);

impl HttpBody for Lingering {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if !self.is_end_stream() {
            let mut unread = std::mem::take(&mut self.0);
            tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = unread.frame().await {} }));
        }
    }
}
