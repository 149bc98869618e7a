//! Chat requests and answers. OpenAI's Chat Completions shape is the form in which both are kept.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use crate::{
    limits::CHAT_REQUEST_VALUES,
    refusal::{Code, Refusal},
    require,
    stored::twin::Storable,
    text::to_json,
};

/// A Chat Completions request body. Members that Switchproof does not know are kept untouched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Map<String, Value>")]
#[schema(value_type = HashMap<String, Value>)]
pub struct ChatRequest(Map<String, Value>);

const OUTPUT_LIMIT_MEMBERS: [&str; 2] = ["max_completion_tokens", "max_tokens"];

impl TryFrom<Map<String, Value>> for ChatRequest {
    type Error = Refusal;

    fn try_from(members: Map<String, Value>) -> Result<Self, Refusal> {
        let request = Self(members);
        require!(
            !request.messages().is_empty() && request.messages().iter().all(|message| message["role"].is_string()),
            Refusal::invalid("A chat request needs `messages`: a list of at least one message, each with a `role`.")
        );
        Ok(request)
    }
}

impl ChatRequest {
    pub fn from_prompt(prompt: &str) -> Self {
        Self(Map::from_iter([("messages".to_owned(), json!([{ "role": "user", "content": prompt }]))]))
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Refusal> {
        // Each value follows one of these marks. Counting those inside text too only errs past any model's context.
        let values = || bytes.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
        require!(
            bytes.len() <= CHAT_REQUEST_VALUES || values() <= CHAT_REQUEST_VALUES,
            Refusal::new(Code::LimitExceeded, "A chat request can hold at most a million commas and opening brackets.")
        );
        serde_json::from_slice(bytes).map_err(|error| Refusal::invalid(format!("This is not a chat request: {error}")))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        to_json(self).into_bytes()
    }

    pub fn members(&self) -> &Map<String, Value> {
        &self.0
    }

    pub fn into_members(self) -> Map<String, Value> {
        self.0
    }

    /// Returns a member's value; `null` counts as unset.
    pub fn get(&self, member: &str) -> Option<&Value> {
        self.0.get(member).filter(|value| !value.is_null())
    }

    pub fn set(&mut self, member: &str, value: impl Into<Value>) {
        self.0.insert(member.to_owned(), value.into());
    }

    pub fn remove(&mut self, member: &str) -> Option<Value> {
        self.0.shift_remove(member)
    }

    pub fn model(&self) -> Option<&str> {
        self.get("model")?.as_str()
    }

    pub fn messages(&self) -> &[Value] {
        self.get("messages").and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn output_limit(&self) -> Option<i64> {
        OUTPUT_LIMIT_MEMBERS.iter().find_map(|member| self.get(member)?.as_i64())
    }

    /// Leaves one spelling of the limit; the wire format picks the one that its provider reads.
    pub fn set_output_limit(&mut self, tokens: i64) {
        self.remove(OUTPUT_LIMIT_MEMBERS[1]);
        self.set(OUTPUT_LIMIT_MEMBERS[0], tokens);
    }

    pub fn replace_system_prompt(&mut self, prompt: &str) {
        if let Some(Value::Array(messages)) = self.0.get_mut("messages") {
            messages.retain(|message| !is_system_message(message));
            messages.insert(0, json!({ "role": "system", "content": prompt }));
        }
    }

    /// Joins the prompt to a system message that opens the request, since many chat templates take only one.
    pub fn prepend_system_prompt(&mut self, prompt: &str) {
        let Some(Value::Array(messages)) = self.0.get_mut("messages") else { return };
        let opening = messages.first_mut().filter(|message| is_system_message(message));
        match opening.and_then(|message| message.get_mut("content")) {
            Some(Value::String(own)) => *own = format!("{prompt}\n\n{own}"),
            Some(Value::Array(parts)) => parts.insert(0, json!({ "type": "text", "text": prompt })),
            _ => messages.insert(0, json!({ "role": "system", "content": prompt })),
        }
    }

    /// Returns the text of its system and developer messages, which is empty if it has none.
    pub fn system_prompt(&self) -> String {
        let messages = self.messages().iter().filter(|message| is_system_message(message));
        messages.map(|message| Turn::from_message(message).text).collect::<Vec<_>>().join("\n\n")
    }

    /// Tells whether it holds an image, sound or file, whose tokens its bytes do not bound.
    pub fn holds_media(&self) -> bool {
        let mut parts = self.messages().iter().filter_map(|message| message["content"].as_array()).flatten();
        parts.any(|part| part["type"] != "text") || self.messages().iter().any(|message| message["audio"].is_object())
    }

    /// Returns the conversation as a person or a judge reads it.
    pub fn turns(&self) -> Vec<Turn> {
        self.messages().iter().map(Turn::from_message).collect()
    }

    /// Returns what its turns do not show, such as its tools or an image, as JSON to read.
    pub fn details(&self) -> Option<String> {
        let unshown = self.0.iter().filter(|(name, _)| *name != "messages" || self.holds_media());
        let unshown: Map<_, _> = unshown.map(|(name, value)| (name.clone(), value.clone())).collect();
        (!unshown.is_empty()).then(|| format!("{:#}", Value::Object(unshown)))
    }

    /// Returns what the case asks: its last user turn.
    pub fn question(&self) -> String {
        let last_user = self.messages().iter().rfind(|message| message["role"] == "user");
        last_user.or(self.messages().last()).map(|message| Turn::from_message(message).text).unwrap_or_default()
    }
}

fn is_system_message(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("system" | "developer"))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema, derive_more::Display)]
#[display("{role}: {text}")]
pub struct Turn {
    pub role: String,
    pub text: String,
}

impl Turn {
    fn from_message(message: &Value) -> Self {
        let role = message["role"].as_str().unwrap_or_default().to_owned();
        Self { role, text: Answer::from_message(message).to_text() }
    }
}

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
    pub name: &'a Value,
    pub arguments: &'a Value,
}

impl<'a> CallParts<'a> {
    pub fn in_message(message: &'a Value) -> impl Iterator<Item = Self> {
        let parts = |index: &Value, call: &'a Value, arguments| Self {
            index: index.as_u64().unwrap_or(0),
            name: &call["name"],
            arguments: &call[arguments],
        };
        let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
        // A request that lists `functions` is answered in the older member, which some servers send beside the newer.
        let older = Some(&message["function_call"]).filter(|call| call.is_object() && calls.is_empty());
        let calls = calls.iter().map(move |call| match &call["custom"] {
            custom if custom.is_object() => parts(&call["index"], custom, "input"),
            _ => parts(&call["index"], &call["function"], "arguments"),
        });
        calls.chain(older.map(|call| parts(&Value::Null, call, "arguments")))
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
    use super::*;

    #[test]
    fn a_request_of_countless_tiny_values_is_refused_before_it_is_parsed() {
        let request = |values| format!(r#"{{"messages":[{{"role":"user"}}],"x":[{}0]}}"#, "0,".repeat(values));
        assert!(ChatRequest::from_bytes(request(CHAT_REQUEST_VALUES - 5).as_bytes()).is_ok());
        let refusal = ChatRequest::from_bytes(request(CHAT_REQUEST_VALUES).as_bytes()).unwrap_err();
        assert_eq!(refusal.code, Code::LimitExceeded);
    }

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
