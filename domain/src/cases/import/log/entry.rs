//! One record of a log: its request and the answer that was served, or why it gives no case.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    Layout,
    shapes::{CUT_MARKS, ERRORS, FAILURES, REDACTED, SPAN_FAILURE, STATUSES, Shape},
    spans, usage,
};
use crate::{
    cases::{
        import::{Mapping, NO_COLUMN, answers, mapping::named, path, turns::as_text},
        served::Served,
    },
    limits, text,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Skip {
    NotACall,
    Failed,
    Empty,
    Unreadable,
    Continued,
}

pub(super) struct Entry {
    /// A prompt, or a request as JSON. It is empty when a template builds the request.
    pub input: String,
    pub route: Option<String>,
    pub served: Option<Served>,
}

pub(super) fn parse(json: &str) -> Option<Value> {
    limits::check_json_values(json.as_bytes()).ok()?;
    let mut record: Value = serde_json::from_str(json).ok()?;
    record.get_mut("attributes").into_iter().for_each(spans::gather);
    Some(record)
}

pub(super) fn split(paths: &str) -> impl Iterator<Item = &str> {
    paths.split_whitespace().map(|path| if path == "." { "" } else { path })
}

pub(super) fn all<'a>(
    record: &'a Value,
    paths: impl IntoIterator<Item: AsRef<str>>,
) -> impl Iterator<Item = Cow<'a, Value>> {
    paths.into_iter().filter_map(|path| path::find(record, path.as_ref()))
}

pub(super) fn first_text(record: &Value, paths: &str) -> Option<String> {
    all(record, split(paths)).find(|value| value.is_string() || value.is_number()).map(|value| as_text(&value))
}

pub(super) fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known.eq_ignore_ascii_case(word))
}

/// Tells whether a tool has cut something out of this text. A cut answer would be easy to beat.
pub(super) fn is_cut(text: &str) -> bool {
    CUT_MARKS.iter().any(|mark| text.contains(mark))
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
    pub layout: &'a Layout,
    pub shape: &'static Shape,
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
        if is_cut(&said) {
            return Err(Skip::Unreadable);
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
