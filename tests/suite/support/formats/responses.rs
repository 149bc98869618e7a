//! OpenAI's Responses.

use serde_json::{Value, json};

use super::{Said, Verdict, is_among, items, rule, takes_only};
use crate::support::with;

const MEMBERS: &str = "model input instructions max_output_tokens tools tool_choice parallel_tool_calls text reasoning \
    stream stream_options store include previous_response_id conversation background metadata service_tier temperature \
    top_p top_logprobs truncation user safety_identifier prompt_cache_key prompt_cache_options max_tool_calls";

pub fn check(body: &Value) -> Verdict {
    takes_only(body, MEMBERS)?;
    takes_only(&body["stream_options"], "include_obfuscation")?;
    rule(body["model"].is_string(), "it needs a model")?;
    rule(body["max_output_tokens"].as_u64().is_none_or(|tokens| tokens >= 16), "max_output_tokens is at least 16")?;
    let mut calls = Vec::new();
    for item in items(&body["input"]) {
        match item["type"].as_str().unwrap_or("message") {
            "message" => {
                rule(is_among(&item["role"], "system developer user assistant"), "unknown role")?;
                let kinds = if item["role"] == "assistant" {
                    "output_text refusal"
                } else {
                    "input_text input_image input_file"
                };
                rule(
                    items(&item["content"]).iter().all(|part| is_among(&part["type"], kinds)),
                    "content of another role",
                )?;
            }
            "function_call" => calls.push(&item["call_id"]),
            "function_call_output" => {
                let is_continued = body["previous_response_id"].is_string();
                rule(is_continued || calls.contains(&&item["call_id"]), "a tool's result follows no call")?;
            }
            kind => rule(kind == "reasoning", "unknown kind of item")?,
        }
    }
    let is_named = |tool: &Value| tool["type"] != "function" || tool["name"].is_string();
    rule(items(&body["tools"]).iter().all(is_named), "a function has its name beside its type")
}

pub fn response(said: &Said, model: &str) -> Value {
    let item = match &said.tool_call {
        None => {
            json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text(&said.text)]})
        }
        Some((name, arguments)) => json!({
            "type": "function_call", "id": "fc_1", "call_id": "call_1", "status": "completed",
            "name": name, "arguments": arguments.to_string(),
        }),
    };
    let usage = said.usage.map(|(input, output)| {
        json!({
            "input_tokens": input, "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": output, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": input + output,
        })
    });
    json!({
        "id": "resp_mock", "object": "response", "created_at": 1, "model": model, "status": "completed", "error": null,
        "output": [item], "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], "usage": usage,
    })
}

fn text(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

pub fn events(said: &Said, model: &str) -> Vec<Value> {
    let whole = response(said, model);
    let item = &whole["output"][0];
    let in_item = |kind: &str, members| with(json!({"type": kind, "item_id": item["id"], "output_index": 0}), members);
    let in_part = |kind: &str, members| with(in_item(kind, members), json!({"content_index": 0}));
    let unwritten = if said.tool_call.is_some() { json!({"arguments": ""}) } else { json!({"content": []}) };
    let mut writing = Vec::new();
    if said.tool_call.is_some() {
        writing.push(in_item("response.function_call_arguments.delta", json!({"delta": item["arguments"]})));
        writing.push(in_item("response.function_call_arguments.done", json!({"arguments": item["arguments"]})));
    } else {
        writing.push(in_part("response.content_part.added", json!({"part": text("")})));
        writing.extend(
            said.words().map(|word| in_part("response.output_text.delta", json!({"delta": word, "logprobs": []}))),
        );
        writing.push(in_part("response.output_text.done", json!({"text": said.text, "logprobs": []})));
        writing.push(in_part("response.content_part.done", json!({"part": text(&said.text)})));
    }
    let mut begun = with(whole.clone(), json!({"status": "in_progress", "output": []}));
    begun["usage"] = Value::Null;
    let opening = [
        json!({"type": "response.created", "response": begun}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": with(item.clone(), unwritten)}),
    ];
    let closing = [
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": whole}),
    ];
    let events = opening.into_iter().chain(writing).chain(closing).enumerate();
    events.map(|(number, event)| with(event, json!({"sequence_number": number}))).collect()
}
