//! OpenAI's Chat Completions.

use serde_json::{Value, json};

use super::{Said, Verdict, is_among, items, rule};

/// Compatible servers each add members of their own, so only those of the other two APIs are refused.
const FOREIGN_MEMBERS: [&str; 9] = [
    "input",
    "instructions",
    "max_output_tokens",
    "previous_response_id",
    "text",
    "system",
    "stop_sequences",
    "output_config",
    "switchproof_format",
];

pub fn check(body: &Value) -> Verdict {
    FOREIGN_MEMBERS.iter().try_for_each(|name| rule(body.get(name).is_none(), &format!("unknown member `{name}`")))?;
    rule(body["model"].is_string() && !items(&body["messages"]).is_empty(), "it needs a model and messages")?;
    rule(body["stream_options"].is_null() || body["stream"] == true, "stream_options needs a stream")?;
    let mut calls = Vec::new();
    for message in items(&body["messages"]) {
        rule(is_among(&message["role"], "system developer user assistant tool function"), "unknown role")?;
        let is_known = |part: &Value| is_among(&part["type"], "text image_url input_audio file refusal");
        rule(items(&message["content"]).iter().all(is_known), "unknown kind of content")?;
        calls.extend(items(&message["tool_calls"]).iter().map(|call| &call["id"]));
        rule(
            message["role"] != "tool" || calls.contains(&&message["tool_call_id"]),
            "a tool's result follows no call",
        )?;
    }
    let is_named = |tool: &Value| tool["type"].as_str().is_some_and(|kind| tool[kind]["name"].is_string());
    rule(items(&body["tools"]).iter().all(is_named), "a tool has its name under its type")
}

pub fn completion(said: &Said, model: &str) -> Value {
    let (message, finish) = match &said.tool_call {
        None => (json!({"role": "assistant", "content": said.text}), "stop"),
        Some((name, arguments)) => {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"id": "call_1", "type": "function", "function": function});
            (json!({"role": "assistant", "content": null, "tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = said.usage.map(
        |(input, output)| json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output}),
    );
    let choice = json!({"index": 0, "message": message, "finish_reason": finish});
    json!({"id": "mock", "object": "chat.completion", "created": 1, "model": model, "choices": [choice], "usage": usage})
}

pub fn events(said: &Said, model: &str) -> Vec<String> {
    let whole = completion(said, model);
    let choice = &whole["choices"][0];
    let event = |choices: Value, usage: &Value| {
        let chunk = json!({
            "id": "mock", "object": "chat.completion.chunk", "created": 1, "model": model,
            "choices": choices, "usage": usage,
        });
        format!("data: {chunk}\n\n")
    };
    let delta = |delta: Value, finish: &Value| {
        event(json!([{"index": 0, "delta": delta, "finish_reason": finish}]), &Value::Null)
    };
    let mut deltas: Vec<_> = said.words().map(|word| json!({"content": word})).collect();
    if said.tool_call.is_some() {
        let mut call = choice["message"]["tool_calls"][0].clone();
        call["index"] = json!(0);
        deltas.push(json!({"tool_calls": [call]}));
    }
    if let Some(first) = deltas.first_mut() {
        first["role"] = json!("assistant");
    }
    let mut events: Vec<_> = deltas.into_iter().map(|piece| delta(piece, &Value::Null)).collect();
    events.push(delta(json!({}), &choice["finish_reason"]));
    events.extend(said.usage.map(|_| event(json!([]), &whole["usage"])));
    events.push("data: [DONE]\n\n".into());
    events
}
