//! Anthropic's Messages.

use serde_json::{Value, json};

use super::{Said, Sent, Verdict, is_among, items, rule, takes_only};

const MEMBERS: &str = "model messages max_tokens system tools tool_choice thinking output_config stream stop_sequences \
    metadata service_tier temperature top_p top_k cache_control container inference_geo speed";
const BLOCKS: &str = "text image document tool_use tool_result thinking redacted_thinking";

pub fn check(sent: &Sent) -> Verdict {
    let body = &sent.body;
    takes_only(body, MEMBERS)?;
    let samples = ["temperature", "top_p", "top_k"].iter().any(|member| body.get(member).is_some());
    match sent.header("anthropic-version") {
        "2023-06-01" => {}
        "2026-10-21" => rule(!samples, "this version takes no sampling parameters")?,
        _ => return Err("unknown anthropic-version".to_owned()),
    }
    rule(body["model"].is_string() && body["max_tokens"].is_u64(), "it needs a model and max_tokens")?;
    rule(!items(&body["messages"]).is_empty(), "it needs messages")?;
    let mut open_calls: Vec<&Value> = Vec::new();
    for message in items(&body["messages"]) {
        takes_only(message, "role content")?;
        rule(is_among(&message["role"], "user assistant"), "unknown role")?;
        let blocks = items(&message["content"]);
        rule(
            blocks.iter().all(|block| is_among(&block["type"], BLOCKS) && block["text"] != ""),
            "unknown or empty block",
        )?;
        let of_type = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
        let answered: Vec<_> = of_type("tool_result").map(|result| &result["tool_use_id"]).collect();
        let are_paired = answered.len() == open_calls.len() && answered.iter().all(|id| open_calls.contains(id));
        rule(are_paired, "each tool_use needs its tool_result in the next message")?;
        rule(of_type("tool_use").all(|call| is_id(&call["id"]) && call["input"].is_object()), "a malformed tool_use")?;
        open_calls = of_type("tool_use").map(|call| &call["id"]).collect();
    }
    let is_whole =
        |tool: &Value| tool["name"].is_string() && (tool["type"].is_string() || tool["input_schema"].is_object());
    rule(items(&body["tools"]).iter().all(is_whole), "a tool needs a name and an input_schema")
}

fn is_id(id: &Value) -> bool {
    id.as_str().is_some_and(|id| id.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter)))
}

pub fn message(said: &Said, model: &str) -> Value {
    let (block, stop) = match &said.tool_call {
        None => (json!({"type": "text", "text": said.text}), "end_turn"),
        Some((name, input)) => (json!({"type": "tool_use", "id": "toolu_1", "name": name, "input": input}), "tool_use"),
    };
    let usage = said.usage.map(|(input, output)| json!({"input_tokens": input, "output_tokens": output}));
    json!({
        "id": "mock", "type": "message", "role": "assistant", "model": model,
        "content": [block], "stop_reason": stop, "usage": usage,
    })
}

pub fn events(said: &Said, model: &str) -> Vec<Value> {
    let mut message = message(said, model);
    let (stop, mut block) = (message["stop_reason"].take(), message["content"][0].take());
    message["content"] = json!([]);
    let deltas: Vec<_> = if let Some((_, input)) = &said.tool_call {
        block["input"] = json!({});
        vec![json!({"type": "input_json_delta", "partial_json": input.to_string()})]
    } else {
        block["text"] = json!("");
        said.words().map(|word| json!({"type": "text_delta", "text": word})).collect()
    };
    let usage = said.usage.map(|(_, output)| json!({"output_tokens": output}));
    let mut events = vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
    ];
    events.extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": 0, "delta": delta})));
    events.extend([
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]);
    events
}
