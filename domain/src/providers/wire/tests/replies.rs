use std::time::Duration;

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::{
    money::{
        NanoUsd, Rate,
        ledger::Charge,
        pricing::{Price, Usage},
    },
    providers::{
        call::{CallError, Completion, Effect, Reason},
        chat::Finish,
        connection::Dialect::{self, Anthropic, Azure, Deepseek, Gemini, Mistral, Openai, Openrouter},
        wire::{Format, openai, read_reply, retell_reply},
    },
    timestamp::Timestamp,
};

fn read(dialect: Dialect, status: u16, body: &Value) -> Result<Completion, CallError> {
    read_reply(dialect, dialect.preset().format, status, None, body.to_string().as_bytes())
}

fn failure(dialect: Dialect, status: u16, body: Value) -> (Reason, Effect) {
    let error = read(dialect, status, &body).unwrap_err();
    (error.reason, error.effect)
}

/// A reply with this usage that reads in either format.
fn answered(usage: Value) -> Value {
    json!({"choices": [{"message": {"content": "Hi"}}], "content": [{"type": "text", "text": "Hi"}], "usage": usage})
}

/// At 2,000 nano-USD a token for input, 500 for cached input, 2,500 and 4,000 for cache writes and 8,000 for output.
fn charge(dialect: Dialect, reply: &Value) -> Option<NanoUsd> {
    let price = Price {
        input: Rate(2_000_000),
        cached_input: Some(Rate(500_000)),
        cache_write: Some(Rate(2_500_000)),
        cache_write_long: Some(Rate(4_000_000)),
        output: Rate(8_000_000),
        long_context: None,
    };
    Charge::for_result(&read(dialect, 200, reply), &price).amount()
}

#[test]
fn cached_tokens_are_charged_once() {
    for (dialect, usage) in [
        (
            Openai,
            json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}}),
        ),
        (Deepseek, json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_cache_hit_tokens": 800})),
        (Anthropic, json!({"input_tokens": 200, "cache_read_input_tokens": 800, "output_tokens": 100})),
    ] {
        assert_eq!(charge(dialect, &answered(usage)), Some(NanoUsd(1_600_000)), "{dialect}");
    }
}

#[test]
fn reasoning_is_neither_free_nor_doubled() {
    let details = json!({"reasoning_tokens": 400});
    for (dialect, usage) in [
        (Openai, json!({"prompt_tokens": 100, "completion_tokens": 500, "completion_tokens_details": details})),
        (Gemini, json!({"prompt_tokens": 100, "completion_tokens": 100, "total_tokens": 600})),
    ] {
        let reply = answered(usage);
        assert_eq!(charge(dialect, &reply), Some(NanoUsd(4_200_000)), "{dialect}");
        assert_eq!(read(dialect, 200, &reply).unwrap().usage.unwrap().reasoning, 400);
    }
}

#[test]
fn cache_writes_take_their_own_rates() {
    let usage = json!({
        "input_tokens": 10, "output_tokens": 0, "cache_creation_input_tokens": 300,
        "cache_creation": {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 200},
    });
    assert_eq!(charge(Anthropic, &answered(usage)), Some(NanoUsd(20_000 + 250_000 + 800_000)));
}

#[test]
fn usage_that_does_not_add_up_is_unknown_and_the_answer_is_kept() {
    for usage in [
        Value::Null,
        json!({"prompt_tokens": 10}),
        json!({"prompt_tokens": 0, "completion_tokens": 0}),
        json!({"prompt_tokens": -5, "completion_tokens": 1}),
        json!({"prompt_tokens": 1e30, "completion_tokens": 1}),
        json!({"prompt_tokens": 10, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 11}}),
    ] {
        assert_eq!(charge(Openai, &answered(usage.clone())), None, "{usage}");
    }
}

#[test]
fn what_was_not_billed_at_list_prices_is_not_priced_at_them() {
    let counts = json!({"prompt_tokens": 10, "completion_tokens": 1, "input_tokens": 10, "output_tokens": 1});
    for (dialect, holder, member, listed, other) in [
        (Openai, "", "service_tier", json!("default"), json!("priority")),
        (Openai, "/usage", "prompt_tokens_details", json!({"audio_tokens": 0}), json!({"audio_tokens": 8})),
        (Openai, "/usage", "completion_tokens_details", json!({"audio_tokens": null}), json!({"audio_tokens": 1})),
        (Anthropic, "/usage", "speed", json!("standard"), json!("fast")),
        (Anthropic, "/usage", "inference_geo", json!("global"), json!("us")),
    ] {
        for (value, expected) in [(listed, Some(NanoUsd(28_000))), (other, None)] {
            let mut reply = answered(counts.clone());
            reply.pointer_mut(holder).unwrap()[member] = value;
            assert_eq!(charge(dialect, &reply), expected, "{reply}");
            reply["error"] = json!("It broke off");
            assert_eq!(charge(dialect, &reply), expected, "{reply}");
        }
    }
}

#[test]
fn a_tool_call_is_a_priced_answer_in_both_formats() {
    let reply = json!({
        "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use", "id": "a", "name": "find", "input": {"n": 7}}],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 5, "cache_read_input_tokens": 20, "output_tokens": 3},
    });
    let direct = read(Anthropic, 200, &reply).unwrap();
    assert_eq!((direct.answer.to_text().as_str(), direct.usage.is_some()), (r#"find({"n":7})"#, true));

    let body = reply.to_string();
    let retold: Value =
        serde_json::from_slice(&retell_reply(Format::Messages, Format::ChatCompletions, body.as_bytes(), Timestamp(0)))
            .unwrap();
    let choice = &retold["choices"][0];
    assert_eq!((&choice["message"]["content"], &choice["finish_reason"]), (&Value::Null, &json!("tool_calls")));
    assert_eq!(read(Openai, 200, &retold).unwrap(), direct);
}

#[test]
fn cut_off_and_refused_answers_are_kept_and_marked() {
    let said = |dialect, choice: Value| {
        let completion = read(dialect, 200, &json!({"choices": [choice]})).unwrap();
        (completion.answer.text, completion.finish)
    };
    assert_eq!(
        said(Openai, json!({"message": {"content": null}, "finish_reason": "length"})),
        ("".into(), Finish::CutOff)
    );
    assert_eq!(said(Openai, json!({"message": {"refusal": "No"}})), ("No".into(), Finish::Refused));
    let parts = json!([{"type": "thinking", "thinking": []}, {"type": "text", "text": "Yes"}]);
    assert_eq!(said(Mistral, json!({"message": {"content": parts}})), ("Yes".into(), Finish::Complete));
}

#[test]
fn only_some_of_anthropics_refusals_are_billed() {
    let refusal = |category: Value| {
        let usage = json!({"input_tokens": 10, "output_tokens": 0});
        json!({"content": [], "stop_reason": "refusal", "stop_details": {"category": category}, "usage": usage})
    };
    assert_eq!(charge(Anthropic, &refusal(json!("bio"))), Some(NanoUsd(20_000)));
    assert_eq!(charge(Anthropic, &refusal(Value::Null)), Some(NanoUsd::ZERO));
}

#[test]
fn a_success_without_an_answer_is_never_free() {
    let error = json!({"code": 429, "message": "Upstream failed"});
    assert_eq!(failure(Openrouter, 200, json!({"error": error})), (Reason::ProviderError, Effect::Uncertain));
    assert_eq!(failure(Openai, 200, json!({"choices": []})), (Reason::UnreadableReply, Effect::Uncertain));
    assert_eq!(
        read_reply(Anthropic, Format::Messages, 200, None, b"<html>").unwrap_err().reason,
        Reason::UnreadableReply
    );
    let stopped = json!({
        "choices": [{"message": {"content": "Par"}, "finish_reason": "insufficient_system_resource"}],
        "usage": {"prompt_tokens": 4, "completion_tokens": 1},
    });
    let used = Usage { input: 4, output: 1, ..Usage::default() };
    assert_eq!(failure(Deepseek, 200, stopped), (Reason::ProviderError, Effect::Charged(used)));
}

#[test]
fn errors_are_classed_by_what_they_mean_for_the_bill() {
    let coded = |code| json!({"error": {"code": code, "message": "No"}});
    let retry = Effect::Retry { after: None };
    for (dialect, status, code, expected) in [
        (Openai, 429, "rate_limit_exceeded", (Reason::RateLimited, retry)),
        (Openai, 429, "insufficient_quota", (Reason::QuotaExhausted, Effect::StopsAll)),
        (Anthropic, 429, "enforced_spend_limit_reached", (Reason::QuotaExhausted, Effect::StopsAll)),
        (
            Anthropic,
            400,
            "You have reached your specified workspace API usage limits",
            (Reason::QuotaExhausted, Effect::StopsAll),
        ),
        (Anthropic, 529, "", (Reason::ProviderError, retry)),
        (Openai, 401, "", (Reason::KeyRejected, Effect::StopsAll)),
        (Gemini, 400, "API_KEY_INVALID", (Reason::KeyRejected, Effect::StopsAll)),
        (Openrouter, 403, "", (Reason::RequestRejected, Effect::Free)),
        (Openai, 400, "content_filter", (Reason::RequestRejected, Effect::Free)),
        (Azure, 400, "content_filter", (Reason::RequestRejected, Effect::Uncertain)),
        (Openai, 408, "", (Reason::ProviderError, Effect::Uncertain)),
        (Openai, 503, "", (Reason::ProviderError, Effect::Uncertain)),
        (Openai, 503, "server_is_overloaded", (Reason::ProviderError, retry)),
        (Gemini, 503, "The model is overloaded", (Reason::ProviderError, retry)),
        (Openai, 500, "overloaded", (Reason::ProviderError, Effect::Uncertain)),
        (Openai, 429, "Request too large for gpt-4o", (Reason::RequestRejected, Effect::Free)),
    ] {
        assert_eq!(failure(dialect, status, coded(code)), expected, "{dialect} {status} {code}");
    }
    let delayed = json!([{"error": {"message": "Slow down", "details": [{}, {"retryDelay": "1.5s"}]}}]);
    let error = read(Gemini, 429, &delayed).unwrap_err();
    assert_eq!(error.effect, Effect::Retry { after: Some(Duration::from_millis(1500)) });
    assert_eq!(error.message, "HTTP 429: Slow down");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_reported_token_lands_in_exactly_one_class(
        [prompt, completion, cached, written, hidden] in proptest::array::uniform5(0..2000_u32),
    ) {
        let reported = json!({"usage": {
            "prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion + hidden,
            "prompt_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
        }});
        let counted = openai::usage(&reported).map(|usage| (usage.prompt_tokens(), usage.output));
        let adds_up = prompt > 0 && cached + written <= prompt;
        prop_assert_eq!(counted, adds_up.then_some((prompt.into(), completion + hidden)));
    }

    #[test]
    fn nothing_but_a_rate_limit_or_an_overload_is_sent_again(status in 100..600_u16, body in ".{0,40}") {
        let effect = read_reply(Openai, Format::ChatCompletions, status, None, body.as_bytes()).unwrap_err().effect;
        prop_assert_eq!(matches!(effect, Effect::Retry { .. }), matches!(status, 429 | 529));
    }
}
