//! What a provider's error means for the bill. Only what was surely not processed may be sent again.

use std::time::Duration;

use serde_json::Value;

use super::Preset;
use crate::{
    money::pricing::Usage,
    providers::call::{CallError, Effect, Reason},
};

const LATER: Effect = Effect::Retry { after: None };

/// Lists errors that mean something other than their status does: the statuses, the codes or phrases that mark such an
/// error in lower case, and its meaning. The first row that matches applies.
const MARKED_ERRORS: [(&[u16], &[&str], Reason, Effect); 9] = [
    // OpenRouter sets money aside for calls in flight. That passes, unless one call alone needs more than there is.
    (&[402], &["in_flight_budget_exhausted"], Reason::RateLimited, LATER),
    (&[402], &["weight_exceeds_budget"], Reason::RequestRejected, Effect::Free),
    (&[403], &["\"limit_source\""], Reason::QuotaExhausted, Effect::StopsAll),
    (
        &[400, 429],
        &[
            "insufficient_quota",
            "credit_balance_exhausted",
            "spend_limit_exceeded",
            "usage_limit_exceeded",
            "enforced_spend_limit_reached",
            "credit balance is too low",
            "reached your specified",
        ],
        Reason::QuotaExhausted,
        Effect::StopsAll,
    ),
    // One request needs more than the account may use in a minute, so no wait makes room for it.
    (&[429], &["request too large", "request_too_large"], Reason::RequestRejected, Effect::Free),
    // The provider declined to take the request on. Any other 503 may come from a proxy after the model has run.
    (&[503], &["overloaded", "over capacity", "high demand", "too busy"], Reason::ProviderError, LATER),
    (
        &[400],
        &["api_key_invalid", "pass a valid api key", "anthropic-workspace-id"],
        Reason::KeyRejected,
        Effect::StopsAll,
    ),
    // In these two the model has run.
    (&[400], &["model output limit was reached"], Reason::OutputLimitReached, Effect::Uncertain),
    (&[400], &["json_validate_failed"], Reason::InvalidOutput, Effect::Uncertain),
];

pub(super) fn from_status(preset: &Preset, status: u16, retry_after: Option<Duration>, body: &[u8]) -> CallError {
    let mut reply: Value = serde_json::from_slice(body).unwrap_or_default();
    let text = String::from_utf8_lossy(body);
    // Groq quotes what the model wrote, which must not be taken for Groq's own words.
    let error = reply.get_mut("error").and_then(Value::as_object_mut);
    let quotes_the_model = error.and_then(|error| error.shift_remove("failed_generation")).is_some();
    let lowercase = if quotes_the_model { reply.to_string().to_lowercase() } else { text.to_lowercase() };
    let mentions = |marks: &[&str]| marks.iter().any(|mark| lowercase.contains(mark));
    let retry = Effect::Retry { after: retry_after.or_else(|| retry_delay(error_object(&reply))) };
    let marked = MARKED_ERRORS.iter().find(|(statuses, marks, ..)| statuses.contains(&status) && mentions(marks));
    let (reason, effect) = match status {
        _ if let Some(&(_, _, reason, effect)) = marked => (reason, if effect == LATER { retry } else { effect }),
        402 => (Reason::QuotaExhausted, Effect::StopsAll),
        429 => (Reason::RateLimited, retry),
        529 => (Reason::ProviderError, retry),
        503 if retry_after.is_some() => (Reason::ProviderError, retry),
        403 if preset.forbids_single_requests => (Reason::RequestRejected, Effect::Free),
        401 | 403 => (Reason::KeyRejected, Effect::StopsAll),
        400 if mentions(preset.billed_rejections) => (Reason::RequestRejected, Effect::Uncertain),
        408 | 499 => (Reason::ProviderError, Effect::Uncertain),
        400..500 => (Reason::RequestRejected, Effect::Free),
        300..400 => {
            let message =
                format!("HTTP {status}: redirects are not followed. Enter the final address as the base URL.");
            return CallError { reason: Reason::RequestRejected, effect: Effect::StopsAll, message };
        }
        _ => (Reason::ProviderError, Effect::Uncertain),
    };
    CallError { reason, effect, message: format!("HTTP {status}: {}", message(&reply).unwrap_or(text.trim())) }
}

/// Reads a success that holds no usable answer. The model may have run, so it is never free.
pub(super) fn from_success(reply: &Value, usage: Option<Usage>, body: &[u8]) -> CallError {
    let effect = usage.map_or(Effect::Uncertain, Effect::Charged);
    let choice = &reply["choices"][0];
    let stopped = [&choice["finish_reason"], &reply["stop_reason"]].into_iter().find_map(Value::as_str);
    let error = [reply, choice].into_iter().find(|holder| !holder["error"].is_null());
    let (reason, message) = match (error, stopped) {
        (Some(holder), _) => {
            (Reason::ProviderError, message(holder).map_or_else(|| holder["error"].to_string(), str::to_owned))
        }
        (None, Some(stopped)) => (Reason::ProviderError, format!("The model stopped with “{stopped}” and no answer.")),
        (None, None) => (Reason::UnreadableReply, format!("Not a chat reply: {}", String::from_utf8_lossy(body))),
    };
    CallError { reason, effect, message }
}

/// Gemini wraps its error in a list.
fn error_object(reply: &Value) -> &Value {
    &reply.get(0).unwrap_or(reply)["error"]
}

fn message(reply: &Value) -> Option<&str> {
    let error = error_object(reply);
    [&error["message"], error, &reply["message"], &reply["detail"]].into_iter().find_map(Value::as_str)
}

/// Gemini names the delay in the body, like `"37s"`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
