//! The demo's cases whose answers are JSON or tool calls, and how the simulated models answer them.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use switchproof_domain::{
    cases::CaseDraft,
    providers::chat::{ChatRequest, ToolCall},
};

const ORDERS: &str = include_str!("orders.json");
const ACTIONS: &str = include_str!("actions.json");
const NUMBER_WORDS: [&str; 6] = ["one", "two", "three", "four", "five", "six"];

#[derive(Deserialize)]
struct CaseFile {
    tag: String,
    /// Every case's request has these members.
    request: Map<String, Value>,
    /// Each is a customer's message and the answer that is expected.
    cases: Vec<(String, Value)>,
}

pub fn orders(route: &str) -> anyhow::Result<Vec<CaseDraft>> {
    drafts(ORDERS, route)
}

pub fn actions(route: &str) -> anyhow::Result<Vec<CaseDraft>> {
    drafts(ACTIONS, route)
}

fn drafts(file: &str, route: &str) -> anyhow::Result<Vec<CaseDraft>> {
    let CaseFile { tag, request: members, cases } = serde_json::from_str(file)?;
    let draft = |(message, expected): (String, Value)| {
        let mut request = ChatRequest::from_prompt(&message);
        for (name, value) in &members {
            request.set(name, value.clone());
        }
        CaseDraft {
            route: route.to_owned(),
            expected: Some(expected.to_string()),
            tags: vec![tag.clone()],
            ..CaseDraft::from_request(request)
        }
    };
    Ok(cases.into_iter().map(draft).collect())
}

/// Fills in an order. Only a careful model reads numbers that are written as words, and notices a "not".
pub fn extract(response_format: &Value, message: &str, is_careful: bool) -> Value {
    let words = words(message);
    let items = response_format.pointer("/json_schema/schema/properties/item/enum").and_then(Value::as_array);
    let item_named = |word: &str| items?.iter().filter_map(Value::as_str).find(|item| word.starts_with(item));
    let count = |word: &str| {
        let spelt = (1..).zip(NUMBER_WORDS).find(|(_, spelt)| is_careful && *spelt == word);
        word.parse::<u32>().ok().or(spelt.map(|(count, _)| count))
    };
    let pairs = || words.iter().tuple_windows::<(_, _)>();
    let ordered = pairs().find_map(|(before, word)| Some((item_named(word)?, count(before).unwrap_or(1))));
    let (item, quantity) = ordered.unzip();
    let is_urgent = pairs().any(|(before, word)| word == "urgent" && !(is_careful && before == "not"));
    json!({ "order": order_numbers(&words).next(), "item": item, "quantity": quantity, "urgent": is_urgent })
}

/// Calls each tool whose verb a sentence holds, for each order that it names. Only a careful model heeds a "not".
pub fn call_tools(tools: &Value, message: &str, is_careful: bool) -> Vec<ToolCall> {
    let names =
        tools.as_array().into_iter().flatten().filter_map(|tool| tool["function"]["name"].as_str()).collect_vec();
    let mut calls = Vec::new();
    for sentence in message.split(['.', '?']).map(words) {
        let holds = |wanted: &str| sentence.iter().any(|word| word == wanted);
        if is_careful && holds("not") {
            continue;
        }
        for name in names.iter().filter(|name| name.split('_').next().is_some_and(holds)) {
            let call = |order| ToolCall { name: (*name).to_owned(), arguments: json!({ "order": order }).to_string() };
            calls.extend(order_numbers(&sentence).map(call));
        }
    }
    // Real models differ in the order of parallel calls too, which is no fault.
    if !is_careful {
        calls.reverse();
    }
    calls
}

fn words(text: &str) -> Vec<String> {
    text.split(|char: char| !char.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn order_numbers(words: &[String]) -> impl Iterator<Item = u32> {
    words.iter().filter(|word| word.len() == 4).filter_map(|word| word.parse().ok())
}
