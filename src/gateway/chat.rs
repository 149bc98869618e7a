//! A chat in any of the three formats, to a provider of any of them.

use std::{borrow::Cow, time::Duration};

use axum::http::{HeaderMap, HeaderName, HeaderValue, header::CONTENT_TYPE};
use bytes::Bytes;
use switchproof_domain::{
    providers::{
        call::CallError,
        chat::ChatRequest,
        wire::{
            self, Format, Use, WireRequest,
            stream::{StreamOptions, StreamReader, replay},
        },
    },
    releases::configuration::{ANY_ROUTE, Route},
    traffic::fallback,
};
use tokio::time::timeout;

use super::{
    exchange::{Answered, Call, Exchange, WHOLE_TIMEOUT},
    failure::Failure,
    operation::{ANTHROPIC_VERSION, json_response},
    pending_record::PendingRecord,
    rollout, stream,
    upstream::{Upstream, went_silent},
};
use crate::{app::traffic::serving::Target, provider::Endpoint};

const ANTHROPIC_BETA: HeaderName = HeaderName::from_static("anthropic-beta");
/// Anthropic's newer versions refuse these, and the version that comparisons use takes them.
const SAMPLING_PARAMETERS: [&str; 3] = ["temperature", "top_p", "top_k"];

pub async fn serve(
    exchange: &Exchange<'_>,
    format: Format,
    body: Bytes,
    record: &mut PendingRecord,
) -> Result<Answered, Failure> {
    let request = ChatRequest::read(format, &body)?;
    let is_captured = record.pick_for_capture(format, &body);
    let requested = request.model().unwrap_or(ANY_ROUTE).to_owned();
    let targets = match &exchange.live.rollout {
        Some(active) => rollout::targets(exchange, active, &requested, (&request, &body), record)?,
        None => exchange.live.targets(&requested)?,
    };
    let options = StreamOptions::from_request(&request, is_captured || record.followed.is_some());
    answer(exchange, request, body, &requested, &targets, options, record).await
}

pub async fn answer(
    exchange: &Exchange<'_>,
    request: ChatRequest,
    mut body: Bytes,
    requested: &str,
    targets: &[Target<'_>],
    options: StreamOptions,
    record: &mut PendingRecord,
) -> Result<Answered, Failure> {
    let format = request.format();
    // A fallback is seldom needed, so it reads the body again and no request pays for a copy.
    if targets.len() == 1 {
        body = Bytes::new();
    }
    let mut unused = Some(request);
    let answering = exchange.first_answer(requested, targets, record, |target, connection, has_next| {
        let request = unused.take().map_or_else(|| ChatRequest::read(format, &body), Ok)?;
        // In a rollout, either release's own provider may hold what the request names.
        let primary = targets.iter().find(|first| first.release.id == target.release.id);
        if primary.is_some_and(|primary| primary.connection_id != target.connection_id) {
            fallback::require_portable(&request)?;
        }
        let resolved = target.resolve(request)?;
        let request = wire::prepare(&connection.binding, resolved.request, Use::Live)?;
        let is_native = format == Format::Messages && request.format == format;
        let headers = if is_native { anthropic_headers(exchange.headers, resolved.route) } else { HeaderMap::new() };
        Ok(ChatCall { request, headers, options, has_next })
    });
    answering.await
}

/// Returns the client's version and betas. A route that needs the version that it was tested under keeps that one.
pub fn anthropic_headers(sent: &HeaderMap, route: &Route) -> HeaderMap {
    let is_set = |name: &&str| route.parameters.get(*name).is_some_and(|value| !value.is_null());
    let keeps_version = SAMPLING_PARAMETERS.iter().any(is_set);
    let passed =
        sent.iter().filter(|(name, _)| **name == ANTHROPIC_BETA || (**name == ANTHROPIC_VERSION && !keeps_version));
    passed.map(|(name, value)| (name.clone(), value.clone())).collect()
}

struct ChatCall {
    request: WireRequest,
    headers: HeaderMap,
    options: StreamOptions,
    /// Another target can still take over, until the first event.
    has_next: bool,
}

impl Call for ChatCall {
    async fn send(
        self,
        exchange: &Exchange<'_>,
        endpoint: Endpoint,
        record: &mut PendingRecord,
    ) -> Result<Answered, Failure> {
        let Self { request, headers, options, has_next } = self;
        let Exchange { app, providers, .. } = exchange;
        let (spoken, streams) = (request.format, request.streams);
        let stream_silence = app.settings.limits.stream_silence;
        let longest_silence = streams.then_some(stream_silence);
        let sending =
            providers.forward(&endpoint, request, headers, if streams { stream::LONGEST } else { WHOLE_TIMEOUT });
        let response = unless_silent(longest_silence, sending).await?;
        // Some providers answer a streaming request in one piece, with a whole reply or an error.
        let is_json = |kind: &HeaderValue| kind.as_bytes().starts_with(b"application/json");
        if streams && response.status().is_success() && !response.headers().get(CONTENT_TYPE).is_some_and(is_json) {
            let reader = StreamReader::new(spoken, options, app.now());
            let mut upstream = Box::new(Upstream::new(endpoint, response, reader, stream_silence));
            if has_next {
                upstream.wait_for_first_event().await?;
            }
            return Ok(Answered::Streaming(upstream));
        }

        let reply = unless_silent(longest_silence, endpoint.read(response)).await?;
        let completion = endpoint.completion(spoken, &reply).map_err(|error| Failure::from_reply(error, &reply))?;
        record.at_list_prices = completion.at_list_prices;
        record.finish = completion.finish;
        record.mark_served(completion.usage, Some(completion.answer));
        if streams {
            return Ok(Answered::Whole(stream::respond_at_once(replay(spoken, options, &reply.body, app.now()))));
        }
        Ok(Answered::Whole(match wire::retell_reply(spoken, options.format, &reply.body, app.now()) {
            Cow::Borrowed(_) => json_response(reply.body.clone()),
            Cow::Owned(translated) => json_response(translated),
        }))
    }
}

/// A stream's own timeout is an hour, which is too long to wait for its first sign of life.
async fn unless_silent<T>(
    longest_silence: Option<Duration>,
    waiting: impl Future<Output = Result<T, CallError>>,
) -> Result<T, CallError> {
    match longest_silence {
        Some(longest) => timeout(longest, waiting).await.unwrap_or_else(|_| Err(went_silent(longest))),
        None => waiting.await,
    }
}
