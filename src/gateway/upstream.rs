//! A provider's stream, read into the events that its client is to get.

use std::{
    future::poll_fn,
    mem,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    task::Poll,
    time::Duration,
};

use bytes::Bytes;
use futures_util::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};
use sse_stream::{Sse, SseByteStream};
use switchproof_domain::{
    limits,
    providers::{
        call::{CallError, Effect, Reason},
        wire::stream::{Event, Step, StreamReader},
    },
};
use tokio::time::timeout;

use super::failure::Failure;
use crate::provider::Endpoint;

/// Events that have already arrived are sent on together, until they hold this much.
const BATCH_BYTES: usize = 32 * 1024;

pub enum Stop {
    Ended,
    ClientLeft,
    Broke(Reason, String),
}

/// Dropping it closes the provider's connection, which tells it to stop generating.
pub struct Upstream {
    endpoint: Endpoint,
    intake: Arc<Intake>,
    events: SseByteStream<BoxStream<'static, reqwest::Result<Bytes>>>,
    pub reader: StreamReader,
    pub unsent: Vec<Event>,
    pub stop: Option<Stop>,
}

pub fn went_silent(silence: Duration) -> CallError {
    let message = format!("The provider sent nothing for {} s.", silence.as_secs());
    CallError { reason: Reason::PaidEffectUnknown, effect: Effect::Uncertain, message }
}

impl Upstream {
    pub fn new(
        endpoint: Endpoint,
        response: reqwest::Response,
        reader: StreamReader,
        longest_silence: Duration,
    ) -> Self {
        let intake = Arc::new(Intake { longest_silence, ..Intake::default() });
        let events = SseByteStream::new(intake.clone().chunks(response));
        Self { endpoint, intake, events, reader, unsent: Vec::new(), stop: None }
    }

    /// A provider that is overloaded may say so in its first event, when another could still take the request.
    pub async fn wait_for_first_event(&mut self) -> Result<(), Failure> {
        while self.unsent.is_empty() && self.stop.is_none() {
            let event = self.events.next().await;
            self.take(event.and_then(Result::ok));
        }
        self.failure().map_or(Ok(()), Err)
    }

    /// Waits for an event, and takes those that came with it. Nothing is lost if it is cancelled.
    pub async fn read_batch(&mut self) {
        let event = self.events.next().await;
        self.take(event.and_then(Result::ok));
        let (mut bytes, mut has_waited) = (0, false);
        while self.stop.is_none() && bytes < BATCH_BYTES {
            match self.events.next().now_or_never() {
                Some(event) => {
                    let event = event.and_then(Result::ok);
                    bytes += event.as_ref().and_then(|event| event.data.as_ref()).map_or(1, String::len);
                    self.take(event);
                    has_waited = false;
                }
                None if mem::replace(&mut has_waited, true) => return,
                None => give_way().await,
            }
        }
    }

    fn take(&mut self, event: Option<Sse>) {
        let Some(event) = event else {
            let message = match self.intake.is_silent.load(Relaxed) {
                true => went_silent(self.intake.longest_silence).message,
                false => "The stream broke off before its end.".to_owned(),
            };
            self.stop = Some(Stop::Broke(Reason::PaidEffectUnknown, message));
            return;
        };
        self.intake.unparsed_bytes.store(0, Relaxed);
        self.stop = match event.data.map_or(Step::More, |data| self.reader.read(data, &mut self.unsent)) {
            Step::More => None,
            Step::End => Some(Stop::Ended),
            Step::Fail(message) => Some(Stop::Broke(Reason::ProviderError, message)),
        };
    }

    /// A connection that breaks after the model has finished takes nothing from the answer.
    pub fn failure(&self) -> Option<Failure> {
        let Some(Stop::Broke(reason, message)) = &self.stop else { return None };
        (*reason == Reason::ProviderError || !self.reader.is_finished()).then(|| {
            let effect = self.reader.usage().map_or(Effect::Uncertain, Effect::Charged);
            CallError { reason: *reason, effect, message: self.endpoint.scrub(message) }.into()
        })
    }

    /// Reading to the end leaves the connection fit for the next call.
    pub async fn release_connection(&mut self) {
        if let Some(Stop::Ended) = self.stop {
            timeout(Duration::from_millis(50), self.events.next()).await.ok();
        }
    }
}

/// Lets the connection's task hand over a chunk that it has already read. Tokio's own yield would poll the sockets too.
async fn give_way() {
    let mut has_given_way = false;
    poll_fn(|context| {
        if mem::replace(&mut has_given_way, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// Watches a provider's bytes on their way to becoming events.
#[derive(Default)]
struct Intake {
    longest_silence: Duration,
    unparsed_bytes: AtomicUsize,
    is_silent: AtomicBool,
}

impl Intake {
    /// Ends early at an event that is too large, or when no bytes come. Even a comment shows that a provider is alive.
    fn chunks(self: Arc<Self>, response: reqwest::Response) -> BoxStream<'static, reqwest::Result<Bytes>> {
        Box::pin(stream::unfold((self, response), |(intake, mut response)| async move {
            let waited = timeout(intake.longest_silence, response.chunk()).await;
            intake.is_silent.store(waited.is_err(), Relaxed);
            let chunk = waited.ok()?.transpose()?;
            let unparsed = intake.unparsed_bytes.fetch_add(chunk.as_ref().map_or(0, Bytes::len), Relaxed);
            (unparsed <= limits::ANSWER.bytes).then_some((chunk, (intake, response)))
        }))
    }
}
