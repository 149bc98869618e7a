//! A conversation as JSON: a whole request in any of the three formats, or only its turns.

use serde_json::{Map, Value};

use super::{answers, assembly, turns};
use crate::{
    limits,
    providers::{
        chat::{Answer, ChatRequest},
        wire::Format,
    },
    refusal::Refusal,
    text::to_json,
};

/// Columns that belong to the request wherever they hold JSON.
pub(super) const JSON_MEMBERS: [&str; 3] = ["tools", "functions", "response_format"];
/// Columns that belong to the request beside a list of messages or one of [`JSON_MEMBERS`].
pub(super) const REQUEST_MEMBERS: [&str; 10] = [
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "temperature",
    "top_p",
    "stop",
    "max_tokens",
    "max_completion_tokens",
    "functions",
];

/// JSON that holds none of these is no conversation.
const SIGNS_OF_TURNS: [&str; 4] = [r#""role""#, r#""from""#, r#""human""#, r#""switchproof_format""#];

pub(super) struct Conversation {
    pub request: ChatRequest,
    /// The assistant's turn that ended a list of messages. It is the answer key, and no part of the request.
    pub answer: Option<Answer>,
}

/// Returns `None` for a cell that is just a prompt. `beside` holds further members of the request.
pub(super) fn read(cell: &str, beside: &Map<String, Value>) -> Option<Result<Conversation, Refusal>> {
    // Parsed JSON takes many times its size, so a cell without any turn is not parsed.
    let is_json = cell.trim_start().starts_with(['[', '{']) && cell.len() <= limits::CASE.bytes;
    if !is_json || !SIGNS_OF_TURNS.iter().any(|sign| cell.contains(sign)) {
        return None;
    }
    match serde_json::from_str(cell).ok()? {
        Value::Object(mut members) => {
            members.extend(beside.clone());
            Some(Ok(Conversation { request: from_members(members)?, answer: None }))
        }
        Value::Array(list) if list.iter().any(is_turn) => {
            let mut list = match turns::respell(list) {
                Ok(list) => list,
                Err(refusal) => return Some(Err(refusal)),
            };
            let last = list.pop_if(|last| last["role"] == "assistant");
            let answer = last.and_then(|last| answers::read(&last)).map(|said| said.answer);
            Some(Ok(Conversation { request: assembly::request(list, beside.clone(), None)?, answer }))
        }
        _ => None,
    }
}

pub(super) fn is_conversation(cell: &str) -> bool {
    read(cell, &Map::new()).is_some()
}

/// A list of e-mails has a `from` too, and is a prompt.
fn is_turn(item: &Value) -> bool {
    item.get("role").is_some() || item["type"] == "human" || (item["from"].is_string() && item["value"].is_string())
}

/// Takes a whole request as it stands, in the format that it is written in.
pub(super) fn from_members(members: Map<String, Value>) -> Option<ChatRequest> {
    let body = Value::Object(members);
    let format = Format::of_request(&body)?;
    ChatRequest::new(format, serde_json::from_value(body).ok()?).ok()
}

/// Returns a request as a cell holds it: a lone user message as its text, and anything more as JSON.
pub(super) fn write(request: &ChatRequest) -> String {
    let (question, json) = (request.question(), to_json(request));
    let is_plain = json == to_json(&ChatRequest::from_prompt(&question)) && !is_conversation(&question);
    if is_plain { question } else { json }
}
