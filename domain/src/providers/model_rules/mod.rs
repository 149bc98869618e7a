//! What a model is known to refuse or need, so that a request is put right before it is sent.
//!
//! These functions read a request's members in any of the wire formats.

mod table;

use serde_json::{Map, Value, json};
use time::Date;

use self::table::{Fact, ROWS};
use super::{connection::Dialect, wire::is_default};
use crate::{
    refusal::{Code, Refusal},
    text::{listed, preview},
};

/// The field that a refusal of parameters names.
pub const PARAMETERS: &str = "parameters";

/// Google's stand-in for the signature of a tool call that another model made.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

fn facts(dialect: Dialect, model: &str) -> impl Iterator<Item = Fact> {
    // A fine-tuned model, `ft:BASE:…`, follows the rules of its base.
    let model = model.strip_prefix("ft:").and_then(|rest| rest.split(':').next()).unwrap_or(model);
    let covers = move |name: &&str| match name.strip_suffix('*') {
        Some(prefix) => model.starts_with(prefix),
        None => model.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with("-20")),
    };
    let rows = ROWS.iter().filter(move |(dialects, names, _)| dialects.contains(&dialect) && names.iter().any(covers));
    rows.flat_map(|(_, _, facts)| facts.iter().copied())
}

fn has(dialect: Dialect, model: &str, wanted: Fact) -> bool {
    facts(dialect, model).any(|fact| fact == wanted)
}

/// Says whether the provider can hold this model's reply to a JSON schema.
pub fn holds_to_schema(dialect: Dialect, model: &str) -> bool {
    has(dialect, model, Fact::HoldsToSchema)
}

pub fn reasons_by_default(dialect: Dialect, model: &str) -> bool {
    has(dialect, model, Fact::ReasonsByDefault)
}

/// Returns the day on which the provider has said that it stops serving the model.
pub fn shutdown_date(dialect: Dialect, model: &str) -> Option<Date> {
    facts(dialect, model).find_map(|fact| if let Fact::ShutsDown(date) = fact { Some(date) } else { None })
}

/// Says whether Chat Completions would refuse this request, which Responses takes.
pub fn needs_responses(dialect: Dialect, model: &str, body: &Map<String, Value>) -> bool {
    let has_tools = body.get("tools").and_then(Value::as_array).is_some_and(|tools| !tools.is_empty());
    facts(dialect, model).any(|fact| match fact {
        Fact::OnlyThroughResponses => true,
        Fact::ToolsWhileReasoningNeedResponses => has_tools && will_reason(dialect, model, body),
        Fact::ToolsWithEffortNeedResponses => has_tools && effort(body).is_some_and(|(_, effort)| effort != "none"),
        _ => false,
    })
}

/// Returns the member that names a reasoning effort, and that effort.
fn effort(body: &Map<String, Value>) -> Option<(&'static str, &str)> {
    let nested = |member| Some((member, body.get(member)?["effort"].as_str()?));
    let flat = body.get("reasoning_effort").and_then(Value::as_str).map(|effort| ("reasoning_effort", effort));
    flat.or_else(|| nested("reasoning")).or_else(|| nested("output_config"))
}

fn will_reason(dialect: Dialect, model: &str, body: &Map<String, Value>) -> bool {
    effort(body).map_or_else(|| reasons_by_default(dialect, model), |(_, effort)| effort != "none")
}

/// Says whether the model's reasoning may well use up this output limit before any answer.
pub fn lacks_room_to_reason(dialect: Dialect, model: &str, body: &Map<String, Value>, output_limit: i64) -> bool {
    const LEAST_ROOM: i64 = 256;
    let is_turned_off = body.get("thinking").is_some_and(|thinking| thinking["type"] == "disabled");
    output_limit < LEAST_ROOM && !is_turned_off && will_reason(dialect, model, body)
}

fn forces_a_tool(choice: &Value) -> bool {
    choice == "required" || matches!(choice["type"].as_str(), Some("function" | "tool" | "any"))
}

/// Lists the request's members that the model does not take, whatever their values.
fn unwanted(dialect: Dialect, model: &str, body: &Map<String, Value>) -> Vec<&'static str> {
    let mut members = Vec::new();
    for fact in facts(dialect, model) {
        match fact {
            Fact::Refuses(refused) => members.extend(refused),
            Fact::RefusesWhileReasoning(refused) if will_reason(dialect, model, body) => members.extend(refused),
            Fact::RefusesBeside(first, second) if body.get(first).is_some_and(|value| !value.is_null()) => {
                members.push(second)
            }
            Fact::RefusesEfforts(efforts) => {
                members.extend(effort(body).filter(|(_, effort)| efforts.contains(effort)).map(|(member, _)| member))
            }
            Fact::RefusesForcedTools if body.get("tool_choice").is_some_and(forces_a_tool) => {
                members.push("tool_choice")
            }
            _ => {}
        }
    }
    members.retain(|member| body.contains_key(*member));
    members
}

fn asks_for_nothing(member: &str, value: &Value) -> bool {
    is_default(member, value) || (["temperature", "top_p"].contains(&member) && value.as_f64() == Some(1.0))
}

/// Lists the parameters that the model will refuse, and that cannot be left out without changing the request.
pub fn refused_parameters(dialect: Dialect, model: &str, body: &Map<String, Value>) -> Vec<&'static str> {
    let mut refused = unwanted(dialect, model, body);
    refused.extend(dialect.preset().lacks);
    refused.retain(|member| body.get(*member).is_some_and(|value| !asks_for_nothing(member, value)));
    refused.sort_unstable();
    refused.dedup();
    refused
}

/// Refuses by name what the model would refuse. A live request is not checked: there the provider has the last word,
/// so that a row which has gone out of date stops no traffic.
pub fn check(dialect: Dialect, model: &str, body: &Map<String, Value>) -> Result<(), Refusal> {
    let refused = refused_parameters(dialect, model, body);
    if refused.is_empty() {
        return Ok(());
    }
    // Other values of these two are taken, so the refused one is named.
    let name = |member: &&str| match body[*member].as_str() {
        Some(value) if ["reasoning_effort", "tool_choice"].contains(member) => {
            format!("`{member}: {}`", preview(value))
        }
        _ => format!("`{member}`"),
    };
    let names = listed(&refused.iter().map(name).collect::<Vec<_>>());
    let them = if refused.len() == 1 { "it" } else { "them" };
    let without_reasoning = body.iter().filter(|(member, _)| refused.contains(&member.as_str()));
    let mut without_reasoning: Map<_, _> =
        without_reasoning.map(|(member, value)| (member.clone(), value.clone())).collect();
    without_reasoning.insert("reasoning_effort".into(), "none".into());
    let depends_on_effort = facts(dialect, model).any(|fact| matches!(fact, Fact::RefusesWhileReasoning(_)));
    let detail = if depends_on_effort && refused_parameters(dialect, model, &without_reasoning).is_empty() {
        format!("{model} refuses {names}. Drop {them}, or turn reasoning off with `reasoning_effort: none`.")
    } else {
        format!("{model} refuses {names}. Drop {them}.")
    };
    Err(Refusal::new(Code::RequestNotSupported, detail).at(PARAMETERS))
}

/// Makes the changes to an outgoing body that the model needs, and that leave what is asked as it is.
pub fn adjust(dialect: Dialect, model: &str, body: &mut Map<String, Value>) {
    for member in unwanted(dialect, model, body) {
        if body.get(member).is_some_and(|value| asks_for_nothing(member, value)) {
            body.shift_remove(member);
        }
    }
    for fact in facts(dialect, model) {
        match fact {
            Fact::Omit(members) => body.retain(|member, _| !members.contains(&member.as_str())),
            Fact::NeedsThoughtSignatures => sign_foreign_calls(body),
            _ => {}
        }
    }
}

/// Gemini signs only the first of the calls that it makes together, and checks only that one.
fn sign_foreign_calls(body: &mut Map<String, Value>) {
    let messages = body.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    for call in messages.filter_map(|message| message.get_mut("tool_calls")?.get_mut(0)?.as_object_mut()) {
        if call.get("extra_content").is_none_or(|extra| extra["google"]["thought_signature"].is_null()) {
            call.insert("extra_content".into(), json!({ "google": { "thought_signature": FOREIGN_SIGNATURE } }));
        }
    }
}
