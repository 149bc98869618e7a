//! What hosted providers document that they refuse. It is written apart from the product's own table of rules.

use serde_json::{Value, json};

use crate::support::{Answer, Sent};

/// Returns the error with which the provider would answer, if any.
pub fn refusal(dialect: &str, sent: &Sent) -> Option<Answer> {
    let (status, message) = match dialect {
        "openai" => openai(sent),
        "anthropic" => anthropic(sent),
        "gemini" => gemini(&sent.body),
        "mistral" => first_of(&sent.body, &["user", "seed", "store", "max_completion_tokens"])
            .map(|member| (422, format!("Extra inputs are not permitted: {member}"))),
        "openrouter" => first_of(&sent.body, &["max_completion_tokens"])
            .filter(|_| sent.body["provider"]["require_parameters"] == true)
            .map(|_| (404, "No endpoints found that can handle the requested parameters.".to_owned())),
        _ => None,
    }?;
    Some(Answer::raw(status, json!({"error": {"type": "invalid_request_error", "message": message}})))
}

fn first_of(body: &Value, members: &[&'static str]) -> Option<&'static str> {
    members.iter().copied().find(|member| body.get(member).is_some())
}

fn unsupported(member: &str) -> (u16, String) {
    (400, format!("Unsupported parameter: '{member}' is not supported with this model."))
}

fn openai(sent: &Sent) -> Option<(u16, String)> {
    const TOKENS_THOUGHT: u64 = 100;
    let body = &sent.body;
    if !["gpt-6-luna", "gpt-6-sol", "gpt-6.1-sol"].contains(&sent.model()) {
        return Some((404, format!("The model `{}` has been shut down or does not exist.", sent.model())));
    }
    let reasons = body["reasoning_effort"] != "none";
    let refused: &[_] = match (reasons, sent.model()) {
        (true, _) => &["max_tokens", "temperature", "top_p", "logprobs", "tools"],
        (false, "gpt-6.1-sol") => &["reasoning_effort"],
        (false, _) => &["max_tokens"],
    };
    let runs_out = reasons && body["max_completion_tokens"].as_u64().is_some_and(|limit| limit < TOKENS_THOUGHT);
    let unfinished = "Could not finish the message because max_tokens or model output limit was reached.";
    first_of(body, refused).map(unsupported).or_else(|| runs_out.then(|| (400, unfinished.to_owned())))
}

fn anthropic(sent: &Sent) -> Option<(u16, String)> {
    let body = &sent.body;
    if !["claude-haiku-5-5", "claude-sonnet-5-5"].contains(&sent.model()) {
        return Some((404, format!("model: {}", sent.model())));
    }
    let forces_a_tool = matches!(body["tool_choice"]["type"].as_str(), Some("any" | "tool"));
    let forced = (forces_a_tool && sent.model() == "claude-sonnet-5-5").then_some("tool_choice");
    let schema = &body["output_config"]["format"]["schema"];
    let is_open = schema["type"] == "object" && schema["additionalProperties"] != false;
    let keyword = ["minimum", "maxLength", "oneOf"].into_iter().find(|word| schema.to_string().contains(word));
    let in_schema = keyword.or(is_open.then_some("additionalProperties"));
    first_of(body, &["temperature", "top_p", "top_k", "seed"]).or(forced).or(in_schema).map(unsupported)
}

fn gemini(body: &Value) -> Option<(u16, String)> {
    let mut first_calls = body["messages"].as_array()?.iter().filter_map(|message| message["tool_calls"].get(0));
    if first_calls.any(|call| !call["extra_content"]["google"]["thought_signature"].is_string()) {
        return Some((400, "Function call is missing a thought_signature in functionCall parts.".to_owned()));
    }
    let unknown = first_of(body, &["seed", "frequency_penalty", "presence_penalty"])?;
    Some((400, format!("Invalid JSON payload received. Unknown name \"{unknown}\": Cannot find field.")))
}
