use serde_json::{Value, json};

use crate::{
    providers::{
        connection::{Binding, Dialect},
        wire::{Use, prepare},
    },
    refusal::{Code, Refusal},
};

/// A small resolved request with these members added.
fn sent(dialect: Dialect, purpose: Use, members: Value) -> Result<Value, Refusal> {
    let mut request =
        json!({"model": "m", "messages": [{"role": "user", "content": "Hi"}], "max_completion_tokens": 9});
    request.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    let binding = Binding { dialect, base_url: "https://provider.example/v1".into() };
    let request = prepare(&binding, serde_json::from_value(request).unwrap(), purpose)?;
    Ok(serde_json::from_slice(&request.body).unwrap())
}

#[track_caller]
fn assert_refused(dialect: Dialect, purpose: Use, members: Value, naming: &str) {
    let refusal = sent(dialect, purpose, members).unwrap_err();
    assert_eq!(refusal.code, Code::RequestNotSupported);
    assert!(refusal.detail.contains(naming), "{refusal}");
}

#[test]
fn each_dialect_gets_the_one_output_limit_that_it_reads() {
    for &dialect in Dialect::ALL.iter().filter(|dialect| **dialect != Dialect::Responses) {
        let body = sent(dialect, Use::Comparison, json!({})).unwrap();
        let newer = matches!(dialect, Dialect::Openai | Dialect::Azure | Dialect::Groq);
        let expected = if newer { (&json!(9), &Value::Null) } else { (&Value::Null, &json!(9)) };
        assert_eq!((&body["max_completion_tokens"], &body["max_tokens"]), expected, "{dialect}");
    }
}

#[test]
fn a_comparison_is_one_whole_answer_at_list_prices() {
    let asked = json!({"stream": true, "stream_options": {}, "n": 1, "temperature": null, "service_tier": "auto"});
    assert_eq!(
        sent(Dialect::Openai, Use::Comparison, asked.clone()).unwrap(),
        json!({
            "model": "m", "messages": [{"role": "user", "content": "Hi"}],
            "max_completion_tokens": 9, "service_tier": "default",
        })
    );
    assert_eq!(sent(Dialect::Anthropic, Use::Comparison, asked).unwrap()["service_tier"], "standard_only");
    let anywhere = sent(Dialect::Anthropic, Use::Comparison, json!({"inference_geo": "global"})).unwrap();
    assert_eq!(anywhere["inference_geo"], "global");
}

#[test]
fn a_comparison_names_what_would_break_its_ceiling() {
    for (members, naming) in [
        (json!({"n": 2}), "`n`"),
        (json!({"n_predict": -1}), "`n_predict`"),
        (json!({"tools": [{"type": "web_search"}]}), "web_search"),
        (json!({"model": "m:online"}), ":online"),
        (json!({"service_tier": "priority"}), "service_tier"),
        (json!({"inference_geo": "us"}), "inference_geo"),
        (json!({"max_completion_tokens": null}), "output limit"),
    ] {
        assert_refused(Dialect::Compatible, Use::Comparison, members.clone(), naming);
        assert!(sent(Dialect::Compatible, Use::Live, members).is_ok());
    }
}

#[test]
fn live_requests_keep_unknown_members_and_ask_for_stream_usage() {
    let asked = json!({"stream": true, "stream_options": {"other": 1}, "novelty": {"a": [null]}});
    let body = sent(Dialect::Compatible, Use::Live, asked.clone()).unwrap();
    assert_eq!(body["novelty"], asked["novelty"]);
    assert_eq!(body["stream_options"], json!({"other": 1, "include_usage": true}));
    assert_eq!(sent(Dialect::Mistral, Use::Live, asked).unwrap().get("stream_options"), None);
}

#[test]
fn near_compatible_servers_get_their_own_spellings() {
    let asked = json!({"seed": 7, "store": false, "messages": [{"role": "developer", "content": "Be brief"}]});
    assert_eq!(
        sent(Dialect::Mistral, Use::Live, asked).unwrap(),
        json!({"model": "m", "messages": [{"role": "system", "content": "Be brief"}], "max_tokens": 9, "random_seed": 7})
    );
    assert_eq!(sent(Dialect::Openrouter, Use::Live, json!({})).unwrap()["provider"]["require_parameters"], true);
    assert_refused(Dialect::Ollama, Use::Live, json!({"tool_choice": "required"}), "Ollama cannot take `tool_choice`");
}

#[test]
fn a_whole_conversation_is_retold_for_anthropic() {
    let call = |id| json!({"id": id, "type": "function", "function": {"name": "find", "arguments": "{\"order\":7}"}});
    let schema = json!({"type": "object", "properties": {"order": {"type": "integer"}}, "additionalProperties": false});
    let asked = json!({
        "messages": [
            {"role": "system", "content": "Be brief"},
            {"role": "user", "content": [
                {"type": "text", "text": "Where is it?"},
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
                {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
            ]},
            {"role": "assistant", "content": "", "tool_calls": [call("a"), call("b")]},
            {"role": "tool", "tool_call_id": "a", "content": "Shipped"},
            {"role": "tool", "tool_call_id": "b", "content": "Lost"},
        ],
        "tools": [{"type": "function", "function": {"name": "find", "parameters": schema}}],
        "tool_choice": "required",
        "parallel_tool_calls": false,
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
        "reasoning_effort": "low",
        "stop": "END",
        "temperature": 0,
        "presence_penalty": 0,
    });
    let text = |text| json!({"type": "text", "text": text});
    let used = |id| json!({"type": "tool_use", "id": id, "name": "find", "input": {"order": 7}});
    let result = |id, said| json!({"type": "tool_result", "tool_use_id": id, "content": [text(said)]});
    assert_eq!(
        sent(Dialect::Anthropic, Use::Live, asked).unwrap(),
        json!({
            "model": "m",
            "max_tokens": 9,
            "system": [text("Be brief")],
            "messages": [
                {"role": "user", "content": [
                    text("Where is it?"),
                    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}},
                    {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
                ]},
                {"role": "assistant", "content": [used("a"), used("b")]},
                {"role": "user", "content": [result("a", "Shipped"), result("b", "Lost")]},
            ],
            "tools": [{"name": "find", "input_schema": schema}],
            "tool_choice": {"type": "any", "disable_parallel_tool_use": true},
            "output_config": {"format": {"type": "json_schema", "schema": schema}, "effort": "low"},
            "stop_sequences": ["END"],
            "temperature": 0,
        })
    );
}

#[test]
fn what_anthropic_cannot_carry_is_named() {
    for (members, naming) in [
        (json!({"seed": 1}), "`seed`"),
        (json!({"n": 2}), "`n`"),
        (json!({"temperature": 1.5}), "above 1"),
        (json!({"response_format": {"type": "json_object"}}), "`response_format`"),
        (json!({"tools": "find"}), "`tools`"),
        (json!({"messages": [{"role": "user", "content": [{"type": "input_audio"}]}]}), "`input_audio`"),
        (json!({"messages": [{"role": "user", "name": "sam", "content": "Hi"}]}), "`name`"),
        (json!({"messages": [{"role": "assistant", "tool_calls": [{"function": {"arguments": "{"}}]}]}), "arguments"),
    ] {
        assert_refused(Dialect::Anthropic, Use::Live, members, naming);
    }
}

#[test]
fn every_way_of_typing_an_address_leads_to_one_url() {
    let url = |dialect, typed| Binding::new(dialect, typed).and_then(|binding| binding.chat_url()).map(String::from);
    for typed in ["", " https://API.openai.com:443/v1/ ", "https://api.openai.com/v1/chat/completions"] {
        assert_eq!(url(Dialect::Openai, typed).unwrap(), "https://api.openai.com/v1/chat/completions");
    }
    for typed in ["", "https://api.anthropic.com", "https://api.anthropic.com/v1/messages"] {
        assert_eq!(url(Dialect::Anthropic, typed).unwrap(), "https://api.anthropic.com/v1/messages");
    }
    assert_eq!(
        url(Dialect::Azure, "https://r.example/openai/deployments/d?api-version=1").unwrap(),
        "https://r.example/openai/deployments/d/chat/completions?api-version=1"
    );
    for typed in ["", "r.example/v1", "file:///v1", "https://me:key@r.example", "https://r.example?key=1"] {
        assert!(url(Dialect::Compatible, typed).is_err(), "{typed}");
    }
}
