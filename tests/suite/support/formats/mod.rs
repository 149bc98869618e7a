//! The three APIs as the mock provider speaks them. None of this uses the product's codecs, so it can disagree with them.

mod chat;
mod messages;
mod responses;

use serde_json::{Value, json};

use super::Sent;

/// What a model says, before it has a format.
#[derive(Clone, Default)]
pub struct Said {
    pub text: String,
    pub tool_call: Option<(String, Value)>,
    /// Holds the input and the output tokens.
    pub usage: Option<(u64, u64)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

/// Says why a provider would refuse a request.
type Verdict = Result<(), String>;

impl Api {
    pub fn at(path: &str) -> Self {
        match path.rsplit('/').next() {
            Some("responses") => Self::Responses,
            Some("messages") => Self::Messages,
            _ => Self::Chat,
        }
    }

    /// Returns the body of a 400, if the request breaks one of its API's documented rules.
    pub fn refusal(self, sent: &Sent) -> Option<Value> {
        let verdict = match self {
            Self::Chat if !sent.uri.path().ends_with("/chat/completions") => Ok(()),
            Self::Chat => chat::check(&sent.body),
            Self::Responses => responses::check(&sent.body),
            Self::Messages => messages::check(sent),
        };
        let error =
            json!({"type": "invalid_request_error", "message": format!("The mock refuses this: {}", verdict.err()?)});
        Some(if self == Self::Messages { json!({"type": "error", "error": error}) } else { json!({"error": error}) })
    }

    pub fn whole(self, said: &Said, model: &str) -> Value {
        match self {
            Self::Chat => chat::completion(said, model),
            Self::Responses => responses::response(said, model),
            Self::Messages => messages::message(said, model),
        }
    }

    pub fn events(self, said: &Said, model: &str) -> Vec<String> {
        let named = |event: Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
        match self {
            Self::Chat => chat::events(said, model),
            Self::Responses => responses::events(said, model).into_iter().map(named).collect(),
            Self::Messages => messages::events(said, model).into_iter().map(named).collect(),
        }
    }
}

impl Said {
    fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive(' ')
    }
}

pub fn embeddings(said: &Said) -> Value {
    let usage = said.usage.map(|(input, _)| json!({"prompt_tokens": input, "total_tokens": input}));
    json!({"object": "list", "data": [{"object": "embedding", "index": 0, "embedding": [0.25, -1.0]}], "usage": usage})
}

fn rule(holds: bool, says: &str) -> Verdict {
    if holds { Ok(()) } else { Err(says.to_owned()) }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn is_among(word: &Value, words: &str) -> bool {
    words.split_whitespace().any(|known| word == known)
}

/// A member that starts with `x_` stands for one that the API gains after this was written.
fn takes_only(object: &Value, known: &str) -> Verdict {
    let mut names = object.as_object().into_iter().flat_map(|members| members.keys());
    let unknown = names.find(|name| !name.starts_with("x_") && !is_among(&name.as_str().into(), known));
    unknown.map_or(Ok(()), |name| Err(format!("unknown member `{name}`")))
}
