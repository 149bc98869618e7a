//! Whether a reply was billed at the list prices that a model's bound holds.

use serde_json::Value;

use super::pivot::{items, kind};

/// OpenAI charges for each use of these, on top of the tokens.
const CHARGED_ITEMS: [&str; 4] =
    ["web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"];

/// Reads a whole reply or a stream chunk. What the reply names is what is billed, whatever the request asked for.
pub(super) fn at_list_prices(reply: &Value) -> bool {
    let usage = &reply["usage"];
    let has_audio = |details: &str| usage[details]["audio_tokens"].as_u64() > Some(0);
    // Anthropic names all three in its usage.
    is_standard(reply)
        && is_standard(usage)
        && !has_audio("prompt_tokens_details")
        && !has_audio("completion_tokens_details")
        && !has_charges_beside_tokens(reply)
}

/// Anthropic charges for each search, and leaves the tokens of a compaction out of its totals.
fn has_charges_beside_tokens(reply: &Value) -> bool {
    let usage = &reply["usage"];
    usage["server_tool_use"]["web_search_requests"].as_u64() > Some(0)
        || items(&usage["iterations"]).any(|iteration| iteration["type"] != "message")
        || items(&reply["output"]).any(|item| CHARGED_ITEMS.contains(&kind(item)))
}

fn is_standard(billing: &Value) -> bool {
    matches!(billing["service_tier"].as_str(), None | Some("default" | "standard" | "auto" | "on_demand"))
        && billing["speed"] != "fast"
        && billing["inference_geo"] != "us"
}
