//! Passes a stream on to its client as it comes, and records how it ended.

use std::{convert::Infallible, mem, time::Duration};

use axum::{
    body::Body,
    http::{
        StatusCode,
        header::{CACHE_CONTROL, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use futures_util::stream;
use switchproof_domain::providers::{call::Reason, wire::stream::Event};
use tokio::{
    sync::mpsc::{self, Sender},
    time::timeout,
};

use super::{
    pending_record::PendingRecord,
    upstream::{Stop, Upstream},
};

pub const LONGEST: Duration = Duration::from_secs(60 * 60);
/// Many clients leave at the finish reason, a moment before the usage that prices their request.
const WAIT_FOR_USAGE: Duration = Duration::from_secs(2);
/// A comment this often keeps a proxy from closing a stream while the model thinks.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(15);
const BATCHES_AHEAD: usize = 2;

pub fn respond(upstream: Box<Upstream>, mut record: PendingRecord) -> Response {
    record.status = StatusCode::OK.as_u16();
    let (client, batches) = mpsc::channel(BATCHES_AHEAD);
    record.app.clone().tasks.spawn(relay(upstream, record, client));
    with_headers(Body::from_stream(stream::unfold(batches, |mut batches| async move {
        let batch = timeout(KEEP_ALIVE_EVERY, batches.recv()).await.unwrap_or_else(|_| Some(":\n\n".to_owned()));
        Some((Ok::<_, Infallible>(batch?), batches))
    })))
}

pub fn respond_at_once(events: Vec<Event>) -> Response {
    with_headers(encode(events).into())
}

fn with_headers(body: Body) -> Response {
    // The last asks a proxy in front not to gather the chunks.
    ([(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")], [("x-accel-buffering", "no")], body)
        .into_response()
}

fn encode(events: Vec<Event>) -> String {
    const FRAMING_BYTES: usize = 64;
    let mut text = String::with_capacity(events.iter().map(|event| event.data.len() + FRAMING_BYTES).sum());
    for Event { name, data } in events {
        if let Some(name) = name {
            text.extend(["event: ", &name, "\n"]);
        }
        for line in data.split('\n') {
            text.extend(["data: ", line, "\n"]);
        }
        text.push('\n');
    }
    text
}

async fn relay(mut upstream: Box<Upstream>, mut record: PendingRecord, client: Sender<String>) {
    if timeout(LONGEST, pump(&mut upstream, &client)).await.is_err() {
        upstream.stop = Some(Stop::Broke(Reason::PaidEffectUnknown, "The stream ran for an hour.".into()));
    }
    upstream.release_connection().await;
    let last_events = finish(*upstream, &mut record);
    drop(record);
    client.send(encode(last_events)).await.ok();
}

async fn pump(upstream: &mut Upstream, client: &Sender<String>) {
    while upstream.stop.is_none() {
        if !upstream.unsent.is_empty() {
            client.send(encode(mem::take(&mut upstream.unsent))).await.ok();
        }
        tokio::select! {
            biased;
            () = client.closed() => return wait_for_usage(upstream).await,
            () = upstream.read_batch() => {}
        }
    }
}

async fn wait_for_usage(upstream: &mut Upstream) {
    if upstream.reader.is_finished() {
        let read_to_end = async {
            while upstream.stop.is_none() {
                upstream.read_batch().await;
                upstream.unsent.clear();
            }
        };
        timeout(WAIT_FOR_USAGE, read_to_end).await.ok();
    }
    upstream.stop.get_or_insert(Stop::ClientLeft);
}

/// Notes how the stream ended, and returns the events that close it.
fn finish(upstream: Upstream, record: &mut PendingRecord) -> Vec<Event> {
    let failure = upstream.failure();
    let Upstream { mut reader, mut unsent, stop, .. } = upstream;
    record.at_list_prices = reader.at_list_prices();
    if let Some(failure) = failure {
        record.mark_cut(&failure);
        unsent.extend(reader.fail(failure.status.as_u16(), failure.error()));
    } else if reader.is_finished() || matches!(stop, Some(Stop::Ended)) {
        unsent.extend(reader.close());
        record.finish = reader.finish();
        record.mark_served(reader.usage(), reader.into_answer());
    }
    unsent
}
