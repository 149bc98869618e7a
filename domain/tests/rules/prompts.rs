//! How a route's prompt meets the request's own, and what people are shown of the result.

use proptest::prelude::*;
use serde_json::{Value, json};
use switchproof_domain::{
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    releases::configuration::Configuration,
    results::sent::{SentPair, SentRequest},
};

use crate::support::seeded;

fn configuration(mode: &str, prompt: &str) -> Configuration {
    let route = json!({"connection_id": "conn_000000000001", "model": "small", "system": prompt, "system_mode": mode});
    serde_json::from_value(json!({"routes": {"*": route}})).unwrap()
}

fn request(own_prompt: Value) -> ChatRequest {
    let system = Some(json!({"role": "system", "content": own_prompt})).filter(|_| !own_prompt.is_null());
    let messages: Vec<_> = system.into_iter().chain([json!({"role": "user", "content": "Why?"})]).collect();
    serde_json::from_value(json!({"messages": messages, "metadata": {"plan": "gold", "seats": 3}})).unwrap()
}

fn resolve(mode: &str, prompt: &str, own_prompt: Value) -> Result<ChatRequest, Refusal> {
    let configuration = configuration(mode, prompt);
    configuration.validate()?;
    Ok(configuration.resolve("*", request(own_prompt))?.request)
}

#[test]
fn a_prompt_replaces_the_requests_own_goes_before_it_or_is_filled_in() {
    let own = json!("Old rules. Context: Fact 7.");
    let cached = json!({"type": "text", "text": "Fact 7.", "cache_control": {"type": "ephemeral"}});
    for (mode, prompt, own, sent) in [
        ("replace", "New {{system}}", own.clone(), json!("New {{system}}")),
        ("before", "New.", own.clone(), json!("New.\n\nOld rules. Context: Fact 7.")),
        ("before", "New.", Value::Null, json!("New.")),
        ("before", "New.", json!([cached]), json!([{"type": "text", "text": "New."}, cached])),
        ("fill", "<{{ system }}> New.", own.clone(), json!("<Old rules. Context: Fact 7.> New.")),
        ("fill", r#"New. Use {{system after "Context:"}}"#, own.clone(), json!("New. Use Fact 7.")),
        ("fill", "Plan {{metadata.plan}}. {{system}}", Value::Null, json!("Plan gold. ")),
    ] {
        let resolved = resolve(mode, prompt, own).unwrap();
        assert_eq!((&resolved.messages()[0]["content"], resolved.messages().len()), (&sent, 2), "{mode}: {prompt}");
    }
}

#[test]
fn a_prompt_that_cannot_be_filled_in_is_refused_without_being_quoted() {
    let long = json!("x".repeat(1_000_000));
    for (prompt, own, code) in [
        ("Secret, with no placeholder.", Value::Null, Code::InvalidRequest),
        ("{{system}} {{secret}}", Value::Null, Code::InvalidRequest),
        (r#"{{system after "secret"}}"#, json!("No marker."), Code::RequestNotSupported),
        ("Secret {{metadata.absent}}", Value::Null, Code::RequestNotSupported),
        ("Secret {{metadata.seats}}", Value::Null, Code::RequestNotSupported),
        (&"{{system}}".repeat(10_000), long, Code::LimitExceeded),
    ] {
        let refusal = resolve("fill", prompt, own).unwrap_err();
        assert_eq!(refusal.code, code);
        assert!(!refusal.detail.to_lowercase().contains("secret"), "{refusal}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn what_a_request_holds_is_never_read_as_a_template(own in r"([a-z{} ]|\{\{system\}\}|\{\{metadata\.plan\}\}){0,12}") {
        let resolved = resolve("fill", "[{{system}}]", json!(own)).unwrap();
        prop_assert_eq!(resolved.system_prompt(), format!("[{own}]"));
    }

    #[test]
    fn a_pair_of_requests_loses_nothing_and_unattributed_does_not_tell_them_apart(one in "[ab]{1,2}", other in "[ab]{1,2}") {
        let sent = [one, other].map(|prompt| SentRequest::new(resolve("replace", &prompt, Value::Null).unwrap()));
        let pair = SentPair::new(sent.clone());
        for (own, whole) in pair.own.iter().zip(&sent) {
            prop_assert_eq!(&[own.turns.clone(), pair.shared.turns.clone()].concat(), &whole.turns);
        }
        let [first, second] = sent;
        prop_assert_eq!(pair.unattributed(), SentPair::new([second, first]).unattributed());
    }
}
