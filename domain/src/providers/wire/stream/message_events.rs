//! The events of Anthropic Messages.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value, json};

use super::{
    Event, Step,
    blocks::{Block, BlockWriter},
    pieces::{CallFragment, Decoder, Piece, Progress, TextEvent},
};
use crate::{
    money::pricing::Usage,
    providers::wire::{
        messages,
        pivot::{into_items, kind, set_inside, take, text},
        tier,
    },
};

#[derive(Default)]
pub(super) struct MessageDecoder {
    /// This is `message_start`'s message, brought up to date by each `message_delta`.
    message: Map<String, Value>,
    calls: u64,
    /// While a tool block is open, this holds the input that it opened with, until some is streamed.
    open_call: Option<Option<String>>,
}

#[derive(Deserialize)]
struct BlockDelta<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    delta: TextDelta<'a>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct TextDelta<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    text: Cow<'a, str>,
}

impl Decoder for MessageDecoder {
    fn read_text<'a>(&self, data: &'a str) -> Option<TextEvent<'a>> {
        const NAME: &str = "content_block_delta";
        let BlockDelta { r#type, delta, error } = serde_json::from_str(data).ok()?;
        let is_text = r#type == NAME && delta.r#type == "text_delta" && error.is_none();
        is_text.then_some(TextEvent { name: Some(NAME), text: delta.text })
    }

    fn read(&mut self, event: &Value, progress: &mut Progress, emit: &mut dyn FnMut(Piece)) -> Step {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        let last_call = CallFragment { index: self.calls.saturating_sub(1), ..CallFragment::default() };
        match kind(event) {
            _ if !event["error"].is_null() => return Step::failed_with(&event["error"]),
            "message_start" => {
                let message = &event["message"];
                self.message = message.as_object().cloned().unwrap_or_default();
                emit(Piece::Start { id: text(&message["id"]), model: text(&message["model"]) });
            }
            "content_block_start" if block["type"] == "tool_use" => {
                let (id, name) = (text(&block["id"]), text(&block["name"]));
                emit(Piece::Call(CallFragment { index: self.calls, id, name, ..last_call }));
                self.calls += 1;
                let input = block.get("input").filter(|input| input.is_object());
                self.open_call = Some(Some(input.map_or_else(|| "{}".to_owned(), Value::to_string)));
            }
            "content_block_start" if !text(&block["text"]).is_empty() => emit(Piece::Text(text(&block["text"]))),
            "content_block_delta" if delta["type"] == "text_delta" => emit(Piece::Text(text(&delta["text"]))),
            "content_block_delta" if self.open_call.is_some() && !text(&delta["partial_json"]).is_empty() => {
                self.open_call = Some(None);
                emit(Piece::Call(CallFragment { arguments: text(&delta["partial_json"]), ..last_call }));
            }
            // A tool that takes no arguments streams none, but clients parse them as JSON.
            "content_block_stop" => {
                if let Some(input) = self.open_call.take().flatten() {
                    emit(Piece::Call(CallFragment { arguments: &input, ..last_call }));
                }
            }
            "message_delta" => return self.read_message_delta(event, progress, emit),
            "message_stop" => {
                progress.is_finished = true;
                return Step::End;
            }
            _ => {}
        }
        Step::More
    }
}

impl MessageDecoder {
    /// Its counts are cumulative, and one that it leaves out keeps its earlier value.
    fn read_message_delta(&mut self, event: &Value, progress: &mut Progress, emit: &mut dyn FnMut(Piece)) -> Step {
        let present = |members: &Value| {
            let members = members.as_object().cloned().unwrap_or_default();
            members.into_iter().filter(|(_, value)| !value.is_null())
        };
        self.message.extend(present(&event["delta"]));
        present(&event["usage"]).for_each(|(count, value)| set_inside(&mut self.message, "usage", &count, value));
        let message = Value::Object(self.message.clone());
        let is_counted = event["usage"]["output_tokens"].is_number();
        progress.reported_usage = messages::usage(&message["usage"]).filter(|_| is_counted);
        progress.billed_usage = messages::billed_usage(&message).filter(|_| is_counted);
        progress.has_other_prices = !tier::at_list_prices(&message);
        let Some(stop_reason) = event["delta"]["stop_reason"].as_str() else { return Step::More };
        progress.is_finished = true;
        match messages::finish_reason(stop_reason) {
            "error" => return Step::stopped(stop_reason),
            reason => emit(Piece::Finish(reason)),
        }
        Step::More
    }
}

#[derive(Default)]
pub(super) struct MessageWriter {
    index: usize,
    is_in_call: bool,
    has_calls: bool,
    has_refused: bool,
}

impl MessageWriter {
    fn open_block(&self, block: &Value, out: &mut Vec<Event>) {
        out.push(Event::named(&json!({ "type": "content_block_start", "index": self.index, "content_block": block })));
    }

    fn add_delta(&self, kind: &str, member: &str, text: &str, out: &mut Vec<Event>) {
        let delta =
            json!({ "type": "content_block_delta", "index": self.index, "delta": { "type": kind, member: text } });
        out.push(Event::named(&delta));
    }
}

impl BlockWriter for MessageWriter {
    /// The other formats count tokens only at the end, so all the counts come with `message_delta`.
    fn start(&mut self, id: &str, model: &str, out: &mut Vec<Event>) {
        out.push(start(&messages::empty_reply(id, model)));
    }

    fn open(&mut self, block: Block, out: &mut Vec<Event>) {
        self.is_in_call = matches!(block, Block::Call { .. });
        self.has_calls |= self.is_in_call;
        self.has_refused |= matches!(block, Block::Refusal);
        let block = match block {
            Block::Text | Block::Refusal => json!({ "type": "text", "text": "" }),
            Block::Call { id, name, .. } => json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
        };
        self.open_block(&block, out);
    }

    fn add(&mut self, text: &str, out: &mut Vec<Event>) {
        let (kind, member) =
            if self.is_in_call { ("input_json_delta", "partial_json") } else { ("text_delta", "text") };
        self.add_delta(kind, member, text, out);
    }

    fn close(&mut self, out: &mut Vec<Event>) {
        out.push(Event::named(&json!({ "type": "content_block_stop", "index": self.index })));
        self.index += 1;
    }

    fn end(&mut self, finish_reason: &str, usage: Option<Usage>, out: &mut Vec<Event>) {
        let finish_reason = if self.has_refused { "content_filter" } else { finish_reason };
        let delta =
            json!({ "stop_reason": messages::stop_reason(finish_reason, self.has_calls), "stop_sequence": null });
        out.extend([ending(&delta, &messages::usage_json(usage)), stop()]);
    }
}

fn start(message: &Value) -> Event {
    Event::named(&json!({ "type": "message_start", "message": message }))
}

fn ending(delta: &Value, usage: &Value) -> Event {
    Event::named(&json!({ "type": "message_delta", "delta": delta, "usage": usage }))
}

pub(super) fn stop() -> Event {
    Event::named(&json!({ "type": "message_stop" }))
}

pub(super) fn replay(mut reply: Value) -> Vec<Event> {
    let blocks = std::mem::replace(&mut reply["content"], json!([]));
    let delta: Value = ["stop_reason", "stop_sequence", "stop_details"]
        .map(|member| (member, take(&mut reply, member)))
        .into_iter()
        .collect();
    let (mut writer, mut out) = (MessageWriter::default(), vec![start(&reply)]);
    for mut block in into_items(blocks) {
        // Clients build these members up from deltas, and take any other block whole.
        let streamed: &[(&str, &str, &str)] = match kind(&block) {
            "text" => &[("text", "text_delta", "text")],
            "thinking" => &[("thinking", "thinking_delta", "thinking"), ("signature", "signature_delta", "signature")],
            _ if block["input"].is_object() => &[("input", "input_json_delta", "partial_json")],
            _ => &[],
        };
        let mut deltas = Vec::new();
        for (member, kind, delta_member) in streamed {
            let empty = if *member == "input" { json!({}) } else { json!("") };
            let whole = std::mem::replace(&mut block[member], empty);
            let said = if whole.is_object() { whole.to_string() } else { text(&whole).to_owned() };
            writer.add_delta(kind, delta_member, &said, &mut deltas);
        }
        writer.open_block(&block, &mut out);
        out.append(&mut deltas);
        writer.close(&mut out);
    }
    out.extend([ending(&delta, &reply["usage"]), stop()]);
    out
}
