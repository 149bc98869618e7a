//! The simulated provider: a Chat Completions server on loopback, called like any other.

use std::{convert::Infallible, net::SocketAddr, time::Duration};

use axum::{
    Json, Router,
    extract::DefaultBodyLimit,
    http::StatusCode,
    response::{IntoResponse, Response, Sse, sse::Event},
    routing::{get, post},
    serve::ListenerExt,
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use switchproof_domain::{
    money::pricing::Usage,
    providers::{
        chat::{Answer, ChatRequest, ToolCall},
        wire::openai,
    },
};
use tokio::{net::TcpListener, time::sleep};

use super::models;
use crate::system::Clock;

const BYTES_PER_TOKEN: usize = 4;
const PAUSE_BETWEEN_CHUNKS: Duration = Duration::from_millis(2);

/// Serves until the process ends.
pub async fn start() -> std::io::Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    let router = Router::new().route("/v1/models", get(list)).route("/v1/chat/completions", post(complete));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, router.layer(DefaultBodyLimit::disable())).into_future());
    Ok(address)
}

async fn list() -> Json<Value> {
    Json(json!({ "object": "list", "data": models::ALL.map(|model| json!({ "id": model.name, "object": "model" })) }))
}

pub(super) async fn complete(Json(request): Json<ChatRequest>) -> Response {
    let Some(model) = models::ALL.into_iter().find(|model| Some(model.name) == request.model()) else {
        let error = json!({ "code": "model_not_found", "message": "The simulated provider has no such model." });
        return (StatusCode::NOT_FOUND, Json(json!({ "error": error }))).into_response();
    };
    let Answer { text: mut answer, tool_calls } = model.answer(&request);
    let call_bytes: usize = tool_calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();
    let tool_calls = (!tool_calls.is_empty()).then(|| calls_json(&tool_calls));
    let room = request.output_limit().map_or(usize::MAX, |tokens| (tokens as usize).saturating_mul(BYTES_PER_TOKEN));
    let finish_reason = match &tool_calls {
        Some(_) => "tool_calls",
        None if answer.len() > room => "length",
        None => "stop",
    };
    answer.truncate(answer.floor_char_boundary(room));
    let tokens = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u32;
    let prompt_bytes = request.turns().iter().map(|turn| turn.role.len() + turn.text.len()).sum();
    let usage = Usage {
        input: tokens(prompt_bytes),
        output: tokens(answer.len() + call_bytes) + model.reasoning_tokens,
        ..Usage::default()
    };
    sleep(model.delay.mul_f64(rand::random_range(0.7..1.5))).await;

    let (id, created) =
        (format!("sim-{:x}", rand::random::<u64>()), Clock::default().now().datetime().unix_timestamp());
    let envelope = |object: &str, choices: Value, usage: Option<Usage>| {
        let usage = usage.as_ref().map(openai::usage_json);
        json!({ "id": id, "object": object, "created": created, "model": model.name, "choices": choices, "usage": usage })
    };
    if request.get("stream").is_none_or(|stream| stream != true) {
        let message = json!({ "role": "assistant", "content": answer, "tool_calls": tool_calls });
        let choices = json!([{ "index": 0, "message": message, "finish_reason": finish_reason }]);
        return Json(envelope("chat.completion", choices, Some(usage))).into_response();
    }
    let chunk = |choices, usage| envelope("chat.completion.chunk", choices, usage).to_string();
    let delta = |delta: Value, finish| chunk(json!([{ "index": 0, "delta": delta, "finish_reason": finish }]), None);
    let mut events = vec![delta(json!({ "role": "assistant", "content": "" }), None)];
    events.extend(answer.split_inclusive(' ').map(|word| delta(json!({ "content": word }), None)));
    events.extend(tool_calls.map(|calls| delta(json!({ "tool_calls": calls }), None)));
    events.extend([delta(json!({}), Some(finish_reason)), chunk(json!([]), Some(usage)), "[DONE]".into()]);
    let paced = stream::iter(events).then(async |data| {
        sleep(PAUSE_BETWEEN_CHUNKS).await;
        Ok::<_, Infallible>(Event::default().data(data))
    });
    Sse::new(paced).into_response()
}

fn calls_json(calls: &[ToolCall]) -> Value {
    let call =
        |(index, call)| json!({ "index": index, "id": format!("call_{index}"), "type": "function", "function": call });
    calls.iter().enumerate().map(call).collect()
}
