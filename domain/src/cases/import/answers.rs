//! An answer as files hold it: a provider's whole reply, a part of one, a message, or just text.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{path, turns};
use crate::{
    cases::{expected, served::Served},
    limits,
    providers::{
        chat::{Answer, Finish},
        wire::{Format, LoggedReply},
    },
};

const FINISH_REASONS: [&str; 4] =
    ["finish_reason", "stop_reason", "kwargs.response_metadata.finish_reason", "kwargs.response_metadata.stop_reason"];

/// Returns `None` for anything but a reply, a part of one or an assistant's message.
pub(super) fn read(value: &Value) -> Option<Served> {
    if value["answer"].is_object() && value["finish"].is_string() {
        return Served::deserialize(value).ok();
    }
    whole_reply(value).or_else(|| match value {
        Value::Array(items) => match items.last()? {
            last if last["message"].is_object() => whole_reply(&json!({ "choices": items })),
            last if is_responses_item(last) => whole_reply(&responses_reply(value)),
            last if last["type"] == "tool_use" || (last["type"] == "text" && last["text"].is_string()) => {
                message(&json!({ "role": "assistant", "content": items }))
            }
            last => message(last),
        },
        _ if is_responses_item(value) => whole_reply(&responses_reply(&json!([value]))),
        _ => message(value),
    })
}

pub(super) fn whole_reply(value: &Value) -> Option<Served> {
    LoggedReply::read(value).map(Served::from)
}

/// Returns the format of a reply, or of the output items that were taken from one.
pub(super) fn format(value: &Value) -> Option<Format> {
    let last = value.as_array().and_then(|items| items.last()).unwrap_or(value);
    Format::of_reply(value).or(is_responses_item(last).then_some(Format::Responses))
}

fn is_responses_item(item: &Value) -> bool {
    item["type"] == "function_call" || item["content"][0]["type"] == "output_text"
}

fn responses_reply(output: &Value) -> Value {
    json!({ "object": "response", "status": "completed", "output": output })
}

/// A message is read as the reply that it was taken from.
fn message(value: &Value) -> Option<Served> {
    let message = turns::respell(vec![value.as_object()?.clone().into()]).ok()?.pop()?;
    let reason = FINISH_REASONS.iter().find_map(|reason| path::find(value, reason));
    let reason = reason.as_deref().and_then(Value::as_str).unwrap_or("stop");
    let finish = match reason {
        "length" | "max_tokens" => Finish::CutOff,
        "content_filter" | "refusal" => Finish::Refused,
        _ => Finish::Complete,
    };
    let reply = match &message["content"] {
        _ if message["role"] != "assistant" => return None,
        blocks if blocks.is_array() && message["tool_calls"].is_null() => {
            json!({ "type": "message", "role": "assistant", "content": blocks, "stop_reason": "end_turn" })
        }
        _ => json!({ "choices": [{ "message": message, "finish_reason": "stop" }] }),
    };
    let served = whole_reply(&reply)?;
    Some(Served { finish: finish.max(served.finish), ..served })
}

pub(super) fn from_text(text: String) -> Served {
    Served::new(Answer { text, tool_calls: Vec::new() })
}

pub(super) fn in_cell(cell: &str) -> Option<Served> {
    const SIGNS: [&str; 4] = [r#""assistant""#, r#""choices""#, r#""function_call""#, r#""finish""#];
    let is_json = cell.trim_start().starts_with(['[', '{']) && cell.len() <= limits::ANSWER.bytes;
    let may_be_one = is_json && SIGNS.iter().any(|sign| cell.contains(sign));
    read(&serde_json::from_str(Some(cell).filter(|_| may_be_one)?).ok()?)
}

/// Returns what a cell says as an answer key: a message stands for its text, or for its tool calls.
pub(super) fn as_key(cell: &str) -> Cow<'_, str> {
    match in_cell(cell).map(|served| served.answer) {
        None => Cow::Borrowed(cell),
        Some(answer) if answer.tool_calls.is_empty() => Cow::Owned(answer.text),
        Some(answer) => Cow::Owned(expected::write_calls(&answer.tool_calls)),
    }
}
