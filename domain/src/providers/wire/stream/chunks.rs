//! The chunks of Chat Completions.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json};

use super::{
    DONE, Event, Step,
    pieces::{CallFragment, Decoder, Piece, Progress, TextEvent, Writer},
};
use crate::{
    money::pricing::Usage,
    providers::{
        chat::CallParts,
        wire::{
            openai,
            pivot::{into_items, items, take, text},
            tier,
        },
    },
    text::to_json,
};

#[derive(Default)]
pub(super) struct ChunkDecoder {
    /// Tells whether each choice has given its finish reason.
    choices: BTreeMap<u64, bool>,
    /// Counts the calls that came without an index, and holds the last one's id.
    unnumbered_calls: (u64, Value),
}

#[derive(Deserialize)]
struct TextChunk<'a> {
    #[serde(borrow)]
    choices: [TextChoice<'a>; 1],
    usage: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
    x_groq: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct TextChoice<'a> {
    index: u64,
    #[serde(borrow)]
    delta: TextDelta<'a>,
    finish_reason: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct TextDelta<'a> {
    #[serde(borrow)]
    content: Cow<'a, str>,
    refusal: Option<IgnoredAny>,
    tool_calls: Option<IgnoredAny>,
    function_call: Option<IgnoredAny>,
}

impl Decoder for ChunkDecoder {
    fn read_text<'a>(&self, data: &'a str) -> Option<TextEvent<'a>> {
        let TextChunk { choices: [choice], usage, error, x_groq } = serde_json::from_str(data).ok()?;
        let TextDelta { content, refusal, tool_calls, function_call } = choice.delta;
        let others = [usage, error, x_groq, choice.finish_reason, choice.error, refusal, tool_calls, function_call];
        // The first chunk names the reply and its service tier.
        let is_text = choice.index == 0 && self.choices.contains_key(&0) && others.iter().all(Option::is_none);
        is_text.then_some(TextEvent { name: None, text: content })
    }

    fn read(&mut self, chunk: &Value, progress: &mut Progress, emit: &mut dyn FnMut(Piece)) -> Step {
        progress.reported_usage = openai::usage(chunk).or(progress.reported_usage);
        progress.billed_usage = progress.reported_usage;
        progress.has_other_prices |= !tier::at_list_prices(chunk);
        let first = &chunk["choices"][0];
        if self.choices.is_empty() && first.is_object() {
            emit(Piece::Start { id: text(&chunk["id"]), model: text(&chunk["model"]) });
        }
        for choice in items(&chunk["choices"]) {
            let (index, reason) = (choice["index"].as_u64().unwrap_or(0), openai::finish_reason(choice));
            *self.choices.entry(index).or_default() |= !reason.is_empty();
            if index == 0 {
                read_delta(&choice["delta"], emit);
                if !reason.is_empty() {
                    emit(Piece::Finish(reason));
                }
            }
        }
        progress.is_finished = !self.choices.is_empty() && self.choices.values().all(|finished| *finished);
        match [&chunk["error"], &chunk["x_groq"]["error"], &first["error"]].into_iter().find(|error| !error.is_null()) {
            Some(error) => Step::failed_with(error),
            None if openai::finish_reason(first) == "error" => Step::stopped(text(&first["finish_reason"])),
            None => Step::More,
        }
    }

    fn read_done(&mut self, progress: &mut Progress) -> Step {
        progress.is_finished = true;
        Step::End
    }

    /// Gemini streams its calls without an `index`, so that clients would join them all into one.
    fn repair(&mut self, chunk: &mut Value) -> bool {
        let is_unnumbered = |call: &Value| call.is_object() && call["index"].is_null();
        if !items(&chunk["choices"][0]["delta"]["tool_calls"]).any(is_unnumbered) {
            return false;
        }
        let calls = chunk["choices"][0]["delta"]["tool_calls"].as_array_mut().into_iter().flatten();
        let (count, last_id) = &mut self.unnumbered_calls;
        for call in calls.filter(|call| is_unnumbered(call)) {
            let is_named = !text(&call["function"]["name"]).is_empty();
            if is_named && (text(&call["id"]).is_empty() || call["id"] != *last_id) {
                (*count, *last_id) = (*count + 1, call["id"].clone());
            }
            call["index"] = count.saturating_sub(1).into();
        }
        true
    }
}

fn read_delta(delta: &Value, emit: &mut dyn FnMut(Piece)) {
    match &delta["content"] {
        Value::String(said) => emit(Piece::Text(said)),
        Value::Array(_) => emit(Piece::Text(&openai::content_text(delta))),
        _ => {}
    }
    if let Some(refusal) = delta["refusal"].as_str() {
        emit(Piece::Refusal(refusal));
    }
    for CallParts { index, id, is_custom, name, arguments } in CallParts::in_message(delta) {
        let arguments = openai::arguments_text(arguments);
        emit(Piece::Call(CallFragment { index, id: text(id), name: text(name), arguments: &arguments, is_custom }));
    }
}

pub(super) struct ChunkWriter {
    /// This is the JSON that every chunk begins with, up to its choices.
    opening: String,
    created: i64,
    usage_chunk: bool,
    calls: BTreeSet<u64>,
}

impl ChunkWriter {
    pub fn new(created: i64, usage_chunk: bool) -> Self {
        Self { opening: opening("", "", created), created, usage_chunk, calls: BTreeSet::new() }
    }

    fn call(&mut self, fragment: CallFragment) -> Value {
        let (kind, member) = if fragment.is_custom { ("custom", "input") } else { ("function", "arguments") };
        let mut call = json!({ "index": fragment.index, kind: { member: fragment.arguments } });
        if self.calls.insert(fragment.index) {
            call["id"] = fragment.id.into();
            call["type"] = kind.into();
            call[kind]["name"] = fragment.name.into();
        }
        call
    }
}

fn opening(id: &str, model: &str, created: i64) -> String {
    let (id, model) = (to_json(&id), to_json(&model));
    format!(r#"{{"id":{id},"object":"chat.completion.chunk","created":{created},"model":{model}"#)
}

impl Writer for ChunkWriter {
    fn write(&mut self, piece: Piece, out: &mut Vec<Event>) {
        let (delta, finish_reason) = match piece {
            Piece::Start { id, model } => {
                self.opening = opening(id, model, self.created);
                (json!({ "role": "assistant", "content": "" }), None)
            }
            Piece::Text(said) => (json!({ "content": said }), None),
            Piece::Refusal(said) => (json!({ "refusal": said }), None),
            Piece::Call(fragment) => (json!({ "tool_calls": [self.call(fragment)] }), None),
            Piece::Finish(reason) => (json!({}), Some(reason)),
        };
        let (opening, delta, reason) = (&self.opening, to_json(&delta), to_json(&finish_reason));
        let chunk = format!(r#"{opening},"choices":[{{"index":0,"delta":{delta},"finish_reason":{reason}}}]}}"#);
        out.push(Event::unnamed(chunk));
    }

    fn close(&mut self, usage: Option<Usage>, out: &mut Vec<Event>) {
        if let Some(usage) = usage.filter(|_| self.usage_chunk) {
            let (opening, usage) = (&self.opening, openai::usage_json(&usage));
            out.push(Event::unnamed(format!(r#"{opening},"choices":[],"usage":{usage}}}"#)));
        }
        out.push(Event::unnamed(DONE.to_owned()));
    }

    fn holds_the_answer(&self) -> bool {
        false
    }
}

pub(super) fn replay(mut reply: Map<String, Value>, usage_chunk: bool) -> Vec<Event> {
    let usage = reply.shift_remove("usage").filter(|usage| usage_chunk && usage.is_object());
    let choices = into_items(reply.shift_remove("choices").unwrap_or_default()).filter(Value::is_object);
    let (mut said, mut finished) = (Vec::new(), Vec::new());
    for (position, mut choice) in choices.enumerate() {
        let mut delta = take(&mut choice, "message");
        let calls = delta.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten();
        calls.filter(|call| call.is_object()).enumerate().for_each(|(index, call)| call["index"] = index.into());
        let index = choice["index"].as_u64().unwrap_or(position as u64);
        let reason = choice["finish_reason"].as_str().unwrap_or("stop");
        finished.push(json!({ "index": index, "delta": {}, "finish_reason": reason }));
        let delta = if delta.is_object() { delta } else { json!({ "role": "assistant" }) };
        said.push(json!({ "index": index, "delta": delta, "logprobs": choice["logprobs"], "finish_reason": null }));
    }
    let mut chunk = Value::Object(reply);
    chunk["object"] = "chat.completion.chunk".into();
    let mut events = Vec::new();
    let last = usage.map(|usage| (Vec::new(), usage));
    for (choices, usage) in [(said, Value::Null), (finished, Value::Null)].into_iter().chain(last) {
        chunk["choices"] = choices.into();
        chunk["usage"] = usage;
        events.push(Event::unnamed(to_json(&chunk)));
    }
    events.push(Event::unnamed(DONE.to_owned()));
    events
}
