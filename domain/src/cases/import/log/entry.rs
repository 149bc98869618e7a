//! One record of a log: its request and the answer that was served, or why it gives no case.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::{
    Layout,
    shapes::{ERRORS, FAILURES, REDACTED, SPAN_FAILURE, STATUSES, Shape},
    usage,
};
use crate::{
    cases::{
        import::{
            Mapping, NO_COLUMN, answers,
            conversation::{self, REQUEST_MEMBERS},
            mapping::named,
            path,
            turns::{self, as_text},
        },
        served::Served,
    },
    limits::{self, CHAT_REQUEST_VALUES},
    providers::chat::ChatRequest,
    text,
};

/// These join [`REQUEST_MEMBERS`] as the settings that are taken from beside a request's turns.
const FURTHER_SETTINGS: [&str; 5] =
    ["max_output_tokens", "reasoning_effort", "seed", "frequency_penalty", "presence_penalty"];
const SETTINGS_IN_WORDS: [&str; 3] = ["tool_choice", "stop", "reasoning_effort"];
/// Tracing tools log these values even when the request left them out.
const NEUTRAL_SETTINGS: [(&str, f64); 3] = [("top_p", 1.0), ("frequency_penalty", 0.0), ("presence_penalty", 0.0)];
/// With these, a request leans on turns that the provider kept and the log does not hold.
const KEPT_ELSEWHERE: [&str; 2] = ["previous_response_id", "conversation"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Skip {
    NotACall,
    Failed,
    Empty,
    Unreadable,
}

pub(super) struct Entry {
    /// A prompt, or a request as JSON. It is empty when a template builds the request.
    pub input: String,
    pub route: Option<String>,
    pub served: Option<Served>,
}

/// Parses a record, and writes OTLP's list of attributes as the object that it stands for.
pub(super) fn parse(json: &str) -> Option<Value> {
    let is_small = json.len() <= CHAT_REQUEST_VALUES || json.matches([',', '[', '{']).count() <= CHAT_REQUEST_VALUES;
    let mut record: Value = serde_json::from_str(Some(json).filter(|_| is_small)?).ok()?;
    if let Some(attributes) = record.get_mut("attributes").filter(|attributes| attributes[0]["key"].is_string()) {
        *attributes = from_key_values(attributes);
    }
    Some(record)
}

fn from_key_values(list: &Value) -> Value {
    let member = |pair: &Value| (as_text(&pair["key"]), from_any_value(&pair["value"]));
    list.as_array().into_iter().flatten().map(member).collect::<Map<_, _>>().into()
}

fn from_any_value(typed: &Value) -> Value {
    let Some((kind, value)) = typed.as_object().and_then(|typed| typed.iter().next()) else { return Value::Null };
    match kind.as_str() {
        "kvlistValue" => from_key_values(&value["values"]),
        "arrayValue" => value["values"].as_array().into_iter().flatten().map(from_any_value).collect(),
        "intValue" => as_text(value).parse::<i64>().map_or(Value::Null, Value::from),
        _ => value.clone(),
    }
}

fn split(paths: &str) -> impl Iterator<Item = &str> {
    paths.split_whitespace().map(|path| if path == "." { "" } else { path })
}

fn all<'a>(record: &'a Value, paths: impl IntoIterator<Item: AsRef<str>>) -> impl Iterator<Item = Cow<'a, Value>> {
    paths.into_iter().filter_map(|path| path::find(record, path.as_ref()))
}

pub(super) fn first_text(record: &Value, paths: &str) -> Option<String> {
    all(record, split(paths)).find(|value| value.is_string() || value.is_number()).map(|value| as_text(&value))
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}

pub(super) fn has_failed(record: &Value) -> bool {
    let is_error = |error: Cow<Value>| !is_among(&as_text(&error), "false null none 0 {} []");
    let is_failure = |status: String| match status.parse::<i64>() {
        Ok(number) => !(0..400).contains(&number),
        Err(_) => is_among(&status, FAILURES),
    };
    all(record, split(ERRORS)).any(is_error)
        || split(STATUSES).filter_map(|path| first_text(record, path)).any(is_failure)
        || first_text(record, SPAN_FAILURE.0).is_some_and(|code| code == SPAN_FAILURE.1)
}

/// A layout, and the paths that a person named in place of its own.
pub(super) struct Reader<'a> {
    layout: &'a Layout,
    shape: &'static Shape,
    pub named_input: Option<&'a str>,
    pub named_answer: Option<&'a str>,
    pub is_templated: bool,
    pub takes_answers: bool,
}

impl<'a> Reader<'a> {
    pub fn new(layout: &'a Layout, mapping: &'a Mapping) -> Self {
        let other_than = |chosen: &'a Option<String>, own: &[String]| {
            named(chosen).filter(|path| own.first().is_none_or(|own| own != path))
        };
        let named_answer = other_than(&mapping.answer, &layout.answer);
        Self {
            layout,
            shape: layout.shape(),
            named_input: other_than(&mapping.input, &layout.request),
            named_answer,
            is_templated: named(&mapping.template).is_some(),
            takes_answers: mapping.answer.as_deref() != Some(NO_COLUMN)
                && (named_answer.is_some() || !layout.answer.is_empty()),
        }
    }

    pub fn read(&self, record: &Value) -> Result<Entry, Skip> {
        let kind = self.shape.calls.map(|(path, calls)| first_text(record, path).map(|kind| is_among(&kind, calls)));
        if kind == Some(Some(false)) {
            return Err(Skip::NotACall);
        }
        let request = if self.is_templated { Ok((String::new(), None)) } else { self.request(record) };
        // Most steps that do not say what they are have nothing to do with a model.
        if kind == Some(None) && request.is_err() {
            return Err(Skip::NotACall);
        }
        if has_failed(record) {
            return Err(Skip::Failed);
        }
        let (input, asked) = request?;
        let route = first_text(record, self.shape.route).or(asked);
        let served = match self.takes_answers.then(|| self.served(record, route.as_ref())) {
            // A batch file may hold requests whose results were not added to it.
            Some(Err(Skip::Empty)) if self.shape.joined_by.is_some() && !self.has_answer(record) => None,
            served => served.transpose()?,
        };
        let route = route.or_else(|| served.as_ref()?.model.clone());
        let names = route.iter().chain(served.iter().flat_map(|served| &served.model));
        if names.into_iter().any(|name| text::name("model", name).is_err()) {
            return Err(Skip::Unreadable);
        }
        Ok(Entry { input, route, served })
    }

    fn has_answer(&self, record: &Value) -> bool {
        all(record, &self.layout.answer).next().is_some()
    }

    /// Returns the request as a cell holds it, and the model that it names.
    fn request(&self, record: &Value) -> Result<(String, Option<String>), Skip> {
        let own = self.layout.request.iter().map(String::as_str).filter(|_| self.named_input.is_none());
        let found: Vec<_> = all(record, self.named_input.into_iter().chain(own)).collect();
        let is_hollow =
            |value: &Cow<Value>| is_among(as_text(value).trim(), "{} []") || as_text(value).trim().is_empty();
        let Some(mut request) = found.iter().find_map(|value| self.request_in(record, value)) else {
            return Err(if found.iter().all(is_hollow) { Skip::Empty } else { Skip::Unreadable });
        };
        let mut settings = all(record, split(self.shape.settings));
        let is_continued = settings.any(|settings| path::find(&settings, KEPT_ELSEWHERE[0]).is_some());
        if is_continued || KEPT_ELSEWHERE.iter().any(|name| request.get(name).is_some()) {
            return Err(Skip::Unreadable);
        }
        let asked = request.model().map(str::to_owned);
        request.remove_model_and_streaming();
        if let Some(system) =
            all(record, split(self.shape.system)).next().filter(|_| request.system_prompt().is_empty())
        {
            request.prepend_system_prompt(&text_of_parts(&path::unquoted(system)));
        }
        let question = request.question();
        if question == REDACTED || request.turns().iter().all(|turn| turn.text.trim().is_empty()) {
            return Err(Skip::Empty);
        }
        let is_plain = request == ChatRequest::from_prompt(&question) && !conversation::is_conversation(&question);
        let cell = if is_plain { question } else { text::to_json(&request) };
        limits::CASE.check(cell.len()).map_err(|_| Skip::Unreadable)?;
        Ok((cell, asked))
    }

    fn request_in(&self, record: &Value, given: &Value) -> Option<ChatRequest> {
        let prompt = |text: String| {
            conversation::from_turns(vec![json!({ "role": "user", "content": text })], self.settings(record))
        };
        // A prompt may be JSON itself.
        let is_prompt = |text: &str| !self.layout.is_known() && !text.contains(r#""role""#);
        let as_prompt =
            || (self.named_input.is_some() || given.as_str().is_some_and(is_prompt)).then(|| prompt(as_text(given)))?;
        match path::unquoted(Cow::Borrowed(given)).into_owned() {
            Value::Object(mut members) => {
                if let Some(Value::Array(list)) = members.get_mut("messages") {
                    *list = turns::respell(std::mem::take(list)).ok()?;
                }
                conversation::from_members(members).or_else(as_prompt)
            }
            Value::Array(list) => {
                conversation::from_turns(turns::respell(list).ok()?, self.settings(record)).or_else(as_prompt)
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

    fn served(&self, record: &Value, asked: Option<&String>) -> Result<Served, Skip> {
        let found: Vec<_> = all(record, &self.layout.answer).collect();
        let parsed: Vec<_> = found.iter().map(|value| path::unquoted(Cow::Borrowed(value))).collect();
        let reply = parsed.iter().find_map(|value| answers::read(value));
        let is_error = |value: &Cow<Value>| value["error"].is_object() || value["type"] == "error";
        if reply.is_none() && parsed.iter().any(is_error) {
            return Err(Skip::Failed);
        }
        let mut served = match (self.named_answer, reply) {
            (Some(at), reply) if !self.layout.answer.iter().any(|own| own == at) => {
                let value = path::find(record, at).ok_or(Skip::Empty)?;
                let part = answers::read(&path::unquoted(value.clone()));
                let part = part.unwrap_or_else(|| answers::from_text(as_text(&value)));
                Served { answer: part.answer.clone(), ..reply.unwrap_or(part) }
            }
            (_, Some(reply)) => reply,
            (_, None) => answers::from_text(self.bare_answer(&found).ok_or(Skip::Empty)?),
        };
        let said = served.answer.to_text();
        if said.trim().is_empty() || said == REDACTED {
            return Err(Skip::Empty);
        }
        served.model = served.model.or_else(|| first_text(record, self.shape.model)).or(asked.cloned());
        served.usage = served.usage.filter(|usage| usage.prompt_tokens() > 0);
        served.usage = served.usage.or_else(|| parsed.iter().find_map(|reply| usage::read(reply, "usage")));
        served.usage = served.usage.or_else(|| split(self.shape.usage).find_map(|at| usage::read(record, at)));
        Ok(served)
    }

    /// What is left of a reply that could not be read must never pass for the answer: it would be easy to beat.
    fn bare_answer(&self, found: &[Cow<Value>]) -> Option<String> {
        let is_answer = |value: &&Cow<Value>| match path::unquoted(Cow::Borrowed(value)).as_ref() {
            Value::Object(members) => {
                let is_reply =
                    ["choices", "candidates", "object", "role", "usage"].iter().any(|name| members.contains_key(*name));
                let is_expected = self.shape.logs_bare_json || !self.layout.is_known();
                is_expected && !is_reply && !members.is_empty()
            }
            Value::Array(items) => items.first().is_some_and(|first| !first.is_object()),
            Value::String(text) => !text.starts_with("data: ") && !text.starts_with("event: "),
            _ => true,
        };
        found.iter().find(is_answer).map(|value| as_text(value))
    }
}

/// Tools log numbers and lists as strings, and an unset limit as “Infinity”.
fn setting(name: &str, logged: &Value) -> Option<Value> {
    let value = match logged.as_str().map(serde_json::from_str::<Value>) {
        Some(Ok(parsed)) if parsed.is_array() || parsed.is_object() || name != "stop" => parsed,
        Some(_) => SETTINGS_IN_WORDS.contains(&name).then(|| logged.clone())?,
        None => logged.clone(),
    };
    let is_neutral = value.as_f64().is_some_and(|number| NEUTRAL_SETTINGS.contains(&(name, number)));
    (!is_neutral && !value.is_null() && value != json!([])).then_some(value)
}

fn text_of_parts(system: &Value) -> String {
    let Value::Array(parts) = system else { return as_text(system) };
    let text = |part: &Value| as_text(part.get("text").or(part.get("content")).unwrap_or(part));
    parts.iter().map(text).collect::<Vec<_>>().join("\n")
}
