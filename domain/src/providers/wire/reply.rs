//! Whole replies and errors: what they say, and how they are retold in the caller's format.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{Format, messages, openai, pivot::text, responses};
use crate::{
    money::pricing::Usage,
    providers::chat::{Answer, Finish},
    text::to_json,
    timestamp::Timestamp,
};

impl Format {
    /// Returns what a reply says as a choice of Chat Completions.
    fn choice(self, reply: &Value) -> Option<Cow<'_, Value>> {
        match self {
            Self::ChatCompletions => reply["choices"].get(0).map(Cow::Borrowed),
            Self::Responses => responses::choice(reply).map(Cow::Owned),
            Self::Messages => messages::choice(reply).map(Cow::Owned),
        }
    }

    pub(super) fn answer(self, reply: &Value) -> Option<(Answer, Finish)> {
        openai::answer(self.choice(reply)?.as_ref()).filter(|_| reply["error"].is_null())
    }

    fn reported_usage(self, reply: &Value) -> Option<Usage> {
        match self {
            Self::ChatCompletions => openai::usage(reply),
            Self::Responses => responses::usage(&reply["usage"]),
            Self::Messages => messages::usage(&reply["usage"]),
        }
    }

    pub(super) fn billed_usage(self, reply: &Value) -> Option<Usage> {
        if self == Self::Messages { messages::billed_usage(reply) } else { self.reported_usage(reply) }
    }
}

/// A reply that was found in a log, in any of the formats.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedReply {
    pub format: Format,
    pub answer: Answer,
    pub finish: Finish,
    pub model: Option<String>,
    pub usage: Option<Usage>,
}

impl LoggedReply {
    /// Returns `None` for anything but a reply that holds an answer.
    pub fn read(reply: &Value) -> Option<Self> {
        let format = Format::of_reply(reply)?;
        let (answer, finish) = format.answer(reply)?;
        let model = reply["model"].as_str().map(str::to_owned);
        Some(Self { format, answer, finish, model, usage: format.billed_usage(reply) })
    }
}

/// Returns a successful reply in the caller's format. One that is already in it is passed on untouched.
pub fn retell_reply(from: Format, to: Format, body: &[u8], now: Timestamp) -> Cow<'_, [u8]> {
    if from == to {
        return body.into();
    }
    to_json(&retold(from, to, serde_json::from_slice(body).unwrap_or_default(), now)).into_bytes().into()
}

pub(super) fn retold(from: Format, to: Format, reply: Value, now: Timestamp) -> Value {
    if from == to {
        return reply;
    }
    let (id, model, created) = (text(&reply["id"]), text(&reply["model"]), now.datetime().unix_timestamp());
    let (choice, usage) = (from.choice(&reply).unwrap_or_default(), from.reported_usage(&reply));
    match to {
        Format::ChatCompletions => json!({
            "id": id,
            "object": "chat.completion",
            "created": created,
            "model": model,
            "choices": [choice],
            "usage": usage.as_ref().map(openai::usage_json),
        }),
        Format::Responses => responses::reply(id, model, created, &choice, usage),
        Format::Messages => messages::reply(id, model, &choice, usage),
    }
}

/// Returns an error's body in the caller's format. `error` has OpenAI's `message`, `type`, `param` and `code`.
pub fn error_body(to: Format, status: u16, error: &Value) -> Value {
    match to {
        Format::ChatCompletions | Format::Responses => json!({ "error": error }),
        Format::Messages => messages::error_body(status, error),
    }
}
