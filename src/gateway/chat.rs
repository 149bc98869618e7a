//! `POST /v1/chat/completions`: one request in, at most one call out.

use std::{borrow::Cow, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::Request,
    http::{
        HeaderMap, HeaderName, HeaderValue,
        header::{CONTENT_ENCODING, CONTENT_TYPE},
    },
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use switchproof_domain::{
    limits,
    providers::{
        call::CallError,
        chat::ChatRequest,
        connection::Purpose,
        wire::{
            self, Use,
            stream::{StreamOptions, StreamReader},
        },
    },
    refusal::Refusal,
    releases::configuration::ANY_ROUTE,
    traffic::NoPrice,
};
use tokio::time::timeout;

use super::{
    compressed,
    failure::Failure,
    pending_record::PendingRecord,
    stream::{self, Upstream},
};
use crate::{
    app::{
        App, NodeLimits,
        traffic::serving::{self, LiveEnvironment},
    },
    inbound,
    provider::Providers,
};

/// OpenAI's own clients wait this long.
const WHOLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const RELEASE_HEADER: HeaderName = HeaderName::from_static("x-switchproof-release");

enum Answered {
    Whole(Bytes),
    Streaming(Box<Upstream>),
}

/// Each has its own connections to providers, so that one which stays on one thread wakes no other.
#[derive(Clone)]
pub struct Gateway {
    app: App,
    providers: Providers,
}

impl Gateway {
    pub fn new(app: &App) -> Self {
        Self { app: app.clone(), providers: app.providers.with_own_connections() }
    }

    pub async fn complete(&self, request: Request) -> Response {
        let live = match self.admit(request.headers()).await {
            Ok(live) => live,
            Err(refusal) => return Failure::from(refusal).into_response(),
        };
        let mut record = PendingRecord::open(self.app.clone(), live.clone());
        let mut response = match relay(&self.app, &self.providers, &live, &mut record, request).await {
            Ok(Answered::Whole(body)) => {
                let mut response = Response::new(Body::from(body));
                response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
                response
            }
            Ok(Answered::Streaming(upstream)) => stream::respond(*upstream, record),
            Err(failure) => {
                record.mark_failed(&failure);
                failure.into_response()
            }
        };
        if let Some(release) = &live.release {
            let id = HeaderValue::from_str(&release.id_text).expect("an id is ASCII");
            response.headers_mut().insert(RELEASE_HEADER, id);
        }
        response
    }

    async fn admit(&self, headers: &HeaderMap) -> Result<Arc<LiveEnvironment>, Refusal> {
        let live = serving::authenticate(&self.app, inbound::bearer(headers)).await?;
        self.app.meter.wait_for_room().await?;
        Ok(live)
    }
}

async fn relay(
    app: &App,
    providers: &Providers,
    live: &LiveEnvironment,
    record: &mut PendingRecord,
    request: Request,
) -> Result<Answered, Failure> {
    let NodeLimits { client_patience, stream_silence, .. } = app.settings.limits;
    // The request's bytes are held in one form or another until the provider has answered.
    let memory = app.live_memory.empty_claim();
    let (head, body) = request.into_parts();
    let mut body = inbound::live_body(body, limits::GATEWAY_REQUEST, &memory, client_patience).await?;
    if let Some(encoding) = head.headers.get(CONTENT_ENCODING) {
        body = compressed::unpack(body, encoding, &memory)?;
    }
    let request = ChatRequest::from_bytes(&body)?;
    let keep_answer = record.pick_for_capture(&body);
    drop(body);
    let options = StreamOptions::from_request(&request, keep_answer);
    let requested = request.model().unwrap_or(ANY_ROUTE).to_owned();
    let resolved = live.release()?.configuration.resolve(&requested, request)?;
    record.set_route(requested, &resolved);
    let connection = live.catalog.get(resolved.route.connection_id)?;
    connection.require_grant(Purpose::Application)?;
    let endpoint = live.endpoint(app, connection)?;
    let call = wire::prepare(&connection.binding, resolved.request, Use::Live)?;

    record.usage = Err(NoPrice::ChargeUnknown);
    let (format, streams) = (call.format, call.streams);
    let sending = providers.send(&endpoint, call, if streams { stream::LONGEST } else { WHOLE_TIMEOUT });
    let longest_silence = streams.then_some(stream_silence);
    let response = unless_silent(longest_silence, sending).await?;
    // Some providers answer a streaming request with an error in one piece, even under a 200.
    let is_json =
        response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    if streams && response.status().is_success() && !is_json {
        let reader = StreamReader::new(format, options, app.now());
        return Ok(Answered::Streaming(Box::new(Upstream { endpoint, response, reader })));
    }

    let reply = unless_silent(longest_silence, endpoint.read(response)).await?;
    let completion = endpoint.completion(format, &reply).map_err(|error| Failure::from_reply(error, &reply))?;
    record.at_list_prices = completion.at_list_prices;
    record.mark_served(completion.usage, Some(completion.answer));
    Ok(Answered::Whole(match wire::retell_reply(format, options.format, &reply.body, app.now()) {
        Cow::Borrowed(_) => reply.body.clone(),
        Cow::Owned(translated) => translated.into(),
    }))
}

/// A stream's own timeout is an hour, which is too long to wait for its first sign of life.
async fn unless_silent<T>(
    longest_silence: Option<Duration>,
    waiting: impl Future<Output = Result<T, CallError>>,
) -> Result<T, CallError> {
    match longest_silence {
        Some(longest) => timeout(longest, waiting).await.unwrap_or_else(|_| Err(stream::went_silent(longest))),
        None => waiting.await,
    }
}
