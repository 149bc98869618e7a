use std::sync::atomic::{AtomicBool, Ordering};
use switchproof::app::NodeLimits;

use futures_util::future::join_all;
use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};
use switchproof::app::{
    providers::connections,
    team::keys,
    traffic::{metering, serving},
};
use switchproof_domain::{
    limits,
    team::access::{KeyKind, Permissions},
    timestamp::Duration,
};

use super::{BIG, Live, SMALL, ask, ask_with};
use crate::support::{Answer, Gate, Reply, eventually};

fn error(reply: &Reply) -> (u16, Value, &str) {
    (reply.status, reply.json()["error"]["code"].take(), reply.header("x-should-retry"))
}

#[tokio::test]
async fn a_request_is_routed_priced_and_recorded_without_its_content() {
    let live = Live::echoing().await;
    let reply = live.client.chat(ask_with("a private prompt", json!({"x_new": {"kept": [1]}}))).await.ok();
    assert_eq!(reply.json()["choices"][0]["message"]["content"], "a private prompt");
    assert_eq!(reply.header("x-switchproof-release"), live.release.to_string());
    let sent = &live.provider.sent()[0];
    assert_eq!((sent.model(), &sent.body["x_new"]), ("big", &json!({"kept": [1]})));
    assert_eq!(sent.header("authorization"), "Bearer provider-secret");

    let record = &live.records(1).await[0];
    assert_eq!(record["request_id"], reply.header("x-request-id"));
    let seen = ["release_id", "route", "model", "ending", "input_tokens", "cost_nano_usd"].map(|field| &record[field]);
    assert_eq!(json!(seen), json!([live.release, "*", "big", "served", 100, BIG]));
    assert_eq!(live.key.get("/captures").await.data()["items"], json!([]));
}

#[tokio::test]
async fn tools_reach_an_anthropic_provider_and_come_back_in_openai_shape() {
    let live = Live::start("anthropic", |_| Answer::tool_call("find", json!({"q": 1}))).await;
    let tools = json!([{"type": "function", "function": {"name": "find", "parameters": {"type": "object"}}}]);
    let reply = live.client.chat(ask_with("Find it", json!({"tools": tools}))).await.ok().json();
    assert_eq!(
        reply["choices"][0]["message"]["tool_calls"][0]["function"],
        json!({"name": "find", "arguments": "{\"q\":1}"})
    );
    assert_eq!(live.provider.sent()[0].body["tools"][0]["name"], "find");
    assert_eq!(live.records(1).await[0]["cost_nano_usd"], BIG);
}

#[tokio::test]
async fn only_what_was_surely_not_processed_may_be_retried() {
    let too_long = json!({"error": {"message": "Too long for provider-secret", "code": "context_length_exceeded"}});
    let answers = [
        (Answer::error(429).header("retry-after", "7"), 429, "rate_limited", "true", "not_charged"),
        (Answer::raw(400, too_long), 400, "context_length_exceeded", "false", "not_charged"),
        (Answer::error(401), 502, "key_rejected", "false", "not_charged"),
        (Answer::error(500), 500, "provider_error", "false", "charge_unknown"),
        (Answer::raw(200, "<html>"), 502, "unreadable_reply", "false", "charge_unknown"),
        (Answer::hang_up(), 502, "paid_effect_unknown", "false", "charge_unknown"),
    ];
    let script = answers.clone();
    let live = Live::start("openai", move |sent| script[sent.index].0.clone()).await;
    for (index, (_, status, code, retry, no_price)) in answers.into_iter().enumerate() {
        let reply = live.client.chat(ask("Hello")).await;
        assert_eq!(error(&reply), (status, json!(code), retry));
        assert_eq!(reply.header("retry-after"), if status == 429 { "7" } else { "" });
        assert!(!reply.text.contains("provider-secret"), "{}", reply.text);
        let records = live.records(index + 1).await;
        let record = records.iter().find(|record| record["request_id"] == reply.header("x-request-id")).unwrap();
        assert_eq!((&record["no_price"], live.provider.count()), (&json!(no_price), index + 1));
    }
}

#[tokio::test]
async fn refusals_reach_no_provider_and_leave_a_record() {
    let live = Live::echoing().await;
    live.ship(&[("chat", "big")]).await;
    let post = || live.client.request(Method::POST, "/v1/chat/completions");
    assert_eq!(error(&post().body("{").await), (400, json!("invalid_request"), "false"));
    assert_eq!(error(&post().body(vec![b' '; limits::GATEWAY_REQUEST.bytes + 1]).await).1, "limit_exceeded");
    assert_eq!(error(&live.client.chat(ask_with("Hi", json!({"model": "no\0such"}))).await).0, 404);
    let none = crate::support::typed(json!({"grants": [], "accept_outage": true}));
    connections::set_grants(&live.t.app, &live.t.owner, live.connection, none).await.unwrap();
    serving::refresh(&live.t.app).await.unwrap();
    assert_eq!(error(&live.client.chat(ask("Hi")).await), (403, json!("connection_not_granted"), "false"));

    assert!(live.records(4).await.iter().all(|record| record["ending"] == "refused"));
    assert_eq!(live.provider.count(), 0);
}

#[tokio::test]
async fn only_a_runtime_key_is_served() {
    let live = Live::echoing().await;
    for caller in [live.t.anonymous(), live.key.clone()] {
        assert_eq!(error(&caller.chat(ask("Hi")).await), (401, json!("unauthenticated"), "false"));
    }
    live.t.runtime_key().await.chat(ask("A key works as soon as it is made")).await.ok();
    let stranger = live.t.other_organization().await.runtime_key().await;
    assert_eq!(error(&stranger.chat(ask("Hi")).await).1, "route_not_found");
}

#[tokio::test]
async fn a_rollback_and_a_revoked_key_reach_another_node() {
    let live = Live::echoing().await;
    let (app, owner, edge) = (&live.t.app, &live.t.owner, live.t.other_node(|node| node.gateway_only = true).await);
    let key = keys::create(app, owner, KeyKind::Runtime, "Edge", Permissions::default()).await.unwrap();
    let client = edge.anonymous().with_secret(key.secret);
    let served_by = async || client.chat(ask("Hi")).await.header("x-switchproof-release").to_owned();
    assert_eq!(served_by().await, live.release.to_string());
    let next = live.ship(&[("*", "small")]).await;
    assert_eq!(served_by().await, next.to_string());

    live.key.post("/releases/rollback", json!({"release_id": live.release, "expected_revision": 2})).await.ok();
    eventually(async || (live.key.get("/releases/head").await.data()["state"] == "applied").then_some(())).await;
    assert_eq!(served_by().await, live.release.to_string());
    keys::revoke(app, owner, key.id).await.unwrap();
    eventually(async || (client.chat(ask("Hi")).await.status == 401).then_some(())).await;
}

#[tokio::test]
async fn models_are_the_routes_of_the_live_release() {
    let live = Live::echoing().await;
    live.ship(&[("*", "big"), ("team/chat", "small")]).await;
    let get = async |path| live.client.request(Method::GET, path).await;
    let listed = get("/v1/models").await.ok().json();
    assert_eq!([&listed["data"][0]["id"], &listed["data"][1]["id"]], ["big", "team/chat"]);
    assert_eq!(get("/v1/models/team/chat").await.ok().json(), listed["data"][1]);
    assert_eq!(error(&get("/v1/files").await).1, "not_found");
}

#[tokio::test]
async fn what_cannot_be_priced_says_why_and_is_never_zero() {
    let flex = json!({
        "service_tier": "flex", "choices": [{"message": {"content": "Hi"}}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 1},
    });
    let live = Live::start("openai", move |sent| match sent.prompt() {
        "flex" => Answer::raw(200, &flex),
        "silent" => Answer::text("Hi").without_usage(),
        _ => Answer::text("Hi"),
    })
    .await;
    live.ship(&[("chat", "big"), ("new", "unpriced")]).await;
    for request in [ask("flex"), ask("silent"), ask_with("Hi", json!({"model": "new"}))] {
        live.client.chat(request).await.ok();
    }
    let total = &live.insights("").await["total"];
    assert_eq!((&total["unpriced_requests"], total.get("spend_nano_usd")), (&json!(3), None));
    live.t.app.clock.shift(Duration::days(91));
    live.client.chat(ask("Hi")).await.ok();
    let reasons = live
        .records(4)
        .await
        .iter()
        .map(|record| record["no_price"].as_str().unwrap().to_owned())
        .sorted()
        .collect_vec();
    assert_eq!(reasons, ["model_not_priced", "other_service_tier", "price_expired", "usage_not_reported"]);
}

#[tokio::test]
async fn a_deploy_under_load_loses_no_request_and_attributes_each() {
    let live = Live::start("openai", |sent| Answer::text(sent.model()).delay(5)).await;
    let applied = AtomicBool::new(false);
    let client = async || {
        let mut served = Vec::new();
        loop {
            let last = applied.load(Ordering::SeqCst);
            let reply = live.client.chat(ask("Hi")).await.ok();
            served.push((reply.header("x-switchproof-release").to_owned(), reply.json()["model"].take()));
            if last {
                assert_eq!(served[served.len() - 1].1, "small", "the head said applied");
                return served;
            }
        }
    };
    let deploy = async {
        live.provider.received(32).await;
        let release = live.ship(&[("*", "small")]).await;
        applied.store(true, Ordering::SeqCst);
        release
    };
    let (served, next) = tokio::join!(join_all((0..16).map(|_| client())), deploy);

    let (served, insights) = (served.concat(), live.insights("").await);
    assert_eq!((live.provider.count(), &insights["total"]["requests"]), (served.len(), &json!(served.len())));
    for (release, model, price) in [(live.release, "big", BIG), (next, "small", SMALL)] {
        let models = served.iter().filter(|(id, _)| *id == release.to_string()).map(|(_, model)| model).collect_vec();
        assert!(models.iter().all(|seen| *seen == model));
        let total = &live.insights(&format!("release_id={release}")).await["total"];
        assert_eq!(
            json!([total["requests"], total["spend_nano_usd"]]),
            json!([models.len(), models.len() as i64 * price])
        );
    }
}

#[tokio::test]
async fn a_client_that_gives_up_waiting_leaves_an_unknown_charge() {
    let never = Gate::default();
    let live = Live::start("openai", move |_| Answer::text("Late").behind(&never)).await;
    tokio::select! {
        _ = live.client.chat(ask("Hi")).into_future() => panic!("the provider never answers"),
        () = live.provider.received(1) => {}
    }
    let record = &live.records(1).await[0];
    assert_eq!([&record["ending"], &record["no_price"]], ["client_hung_up", "charge_unknown"]);
}

#[tokio::test]
async fn requests_are_served_while_the_database_takes_no_writes() {
    let live = Live::echoing().await;
    let mut holder = live.t.app.db.write().await.unwrap();
    switchproof::store::traffic::claim_batch(&mut holder, live.t.app.node, 0).await.unwrap();
    join_all((0..20).map(async |_| live.client.chat(ask("Hi")).await.ok())).await;
    assert!(live.t.app.meter.backlog_bytes() > 0);
    drop(holder);
    eventually(async || (live.t.app.meter.backlog_bytes() == 0).then_some(())).await;
    assert_eq!(live.records(20).await.len(), 20);
}

#[tokio::test]
async fn once_too_much_waits_to_be_recorded_nothing_more_is_bought_and_no_record_is_lost() {
    let served = 4;
    let limits = NodeLimits { record_bytes: served * 512, ..NodeLimits::default() };
    let live = Live::limited(limits, |_| Answer::text("Hi")).await;
    live.t.sql("ALTER TABLE traffic_batches RENAME TO out_of_reach").await.unwrap();
    for _ in 0..served {
        live.client.chat(ask("Hi")).await.ok();
    }
    let refused = live.client.chat(ask("Hi")).await;
    let (status, code, _) = error(&refused);
    assert_eq!((status, code, live.provider.count()), (503, json!("storage_unavailable"), served));
    assert_eq!(live.t.anonymous().page("/readyz").await.status, 503);

    live.t.sql("ALTER TABLE out_of_reach RENAME TO traffic_batches").await.unwrap();
    assert_eq!(live.insights("").await["total"]["requests"], served);
    live.client.chat(ask("Hi")).await.ok();
}

#[tokio::test]
async fn a_batch_that_was_committed_before_is_not_counted_again() {
    let live = Live::echoing().await;
    // As if the commit had gone through and only its acknowledgement was lost.
    let mut tx = live.t.app.db.write().await.unwrap();
    switchproof::store::traffic::claim_batch(&mut tx, live.t.app.node, 0).await.unwrap();
    tx.commit().await.unwrap();
    for _ in 0..2 {
        live.client.chat(ask("Hi")).await.ok();
        metering::flush(&live.t.app).await.unwrap();
    }
    assert_eq!(live.insights("").await["total"]["requests"], 1);
}

#[tokio::test]
async fn shutdown_lets_calls_in_flight_finish_and_keeps_their_records() {
    let gate = Gate::default();
    let live = Live::start("openai", gate.holding(|_| Answer::text("one two"))).await;
    let calls =
        join_all([false, true].map(|stream| live.client.chat(ask_with("Hi", json!({"stream": stream}))).into_future()));
    let stop = async {
        live.provider.received(2).await;
        live.t.app.stopping.cancel();
        gate.open();
        live.t.stop().await;
    };
    let (replies, ()) = tokio::join!(calls, stop);
    assert!(replies[0].text.contains("one two") && replies[1].text.ends_with("data: [DONE]\n\n"));
    let restarted = live.t.other_node(|_| ()).await;
    assert_eq!(restarted.full_key().await.get("/insights").await.data()["total"]["spend_nano_usd"], 2 * BIG);
}
