//! Checks through the router: proposing, building and trying them, and what results say of them.

mod api;
mod endpoints;
mod portal;

use serde_json::{Value, json};
use switchproof::app::{cases, runs::samples::ChosenCase};
use switchproof_domain::cases::sample::ComparisonKind;

use crate::support::{Answer, BIG, JUDGE, MockProvider, Rig, TestApp, asking, ruling, typed, with};

pub const INVOICE: &str = concat!(
    r#"{"number":"INV-2041","customer":"Example Cycles Limited","issued":"2026-03-14","#,
    r#""currency":"EUR","items":["saddle","pump"],"total":90.5}"#
);

type Call = (&'static str, Value);

/// These members go beside a case's messages in a line of JSON Lines.
pub fn invoice_case() -> Value {
    let schema = json!({"type": "object", "required": ["number", "total"]});
    let format = json!({"type": "json_schema", "json_schema": {"name": "invoice", "schema": schema}});
    json!({"response_format": format, "expected": serde_json::from_str::<Value>(INVOICE).unwrap()})
}

pub fn tool_case(expected: &[Call]) -> Value {
    let parameters = json!({"type": "object", "properties": {"order": {"type": "integer"}}});
    let tool = |name| json!({"type": "function", "function": {"name": name, "parameters": parameters}});
    let expected: Vec<_> =
        expected.iter().map(|(name, arguments)| json!({"name": name, "arguments": arguments})).collect();
    let tools = ["refund", "delete_order", "weather", "news"].map(tool);
    json!({"tools": tools, "expected": expected})
}

/// Answers with any number of calls, in OpenAI's format.
pub fn calling(calls: &[Call]) -> Answer {
    let call = |(name, arguments): &Call| json!({"id": "call", "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
    let message =
        json!({"role": "assistant", "content": null, "tool_calls": calls.iter().map(call).collect::<Vec<_>>()});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10});
    Answer::raw(
        200,
        json!({"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}], "usage": usage}),
    )
}

/// Gives a rig whose sample is three cases like this one. The baseline and the candidate each have one answer to all.
async fn rig_of(kind: ComparisonKind, case: &Value, baseline: Answer, candidate: Answer) -> Rig {
    let provider = MockProvider::start(move |sent| match sent.model() {
        BIG => baseline.clone(),
        JUDGE => ruling("pass"),
        _ => candidate.clone(),
    });
    let mut rig = Rig::on(TestApp::start().await, kind, 2, provider.await).await;
    let mut members = case.clone();
    let expected = members.as_object_mut().unwrap().remove("expected");
    let draft = |number| {
        typed(json!({"request": with(asking(&format!("Case {number}")), members.clone()), "expected": expected}))
    };
    let added = cases::add(&rig.t.app, &rig.t.owner, (1..=3).map(draft).collect()).await.unwrap();
    rig.cases = added.cases.iter().map(|case| ChosenCase::new(case.case_id, case.version, false)).collect();
    rig.comparison = rig.t.comparison(kind, &rig.cases).await;
    rig
}

/// The candidate gets each invoice's total wrong.
async fn invoices(kind: ComparisonKind) -> Rig {
    rig_of(kind, &invoice_case(), Answer::text(INVOICE), Answer::text(INVOICE.replace("90.5", "95"))).await
}
