//! The three formats, and how to tell them apart.

use serde_json::{Map, Value};

use super::pivot::items;
use crate::{providers::chat::FORMAT_MEMBER, refusal::Refusal};

words! {
    /// An API in which an application or a provider speaks.
    pub enum Format { ChatCompletions, Responses, Messages }
}

impl Format {
    pub fn label(self) -> &'static str {
        match self {
            Self::ChatCompletions => "Chat Completions",
            Self::Responses => "Responses",
            Self::Messages => "Anthropic Messages",
        }
    }

    /// This follows a base URL.
    pub fn path(self) -> &'static str {
        match self {
            Self::ChatCompletions => "/chat/completions",
            Self::Responses => "/responses",
            Self::Messages => "/messages",
        }
    }

    /// These are sent with every call. Anthropic's newer version refuses `temperature`, which saved cases carry.
    pub fn headers(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::ChatCompletions | Self::Responses => &[],
            Self::Messages => &[("anthropic-version", "2023-06-01")],
        }
    }

    pub(crate) fn conversation_member(self) -> &'static str {
        if self == Self::Responses { "input" } else { "messages" }
    }

    /// Chat Completions keeps its system prompt among its messages.
    pub(crate) fn system_member(self) -> Option<&'static str> {
        match self {
            Self::ChatCompletions => None,
            Self::Responses => Some("instructions"),
            Self::Messages => Some("system"),
        }
    }

    /// The first is the format's own spelling. Some servers read the others too.
    pub(crate) fn output_limit_members(self) -> &'static [&'static str] {
        match self {
            Self::ChatCompletions => &["max_completion_tokens", "max_tokens"],
            Self::Responses => &["max_output_tokens", "max_completion_tokens", "max_tokens"],
            Self::Messages => &["max_tokens", "max_completion_tokens"],
        }
    }

    /// Recognises a request body. One that fits both Chat Completions and Messages is taken as the first.
    pub fn of_request(request: &Value) -> Option<Self> {
        if let Some(named) = request[FORMAT_MEMBER].as_str() {
            return named.parse().ok();
        }
        if Self::is_responses_request(request.as_object()?) {
            return Some(Self::Responses);
        }
        request["messages"][0]["role"].as_str()?;
        Some(if has_messages_marks(request) { Self::Messages } else { Self::ChatCompletions })
    }

    /// Returns the format of a request as cases hold it. One that was stored without a format is never taken for Messages.
    pub(crate) fn of_stored(members: &Map<String, Value>) -> Result<Self, Refusal> {
        let unknown = || Refusal::invalid(format!("`{FORMAT_MEMBER}` is chat_completions, responses or messages."));
        match members.get(FORMAT_MEMBER) {
            Some(named) => named.as_str().and_then(|named| named.parse().ok()).ok_or_else(unknown),
            None if Self::is_responses_request(members) => Ok(Self::Responses),
            None => Ok(Self::ChatCompletions),
        }
    }

    /// Any record may have a text named `input`, so that alone makes no request.
    fn is_responses_request(members: &Map<String, Value>) -> bool {
        const OWN_MEMBERS: [&str; 6] =
            ["model", "instructions", "max_output_tokens", "previous_response_id", "reasoning", "tools"];
        let has = |member: &&str| members.contains_key(*member);
        !has(&"messages")
            && match members.get("input") {
                Some(Value::String(_)) => OWN_MEMBERS.iter().any(has),
                Some(input) => input[0]["role"].is_string() || input[0]["type"].is_string(),
                None => false,
            }
    }

    /// Recognises a part of a message that only Messages has.
    pub(crate) fn is_messages_block(part: &Value) -> bool {
        part["source"].is_object()
            || part["signature"].is_string()
            || matches!(part["type"].as_str(), Some("tool_use" | "tool_result" | "redacted_thinking"))
    }

    /// Recognises a whole, successful reply.
    pub fn of_reply(reply: &Value) -> Option<Self> {
        let is_message = reply["type"] == "message" || reply["stop_reason"].is_string();
        if reply["choices"].is_array() {
            Some(Self::ChatCompletions)
        } else if reply["output"].is_array()
            && (reply["object"] == "response" || reply["output"][0]["type"].is_string())
        {
            Some(Self::Responses)
        } else {
            (is_message && reply["content"].is_array()).then_some(Self::Messages)
        }
    }
}

fn has_messages_marks(request: &Value) -> bool {
    const OWN_MEMBERS: [&str; 4] = ["system", "stop_sequences", "output_config", "anthropic_version"];
    OWN_MEMBERS.iter().any(|member| !request[member].is_null())
        || request["thinking"]["budget_tokens"].is_number()
        || items(&request["tools"]).any(|tool| tool["input_schema"].is_object())
        || items(&request["messages"]).flat_map(|message| items(&message["content"])).any(Format::is_messages_block)
}
