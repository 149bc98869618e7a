//! Responses and Messages stream one block after another, where Chat Completions may interleave its calls.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Event,
    pieces::{CallFragment, Piece, Writer},
};
use crate::{money::pricing::Usage, providers::wire::pivot::call_id};

pub(super) enum Block<'a> {
    Text,
    Refusal,
    Call { id: Value, name: &'a str, is_custom: bool },
}

pub(super) trait BlockWriter: Send {
    fn start(&mut self, id: &str, model: &str, out: &mut Vec<Event>);
    fn open(&mut self, block: Block, out: &mut Vec<Event>);
    fn add(&mut self, text: &str, out: &mut Vec<Event>);
    fn close(&mut self, out: &mut Vec<Event>);
    fn end(&mut self, finish_reason: &str, usage: Option<Usage>, out: &mut Vec<Event>);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    Text,
    Refusal,
    Call(u64),
}

#[derive(Default)]
struct HeldCall {
    id: String,
    name: String,
    arguments: String,
    is_custom: bool,
}

/// Text and the first call go out as they come. Nothing says that a call is complete before the reply is, so whatever
/// follows the first call is held until then.
pub(super) struct InBlocks<W> {
    writer: W,
    has_started: bool,
    open: Option<Open>,
    held_calls: BTreeMap<u64, HeldCall>,
    held_text: String,
    calls_opened: usize,
    finish_reason: String,
}

impl<W: BlockWriter> InBlocks<W> {
    pub fn new(writer: W) -> Self {
        Self {
            writer,
            has_started: false,
            open: None,
            held_calls: BTreeMap::new(),
            held_text: String::new(),
            calls_opened: 0,
            finish_reason: String::new(),
        }
    }

    fn start(&mut self, id: &str, model: &str, out: &mut Vec<Event>) {
        if !std::mem::replace(&mut self.has_started, true) {
            self.writer.start(id, model, out);
        }
    }

    fn close_block(&mut self, out: &mut Vec<Event>) {
        if self.open.take().is_some() {
            self.writer.close(out);
        }
    }

    fn say(&mut self, open: Open, block: Block, text: &str, out: &mut Vec<Event>) {
        if matches!(self.open, Some(Open::Call(_))) {
            return self.held_text.push_str(text);
        }
        if self.open != Some(open) {
            self.close_block(out);
            self.writer.open(block, out);
            self.open = Some(open);
        }
        self.writer.add(text, out);
    }

    fn add_to_call(&mut self, fragment: CallFragment, out: &mut Vec<Event>) {
        if self.open == Some(Open::Call(fragment.index)) {
            if !fragment.arguments.is_empty() {
                self.writer.add(fragment.arguments, out);
            }
            return;
        }
        let call = self.held_calls.entry(fragment.index).or_default();
        if call.id.is_empty() {
            call.id.push_str(fragment.id);
        }
        call.name.push_str(fragment.name);
        call.arguments.push_str(fragment.arguments);
        call.is_custom |= fragment.is_custom;
        // Its name is whole once its arguments begin.
        let is_ready = !call.name.is_empty() && !call.arguments.is_empty();
        if is_ready
            && self.calls_opened == 0
            && let Some(first) = self.held_calls.first_entry().filter(|first| *first.key() == fragment.index)
        {
            let call = first.remove();
            self.open_call(fragment.index, call, out);
        }
    }

    fn open_call(&mut self, index: u64, call: HeldCall, out: &mut Vec<Event>) {
        self.close_block(out);
        let id = call_id(&call.id.into(), self.calls_opened);
        self.writer.open(Block::Call { id, name: &call.name, is_custom: call.is_custom }, out);
        // A tool that takes no arguments may stream none, but clients parse them as JSON.
        self.writer.add(if call.arguments.is_empty() && !call.is_custom { "{}" } else { &call.arguments }, out);
        self.open = Some(Open::Call(index));
        self.calls_opened += 1;
    }

    fn release_held(&mut self, out: &mut Vec<Event>) {
        for (index, call) in std::mem::take(&mut self.held_calls) {
            self.open_call(index, call, out);
        }
        let text = std::mem::take(&mut self.held_text);
        if !text.is_empty() {
            self.close_block(out);
            self.say(Open::Text, Block::Text, &text, out);
        }
        self.close_block(out);
    }
}

impl<W: BlockWriter> Writer for InBlocks<W> {
    fn write(&mut self, piece: Piece, out: &mut Vec<Event>) {
        let (id, model) = if let Piece::Start { id, model } = piece { (id, model) } else { ("", "") };
        self.start(id, model, out);
        match piece {
            Piece::Start { .. } | Piece::Text("") | Piece::Refusal("") => {}
            Piece::Text(text) => self.say(Open::Text, Block::Text, text, out),
            Piece::Refusal(text) => self.say(Open::Refusal, Block::Refusal, text, out),
            Piece::Call(fragment) => self.add_to_call(fragment, out),
            Piece::Finish(reason) => reason.clone_into(&mut self.finish_reason),
        }
    }

    fn close(&mut self, usage: Option<Usage>, out: &mut Vec<Event>) {
        self.start("", "", out);
        self.release_held(out);
        self.writer.end(&self.finish_reason, usage, out);
    }

    fn holds_the_answer(&self) -> bool {
        true
    }
}
