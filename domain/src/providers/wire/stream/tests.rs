use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;
use crate::providers::connection::Dialect;

fn reader(dialect: Dialect, usage_chunk: bool) -> StreamReader {
    let options = StreamOptions { format: Format::ChatCompletions, usage_chunk, keep_answer: true };
    StreamReader::new(dialect.preset().format, options, Timestamp(0))
}

/// Returns the step after an event, and the data that the caller gets for it.
fn feed(reader: &mut StreamReader, data: impl ToString) -> (Step, Vec<String>) {
    let mut events = Vec::new();
    let step = reader.read(data.to_string(), &mut events);
    if step == Step::End {
        events.extend(reader.close());
    }
    (step, events.into_iter().map(|event| event.data).collect())
}

fn anthropic_events() -> Vec<Value> {
    let usage = json!({"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 1});
    let tool =
        |name| json!({"type": "content_block_start", "content_block": {"type": "tool_use", "id": name, "name": name}});
    let delta = |delta| json!({"type": "content_block_delta", "delta": delta});
    vec![
        json!({"type": "message_start", "message": {"id": "msg_1", "model": "m", "usage": usage}}),
        json!({"type": "ping"}),
        delta(json!({"type": "thinking_delta", "thinking": "Hmm."})),
        delta(json!({"type": "text_delta", "text": "Looking."})),
        tool("find"),
        delta(json!({"type": "input_json_delta", "partial_json": "{\"q\":"})),
        delta(json!({"type": "input_json_delta", "partial_json": "1}"})),
        json!({"type": "content_block_stop"}),
        tool("now"),
        json!({"type": "content_block_stop"}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 100}}),
        json!({"type": "message_stop"}),
    ]
}

#[test]
fn anthropic_events_become_chunks_that_read_back_alike() {
    let (mut ours, mut clients) = (reader(Dialect::Anthropic, true), reader(Dialect::Openai, true));
    for event in anthropic_events() {
        for chunk in feed(&mut ours, event).1 {
            feed(&mut clients, chunk);
        }
    }
    for reader in [ours, clients] {
        assert_eq!(reader.usage(), Some(Usage { input: 200, cache_read: 800, output: 100, ..Usage::default() }));
        assert_eq!(reader.into_answer().unwrap().to_text(), "Looking.\nfind({\"q\":1})\nnow({})");
    }
}

#[test]
fn each_spelling_of_a_streamed_call_is_kept() {
    let spellings: [fn(&str, &str) -> Value; 4] = [
        |name, text| json!({"tool_calls": [{"index": 0, "function": {"name": name, "arguments": text}}]}),
        |name, text| json!({"tool_calls": [{"index": 0, "custom": {"name": name, "input": text}}]}),
        |name, text| json!({"function_call": {"name": name, "arguments": text}}),
        |name, text| {
            let call = json!({"name": name, "arguments": text});
            json!({"function_call": call, "tool_calls": [{"index": 0, "function": call}]})
        },
    ];
    for delta in spellings {
        let mut reader = reader(Dialect::Openai, false);
        for delta in [delta("find", "Par"), delta("", "is")] {
            feed(&mut reader, json!({"choices": [{"index": 0, "delta": delta}]}));
        }
        assert_eq!(reader.into_answer().unwrap().to_text(), "find(Paris)");
    }
}

#[test]
fn counts_from_before_the_finish_are_not_usage() {
    let mut anthropic = reader(Dialect::Anthropic, false);
    anthropic_events()[..10].iter().for_each(|event| drop(feed(&mut anthropic, event)));
    let mut running = reader(Dialect::Vllm, false);
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 1});
    feed(&mut running, json!({"choices": [{"delta": {"content": "a"}}], "usage": usage}));
    assert_eq!((anthropic.usage(), running.usage()), (None, None));
}

#[test]
fn the_usage_chunk_goes_only_to_clients_that_asked() {
    let chunk = r#"{"choices": [], "service_tier": "flex", "usage": {"prompt_tokens": 9, "completion_tokens": 1}}"#;
    assert_eq!(feed(&mut reader(Dialect::Openai, true), chunk).1, [chunk]);
    let mut unasked = reader(Dialect::Openai, false);
    assert_eq!(feed(&mut unasked, chunk), (Step::More, vec![]));
    assert_eq!(feed(&mut unasked, DONE), (Step::End, vec![DONE.to_owned()]));
    assert_eq!((unasked.usage().map(|usage| usage.input), unasked.at_list_prices()), (Some(9), false));
}

#[test]
fn unusable_output_fails_the_stream_and_is_still_charged() {
    let mut reader = reader(Dialect::Anthropic, false);
    feed(&mut reader, anthropic_events().remove(0));
    let delta = json!({"stop_reason": "schema_enforcement_failed"});
    let (step, _) = feed(&mut reader, json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 7}}));
    assert_eq!(step, Step::stopped("schema_enforcement_failed"));
    assert_eq!(reader.usage(), Some(Usage { input: 200, cache_read: 800, output: 7, ..Usage::default() }));
}

#[test]
fn content_that_streams_as_parts_is_kept_without_its_thinking() {
    let mut reader = reader(Dialect::Mistral, false);
    for content in [json!([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Pa"}]), json!("ris")] {
        feed(&mut reader, json!({"choices": [{"delta": {"content": content}}]}));
    }
    assert_eq!(reader.into_answer().unwrap().text, "Paris");
}

#[test]
fn an_error_event_fails_the_stream() {
    let error = r#"{"type": "error", "error": {"message": "Overloaded"}}"#;
    for dialect in [Dialect::Anthropic, Dialect::Openrouter] {
        assert_eq!(feed(&mut reader(dialect, false), error).0, Step::Fail("Overloaded".into()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn damaged_events_in_any_order_give_well_formed_chunks(
        events in prop::collection::vec(
            (
                select(anthropic_events()),
                select(vec!["message", "usage", "delta", "content_block", "index"]),
                select(vec![json!(null), json!(-1), json!("x"), json!([1]), json!({"usage": 3})]),
            ),
            0..12,
        ),
    ) {
        let mut reader = reader(Dialect::Anthropic, true);
        for (mut event, member, damage) in events {
            event[member] = damage;
            for chunk in feed(&mut reader, event).1.into_iter().filter(|chunk| chunk != DONE) {
                prop_assert!(serde_json::from_str::<Value>(&chunk).unwrap()["choices"].is_array());
            }
        }
    }
}

#[test]
fn a_chunk_that_does_more_than_add_text_is_read_whole() {
    let text = |more: Value| {
        let mut chunk = json!({"choices": [{"index": 0, "delta": {"content": "a\n"}, "finish_reason": null}]});
        let (place, member, value) = (more[0].as_str().unwrap(), more[1].as_str().unwrap(), more[2].clone());
        chunk.pointer_mut(place).unwrap()[member] = value;
        chunk
    };
    let after_start = |more| {
        let mut reader = reader(Dialect::Openai, true);
        feed(&mut reader, text(json!(["", "usage", null])));
        let (step, sent) = feed(&mut reader, text(more));
        assert_eq!(sent.len(), usize::from(step == Step::More));
        (step, reader)
    };
    let answer = |more| after_start(more).1.into_answer().unwrap().to_text();
    assert_eq!(answer(json!(["", "obfuscation", "x"])), "a\na\n");
    assert_eq!(answer(json!(["/choices/0", "index", 1])), "a\n");
    let call = json!([{"index": 0, "function": {"name": "find", "arguments": "{}"}}]);
    assert!(answer(json!(["/choices/0/delta", "tool_calls", call])).ends_with("find({})"));
    assert_eq!(after_start(json!(["/choices/0/delta", "refusal", "No."])).1.finish(), Finish::Refused);
    assert_eq!(after_start(json!(["/choices/0", "finish_reason", "length"])).1.finish(), Finish::CutOff);

    let (_, mut reader) = after_start(json!(["", "usage", {"prompt_tokens": 3, "completion_tokens": 2}]));
    feed(&mut reader, DONE);
    assert_eq!(reader.usage().unwrap().output, 2);
    let error = json!({"message": "Overloaded."});
    for more in
        [json!(["", "error", error]), json!(["/choices/0", "error", error]), json!(["", "x_groq", {"error": error}])]
    {
        assert_eq!(after_start(more).0, Step::Fail("Overloaded.".into()));
    }
}
