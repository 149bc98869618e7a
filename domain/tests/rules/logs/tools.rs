//! One call, as each tool logs it.

use serde_json::{Value, json};
use switchproof_domain::{
    cases::CaseDraft,
    cases::import::{Export, Import},
    money::pricing::Usage,
    providers::{chat::Finish, wire::Format},
    text::spreadsheet::Sheet,
};

use super::{lines, pair, read, read_with, reply, request, said, served, user};

const USAGE: Usage = Usage { input: 12, cache_read: 8, cache_write: 0, cache_write_long: 0, output: 3, reasoning: 0 };

fn turns() -> Value {
    json!([{"role": "system", "content": "Be brief."}, user("Where is it?")])
}

fn body() -> Value {
    json!({"model": "big-1", "messages": turns(), "temperature": 0.5})
}

fn otlp_span(operation: &str, status: i64) -> Value {
    let text = |key, value: String| json!({"key": key, "value": {"stringValue": value}});
    let count = |key, value: &str| json!({"key": key, "value": {"intValue": value}});
    let message = |role, text| json!([{"role": role, "parts": [{"type": "text", "content": text}]}]).to_string();
    json!({"spanId": "a1", "status": {"code": status}, "attributes": [
        text("gen_ai.operation.name", operation.into()),
        text("gen_ai.request.model", "big-1".into()),
        {"key": "gen_ai.request.temperature", "value": {"doubleValue": 0.5}},
        text("gen_ai.system_instructions", json!([{"type": "text", "content": "Be brief."}]).to_string()),
        text("gen_ai.input.messages", message("user", "Where is it?")),
        text("gen_ai.output.messages", message("assistant", "On its way.")),
        count("gen_ai.usage.input_tokens", "20"),
        count("gen_ai.usage.cache_read.input_tokens", "8"),
        count("gen_ai.usage.output_tokens", "3"),
    ]})
}

fn langfuse(kind: &str, level: &str) -> Value {
    json!({
        "trace_id": "t", "type": kind, "level": level, "start_time": "2027-01-01 10:00:00.000000",
        "input": turns().to_string(), "output": said("On its way.").to_string(), "provided_model_name": "big-1",
        "model_parameters": r#"{"temperature": "0.5", "max_tokens": "Infinity", "top_p": 1, "presence_penalty": 0}"#,
        "usage_details": {"input": 12, "input_cached_tokens": 8, "output": 3, "total": 23},
    })
}

fn langsmith(run_type: &str, error: Value) -> Value {
    let message = |class, kwargs| json!({"lc": 1, "type": "constructor", "id": ["langchain", class], "kwargs": kwargs});
    let asked = [("SystemMessage", "Be brief."), ("HumanMessage", "Where is it?")];
    let usage =
        json!({"input_tokens": 20, "output_tokens": 3, "total_tokens": 23, "input_token_details": {"cache_read": 8}});
    let answer = message("AIMessage", json!({"content": "On its way.", "usage_metadata": usage, "tool_calls": []}));
    json!({
        "run_type": run_type, "error": error,
        "inputs": {"messages": [asked.map(|(class, text)| message(class, json!({"content": text})))]},
        "outputs": {"generations": [[{"text": "On its way.", "message": answer}]]},
        "extra": {"metadata": {"ls_model_name": "big-1"}, "invocation_params": {"temperature": 0.5, "stop": null}},
    })
}

fn litellm(call_type: &str, status: &str) -> Value {
    json!({
        "call_type": call_type, "status": status, "model": "big-1", "messages": turns(),
        "response": reply("big-1", "On its way."), "model_parameters": {"temperature": 0.5, "extra_body": {}},
    })
}

fn braintrust(kind: &str, error: Value) -> Value {
    json!({
        "span_id": "s", "span_attributes": {"type": kind}, "error": error, "input": turns(),
        "output": [{"index": 0, "message": said("On its way."), "finish_reason": "stop"}],
        "metadata": {"model": "big-1", "temperature": 0.5},
        "metrics": {"prompt_tokens": 20, "prompt_cached_tokens": 8, "completion_tokens": 3, "tokens": 23},
    })
}

fn helicone(status: i64) -> Value {
    json!({"response_status": status, "request_body": body(), "response_body": reply("big-1", "On its way.")})
}

fn as_csv(records: &[Value]) -> String {
    let mut sheet = Sheet::new(records[0].as_object().unwrap().keys());
    for record in records {
        let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        sheet.row(record.as_object().unwrap().values().map(cell));
    }
    String::from_utf8(sheet.into_bytes()).unwrap()
}

#[test]
fn every_tool_gives_the_same_case_and_counts_what_it_skips() {
    let observations =
        [langfuse("GENERATION", "DEFAULT"), langfuse("GENERATION", "ERROR"), langfuse("SPAN", "DEFAULT")];
    let spans = [otlp_span("chat", 1), otlp_span("chat", 2), otlp_span("execute_tool", 1)];
    let result = |id, status| json!({"custom_id": id, "response": {"status_code": status, "body": reply("big-1", "On its way.")}});
    let batch = [
        json!({"custom_id": "a", "body": body()}),
        json!({"custom_id": "b", "body": body()}),
        result("b", 500),
        result("a", 200),
    ];
    let wrapped =
        |status| json!({"at": 1, "status": status, "call": {"sent": body(), "got": reply("big-1", "On its way.")}});
    let events = [braintrust("llm", Value::Null), braintrust("llm", "boom".into()), braintrust("task", Value::Null)];
    for (shape, file, other_steps) in [
        ("OpenTelemetry spans", lines([json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})]), 1),
        ("a Langfuse export", lines(observations.clone()), 1),
        ("a Langfuse export", as_csv(&observations), 1),
        ("a Langfuse export", format!("{:#}", json!({"meta": {"page": 1}, "data": observations})), 1),
        (
            "a LangSmith export",
            lines([langsmith("llm", Value::Null), langsmith("llm", "boom".into()), langsmith("chain", Value::Null)]),
            1,
        ),
        (
            "a LiteLLM log",
            lines([
                litellm("acompletion", "success"),
                litellm("acompletion", "failure"),
                litellm("aembedding", "success"),
            ]),
            1,
        ),
        ("a Braintrust export", json!({"events": events, "cursor": "x"}).to_string(), 1),
        ("a Helicone export", json!([helicone(200), helicone(429)]).to_string(), 0),
        ("a Helicone export", as_csv(&[helicone(200), helicone(429)]), 0),
        ("a batch file", lines(batch), 0),
        ("a log of requests and answers", json!({"hits": {"items": [wrapped(200), wrapped(503)]}}).to_string(), 0),
    ] {
        let import = read(&file);
        let (log, case, served) = (import.log.as_ref().unwrap(), &import.cases[0], served(&import));
        assert_eq!(
            (log.shape.as_str(), log.drawn, log.failed, log.not_model_calls),
            (shape, 1, 1, other_steps),
            "{file}"
        );
        assert_eq!(request(&import), json!({"messages": turns(), "temperature": 0.5}), "{shape}");
        assert_eq!((served.answer.text.as_str(), served.model.as_deref()), ("On its way.", Some("big-1")), "{shape}");
        assert_eq!((served.usage, case.route.as_str()), (Some(USAGE), "big-1"), "{shape}");
        assert_eq!([&case.expected_label, &case.expected, &case.reference_notes], [&None; 3], "{shape}");
    }
}

#[test]
fn a_pair_keeps_its_format_its_calls_and_how_it_ended() {
    let responses = json!({
        "request": {"model": "big-1", "instructions": "Be brief.", "input": "Refund 7"},
        "response": {"object": "response", "status": "completed", "model": "big-1",
                     "output": [{"type": "function_call", "call_id": "c", "name": "refund", "arguments": "{}"}]},
    });
    let message = json!({"type": "message", "role": "assistant", "model": "big-1", "stop_reason": "max_tokens",
                         "content": [{"type": "text", "text": "On its"}], "usage": {"input_tokens": 9, "output_tokens": 2}});
    let params = json!({"model": "big-1", "system": "Be brief.", "max_tokens": 2, "messages": [user("Where?")]});
    let batch = [
        json!({"custom_id": "a", "params": params}),
        json!({"custom_id": "a", "result": {"type": "succeeded", "message": message}}),
    ];
    for (file, format, text, finish, has_usage) in [
        (lines([responses]), Format::Responses, "refund({})", Finish::Complete, false),
        (lines(batch), Format::Messages, "On its", Finish::CutOff, true),
    ] {
        let import = read(file);
        let (asked, served) = (import.cases[0].request(), served(&import));
        assert_eq!((asked.format(), asked.system_prompt().as_str(), asked.model()), (format, "Be brief.", None));
        assert_eq!(
            (served.answer.to_text().as_str(), served.finish, served.usage.is_some()),
            (text, finish, has_usage)
        );
    }
}

#[test]
fn a_span_keeps_its_tools_and_their_results() {
    let asked = json!([
        {"role": "user", "parts": [{"type": "text", "content": "Where?"}]},
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "find", "arguments": {"order": 7}}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "in Oslo"}]},
    ]);
    let answer =
        json!([{"role": "assistant", "parts": [{"type": "text", "content": "Os"}], "finish_reason": "length"}]);
    let import = read(lines([json!({"context": {"span_id": "1"}, "attributes": {
        "gen_ai.input.messages": asked, "gen_ai.output.messages": answer,
        "gen_ai.tool.definitions": [{"type": "function", "name": "find", "parameters": {}}],
    }})]));
    let request = request(&import);
    assert_eq!(request["tools"], json!([{"type": "function", "function": {"name": "find", "parameters": {}}}]));
    assert_eq!(request["messages"][1]["tool_calls"][0]["function"]["arguments"], r#"{"order":7}"#);
    assert_eq!(request["messages"][2], json!({"role": "tool", "tool_call_id": "c", "content": "in Oslo"}));
    assert_eq!(served(&import).finish, Finish::CutOff);
}

#[test]
fn what_is_no_answer_is_never_kept_as_one() {
    let with_response =
        |question: &str, response| json!({"request": {"messages": [user(question)]}, "response": response});
    let continued = json!({"request": {"model": "big-1", "input": "And?", "previous_response_id": "r"}, "response": reply("big-1", "x")});
    let file = lines([
        pair("big-1", "Where?", "Here."),
        with_response("a", json!({"error": {"message": "overloaded"}})),
        with_response("b", reply("big-1", " ")),
        with_response("c", Value::Null),
        with_response("d", json!({"choices": []})),
        with_response("e", "data: {\"choices\": []}".into()),
        pair("big-1", "f", "redacted-by-litellm"),
        pair("big-1", " ", "Nothing was asked."),
        continued,
    ]);
    let log = read(format!("{file}{{\"request\": {{\"mess\nnot JSON\n{}", lines([pair("big-1", "Last?", "Yes.")])))
        .log
        .unwrap();
    assert_eq!((log.entries, log.drawn, log.failed, log.empty, log.unreadable, log.continued), (12, 2, 1, 6, 2, 1));
}

#[test]
fn counts_that_do_not_add_up_are_no_usage() {
    let usage = |details| {
        let mut observation = langfuse("GENERATION", "DEFAULT");
        observation["usage_details"] = details;
        served(&read(lines([observation]))).usage
    };
    assert_eq!(usage(json!({"input": 20, "input_cached_tokens": 8, "output": 3, "total": 23})), Some(USAGE));
    assert_eq!(usage(json!({"input": 9, "output": 1, "output_reasoning_tokens": 2, "total": 12})).unwrap().output, 3);
    assert_eq!(usage(json!({"input": 20, "output": 3, "total": 99})), None);
    assert_eq!(usage(json!({"input": 0, "output": 0, "total": 0})), None);
    let sums = json!({"model": "big-1", "input": "12", "output": "144"});
    assert_eq!(served(&read(lines([sums]))).usage, None);
}

#[test]
fn a_log_that_went_through_a_data_frame_reads_the_same() {
    let file = lines([pair("big-1", "Where?", "Here.")]);
    let retyped = file.replace(":20,", ":20.0,").replace(r#""user""#, r#""User ""#);
    assert_eq!(read(retyped).cases, read(file).cases);
}

#[test]
fn a_log_that_went_through_a_spreadsheet_reads_the_same() {
    let plain = read("model,prompt,response,prompt_tokens,completion_tokens\nbig-1,Where?,Here.,1200,3\n");
    let saved = "Last week\n\nModel;Prompt;Response;Prompt Tokens;Completion Tokens\nbig-1;Where?;Here.;1,200;3\n";
    assert_eq!((read(saved).cases, read(saved).lines), (plain.cases, vec![4]));
    assert_eq!(read_with(saved, json!({"label": "Response"})).cases[0].expected_label.as_deref(), Some("Here."));
}

#[test]
fn a_served_answer_is_the_key_only_when_it_is_named_as_that() {
    let file = lines([pair("big-1", "Where?", "shipping")]);
    let label = |import: &Import| import.cases[0].expected_label.clone();
    let by_path = read_with(&file, json!({"answer": "response.choices[0].message.content"}));
    assert_eq!((label(&by_path), served(&by_path)), (None, served(&read(&file))));
    for path in ["response", "response.choices[0].message", "response.choices[-1].message.content"] {
        assert_eq!(label(&read_with(&file, json!({"label": path}))).unwrap(), "shipping");
    }
    let flat = read("model,prompt,response\nbig-1,Where?,shipping\n");
    assert_eq!((label(&flat), served(&flat).answer.text.as_str()), (None, "shipping"));
}

#[test]
fn an_export_keeps_the_served_answer_and_the_request_that_it_answered() {
    let mut draft = CaseDraft::from_prompt("Edited since");
    draft.served = Some(served(&read(lines([pair("big-1", "Where?", "=1+1")]))));
    let mut export = Export::default();
    export.add(&draft);
    assert_eq!(read([Export::header(), export.into_bytes()].concat()).cases, [draft.check().unwrap()]);
}
