use serde_json::{Value, json};
use switchproof::app::providers::connections;
use switchproof_domain::{id::ConnectionId, refusal::Code, team::access::Role};

use super::{Live, PATHS, SMALL, ask, ask_at, ask_with, connect};
use crate::support::{Answer, MockProvider, Sent, typed, with};

/// A node whose `big` falls back to `small` on a provider of another format.
struct Spared {
    live: Live,
    spare: MockProvider,
    spare_connection: ConnectionId,
}

impl Spared {
    async fn start(first: impl Fn(&Sent) -> Answer + Send + Sync + 'static, second: Answer) -> Self {
        let live = Live::start("openai", first).await;
        let spare = MockProvider::start(move |_| second.clone()).await;
        let spare_connection = connect(&live.t, "Spare", "anthropic", &spare.url).await;
        live.t.bound(spare_connection, "small", "0.2", "0.8").await;
        let spared = Self { live, spare, spare_connection };
        spared.live.ship_routes(spared.routes("small")).await;
        spared
    }

    fn routes(&self, model: &str) -> Value {
        let fallback = json!({"connection_id": self.spare_connection, "model": model});
        json!({"*": {"connection_id": self.live.connection, "model": "big", "system": "Be brief.", "fallback": fallback}})
    }
}

fn error_event() -> Answer {
    Answer::raw(200, "data: {\"error\": {\"message\": \"Overloaded\"}}\n\n").header("content-type", "text/event-stream")
}

#[tokio::test]
async fn a_model_that_is_down_is_stood_in_for_and_both_calls_are_recorded() {
    let failures = [Answer::error(529), Answer::error(429), Answer::error(404), Answer::error(500), Answer::hang_up()];
    let script = move |sent: &Sent| failures.get(sent.index).cloned().unwrap_or(Answer::text("First").without_usage());
    let Spared { live, spare, .. } = Spared::start(script, Answer::text("Second")).await;
    for _ in 0..5 {
        let reply = live.client.chat(ask("Hi")).await.ok();
        assert_eq!(reply.json()["choices"][0]["message"]["content"], "Second");
        assert_eq!(reply.header("x-switchproof-served-by"), "fallback");
    }
    assert_eq!(live.client.chat(ask("Hi")).await.ok().header("x-switchproof-served-by"), "primary");
    let sent = &spare.sent()[0];
    assert!(sent.model() == "small" && sent.body["system"].to_string().contains("Be brief."), "{}", sent.body);

    let records = live.records(11).await;
    let both = records.iter().filter(|record| record["request_id"] == records[0]["request_id"]);
    let seen: Vec<_> =
        both.map(|call| json!([call["model"], call["ending"], call["status"], call["cost_nano_usd"]])).collect();
    assert_eq!(seen, [json!(["big", "fell_back", 529, null]), json!(["small", "served", 200, SMALL])]);
    // A window that ends within a second is read from the records, and a whole day from their sums.
    let now = live.t.app.now() + time::Duration::milliseconds(1);
    for query in [String::new(), format!("from={}&to={now}", now - time::Duration::minutes(1))] {
        let total = &live.insights(&query).await["total"];
        let figures =
            ["requests", "errors", "fallbacks", "unpriced_requests", "spend_nano_usd"].map(|name| &total[name]);
        assert_eq!(json!(figures), json!([6, 0, 5, 3, 5 * SMALL]), "{query}");
    }
    let viewer = live.t.person(Role::Viewer, false).await;
    viewer.page("/e/{env}/traffic").await.shows("83.3% of requests went to a fallback");
    assert_eq!(viewer.page("/e/{env}/traffic/requests?fallbacks=true").await.select("tbody tr").len(), 5);
}

#[tokio::test]
async fn a_stream_falls_back_until_its_first_event_and_never_after() {
    let script = |sent: &Sent| match sent.prompt() {
        "late" => Answer::text("one two three").hang_up_after(2),
        "silent" => Answer::hang_up(),
        _ => error_event(),
    };
    let Spared { live, spare, .. } = Spared::start(script, Answer::text("Second")).await;
    for (path, prompt) in PATHS.into_iter().zip(["early", "early", "silent"]) {
        let reply = live.post(path, with(ask_at(path, prompt), json!({"stream": true}))).await.ok();
        assert!(reply.text.contains("Second") && !reply.text.contains("Overloaded"), "{path}: {}", reply.text);
    }
    let cut = live.client.chat(ask_with("late", json!({"stream": true}))).await.ok();
    assert!(cut.text.contains("one ") && cut.text.contains("paid_effect_unknown"), "{}", cut.text);
    assert_eq!(spare.count(), 3);
}

#[tokio::test]
async fn a_rejected_or_charged_call_is_not_bought_again() {
    let charged = json!({"error": {"message": "Lost"}, "usage": {"prompt_tokens": 9, "completion_tokens": 1}});
    let script = move |sent: &Sent| if sent.index == 0 { Answer::error(400) } else { Answer::raw(200, &charged) };
    let Spared { live, spare, .. } = Spared::start(script, Answer::text("Second")).await;
    for status in [400, 502] {
        assert_eq!(live.client.chat(ask("Hi")).await.status, status);
    }
    assert_eq!(spare.count(), 0);
}

#[tokio::test]
async fn when_both_fail_a_retry_is_invited_only_if_neither_may_have_been_charged() {
    let script = |sent: &Sent| Answer::error(if sent.index == 0 { 529 } else { 500 });
    let Spared { live, .. } = Spared::start(script, Answer::error(429)).await;
    for retry in ["true", "false"] {
        let reply = live.client.chat(ask("Hi")).await;
        assert_eq!((reply.status, reply.header("x-should-retry")), (429, retry));
    }
    let total = &live.insights("").await["total"];
    assert_eq!(json!([total["requests"], total["errors"], total["fallbacks"]]), json!([2, 2, 2]));
}

#[tokio::test]
async fn a_fallback_that_cannot_carry_the_request_leaves_the_first_error_and_says_why() {
    let Spared { live, spare, .. } = Spared::start(|_| Answer::error(529), Answer::text("Second")).await;
    // It speaks the same format, and has never heard of that response.
    let fallback = json!({"connection_id": connect(&live.t, "Twin", "openai", &spare.url).await, "model": "big"});
    live.ship_routes(json!({"*": {"connection_id": live.connection, "model": "big", "fallback": fallback}})).await;
    let reply = live.post("/v1/responses", json!({"input": "Go on", "previous_response_id": "resp_1"})).await;
    assert!(reply.status == 529 && reply.text.contains("previous_response_id"), "{}", reply.text);
    assert_eq!((spare.count(), &live.records(1).await[0]["ending"]), (0, &json!("provider_failed")));
}

#[tokio::test]
async fn a_fallback_is_held_to_the_grants_and_checks_of_any_live_model() {
    let spared = Spared::start(|_| Answer::error(529), Answer::text("Second")).await;
    let Spared { live, spare, spare_connection } = &spared;
    let own = json!({"connection_id": live.connection, "model": "big"});
    let circular = json!({"configuration": {"routes": {"*": with(own.clone(), json!({"fallback": own}))}}});
    assert!(live.key.post("/drafts", circular).await.refused(Code::InvalidRequest).contains("own model"));

    let grants = format!("/connections/{spare_connection}/grants");
    live.key.put(&grants, json!({"grants": []})).await.refused(Code::ConnectionInUse);
    let none = typed(json!({"grants": [], "accept_outage": true}));
    connections::set_grants(&live.t.app, &live.t.owner, *spare_connection, none).await.unwrap();
    switchproof::app::traffic::serving::refresh(&live.t.app).await.unwrap();
    assert_eq!((live.client.chat(ask("Hi")).await.status, spare.count()), (529, 0));
    live.try_to_ship(spared.routes("tiny")).await.refused(Code::ConnectionNotGranted);
}
