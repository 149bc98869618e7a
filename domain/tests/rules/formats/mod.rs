//! The three formats: what passes untouched, what is translated, and what is refused.

mod damage;
mod replies;
mod requests;
mod routes;

use serde_json::{Value, json};
use switchproof_domain::{
    providers::{
        chat::ChatRequest,
        connection::{Binding, Dialect},
        wire::{
            self, Format, Use,
            stream::{Event, Step, StreamOptions, StreamReader},
        },
    },
    refusal::Refusal,
    timestamp::Timestamp,
};

const CHAT: Format = Format::ChatCompletions;
const RESPONSES: Format = Format::Responses;
const MESSAGES: Format = Format::Messages;
const NOW: Timestamp = Timestamp(0);
const PICTURE: &str = "data:image/png;base64,AAAA";

fn pairs() -> impl Iterator<Item = (Format, Format)> {
    Format::ALL.iter().flat_map(|from| Format::ALL.iter().map(|to| (*from, *to)))
}

/// Returns a dialect that speaks this format and no other.
fn speaking(format: Format) -> Dialect {
    match format {
        CHAT => Dialect::Compatible,
        RESPONSES => Dialect::Responses,
        MESSAGES => Dialect::Anthropic,
    }
}

fn read(format: Format, body: &Value) -> ChatRequest {
    ChatRequest::read(format, body.to_string().as_bytes()).unwrap()
}

fn with(mut body: Value, members: Value) -> Value {
    body.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    body
}

fn send(request: ChatRequest, to: Format, purpose: Use) -> Result<Value, Refusal> {
    let call = wire::prepare(&Binding::new(speaking(to), "https://provider.example/v1")?, request, purpose)?;
    assert_eq!(call.format, to);
    Ok(serde_json::from_slice(&call.body).unwrap())
}

fn greeting(format: Format) -> Value {
    match format {
        RESPONSES => json!({"model": "m", "input": "Hi", "max_output_tokens": 99}),
        CHAT | MESSAGES => json!({"model": "m", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 99}),
    }
}

fn schema() -> Value {
    json!({
        "type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"],
        "additionalProperties": false,
    })
}

/// Returns one request as each format spells it: the second turn of a tool loop, with a picture and a schema.
fn tool_loop(format: Format) -> Value {
    let (schema, arguments) = (schema(), r#"{"order":7}"#);
    match format {
        CHAT => {
            let call = |id| json!({"id": id, "type": "function", "function": {"name": "find", "arguments": arguments}});
            json!({
                "model": "m", "max_tokens": 99, "temperature": 0.5, "reasoning_effort": "low",
                "messages": [
                    {"role": "system", "content": "Be brief"},
                    {"role": "user", "content": [
                        {"type": "text", "text": "Where is it?"}, {"type": "image_url", "image_url": {"url": PICTURE}},
                    ]},
                    {"role": "assistant", "content": "Looking.", "tool_calls": [call("a"), call("b")]},
                    {"role": "tool", "tool_call_id": "a", "content": "Shipped"},
                    {"role": "tool", "tool_call_id": "b", "content": "Lost"},
                ],
                "tools": [{"type": "function", "function": {"name": "find", "parameters": schema, "strict": true}}],
                "tool_choice": {"type": "function", "function": {"name": "find"}}, "parallel_tool_calls": false,
                "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema, "strict": true}},
            })
        }
        RESPONSES => {
            let call = |id| json!({"type": "function_call", "call_id": id, "name": "find", "arguments": arguments});
            json!({
                "model": "m", "max_output_tokens": 99, "temperature": 0.5, "reasoning": {"effort": "low"}, "store": false,
                "input": [
                    {"role": "system", "content": "Be brief"},
                    {"role": "user", "content": [
                        {"type": "input_text", "text": "Where is it?"},
                        {"type": "input_image", "image_url": PICTURE, "detail": "auto"},
                    ]},
                    {"type": "message", "role": "assistant", "content": "Looking."}, call("a"), call("b"),
                    {"type": "function_call_output", "call_id": "a", "output": "Shipped"},
                    {"type": "function_call_output", "call_id": "b", "output": "Lost"},
                ],
                "tools": [{"type": "function", "name": "find", "parameters": schema, "strict": true}],
                "tool_choice": {"type": "function", "name": "find"}, "parallel_tool_calls": false,
                "text": {"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": true}},
            })
        }
        MESSAGES => {
            let text = |text| json!({"type": "text", "text": text});
            let call = |id| json!({"type": "tool_use", "id": id, "name": "find", "input": {"order": 7}});
            let result = |id, said| json!({"type": "tool_result", "tool_use_id": id, "content": [text(said)]});
            let source = json!({"type": "base64", "media_type": "image/png", "data": "AAAA"});
            json!({
                "model": "m", "max_tokens": 99, "temperature": 0.5, "system": [text("Be brief")],
                "messages": [
                    {"role": "user", "content": [text("Where is it?"), {"type": "image", "source": source}]},
                    {"role": "assistant", "content": [text("Looking."), call("a"), call("b")]},
                    {"role": "user", "content": [result("a", "Shipped"), result("b", "Lost")]},
                ],
                "tools": [{"name": "find", "input_schema": schema, "strict": true}],
                "tool_choice": {"type": "tool", "name": "find", "disable_parallel_tool_use": true},
                "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": schema}},
            })
        }
    }
}

fn options(format: Format) -> StreamOptions {
    StreamOptions { format, usage_chunk: true, keep_answer: true }
}

/// Reads a provider's events to their end, and returns what the caller gets.
fn relay(from: Format, to: Format, events: impl IntoIterator<Item = String>) -> (StreamReader, Vec<Event>) {
    let (mut reader, mut told) = (StreamReader::new(from, options(to), NOW), Vec::new());
    for data in events {
        match reader.read(data, &mut told) {
            Step::More => {}
            Step::End => break,
            Step::Fail(message) => {
                told.extend(reader.fail(502, &json!({"message": message, "code": "provider_error"})));
                return (reader, told);
            }
        }
    }
    told.extend(reader.close());
    (reader, told)
}

fn data(events: Vec<Event>) -> impl Iterator<Item = String> {
    events.into_iter().map(|event| event.data)
}
