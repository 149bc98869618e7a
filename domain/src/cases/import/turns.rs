//! Turns as data sets and tracing tools write them, respelled as a provider takes them.

use serde_json::{Map, Value, json};

use super::{quoted_list, refused};
use crate::refusal::Refusal;

/// A turn under any other name would be neither replaced as a system prompt nor taken as the answer.
const ROLES: [(&str, &[&str]); 6] = [
    ("system", &["system", "SystemMessage"]),
    ("developer", &["developer"]),
    ("user", &["user", "human", "HumanMessage"]),
    ("assistant", &["assistant", "ai", "gpt", "AIMessage", "AIMessageChunk"]),
    ("tool", &["tool", "ToolMessage"]),
    ("function", &["function"]),
];

pub(super) fn respell(mut turns: Vec<Value>) -> Result<Vec<Value>, Refusal> {
    // LangChain wraps a conversation in a batch of one.
    if let [Value::Array(only)] = &mut turns[..] {
        turns = std::mem::take(only);
    }
    let mut respelled = Vec::new();
    for turn in turns {
        match turn {
            Value::Object(turn) if turn.contains_key("parts") => respelled.extend(from_parts(&turn.into())?),
            Value::Object(turn) if turn.contains_key("role") => respelled.push(plain(turn)?),
            turn if turn["from"].is_string() => {
                respelled.push(json!({ "role": role(&turn["from"])?, "content": turn["value"] }));
            }
            turn => respelled.push(from_langchain(&turn).unwrap_or(turn)),
        }
    }
    Ok(respelled)
}

fn role(typed: &Value) -> Result<&'static str, Refusal> {
    let typed = typed.as_str().unwrap_or_default();
    let known = ROLES.iter().find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(typed.trim())));
    let unknown =
        || refused(format!("a turn has the role {}. Use system, user, assistant or tool.", quoted_list([typed])));
    known.map(|(role, _)| *role).ok_or_else(unknown)
}

fn plain(mut turn: Map<String, Value>) -> Result<Value, Refusal> {
    turn["role"] = role(&turn["role"])?.into();
    // A training weight means nothing to a provider, and some refuse it.
    turn.shift_remove("weight");
    Ok(turn.into())
}

pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(super) fn call(id: &Value, name: &Value, arguments: &Value) -> Value {
    let arguments = if arguments.is_null() { "{}".to_owned() } else { as_text(arguments) };
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}

fn message(role: &str, content: Value, calls: Vec<Value>) -> Value {
    let mut message = json!({ "role": role, "content": content });
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// Reads an OpenTelemetry message. Each tool result in it is a turn of its own.
fn from_parts(turn: &Value) -> Result<Vec<Value>, Refusal> {
    let (mut turns, mut texts, mut calls) = (Vec::new(), Vec::new(), Vec::new());
    for part in turn["parts"].as_array().into_iter().flatten() {
        match part["type"].as_str().unwrap_or_default() {
            "text" => texts.push(as_text(&part["content"])),
            "tool_call" => calls.push(call(&part["id"], &part["name"], &part["arguments"])),
            "tool_call_response" => {
                let result = as_text(part.get("response").unwrap_or(&part["result"]));
                turns.push(json!({ "role": "tool", "tool_call_id": part["id"], "content": result }));
            }
            "reasoning" => {}
            kind => {
                return Err(refused(format!(
                    "a turn has a part of type {}, which cannot be sent.",
                    quoted_list([kind])
                )));
            }
        }
    }
    if turns.is_empty() || !texts.is_empty() || !calls.is_empty() {
        turns.push(message(role(&turn["role"])?, texts.join("\n").into(), calls));
    }
    Ok(turns)
}

/// Reads a LangChain message, as a constructor with its arguments or as a record with a `type`.
fn from_langchain(turn: &Value) -> Option<Value> {
    let fields = turn.get("kwargs").or(turn.get("data")).unwrap_or(turn);
    let role = role(turn["id"].as_array().and_then(|class| class.last()).unwrap_or(&turn["type"])).ok()?;
    let calls = fields["tool_calls"].as_array().into_iter().flatten();
    let calls = calls.map(|made| call(&made["id"], &made["name"], &made["args"])).collect();
    let content = match fields.get("content")? {
        // The calls are listed apart, and a model's thinking is not sent back.
        Value::Array(blocks) if role == "assistant" => {
            blocks.iter().filter_map(|block| block["text"].as_str()).collect::<String>().into()
        }
        content => content.clone(),
    };
    let mut message = message(role, content, calls);
    if let Some(id) = fields.get("tool_call_id").filter(|_| role == "tool") {
        message["tool_call_id"] = id.clone();
    }
    Some(message)
}
