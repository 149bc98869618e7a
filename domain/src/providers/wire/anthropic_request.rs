//! A Chat Completions request, retold as Anthropic Messages. What has no counterpart is refused by name.

use serde_json::{Map, Value, json};

use super::is_default;
use crate::{
    providers::{
        chat::ChatRequest,
        connection::{DEFAULT_OUTPUT_LIMIT, Dialect},
    },
    refusal::Refusal,
    require,
};

fn cannot_carry(what: &str) -> Refusal {
    super::cannot_carry(Dialect::Anthropic, what)
}

pub(super) fn translate(request: ChatRequest) -> Result<Map<String, Value>, Refusal> {
    let mut body = Map::new();
    // Messages requires a limit, which a live request need not set.
    body.insert("max_tokens".into(), request.output_limit().unwrap_or(DEFAULT_OUTPUT_LIMIT).into());
    let (system, messages) = conversation(request.messages())?;
    body.extend((!system.is_empty()).then(|| ("system".into(), system.into())));
    body.insert("messages".into(), messages.into());
    body.extend(tool_choice(&request)?.map(|choice| ("tool_choice".into(), choice)));

    let mut output_config = Map::new();
    for (member, value) in request.into_members() {
        match member.as_str() {
            _ if is_default(&member, &value) => None,
            "messages" | "max_tokens" | "max_completion_tokens" | "tool_choice" | "parallel_tool_calls" => None,
            // Its streams always report usage.
            "stream_options" => None,
            "temperature" if value.as_f64() > Some(1.0) => return Err(cannot_carry("a `temperature` above 1")),
            "service_tier" if value != "standard_only" => return Err(cannot_carry("that `service_tier`")),
            "model" | "stream" | "temperature" | "top_p" | "top_k" | "thinking" | "cache_control" | "service_tier"
            | "speed" | "inference_geo" => body.insert(member, value),
            "stop" => body.insert("stop_sequences".into(), if value.is_array() { value } else { json!([value]) }),
            "user" | "safety_identifier" => body.insert("metadata".into(), json!({ "user_id": value })),
            "tools" if value.is_array() => body.insert(member, items(&value).map(tool).collect::<Result<_, _>>()?),
            "reasoning_effort" if value != "none" && value != "minimal" => output_config.insert("effort".into(), value),
            "response_format" => match value["type"].as_str() {
                Some("text") => None,
                Some("json_schema") => {
                    let format = json!({ "type": "json_schema", "schema": value["json_schema"]["schema"] });
                    output_config.insert("format".into(), format)
                }
                _ => return Err(cannot_carry("a `response_format` without a JSON schema")),
            },
            _ => return Err(cannot_carry(&format!("`{member}`"))),
        };
    }
    body.extend((!output_config.is_empty()).then(|| ("output_config".into(), output_config.into())));
    Ok(body)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// System text is gathered at the top, and neighbouring turns of one role are joined, as Messages wants them.
fn conversation(messages: &[Value]) -> Result<(Vec<Value>, Vec<Value>), Refusal> {
    let mut system = Vec::new();
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in messages {
        let role = message["role"].as_str().unwrap_or_default();
        for member in ["name", "audio", "function_call"] {
            // A tool result's name only repeats its call's.
            require!(message[member].is_null() || role == "tool", cannot_carry(&format!("a message's `{member}`")));
        }
        let mut blocks = blocks(&message["content"])?;
        let role = match role {
            "system" | "developer" => {
                system.extend(blocks);
                continue;
            }
            "user" => role,
            "assistant" => {
                blocks.extend(text_block(&message["refusal"]));
                blocks.extend(items(&message["tool_calls"]).map(tool_use).collect::<Result<Vec<_>, _>>()?);
                role
            }
            "tool" => {
                let call = &message["tool_call_id"];
                blocks = vec![json!({ "type": "tool_result", "tool_use_id": call, "content": blocks })];
                "user"
            }
            _ => return Err(cannot_carry(&format!("the role `{role}`"))),
        };
        match turns.last_mut() {
            Some((last_role, last_blocks)) if *last_role == role => last_blocks.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push((role, blocks)),
        }
    }
    require!(!turns.is_empty(), cannot_carry("a conversation with nothing but system text"));
    Ok((system, turns.into_iter().map(|(role, content)| json!({ "role": role, "content": content })).collect()))
}

fn blocks(content: &Value) -> Result<Vec<Value>, Refusal> {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| block(part).transpose()).collect(),
        Value::String(_) | Value::Null => Ok(Vec::from_iter(text_block(content))),
        _ => Err(cannot_carry("`content` that is neither text nor a list of parts")),
    }
}

/// Messages rejects an empty text block.
fn text_block(text: &Value) -> Option<Value> {
    text.as_str().filter(|text| !text.is_empty()).map(|text| json!({ "type": "text", "text": text }))
}

fn block(part: &Value) -> Result<Option<Value>, Refusal> {
    let block = match part["type"].as_str().unwrap_or_default() {
        kind @ ("text" | "refusal") => text_block(&part[kind]),
        "image_url" => {
            require!(part["image_url"]["detail"] != "low", cannot_carry("an image's `detail: low`"));
            Some(json!({ "type": "image", "source": source(&part["image_url"]["url"])? }))
        }
        "file" => Some(json!({ "type": "document", "source": source(&part["file"]["file_data"])? })),
        kind => return Err(cannot_carry(&format!("a `{kind}` content part"))),
    };
    Ok(block.map(|block| copy_members(block, part, &["cache_control"])))
}

fn source(url: &Value) -> Result<Value, Refusal> {
    let url = url.as_str().ok_or_else(|| cannot_carry("an image or file that has neither a URL nor data"))?;
    let Some(inline) = url.strip_prefix("data:") else { return Ok(json!({ "type": "url", "url": url })) };
    let (media_type, data) = inline.split_once(";base64,").ok_or_else(|| cannot_carry("a data URL not in base64"))?;
    Ok(json!({ "type": "base64", "media_type": media_type, "data": data }))
}

fn tool(tool: &Value) -> Result<Value, Refusal> {
    require!(tool["type"] == "function", cannot_carry(&format!("a tool of type {}", tool["type"])));
    let function = &tool["function"];
    let schema = match &function["parameters"] {
        Value::Null => &json!({ "type": "object", "properties": {} }),
        schema => schema,
    };
    Ok(copy_members(json!({ "input_schema": schema }), function, &["name", "description", "strict"]))
}

fn tool_use(call: &Value) -> Result<Value, Refusal> {
    let function = &call["function"];
    let input = match function["arguments"].as_str() {
        Some("") => Some(Map::new()),
        arguments => arguments.and_then(|arguments| serde_json::from_str(arguments).ok()),
    };
    let input = input.ok_or_else(|| cannot_carry("a tool call whose arguments are not a JSON object"))?;
    Ok(json!({ "type": "tool_use", "id": call["id"], "name": function["name"], "input": input }))
}

fn tool_choice(request: &ChatRequest) -> Result<Option<Value>, Refusal> {
    let one_at_a_time = request.get("parallel_tool_calls").is_some_and(|parallel| parallel == false);
    let mut choice = match request.get("tool_choice") {
        Some(choice) if choice == "none" => return Ok(Some(json!({ "type": "none" }))),
        Some(choice) if choice == "required" => json!({ "type": "any" }),
        Some(choice) if choice["type"] == "function" => json!({ "type": "tool", "name": choice["function"]["name"] }),
        Some(choice) if choice != "auto" => return Err(cannot_carry("that `tool_choice`")),
        _ if one_at_a_time && request.get("tools").is_some() => json!({ "type": "auto" }),
        _ => return Ok(None),
    };
    if one_at_a_time {
        choice["disable_parallel_tool_use"] = true.into();
    }
    Ok(Some(choice))
}

/// Copies those of these members that are set.
fn copy_members(mut target: Value, from: &Value, members: &[&str]) -> Value {
    for member in members.iter().filter(|member| !from[member].is_null()) {
        target[member] = from[member].clone();
    }
    target
}
