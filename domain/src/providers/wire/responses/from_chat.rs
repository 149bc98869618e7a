//! A Chat Completions request, retold as Responses. What has no counterpart is refused by name.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::providers::{
    chat::{CallParts, ChatRequest},
    wire::{
        is_default, openai,
        pivot::{Uncarried, into_items, kind, merge_inside, object, set_inside, take, take_role, text, with_members},
    },
};

pub(in crate::providers::wire) fn from_chat(mut request: ChatRequest) -> Result<Map<String, Value>, Uncarried> {
    let mut body = Map::new();
    body.insert("input".into(), input(request.remove("messages").unwrap_or_default())?.into());
    body.extend(request.output_limit().map(|tokens| ("max_output_tokens".into(), tokens.into())));
    // Responses keeps every exchange unless it is told not to, which the caller's format does not.
    body.insert("store".into(), false.into());
    write_parameters(&mut body, request.into_members())?;
    Ok(body)
}

/// Writes members of Chat Completions into a Responses body.
pub(in crate::providers::wire) fn write_parameters(
    body: &mut Map<String, Value>,
    parameters: Map<String, Value>,
) -> Result<(), Uncarried> {
    for (member, value) in parameters.into_iter().filter(|(_, value)| !value.is_null()) {
        match member.as_str() {
            // Its streams always report usage.
            "max_tokens" | "max_completion_tokens" | "stream_options" => {}
            "model"
            | "stream"
            | "temperature"
            | "top_p"
            | "parallel_tool_calls"
            | "store"
            | "metadata"
            | "user"
            | "safety_identifier"
            | "service_tier"
            | "moderation"
            | "prompt_cache_key"
            | "prompt_cache_retention"
            | "prompt_cache_options"
            | "include"
            | "truncation" => drop(body.insert(member, value)),
            "reasoning" | "text" => merge_inside(body, &member, value),
            "reasoning_effort" => set_inside(body, "reasoning", "effort", value),
            "verbosity" => set_inside(body, "text", "verbosity", value),
            "response_format" => set_inside(body, "text", "format", unwrapped(value)),
            "tools" if value.is_array() => drop(body.insert(member, into_items(value).map(tool).collect())),
            "tool_choice" => drop(body.insert(member, tool_choice(value))),
            _ if is_default(&member, &value) => {}
            _ => return Err(Uncarried::member(&member)),
        }
    }
    Ok(())
}

/// Chat Completions wraps what a thing holds under the name of its type, and Responses puts it beside the type.
fn unwrapped(mut wrapped: Value) -> Value {
    let name = kind(&wrapped).to_owned();
    if let Some(outer) = wrapped.as_object_mut()
        && let Some(Value::Object(inner)) = outer.shift_remove(&name)
    {
        outer.extend(inner);
    }
    wrapped
}

fn tool(tool: Value) -> Value {
    let mut tool = unwrapped(tool);
    if tool["type"] == "function" {
        // Left out, `strict` is off in Chat Completions and on in Responses.
        tool["strict"] = (tool["strict"] == true).into();
        if tool["parameters"].is_null() {
            tool["parameters"] = json!({ "type": "object", "properties": {} });
        }
    } else if let Some(format) = tool.get_mut("format") {
        *format = unwrapped(format.take());
    }
    tool
}

fn tool_choice(choice: Value) -> Value {
    let mut choice = unwrapped(choice);
    if let Some(allowed) = choice.get_mut("tools") {
        *allowed = into_items(allowed.take()).map(unwrapped).collect();
    }
    choice
}

fn input(messages: Value) -> Result<Vec<Value>, Uncarried> {
    let mut input = Vec::new();
    // A result does not say which kind of tool it is from.
    let mut custom_calls = HashSet::new();
    for mut message in into_items(messages) {
        let role = take_role(&mut message)?;
        match text(&role) {
            "system" | "developer" | "user" => {
                input.push(object([("role", role), ("content", content(take(&mut message, "content"))?)]));
            }
            "assistant" => {
                let said = openai::content_text(&message) + text(&message["refusal"]);
                // OpenAI lets the type be left out, but llama.cpp does not.
                let item =
                    |said: String| object([("type", "message".into()), ("role", role), ("content", said.into())]);
                input.extend((!said.is_empty()).then(|| item(said)));
                for call in CallParts::in_message(&message) {
                    custom_calls.extend(call.is_custom.then(|| call.id.clone()));
                    let arguments = openai::arguments_text(call.arguments);
                    input.push(super::call_item(call.id.clone(), text(call.name), &arguments, call.is_custom));
                }
            }
            "tool" => {
                let (call, output) = (take(&mut message, "tool_call_id"), content(take(&mut message, "content"))?);
                let kind =
                    if custom_calls.contains(&call) { "custom_tool_call_output" } else { "function_call_output" };
                input.push(object([("type", kind.into()), ("call_id", call), ("output", output)]));
            }
            role => return Err(Uncarried(format!("the role `{role}`"))),
        }
    }
    Ok(input)
}

fn content(content: Value) -> Result<Value, Uncarried> {
    match content {
        Value::Array(parts) => parts.into_iter().map(part).collect(),
        Value::String(_) => Ok(content),
        Value::Null => Ok("".into()),
        _ => Err(Uncarried::new("`content` that is neither text nor a list of parts")),
    }
}

fn part(mut part: Value) -> Result<Value, Uncarried> {
    let retold = match kind(&part) {
        "text" => object([("type", "input_text".into()), ("text", take(&mut part, "text"))]),
        "image_url" => {
            let mut image = take(&mut part, "image_url");
            let url = take(&mut image, "url");
            let retold = object([("type", "input_image".into()), ("image_url", url), ("detail", "auto".into())]);
            with_members(retold, &mut image, &["detail"])
        }
        "file" => {
            let members = ["filename", "file_data", "file_id"];
            with_members(json!({ "type": "input_file" }), &mut take(&mut part, "file"), &members)
        }
        kind => return Err(Uncarried(format!("a `{kind}` content part"))),
    };
    Ok(with_members(retold, &mut part, &["prompt_cache_breakpoint"]))
}
