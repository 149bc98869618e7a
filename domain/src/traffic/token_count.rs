//! Counting a request's tokens before it is sent.

use serde_json::{Map, Value};

use crate::{
    providers::{chat::ChatRequest, wire::WireRequest},
    text::to_json,
};

/// A route may set these, and a count takes none of them.
const GENERATING_MEMBERS: [&str; 9] = [
    "max_tokens",
    "temperature",
    "top_p",
    "top_k",
    "stop_sequences",
    "stream",
    "metadata",
    "service_tier",
    "inference_geo",
];
/// English takes about four bytes a token, and code and most other languages fewer.
const BYTES_PER_TOKEN: usize = 3;
/// A model's chat template adds about this many.
const TOKENS_PER_REQUEST: usize = 32;
const TOKENS_PER_MESSAGE: usize = 4;
/// This is about what a large image takes.
const TOKENS_PER_ATTACHMENT: usize = 1600;

/// Returns the body that asks Anthropic to count a Messages request.
pub fn request(call: &WireRequest) -> Vec<u8> {
    let mut members: Map<String, Value> = serde_json::from_slice(&call.body).expect("a prepared call is a JSON object");
    members.retain(|member, _| !GENERATING_MEMBERS.contains(&member.as_str()));
    to_json(&members).into_bytes()
}

/// Stands in where the provider does not count. It leans high, since applications ask in order to stay under a limit.
pub fn estimate(request: &ChatRequest) -> usize {
    let request = request.in_chat_shape();
    let text: usize = request.turns().iter().map(|turn| turn.text.len()).sum();
    let schemas = ["tools", "response_format"].iter().filter_map(|member| request.get(member));
    let schemas: usize = schemas.map(|schema| schema.to_string().len()).sum();
    let parts = request.messages().iter().filter_map(|message| message.get("content").and_then(Value::as_array));
    let attachments = parts.flatten().filter(|part| part["type"] != "text").count();
    (text + schemas).div_ceil(BYTES_PER_TOKEN)
        + TOKENS_PER_REQUEST
        + request.messages().len() * TOKENS_PER_MESSAGE
        + attachments * TOKENS_PER_ATTACHMENT
}
