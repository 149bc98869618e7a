//! A cell that holds a conversation as JSON: OpenAI evals, chat fine-tuning files, and our own exports.

use serde_json::{Map, Value};

use super::{quoted_list, refused};
use crate::{
    limits,
    providers::chat::{Answer, ChatRequest},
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

/// A turn under any other name would be neither replaced as a system prompt nor taken as the answer key.
const ROLES: [&str; 6] = ["system", "developer", "user", "assistant", "tool", "function"];

pub(super) struct Conversation {
    pub request: ChatRequest,
    /// The assistant's turn that ended a list of messages. It is the answer key, and no part of the request.
    pub answer: Option<Answer>,
}

/// Returns `None` for a cell that is just a prompt. A whole request is taken as it stands.
pub(super) fn read(cell: &str) -> Option<Result<Conversation, Refusal>> {
    // Parsed JSON takes many times its size, so a cell without any turn is not parsed.
    if !cell.trim_start().starts_with(['[', '{']) || !cell.contains(r#""role""#) || cell.len() > limits::CASE.bytes {
        return None;
    }
    let (members, answer) = match serde_json::from_str(cell).ok()? {
        Value::Object(members) => (members, None),
        Value::Array(mut messages) => {
            if let Err(refusal) = messages.iter_mut().try_for_each(respell_role) {
                return Some(Err(refusal));
            }
            let answer = messages.pop_if(|last| last["role"] == "assistant").map(|last| Answer::from_message(&last));
            // A training weight means nothing to a provider, and some refuse it.
            messages.iter_mut().filter_map(Value::as_object_mut).for_each(|turn| drop(turn.shift_remove("weight")));
            (Map::from_iter([("messages".to_owned(), messages.into())]), answer)
        }
        _ => return None,
    };
    Some(Ok(Conversation { request: members.try_into().ok()?, answer }))
}

fn respell_role(turn: &mut Value) -> Result<(), Refusal> {
    let Some(typed) = turn["role"].as_str() else { return Ok(()) };
    let role = ROLES.into_iter().find(|role| role.eq_ignore_ascii_case(typed.trim())).ok_or_else(|| {
        refused(format!("a turn has the role {}. Use system, user, assistant or tool.", quoted_list([typed])))
    })?;
    turn["role"] = role.into();
    Ok(())
}
