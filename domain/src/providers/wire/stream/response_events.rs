//! The events of OpenAI Responses.

use std::{borrow::Cow, collections::HashMap};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Event, Step,
    blocks::{Block, BlockWriter},
    pieces::{CallFragment, Decoder, Piece, Progress, TextEvent},
};
use crate::{
    money::pricing::Usage,
    providers::wire::{
        pivot::{into_items, kind, take, text},
        responses, tier,
    },
};

#[derive(Default)]
pub(super) struct ResponseDecoder {
    /// Holds each call by its place in the output. Some servers give no place, and stream one call after another.
    calls: HashMap<Option<u64>, StreamedCall>,
    call_count: u64,
    is_in_commentary: bool,
}

struct StreamedCall {
    index: u64,
    is_custom: bool,
    has_arguments: bool,
}

#[derive(Deserialize)]
struct TextDelta<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    delta: Cow<'a, str>,
}

impl Decoder for ResponseDecoder {
    fn read_text<'a>(&self, data: &'a str) -> Option<TextEvent<'a>> {
        const NAME: &str = "response.output_text.delta";
        let TextDelta { r#type, delta } = serde_json::from_str(data).ok()?;
        (r#type == NAME && !self.is_in_commentary).then_some(TextEvent { name: Some(NAME), text: delta })
    }

    fn read(&mut self, event: &Value, progress: &mut Progress, emit: &mut dyn FnMut(Piece)) -> Step {
        let (item, reply, delta) = (&event["item"], &event["response"], text(&event["delta"]));
        let place = event["output_index"].as_u64();
        match kind(event) {
            "response.output_text.delta" if !self.is_in_commentary => emit(Piece::Text(delta)),
            "response.refusal.delta" => emit(Piece::Refusal(delta)),
            "response.function_call_arguments.delta" | "response.custom_tool_call_input.delta" => {
                self.add_arguments(place, delta, emit);
            }
            "response.created" => emit(Piece::Start { id: text(&reply["id"]), model: text(&reply["model"]) }),
            "response.output_item.added" => self.open_item(place, item, emit),
            // Some servers give a call's arguments only when it is whole.
            "response.output_item.done" => {
                if let Some(member) = responses::arguments_member(item)
                    && self.calls.get(&place).is_some_and(|call| !call.has_arguments)
                {
                    self.add_arguments(place, text(&item[member]), emit);
                }
            }
            ending @ ("response.completed" | "response.incomplete" | "response.failed") => {
                progress.is_finished = true;
                progress.reported_usage = responses::usage(&reply["usage"]);
                progress.billed_usage = progress.reported_usage;
                progress.has_other_prices = !tier::at_list_prices(reply);
                let reason = responses::finish_reason(reply, self.call_count > 0);
                return match &reply["error"] {
                    Value::Null if ending == "response.failed" || reason == "error" => Step::stopped("failed"),
                    Value::Null => {
                        emit(Piece::Finish(reason));
                        Step::End
                    }
                    error => Step::failed_with(error),
                };
            }
            _ if !event["error"].is_null() => return Step::failed_with(&event["error"]),
            "error" => return Step::failed_with(event),
            _ => {}
        }
        Step::More
    }
}

impl ResponseDecoder {
    fn open_item(&mut self, place: Option<u64>, item: &Value, emit: &mut dyn FnMut(Piece)) {
        self.is_in_commentary = responses::is_commentary(item);
        let Some(member) = responses::arguments_member(item) else { return };
        let (index, is_custom) = (self.call_count, member == "input");
        self.call_count += 1;
        self.calls.insert(place, StreamedCall { index, is_custom, has_arguments: false });
        let (id, name) = (text(&item["call_id"]), text(&item["name"]));
        emit(Piece::Call(CallFragment { index, id, name, arguments: "", is_custom }));
    }

    fn add_arguments(&mut self, place: Option<u64>, arguments: &str, emit: &mut dyn FnMut(Piece)) {
        let Some(call) = self.calls.get_mut(&place).filter(|_| !arguments.is_empty()) else { return };
        call.has_arguments = true;
        let (index, is_custom) = (call.index, call.is_custom);
        emit(Piece::Call(CallFragment { index, arguments, is_custom, ..CallFragment::default() }));
    }
}

/// Each closing event repeats what its deltas said, so the writer holds the whole reply.
#[derive(Default)]
pub(super) struct ResponseWriter {
    created: i64,
    sequence_number: usize,
    reply: Value,
    output: Vec<Value>,
    /// This is the open item, without the part of it that is open.
    item: Value,
    part: Value,
    said: String,
}

impl ResponseWriter {
    pub fn new(created: i64) -> Self {
        Self { created, ..Self::default() }
    }

    fn send(&mut self, kind: &str, members: Value, out: &mut Vec<Event>) {
        let mut event = json!({ "type": format!("response.{kind}"), "sequence_number": self.sequence_number });
        if let (Some(event), Value::Object(members)) = (event.as_object_mut(), members) {
            event.extend(members);
        }
        self.sequence_number += 1;
        out.push(Event::named(&event));
    }

    /// Sends an event about the open item, and about its open part if it has one.
    fn send_about_item(&mut self, kind: &str, mut members: Value, out: &mut Vec<Event>) {
        members["item_id"] = self.item["id"].clone();
        members["output_index"] = self.output.len().into();
        if !self.part.is_null() {
            members["content_index"] = self.item["content"].as_array().map_or(0, Vec::len).into();
        }
        if kind.starts_with("output_text") {
            members["logprobs"] = json!([]);
        }
        self.send(kind, members, out);
    }

    /// Returns what the events of the open part or call are named after, and the member that they fill.
    fn filling(&self) -> Option<(&'static str, &'static str)> {
        match (kind(&self.part), kind(&self.item)) {
            ("output_text", _) => Some(("output_text", "text")),
            ("refusal", _) => Some(("refusal", "refusal")),
            (_, "function_call") => Some(("function_call_arguments", "arguments")),
            (_, "custom_tool_call") => Some(("custom_tool_call_input", "input")),
            _ => None,
        }
    }

    fn announce(&mut self, reply: Value, out: &mut Vec<Event>) {
        for kind in ["created", "in_progress"] {
            self.send(kind, json!({ "response": reply }), out);
        }
        self.reply = reply;
    }

    fn open_item(&mut self, item: Value, out: &mut Vec<Event>) {
        let mut announced = item.clone();
        if let Some(status) = announced.get_mut("status") {
            *status = "in_progress".into();
        }
        self.send("output_item.added", json!({ "output_index": self.output.len(), "item": announced }), out);
        self.item = item;
    }

    fn open_part(&mut self, part: Value, out: &mut Vec<Event>) {
        self.part = part;
        self.send_about_item("content_part.added", json!({ "part": self.part }), out);
    }

    fn close_filling(&mut self, out: &mut Vec<Event>) {
        let Some((name, member)) = self.filling() else { return };
        let said = Value::from(std::mem::take(&mut self.said));
        self.send_about_item(&format!("{name}.done"), json!({ member: said }), out);
        let filled = if self.part.is_null() { &mut self.item } else { &mut self.part };
        filled[member] = said;
    }

    fn close_part(&mut self, out: &mut Vec<Event>) {
        self.close_filling(out);
        self.send_about_item("content_part.done", json!({ "part": self.part }), out);
        if let Some(parts) = self.item["content"].as_array_mut() {
            parts.push(self.part.take());
        }
    }

    fn close_item(&mut self, out: &mut Vec<Event>) {
        self.close_filling(out);
        self.send("output_item.done", json!({ "output_index": self.output.len(), "item": self.item }), out);
        self.output.push(self.item.take());
    }

    fn send_ending(&mut self, reply: &Value, out: &mut Vec<Event>) {
        let kind = if reply["status"] == "incomplete" { "incomplete" } else { "completed" };
        self.send(kind, json!({ "response": reply }), out);
    }

    fn replay_item(&mut self, mut item: Value, out: &mut Vec<Event>) {
        let emptied = |holder: &mut Value, member: &str| std::mem::replace(&mut holder[member], "".into());
        if item["type"] == "message" {
            let parts = std::mem::replace(&mut item["content"], json!([]));
            self.open_item(item, out);
            for mut part in into_items(parts).filter(Value::is_object) {
                let said = match kind(&part) {
                    "output_text" => emptied(&mut part, "text"),
                    "refusal" => emptied(&mut part, "refusal"),
                    _ => Value::Null,
                };
                self.open_part(part, out);
                self.add(text(&said), out);
                self.close_part(out);
            }
        } else {
            let arguments = responses::arguments_member(&item).map(|member| emptied(&mut item, member));
            self.open_item(item, out);
            self.add(text(&arguments.unwrap_or_default()), out);
        }
        self.close_item(out);
    }
}

impl BlockWriter for ResponseWriter {
    fn start(&mut self, id: &str, model: &str, out: &mut Vec<Event>) {
        self.announce(responses::empty_reply(id, model, self.created), out);
    }

    fn open(&mut self, block: Block, out: &mut Vec<Event>) {
        let (item, part) = match block {
            Block::Text => (responses::message_item(Vec::new()), Some(responses::text_part(""))),
            Block::Refusal => (responses::message_item(Vec::new()), Some(responses::refusal_part(""))),
            Block::Call { id, name, is_custom } => (responses::call_item(id, name, "", is_custom), None),
        };
        self.open_item(responses::into_output(item, text(&self.reply["id"]), self.output.len()), out);
        if let Some(part) = part {
            self.open_part(part, out);
        }
    }

    fn add(&mut self, text: &str, out: &mut Vec<Event>) {
        if let Some((name, _)) = self.filling() {
            self.said.push_str(text);
            self.send_about_item(&format!("{name}.delta"), json!({ "delta": text }), out);
        }
    }

    fn close(&mut self, out: &mut Vec<Event>) {
        if !self.part.is_null() {
            self.close_part(out);
        }
        self.close_item(out);
    }

    fn end(&mut self, finish_reason: &str, usage: Option<Usage>, out: &mut Vec<Event>) {
        let mut reply = self.reply.take();
        responses::end(&mut reply, std::mem::take(&mut self.output), finish_reason, usage);
        self.send_ending(&reply, out);
    }
}

pub(super) fn replay(reply: Value) -> Vec<Event> {
    let (mut writer, mut out) = (ResponseWriter::default(), Vec::new());
    let mut announced = reply.clone();
    let output = std::mem::replace(&mut announced["output"], json!([]));
    announced["status"] = "in_progress".into();
    for member in ["usage", "incomplete_details"] {
        take(&mut announced, member);
    }
    writer.announce(announced, &mut out);
    into_items(output).filter(Value::is_object).for_each(|item| writer.replay_item(item, &mut out));
    writer.send_ending(&reply, &mut out);
    out
}
