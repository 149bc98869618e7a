//! The two wire formats: a resolved request goes out as bytes, and a reply comes back as a completion or an error.

pub mod anthropic;
mod anthropic_request;
mod failure;
pub mod openai;
mod preset;
pub mod stream;
#[cfg(test)]
mod tests;
mod tier;

use std::{borrow::Cow, time::Duration};

pub use preset::{Format, Preset};
use serde_json::{Map, Value};

use super::{
    call::{CallError, Completion},
    chat::ChatRequest,
    connection::Dialect,
    model_rules,
};
use crate::{
    refusal::{Code, Refusal},
    require, text,
    timestamp::Timestamp,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// The call must give one whole answer at list prices, within a known maximum.
    Comparison,
    /// The application's request goes out as nearly untouched as the provider allows.
    Live,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WireRequest {
    pub body: Vec<u8>,
    pub streams: bool,
}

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

/// Shapes a resolved request for a dialect, or names what that dialect cannot carry.
pub fn prepare(dialect: Dialect, mut request: ChatRequest, purpose: Use) -> Result<WireRequest, Refusal> {
    let preset = dialect.preset();
    let model = request.model().unwrap_or_default().to_owned();
    if purpose == Use::Comparison {
        bound_cost(&preset, &mut request)?;
        model_rules::check(dialect, &model, request.members())?;
    }
    let streams = request.get("stream").is_some_and(|stream| stream == true);
    let mut members = match preset.format {
        Format::ChatCompletions => openai::request(dialect, request, streams)?,
        Format::Messages => anthropic_request::translate(request)?,
    };
    model_rules::adjust(dialect, &model, &mut members);
    Ok(WireRequest { body: text::to_json(&members).into_bytes(), streams })
}

/// Makes sure that the call cannot cost more than its input and output limit at list prices.
fn bound_cost(preset: &Preset, request: &mut ChatRequest) -> Result<(), Refusal> {
    let unbounded = |what: &str| {
        let detail = format!("A comparison cannot put a ceiling on {what}. Remove it from the case or the route.");
        Refusal::new(Code::RequestNotSupported, detail)
    };
    require!(
        request.output_limit().is_some_and(|tokens| tokens > 0),
        Refusal::new(Code::RequestNotSupported, "A comparison needs an output limit of at least one token.")
    );
    // Left out, the region follows an account setting, and only this one is at list prices.
    let is_global = request.get("inference_geo").is_some_and(|region| region == "global");
    for member in UNBOUNDED_MEMBERS.into_iter().filter(|member| !(is_global && *member == "inference_geo")) {
        let asked = request.remove(member).filter(|value| !is_default(member, value));
        require!(asked.is_none(), unbounded(&format!("`{member}`")));
    }
    let tools = request.get("tools").and_then(Value::as_array).into_iter().flatten();
    let mut tool_types = tools.filter_map(|tool| tool["type"].as_str());
    if let Some(kind) = tool_types.find(|kind| !["function", "custom"].contains(kind)) {
        return Err(unbounded(&format!("the provider-side tool `{}`", text::preview(kind))));
    }
    require!(!request.model().is_some_and(|model| model.ends_with(":online")), unbounded("`:online` web search"));
    let mut parts = request.messages().iter().filter_map(|message| message["content"].as_array()).flatten();
    require!(parts.all(|part| part["type"] != "input_audio"), unbounded("audio input, which has its own prices"));
    let tier = request.remove("service_tier").filter(|tier| !is_default("service_tier", tier));
    require!(tier.is_none_or(|tier| tier.as_str() == preset.standard_tier), unbounded("another `service_tier`"));
    if let Some(tier) = preset.standard_tier {
        request.set("service_tier", tier);
    }
    request.remove("stream");
    request.remove("stream_options");
    Ok(())
}

/// Tells whether leaving this member out asks for the same thing.
pub(super) fn is_default(member: &str, value: &Value) -> bool {
    value.is_null()
        || match member {
            "n" | "best_of" => value == 1,
            "presence_penalty" | "frequency_penalty" => value.as_f64() == Some(0.0),
            "logprobs" | "store" | "stream" => value == false,
            "logit_bias" => value.as_object().is_some_and(Map::is_empty),
            "modalities" => value.as_array().is_some_and(|kinds| kinds == &["text"]),
            "service_tier" => value == "auto" || value == "default",
            "tool_choice" => value == "auto",
            "parallel_tool_calls" => value == true,
            _ => false,
        }
}

fn cannot_carry(dialect: Dialect, what: &str) -> Refusal {
    let (label, what) = (dialect.preset().label, text::preview(what));
    Refusal::new(Code::RequestNotSupported, format!("{label} cannot take {what}. Remove it from the request or route."))
}

/// Reads a whole reply. `retry_after` is what its headers asked for.
pub fn read_reply(
    dialect: Dialect,
    status: u16,
    retry_after: Option<Duration>,
    body: &[u8],
) -> Result<Completion, CallError> {
    let preset = dialect.preset();
    if !(200..300).contains(&status) {
        return Err(failure::from_status(&preset, status, retry_after, body));
    }
    let reply = serde_json::from_slice(body).unwrap_or_default();
    let (usage, answer) = match preset.format {
        Format::ChatCompletions => (openai::usage(&reply), openai::answer(&reply)),
        Format::Messages => (anthropic::billed_usage(&reply), anthropic::answer(&reply)),
    };
    let at_list_prices = tier::at_list_prices(&reply);
    match answer {
        Some((answer, finish)) if reply["error"].is_null() => Ok(Completion { answer, finish, usage, at_list_prices }),
        _ => Err(failure::from_success(&reply, usage.filter(|_| at_list_prices), body)),
    }
}

/// Returns a successful reply as Chat Completions gives it. One that already has that shape is passed on untouched.
pub fn in_openai_shape(dialect: Dialect, body: &[u8], now: Timestamp) -> Cow<'_, [u8]> {
    match dialect.preset().format {
        Format::ChatCompletions => body.into(),
        Format::Messages => {
            let reply = serde_json::from_slice(body).unwrap_or_default();
            anthropic::chat_completion(&reply, now).to_string().into_bytes().into()
        }
    }
}

/// Reads a token count: absent and `null` are zero, and anything but a whole number is no count.
fn count(value: &Value) -> Option<u32> {
    if value.is_null() { Some(0) } else { required_count(value) }
}

fn required_count(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
