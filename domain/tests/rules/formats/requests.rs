use switchproof_domain::refusal::Code;

use super::*;

#[track_caller]
fn assert_refused(from: Format, members: Value, to: Format, purpose: Use, naming: &str) {
    let refusal = send(read(from, &with(greeting(from), members)), to, purpose).unwrap_err();
    assert_eq!(refusal.code, Code::RequestNotSupported);
    assert!(refusal.detail.contains(naming), "{from} to {to}: {refusal}");
}

#[test]
fn a_tool_loop_reads_the_same_after_each_of_the_nine_pairs() {
    for (from, to) in pairs() {
        let mut expected = tool_loop(to);
        if (from, to) == (RESPONSES, CHAT) {
            expected["messages"][1]["content"][1]["image_url"]["detail"] = "auto".into();
        }
        assert_eq!(send(read(from, &tool_loop(from)), to, Use::Live).unwrap(), expected, "{from} to {to}");
    }
}

#[test]
fn a_request_reads_the_same_to_a_person_in_every_format() {
    let chat = read(CHAT, &tool_loop(CHAT));
    for &format in Format::ALL {
        let request = read(format, &tool_loop(format));
        assert_eq!(Format::of_request(&tool_loop(format)), Some(format));
        assert_eq!((request.turns(), request.system_prompt()), (chat.turns(), "Be brief".to_owned()), "{format}");
        assert_eq!((request.question(), request.output_limit()), (chat.question(), Some(99)));
        assert!(request.holds_media() && request.details().unwrap().contains("AAAA"));
        assert!(!read(format, &greeting(format)).holds_media());
    }
    for other in [json!({"input": "Hi", "role": "admin"}), json!({"messages": "Hi"}), json!([1]), json!(null)] {
        assert_eq!(Format::of_request(&other), None, "{other}");
    }
}

#[test]
fn a_stored_request_keeps_its_format_and_an_old_one_its_bytes() {
    for &format in Format::ALL {
        let request = read(format, &greeting(format));
        assert_eq!(ChatRequest::from_bytes(&request.to_bytes()).unwrap(), request);
    }
    // This would pass for Messages, and was stored when every request was Chat Completions.
    let old = br#"{"system":"Hi","messages":[{"role":"user","content":"Why?"}],"input":"x"}"#;
    let request = ChatRequest::from_bytes(old).unwrap();
    assert_eq!((request.format(), request.to_bytes().as_slice()), (CHAT, &old[..]));
    let disguised = read(CHAT, &with(greeting(CHAT), json!({"switchproof_format": "messages"})));
    assert_eq!(disguised, read(CHAT, &greeting(CHAT)));
}

#[test]
fn what_only_its_own_format_understands_passes_untouched_and_is_left_out_of_others() {
    let mark = json!({"type": "ephemeral", "ttl": "1h"});
    let messages = json!({
        "system": [{"type": "text", "text": "Be brief", "cache_control": mark}],
        "messages": [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Hm", "signature": "secret"}, {"type": "text", "text": "Hello"},
            ]},
            {"role": "user", "content": "Why?"},
        ],
    });
    let responses = json!({
        "instructions": "Be brief", "include": ["reasoning.encrypted_content"], "prompt_cache_key": "secret",
        "input": [
            {"role": "user", "content": "Hi"},
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "secret"},
            {"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]},
            {"role": "user", "content": "Why?"},
        ],
    });
    let turns = [("system", "Be brief"), ("user", "Hi"), ("assistant", "Hello"), ("user", "Why?")];
    let turns = turns.map(|(role, content)| json!({"role": role, "content": content}));
    for (format, members) in [(MESSAGES, messages), (RESPONSES, responses)] {
        let body = with(greeting(format), members);
        let novel = with(body.clone(), json!({"novelty": {"a": [null]}}));
        assert_eq!(send(read(format, &novel), format, Use::Live).unwrap().to_string(), novel.to_string());
        let translated = send(read(format, &body), CHAT, Use::Live).unwrap();
        assert_eq!(translated, json!({"model": "m", "messages": turns, "max_tokens": 99}));
    }
}

#[test]
fn what_another_format_cannot_carry_is_named() {
    let user = |content| json!([{"role": "user", "content": [content]}]);
    for (from, members, naming) in [
        (RESPONSES, json!({"previous_response_id": "resp_1"}), "`previous_response_id`"),
        (RESPONSES, json!({"conversation": "conv_1"}), "`conversation`"),
        (RESPONSES, json!({"novelty": 1}), "`novelty`"),
        (RESPONSES, json!({"tools": [{"type": "web_search"}]}), "`web_search`"),
        (RESPONSES, json!({"tools": [{"type": "function", "name": "f", "defer_loading": true}]}), "`defer_loading`"),
        (RESPONSES, json!({"input": [{"id": "msg_1"}]}), "`item_reference`"),
        (RESPONSES, json!({"input": user(json!({"type": "input_image", "file_id": "f"}))}), "`file_id`"),
        (RESPONSES, json!({"reasoning": {"mode": "pro"}}), "`mode`"),
        (MESSAGES, json!({"top_k": 5}), "`top_k`"),
        (MESSAGES, json!({"tools": [{"type": "bash_20250124", "name": "bash"}]}), "`bash_20250124`"),
        (MESSAGES, json!({"messages": [{"role": "assistant", "content": "{"}]}), "to continue"),
        (MESSAGES, json!({"messages": user(json!({"type": "image", "source": {"type": "file"}}))}), "`file` source"),
        (CHAT, json!({"seed": 1}), "`seed`"),
        (CHAT, json!({"n": 2}), "`n`"),
    ] {
        for &to in Format::ALL.iter().filter(|to| **to != from) {
            assert_refused(from, members.clone(), to, Use::Live, naming);
        }
        assert!(send(read(from, &with(greeting(from), members)), from, Use::Live).is_ok());
    }
    assert_refused(MESSAGES, json!({"stop_sequences": ["END"]}), RESPONSES, Use::Live, "`stop`");
    assert_refused(RESPONSES, json!({"background": true}), RESPONSES, Use::Live, "`background`");
}

#[test]
fn a_comparison_names_what_would_break_its_ceiling_in_every_format() {
    let further = json!([{"type": "additional_tools", "tools": [{"type": "web_search"}]}]);
    for (format, members, naming) in [
        (RESPONSES, json!({"previous_response_id": "resp_1"}), "`previous_response_id`"),
        (RESPONSES, json!({"prompt": {"id": "p"}}), "`prompt`"),
        (RESPONSES, json!({"tools": [{"type": "mcp"}]}), "`mcp`"),
        (RESPONSES, json!({"input": further}), "`web_search`"),
        (RESPONSES, json!({"reasoning": {"mode": "pro"}}), "`reasoning.mode`"),
        (RESPONSES, json!({"service_tier": "ultrafast"}), "`service_tier`"),
        (MESSAGES, json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}), "web_search_2025"),
        (MESSAGES, json!({"mcp_servers": [{}]}), "`mcp_servers`"),
        (MESSAGES, json!({"context_management": {"edits": [{"type": "compact_20260112"}]}}), "compaction"),
        (MESSAGES, json!({"speed": "fast"}), "`speed`"),
    ] {
        assert_refused(format, members, format, Use::Comparison, naming);
    }
    let stored = with(greeting(RESPONSES), json!({"input": [{"type": "reasoning", "id": "rs_1"}]}));
    assert!(read(RESPONSES, &stored).holds_media());
}

#[test]
fn reasoning_effort_is_translated() {
    let effort = |members| {
        send(read(MESSAGES, &with(greeting(MESSAGES), members)), RESPONSES, Use::Live).unwrap()["reasoning"]["effort"]
            .take()
    };
    let budget = |tokens| json!({"type": "enabled", "budget_tokens": tokens});
    assert_eq!(effort(json!({"thinking": budget(1024)})), "low");
    assert_eq!(effort(json!({"thinking": budget(20_000)})), "high");
    assert_eq!(effort(json!({"output_config": {"effort": "max"}, "thinking": budget(1024)})), "max");
    assert_eq!(effort(json!({"thinking": {"type": "disabled"}})), "none");
    assert_eq!(effort(json!({"thinking": {"type": "adaptive"}})), Value::Null);
    let unreasoning = read(RESPONSES, &with(greeting(RESPONSES), json!({"reasoning": {"effort": "none"}})));
    assert_eq!(send(unreasoning, MESSAGES, Use::Live).unwrap()["thinking"], json!({"type": "disabled"}));
}

#[test]
fn a_picture_in_a_tool_result_reaches_the_model() {
    let mut body = tool_loop(MESSAGES);
    body["messages"][2]["content"][0]["content"] = body["messages"][0]["content"].clone();
    body["messages"][2]["content"][1]["is_error"] = true.into();
    let chat = send(read(MESSAGES, &body), CHAT, Use::Live).unwrap();
    assert_eq!(
        chat["messages"].as_array().unwrap()[3..],
        [
            json!({"role": "tool", "tool_call_id": "a", "content": "Where is it?"}),
            json!({"role": "tool", "tool_call_id": "b", "content": "The tool failed.\n\nLost"}),
            json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": PICTURE}}]}),
        ]
    );
    let responses = send(read(MESSAGES, &body), RESPONSES, Use::Live).unwrap();
    assert_eq!(responses["input"][5]["output"][1]["image_url"], PICTURE);
}

#[test]
fn schemas_and_ids_are_fitted_to_what_each_provider_takes() {
    let loose = json!({"type": "object", "properties": {
        "minimum": {"type": "integer", "minimum": 1, "description": "How many"},
        "either": {"oneOf": [{"type": "string", "maxLength": 3, "format": "date"}, {"type": "object"}]},
    }});
    let mut body = with(tool_loop(CHAT), json!({"prompt_cache_key": "k"}));
    body["response_format"]["json_schema"]["schema"] = loose;
    body["messages"][2]["tool_calls"][0]["id"] = "functions.find:0".into();
    body["messages"][3]["tool_call_id"] = "functions.find:0".into();
    let sent = send(read(CHAT, &body), MESSAGES, Use::Live).unwrap();
    let fitted = json!({"type": "object", "additionalProperties": false, "properties": {
        "minimum": {"type": "integer", "description": "How many\n\n{\"minimum\":1}"},
        "either": {"anyOf": [
            {"type": "string", "format": "date", "description": "{\"maxLength\":3}"},
            {"type": "object", "additionalProperties": false},
        ]},
    }});
    assert_eq!(sent["output_config"]["format"]["schema"], fitted);
    assert_eq!(sent["messages"][1]["content"][1]["id"], "functions-2e-find-3a-0");
    assert_eq!(sent["messages"][2]["content"][0]["tool_use_id"], "functions-2e-find-3a-0");

    // OpenAI's strict mode refuses an optional property, which Anthropic takes.
    let back = send(read(MESSAGES, &sent), CHAT, Use::Live).unwrap();
    assert_eq!(back["response_format"]["json_schema"]["strict"], false);

    body["response_format"]["json_schema"]["schema"] = json!({"type": "object", "additionalProperties": {}});
    assert!(send(read(CHAT, &body), MESSAGES, Use::Live).unwrap_err().detail.contains("`additionalProperties`"));
}

#[test]
fn openai_and_azure_serve_responses_as_they_come() {
    let goes_as = |dialect, url, from| {
        let (binding, request) = (Binding::new(dialect, url).unwrap(), read(from, &greeting(from)));
        let format = wire::format_for(&binding, &request);
        assert_eq!(wire::prepare(&binding, request, Use::Live).unwrap().format, format);
        format
    };
    assert_eq!(goes_as(Dialect::Openai, "", RESPONSES), RESPONSES);
    assert_eq!(goes_as(Dialect::Openai, "", MESSAGES), CHAT);
    assert_eq!(goes_as(Dialect::Azure, "https://r.example/openai/v1", RESPONSES), RESPONSES);
    assert_eq!(goes_as(Dialect::Azure, "https://r.example/openai/deployments/d", RESPONSES), CHAT);
    assert_eq!(goes_as(Dialect::Groq, "", RESPONSES), CHAT);
    assert_eq!(Binding::new(Dialect::Openai, "https://api.openai.com/v1/responses"), Binding::new(Dialect::Openai, ""));
}

#[test]
fn a_model_that_takes_tools_only_through_responses_gets_them_that_way() {
    let openai = Binding::new(Dialect::Openai, "").unwrap();
    for from in [CHAT, MESSAGES] {
        let goes_as = |body| wire::prepare(&openai, read(from, &with(body, json!({"model": "gpt-5.6"}))), Use::Live);
        assert_eq!(goes_as(tool_loop(from)).unwrap().format, RESPONSES);
        assert_eq!(goes_as(greeting(from)).unwrap().format, CHAT);
    }
}

#[test]
fn what_is_left_out_and_not_refused_is_named_for_preflight() {
    let cautions = |from, members, to| {
        let mut left_out = wire::LeftOut::default();
        left_out.add_translation("small", &read(from, &with(greeting(from), members)), to);
        left_out.cautions()
    };
    let marked = json!([{"type": "text", "text": "Be brief", "cache_control": {"type": "ephemeral"}}]);
    let thought = json!([{"role": "assistant", "content": [{"type": "thinking"}]}, {"role": "user", "content": "So?"}]);
    let bounded = json!({"type": "object", "properties": {"age": {"type": "integer", "minimum": 0}}});
    let asking_for = |schema| json!({"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}});
    for (from, members, to, naming) in [
        (MESSAGES, json!({"system": marked}), CHAT, "cache marks"),
        (MESSAGES, json!({"messages": thought}), RESPONSES, "without their thinking"),
        (RESPONSES, json!({"store": false, "input": [{"type": "reasoning"}]}), CHAT, "without their thinking"),
        (MESSAGES, json!({"thinking": {"type": "adaptive"}}), CHAT, "will hold no thinking"),
        (RESPONSES, json!({}), MESSAGES, "`previous_response_id`"),
        (CHAT, asking_for(bounded), MESSAGES, "`minimum`"),
    ] {
        let named = cautions(from, members.clone(), to);
        assert!(named.len() == 1 && named[0].starts_with("small ") && named[0].contains(naming), "{named:?}");
        assert!(cautions(from, members, from).is_empty());
    }
    assert!(pairs().all(|(from, to)| cautions(from, tool_loop(from), to).is_empty()));
}

#[test]
fn a_prompt_that_ollama_may_cut_is_named_for_preflight() {
    for (dialect, bytes, is_named) in
        [(Dialect::Ollama, 20_000, true), (Dialect::Ollama, 2000, false), (Dialect::Vllm, 20_000, false)]
    {
        let request = ChatRequest::from_prompt(&"x".repeat(bytes));
        let sent = wire::prepare(&Binding::new(dialect, "").unwrap(), request, Use::Live).unwrap();
        let mut left_out = wire::LeftOut::default();
        left_out.add_length("small", dialect, &sent);
        assert_eq!(!left_out.cautions().is_empty(), is_named);
    }
}
