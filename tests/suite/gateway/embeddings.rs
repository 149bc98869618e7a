use serde_json::{Value, json};
use switchproof::app::{
    NodeLimits,
    traffic::{metering, serving},
};
use switchproof_domain::{refusal::Code, team::access::Role};

use super::{Live, ask, connect};
use crate::support::{Answer, MockProvider, Reply, Sent};

fn embedder(_: &Sent) -> Answer {
    Answer::text("").usage(8, 0)
}

async fn embed(live: &Live, model: &str) -> Reply {
    live.post("/v1/embeddings", json!({"model": model, "input": ["Hello"], "dimensions": 2})).await
}

#[tokio::test]
async fn the_default_route_lends_embeddings_its_connection_and_nothing_else() {
    let live = Live::start("openai", embedder).await;
    live.t.bound(live.connection, "vectors", "0.5", "0").await;
    let route = json!({"connection_id": live.connection, "model": "big", "system": "Hi", "parameters": {"seed": 1}});
    live.ship_routes(json!({"*": route})).await;
    assert_eq!(embed(&live, "vectors").await.ok().json()["data"][0]["embedding"], json!([0.25, -1.0]));
    assert_eq!(live.provider.sent()[0].body, json!({"model": "vectors", "input": ["Hello"], "dimensions": 2}));
    let record = &live.records(1).await[0];
    assert_eq!(json!([record["model"], record["input_tokens"], record["cost_nano_usd"]]), json!(["vectors", 8, 4000]));
    live.t.person(Role::Viewer, false).await.page("/e/{env}/traffic").await.shows("Embeddings");
    assert_eq!(live.post("/v1/embeddings", ask("Hi")).await.status, 400);
}

#[tokio::test]
async fn a_route_of_their_own_sets_the_model_and_falls_back_only_to_the_same_one() {
    let live = Live::start("openai", |_| Answer::error(503)).await;
    let spare = MockProvider::start(embedder).await;
    let elsewhere = connect(&live.t, "Spare", "openai", &spare.url).await;
    let route = |fallback: &str| -> Value {
        json!({
            "connection_id": live.connection, "model": "vectors", "parameters": {"dimensions": 256},
            "fallback": {"connection_id": elsewhere, "model": fallback},
        })
    };
    live.ship_routes(json!({"search": route("vectors"), "mixed": route("other-vectors")})).await;
    assert_eq!(embed(&live, "search").await.ok().header("x-switchproof-served-by"), "fallback");
    assert_eq!(embed(&live, "mixed").await.status, 503);
    assert_eq!(embed(&live, "unknown").await.status, 404);
    let [sent] = &spare.sent()[..] else { panic!("another model's vectors were asked for") };
    assert_eq!((sent.model(), &sent.body["dimensions"]), ("vectors", &json!(256)));
}

#[tokio::test]
async fn moving_the_default_route_does_not_take_embeddings_along() {
    let live = Live::start("openai", embedder).await;
    let other = MockProvider::start(embedder).await;
    let moved =
        json!({"*": {"connection_id": connect(&live.t, "Other", "anthropic", &other.url).await, "model": "new"}});
    embed(&live, "vectors").await.ok();
    metering::flush(&live.t.app).await.unwrap();
    let refusal = live.try_to_ship(moved.clone()).await.refused(Code::ConnectionInUse);
    assert!(refusal.contains("embeddings by vectors from “Mock”"), "{refusal}");

    live.t.bound(live.connection, "vectors", "0.5", "0").await;
    live.try_to_ship(moved).await.ok();
    serving::refresh(&live.t.app).await.unwrap();
    embed(&live, "vectors").await.ok();
    let refused = embed(&live, "never-seen").await;
    assert!(refused.status == 400 && refused.text.contains("“Other” has no embeddings"), "{}", refused.text);
    assert_eq!((live.provider.count(), other.count()), (2, 0));
}

#[tokio::test]
async fn vectors_may_be_larger_than_an_answer_but_not_than_the_memory() {
    let limits = NodeLimits { live_bytes: 8 << 20, ..NodeLimits::default() };
    let vectors =
        |sent: &Sent| Answer::raw(200, format!(r#"{{"data": ["{}"]}}"#, "A".repeat((5 + 2 * sent.index) << 20)));
    let live = Live::limited(limits, vectors).await;
    assert!(embed(&live, "vectors").await.ok().bytes.len() > 5 << 20);
    assert!(embed(&live, "vectors").await.text.contains("send fewer inputs"));
    assert_eq!(live.records(2).await[1]["no_price"], "charge_unknown");
}

#[tokio::test]
async fn a_success_without_vectors_is_an_error_of_unknown_cost() {
    let live = Live::start("openai", |_| Answer::raw(200, json!({"error": "provider-secret is busy"}))).await;
    let reply = embed(&live, "vectors").await;
    assert!(reply.status == 502 && !reply.text.contains("provider-secret"), "{}", reply.text);
    assert_eq!(live.records(1).await[0]["no_price"], "charge_unknown");
}
