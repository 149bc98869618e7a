//! A route shapes a request of any format alike.

use switchproof_domain::releases::configuration::Configuration;

use super::*;

fn routed(route: Value, format: Format, body: &Value) -> ChatRequest {
    let route = with(json!({"connection_id": "conn_000000000001", "model": "other"}), route);
    let configuration: Configuration = serde_json::from_value(json!({"routes": {"*": route}})).unwrap();
    configuration.validate().unwrap();
    configuration.resolve("m", read(format, body)).unwrap().request
}

#[test]
fn what_a_route_sends_does_not_depend_on_the_format_that_came_in() {
    let parameters = [
        json!({"temperature": 0, "reasoning_effort": "high", "tool_choice": "required"}),
        json!({"temperature": null, "reasoning_effort": null, "response_format": null, "parallel_tool_calls": null}),
        json!({"tool_choice": null, "tools": [{"type": "function", "function": {"name": "now", "parameters": schema(), "strict": true}}]}),
    ];
    let prompts = [("replace", "Be kind"), ("before", "Be kind"), ("fill", "Be kind. {{system}}")];
    for (parameters, (mode, prompt)) in parameters.into_iter().zip(prompts) {
        let route = json!({"system": prompt, "system_mode": mode, "parameters": parameters, "max_output_tokens": 50});
        for (from, to) in pairs() {
            let [ours, chats] = [from, CHAT].map(|format| {
                let sent = send(routed(route.clone(), format, &tool_loop(format)), to, Use::Comparison).unwrap();
                let mut seen = read(to, &sent).in_chat_shape().into_owned();
                let turns = (seen.system_prompt(), seen.turns().split_off(seen.turns().len() - 4));
                seen.remove("messages");
                (turns, seen)
            });
            assert_eq!(ours, chats, "{mode}, {from} to {to}");
            assert_eq!((ours.1.model(), ours.1.output_limit()), (Some("other"), Some(50)));
            assert!(ours.0.0.starts_with("Be kind"));
        }
    }
}

#[test]
fn a_parameter_is_judged_by_the_format_that_goes_out() {
    let route = json!({"parameters": {"seed": 7, "response_format": {"type": "json_object"}}});
    let request = routed(route, MESSAGES, &greeting(MESSAGES));
    assert!(request.details().unwrap().contains("\"seed\": 7"));
    let sent = send(request.clone(), CHAT, Use::Live).unwrap();
    assert_eq!((&sent["seed"], &sent["response_format"]["type"]), (&json!(7), &json!("json_object")));
    assert!(send(request, MESSAGES, Use::Live).unwrap_err().detail.contains("`seed`"));
}

#[test]
fn a_route_can_drop_what_another_format_cannot_carry() {
    let body = with(greeting(MESSAGES), json!({"top_k": 5}));
    assert!(send(routed(json!({"parameters": {"top_k": null}}), MESSAGES, &body), CHAT, Use::Live).is_ok());
}

#[test]
fn a_replaced_prompt_keeps_its_cache_mark() {
    let prompt = |text| json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]);
    let body = with(greeting(MESSAGES), json!({"system": prompt("Be brief")}));
    let sent = send(routed(json!({"system": "Be kind"}), MESSAGES, &body), MESSAGES, Use::Live).unwrap();
    assert_eq!(sent["system"], prompt("Be kind"));
}

#[test]
fn no_format_lets_a_parameter_stand_in_for_the_prompt_or_the_limit() {
    for member in ["system", "instructions", "input", "max_output_tokens", "switchproof_format"] {
        let route = json!({"connection_id": "conn_000000000001", "model": "m", "parameters": {member: "x"}});
        let configuration: Configuration = serde_json::from_value(json!({"routes": {"*": route}})).unwrap();
        assert!(configuration.validate().unwrap_err().detail.contains(member));
    }
}
