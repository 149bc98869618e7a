//! What every format's stream comes down to.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::Value;

use super::{Event, Step};
use crate::{
    money::pricing::Usage,
    providers::chat::{Answer, Finish, ToolCall},
};

#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Start {
        id: &'a str,
        model: &'a str,
    },
    Text(&'a str),
    Refusal(&'a str),
    Call(CallFragment<'a>),
    /// Holds a Chat Completions `finish_reason`.
    Finish(&'a str),
}

/// Each text here is added to what earlier fragments of the call gave.
#[derive(Clone, Copy, Default)]
pub(super) struct CallFragment<'a> {
    pub index: u64,
    pub id: &'a str,
    pub name: &'a str,
    pub arguments: &'a str,
    pub is_custom: bool,
}

impl Piece<'_> {
    /// Says how the answer ended, if this shows that it did not end as usual.
    pub fn early_finish(self) -> Option<Finish> {
        match self {
            Self::Finish("length") => Some(Finish::CutOff),
            Self::Finish("content_filter") => Some(Finish::Refused),
            Self::Refusal(text) if !text.is_empty() => Some(Finish::Refused),
            _ => None,
        }
    }

    /// A call counts for a byte even when it is empty, since it takes room.
    pub fn bytes(self) -> usize {
        match self {
            Self::Text(text) | Self::Refusal(text) => text.len(),
            Self::Call(call) => (call.id.len() + call.name.len() + call.arguments.len()).max(1),
            Self::Start { .. } | Self::Finish(_) => 0,
        }
    }
}

#[derive(Default)]
pub(super) struct Progress {
    pub is_finished: bool,
    pub reported_usage: Option<Usage>,
    pub billed_usage: Option<Usage>,
    pub has_other_prices: bool,
}

/// An event that only adds to the answer's text.
pub(super) struct TextEvent<'a> {
    pub name: Option<&'static str>,
    pub text: Cow<'a, str>,
}

pub(super) trait Decoder: Send {
    /// Nearly every event is one of these, and is read here without being copied. [`Self::read`] takes any event.
    fn read_text<'a>(&self, data: &'a str) -> Option<TextEvent<'a>>;

    fn read(&mut self, event: &Value, progress: &mut Progress, emit: &mut dyn FnMut(Piece)) -> Step;

    /// Takes `[DONE]`, which only Chat Completions ends with.
    fn read_done(&mut self, _: &mut Progress) -> Step {
        Step::More
    }

    /// Mends an event that clients could not follow, and says whether it had to.
    fn repair(&mut self, _: &mut Value) -> bool {
        false
    }
}

pub(super) trait Writer: Send {
    fn write(&mut self, piece: Piece, out: &mut Vec<Event>);
    fn close(&mut self, usage: Option<Usage>, out: &mut Vec<Event>);
    fn holds_the_answer(&self) -> bool;
}

#[derive(Default)]
pub(super) struct GrowingAnswer {
    text: String,
    tool_calls: BTreeMap<u64, ToolCall>,
}

impl GrowingAnswer {
    pub fn add(&mut self, piece: Piece) {
        match piece {
            Piece::Text(text) | Piece::Refusal(text) => self.text.push_str(text),
            Piece::Call(fragment) => {
                let call = self.tool_calls.entry(fragment.index).or_default();
                call.name.push_str(fragment.name);
                call.arguments.push_str(fragment.arguments);
            }
            Piece::Start { .. } | Piece::Finish(_) => {}
        }
    }

    pub fn into_answer(self) -> Answer {
        Answer { text: self.text, tool_calls: self.tool_calls.into_values().collect() }
    }
}
