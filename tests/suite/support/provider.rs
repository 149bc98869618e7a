//! A scripted provider on loopback. It answers in Anthropic's format at `/messages` and in OpenAI's elsewhere,
//! streams when the request asks to, and records all that it is sent.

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

use super::eventually;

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
            script(&sent).respond(&sent).await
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
        let last = self.body["messages"].as_array().and_then(|messages| messages.last());
        last.and_then(|last| last["content"].as_str().or(last["content"][0]["text"].as_str())).unwrap_or_default()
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
    text: String,
    tool_call: Option<(String, Value)>,
    usage: Option<(u64, u64)>,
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
        Self { text: text.into(), usage: Some((100, 10)), ..Self::default() }
    }

    pub fn tool_call(name: &str, arguments: Value) -> Self {
        Self { tool_call: Some((name.into(), arguments)), ..Self::text("") }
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
        Self { usage: Some((input_tokens, output_tokens)), ..self }
    }

    pub fn without_usage(self) -> Self {
        Self { usage: None, ..self }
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
        let streamed = self.raw.is_none() && sent.body["stream"] == true;
        let (status, chunks) = match (&self.raw, sent.uri.path().ends_with("/messages")) {
            (Some((status, body)), _) => (*status, vec![body.clone()]),
            (None, true) if streamed => (200, self.anthropic_events(sent.model())),
            (None, false) if streamed => (200, self.openai_events(sent.model())),
            (None, true) => (200, vec![self.anthropic_message(sent.model()).to_string()]),
            (None, false) => (200, vec![self.openai_completion(sent.model()).to_string()]),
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

    fn openai_completion(&self, model: &str) -> Value {
        let (message, finish) = match &self.tool_call {
            None => (json!({"role": "assistant", "content": self.text}), "stop"),
            Some((name, arguments)) => {
                let function = json!({"name": name, "arguments": arguments.to_string()});
                let call = json!({"index": 0, "id": "call_1", "type": "function", "function": function});
                (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
            }
        };
        let usage = self.usage.map(
            |(input, output)| json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output}),
        );
        let choice = json!({"index": 0, "message": message, "finish_reason": finish});
        json!({
            "id": "mock", "object": "chat.completion", "created": 1, "model": model,
            "choices": [choice], "usage": usage,
        })
    }

    fn openai_events(&self, model: &str) -> Vec<String> {
        let whole = self.openai_completion(model);
        let choice = &whole["choices"][0];
        let event = |choices: Value, usage: &Value| {
            let chunk = json!({
                "id": "mock", "object": "chat.completion.chunk", "created": 1, "model": model,
                "choices": choices, "usage": usage,
            });
            format!("data: {chunk}\n\n")
        };
        let delta = |delta: &Value, finish: &Value| {
            event(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), &Value::Null)
        };
        let mut events: Vec<_> = self.words().map(|word| delta(&json!({"content": word}), &Value::Null)).collect();
        events.extend(self.tool_call.as_ref().map(|_| delta(&choice["message"], &Value::Null)));
        events.push(delta(&json!({}), &choice["finish_reason"]));
        events.extend(self.usage.map(|_| event(json!([]), &whole["usage"])));
        events.push("data: [DONE]\n\n".into());
        events
    }

    fn anthropic_message(&self, model: &str) -> Value {
        let (block, stop) = match &self.tool_call {
            None => (json!({"type": "text", "text": self.text}), "end_turn"),
            Some((name, input)) => {
                (json!({"type": "tool_use", "id": "toolu_1", "name": name, "input": input}), "tool_use")
            }
        };
        let usage = self.usage.map(|(input, output)| json!({"input_tokens": input, "output_tokens": output}));
        json!({
            "id": "mock", "type": "message", "role": "assistant", "model": model,
            "content": [block], "stop_reason": stop, "usage": usage,
        })
    }

    fn anthropic_events(&self, model: &str) -> Vec<String> {
        let mut message = self.anthropic_message(model);
        let (stop, mut block) = (message["stop_reason"].take(), message["content"][0].take());
        message["content"] = json!([]);
        let deltas: Vec<_> = if let Some((_, input)) = &self.tool_call {
            block["input"] = json!({});
            vec![json!({"type": "input_json_delta", "partial_json": input.to_string()})]
        } else {
            block["text"] = json!("");
            self.words().map(|word| json!({"type": "text_delta", "text": word})).collect()
        };
        let usage = self.usage.map(|(_, output)| json!({"output_tokens": output}));
        let mut events = vec![
            json!({"type": "message_start", "message": message}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
        ];
        events.extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": 0, "delta": delta})));
        events.extend([
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
            json!({"type": "message_stop"}),
        ]);
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive(' ')
    }
}

/// Even with no delay it yields, which lets the server flush what it has.
async fn pause(duration: Duration) {
    if duration.is_zero() { tokio::task::yield_now().await } else { tokio::time::sleep(duration).await }
}
