//! OpenAI Chat Completions, and the servers that speak it nearly.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::{cannot_carry, count, is_default, pivot::text, required_count};
use crate::{
    money::pricing::Usage,
    providers::{
        chat::{Answer, ChatRequest, Finish},
        connection::Dialect,
    },
    refusal::Refusal,
    require,
};

pub(super) fn request(dialect: Dialect, request: ChatRequest, streams: bool) -> Result<Map<String, Value>, Refusal> {
    let preset = dialect.preset();
    let limit = request.output_limit();
    let mut members = request.into_members();
    // Some models reject even an explicit `null` or `n: 1`.
    members.retain(|member, value| !(value.is_null() || member == "n" && value == 1));
    if let Some(tokens) = limit {
        members.retain(|member, _| member != "max_tokens" && member != "max_completion_tokens");
        members.insert(preset.output_limit_member.into(), tokens.into());
    }
    for member in preset.lacks {
        let asked = members.shift_remove(*member).filter(|value| !is_default(member, value));
        require!(asked.is_none(), cannot_carry(dialect, &format!("`{member}`")));
    }
    for (ours, theirs) in preset.renames {
        if let Some(value) = members.shift_remove(*ours) {
            members.insert((*theirs).into(), value);
        }
    }
    if let Some(Value::Array(messages)) = members.get_mut("messages").filter(|_| !preset.knows_developer_role) {
        let developers = messages.iter_mut().filter(|message| message["role"] == "developer");
        developers.for_each(|message| message["role"] = "system".into());
    }
    if !preset.asks_stream_usage {
        members.shift_remove("stream_options");
    } else if streams && let Value::Object(options) = members.entry("stream_options").or_insert(json!({})) {
        options.insert("include_usage".into(), true.into());
    }
    if preset.drops_parameters
        && let Value::Object(routing) = members.entry("provider").or_insert(json!({}))
    {
        routing.entry("require_parameters").or_insert(true.into());
    }
    Ok(members)
}

/// Reads the usage of a reply or a stream chunk. There is none unless its counts add up.
pub fn usage(reply: &Value) -> Option<Usage> {
    let usage = [&reply["usage"], &reply["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object())?;
    // No prompt is empty, so a zero is a proxy's placeholder.
    let prompt = required_count(&usage["prompt_tokens"]).filter(|tokens| *tokens > 0)?;
    let completion = required_count(&usage["completion_tokens"])?;
    let details = &usage["prompt_tokens_details"];
    let cache_read = count(&details["cached_tokens"])?.max(count(&usage["prompt_cache_hit_tokens"])?);
    let cache_write = count(&details["cache_write_tokens"])?;
    // Gemini leaves thinking out of the completion, so that it shows only in the total.
    let output = count(&usage["total_tokens"])?.saturating_sub(prompt).max(completion);
    let reasoning = count(&usage["completion_tokens_details"]["reasoning_tokens"])?.clamp(0, output);
    Some(Usage {
        input: prompt.checked_sub(cache_read)?.checked_sub(cache_write)?,
        cache_read,
        cache_write,
        cache_write_long: 0,
        output,
        reasoning: reasoning.max(output - completion),
    })
}

/// Writes usage as Chat Completions does.
pub fn usage_json(usage: &Usage) -> Value {
    json!({
        "prompt_tokens": usage.prompt_tokens(),
        "completion_tokens": usage.output,
        "total_tokens": usage.prompt_tokens() + i64::from(usage.output),
        "prompt_tokens_details": {
            "cached_tokens": usage.cache_read,
            "cache_write_tokens": u64::from(usage.cache_write) + u64::from(usage.cache_write_long),
        },
        "completion_tokens_details": { "reasoning_tokens": usage.reasoning },
    })
}

/// Reads a choice's `finish_reason` in OpenAI's own words, which is empty while it has none.
pub(super) fn finish_reason(choice: &Value) -> &str {
    match text(&choice["finish_reason"]) {
        "insufficient_system_resource" => "error",
        "model_length" => "length",
        // Gemini adds its reason, after a colon.
        reason if reason.starts_with("content_filter") => "content_filter",
        reason => reason,
    }
}

/// Returns the text of a message or a delta. Mistral sends its reasoning as parts of the content, and those are not it.
pub(super) fn content_text(message: &Value) -> String {
    match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| text(&part["text"])).collect(),
        content => text(content).to_owned(),
    }
}

/// Some servers give a call's arguments as an object, and not as its text.
pub(super) fn arguments_text(arguments: &Value) -> Cow<'_, str> {
    if arguments.is_object() { arguments.to_string().into() } else { text(arguments).into() }
}

pub(super) fn answer(choice: &Value) -> Option<(Answer, Finish)> {
    let (message, reason) = (&choice["message"], finish_reason(choice));
    // A prompt that Gemini blocks gets no message at all.
    if reason == "error" || !choice["error"].is_null() || !(message.is_object() || reason == "content_filter") {
        return None;
    }
    let finish = match reason {
        "length" => Finish::CutOff,
        _ if reason == "content_filter" || !text(&message["refusal"]).is_empty() => Finish::Refused,
        _ => Finish::Complete,
    };
    let mut answer = Answer::from_message(message);
    if message["content"].is_array() {
        answer.text = content_text(message);
    }
    Some((answer, finish))
}

pub(super) fn choice(said: String, refusal: String, calls: Vec<Value>, finish_reason: &str) -> Value {
    let says_only_this = calls.is_empty() && refusal.is_empty();
    let mut choice = json!({ "index": 0, "message": { "role": "assistant" }, "finish_reason": finish_reason });
    let message = &mut choice["message"];
    message["content"] = (says_only_this || !said.is_empty()).then_some(said).into();
    if !refusal.is_empty() {
        message["refusal"] = refusal.into();
    }
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    choice
}
