//! Chat requests and answers. A request stays in the format that it came in, and is read through its Chat shape.

mod answer;
mod parameters;
mod system_prompt;

use std::{borrow::Cow, error::Error};

pub(crate) use answer::CallParts;
pub use answer::{Answer, Finish, ToolCall};
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};
use serde_json::{Map, Value, json};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, schema::AdditionalProperties},
};

use super::wire::{self, Format};
use crate::{limits, refusal::Refusal, require, text::to_json};

/// Names a stored request's format, since a body can fit two of them. It is never sent to a provider.
pub const FORMAT_MEMBER: &str = "switchproof_format";

/// A request body in any of the formats. Members that Switchproof does not know are kept untouched.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct ChatRequest {
    format: Format,
    members: Map<String, Value>,
    /// A route's parameters are spelt as in Chat Completions. In another format they wait here until it is known which
    /// format goes out, so that none is lost for want of a counterpart in the format that came in.
    parameters: Map<String, Value>,
}

impl PartialSchema for ChatRequest {
    fn schema() -> RefOr<Schema> {
        let description = "A request body, whose unknown members are kept untouched. It is in Chat Completions, unless \
                           its `switchproof_format` is `responses` or `messages`.";
        let any_members = AdditionalProperties::FreeForm(true);
        ObjectBuilder::new().description(Some(description)).additional_properties(Some(any_members)).into()
    }
}

impl ToSchema for ChatRequest {}

impl TryFrom<Map<String, Value>> for ChatRequest {
    type Error = Refusal;

    fn try_from(members: Map<String, Value>) -> Result<Self, Refusal> {
        Self::new(Format::of_stored(&members)?, members)
    }
}

impl Serialize for ChatRequest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if self.format != Format::ChatCompletions {
            map.serialize_entry(FORMAT_MEMBER, &self.format)?;
        }
        for (name, value) in self.members.iter().chain(&self.parameters) {
            map.serialize_entry(name, value)?;
        }
        map.end()
    }
}

impl ChatRequest {
    pub fn new(format: Format, mut members: Map<String, Value>) -> Result<Self, Refusal> {
        members.shift_remove(FORMAT_MEMBER);
        let request = Self::unchecked(format, members);
        let messages = request.messages();
        if format == Format::Responses {
            // The provider may hold the whole conversation already.
            let is_held = ["prompt", "previous_response_id", "conversation"].iter().any(|at| request.get(at).is_some());
            require!(
                (is_held || !messages.is_empty() || request.get("input").is_some_and(Value::is_string))
                    && messages.iter().all(Value::is_object),
                Refusal::invalid("A Responses request needs `input`: a text, or a list of at least one item.")
            );
        } else {
            require!(
                !messages.is_empty() && messages.iter().all(|message| message["role"].is_string()),
                Refusal::invalid(
                    "A chat request needs `messages`: a list of at least one message, each with a `role`."
                )
            );
        }
        Ok(request)
    }

    pub(super) fn unchecked(format: Format, members: Map<String, Value>) -> Self {
        Self { format, members, parameters: Map::new() }
    }

    pub fn from_prompt(prompt: &str) -> Self {
        let messages = json!([{ "role": "user", "content": prompt }]);
        Self::unchecked(Format::ChatCompletions, Map::from_iter([("messages".to_owned(), messages)]))
    }

    /// Reads a body that an application sent to this format's path.
    pub fn read(format: Format, bytes: &[u8]) -> Result<Self, Refusal> {
        Self::new(format, parse(bytes)?)
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Refusal> {
        parse(bytes)?.try_into()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        to_json(self).into_bytes()
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// Returns it as Chat Completions would spell it, to be read and not sent: what has no counterpart is left out.
    pub fn in_chat_shape(&self) -> Cow<'_, Self> {
        match self.format {
            Format::ChatCompletions => Cow::Borrowed(self),
            Format::Responses | Format::Messages => Cow::Owned(wire::to_chat(self.clone()).0),
        }
    }

    pub fn members(&self) -> &Map<String, Value> {
        &self.members
    }

    pub fn into_members(self) -> Map<String, Value> {
        self.members
    }

    /// Returns a member's value, as the request's own format spells it; `null` counts as unset.
    pub fn get(&self, member: &str) -> Option<&Value> {
        self.members.get(member).filter(|value| !value.is_null())
    }

    pub fn set(&mut self, member: &str, value: impl Into<Value>) {
        self.members.insert(member.to_owned(), value.into());
    }

    pub fn remove(&mut self, member: &str) -> Option<Value> {
        self.members.shift_remove(member)
    }

    /// Makes it a case's request: the route says which model answers, and a comparison reads whole replies.
    pub fn remove_model_and_streaming(&mut self) {
        for member in ["model", "stream", "stream_options"] {
            self.remove(member);
        }
    }

    pub fn model(&self) -> Option<&str> {
        self.get("model")?.as_str()
    }

    pub fn streams(&self) -> bool {
        self.get("stream").is_some_and(|stream| stream == true)
    }

    /// Returns its list of messages, or of input items, as its own format spells them.
    pub fn messages(&self) -> &[Value] {
        self.get(self.format.conversation_member()).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    pub fn output_limit(&self) -> Option<i64> {
        self.format.output_limit_members().iter().find_map(|member| self.get(member)?.as_i64())
    }

    /// Leaves one spelling of the limit; the dialect picks the one that its provider reads.
    pub fn set_output_limit(&mut self, tokens: i64) {
        let spellings = self.format.output_limit_members();
        spellings[1..].iter().for_each(|member| drop(self.remove(member)));
        self.set(spellings[0], tokens);
    }

    /// Tells whether it holds an image, sound, file or stored item, whose tokens its bytes do not bound.
    pub fn holds_media(&self) -> bool {
        let is_stored_reasoning = |item: &Value| item["type"] == "reasoning" && item["encrypted_content"].is_null();
        let chat = self.in_chat_shape();
        let mut parts = chat.messages().iter().filter_map(|message| message["content"].as_array()).flatten();
        parts.any(|part| part["type"] != "text")
            || self.messages().iter().any(|message| message["audio"].is_object() || is_stored_reasoning(message))
    }

    /// Returns the conversation as a person or a judge reads it.
    pub fn turns(&self) -> Vec<Turn> {
        self.in_chat_shape().messages().iter().map(Turn::from_message).collect()
    }

    /// Returns what its turns do not show, such as its tools or an image, as JSON to read.
    pub fn details(&self) -> Option<String> {
        let is_unshown = |name: &str| {
            Some(name) != self.format.system_member()
                && (name != self.format.conversation_member() || self.holds_media())
        };
        let unshown = self.members.iter().chain(&self.parameters).filter(|(name, _)| is_unshown(name));
        let unshown: Map<_, _> = unshown.map(|(name, value)| (name.clone(), value.clone())).collect();
        (!unshown.is_empty()).then(|| format!("{:#}", Value::Object(unshown)))
    }

    /// Returns what the case asks: its last user turn.
    pub fn question(&self) -> String {
        let chat = self.in_chat_shape();
        let last_user = chat.messages().iter().rfind(|message| message["role"] == "user");
        last_user.or(chat.messages().last()).map(|message| Turn::from_message(message).text).unwrap_or_default()
    }
}

fn parse(bytes: &[u8]) -> Result<Map<String, Value>, Refusal> {
    limits::check_json_values(bytes)?;
    let refuse = |error: &dyn Error| Refusal::invalid(format!("This is not a chat request: {error}"));
    // Checking the encoding of the whole is quicker than checking that of each string.
    serde_json::from_str(str::from_utf8(bytes).map_err(|error| refuse(&error))?).map_err(|error| refuse(&error))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, derive_more::Display)]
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{limits::CHAT_REQUEST_VALUES, refusal::Code};

    #[test]
    fn a_request_of_countless_tiny_values_is_refused_before_it_is_parsed() {
        let request = |values| format!(r#"{{"messages":[{{"role":"user"}}],"x":[{}0]}}"#, "0,".repeat(values));
        assert!(ChatRequest::from_bytes(request(CHAT_REQUEST_VALUES - 5).as_bytes()).is_ok());
        let refusal = ChatRequest::from_bytes(request(CHAT_REQUEST_VALUES).as_bytes()).unwrap_err();
        assert_eq!(refusal.code, Code::LimitExceeded);
    }
}
