//! A cell that holds a conversation as JSON: OpenAI evals, chat fine-tuning files, and our own exports.

use serde_json::{Map, Value};

use crate::chat::{Answer, ChatRequest};

/// Columns that belong to the request when they stand beside a list of messages.
pub(super) const REQUEST_MEMBERS: [&str; 9] = [
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "response_format",
    "temperature",
    "top_p",
    "stop",
    "max_tokens",
    "max_completion_tokens",
];

pub(super) struct Conversation {
    pub request: ChatRequest,
    /// The assistant's turn that ended a list of messages. It is the answer key, and no part of the request.
    pub answer: Option<Answer>,
}

/// `None` for a cell that is just a prompt. A whole request is taken as it stands.
pub(super) fn read(cell: &str) -> Option<Conversation> {
    if !cell.trim_start().starts_with(['[', '{']) {
        return None;
    }
    let (members, answer) = match serde_json::from_str(cell).ok()? {
        Value::Object(members) => (members, None),
        Value::Array(mut messages) => {
            let answer = messages.pop_if(|last| last["role"] == "assistant").map(|last| Answer::of_message(&last));
            // A training weight means nothing to a provider, and some refuse it.
            messages.iter_mut().filter_map(Value::as_object_mut).for_each(|turn| drop(turn.shift_remove("weight")));
            (Map::from_iter([("messages".to_owned(), messages.into())]), answer)
        }
        _ => return None,
    };
    Some(Conversation { request: members.try_into().ok()?, answer })
}
