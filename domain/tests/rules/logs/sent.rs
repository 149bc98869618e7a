//! Tools take a request apart and respell some of it. A case is the request as it was sent.

use serde_json::{Value, json};
use switchproof_domain::{
    cases::import::{self, Mapping},
    providers::chat::Finish,
};

use super::{lines, pair, questions, read, reply, request, said, served, user};

fn schema() -> Value {
    json!({"type": "object", "properties": {"order": {"type": "integer"}}})
}

fn braintrust(input: Value, settings: Value, output: Value) -> Value {
    json!({"span_id": "s", "span_attributes": {"type": "llm"}, "input": input, "metadata": settings, "output": output})
}

fn langsmith(inputs: Value, settings: Value, outputs: Value) -> Value {
    json!({"run_type": "llm", "inputs": inputs, "outputs": outputs, "extra": {"invocation_params": settings}})
}

fn anthropic_reply() -> Value {
    json!({"role": "assistant", "content": [{"type": "text", "text": "Here."}], "stop_reason": "end_turn"})
}

fn output_items() -> Value {
    json!([{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Here."}]}])
}

#[test]
fn a_request_comes_back_in_the_format_that_it_was_sent_in() {
    let system = json!({"role": "system", "content": "Be brief."});
    let text = json!({"format": {"type": "json_schema", "name": "reply", "schema": schema()}});
    let call = json!({"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}});
    let result = json!({"role": "tool", "content": "Lost", "tool_call_id": "c"});
    let langchain_turns = json!([[
        {"type": "human", "content": "Where?"},
        {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "find", "args": {}}]},
        {"type": "tool", "content": "Lost", "tool_call_id": "c"},
    ]]);
    for (record, sent) in [
        (
            braintrust(json!([user("Where?"), system]), json!({"stop_sequences": ["END"]}), anthropic_reply()),
            json!({"switchproof_format": "messages", "system": "Be brief.", "messages": [user("Where?")], "stop_sequences": ["END"]}),
        ),
        (
            langsmith(json!({"input": "Where?", "instructions": "Be brief.", "text": text}), json!({}), said("Here.")),
            json!({"switchproof_format": "responses", "instructions": "Be brief.", "input": [user("Where?")], "text": text}),
        ),
        (
            braintrust(json!([user("Where?")]), json!({"reasoning_effort": "low", "text": "A note"}), output_items()),
            json!({"switchproof_format": "responses", "input": [user("Where?")], "reasoning": {"effort": "low"}}),
        ),
        (
            langsmith(
                json!({"messages": langchain_turns}),
                json!({"tools": [{"name": "find", "input_schema": schema()}], "stop_sequences": ["END"]}),
                said("Here."),
            ),
            json!({
                "messages": [user("Where?"), {"role": "assistant", "content": "", "tool_calls": [call]}, result],
                "tools": [{"type": "function", "function": {"name": "find", "parameters": schema()}}], "stop": ["END"],
            }),
        ),
        (
            json!({"request": {"messages": [user("Where?")], "top_k": 5}, "response": anthropic_reply()}),
            json!({"switchproof_format": "messages", "messages": [user("Where?")], "top_k": 5}),
        ),
    ] {
        let import = read(lines([record]));
        assert_eq!((request(&import), served(&import).answer.text.as_str()), (sent, "Here."));
    }
}

#[test]
fn numbered_attributes_are_read_unless_some_are_missing() {
    let span = json!({"span_id": "1", "attributes": {
        "llm.request.type": "chat", "gen_ai.request.model": "big-1",
        "gen_ai.request.structured_output_schema": schema().to_string(),
        "llm.request.functions.0.name": "find", "llm.request.functions.0.parameters": schema().to_string(),
        "gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "Where?",
        "gen_ai.prompt.2.role": "tool", "gen_ai.prompt.2.content": "[1]", "gen_ai.prompt.2.tool_call_id": "c",
        "gen_ai.prompt.1.role": "assistant", "gen_ai.prompt.1.tool_calls.0.id": "c",
        "gen_ai.prompt.1.tool_calls.0.name": "find", "gen_ai.prompt.1.tool_calls.0.arguments": "{}",
        "gen_ai.completion.0.content": "In Os", "gen_ai.completion.0.finish_reason": "length",
        "gen_ai.usage.prompt_tokens": 20, "gen_ai.usage.cache_read_input_tokens": 8,
        "gen_ai.usage.completion_tokens": 3, "llm.usage.total_tokens": 23,
    }});
    let mut gapped = span.clone();
    gapped["attributes"].as_object_mut().unwrap().retain(|name, _| !name.starts_with("gen_ai.prompt.0"));
    let import = read(lines([span, gapped]));
    let call = json!({"id": "c", "type": "function", "function": {"name": "find", "arguments": "{}"}});
    let result = json!({"role": "tool", "content": "[1]", "tool_call_id": "c"});
    assert_eq!(
        request(&import),
        json!({
            "messages": [user("Where?"), {"role": "assistant", "tool_calls": [call]}, result],
            "tools": [{"type": "function", "function": {"name": "find", "parameters": schema()}}],
            "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema()}},
        })
    );
    let served = served(&import);
    assert_eq!((served.answer.text.as_str(), served.finish), ("In Os", Finish::CutOff));
    assert_eq!(served.usage.map(|usage| (usage.input, usage.cache_read)), Some((12, 8)));
    assert_eq!(import.log.unwrap().unreadable, 1);
}

#[test]
fn calls_are_found_inside_their_traces() {
    let call = |question| langsmith(json!({"messages": [user(question)]}), json!({}), reply("big-1", "Here."));
    let chain = |children| json!({"run_type": "chain", "inputs": {"input": "Hi"}, "child_runs": children});
    let import = read(lines([chain(json!([call("One"), chain(json!([call("Two")]))]))]));
    assert_eq!(questions(&import), ["One", "Two"]);
    assert_eq!(import.log.unwrap().not_model_calls, 2);

    let generation =
        json!({"traceId": "t", "type": "GENERATION", "startTime": "now", "input": [user("One")], "output": "Here."});
    let import = read(lines([json!({"input": "Hi", "output": "Bye", "observations": [generation]})]));
    assert_eq!((questions(&import), import.cases[0].expected_label.clone()), (vec!["One".to_owned()], None));
}

#[test]
fn what_a_log_holds_only_in_part_is_no_case() {
    let cut = "It is ... (litellm_truncated skipped 900 chars. Sorry) ... there.";
    let whole = braintrust(json!([user("Where?")]), json!({}), said("Here."));
    let import = read(lines([
        whole,
        braintrust(json!([user(cut)]), json!({}), said("Here.")),
        braintrust(json!([user("Why?")]), json!({}), said(cut)),
        braintrust(json!([user("And?")]), json!({"previous_response_id": "r"}), output_items()),
        braintrust(json!([{"type": "function_call_output", "call_id": "c", "output": "7"}]), json!({}), output_items()),
    ]));
    assert!(import.notices.iter().any(|notice| notice.contains("2 requests with `previous_response_id`")));
    let log = import.log.unwrap();
    assert_eq!((log.drawn, log.unreadable, log.continued), (1, 2, 2));
}

#[test]
fn a_batch_is_joined_only_where_that_is_sure_and_says_what_is_missing() {
    let asked = |id, question| json!({"custom_id": id, "body": pair("big-1", question, "")["request"]});
    let result = |id| json!({"custom_id": id, "response": {"status_code": 200, "body": reply("big-1", "Here.")}});
    let two_batches =
        read(lines([asked("a", "One"), asked("b", "Two"), asked("a", "Other"), result("a"), result("b")]));
    assert_eq!(questions(&two_batches), ["Two"]);

    let in_a_list = read(lines([json!({"requests": [asked("a", "One")]}), result("a")]));
    assert_eq!(served(&in_a_list).answer.text, "Here.");

    let input_alone = read(lines([asked("a", "One")]));
    assert!(input_alone.notices.iter().any(|notice| notice.contains("cat input.jsonl output.jsonl")));
    let results_alone = import::read(lines([result("a")]).as_bytes(), "", &Mapping::default()).unwrap_err();
    assert!(results_alone.detail.contains("cat input.jsonl output.jsonl"), "{results_alone}");
}
