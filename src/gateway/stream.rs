//! Passes a provider's stream on as it comes, and records how it ended.

use std::{
    convert::Infallible,
    pin::pin,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    time::Duration,
};

use axum::{
    http::StatusCode,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use sse_stream::SseByteStream;
use switchproof_domain::{
    limits,
    providers::{
        call::{CallError, Effect, Reason},
        wire::stream::{Step, StreamReader},
    },
};
use tokio::{
    sync::mpsc::{self, Sender},
    time::{sleep, timeout},
};

use super::{failure::Failure, pending_record::PendingRecord};
use crate::provider::Endpoint;

pub const LONGEST: Duration = Duration::from_secs(60 * 60);
/// Many clients leave at the finish reason, a moment before the usage that prices their request.
const WAIT_FOR_USAGE: Duration = Duration::from_secs(2);
const EVENTS_AHEAD: usize = 16;

pub struct Upstream {
    pub endpoint: Endpoint,
    pub response: reqwest::Response,
    pub reader: StreamReader,
}

enum Stop {
    Ended,
    ClientLeft,
    Broke(Reason, String),
}

pub fn went_silent(silence: Duration) -> CallError {
    let message = format!("The provider sent nothing for {} s.", silence.as_secs());
    CallError { reason: Reason::PaidEffectUnknown, effect: Effect::Uncertain, message }
}

pub fn respond(upstream: Upstream, mut record: PendingRecord) -> Response {
    record.status = StatusCode::OK.as_u16();
    let (client, mut events) = mpsc::channel(EVENTS_AHEAD);
    record.app.clone().tasks.spawn(relay(upstream, record, client));
    let events = stream::poll_fn(move |context| events.poll_recv(context));
    let events = events.map(|data: String| Ok::<_, Infallible>(Event::default().data(data)));
    // The header asks a proxy in front not to gather the chunks.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response()
}

async fn relay(
    Upstream { endpoint, response, mut reader }: Upstream,
    mut record: PendingRecord,
    client: Sender<String>,
) {
    let longest_silence = record.app.settings.limits.stream_silence;
    let stop = timeout(LONGEST, pump(response, &mut reader, &client, longest_silence)).await;
    let stop = stop.unwrap_or_else(|_| Stop::Broke(Reason::PaidEffectUnknown, "The stream ran for an hour.".into()));
    record.at_list_prices = reader.at_list_prices();
    let last_events = match stop {
        Stop::Broke(reason, message) if reason == Reason::ProviderError || !reader.is_finished() => {
            let effect = reader.usage().map_or(Effect::Uncertain, Effect::Charged);
            let failure = Failure::from(CallError { reason, effect, message: endpoint.scrub(&message) });
            record.mark_cut(&failure);
            vec![failure.body().to_string()]
        }
        Stop::ClientLeft if !reader.is_finished() => Vec::new(),
        _ => {
            let last_events = reader.close().into_iter().map(|event| event.data).collect();
            record.mark_served(reader.usage(), reader.into_answer());
            last_events
        }
    };
    drop(record);
    for event in last_events {
        client.send(event).await.ok();
    }
}

/// Returning drops the provider's connection, which tells it to stop generating.
async fn pump(
    response: reqwest::Response,
    reader: &mut StreamReader,
    client: &Sender<String>,
    longest_silence: Duration,
) -> Stop {
    let intake = Intake::default();
    let mut events = pin!(SseByteStream::new(intake.chunks(response, longest_silence)));
    loop {
        let finished = reader.is_finished();
        let client_left = async {
            client.closed().await;
            if finished {
                sleep(WAIT_FOR_USAGE).await;
            }
        };
        let event = tokio::select! {
            biased;
            () = client_left => return Stop::ClientLeft,
            event = events.next() => event,
        };
        let Some(Ok(event)) = event else {
            let message = match intake.is_silent.load(Ordering::Relaxed) {
                true => went_silent(longest_silence).message,
                false => "The stream broke off before its end.".to_owned(),
            };
            return Stop::Broke(Reason::PaidEffectUnknown, message);
        };
        intake.unparsed_bytes.store(0, Ordering::Relaxed);
        let mut told = Vec::new();
        let step = event.data.map_or(Step::More, |data| reader.read(data, &mut told));
        for event in told {
            client.send(event.data).await.ok();
        }
        match step {
            Step::More => {}
            Step::End => {
                // Reading to the end leaves the connection fit for the next call.
                timeout(Duration::from_millis(50), events.next()).await.ok();
                return Stop::Ended;
            }
            Step::Fail(message) => return Stop::Broke(Reason::ProviderError, message),
        }
    }
}

/// Watches a provider's bytes on their way to becoming events.
#[derive(Default)]
struct Intake {
    unparsed_bytes: AtomicUsize,
    is_silent: AtomicBool,
}

impl Intake {
    /// Ends early at an event that is too large, or when no bytes come. Even a comment shows that a provider is alive.
    fn chunks(&self, response: reqwest::Response, longest_silence: Duration) -> BoxStream<'_, reqwest::Result<Bytes>> {
        Box::pin(stream::unfold(response, move |mut response| async move {
            let waited = timeout(longest_silence, response.chunk()).await;
            self.is_silent.store(waited.is_err(), Ordering::Relaxed);
            let chunk = waited.ok()?.transpose()?;
            let unparsed = self.unparsed_bytes.fetch_add(chunk.as_ref().map_or(0, Bytes::len), Ordering::Relaxed);
            (unparsed <= limits::ANSWER.bytes).then_some((chunk, response))
        }))
    }
}
