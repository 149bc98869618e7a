//! The copy of a request that a shadow stage sends.

use serde_json::Value;

use crate::providers::chat::ChatRequest;

/// With any of these, a provider acts on the world or on what it holds for the application.
const WITH_EFFECTS: [&str; 5] = ["conversation", "previous_response_id", "background", "mcp_servers", "container"];

/// Returns `None` for a request that does more than ask, since a copy would do that twice.
pub fn copy_of(request: &ChatRequest) -> Option<ChatRequest> {
    let is_set = |member: &&str| request.get(member).is_some_and(|value| !value.is_null() && *value != false);
    let runs_at_provider =
        |tool: &Value| tool["type"].as_str().is_some_and(|kind| !["function", "custom"].contains(&kind));
    let mut tools = request.get("tools").and_then(Value::as_array).into_iter().flatten();
    if WITH_EFFECTS.iter().any(is_set) || tools.any(runs_at_provider) {
        return None;
    }
    let mut copy = request.clone();
    for member in ["stream", "stream_options"] {
        copy.remove(member);
    }
    Some(copy)
}
