//! A scripted provider on loopback. It answers in the format that the path names, refuses what breaks that format's
//! rules, streams when the request asks to, and records all that it is sent.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::DefaultBodyLimit,
    http::{HeaderMap, Uri},
    response::Response,
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{
    eventually,
    formats::{self, Api, Said},
};

pub struct MockProvider {
    /// The base URL for a connection.
    pub url: String,
    sent: Arc<Mutex<Vec<Sent>>>,
}

/// A request that the provider received.
#[derive(Clone, Debug)]
pub struct Sent {
    /// How many requests came before it.
    pub index: usize,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

impl MockProvider {
    pub async fn start(script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let provider = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), sent: Arc::default() };
        let (log, script) = (provider.sent.clone(), Arc::new(script));
        let handler = move |uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let body = serde_json::from_slice(&body).unwrap_or_default();
            let sent = {
                let mut log = log.lock().unwrap();
                let sent = Sent { index: log.len(), uri, headers, body };
                log.push(sent.clone());
                sent
            };
            let refusal = Api::at(sent.uri.path()).refusal(&sent);
            refusal.map_or_else(|| script(&sent), |body| Answer::raw(400, body)).respond(&sent).await
        };
        let router = Router::new().fallback(handler).layer(DefaultBodyLimit::disable());
        tokio::spawn(axum::serve(listener, router).into_future());
        provider
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.sent.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.sent.lock().unwrap().len()
    }

    /// Waits until at least this many requests have arrived.
    pub async fn received(&self, count: usize) {
        eventually(async || (self.count() >= count).then_some(())).await;
    }
}

impl Sent {
    pub fn model(&self) -> &str {
        self.body["model"].as_str().unwrap_or_default()
    }

    /// The text of the last message.
    pub fn prompt(&self) -> &str {
        let messages = self.body.get("messages").unwrap_or(&self.body["input"]);
        let content =
            messages.as_array().and_then(|messages| messages.last()).map_or(messages, |last| &last["content"]);
        content.as_str().or(content[0]["text"].as_str()).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// Holds answers back until a test opens it, so that no test depends on timing.
#[derive(Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn open(&self) {
        self.0.cancel();
    }

    /// The script, with every answer behind this gate.
    pub fn holding<Script: Fn(&Sent) -> Answer>(&self, script: Script) -> impl Fn(&Sent) -> Answer + use<Script> {
        let gate = self.clone();
        move |sent| script(sent).behind(&gate)
    }
}

#[derive(Clone, Default)]
pub struct Answer {
    said: Said,
    in_one_piece: bool,
    /// Sent in place of a rendered answer.
    raw: Option<(u16, String)>,
    headers: Vec<(&'static str, String)>,
    delay: Duration,
    gate: Option<Gate>,
    chunk_delay: Duration,
    hang_up_after: Option<usize>,
}

impl Answer {
    /// Reports 100 input and 10 output tokens unless told otherwise. A stream sends it a word at a time.
    pub fn text(text: impl Into<String>) -> Self {
        Self { said: Said { text: text.into(), tool_call: None, usage: Some((100, 10)) }, ..Self::default() }
    }

    pub fn tool_call(name: &str, arguments: Value) -> Self {
        let mut answer = Self::text("");
        answer.said.tool_call = Some((name.into(), arguments));
        answer
    }

    /// Exactly this body, as JSON unless a `content-type` header says otherwise.
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self { raw: Some((status, body.to_string())), ..Self::default() }
    }

    pub fn error(status: u16) -> Self {
        Self::raw(status, json!({"error": {"type": "mock_error", "message": "The mock was told to fail."}}))
    }

    /// Closes the connection once the request has been read.
    pub fn hang_up() -> Self {
        Self::text("").hang_up_after(0)
    }

    pub fn usage(self, input_tokens: u64, output_tokens: u64) -> Self {
        Self { said: Said { usage: Some((input_tokens, output_tokens)), ..self.said }, ..self }
    }

    pub fn without_usage(self) -> Self {
        Self { said: Said { usage: None, ..self.said }, ..self }
    }

    /// Answers with one JSON body, even a request for a stream.
    pub fn in_one_piece(self) -> Self {
        Self { in_one_piece: true, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn delay(self, millis: u64) -> Self {
        Self { delay: Duration::from_millis(millis), ..self }
    }

    pub fn behind(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub fn chunk_delay(self, millis: u64) -> Self {
        Self { chunk_delay: Duration::from_millis(millis), ..self }
    }

    pub fn hang_up_after(self, chunks: usize) -> Self {
        Self { hang_up_after: Some(chunks), ..self }
    }

    async fn respond(self, sent: &Sent) -> Response {
        if let Some(gate) = &self.gate {
            gate.0.cancelled().await;
        }
        pause(self.delay).await;
        let streamed = self.raw.is_none() && !self.in_one_piece && sent.body["stream"] == true;
        let api = Api::at(sent.uri.path());
        let (status, chunks) = match &self.raw {
            Some((status, body)) => (*status, vec![body.clone()]),
            None if sent.uri.path().ends_with("/embeddings") => {
                (200, vec![formats::embeddings(&self.said).to_string()])
            }
            None if streamed => (200, api.events(&self.said, sent.model())),
            None => (200, vec![api.whole(&self.said, sent.model()).to_string()]),
        };
        let body = match self.hang_up_after {
            None if !streamed => Body::from(chunks.concat()),
            cut => {
                let chunks = chunks.into_iter().take(cut.unwrap_or(usize::MAX)).map(Ok);
                let chunks = stream::iter(chunks.chain(cut.map(|_| Err(io::Error::other("the mock hung up")))));
                Body::from_stream(chunks.then(move |chunk| async move {
                    pause(self.chunk_delay).await;
                    chunk
                }))
            }
        };
        let content_type = if streamed { "text/event-stream" } else { "application/json" };
        let mut response = Response::builder().status(status).header("content-type", content_type).body(body).unwrap();
        for (name, value) in &self.headers {
            response.headers_mut().insert(*name, value.parse().unwrap());
        }
        response
    }
}

/// Even with no delay it yields, which lets the server flush what it has.
async fn pause(duration: Duration) {
    if duration.is_zero() { tokio::task::yield_now().await } else { tokio::time::sleep(duration).await }
}
