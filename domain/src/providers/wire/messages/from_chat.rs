//! A Chat Completions request, retold as Anthropic Messages. What has no counterpart is refused by name.

use serde_json::{Map, Value, json};

use super::schema::fit_for_anthropic;
use crate::providers::{
    chat::ChatRequest,
    connection::DEFAULT_OUTPUT_LIMIT,
    wire::{
        is_default,
        pivot::{
            Uncarried, into_items, kind, merge_inside, object, set_inside, take, take_role, text, text_part,
            with_members,
        },
    },
};

pub(in crate::providers::wire) fn from_chat(mut request: ChatRequest) -> Result<Map<String, Value>, Uncarried> {
    let mut body = Map::new();
    // Messages requires a limit, which a live request need not set.
    body.insert("max_tokens".into(), request.output_limit().unwrap_or(DEFAULT_OUTPUT_LIMIT).into());
    let (system, messages) = conversation(request.remove("messages").unwrap_or_default())?;
    body.extend((!system.is_empty()).then(|| ("system".into(), system.into())));
    body.insert("messages".into(), messages.into());
    write_parameters(&mut body, request.into_members())?;
    Ok(body)
}

/// Writes members of Chat Completions into a Messages body.
pub(in crate::providers::wire) fn write_parameters(
    body: &mut Map<String, Value>,
    parameters: Map<String, Value>,
) -> Result<(), Uncarried> {
    for (member, value) in parameters {
        if !is_default(&member, &value) {
            write_parameter(body, member, value)?;
        }
    }
    let has_tools = body.contains_key("tools");
    if let Some(Value::Object(choice)) = body.get_mut("tool_choice") {
        let chosen = choice.entry("type").or_insert("auto".into());
        if chosen == "none" {
            choice.shift_remove("disable_parallel_tool_use");
        } else if chosen == "auto" && !has_tools {
            body.shift_remove("tool_choice");
        }
    }
    Ok(())
}

fn write_parameter(body: &mut Map<String, Value>, member: String, mut value: Value) -> Result<(), Uncarried> {
    match member.as_str() {
        // Its streams always report usage.
        "max_tokens" | "max_completion_tokens" | "stream_options" => {}
        // These steer OpenAI's cache and label its logs, and change no answer.
        "prompt_cache_key" | "prompt_cache_retention" | "prompt_cache_options" | "metadata" => {}
        "temperature" if value.as_f64() > Some(1.0) => return Err(Uncarried::new("a `temperature` above 1")),
        "service_tier" if value != "standard_only" => return Err(Uncarried::new("that `service_tier`")),
        "model" | "stream" | "temperature" | "top_p" | "top_k" | "thinking" | "cache_control" | "service_tier"
        | "speed" | "inference_geo" | "stop_sequences" => drop(body.insert(member, value)),
        "output_config" => merge_inside(body, &member, value),
        "stop" => drop(body.insert("stop_sequences".into(), if value.is_array() { value } else { json!([value]) })),
        "user" | "safety_identifier" => set_inside(body, "metadata", "user_id", value),
        "tools" if value.is_array() => {
            drop(body.insert(member, into_items(value).map(tool).collect::<Result<_, _>>()?))
        }
        "tool_choice" => merge_inside(body, &member, tool_choice(&value)?),
        "parallel_tool_calls" => set_inside(body, "tool_choice", "disable_parallel_tool_use", true.into()),
        "reasoning_effort" if value == "none" => drop(body.insert("thinking".into(), json!({ "type": "disabled" }))),
        "reasoning_effort" if value == "minimal" => set_inside(body, "output_config", "effort", "low".into()),
        "reasoning_effort" => set_inside(body, "output_config", "effort", value),
        "response_format" if value["type"] == "text" => {}
        "response_format" if value["type"] == "json_schema" && value["json_schema"]["schema"].is_object() => {
            let mut schema = take(&mut value["json_schema"], "schema");
            fit_for_anthropic(&mut schema)?;
            set_inside(body, "output_config", "format", object([("type", "json_schema".into()), ("schema", schema)]));
        }
        "response_format" => return Err(Uncarried::new("a `response_format` without a JSON schema")),
        _ => return Err(Uncarried::member(&member)),
    }
    Ok(())
}

/// System text is gathered at the top, and neighbouring turns of one role are joined, as Messages wants them.
fn conversation(messages: Value) -> Result<(Vec<Value>, Vec<Value>), Uncarried> {
    let mut system = Vec::new();
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for mut message in into_items(messages) {
        let role = take_role(&mut message)?;
        let mut blocks = blocks(take(&mut message, "content"))?;
        let role = match text(&role) {
            "system" | "developer" => {
                system.extend(blocks);
                continue;
            }
            "user" => "user",
            "assistant" => {
                blocks.extend(text_block(take(&mut message, "refusal")));
                for call in into_items(take(&mut message, "tool_calls")) {
                    blocks.push(tool_use(&call)?);
                }
                "assistant"
            }
            "tool" => {
                let call = tool_id(&message["tool_call_id"]);
                blocks =
                    vec![object([("type", "tool_result".into()), ("tool_use_id", call), ("content", blocks.into())])];
                "user"
            }
            role => return Err(Uncarried(format!("the role `{role}`"))),
        };
        match turns.last_mut() {
            Some((last_role, last_blocks)) if *last_role == role => last_blocks.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    if turns.is_empty() {
        return Err(Uncarried::new("a conversation with nothing but system text"));
    }
    let turn = |(role, blocks): (&str, Vec<Value>)| object([("role", role.into()), ("content", blocks.into())]);
    Ok((system, turns.into_iter().map(turn).collect()))
}

fn blocks(content: Value) -> Result<Vec<Value>, Uncarried> {
    match content {
        Value::Array(parts) => parts.into_iter().filter_map(|part| block(part).transpose()).collect(),
        Value::String(_) | Value::Null => Ok(Vec::from_iter(text_block(content))),
        _ => Err(Uncarried::new("`content` that is neither text nor a list of parts")),
    }
}

/// Messages rejects an empty text block.
fn text_block(said: Value) -> Option<Value> {
    (!text(&said).is_empty()).then(|| text_part(said))
}

fn block(mut part: Value) -> Result<Option<Value>, Uncarried> {
    let sourced = |kind: &str, url| Ok(Some(object([("type", kind.into()), ("source", source(url)?)])));
    let block = match kind(&part) {
        "text" => text_block(take(&mut part, "text")),
        "refusal" => text_block(take(&mut part, "refusal")),
        "image_url" if part["image_url"]["detail"] == "low" => return Err(Uncarried::new("an image's `detail: low`")),
        "image_url" => sourced("image", &part["image_url"]["url"])?,
        "file" => sourced("document", &part["file"]["file_data"])?,
        kind => return Err(Uncarried(format!("a `{kind}` content part"))),
    };
    Ok(block.map(|block| with_members(block, &mut part, &["cache_control"])))
}

fn source(url: &Value) -> Result<Value, Uncarried> {
    let url = url.as_str().ok_or_else(|| Uncarried::new("an image or file that has neither a URL nor data"))?;
    let Some(inline) = url.strip_prefix("data:") else { return Ok(json!({ "type": "url", "url": url })) };
    let (media_type, data) = inline.split_once(";base64,").ok_or_else(|| Uncarried::new("a data URL not in base64"))?;
    Ok(json!({ "type": "base64", "media_type": media_type, "data": data }))
}

fn tool(mut tool: Value) -> Result<Value, Uncarried> {
    if tool["type"] != "function" {
        return Err(Uncarried(format!("a tool of type {}", tool["type"])));
    }
    let mut function = take(&mut tool, "function");
    let mut schema = match take(&mut function, "parameters") {
        Value::Null => json!({ "type": "object", "properties": {} }),
        schema => schema,
    };
    if function["strict"] == true {
        fit_for_anthropic(&mut schema)?;
    }
    Ok(with_members(object([("input_schema", schema)]), &mut function, &["name", "description", "strict"]))
}

fn tool_use(call: &Value) -> Result<Value, Uncarried> {
    let function = &call["function"];
    let input = function["arguments"].as_str().and_then(super::tool_input);
    let input = input.ok_or_else(|| Uncarried::new("a tool call whose arguments are not a JSON object"))?;
    let (id, name) = (tool_id(&call["id"]), function["name"].clone());
    Ok(object([("type", "tool_use".into()), ("id", id), ("name", name), ("input", input)]))
}

/// Anthropic takes only letters, digits, `_` and `-`. Any other character is spelt by its number, so ids stay distinct.
fn tool_id(id: &Value) -> Value {
    let mut fitted = String::new();
    for character in text(id).chars() {
        match character {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '-' => fitted.push(character),
            other => fitted.push_str(&format!("-{:x}-", u32::from(other))),
        }
    }
    if fitted.is_empty() { "call".into() } else { fitted.into() }
}

fn tool_choice(choice: &Value) -> Result<Value, Uncarried> {
    match choice.as_str() {
        Some("none") => Ok(json!({ "type": "none" })),
        Some("required") => Ok(json!({ "type": "any" })),
        None if choice["type"] == "function" => Ok(json!({ "type": "tool", "name": choice["function"]["name"] })),
        _ => Err(Uncarried::new("that `tool_choice`")),
    }
}
