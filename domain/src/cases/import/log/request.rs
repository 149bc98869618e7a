//! The request in a record of a log, put together as it was sent.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::{
    entry::{Reader, Skip, all, is_among, is_cut, split},
    shapes::REDACTED,
};
use crate::{
    cases::import::{
        answers, assembly,
        conversation::{self, REQUEST_MEMBERS},
        path,
        turns::{self, as_text},
    },
    limits,
    providers::{
        chat::{ChatRequest, FORMAT_MEMBER},
        wire::Format,
    },
};

/// These join [`REQUEST_MEMBERS`] as the settings that are taken from beside a request's turns.
const FURTHER_SETTINGS: [&str; 10] = [
    "max_output_tokens",
    "reasoning_effort",
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "text",
    "reasoning",
    "stop_sequences",
    "thinking",
    "output_config",
];
const SETTINGS_IN_WORDS: [&str; 3] = ["tool_choice", "stop", "reasoning_effort"];
/// Tracing tools log these values even when the request left them out.
const NEUTRAL_SETTINGS: [(&str, f64); 3] = [("top_p", 1.0), ("frequency_penalty", 0.0), ("presence_penalty", 0.0)];

impl Reader<'_> {
    /// Returns the request as a cell holds it, and the model that it names.
    pub(super) fn request(&self, record: &Value) -> Result<(String, Option<String>), Skip> {
        let own = self.layout.request.iter().map(String::as_str).filter(|_| self.named_input.is_none());
        let found: Vec<_> = all(record, self.named_input.into_iter().chain(own)).collect();
        let replies: Vec<_> = all(record, &self.layout.answer).map(path::unquoted).collect();
        let replied_in = replies.iter().find_map(|reply| answers::format(reply));
        let Some(mut request) = found.iter().find_map(|value| self.request_in(record, value, replied_in)) else {
            let is_hollow = |text: String| is_among(text.trim(), "{} []") || text.trim().is_empty();
            return Err(if found.iter().map(|value| as_text(value)).all(is_hollow) {
                Skip::Empty
            } else {
                Skip::Unreadable
            });
        };
        let mut holders = all(record, split(self.shape.settings)).chain(replies);
        if holders.any(|holder| path::find(&holder, "previous_response_id").is_some()) || continues(&request) {
            return Err(Skip::Continued);
        }
        let asked = request.model().map(str::to_owned);
        request.remove_model_and_streaming();
        if let Some(system) =
            all(record, split(self.shape.system)).next().filter(|_| request.system_prompt().is_empty())
        {
            request.prepend_system_prompt(&text_of_parts(&path::unquoted(system)));
        }
        if request.question() == REDACTED || request.turns().iter().all(|turn| turn.text.trim().is_empty()) {
            return Err(Skip::Empty);
        }
        let cell = conversation::write(&request);
        if limits::CASE.check(cell.len()).is_err() || is_cut(&cell) {
            return Err(Skip::Unreadable);
        }
        Ok((cell, asked))
    }

    fn request_in(&self, record: &Value, given: &Value, replied_in: Option<Format>) -> Option<ChatRequest> {
        let prompt = |text: String| {
            // Anyone's own log may keep a prompt's context in further columns, which only a plain prompt is joined to.
            let replied_in = replied_in.filter(|_| self.layout.is_known());
            assembly::request(vec![json!({ "role": "user", "content": text })], self.settings(record), replied_in)
        };
        // A prompt may be JSON itself.
        let is_prompt = |text: &str| !self.layout.is_known() && !text.contains(r#""role""#);
        let as_prompt =
            || (self.named_input.is_some() || given.as_str().is_some_and(is_prompt)).then(|| prompt(as_text(given)))?;
        match path::unquoted(Cow::Borrowed(given)).into_owned() {
            Value::Object(mut members) => {
                if let Some(Value::Array(list)) = members.get_mut("messages") {
                    *list = turns::respell(std::mem::take(list)).ok()?;
                    // A plain request fits both formats, and its reply tells which it was.
                    let is_plain =
                        assembly::format_of_turns(list).is_none() && list.iter().all(|turn| turn["role"] != "system");
                    if is_plain && replied_in == Some(Format::Messages) {
                        members.entry(FORMAT_MEMBER).or_insert(json!(Format::Messages));
                    }
                }
                conversation::from_members(members).or_else(as_prompt)
            }
            Value::Array(list) => {
                assembly::request(turns::respell(list).ok()?, self.settings(record), replied_in).or_else(as_prompt)
            }
            Value::String(text) => prompt(text),
            _ => None,
        }
    }

    fn settings(&self, record: &Value) -> Map<String, Value> {
        let holders: Vec<_> = all(record, split(self.shape.settings)).map(path::unquoted).collect();
        let usual = REQUEST_MEMBERS.into_iter().chain(FURTHER_SETTINGS);
        let usual = usual.filter_map(|name| Some((name, holders.iter().find_map(|holder| path::find(holder, name))?)));
        let others = self.shape.other_settings.iter().filter_map(|(name, at)| Some((*name, path::find(record, at)?)));
        usual.chain(others).filter_map(|(name, value)| Some((name.to_owned(), setting(name, &value)?))).collect()
    }
}

/// Tells whether a request leans on turns that the provider kept. Some tools log no sign of that but a tool's result
/// which answers no call.
fn continues(request: &ChatRequest) -> bool {
    let is_result = |item: &Value| item["role"] == "tool" || item["type"] == "function_call_output";
    let first = request.messages().iter().find(|item| item["role"] != "system" && item["role"] != "developer");
    first.is_some_and(is_result)
        || ["previous_response_id", "conversation"].iter().any(|name| request.get(name).is_some())
}

/// Tools log numbers and lists as strings, and an unset limit as “Infinity”.
fn setting(name: &str, logged: &Value) -> Option<Value> {
    let value = match logged.as_str().map(serde_json::from_str::<Value>) {
        Some(Ok(parsed)) if parsed.is_array() || parsed.is_object() || name != "stop" => parsed,
        Some(_) => SETTINGS_IN_WORDS.contains(&name).then(|| logged.clone())?,
        None => logged.clone(),
    };
    let is_a_setting = match name {
        // A record may well have other things under these names.
        "text" => value["format"].is_object() || value["verbosity"].is_string(),
        "reasoning" => value["effort"].is_string(),
        "thinking" => value["type"].is_string(),
        // A span holds the schema alone.
        "response_format" if value["type"] == "object" => {
            return Some(json!({ "type": "json_schema", "json_schema": { "name": "reply", "schema": value } }));
        }
        _ => !value.is_null() && value != json!([]),
    };
    let is_neutral = value.as_f64().is_some_and(|number| NEUTRAL_SETTINGS.contains(&(name, number)));
    (is_a_setting && !is_neutral).then_some(value)
}

fn text_of_parts(system: &Value) -> String {
    let Value::Array(parts) = system else { return as_text(system) };
    let text = |part: &Value| as_text(part.get("text").or(part.get("content")).unwrap_or(part));
    parts.iter().map(text).collect::<Vec<_>>().join("\n")
}
