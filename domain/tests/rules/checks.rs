use proptest::prelude::*;
use serde_json::{Value, json};
use switchproof_domain::{
    grading::{
        check::{
            CheckKind,
            CheckState::{self, Failed, FormatOnly, NotApplicable, Passed, Unknown},
        },
        finding::Finding,
        http,
        proposal::{SampleShape, Suitability},
        question::Question,
        scorer::Scorer,
    },
    providers::chat::{Answer, ChatRequest, Finish, ToolCall},
};

use crate::support::seeded;

fn scorer(checks: Value) -> Scorer {
    Scorer::from_checks(serde_json::from_value(checks).unwrap(), None).unwrap()
}

fn saying(text: &str) -> Answer {
    Answer { text: text.into(), tool_calls: Vec::new() }
}

fn calling(calls: &[(&str, &str)]) -> Answer {
    let call = |(name, arguments): &(&str, &str)| ToolCall { name: (*name).into(), arguments: (*arguments).into() };
    Answer { text: String::new(), tool_calls: calls.iter().map(call).collect() }
}

fn expecting(expected: &str) -> Question<'_> {
    Question { expected: Some(expected), ..Question::default() }
}

fn labeled(label: &str) -> Question<'_> {
    Question { label: Some(label), ..Question::default() }
}

fn request(members: Value) -> ChatRequest {
    let mut request = ChatRequest::from_prompt("Hello");
    members.as_object().unwrap().iter().for_each(|(member, value)| request.set(member, value.clone()));
    request
}

fn with_tools() -> ChatRequest {
    let parameters = json!({"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]});
    request(json!({"tools": [{"type": "function", "function": {"name": "refund", "parameters": parameters}}]}))
}

fn with_schema(schema: Value) -> ChatRequest {
    request(json!({"response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}}))
}

fn finding(check: Value, question: Question, answer: &Answer) -> Finding {
    scorer(json!([check])).grader().unwrap().grade(&question, answer, Finish::Complete).remove(0)
}

fn state(check: Value, question: Question, answer: &Answer) -> CheckState {
    finding(check, question, answer).state
}

#[test]
fn tool_calls_match_by_name_and_arguments_in_any_order_with_none_extra() {
    let refund = r#"[{"name": "refund", "arguments": {"order": 7}}]"#;
    let parallel = r#"[{"name": "weather", "arguments": {}}, {"name": "news", "arguments": {}}]"#;
    let openai = r#"[{"id": "c1", "type": "function", "function": {"name": "refund", "arguments": "{\"order\": 7}"}}]"#;
    let right = ("refund", r#"{"order":7.0}"#);
    for (expected, answer, verdict) in [
        (refund, calling(&[right]), Passed),
        (openai, calling(&[right]), Passed),
        (refund, calling(&[("delete_order", r#"{"order":7}"#)]), Failed),
        (refund, calling(&[("Refund", r#"{"order":7}"#)]), Failed),
        (refund, calling(&[("refund", r#"{"order":8}"#)]), Failed),
        (refund, calling(&[("refund", r#"{"order":"7"}"#)]), Failed),
        (refund, calling(&[("refund", r#"{"order":7"#)]), Failed),
        (refund, calling(&[right, ("email", "{}")]), Failed),
        (refund, calling(&[right, right]), Failed),
        (refund, saying(r#"refund({"order":7})"#), Failed),
        (parallel, calling(&[("news", ""), ("weather", "{}")]), Passed),
        (parallel, calling(&[("news", "{}")]), Failed),
        ("[]", saying("How can I help?"), Passed),
        ("[]", calling(&[right]), Failed),
        ("Ask which order.", calling(&[right]), Failed),
    ] {
        assert_eq!(
            state(json!({"kind": "tool_calls"}), expecting(expected), &answer),
            verdict,
            "{expected} {answer:?}"
        );
    }
    let wrong = finding(json!({"kind": "tool_calls"}), expecting(refund), &calling(&[("refund", r#"{"order":8}"#)]));
    assert_eq!(json!(wrong.differences), json!([{"field": "refund/order", "expected": "7", "got": "8"}]));
}

#[test]
fn json_is_exact_until_a_setting_says_otherwise() {
    let expected =
        r#"{"id": 1, "tags": ["a", "b"], "lines": [{"price": 1.10, "id": 5}], "total": 12345678901234567890}"#;
    let with = |from: &str, to: &str| expected.replace(from, to);
    for (setting, answer) in [
        (json!({"any_order": true}), with(r#""a", "b""#, r#""b", "a""#)),
        (json!({"ignore_case": true}), with(r#""a""#, r#""A""#)),
        (json!({"tolerance": 0.01}), with("1.10", "1.11")),
        (json!({"ignore": ["/id"]}), with(r#""id": 1, "#, "")),
        (json!({"ignore": ["/lines/*/id"]}), with("5}", "6}")),
    ] {
        assert_eq!(state(json!({"kind": "json"}), expecting(expected), &saying(&answer)), Failed, "{answer}");
        let mut check = setting;
        check["kind"] = json!("json");
        assert_eq!(state(check.clone(), expecting(expected), &saying(&answer)), Passed, "{answer}");
        for broken in [
            with("890}", "891}"),
            with(r#""b"]"#, r#""b", "b"]"#),
            with("1.10", "1.12"),
            with("{\"id", "{\"x\": 0, \"id"),
        ] {
            assert_eq!(state(check.clone(), expecting(expected), &saying(&broken)), Failed, "{check} {broken}");
        }
    }
    let wrong = finding(json!({"kind": "json"}), expecting(expected), &saying(&with("1.10", "2")));
    assert_eq!(wrong.result().fields, ["/lines/*/price"]);
    let near = json!({"kind": "json", "any_order": true, "tolerance": 1});
    assert_eq!(state(near, expecting(r#"[[1, "a"], [2, "b"]]"#), &saying(r#"[[1, "b"], [2, "a"]]"#)), Passed);
    assert_eq!(state(json!({"kind": "json", "tolerance": 1}), expecting("[1]"), &saying("[1e999999999]")), Failed);
    let largest = saying("[1e9223372036854775808]");
    assert_eq!(state(json!({"kind": "json", "tolerance": 1}), expecting("[1]"), &largest), Failed);
}

#[test]
fn failures_that_are_only_formatting_are_told_apart_and_can_be_regraded() {
    let (label, json) = (labeled("billing"), expecting(r#"{"a": 1}"#));
    for (strict, question, answer) in [
        (Scorer::LabelExact, label, "**billing**"),
        (Scorer::LabelExact, label, "Billing."),
        (Scorer::LabelExact, label, "\"billing\""),
        (Scorer::LabelExact, label, "```billing```"),
        (Scorer::LabelExact, label, "<think>refund?</think>\nbilling"),
        (scorer(json!([{"kind": "json"}])), json, "```json\n{\"a\": 1}\n```"),
    ] {
        let state =
            |scorer: &Scorer| scorer.grader().unwrap().grade(&question, &saying(answer), Finish::Complete)[0].state;
        assert_eq!([state(&strict), state(&strict.ignoring_formatting())], [FormatOnly, Passed], "{answer}");
    }
    for answer in ["**refund**", "not billing.", "<think>billing</think>refund", "<think>billing", ""] {
        assert_eq!(
            state(json!({"kind": "label", "ignore_formatting": true}), label, &saying(answer)),
            Failed,
            "{answer}"
        );
    }
}

#[test]
fn contains_finds_whole_words_outside_thinking() {
    for (label, answer, verdict) in [
        ("23", "16723", Failed),
        ("23", "It is 23.5", Failed),
        ("23", "1,23", Failed),
        ("23", "It is -23", Failed),
        ("23", "123 or 23.", Passed),
        ("safe", "unsafe", Failed),
        ("billing", "<think>billing? no.</think>refund", Failed),
        ("billing", "<think>refund?</think>It is Billing.", Passed),
        ("退款", "这是退款请求", Passed),
        ("23", "共23个", Passed),
        ("คืนเงิน", "ขอคืนเงินครับ", Passed),
    ] {
        let check = json!({"kind": "label", "compare": "contains"});
        assert_eq!(state(check, labeled(label), &saying(answer)), verdict, "{label} in {answer}");
    }
}

#[test]
fn a_label_sees_every_tool_call_and_the_first_version_keeps_its_verdicts() {
    let (weather, news) = (("weather", r#"{"city":"Oslo"}"#), ("news", "{}"));
    for (settings, label, answer, states) in [
        (json!({"tool": true}), "weather, news", calling(&[news, weather]), [Failed, Passed]),
        (json!({"tool": true}), "weather", calling(&[weather, weather]), [Passed, Failed]),
        (json!({"pointer": "/city"}), "Oslo", calling(&[weather, news]), [Passed, Failed]),
        (json!({"compare": "contains"}), "23", saying("16723"), [Passed, Failed]),
    ] {
        let first = Scorer::LabelMatch { version: 1, settings: serde_json::from_value(settings).unwrap() };
        assert_ne!(first.rubric_digest(), first.current().rubric_digest());
        let state =
            |scorer: Scorer| scorer.grader().unwrap().grade(&labeled(label), &answer, Finish::Complete)[0].state;
        assert_eq!([first.clone(), first.current()].map(state), states, "{label}");
    }
}

#[test]
fn a_schema_check_reads_the_requests_own_schemas_and_fetches_nothing() {
    let own = json!({"kind": "schema"});
    let invoice =
        with_schema(json!({"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}));
    let (tools, plain) = (with_tools(), request(json!({})));
    for (request, answer, verdict) in [
        (&invoice, saying(r#"{"total": 3}"#), Passed),
        (&invoice, saying(r#"{"total": "3"}"#), Failed),
        (&invoice, saying("{}"), Failed),
        (&invoice, saying("```json\n{\"total\": 3}\n```"), Failed),
        (&invoice, calling(&[("refund", "{}")]), Failed),
        (&tools, calling(&[("refund", r#"{"order": 7}"#)]), Passed),
        (&tools, calling(&[("refund", r#"{"order": "7"}"#)]), Failed),
        (&tools, calling(&[("delete_order", r#"{"order": 7}"#)]), Failed),
        (&tools, saying("Which order?"), Passed),
        (&plain, saying("Hello"), NotApplicable),
    ] {
        let question = Question { request: Some(request), ..Question::default() };
        assert_eq!(state(own.clone(), question, &answer), verdict, "{answer:?}");
    }
    let remote = json!([{"kind": "schema", "schema": {"$ref": "https://schemas.example/invoice.json"}}]);
    assert!(Scorer::from_checks(serde_json::from_value(remote).unwrap(), None).is_err());
}

#[test]
fn patterns_and_lengths_need_no_answer_key() {
    let none = Question::default();
    assert_eq!(
        state(json!({"kind": "pattern", "pattern": "(?i)sorry", "absent": true}), none, &saying("Sorry!")),
        Failed
    );
    assert_eq!(state(json!({"kind": "pattern", "pattern": r"#\d+"}), none, &saying("Order #7")), Passed);
    assert_eq!(state(json!({"kind": "length", "max_chars": 3}), none, &saying("ééé")), Passed);
    assert_eq!(state(json!({"kind": "length", "max_chars": 3}), none, &saying("éééé")), Failed);
    let grader = scorer(json!([{"kind": "length"}])).grader().unwrap();
    assert_eq!(grader.grade(&none, &saying("Half of"), Finish::CutOff)[0].state, Failed);
}

#[test]
fn a_pattern_that_would_take_minutes_leaves_the_answer_ungraded() {
    let check = json!({"kind": "label", "pattern": r"(?s)(\w+)(?:.*FINAL)?"});
    assert_eq!(state(check, labeled("word"), &saying(&"word ".repeat(20_000))), Unknown);
}

#[test]
fn only_a_boolean_pass_from_a_healthy_endpoint_is_a_verdict() {
    for (status, body, verdict) in [
        (200, r#"{"pass": true}"#, Passed),
        (200, r#"{"pass": false, "reason": "Wrong city"}"#, Failed),
        (500, r#"{"pass": true}"#, Unknown),
        (200, r#"{"pass": "true"}"#, Unknown),
        (200, "[true, null]", Unknown),
        (200, "OK", Unknown),
    ] {
        assert_eq!(http::read_reply(status, body.as_bytes()).state, verdict, "{body}");
    }
}

#[test]
fn the_proposal_follows_the_sample() {
    let kinds = |questions: &[Question]| {
        let mut shape = SampleShape::default();
        questions.iter().for_each(|question| shape.add(question));
        let proposal = shape.proposal(None);
        let mut suitability = Suitability::new(&proposal).unwrap();
        questions.iter().for_each(|question| suitability.add(1, question).unwrap());
        proposal.checks().iter().map(|check| check.kind()).collect::<Vec<_>>()
    };
    let tools = with_tools();
    let intent = with_schema(json!({"properties": {"intent": {"enum": ["billing"]}, "why": {"type": "string"}}}));
    let asked = |request, question| Question { request: Some(request), ..question };
    let refund = expecting(r#"[{"name": "refund", "arguments": {"order": 7}}]"#);
    assert_eq!(kinds(&[labeled("billing")]), [CheckKind::Label]);
    assert_eq!(kinds(&[expecting(r#"{"total": 3}"#), expecting("[]")]), [CheckKind::Json]);
    assert_eq!(kinds(&[expecting(r#"[{"name": "Ada"}]"#)]), [CheckKind::Json]);
    assert_eq!(
        kinds(&[asked(&tools, refund), asked(&tools, expecting("Which?"))]),
        [CheckKind::ToolCalls, CheckKind::Schema]
    );
    assert_eq!(kinds(&[asked(&intent, labeled("billing"))]), [CheckKind::Label, CheckKind::Schema]);
}

#[test]
fn a_case_that_the_checks_cannot_read_blocks_the_plan() {
    for (checks, question) in [
        (json!([{"kind": "json"}, {"kind": "length"}]), labeled("billing")),
        (json!([{"kind": "tool_calls"}]), expecting(r#"[{"name": "refund", "#)),
        (json!([{"kind": "schema"}]), labeled("billing")),
        (json!([{"kind": "label", "compare": "number"}]), labeled("billing")),
    ] {
        assert!(Suitability::new(&scorer(checks.clone())).unwrap().add(1, &question).is_err(), "{checks}");
    }
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![Just(Value::Null), (0..4).prop_map(Value::from), "[ab]".prop_map(Value::from)];
    leaf.prop_recursive(3, 12, 3, |inner| {
        let members = prop::collection::btree_map("[xy]", inner.clone(), 0..3);
        prop_oneof![
            prop::collection::vec(inner, 0..3).prop_map(Value::from),
            members.prop_map(|members| json!(members))
        ]
    })
}

fn reversed(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().rev().map(reversed).collect(),
        Value::Object(members) => members.iter().rev().map(|(name, value)| (name.clone(), reversed(value))).collect(),
        other => other.clone(),
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn exact_json_passes_only_what_is_equal(expected in any_json(), got in any_json()) {
        let key = expected.to_string();
        let passed = state(json!({"kind": "json"}), expecting(&key), &saying(&format!("{got:#}"))) == Passed;
        prop_assert_eq!(passed, expected == got);
    }

    #[test]
    fn any_order_never_depends_on_the_order(expected in any_json(), got in any_json(), tolerance in 0..2) {
        let (key, check) = (expected.to_string(), json!({"kind": "json", "any_order": true, "tolerance": tolerance}));
        let state = |answer: &Value| state(check.clone(), expecting(&key), &saying(&answer.to_string()));
        prop_assert_eq!(state(&reversed(&expected)), Passed);
        prop_assert_eq!(state(&got), state(&reversed(&got)));
    }
}
