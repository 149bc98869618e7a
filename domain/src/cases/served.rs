//! The answer that a case's request was really given, as a log or a capture kept it. It is never an answer key.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::{
    digest::Digest,
    limits,
    money::pricing::Usage,
    providers::{
        chat::{Answer, ChatRequest, Finish},
        wire::LoggedReply,
    },
    refusal::Refusal,
    require,
    runs::recorded::is_same_model,
    text,
};

/// These say who answers, how the answer travels and how long it may be, but not what is asked.
const NOT_OF_THE_QUESTION: [&str; 6] =
    ["model", "stream", "stream_options", "max_tokens", "max_completion_tokens", "max_output_tokens"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Served {
    pub answer: Answer,
    /// Without it, the answer cannot stand for any baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// This is `complete` unless given.
    #[serde(default = "complete")]
    pub finish: Finish,
    /// Names what the model was asked. Left out, that is the case's request as it is now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question_sha256: Option<Digest>,
}

fn complete() -> Finish {
    Finish::Complete
}

/// A served answer as cases and samples keep it: the answer itself is content, named by its digest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServedPin {
    pub answer: Digest,
    pub has_tool_calls: bool,
    pub finish: Finish,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    /// This is the [`question_digest`] of the request as the model saw it.
    pub question: Digest,
}

/// A served answer that passed its checks, with the bytes that its pin names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckedServed {
    pub pin: ServedPin,
    pub bytes: Vec<u8>,
}

/// Digests what a request asks of a model. Digests are stored, so this must never change.
pub fn question_digest(request: &ChatRequest) -> Digest {
    let mut asked = json!(request);
    if let Value::Object(members) = &mut asked {
        members.retain(|name, value| !NOT_OF_THE_QUESTION.contains(&name.as_str()) && !value.is_null());
    }
    Digest::of_json(&asked)
}

/// Returns the name that the application asked for, where the provider named the snapshot behind that alias.
pub fn model_as_asked<'a>(served: &'a str, route: &'a str) -> &'a str {
    if served.starts_with(route) && is_same_model(served, route) { route } else { served }
}

impl From<LoggedReply> for Served {
    fn from(LoggedReply { answer, finish, model, usage, .. }: LoggedReply) -> Self {
        Self { answer, model, usage, finish, question_sha256: None }
    }
}

impl Served {
    /// Makes a whole answer of which nothing else is known.
    pub fn new(answer: Answer) -> Self {
        Self { answer, model: None, usage: None, finish: Finish::Complete, question_sha256: None }
    }

    /// Says what is known of the call, in a sentence.
    pub fn provenance(&self) -> String {
        let model = self.model.as_deref().unwrap_or("a model that is not named");
        let usage = self.usage.map_or("with no usage known".to_owned(), |usage| {
            format!("{} in and {} out", text::counted(usage.prompt_tokens(), "token"), text::grouped(usage.output))
        });
        let ending = match self.finish {
            Finish::Complete => "",
            Finish::CutOff => " It was cut off.",
            Finish::Refused => " It is a refusal.",
        };
        format!("From {model}, {usage}.{ending}")
    }

    pub(super) fn check(self, request: &ChatRequest) -> Result<CheckedServed, Refusal> {
        let bytes = self.answer.to_bytes();
        limits::ANSWER.check(bytes.len())?;
        require!(
            !bytes.trim_ascii().is_empty() || self.finish != Finish::Complete,
            Refusal::invalid("A served answer needs text or a tool call.")
        );
        let pin = ServedPin {
            answer: Digest::of(&bytes),
            has_tool_calls: !self.answer.tool_calls.is_empty(),
            finish: self.finish,
            model: self.model.map(|model| text::name("model", &model)).transpose()?,
            usage: self.usage,
            question: self.question_sha256.unwrap_or_else(|| question_digest(request)),
        };
        Ok(CheckedServed { pin, bytes })
    }
}

impl ServedPin {
    /// `bytes` are the content that it names.
    pub fn served(&self, bytes: &[u8]) -> Served {
        Served {
            answer: Answer::from_bytes(bytes, self.has_tool_calls),
            model: self.model.clone(),
            usage: self.usage,
            finish: self.finish,
            question_sha256: Some(self.question),
        }
    }
}

impl CheckedServed {
    pub fn served(&self) -> Served {
        self.pin.served(&self.bytes)
    }
}
