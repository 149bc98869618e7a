//! What a model said, whichever format it came in.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::stored::twin::Storable;

words! {
    /// Says why a model stopped. A cut-off or refused answer is graded as it stands, and marked.
    pub enum Finish { Complete, CutOff, Refused }
}

/// Says what a model said. A tool call is an answer too.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Answer {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    pub name: String,
    /// The arguments are as the model wrote them, which is not always valid JSON.
    pub arguments: String,
}

impl ToolCall {
    /// Some servers write no arguments at all as an empty string.
    pub fn arguments_json(&self) -> &str {
        if self.arguments.trim().is_empty() { "{}" } else { &self.arguments }
    }
}

/// A call in a message, or a fragment of one in a stream's delta, however it is spelt.
pub(crate) struct CallParts<'a> {
    /// This says which call a fragment belongs to.
    pub index: u64,
    pub id: &'a Value,
    /// A custom tool takes free text, where a function takes JSON.
    pub is_custom: bool,
    pub name: &'a Value,
    pub arguments: &'a Value,
}

impl<'a> CallParts<'a> {
    pub fn in_message(message: &'a Value) -> impl Iterator<Item = Self> {
        let parts = |outer: &'a Value, call: &'a Value, arguments| Self {
            index: outer["index"].as_u64().unwrap_or(0),
            id: &outer["id"],
            is_custom: arguments == "input",
            name: &call["name"],
            arguments: &call[arguments],
        };
        let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
        // A request that lists `functions` is answered in the older member, which some servers send beside the newer.
        let older = Some(&message["function_call"]).filter(|call| call.is_object() && calls.is_empty());
        let calls = calls.iter().map(move |call| match &call["custom"] {
            custom if custom.is_object() => parts(call, custom, "input"),
            _ => parts(call, &call["function"], "arguments"),
        });
        calls.chain(older.map(|call| parts(call, call, "arguments")))
    }
}

impl Answer {
    /// Reads a Chat Completions message. Parts that are not text are named in brackets.
    pub fn from_message(message: &Value) -> Self {
        let string = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let part = |part: &Value| match part["text"].as_str() {
            Some(text) => text.to_owned(),
            None => format!("[{}]", part["type"].as_str().unwrap_or("attachment")),
        };
        let text = match &message["content"] {
            Value::Array(parts) => parts.iter().map(part).collect::<Vec<_>>().join("\n"),
            content if content.is_null() || content == "" => message["refusal"].as_str().unwrap_or_default().to_owned(),
            content => string(content),
        };
        let read = |call: CallParts| ToolCall { name: string(call.name), arguments: string(call.arguments) };
        let tool_calls = CallParts::in_message(message).map(read).collect();
        Self { text, tool_calls }
    }

    /// Returns the answer as a reviewer or a judge reads it.
    pub fn to_text(&self) -> String {
        let calls = self.tool_calls.iter().map(|call| format!("{}({})", call.name, call.arguments));
        let text = Some(self.text.clone()).filter(|text| !text.is_empty());
        text.into_iter().chain(calls).collect::<Vec<_>>().join("\n")
    }

    /// Returns the bytes to store: plain text as it is, so that its digest is that text's; JSON when it has tool calls.
    pub fn to_bytes(&self) -> Vec<u8> {
        if self.tool_calls.is_empty() { self.text.clone().into_bytes() } else { self.to_stored_json().into_bytes() }
    }

    /// `has_tool_calls` is stored beside the bytes, so text that looks like a tool call is never taken for one.
    pub fn from_bytes(bytes: &[u8], has_tool_calls: bool) -> Self {
        let structured = has_tool_calls.then(|| Self::from_stored_json(bytes).ok()).flatten();
        structured.unwrap_or_else(|| Self { text: String::from_utf8_lossy(bytes).into_owned(), tool_calls: Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_of_a_call_or_a_refusal_is_an_answer() {
        let function = json!({"name": "refund", "arguments": "150"});
        for (message, text) in [
            (json!({"tool_calls": [{"type": "function", "function": function}]}), "refund(150)"),
            (json!({"tool_calls": [{"type": "custom", "custom": {"name": "refund", "input": "150"}}]}), "refund(150)"),
            (json!({"function_call": function}), "refund(150)"),
            (json!({"function_call": function, "tool_calls": [{"function": function}]}), "refund(150)"),
            (json!({"content": "", "refusal": "No."}), "No."),
        ] {
            assert_eq!(Answer::from_message(&message).to_text(), text, "{message}");
        }
    }
}
