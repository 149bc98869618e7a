//! What models refuse and need, and where a proxy may take a call.

use proptest::{prelude::*, sample::select};
use serde_json::{Map, Value, json};
use switchproof_domain::providers::{
    address::{self, Reach},
    connection::Dialect::{self, *},
    headers,
    model_rules::{adjust, check, holds_to_schema, needs_responses, refused_parameters, shutdown_date},
};

fn body(members: Value) -> Map<String, Value> {
    serde_json::from_value(members).unwrap()
}

#[test]
fn a_row_covers_snapshots_and_fine_tunes_but_no_other_model_or_host() {
    for model in ["gpt-4o", "gpt-4o-2024-08-06", "ft:gpt-4o-mini-2024-07-18:acme::x1"] {
        assert!(shutdown_date(Openai, model).is_some(), "{model}");
    }
    assert!(shutdown_date(Openai, "gpt-4o-transcribe").or(shutdown_date(Compatible, "gpt-4o")).is_none());
    assert!(holds_to_schema(Groq, "openai/gpt-oss-20b") && !holds_to_schema(Deepseek, "deepseek-v4-flash"));
}

#[test]
fn what_is_refused_depends_on_the_effort_in_any_format() {
    for (model, members, refused) in [
        ("gpt-5.4-mini", json!({"temperature": 0}), false),
        ("gpt-5.4-mini", json!({"temperature": 0, "reasoning": {"effort": "low"}}), true),
        ("gpt-6-luna", json!({"temperature": 0}), true),
        ("gpt-6-luna", json!({"temperature": 0, "reasoning": {"effort": "none"}}), false),
    ] {
        assert_eq!(check(Openai, model, &body(members.clone())).is_err(), refused, "{model} {members}");
    }
    let advice = |model| check(Openai, model, &body(json!({"temperature": 0}))).unwrap_err().detail;
    assert!(
        advice("gpt-6-luna").contains("turn reasoning off") && !advice("gpt-6.1-sol").contains("turn reasoning off")
    );
    let both = body(json!({"temperature": 0, "top_p": 0.5}));
    assert_eq!(refused_parameters(Anthropic, "claude-haiku-4-5-20251001", &both), ["top_p"]);
}

#[test]
fn tools_go_through_responses_only_where_they_must() {
    for (model, effort, expected) in [
        ("gpt-6-luna", None, true),
        ("gpt-6-luna", Some("none"), false),
        ("gpt-5.5", None, false),
        ("gpt-5.4", Some("low"), true),
    ] {
        let asked = body(json!({"tools": [{"type": "function"}], "reasoning_effort": effort}));
        assert_eq!(needs_responses(Openai, model, &asked), expected, "{model} {effort:?}");
    }
    assert!(!needs_responses(Openai, "gpt-6-luna", &Map::new()) && needs_responses(Openai, "gpt-5.5-pro", &Map::new()));
}

#[test]
fn a_proxy_is_trusted_with_a_name_only_if_no_member_chose_it() {
    let is_usual = |url: &str| address::is_a_presets_host(&url.parse().unwrap());
    assert!(is_usual("https://api.openai.com/v1/responses"));
    for url in ["https://api.openai.com.example/v1", "https://api.openai.com:8443/v1", "http://localhost:11434/v1"] {
        assert!(!is_usual(url), "{url}");
    }
    let refusal = Reach::Public.admit_unresolved("models.example").unwrap_err();
    assert!(refusal.detail.ends_with("--allow-private-host models.example"), "{refusal}");
    assert!(Reach::Private.admit_unresolved("models.example").is_ok());
}

fn requests() -> impl Strategy<Value = Map<String, Value>> {
    let members =
        ["temperature", "top_p", "seed", "logprobs", "tool_choice", "reasoning_effort", "reasoning", "messages"];
    let values = [
        json!(0),
        json!(1),
        json!(null),
        json!("none"),
        json!("minimal"),
        json!("required"),
        json!({"effort": "none"}),
        json!([7]),
    ];
    let member = (select(members.to_vec()).prop_map(str::to_owned), select(values.to_vec()));
    prop::collection::vec(member, 0..6).prop_map(Map::from_iter)
}

fn models() -> impl Strategy<Value = (Dialect, &'static str)> {
    select(vec![
        (Openai, "gpt-5.4"),
        (Openai, "gpt-6-luna"),
        (Azure, "gpt-6.1-sol"),
        (Anthropic, "claude-haiku-4-5"),
        (Anthropic, "claude-sonnet-5-5"),
        (Gemini, "gemini-3.8-flash"),
        (Groq, "any"),
    ])
}

proptest! {
    #![proptest_config(crate::support::seeded(512))]

    #[test]
    fn dropping_what_is_named_leaves_nothing_refused((dialect, model) in models(), mut request in requests()) {
        // A request names its effort in one way.
        if request.contains_key("reasoning") {
            request.shift_remove("reasoning_effort");
        }
        for member in refused_parameters(dialect, model, &request) {
            request.shift_remove(member);
        }
        prop_assert_eq!(check(dialect, model, &request), Ok(()));
    }

    #[test]
    fn adjusting_never_hides_a_refusal((dialect, model) in models(), mut request in requests()) {
        let refused = refused_parameters(dialect, model, &request);
        adjust(dialect, model, &mut request);
        prop_assert!(refused.iter().all(|member| request.contains_key(*member)));
    }

    #[test]
    fn no_accepted_header_can_break_a_line(text in "([a-cA-C ]{0,3}:?[a-c :\t\r\u{e9}]{0,4}\n){0,3}") {
        for (name, value) in headers::from_lines(&text).and_then(|given| headers::checked(Openai, &given)).unwrap_or_default() {
            prop_assert!(name.bytes().all(|byte| byte.is_ascii_lowercase()) && !value.contains(char::is_control));
        }
    }
}
