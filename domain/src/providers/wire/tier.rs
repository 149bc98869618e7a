//! Whether a reply was billed at the list prices that a model's bound holds.

use serde_json::Value;

/// Reads a whole reply or a stream chunk. What the reply names is what is billed, whatever the request asked for.
pub(super) fn at_list_prices(reply: &Value) -> bool {
    let usage = &reply["usage"];
    let has_audio = |details: &str| usage[details]["audio_tokens"].as_u64() > Some(0);
    // Anthropic names all three in its usage.
    is_standard(reply)
        && is_standard(usage)
        && !has_audio("prompt_tokens_details")
        && !has_audio("completion_tokens_details")
}

fn is_standard(billing: &Value) -> bool {
    matches!(billing["service_tier"].as_str(), None | Some("default" | "standard" | "auto" | "on_demand"))
        && billing["speed"] != "fast"
        && billing["inference_geo"] != "us"
}
