//! An Anthropic Messages request, retold as Chat Completions.

use serde_json::{Map, Value, json};

use super::schema::suits_strict_mode;
use crate::providers::{
    chat::ChatRequest,
    wire::{
        Format, is_default,
        pivot::{Losses, content, into_items, items, kind, object, take, text, text_part, typed, with_members},
    },
};

/// OpenAI refuses a longer id of an end user.
const LONGEST_USER: usize = 64;

pub(in crate::providers::wire) fn to_chat(mut members: Map<String, Value>, losses: &mut Losses) -> ChatRequest {
    let mut messages = Vec::new();
    if let Some(system) = members.shift_remove("system") {
        add_turn(&mut messages, "system".into(), system, losses);
    }
    for mut turn in into_items(members.shift_remove("messages").unwrap_or_default()) {
        add_turn(&mut messages, take(&mut turn, "role"), take(&mut turn, "content"), losses);
    }
    // Anthropic continues such a turn, where the others would answer it.
    if messages.last().is_some_and(|last| last["role"] == "assistant") {
        losses.note("a last `assistant` turn for the model to continue");
    }
    let mut chat = ChatRequest::unchecked(Format::ChatCompletions, Map::new());
    chat.set("messages", messages);
    for (member, value) in members {
        if !is_default(&member, &value) {
            write_parameter(&mut chat, &member, value, losses);
        }
    }
    chat
}

fn write_parameter(chat: &mut ChatRequest, member: &str, mut value: Value, losses: &mut Losses) {
    match member {
        "max_tokens" | "max_completion_tokens" | "cache_control" => {}
        "service_tier" if value == "standard_only" => {}
        "inference_geo" if value == "global" => {}
        // Earlier thinking is left out anyway.
        "context_management" if items(&value["edits"]).all(|edit| kind(edit).starts_with("clear_thinking")) => {}
        "model" | "stream" | "temperature" | "top_p" => chat.set(member, value),
        "stop_sequences" if items(&value).len() == 0 => {}
        "stop_sequences" => chat.set("stop", value),
        "metadata" if (1..=LONGEST_USER).contains(&text(&value["user_id"]).len()) => {
            chat.set("user", take(&mut value, "user_id"));
        }
        "metadata" => {}
        "tools" if value.is_array() => {
            let tools: Vec<_> = into_items(value).filter_map(|offered| tool(offered, losses)).collect();
            if !tools.is_empty() {
                chat.set(member, tools);
            }
        }
        "tool_choice" => write_tool_choice(chat, value, losses),
        "thinking" => {
            if let Some(effort) = effort(&value).filter(|_| chat.get("reasoning_effort").is_none()) {
                chat.set("reasoning_effort", effort);
            }
        }
        "output_config" => write_output_config(chat, value, losses),
        _ => losses.note(format!("`{member}`")),
    }
}

/// Adaptive thinking leaves the effort to the model, as leaving it out does elsewhere.
fn effort(thinking: &Value) -> Option<&'static str> {
    if thinking["type"] == "disabled" {
        return Some("none");
    }
    Some(match thinking["budget_tokens"].as_u64()? {
        ..4096 => "low",
        4096..16384 => "medium",
        _ => "high",
    })
}

fn write_output_config(chat: &mut ChatRequest, mut config: Value, losses: &mut Losses) {
    if config["effort"].is_string() {
        chat.set("reasoning_effort", take(&mut config, "effort"));
    }
    if config["format"]["type"] == "json_schema" {
        let schema = take(&mut take(&mut config, "format"), "schema");
        let strict = suits_strict_mode(&schema);
        let named = object([("name", "reply".into()), ("schema", schema), ("strict", strict.into())]);
        chat.set("response_format", typed("json_schema", named));
    }
    losses.note_rest("`output_config` with", &config, &[]);
}

fn write_tool_choice(chat: &mut ChatRequest, choice: Value, losses: &mut Losses) {
    match kind(&choice) {
        "auto" => {}
        "any" => chat.set("tool_choice", "required"),
        "none" => chat.set("tool_choice", "none"),
        "tool" => chat.set("tool_choice", typed("function", json!({ "name": choice["name"] }))),
        _ => losses.note("that `tool_choice`"),
    }
    if choice["disable_parallel_tool_use"] == true {
        chat.set("parallel_tool_calls", false);
    }
}

fn tool(mut tool: Value, losses: &mut Losses) -> Option<Value> {
    if !matches!(kind(&tool), "" | "custom") {
        losses.note(format!("the built-in tool `{}`", kind(&tool)));
        return None;
    }
    let mut function = with_members(object([]), &mut tool, &["name", "description"]);
    function["parameters"] = take(&mut tool, "input_schema");
    if take(&mut tool, "strict") == true {
        function["strict"] = suits_strict_mode(&function["parameters"]).into();
    }
    losses.note_rest("a tool's", &tool, &["type", "cache_control", "eager_input_streaming"]);
    Some(typed("function", function))
}

/// A turn's tool results become messages of their own, ahead of whatever else it says.
fn add_turn(messages: &mut Vec<Value>, role: Value, said: Value, losses: &mut Losses) {
    let (mut parts, mut calls) = (Vec::new(), Vec::new());
    for block in blocks(said) {
        match kind(&block) {
            // Only the model that wrote them can read them.
            "thinking" | "redacted_thinking" => {}
            "tool_use" => calls.push(super::tool_call(&block)),
            "tool_result" => messages.push(tool_result(block, losses)),
            _ => parts.push(part(block, losses)),
        }
    }
    if !(parts.is_empty() && calls.is_empty()) {
        let mut message = object([("role", role)]);
        message["content"] = if parts.is_empty() { Value::Null } else { content(parts) };
        if !calls.is_empty() {
            message["tool_calls"] = calls.into();
        }
        messages.push(message);
    }
}

fn blocks(said: Value) -> Vec<Value> {
    match said {
        Value::Array(blocks) => blocks,
        Value::Null => Vec::new(),
        said => vec![text_part(said)],
    }
}

fn tool_result(mut block: Value, losses: &mut Losses) -> Value {
    // The other formats have no mark for a failed call.
    let failed = (block["is_error"] == true).then(|| text_part("The tool failed.".into()));
    let parts = blocks(take(&mut block, "content")).into_iter().map(|block| part(block, losses));
    let said = content(failed.into_iter().chain(parts).collect());
    object([("role", "tool".into()), ("tool_call_id", take(&mut block, "tool_use_id")), ("content", said)])
}

fn part(mut block: Value, losses: &mut Losses) -> Value {
    if block["citations"]["enabled"] == true {
        losses.note("a document's `citations`");
    }
    let mut source = take(&mut block, "source");
    let inline = |source: &Value| format!("data:{};base64,{}", text(&source["media_type"]), text(&source["data"]));
    match (kind(&block), kind(&source)) {
        ("text", _) => text_part(take(&mut block, "text")),
        ("image", "base64") => typed("image_url", object([("url", inline(&source).into())])),
        ("image", "url") => typed("image_url", object([("url", take(&mut source, "url"))])),
        ("document", "text") => {
            let said = [&block["title"], &block["context"], &source["data"]].into_iter().filter_map(Value::as_str);
            text_part(said.collect::<Vec<_>>().join("\n\n").into())
        }
        ("document", "base64") => {
            let name = block["title"].as_str().unwrap_or("document.pdf");
            typed("file", object([("filename", name.into()), ("file_data", inline(&source).into())]))
        }
        (kind, from) => {
            let from = if from.is_empty() { String::new() } else { format!(" from a `{from}` source") };
            losses.note(format!("a block of type `{kind}`{from}"));
            json!({ "type": kind })
        }
    }
}
