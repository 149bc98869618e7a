//! Anthropic Messages. This file has its replies: their usage, and their way to and from Chat Completions.

mod from_chat;
mod schema;
mod to_chat;

pub(super) use from_chat::{from_chat, write_parameters};
pub(super) use schema::loses_keywords;
use serde_json::{Map, Value, json};
pub(super) use to_chat::to_chat;

use super::{
    count, openai,
    pivot::{call_id, items, text},
    required_count,
};
use crate::{money::pricing::Usage, providers::chat::CallParts};

/// Reads a `usage` object, whose input count already leaves the cached tokens out.
pub(super) fn usage(usage: &Value) -> Option<Usage> {
    let cache_write_long = count(&usage["cache_creation"]["ephemeral_1h_input_tokens"])?;
    let output = required_count(&usage["output_tokens"])?;
    let usage = Usage {
        input: required_count(&usage["input_tokens"])?,
        cache_read: count(&usage["cache_read_input_tokens"])?,
        cache_write: count(&usage["cache_creation_input_tokens"])?.checked_sub(cache_write_long)?,
        cache_write_long,
        output,
        reasoning: count(&usage["output_tokens_details"]["thinking_tokens"])?.min(output),
    };
    (usage.prompt_tokens() > 0).then_some(usage)
}

/// A refusal always reports usage, but some that come before any output are not billed.
pub(super) fn billed_usage(reply: &Value) -> Option<Usage> {
    let reported = usage(&reply["usage"])?;
    let category = reply["stop_details"]["category"].as_str();
    let free = reply["stop_reason"] == "refusal"
        && reported.output == 0
        && matches!(category, None | Some("cyber" | "cryptanalysis" | "general_harms"));
    Some(if free { Usage::default() } else { reported })
}

/// Returns the Chat Completions `finish_reason` for a `stop_reason`.
pub(super) fn finish_reason(stop_reason: &str) -> &'static str {
    match stop_reason {
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => "length",
        "tool_use" => "tool_calls",
        "refusal" => "content_filter",
        "schema_enforcement_failed" => "error",
        _ => "stop",
    }
}

/// Returns the `stop_reason` for a Chat Completions `finish_reason`. Some servers say `stop` after a tool call.
pub(super) fn stop_reason(finish_reason: &str, has_calls: bool) -> &'static str {
    match finish_reason {
        "length" => "max_tokens",
        "content_filter" => "refusal",
        _ if has_calls => "tool_use",
        _ => "end_turn",
    }
}

/// Messages always has usage, so zeros stand for none.
pub(super) fn usage_json(usage: Option<Usage>) -> Value {
    let usage = usage.unwrap_or_default();
    json!({
        "input_tokens": usage.input,
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": u64::from(usage.cache_write) + u64::from(usage.cache_write_long),
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.cache_write,
            "ephemeral_1h_input_tokens": usage.cache_write_long,
        },
        "output_tokens": usage.output,
        "output_tokens_details": { "thinking_tokens": usage.reasoning },
    })
}

/// Returns what a reply says as a choice of Chat Completions.
pub(super) fn choice(reply: &Value) -> Option<Value> {
    reply["content"].as_array()?;
    let blocks = |kind| items(&reply["content"]).filter(move |block| block["type"] == kind);
    let said = blocks("text").map(|block| text(&block["text"])).collect();
    let calls = blocks("tool_use").map(tool_call).collect();
    Some(openai::choice(said, String::new(), calls, finish_reason(text(&reply["stop_reason"]))))
}

fn tool_call(block: &Value) -> Value {
    let function = json!({ "name": block["name"], "arguments": block["input"].to_string() });
    json!({ "id": block["id"], "type": "function", "function": function })
}

/// Reads a call's arguments, which must be an object. Some servers write no arguments at all as an empty string.
fn tool_input(arguments: &str) -> Option<Value> {
    let input = if arguments.trim().is_empty() { Some(Map::new()) } else { serde_json::from_str(arguments).ok() };
    input.map(Value::Object)
}

/// Returns a reply that has said nothing yet.
pub(super) fn empty_reply(id: &str, model: &str) -> Value {
    json!({
        "id": id, "type": "message", "role": "assistant", "model": model, "content": [],
        "stop_reason": null, "stop_sequence": null, "usage": usage_json(None),
    })
}

pub(super) fn reply(id: &str, model: &str, choice: &Value, usage: Option<Usage>) -> Value {
    let message = &choice["message"];
    let said = [openai::content_text(message), text(&message["refusal"]).to_owned()];
    let said = said.into_iter().filter(|said| !said.is_empty()).map(|said| json!({ "type": "text", "text": said }));
    let tool_use = |(position, call): (usize, CallParts)| {
        let arguments = openai::arguments_text(call.arguments);
        // An empty input would pass for a call that the model meant.
        let input = tool_input(&arguments).unwrap_or_else(|| json!({ "invalid_json": arguments }));
        json!({ "type": "tool_use", "id": call_id(call.id, position), "name": call.name, "input": input })
    };
    let calls: Vec<_> = CallParts::in_message(message).enumerate().map(tool_use).collect();
    let is_refusal = !text(&message["refusal"]).is_empty();
    let finish_reason = if is_refusal { "content_filter" } else { openai::finish_reason(choice) };
    let mut reply = empty_reply(id, model);
    reply["stop_reason"] = stop_reason(finish_reason, !calls.is_empty()).into();
    reply["content"] = said.chain(calls).collect();
    reply["usage"] = usage_json(usage);
    reply
}

/// Retells an error object of OpenAI's. Its `code` stays, since Anthropic's types say only what the status does.
pub(super) fn error_body(status: u16, error: &Value) -> Value {
    let kind = match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        409 => "conflict_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        408 | 504 => "timeout_error",
        503 | 529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    json!({ "type": "error", "error": { "type": kind, "message": error["message"], "code": error["code"] } })
}
