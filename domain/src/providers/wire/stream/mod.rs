//! Follows a streamed reply event by event: what to pass on, what was used, and whether it ended whole.
//!
//! Each format's events are read into the same few pieces. A caller who speaks the provider's format gets the events
//! as they came, and any other gets the pieces written in theirs.

mod blocks;
mod chunks;
mod message_events;
mod pieces;
mod response_events;
#[cfg(test)]
mod tests;

use serde_json::{Value, json};

use self::{
    blocks::InBlocks,
    pieces::{Decoder, GrowingAnswer, Piece, Progress, TextEvent, Writer},
};
use super::{Format, error_body, pivot::kind, reply};
use crate::{
    limits,
    money::pricing::Usage,
    providers::chat::{Answer, ChatRequest, Finish},
    text::to_json,
    timestamp::Timestamp,
};

pub const DONE: &str = "[DONE]";

/// A server-sent event for the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub name: Option<String>,
    pub data: String,
}

impl Event {
    fn unnamed(data: String) -> Self {
        Self { name: None, data }
    }

    /// Responses and Messages name each event after its data's type.
    fn named_after(parsed: &Value, data: String) -> Self {
        let is_a_name = |name: &&str| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic());
        Self { name: Some(kind(parsed)).filter(is_a_name).map(str::to_owned), data }
    }

    fn named(data: &Value) -> Self {
        Self::named_after(data, to_json(data))
    }
}

/// Says what follows one of the provider's events.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    More,
    /// The reply is whole, and [`StreamReader::close`] has its last events.
    End,
    /// The provider gave up, in these words.
    Fail(String),
}

impl Step {
    fn stopped(reason: &str) -> Self {
        Self::Fail(format!("The model stopped with “{reason}”."))
    }

    fn failed_with(error: &Value) -> Self {
        Self::Fail(error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned))
    }
}

/// Says what the application asked of its stream.
#[derive(Clone, Copy, Debug)]
pub struct StreamOptions {
    pub format: Format,
    /// We always ask the provider for usage, but a client that did not may trip on a chunk with no choices.
    pub usage_chunk: bool,
    pub keep_answer: bool,
}

impl StreamOptions {
    pub fn from_request(request: &ChatRequest, keep_answer: bool) -> Self {
        let usage_chunk = request.get("stream_options").is_some_and(|options| options["include_usage"] == true);
        Self { format: request.format(), usage_chunk, keep_answer }
    }
}

pub struct StreamReader {
    options: StreamOptions,
    decoder: Box<dyn Decoder>,
    /// There is none when the caller speaks the provider's format.
    writer: Option<Box<dyn Writer>>,
    progress: Progress,
    answer: Option<GrowingAnswer>,
    answer_bytes: usize,
    finish: Finish,
    /// The provider's own last event is held back until the request is recorded.
    last_event: Option<Event>,
    failure: Option<Value>,
    events_sent: usize,
}

impl StreamReader {
    pub fn new(from: Format, options: StreamOptions, now: Timestamp) -> Self {
        let created = now.datetime().unix_timestamp();
        let decoder: Box<dyn Decoder> = match from {
            Format::ChatCompletions => Box::<chunks::ChunkDecoder>::default(),
            Format::Responses => Box::<response_events::ResponseDecoder>::default(),
            Format::Messages => Box::<message_events::MessageDecoder>::default(),
        };
        let writer: Option<Box<dyn Writer>> = match options.format {
            to if to == from => None,
            Format::ChatCompletions => Some(Box::new(chunks::ChunkWriter::new(created, options.usage_chunk))),
            Format::Responses => Some(Box::new(InBlocks::new(response_events::ResponseWriter::new(created)))),
            Format::Messages => Some(Box::new(InBlocks::new(message_events::MessageWriter::default()))),
        };
        Self {
            options,
            decoder,
            writer,
            progress: Progress::default(),
            answer: options.keep_answer.then(GrowingAnswer::default),
            answer_bytes: 0,
            finish: Finish::Complete,
            last_event: None,
            failure: None,
            events_sent: 0,
        }
    }

    /// The model has said all that it will; only usage may still follow.
    pub fn is_finished(&self) -> bool {
        self.progress.is_finished
    }

    /// Counts from before the finish are running totals, and would understate the charge.
    pub fn usage(&self) -> Option<Usage> {
        self.progress.billed_usage.filter(|_| self.is_finished())
    }

    pub fn at_list_prices(&self) -> bool {
        !self.progress.has_other_prices
    }

    pub fn finish(&self) -> Finish {
        self.finish
    }

    /// Returns the first choice, if it was to be kept and stayed within the limit on answers.
    pub fn into_answer(self) -> Option<Answer> {
        self.answer.map(GrowingAnswer::into_answer)
    }

    /// Takes the data of one of the provider's events, and adds the caller's events to `out`.
    pub fn read(&mut self, data: String, out: &mut Vec<Event>) -> Step {
        if data.trim() == DONE {
            return self.decoder.read_done(&mut self.progress);
        }
        let sent_before = out.len();
        let step = if let Some(TextEvent { name, text }) = self.decoder.read_text(&data) {
            let step = self.decode(out, |_, _, emit| {
                emit(Piece::Text(&text));
                Step::More
            });
            if self.writer.is_none() {
                out.push(Event { name: name.map(str::to_owned), data });
            }
            step
        } else {
            self.read_whole(data, out)
        };
        self.events_sent += out.len() - sent_before;
        step
    }

    fn read_whole(&mut self, mut data: String, out: &mut Vec<Event>) -> Step {
        let mut event: Value = serde_json::from_str(&data).unwrap_or_default();
        if self.decoder.repair(&mut event) {
            data = to_json(&event);
        }
        let step = self.decode(out, |decoder, progress, emit| decoder.read(&event, progress, emit));
        if self.writer.is_none() {
            self.pass_on(event, data, &step, out);
        }
        step
    }

    /// Takes each piece that `read` emits.
    fn decode(
        &mut self,
        out: &mut Vec<Event>,
        read: impl FnOnce(&mut dyn Decoder, &mut Progress, &mut dyn FnMut(Piece)) -> Step,
    ) -> Step {
        let Self { decoder, writer, progress, answer, answer_bytes, finish, .. } = self;
        let step = read(decoder.as_mut(), progress, &mut |piece: Piece| {
            *answer_bytes += piece.bytes();
            *finish = piece.early_finish().unwrap_or(*finish);
            if let Some(answer) = answer {
                answer.add(piece);
            }
            if let Some(writer) = writer {
                writer.write(piece, out);
            }
        });
        if let Err(refusal) = limits::ANSWER.check(self.answer_bytes) {
            self.answer = None;
            // A writer holds what was said, where passing events on holds nothing.
            if self.writer.as_ref().is_some_and(|writer| writer.holds_the_answer()) {
                return Step::Fail(refusal.detail);
            }
        }
        step
    }

    fn pass_on(&mut self, event: Value, data: String, step: &Step, out: &mut Vec<Event>) {
        let is_chat = self.options.format == Format::ChatCompletions;
        let is_unasked =
            is_chat && !self.options.usage_chunk && event["choices"][0].is_null() && event["usage"].is_object();
        match step {
            Step::More if data.is_empty() || is_unasked => {}
            Step::More if is_chat => out.push(Event::unnamed(data)),
            Step::More => out.push(Event::named_after(&event, data)),
            Step::End => self.last_event = Some(Event::named_after(&event, data)),
            Step::Fail(_) => self.failure = Some(event).filter(|_| !is_chat),
        }
    }

    /// Returns the last events of a reply that is whole.
    pub fn close(&mut self) -> Vec<Event> {
        let mut out = Vec::new();
        match (&mut self.writer, self.options.format) {
            (Some(writer), _) => writer.close(self.progress.reported_usage, &mut out),
            (None, Format::ChatCompletions) => out.push(Event::unnamed(DONE.to_owned())),
            (None, Format::Responses) => out.extend(self.last_event.take()),
            (None, Format::Messages) => out.push(self.last_event.take().unwrap_or_else(message_events::stop)),
        }
        out
    }

    /// Returns the last events of a reply that failed. `error` is as [`error_body`] takes it.
    pub fn fail(&mut self, status: u16, error: &Value) -> Vec<Event> {
        // Applications branch on the provider's own event. Its message is replaced, since it may quote the key.
        if let Some(mut event) = self.failure.take()
            && let Some(place) = ["/error/message", "/response/error/message", "/message"]
                .into_iter()
                .find(|place| event.pointer(place).is_some())
            && let Some(message) = event.pointer_mut(place)
        {
            *message = error["message"].clone();
            return vec![Event::named(&event)];
        }
        let body = error_body(self.options.format, status, error);
        vec![match self.options.format {
            Format::ChatCompletions => Event::unnamed(to_json(&body)),
            Format::Messages => Event::named(&body),
            // OpenAI's types have the error's members beside the type, and its clients raise on `error`.
            Format::Responses => Event::named(&json!({
                "type": "error", "sequence_number": self.events_sent, "error": error,
                "code": error["code"], "message": error["message"], "param": error["param"],
            })),
        }]
    }
}

/// Returns a whole, successful reply as a whole stream, for a caller who asked for one.
pub fn replay(from: Format, options: StreamOptions, body: &[u8], now: Timestamp) -> Vec<Event> {
    let reply = reply::retold(from, options.format, serde_json::from_slice(body).unwrap_or_default(), now);
    let Value::Object(reply) = reply else { return Vec::new() };
    match options.format {
        Format::ChatCompletions => chunks::replay(reply, options.usage_chunk),
        Format::Responses => response_events::replay(reply.into()),
        Format::Messages => message_events::replay(reply.into()),
    }
}
