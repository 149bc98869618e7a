//! A conversation as JSON: a whole request in any of the three formats, or only its turns.

use serde_json::{Map, Value, json};

use super::{answers, turns};
use crate::{
    limits,
    providers::{
        chat::{Answer, ChatRequest},
        wire::Format,
    },
    refusal::Refusal,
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
            Some(Ok(Conversation { request: from_turns(list, beside.clone())?, answer }))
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

/// Makes a request of turns that have been respelled.
pub(super) fn from_turns(list: Vec<Value>, mut beside: Map<String, Value>) -> Option<ChatRequest> {
    let is_responses_item = |item: &Value| {
        let mut parts = item["content"].as_array().into_iter().flatten().filter_map(|part| part["type"].as_str());
        let has_its_parts =
            parts.any(|kind| ["input_text", "input_image", "input_file", "output_text"].contains(&kind));
        has_its_parts || (item.get("role").is_none() && item["type"].is_string())
    };
    let is_responses = list.iter().any(is_responses_item);
    if let Some(Value::Array(tools)) = beside.get_mut("tools") {
        tools.iter_mut().for_each(|tool| fit_tool(tool, is_responses));
    }
    if let Some(limit) = beside.shift_remove("max_output_tokens") {
        beside.insert(if is_responses { "max_output_tokens" } else { "max_completion_tokens" }.to_owned(), limit);
    }
    let mut members = Map::from_iter([(if is_responses { "input" } else { "messages" }.to_owned(), list.into())]);
    members.extend(beside);
    from_members(members)
}

/// Tools that were logged apart from the turns may be nested, as Chat Completions has them, or flat.
fn fit_tool(tool: &mut Value, is_responses: bool) {
    let Some(members) = tool.as_object_mut().filter(|tool| tool.get("type").is_some_and(|kind| kind == "function"))
    else {
        return;
    };
    match members.get("function").cloned() {
        Some(Value::Object(function)) if is_responses => {
            members.shift_remove("function");
            members.extend(function);
        }
        None if !is_responses => {
            members.shift_remove("type");
            *tool = json!({ "type": "function", "function": members });
        }
        _ => {}
    }
}
