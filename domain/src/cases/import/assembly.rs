//! Makes one request of turns and settings that were kept apart. Tracing tools respell some of them and not others.

use serde_json::{Map, Value, json};

use crate::providers::{
    chat::ChatRequest,
    wire::{self, Format},
};

/// Takes turns that have been respelled. `replied_in` is the format of the reply, where a log shows that.
pub(super) fn request(
    turns: Vec<Value>,
    mut settings: Map<String, Value>,
    replied_in: Option<Format>,
) -> Option<ChatRequest> {
    let format = format_of_turns(&turns)
        .or(replied_in.filter(|format| *format != Format::ChatCompletions))
        .or_else(|| format_of_settings(&settings))
        .unwrap_or(Format::ChatCompletions);
    if turns.iter().any(|turn| !turn["role"].is_string() && !turn["type"].is_string()) {
        return None;
    }
    if let Some(Value::Array(tools)) = settings.get_mut("tools") {
        tools.iter_mut().for_each(|tool| fit_tool(tool, format == Format::Responses));
    }
    if let Some(limit) = settings.shift_remove("max_output_tokens") {
        settings.insert(format.output_limit_members()[0].to_owned(), limit);
    }
    let (own, foreign): (Vec<_>, Vec<_>) =
        settings.into_iter().partition(|(name, value)| spelling(name, value).is_none_or(|spelt| spelt == format));
    let mut request = ChatRequest::new(format, conversation(format, turns).chain(own).collect()).ok()?;
    for &from in Format::ALL {
        let spelt: Map<_, _> =
            foreign.iter().filter(|(name, value)| spelling(name, value) == Some(from)).cloned().collect();
        if spelt.is_empty() {
            continue;
        }
        match wire::with_members_of(request.clone(), from, spelt.clone()) {
            Some(whole) => request = whole,
            // Preflight or the provider then names it, where leaving it out would change the request in silence.
            None => spelt.into_iter().for_each(|(name, value)| request.set(&name, value)),
        }
    }
    Some(request)
}

/// Returns the members that hold the turns. Tools list Anthropic's system prompt among them, first or last.
fn conversation(format: Format, mut turns: Vec<Value>) -> impl Iterator<Item = (String, Value)> {
    let prompts = turns.extract_if(.., |turn| format == Format::Messages && turn["role"] == "system");
    let mut prompts: Vec<_> = prompts.map(|mut turn| turn["content"].take()).collect();
    let blocks = |prompt| match prompt {
        Value::Array(blocks) => blocks,
        text => vec![json!({ "type": "text", "text": text })],
    };
    let system = if prompts.len() > 1 { Some(prompts.into_iter().flat_map(blocks).collect()) } else { prompts.pop() };
    let system = system.map(|system| ("system".to_owned(), system));
    system.into_iter().chain([(format.conversation_member().to_owned(), turns.into())])
}

/// Returns `None` for turns of plain text, which every format spells alike.
pub(super) fn format_of_turns(turns: &[Value]) -> Option<Format> {
    let of_part = |part: &Value| match part["type"].as_str()? {
        "input_text" | "input_image" | "input_file" | "output_text" => Some(Format::Responses),
        "image_url" | "input_audio" | "file" => Some(Format::ChatCompletions),
        _ => Format::is_messages_block(part).then_some(Format::Messages),
    };
    let of_turn = |turn: &Value| match turn["role"].as_str() {
        None => Some(Format::Responses),
        Some("tool" | "function") => Some(Format::ChatCompletions),
        _ if turn["tool_calls"].is_array() => Some(Format::ChatCompletions),
        _ => turn["content"].as_array()?.iter().find_map(of_part),
    };
    turns.iter().find_map(of_turn)
}

/// Tools write some settings as Chat Completions does whatever was sent, so of its spellings only its tools tell.
fn format_of_settings(settings: &Map<String, Value>) -> Option<Format> {
    let of_tools = settings.get("tools").and_then(|tools| spelling("tools", tools));
    let mut others = settings.iter().filter_map(|(name, value)| spelling(name, value));
    of_tools.or_else(|| others.find(|format| *format != Format::ChatCompletions))
}

/// Returns the one format that spells a setting like this.
fn spelling(name: &str, value: &Value) -> Option<Format> {
    match name {
        "text" | "reasoning" => Some(Format::Responses),
        "stop_sequences" | "thinking" | "output_config" => Some(Format::Messages),
        "tools" if value[0]["input_schema"].is_object() => Some(Format::Messages),
        "tool_choice" if matches!(value["type"].as_str(), Some("auto" | "any" | "tool")) => Some(Format::Messages),
        "tools" if value[0]["function"].is_object() => Some(Format::ChatCompletions),
        "tool_choice" if value.is_string() || value["function"].is_object() => Some(Format::ChatCompletions),
        "reasoning_effort" | "response_format" | "stop" => Some(Format::ChatCompletions),
        _ => None,
    }
}

/// A function may be nested, as Chat Completions has it, or flat.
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
