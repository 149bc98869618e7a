//! Anthropic Messages replies, read and retold as Chat Completions.

use serde_json::{Value, json};

use super::{count, openai, required_count};
use crate::{
    money::pricing::Usage,
    providers::chat::{Answer, Finish},
    timestamp::Timestamp,
};

/// Reads a `usage` object, whose input count already leaves the cached tokens out.
pub fn usage(usage: &Value) -> Option<Usage> {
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
pub fn finish_reason(stop_reason: &str) -> &'static str {
    match stop_reason {
        "max_tokens" | "model_context_window_exceeded" | "pause_turn" => "length",
        "tool_use" => "tool_calls",
        "refusal" => "content_filter",
        "schema_enforcement_failed" => "error",
        _ => "stop",
    }
}

pub(super) fn answer(reply: &Value) -> Option<(Answer, Finish)> {
    reply["content"].as_array()?;
    openai::answer(&json!({ "choices": [choice(reply)] }))
}

pub(super) fn chat_completion(reply: &Value, now: Timestamp) -> Value {
    json!({
        "id": reply["id"],
        "object": "chat.completion",
        "created": now.datetime().unix_timestamp(),
        "model": reply["model"],
        "choices": [choice(reply)],
        "usage": usage(&reply["usage"]).as_ref().map(openai::usage_json),
    })
}

fn choice(reply: &Value) -> Value {
    let blocks = |kind| reply["content"].as_array().into_iter().flatten().filter(move |block| block["type"] == kind);
    let text: String = blocks("text").filter_map(|block| block["text"].as_str()).collect();
    let call = |block: &Value| {
        let function = json!({ "name": block["name"], "arguments": block["input"].to_string() });
        json!({ "id": block["id"], "type": "function", "function": function })
    };
    let calls: Vec<_> = blocks("tool_use").map(call).collect();
    let content = (calls.is_empty() || !text.is_empty()).then_some(text);
    let mut message = json!({ "role": "assistant", "content": content });
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    let finish_reason = finish_reason(reply["stop_reason"].as_str().unwrap_or_default());
    json!({ "index": 0, "message": message, "finish_reason": finish_reason })
}
