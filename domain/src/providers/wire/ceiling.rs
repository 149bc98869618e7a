//! What a comparison's call may ask for, so that it cannot cost more than its input and output limit at list prices.

use serde_json::Value;

use super::{
    Format, Preset, is_default,
    pivot::{items, kind},
};
use crate::{
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    require, text,
};

/// Members that buy something which tokens at list prices do not cover, or that get around the output limit.
const UNBOUNDED_MEMBERS: [&str; 14] = [
    "n",
    "n_cmpl",
    "n_predict",
    "best_of",
    "prediction",
    "audio",
    "modalities",
    "web_search_options",
    "search_parameters",
    "data_sources",
    "plugins",
    "models",
    "speed",
    "inference_geo",
];

/// These bring in input that the provider holds, or run further tools and models.
fn unbounded_members_of(format: Format) -> &'static [&'static str] {
    match format {
        Format::ChatCompletions => &[],
        Format::Responses => &["previous_response_id", "conversation", "prompt", "background", "context_management"],
        Format::Messages => &["mcp_servers", "container", "fallbacks"],
    }
}

fn unbounded(what: &str) -> Refusal {
    let detail = format!("A comparison cannot put a ceiling on {what}. Remove it from the case or the route.");
    Refusal::new(Code::RequestNotSupported, detail)
}

/// Takes the request in the format in which it goes out, so that nothing gets past by being translated.
pub(super) fn bound_cost(preset: &Preset, request: &mut ChatRequest) -> Result<(), Refusal> {
    // Left out, the region follows an account setting, and only this one is at list prices.
    let is_global = request.get("inference_geo").is_some_and(|region| region == "global");
    let members = UNBOUNDED_MEMBERS.iter().chain(unbounded_members_of(request.format()));
    for member in members.filter(|member| !(is_global && **member == "inference_geo")) {
        let asked = request.remove(member).filter(|value| !is_default(member, value));
        require!(asked.is_none(), unbounded(&format!("`{member}`")));
    }
    if let Some(what) = unbounded_content(request) {
        return Err(unbounded(&what));
    }
    let tier = request.remove("service_tier").filter(|tier| !is_default("service_tier", tier));
    require!(tier.is_none_or(|tier| tier.as_str() == preset.standard_tier), unbounded("another `service_tier`"));
    if let Some(tier) = preset.standard_tier {
        request.set("service_tier", tier);
    }
    request.remove("stream");
    request.remove("stream_options");
    Ok(())
}

fn unbounded_content(request: &ChatRequest) -> Option<String> {
    let member = |name| request.get(name).unwrap_or(&Value::Null);
    // An item of the conversation can offer further tools.
    let tools = items(member("tools")).chain(request.messages().iter().flat_map(|item| items(&item["tools"])));
    if let Some(kind) = tools.map(kind).find(|kind| !["", "function", "custom"].contains(kind)) {
        return Some(format!("the provider-side tool `{}`", text::preview(kind)));
    }
    let mut parts = request.messages().iter().flat_map(|message| items(&message["content"]));
    let compacts = items(&member("context_management")["edits"]).any(|edit| !kind(edit).starts_with("clear_"));
    let what = if request.model().is_some_and(|model| model.ends_with(":online")) {
        "`:online` web search"
    } else if parts.any(|part| part["type"] == "input_audio") {
        "audio input, which has its own prices"
    } else if member("reasoning")["mode"].as_str().is_some_and(|mode| mode != "standard") {
        "another `reasoning.mode`"
    } else if compacts || request.messages().iter().any(|item| item["type"] == "compaction_trigger") {
        "compaction, which is billed apart"
    } else {
        return None;
    };
    Some(what.to_owned())
}
