//! The one handler of live requests: it admits one, reads its body, has it served and says who served it.

use axum::{
    body::Body,
    extract::Request,
    http::{
        HeaderMap, HeaderName, HeaderValue, Uri,
        header::{CONTENT_ENCODING, CONTENT_TYPE},
    },
    response::Response,
};
use bytes::Bytes;
use switchproof_domain::{limits, providers::wire::Format, refusal::Refusal};

use super::{
    chat, compressed, count_tokens, embeddings,
    exchange::{Answered, Exchange},
    failure::Failure,
    pending_record::PendingRecord,
    stream,
};
use crate::{
    app::{App, traffic::serving},
    inbound,
    memory::MemoryClaim,
    provider::Providers,
    system::request_id,
};

pub const ANTHROPIC_VERSION: HeaderName = HeaderName::from_static("anthropic-version");
/// Anthropic's clients look for the request's id under this name.
const ANTHROPIC_REQUEST_ID: HeaderName = HeaderName::from_static("request-id");

#[derive(Clone, Copy)]
pub enum Operation {
    Chat(Format),
    CountTokens,
    Embeddings,
}

impl Operation {
    pub const BY_PATH: [(&'static str, Self); 5] = [
        ("/v1/chat/completions", Self::Chat(Format::ChatCompletions)),
        ("/v1/responses", Self::Chat(Format::Responses)),
        ("/v1/messages", Self::Chat(Format::Messages)),
        ("/v1/messages/count_tokens", Self::CountTokens),
        ("/v1/embeddings", Self::Embeddings),
    ];

    /// Returns the format whose errors its callers understand.
    fn format(self) -> Format {
        match self {
            Self::Chat(format) => format,
            Self::CountTokens => Format::Messages,
            Self::Embeddings => Format::ChatCompletions,
        }
    }
}

/// Tells Anthropic's clients from OpenAI's, on a path that is no operation's.
pub fn caller_format(uri: &Uri, headers: &HeaderMap) -> Format {
    let is_anthropic = uri.path().starts_with("/v1/messages") || headers.contains_key(ANTHROPIC_VERSION);
    if is_anthropic { Format::Messages } else { Format::ChatCompletions }
}

pub fn runtime_key(headers: &HeaderMap) -> Option<&str> {
    inbound::bearer(headers).or_else(|| headers.get("x-api-key")?.to_str().ok())
}

pub fn json_response(body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    // This makes room at once for the headers that every answer gains.
    response.headers_mut().reserve(5);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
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

    pub async fn answer(&self, operation: Operation, request: Request) -> Response {
        let format = operation.format();
        // This future is large, and each layer above would otherwise copy it.
        let served = Box::pin(self.serve(operation, request)).await;
        let mut response = served.unwrap_or_else(|failure| failure.respond(format));
        if format == Format::Messages {
            let id = HeaderValue::try_from(request_id()).expect("a request id is ASCII");
            response.headers_mut().insert(ANTHROPIC_REQUEST_ID, id);
        }
        response
    }

    async fn serve(&self, operation: Operation, request: Request) -> Result<Response, Failure> {
        let (head, body) = request.into_parts();
        let live = serving::authenticate(&self.app, runtime_key(&head.headers)).await?;
        let exchange = Exchange { app: &self.app, providers: &self.providers, live: &live, headers: &head.headers };
        // The request's bytes are held in one form or another until the provider has answered.
        let memory = self.app.live_memory.empty_claim();
        if let Operation::CountTokens = operation {
            // Counting is free and calls no model, so it leaves no record.
            let body = self.read(&head.headers, body, &memory).await?;
            return Box::pin(count_tokens::serve(&exchange, &body)).await;
        }

        self.app.meter.wait_for_room().await?;
        let mut record = PendingRecord::open(self.app.clone(), live.clone());
        let answered = match (self.read(&head.headers, body, &memory).await, operation) {
            (Err(refusal), _) => Err(refusal.into()),
            (Ok(body), Operation::Chat(format)) => chat::serve(&exchange, format, body, &mut record).await,
            (Ok(body), _) => Box::pin(embeddings::serve(&exchange, &body, &mut record)).await,
        };
        let headers = record.reply_headers();
        let mut response = match answered {
            Ok(Answered::Whole(response)) => response,
            Ok(Answered::Streaming(upstream)) => stream::respond(upstream, record),
            Err(failure) => {
                record.mark_failed(&failure);
                failure.respond(operation.format())
            }
        };
        response.headers_mut().extend(headers.into_iter().flatten());
        Ok(response)
    }

    async fn read(&self, headers: &HeaderMap, body: Body, memory: &MemoryClaim) -> Result<Bytes, Refusal> {
        let patience = self.app.settings.limits.client_patience;
        let body = inbound::live_body(body, limits::GATEWAY_REQUEST, memory, patience).await?;
        match headers.get(CONTENT_ENCODING) {
            Some(encoding) => compressed::unpack(body, encoding, memory),
            None => Ok(body),
        }
    }
}
