//! A span's attributes, in the one form that paths are written for.

use std::{borrow::Cow, collections::BTreeMap};

use serde_json::{Map, Value, json};

use crate::cases::import::{
    path,
    turns::{self, as_text},
};

/// Makes an object of OTLP's list of attributes, and lists of the numbered ones, such as `gen_ai.prompt.0.role`.
pub(super) fn gather(attributes: &mut Value) {
    *attributes = path::unquoted(Cow::Owned(attributes.take())).into_owned();
    if attributes[0]["key"].is_string() {
        *attributes = from_key_values(attributes);
    }
    let Value::Object(attributes) = attributes else { return };
    let prompt: Vec<_> = numbered(attributes, "gen_ai.prompt").into_iter().map(turn).collect();
    let tools: Vec<_> = numbered(attributes, "llm.request.functions").into_iter().map(tool).collect();
    let completion = numbered(attributes, "gen_ai.completion").into_iter().next().map(|mut completion| {
        completion.entry("role").or_insert("assistant".into());
        turn(completion)
    });
    let gathered = [
        ("gen_ai.prompt", (!prompt.is_empty()).then(|| prompt.into())),
        ("gen_ai.tool.definitions", (!tools.is_empty()).then(|| tools.into())),
        ("gen_ai.completion", completion),
        ("gen_ai.usage.total_tokens", attributes.get("llm.usage.total_tokens").cloned()),
    ];
    attributes.extend(gathered.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))));
}

fn from_key_values(list: &Value) -> Value {
    let member = |pair: &Value| (as_text(&pair["key"]), from_any_value(&pair["value"]));
    list.as_array().into_iter().flatten().map(member).collect::<Map<_, _>>().into()
}

fn from_any_value(typed: &Value) -> Value {
    let Some((kind, value)) = typed.as_object().and_then(|typed| typed.iter().next()) else { return Value::Null };
    match kind.as_str() {
        "kvlistValue" => from_key_values(&value["values"]),
        "arrayValue" => value["values"].as_array().into_iter().flatten().map(from_any_value).collect(),
        "intValue" => as_text(value).parse::<i64>().map_or(Value::Null, Value::from),
        _ => value.clone(),
    }
}

/// Returns the members of `list.0`, `list.1` and so on.
fn numbered(members: &Map<String, Value>, list: &str) -> Vec<Map<String, Value>> {
    let mut items = BTreeMap::<usize, Map<_, _>>::new();
    for (name, value) in members {
        if let Some((number, member)) = path::after(name, list).and_then(|rest| rest.split_once('.'))
            && let Ok(number) = number.parse()
        {
            items.entry(number).or_default().insert(member.to_owned(), value.clone());
        }
    }
    // A span with too many attributes loses some. An empty item stands for those, so that the rest makes no request.
    let lost = items.last_key_value().filter(|(last, _)| **last >= items.len()).map(|_| Map::new());
    lost.into_iter().chain(items.into_values()).collect()
}

fn turn(mut members: Map<String, Value>) -> Value {
    let calls = numbered(&members, "tool_calls").into_iter().map(Value::Object);
    let calls: Vec<_> = calls.map(|call| turns::call(&call["id"], &call["name"], &call["arguments"])).collect();
    members.retain(|name, _| ["role", "content", "refusal", "tool_call_id", "finish_reason"].contains(&name.as_str()));
    let mut turn = Value::Object(members);
    // A list of parts is logged as JSON, and so is many an answer.
    let parts = path::unquoted(Cow::Borrowed(&turn["content"])).into_owned();
    if turn["role"] != "tool" && parts[0]["type"].as_str().is_some_and(is_part) {
        turn["content"] = parts;
    }
    if !calls.is_empty() {
        turn["tool_calls"] = calls.into();
    }
    turn
}

fn is_part(kind: &str) -> bool {
    matches!(
        kind,
        "text" | "image" | "image_url" | "input_text" | "input_image" | "thinking" | "tool_use" | "tool_result"
    )
}

fn tool(mut members: Map<String, Value>) -> Value {
    let schema = members.shift_remove("parameters").or(members.shift_remove("input_schema"));
    members.extend(schema.map(|schema| ("parameters".to_owned(), path::unquoted(Cow::Owned(schema)).into_owned())));
    json!({ "type": "function", "function": members })
}
