//! OpenAI Responses. This file has its replies: their usage, and their way to and from Chat Completions.

mod from_chat;
mod to_chat;

pub(super) use from_chat::{from_chat, write_parameters};
use serde_json::{Value, json};
pub(super) use to_chat::to_chat;

use super::{
    count, openai,
    pivot::{call_id, items, kind, text, typed},
    required_count,
};
use crate::{digest::Digest, money::pricing::Usage, providers::chat::CallParts};

/// Reads a `usage` object, whose input count includes the cached tokens. There is none unless its counts add up.
pub(super) fn usage(usage: &Value) -> Option<Usage> {
    // No prompt is empty, so a zero is a proxy's placeholder.
    let prompt = required_count(&usage["input_tokens"]).filter(|tokens| *tokens > 0)?;
    let details = &usage["input_tokens_details"];
    let (cache_read, written) = (count(&details["cached_tokens"])?, count(&details["cache_write_tokens"])?);
    let cache_write_long = count(&details["cache_write_tokens_details"]["ttl_12h_tokens"])?;
    let output = required_count(&usage["output_tokens"])?;
    Some(Usage {
        input: prompt.checked_sub(cache_read)?.checked_sub(written)?,
        cache_read,
        cache_write: written.checked_sub(cache_write_long)?,
        cache_write_long,
        output,
        reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"])?.min(output),
    })
}

fn usage_json(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.prompt_tokens(),
        "input_tokens_details": {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": u64::from(usage.cache_write) + u64::from(usage.cache_write_long),
            "cache_write_tokens_details": {
                "ttl_30m_tokens": usage.cache_write,
                "ttl_12h_tokens": usage.cache_write_long,
            },
        },
        "output_tokens": usage.output,
        "output_tokens_details": { "reasoning_tokens": usage.reasoning },
        "total_tokens": usage.prompt_tokens() + i64::from(usage.output),
    })
}

/// Returns the Chat Completions `finish_reason` of a reply that has ended.
pub(super) fn finish_reason(reply: &Value, has_calls: bool) -> &'static str {
    match reply["status"].as_str() {
        Some("incomplete") if reply["incomplete_details"]["reason"] == "content_filter" => "content_filter",
        Some("incomplete") => "length",
        Some("completed") | None if has_calls => "tool_calls",
        Some("completed") | None => "stop",
        Some(_) => "error",
    }
}

/// A model's running commentary is no part of its answer, and would spoil an answer in JSON.
pub(super) fn is_commentary(item: &Value) -> bool {
    item["phase"] == "commentary"
}

/// Returns what a reply says as a choice of Chat Completions.
pub(super) fn choice(reply: &Value) -> Option<Value> {
    let output = reply["output"].as_array()?;
    let messages = output.iter().filter(|item| item["type"] == "message" && !is_commentary(item));
    let said = |member: &str| {
        messages.clone().flat_map(|item| items(&item["content"])).map(|part| text(&part[member])).collect()
    };
    let calls: Vec<_> = output.iter().filter_map(tool_call).collect();
    let finish_reason = finish_reason(reply, !calls.is_empty());
    Some(openai::choice(said("text"), said("refusal"), calls, finish_reason))
}

/// Returns the member that holds a call's arguments, if the item is a call to one of the application's tools.
pub(super) fn arguments_member(item: &Value) -> Option<&'static str> {
    match kind(item) {
        "function_call" => Some("arguments"),
        "custom_tool_call" => Some("input"),
        _ => None,
    }
}

fn tool_call(item: &Value) -> Option<Value> {
    let member = arguments_member(item)?;
    let kind = if member == "input" { "custom" } else { "function" };
    let mut call = typed(kind, json!({ "name": item["name"], member: item[member] }));
    call["id"] = item["call_id"].clone();
    Some(call)
}

pub(super) fn call_item(id: Value, name: &str, arguments: &str, is_custom: bool) -> Value {
    let (kind, member) = if is_custom { ("custom_tool_call", "input") } else { ("function_call", "arguments") };
    json!({ "type": kind, "call_id": id, "name": name, member: arguments })
}

pub(super) fn message_item(parts: Vec<Value>) -> Value {
    json!({ "type": "message", "role": "assistant", "content": parts })
}

pub(super) fn text_part(said: &str) -> Value {
    json!({ "type": "output_text", "text": said, "annotations": [] })
}

pub(super) fn refusal_part(said: &str) -> Value {
    json!({ "type": "refusal", "refusal": said })
}

/// Makes an item one of a reply's output. Its id has the prefix that OpenAI expects, should it be sent there later.
pub(super) fn into_output(mut item: Value, reply_id: &str, position: usize) -> Value {
    let prefix = match kind(&item) {
        "message" => "msg",
        "function_call" => "fc",
        _ => "ctc",
    };
    item["id"] = format!("{prefix}_{}{position}", hex::encode(&Digest::of(reply_id).as_bytes()[..12])).into();
    item["status"] = "completed".into();
    item
}

/// Returns a reply that has said nothing yet. Clients require the last three members, which echo no request here.
pub(super) fn empty_reply(id: &str, model: &str, created: i64) -> Value {
    json!({
        "id": id, "object": "response", "created_at": created, "model": model, "status": "in_progress",
        "output": [], "error": null, "incomplete_details": null, "usage": null,
        "tools": [], "tool_choice": "auto", "parallel_tool_calls": true,
    })
}

/// Ends a reply for a Chat Completions `finish_reason`.
pub(super) fn end(reply: &mut Value, output: Vec<Value>, finish_reason: &str, usage: Option<Usage>) {
    let cut_by = match finish_reason {
        "length" => Some("max_output_tokens"),
        "content_filter" => Some("content_filter"),
        _ => None,
    };
    reply["status"] = if cut_by.is_some() { "incomplete" } else { "completed" }.into();
    reply["incomplete_details"] = cut_by.map(|reason| json!({ "reason": reason })).into();
    reply["output"] = output.into();
    reply["usage"] = usage.map(usage_json).into();
}

pub(super) fn reply(id: &str, model: &str, created: i64, choice: &Value, usage: Option<Usage>) -> Value {
    let message = &choice["message"];
    let (said, refusal) = (openai::content_text(message), text(&message["refusal"]));
    let parts = [(!said.is_empty()).then(|| text_part(&said)), (!refusal.is_empty()).then(|| refusal_part(refusal))];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let calls = CallParts::in_message(message).enumerate().map(|(position, call)| {
        call_item(call_id(call.id, position), text(call.name), &openai::arguments_text(call.arguments), call.is_custom)
    });
    let output = (!parts.is_empty()).then(|| message_item(parts)).into_iter().chain(calls);
    let output = output.enumerate().map(|(position, item)| into_output(item, id, position)).collect();
    let mut reply = empty_reply(id, model, created);
    end(&mut reply, output, openai::finish_reason(choice), usage);
    reply
}
