use proptest::{prelude::*, sample::select};
use switchproof_domain::{
    money::{
        Rate,
        pricing::{Price, Usage},
    },
    providers::{
        call::{Completion, Effect},
        chat::Finish,
        wire::{LoggedReply, stream},
    },
};

use super::*;
use crate::support::seeded;

/// Returns a reply as its provider writes it: some reasoning, a text, and two calls.
pub fn reply(format: Format, said: &str, usage: Usage) -> Value {
    let Usage { input, cache_read, cache_write, cache_write_long, output, reasoning } = usage;
    let (written, prompt) = (cache_write + cache_write_long, usage.prompt_tokens());
    let calls = [("a", "find", r#"{"order":7}"#), ("b", "now", "{}")];
    match format {
        CHAT => json!({
            "id": "chatcmpl-1", "object": "chat.completion", "model": "m", "novelty": 1,
            "choices": [{"index": 0, "finish_reason": "tool_calls", "message": {
                "role": "assistant", "content": said, "reasoning_content": "Hm",
                "tool_calls": calls.map(|(id, name, arguments)| {
                    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
                }),
            }}],
            "usage": {
                "prompt_tokens": prompt, "completion_tokens": output,
                "prompt_tokens_details": {"cached_tokens": cache_read, "cache_write_tokens": written},
                "completion_tokens_details": {"reasoning_tokens": reasoning},
            },
        }),
        RESPONSES => {
            let [find, now] = calls.map(|(id, name, arguments)| {
                json!({"type": "function_call", "id": name, "call_id": id, "name": name, "arguments": arguments})
            });
            let message = |phase, text| {
                let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
                json!({"type": "message", "id": phase, "role": "assistant", "phase": phase, "content": content})
            };
            json!({
                "id": "resp_1", "object": "response", "model": "m", "status": "completed", "error": null, "novelty": 1,
                "output": [
                    {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "Hm"},
                    message("commentary", "Hm"), message("final_answer", said), find, now,
                ],
                "usage": {
                    "input_tokens": prompt, "output_tokens": output,
                    "input_tokens_details": {
                        "cached_tokens": cache_read, "cache_write_tokens": written,
                        "cache_write_tokens_details": {"ttl_12h_tokens": cache_write_long},
                    },
                    "output_tokens_details": {"reasoning_tokens": reasoning},
                },
            })
        }
        MESSAGES => json!({
            "id": "msg_1", "type": "message", "role": "assistant", "model": "m", "stop_reason": "tool_use", "novelty": 1,
            "content": [
                {"type": "thinking", "thinking": "Hm", "signature": "Hm"}, {"type": "text", "text": said},
                {"type": "tool_use", "id": "a", "name": "find", "input": {"order": 7}},
                {"type": "tool_use", "id": "b", "name": "now", "input": {}},
            ],
            "usage": {
                "input_tokens": input, "cache_read_input_tokens": cache_read, "cache_creation_input_tokens": written,
                "cache_creation": {"ephemeral_1h_input_tokens": cache_write_long},
                "output_tokens": output, "output_tokens_details": {"thinking_tokens": reasoning},
            },
        }),
    }
}

pub const SOME_USAGE: Usage =
    Usage { input: 9, cache_read: 0, cache_write: 0, cache_write_long: 0, output: 5, reasoning: 0 };

fn completion(format: Format, body: &[u8]) -> Completion {
    wire::read_reply(speaking(format), format, 200, None, body).unwrap()
}

fn parsed(events: Vec<Event>) -> Vec<Value> {
    data(events).filter_map(|data| serde_json::from_str(&data).ok()).collect()
}

/// Chat Completions has no count of its own for long-lived cache writes.
fn as_told_in(format: Format, usage: Usage) -> Usage {
    let joined = Usage { cache_write: usage.cache_write + usage.cache_write_long, cache_write_long: 0, ..usage };
    if format == CHAT { joined } else { usage }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn the_answer_its_usage_and_its_price_are_the_same_whichever_format_the_caller_used(
        from in select(Format::ALL),
        said in "\\PC{1,20}",
        [input, cache_read, cache_write, cache_write_long, visible, reasoning] in [1..400_000_u32, 0..900_000, 0..9000, 0..9000, 0..9000, 0..9000],
    ) {
        let output = visible + reasoning;
        let usage = as_told_in(from, Usage { input, cache_read, cache_write, cache_write_long, output, reasoning });
        let [input_rate, read_rate, write_rate, long_rate, output_rate] = [2, 1, 3, 4, 8].map(|nano| Rate(nano * 1000));
        let price = Price {
            input: input_rate,
            cached_input: Some(read_rate),
            cache_write: Some(write_rate),
            cache_write_long: Some(long_rate),
            output: output_rate,
            long_context: None,
        };
        let owed = 2 * usage.input + usage.cache_read + 3 * usage.cache_write + 4 * usage.cache_write_long + 8 * output;
        let body = reply(from, &said, usage).to_string().into_bytes();
        let metered = completion(from, &body);
        prop_assert_eq!(metered.answer.to_text(), format!("{said}\nfind({{\"order\":7}})\nnow({{}})"));
        prop_assert_eq!(metered.usage, Some(usage));

        for &to in Format::ALL {
            let told = Completion { usage: Some(as_told_in(to, usage)), ..metered.clone() };
            prop_assert_eq!(&completion(to, &wire::retell_reply(from, to, &body, NOW)), &told);

            let (gateway, relayed) = relay(from, to, data(stream::replay(from, options(from), &body, NOW)));
            prop_assert_eq!(gateway.usage(), Some(usage));
            prop_assert_eq!(price.charge(&gateway.usage().unwrap()).0, i64::from(owed));
            prop_assert_eq!(gateway.into_answer(), Some(metered.answer.clone()));

            for events in [relayed, stream::replay(from, options(to), &body, NOW)] {
                let (caller, _) = relay(to, to, data(events));
                prop_assert_eq!(caller.usage(), told.usage);
                prop_assert_eq!(caller.into_answer(), Some(metered.answer.clone()));
            }
        }
    }
}

#[test]
fn a_reply_in_the_callers_own_format_is_passed_on_byte_for_byte() {
    for &format in Format::ALL {
        let body = format!("{:#}", reply(format, "Hi", SOME_USAGE));
        assert_eq!(wire::retell_reply(format, format, body.as_bytes(), NOW), body.as_bytes());
        let events = stream::replay(format, options(format), body.as_bytes(), NOW);
        assert!(events.iter().any(|event| event.data.contains("Hm")) && events[0].data.contains("novelty"));
        assert!(events.iter().all(|event| event.name.is_some() == (format != CHAT)));
        let spaced = |event: Event| Event { data: event.data.replace("\":", "\" :"), ..event };
        let events: Vec<_> = events.into_iter().map(spaced).collect();
        assert_eq!(relay(format, format, data(events.clone())).1, events);
    }
}

#[test]
fn a_cut_off_or_refused_answer_says_so_in_every_format() {
    for (from, to) in pairs() {
        for (finish, chat, responses, messages) in [
            (Finish::CutOff, "length", "max_output_tokens", "max_tokens"),
            (Finish::Refused, "content_filter", "content_filter", "refusal"),
        ] {
            let mut body = reply(from, "Hi", SOME_USAGE);
            match from {
                CHAT => body["choices"][0]["finish_reason"] = chat.into(),
                RESPONSES => {
                    body = with(body, json!({"status": "incomplete", "incomplete_details": {"reason": responses}}));
                }
                MESSAGES => body["stop_reason"] = messages.into(),
            }
            let body = body.to_string().into_bytes();
            let retold = serde_json::from_slice(&wire::retell_reply(from, to, &body, NOW)).unwrap();
            let logged = LoggedReply::read(&retold).unwrap();
            assert_eq!((logged.format, logged.finish, logged.model.as_deref()), (to, finish, Some("m")));
            let (_, events) = relay(from, to, data(stream::replay(from, options(from), &body, NOW)));
            let word = if to == CHAT {
                chat
            } else if to == RESPONSES {
                responses
            } else {
                messages
            };
            assert!(data(events).any(|data| data.contains(&format!("reason\":\"{word}\""))), "{from} to {to}");
        }
    }
}

#[test]
fn a_failed_response_is_an_error_that_is_still_charged() {
    let error = json!({"code": "rate_limit_exceeded", "message": "Slow down"});
    let failed = with(reply(RESPONSES, "Hi", SOME_USAGE), json!({"status": "failed", "error": error}));
    let whole = wire::read_reply(Dialect::Openai, RESPONSES, 200, None, failed.to_string().as_bytes()).unwrap_err();
    assert_eq!((whole.effect, whole.message.as_str()), (Effect::Charged(SOME_USAGE), "Slow down"));

    let event = json!({"type": "response.failed", "response": failed});
    for &to in Format::ALL {
        let (reader, told) = relay(RESPONSES, to, [event.to_string()]);
        let last = parsed(told).pop().unwrap();
        assert_eq!(reader.usage(), Some(SOME_USAGE));
        assert!(if to == RESPONSES { last == event } else { last["error"]["message"] == "Slow down" }, "{last}");
    }
}

#[test]
fn an_error_is_in_the_callers_own_shape() {
    let error = json!({"message": "No", "type": "server_error", "param": null, "code": "provider_error"});
    assert_eq!(wire::error_body(RESPONSES, 529, &error), json!({"error": error}));
    assert_eq!(
        wire::error_body(MESSAGES, 529, &error),
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "No", "code": "provider_error"}})
    );
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    assert_eq!(parsed(relay(MESSAGES, MESSAGES, [overloaded.to_string()]).1), std::slice::from_ref(&overloaded));
    let told = relay(MESSAGES, RESPONSES, [overloaded.to_string()]).1;
    assert_eq!((told[0].name.as_deref(), &parsed(told.clone())[0]["message"]), (Some("error"), &json!("Busy")));
}

#[test]
fn a_reply_with_charges_beside_its_tokens_has_no_list_price() {
    let mut searched = reply(MESSAGES, "Hi", SOME_USAGE);
    searched["usage"]["server_tool_use"] = json!({"web_search_requests": 1});
    let mut browsed = reply(RESPONSES, "Hi", SOME_USAGE);
    browsed["output"][0] = json!({"type": "web_search_call"});
    for (format, body) in [(MESSAGES, searched), (RESPONSES, browsed)] {
        let body = body.to_string().into_bytes();
        let (streamed, _) = relay(format, format, data(stream::replay(format, options(format), &body, NOW)));
        assert!(!completion(format, &body).at_list_prices && !streamed.at_list_prices(), "{format}");
    }
}

fn chunks_of_calls(fragments: &[Value]) -> Vec<String> {
    let chunk = |call| json!({"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]});
    let finish = json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]});
    fragments.iter().map(chunk).chain([finish]).map(|chunk| chunk.to_string()).collect()
}

#[test]
fn calls_that_are_interleaved_or_unnumbered_stay_apart() {
    let fragment = |index, name, arguments| json!({"index": index, "function": {"name": name, "arguments": arguments}});
    let interleaved = [
        fragment(0, "find", ""),
        fragment(1, "now", "{"),
        fragment(0, "", "{\"order\""),
        fragment(1, "", "}"),
        fragment(0, "", ":7}"),
    ];
    let unnumbered = [("find", "{\"order\""), ("", ":7}"), ("now", "{}")]
        .map(|(name, arguments)| json!({"id": "", "function": {"name": name, "arguments": arguments}}));
    for fragments in [&interleaved[..], &unnumbered] {
        for &to in Format::ALL {
            let (gateway, told) = relay(CHAT, to, chunks_of_calls(fragments));
            let events = parsed(told.clone());
            for reader in [gateway, relay(to, to, data(told)).0] {
                assert_eq!(reader.into_answer().unwrap().to_text(), "find({\"order\":7})\nnow({})", "{to}");
            }
            match to {
                CHAT => assert!(events[0]["choices"][0]["delta"]["tool_calls"][0]["index"].is_number()),
                RESPONSES => assert_eq!(events.last().unwrap()["response"]["output"][1]["call_id"], "call_1"),
                MESSAGES => assert_eq!(events[events.len() - 2]["delta"]["stop_reason"], "tool_use"),
            }
        }
    }
}

#[test]
fn a_prompt_that_gemini_blocks_is_a_refusal() {
    let blocked = json!({"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}).to_string();
    for &to in Format::ALL {
        let told = completion(to, &wire::retell_reply(CHAT, to, blocked.as_bytes(), NOW));
        assert_eq!((told.finish, told.answer.to_text().as_str(), told.usage), (Finish::Refused, "", None));
    }
}
