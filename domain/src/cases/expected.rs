//! A case's expected answer: text, JSON or tool calls.
//!
//! It is kept as text, and a check decides how to read it. Tool calls are kept in one spelling: a JSON list of
//! `{"name", "arguments"}` objects, in which the empty list expects no call.

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Value, value::RawValue};

use crate::{
    grading::formatting::unfenced,
    providers::chat::{Answer, ChatRequest, ToolCall},
    text::to_json,
};

const NO_CALL: &str = "[]";

/// Reads any JSON value as it was written, so that no number is rounded. A string gives its text.
pub fn deserialize<'de, D: Deserializer<'de>>(given: D) -> Result<Option<String>, D::Error> {
    let Some(written) = Option::<Box<RawValue>>::deserialize(given)? else { return Ok(None) };
    if written.get().starts_with('"') {
        return serde_json::from_str(written.get()).map_err(D::Error::custom);
    }
    Ok(Some(written.get().to_owned()))
}

/// Does the same inside a tagged enum, where serde has already parsed the value.
pub fn deserialize_parsed<'de, D: Deserializer<'de>>(given: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(given)? {
        Value::Null => None,
        Value::String(text) => Some(text),
        value => Some(value.to_string()),
    })
}

/// Says whether a text is a JSON object or list.
pub fn is_structured(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<&RawValue>(text).is_ok()
}

/// Returns what an answer that was really given makes a case expect: its tool calls, or its JSON.
///
/// Prose is no expected answer, since no other model would repeat it. Where tools were on offer, it expects no call.
pub fn from_answer(request: &ChatRequest, answer: &Answer) -> Option<String> {
    if !answer.tool_calls.is_empty() {
        return Some(write_calls(&answer.tool_calls));
    }
    let text = unfenced(&answer.text);
    if is_structured(text) {
        return Some(text.to_owned());
    }
    offered_tools(request).next().map(|_| NO_CALL.to_owned())
}

/// Rewrites tool calls that are spelled another way, such as OpenAI's. Anything else stays as it was typed.
pub(super) fn respell(request: &ChatRequest, expected: String) -> String {
    match read_other_spelling(request, &expected) {
        Some(calls) => write_calls(&calls),
        None => expected,
    }
}

fn offered_tools(request: &ChatRequest) -> impl Iterator<Item = &Value> {
    ["tools", "functions"].into_iter().filter_map(|member| request.get(member)?.as_array()).flatten()
}

/// One call or a message of calls, in any spelling.
#[derive(Deserialize)]
struct Spelling<'a> {
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(borrow, alias = "function_call")]
    function: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_calls: Option<Vec<&'a RawValue>>,
}

impl<'a> Spelling<'a> {
    fn read(json: &'a RawValue) -> Option<Self> {
        // Serde would also fill a struct from a list.
        serde_json::from_str(json.get()).ok().filter(|_| json.get().starts_with('{'))
    }
}

fn read_other_spelling(request: &ChatRequest, expected: &str) -> Option<Vec<ToolCall>> {
    let whole: &RawValue = serde_json::from_str(expected).ok()?;
    let list: Option<Vec<&RawValue>> = serde_json::from_str(whole.get()).ok();
    let offers_tools = offered_tools(request).next().is_some();
    let mut is_other_spelling = list.is_none();
    let items = list.or_else(|| Spelling::read(whole)?.tool_calls).unwrap_or_else(|| vec![whole]);
    let mut calls = Vec::new();
    for item in items {
        let outer = Spelling::read(item)?;
        let call = match outer.function {
            Some(function) => {
                is_other_spelling = true;
                Spelling::read(function)?
            }
            // Without tools on offer, an object with a `name` is more likely a JSON answer.
            None if offers_tools => outer,
            None => return None,
        };
        let written = call.arguments?.get();
        let as_string = serde_json::from_str::<String>(written).ok();
        is_other_spelling |= as_string.is_some();
        calls.push(ToolCall { name: call.name?, arguments: as_string.unwrap_or_else(|| written.to_owned()) });
    }
    (is_other_spelling && (offers_tools || !calls.is_empty())).then_some(calls)
}

/// Writes arguments as the JSON that they hold, or as a string where they are not JSON.
pub(super) fn write_calls(calls: &[ToolCall]) -> String {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Arguments<'a> {
        Json(&'a RawValue),
        Text(&'a str),
    }
    #[derive(Serialize)]
    struct Call<'a> {
        name: &'a str,
        arguments: Arguments<'a>,
    }

    let mut written = Vec::new();
    for ToolCall { name, arguments } in calls {
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let arguments = serde_json::from_str(arguments).map_or(Arguments::Text(arguments), Arguments::Json);
        written.push(Call { name, arguments });
    }
    to_json(&written)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const REFUND: &str = r#"[{"name":"refund","arguments":{"order":7}}]"#;

    fn with_tools() -> ChatRequest {
        let mut request = ChatRequest::from_prompt("Refund order 7");
        request.set("tools", json!([{ "type": "function", "function": { "name": "refund" } }]));
        request
    }

    #[test]
    fn every_spelling_of_a_call_is_kept_as_one() {
        let function = json!({ "name": "refund", "arguments": r#"{"order":7}"# });
        let call = json!({ "id": "call_1", "type": "function", "function": function });
        for spelling in [
            json!([call]),
            json!({ "role": "assistant", "content": null, "tool_calls": [call] }),
            json!({ "function_call": function }),
            json!([function]),
            json!({ "name": "refund", "arguments": { "order": 7 } }),
            call,
        ] {
            assert_eq!(respell(&with_tools(), spelling.to_string()), REFUND, "{spelling}");
        }
        assert_eq!(respell(&with_tools(), r#"{"tool_calls": []}"#.to_owned()), NO_CALL);
    }

    #[test]
    fn other_answers_stay_as_they_were_typed() {
        for typed in [r#"[ {"name": "refund", "arguments": {}} ]"#, r#"{"name": "Ada"}"#, "[ ]", "1.10", "prose"] {
            assert_eq!(respell(&with_tools(), typed.to_owned()), typed);
        }
        let debate = r#"{"name": "Motion", "arguments": ["for", "against"]}"#;
        assert_eq!(respell(&ChatRequest::from_prompt("Summarise"), debate.to_owned()), debate);
    }

    #[test]
    fn a_given_answer_is_expected_when_it_is_a_call_or_json() {
        let said = |text: &str| Answer { text: text.to_owned(), tool_calls: Vec::new() };
        let call = ToolCall { name: "refund".into(), arguments: r#"{"order":7}"#.into() };
        let plain = ChatRequest::from_prompt("Hello");
        assert_eq!(from_answer(&plain, &Answer { tool_calls: vec![call], ..said("") }).unwrap(), REFUND);
        assert_eq!(from_answer(&plain, &said("```json\n{\"total\": 1.10}\n```")).unwrap(), r#"{"total": 1.10}"#);
        assert_eq!(from_answer(&plain, &said("Hello")), None);
        assert_eq!(from_answer(&with_tools(), &said("Which order?")).unwrap(), NO_CALL);
    }
}
