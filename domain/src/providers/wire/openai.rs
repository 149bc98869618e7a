//! OpenAI Chat Completions, and the servers that speak it nearly.

use serde_json::{Map, Value, json};

use super::{cannot_carry, count, is_default, required_count};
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

pub(super) fn answer(reply: &Value) -> Option<(Answer, Finish)> {
    let choice = &reply["choices"][0];
    let message = Some(&choice["message"]).filter(|message| message.is_object() && choice["error"].is_null())?;
    let refused = message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty());
    let finish = match choice["finish_reason"].as_str() {
        Some("error" | "insufficient_system_resource") => return None,
        Some("length" | "model_length") => Finish::CutOff,
        reason if refused || reason == Some("content_filter") => Finish::Refused,
        _ => Finish::Complete,
    };
    let mut answer = Answer::from_message(message);
    // Mistral sends its reasoning as parts of the content, and those are not the answer.
    if let Some(parts) = message["content"].as_array() {
        answer.text = parts.iter().filter_map(|part| part["text"].as_str()).collect();
    }
    Some((answer, finish))
}
