//! Passes a provider's stream on as it comes, and records how it ended.

use std::{
    convert::Infallible,
    pin::pin,
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use axum::{
    http::StatusCode,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{StreamExt, stream};
use sse_stream::SseByteStream;
use switchproof_domain::{
    limits,
    providers::{
        call::{CallError, Effect, Reason},
        wire::stream::{DONE, Step, StreamReader},
    },
};
use tokio::{
    sync::mpsc::{self, Sender},
    time::{sleep, timeout},
};

use super::{failure::Failure, pending_record::PendingRecord};
use crate::provider::Endpoint;

pub const TIMEOUT: Duration = Duration::from_secs(60 * 60);
/// Many clients leave at the finish reason, a moment before the usage that prices their request.
const WAIT_FOR_USAGE: Duration = Duration::from_secs(2);
const EVENTS_AHEAD: usize = 16;

pub struct Upstream {
    pub endpoint: Endpoint,
    pub response: reqwest::Response,
    pub reader: StreamReader,
}

enum Stop {
    Ended(Option<String>),
    ClientLeft,
    Broke(Reason, String),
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
    let stop = timeout(TIMEOUT, pump(response, &mut reader, &client)).await.unwrap_or(Stop::ClientLeft);
    record.at_list_prices = reader.at_list_prices();
    let last_events = match stop {
        Stop::Broke(reason, message) if reason == Reason::ProviderError || !reader.is_finished() => {
            let effect = reader.usage().map_or(Effect::Uncertain, Effect::Charged);
            let failure = Failure::from(CallError { reason, effect, message: endpoint.scrub(&message) });
            record.mark_cut(&failure);
            vec![failure.body().to_string()]
        }
        Stop::ClientLeft if !reader.is_finished() => Vec::new(),
        whole => {
            record.mark_served(reader.usage(), reader.into_answer());
            let last_chunk = if let Stop::Ended(chunk) = whole { chunk } else { None };
            last_chunk.into_iter().chain([DONE.to_owned()]).collect()
        }
    };
    drop(record);
    for event in last_events {
        client.send(event).await.ok();
    }
}

/// Returning drops the provider's connection, which tells it to stop generating.
async fn pump(response: reqwest::Response, reader: &mut StreamReader, client: &Sender<String>) -> Stop {
    let unparsed = AtomicUsize::new(0);
    let bytes = response.bytes_stream().take_while(|chunk| {
        let size = chunk.as_ref().map_or(0, |chunk| chunk.len());
        std::future::ready(unparsed.fetch_add(size, Ordering::Relaxed) <= limits::ANSWER.bytes)
    });
    let mut events = pin!(SseByteStream::new(bytes));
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
            return Stop::Broke(Reason::PaidEffectUnknown, "The stream broke off before its end.".into());
        };
        unparsed.store(0, Ordering::Relaxed);
        match event.data.map_or(Step::Skip, |data| reader.read(data)) {
            Step::Send(chunk) => drop(client.send(chunk).await),
            Step::Skip => {}
            Step::End(last_chunk) => {
                // Reading to the end leaves the connection fit for the next call.
                timeout(Duration::from_millis(50), events.next()).await.ok();
                return Stop::Ended(last_chunk);
            }
            Step::Fail(message) => return Stop::Broke(Reason::ProviderError, message),
        }
    }
}
