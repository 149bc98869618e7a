//! A Responses request, retold as Chat Completions.

use serde_json::{Map, Value, json};

use crate::providers::{
    chat::ChatRequest,
    wire::{
        Format, is_default,
        pivot::{Losses, content, into_items, items, kind, object, take, text_part, typed, with_members},
    },
};

pub(in crate::providers::wire) fn to_chat(mut members: Map<String, Value>, losses: &mut Losses) -> ChatRequest {
    let input = members.shift_remove("input").unwrap_or_default();
    let instructions = members.shift_remove("instructions");
    let mut chat = ChatRequest::unchecked(Format::ChatCompletions, Map::new());
    // These come first, so that a refusal names `previous_response_id` before anything that follows from it.
    for (member, value) in members {
        if !is_default(&member, &value) {
            write_parameter(&mut chat, &member, value, losses);
        }
    }
    chat.set("messages", messages(input, losses));
    match instructions {
        Some(Value::String(instructions)) => chat.prepend_system_prompt(&instructions),
        Some(Value::Null) | None => {}
        Some(_) => losses.note("`instructions` that are not a text"),
    }
    chat
}

fn write_parameter(chat: &mut ChatRequest, member: &str, mut value: Value, losses: &mut Losses) {
    match member {
        "max_output_tokens" | "max_completion_tokens" | "max_tokens" | "stream_options" => {}
        // These steer OpenAI's cache, logs and built-in tools, and change no answer here.
        "prompt_cache_key"
        | "prompt_cache_retention"
        | "prompt_cache_options"
        | "store"
        | "metadata"
        | "max_tool_calls" => {}
        "include" if items(&value).all(|included| included != "message.output_text.logprobs") => {}
        "model"
        | "stream"
        | "temperature"
        | "top_p"
        | "parallel_tool_calls"
        | "user"
        | "safety_identifier"
        | "service_tier" => chat.set(member, value),
        "tools" if value.is_array() => {
            let tools: Vec<_> = into_items(value).filter_map(|offered| tool(offered, losses)).collect();
            if !tools.is_empty() {
                chat.set(member, tools);
            }
        }
        "tool_choice" => chat.set(member, tool_choice(value, losses)),
        "reasoning" => {
            if value["effort"].is_string() {
                chat.set("reasoning_effort", take(&mut value, "effort"));
            }
            if value["mode"] == "standard" {
                take(&mut value, "mode");
            }
            losses.note_rest("`reasoning` with", &value, &["summary", "generate_summary", "context"]);
        }
        "text" => {
            match take(&mut value, "format") {
                format if format.is_null() || format["type"] == "text" => {}
                format if format["type"] == "json_schema" => chat.set("response_format", wrapped(format)),
                format => chat.set("response_format", format),
            }
            let verbosity = take(&mut value, "verbosity");
            if !is_default("verbosity", &verbosity) {
                chat.set("verbosity", verbosity);
            }
            losses.note_rest("`text` with", &value, &[]);
        }
        _ => losses.note(format!("`{member}`")),
    }
}

/// Responses puts what a thing holds beside its type, and Chat Completions wraps it under the type's name.
fn wrapped(mut flat: Value) -> Value {
    let name = kind(&flat).to_owned();
    if let Some(members) = flat.as_object_mut() {
        members.retain(|member, value| member != "type" && !value.is_null());
    }
    typed(&name, flat)
}

fn tool(mut tool: Value, losses: &mut Losses) -> Option<Value> {
    let members: &[&str] = match kind(&tool) {
        "function" => &["type", "name", "description", "parameters", "strict"],
        "custom" => &["type", "name", "description", "format"],
        kind => {
            losses.note(format!("the built-in tool `{kind}`"));
            return None;
        }
    };
    let mut carried = with_members(object([]), &mut tool, members);
    losses.note_rest("a tool's", &tool, &[]);
    if carried["format"]["type"] == "grammar" {
        carried["format"] = wrapped(carried["format"].take());
    }
    Some(wrapped(carried))
}

fn tool_choice(mut choice: Value, losses: &mut Losses) -> Value {
    match kind(&choice) {
        "" => return choice,
        "function" | "custom" => {}
        "allowed_tools" => choice["tools"] = into_items(take(&mut choice, "tools")).map(wrapped).collect(),
        _ => losses.note("that `tool_choice`"),
    }
    wrapped(choice)
}

fn messages(input: Value, losses: &mut Losses) -> Vec<Value> {
    if input.is_string() {
        return vec![object([("role", "user".into()), ("content", input)])];
    }
    let mut messages = Vec::new();
    for mut item in into_items(input) {
        if let Some(call) = super::tool_call(&item) {
            add_call(&mut messages, call);
            continue;
        }
        let message = match kind(&item) {
            // Only the model that wrote it can read it.
            "reasoning" => continue,
            "" | "message" if item["role"].is_string() => {
                object([("role", take(&mut item, "role")), ("content", said(take(&mut item, "content"), losses))])
            }
            "function_call_output" | "custom_tool_call_output" => {
                let output = said(take(&mut item, "output"), losses);
                object([("role", "tool".into()), ("tool_call_id", take(&mut item, "call_id")), ("content", output)])
            }
            kind => {
                let kind = if kind.is_empty() { "item_reference" } else { kind };
                losses.note(format!("an input item of type `{kind}`"));
                json!({ "role": "assistant", "content": [{ "type": kind }] })
            }
        };
        messages.push(message);
    }
    messages
}

/// Calls that the model made together, and what it said before them, are one message.
fn add_call(messages: &mut Vec<Value>, call: Value) {
    match messages.last_mut().filter(|last| last["role"] == "assistant") {
        Some(last) => match &mut last["tool_calls"] {
            Value::Array(calls) => calls.push(call),
            none => *none = vec![call].into(),
        },
        None => messages.push(json!({ "role": "assistant", "content": null, "tool_calls": [call] })),
    }
}

fn said(said: Value, losses: &mut Losses) -> Value {
    match said {
        Value::Array(parts) => content(parts.into_iter().map(|one| part(one, losses)).collect()),
        said => said,
    }
}

fn part(mut part: Value, losses: &mut Losses) -> Value {
    match kind(&part) {
        "input_text" | "output_text" | "text" => text_part(take(&mut part, "text")),
        "refusal" => text_part(take(&mut part, "refusal")),
        "input_image" if part["image_url"].is_string() => {
            let image = object([("url", take(&mut part, "image_url"))]);
            typed("image_url", with_members(image, &mut part, &["detail"]))
        }
        "input_file" if part["file_data"].is_string() => {
            typed("file", with_members(object([]), &mut part, &["filename", "file_data"]))
        }
        kind => {
            let by = ["file_id", "file_url"].into_iter().find(|member| !part[member].is_null());
            losses.note(by.map_or_else(|| format!("a part of type `{kind}`"), |member| format!("a `{member}`")));
            json!({ "type": kind })
        }
    }
}
