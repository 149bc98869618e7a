use itertools::iproduct;
use serde_json::{Value, json};

use super::{BIG, DIALECTS, Live, PATHS, ask_at};
use crate::support::{Answer, Reply, with};

fn streamed(path: &str) -> Value {
    with(ask_at(path, "Count"), json!({"stream": true}))
}

fn events(reply: &Reply) -> Vec<Value> {
    reply.text.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect()
}

/// The text of a whole reply or of a stream, read where the path's own clients read it.
fn text(path: &str, reply: &Reply) -> String {
    let (whole, piece, last) = match path {
        "/v1/responses" => ("/output/0/content/0/text", "/delta", "event: response.completed\n"),
        "/v1/messages" => ("/content/0/text", "/delta/text", "event: message_stop\n"),
        _ => ("/choices/0/message/content", "/choices/0/delta/content", "data: [DONE]\n"),
    };
    if reply.header("content-type") == "application/json" {
        return reply.json().pointer(whole).and_then(Value::as_str).unwrap().to_owned();
    }
    assert!(reply.text.contains(last), "{}", reply.text);
    events(reply).iter().filter_map(|event| event.pointer(piece)?.as_str()).collect()
}

#[tokio::test]
async fn every_pair_of_formats_answers_alike_and_costs_the_same() {
    for dialect in DIALECTS {
        let answer = Answer::text("one two\nthree");
        let live =
            Live::start(
                dialect,
                move |sent| if sent.index % 3 == 2 { answer.clone().in_one_piece() } else { answer.clone() },
            )
            .await;
        for (path, stream) in iproduct!(PATHS, [false, true, true]) {
            let reply = live.post(path, with(ask_at(path, "Count"), json!({"stream": stream}))).await.ok();
            assert_eq!(reply.header("content-type"), if stream { "text/event-stream" } else { "application/json" });
            assert_eq!(text(path, &reply), "one two\nthree", "{path} to {dialect}");
        }
        assert!(live.provider.sent().iter().all(|sent| sent.prompt() == "Count"));
        assert!(live.records(9).await.iter().all(|record| record["cost_nano_usd"] == BIG), "{dialect}");
    }
}

#[tokio::test]
async fn a_cut_stream_ends_in_the_callers_own_error_event() {
    for dialect in DIALECTS {
        let live = Live::start(dialect, |_| Answer::text("word ".repeat(9)).hang_up_after(5)).await;
        for path in PATHS {
            let last = events(&live.post(path, streamed(path)).await.ok()).pop().unwrap();
            let is_error = match path {
                "/v1/responses" => last["type"] == "response.failed" || last["type"] == "error",
                "/v1/messages" => last["type"] == "error" && last["error"]["type"] == "api_error",
                _ => last["error"]["code"] == "paid_effect_unknown",
            };
            assert!(is_error, "{path} to {dialect}: {last}");
        }
        assert!(live.records(3).await.iter().all(|record| record["ending"] == "stream_cut"));
    }
}

#[tokio::test]
async fn anthropics_clients_send_their_key_their_way_and_get_errors_in_their_shape() {
    let live = Live::start("openai", |_| Answer::error(429).header("retry-after", "7")).await;
    let anonymous = live.t.anonymous();
    let post = |path, key| anonymous.request(reqwest::Method::POST, path).header("x-api-key", key);
    let question = ask_at("/v1/messages", "Hi");
    let key = live.client.secret();
    for (call, status, kind) in [
        (post("/v1/messages?beta=true", key).json(question.clone()), 429, "rate_limit_error"),
        (post("/v1/messages", "wrong").json(question), 401, "authentication_error"),
        (post("/v1/messages", key).body("{"), 400, "invalid_request_error"),
        (post("/v1/messages/count_tokens", key).body("[]"), 400, "invalid_request_error"),
        (post("/v1/messages/batches", key), 404, "not_found_error"),
    ] {
        let reply = call.await;
        let body = reply.json();
        assert_eq!((reply.status, &body["type"], &body["error"]["type"]), (status, &json!("error"), &json!(kind)));
        assert_eq!(reply.header("retry-after"), if status == 429 { "7" } else { "" });
    }
    assert_eq!(live.provider.sent()[0].header("x-api-key"), "");
}

#[tokio::test]
async fn messages_to_anthropic_lose_nothing_and_keep_their_headers() {
    let thought = json!({"type": "thinking", "thinking": "Hm.", "signature": "c2ln"});
    let answer = json!({
        "type": "message", "role": "assistant", "content": [thought, {"type": "text", "text": "Yes"}], "x_new": 1,
        "stop_reason": "end_turn", "usage": {"input_tokens": 100, "output_tokens": 10},
    });
    let script = answer.clone();
    let live = Live::start("anthropic", move |_| Answer::raw(200, &script)).await;
    let marked = json!([{"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}]);
    let messages = json!([
        {"role": "user", "content": marked}, {"role": "assistant", "content": answer["content"]}, {"role": "user", "content": "Sure?"},
    ]);
    let request = json!({"model": "big", "max_tokens": 64, "messages": messages, "x_new": [1]});
    let send = |path| {
        live.post(path, request.clone()).header("anthropic-version", "2026-10-21").header("anthropic-beta", "a,b")
    };
    assert_eq!(send("/v1/messages").await.ok().json(), answer);
    assert_eq!(live.provider.sent()[0].body, request);

    // The route's temperature was compared under the older version, and the newer refuses it.
    let route = json!({"connection_id": live.connection, "model": "big", "parameters": {"temperature": 0}});
    live.ship_routes(json!({"*": route})).await;
    send("/v1/messages").await.ok();
    live.post(PATHS[0], ask_at(PATHS[0], "Hi")).header("anthropic-beta", "a,b").await.ok();
    let sent = live.provider.sent();
    let headers: Vec<_> =
        sent.iter().map(|sent| [sent.header("anthropic-version"), sent.header("anthropic-beta")]).collect();
    assert_eq!(headers, [["2026-10-21", "a,b"], ["2023-06-01", "a,b"], ["2023-06-01", ""]]);
}

#[tokio::test]
async fn tokens_are_counted_as_the_route_would_send_them_or_estimated_and_said_to_be() {
    let question = json!({"model": "chat", "messages": [{"role": "user", "content": "word ".repeat(60)}]});
    for (dialect, estimated) in [("anthropic", ""), ("openai", "true")] {
        let live = Live::start(dialect, |_| Answer::raw(200, json!({"input_tokens": 70}))).await;
        let route =
            json!({"connection_id": live.connection, "model": "big", "system": "Be brief.", "max_output_tokens": 9});
        live.ship_routes(json!({"*": route})).await;
        let reply = live.post("/v1/messages/count_tokens", question.clone()).await.ok();
        assert_eq!(reply.header("x-switchproof-estimated"), estimated);
        assert!((70..150).contains(&reply.json()["input_tokens"].as_u64().unwrap()), "{}", reply.text);
        assert_eq!(live.provider.count(), usize::from(estimated.is_empty()));
        for sent in live.provider.sent() {
            assert_eq!(
                (sent.uri.path(), sent.model(), sent.body.get("max_tokens")),
                ("/v1/messages/count_tokens", "big", None)
            );
            assert!(sent.body["system"].to_string().contains("Be brief."));
        }
        assert_eq!(live.insights("").await["total"]["requests"], 0);
    }
}
