use serde_json::{Value, json};
use switchproof::app::{Paging, releases::rollouts::observing, team::audit};
use switchproof_domain::timestamp::Duration;

use super::{Trial, guard, half, number, said, says_its_name, stage};
use crate::{
    gateway::{Live, ask_with},
    support::{Answer, Sent, with},
};

#[tokio::test]
async fn a_release_that_fails_a_fifth_of_its_calls_is_rolled_back_within_two_hundred_and_no_client_sees_an_error() {
    let script = |sent: &Sent| match (sent.model(), number(sent) % 10) {
        ("small", 0) => Answer::error(503),
        ("small", 5) => Answer::error(400),
        _ => says_its_name(sent),
    };
    let trial = Trial::start(half(), script).await;
    let calls = || trial.live.provider.sent().iter().filter(|sent| sent.model() == "small").count();
    for first in (0..).step_by(40) {
        trial.send(first..first + 40).await;
        assert!(calls() <= 200);
        if trial.read().await["state"] == "rolled_back" {
            break;
        }
    }
    let (rollout, before) = (trial.read().await, calls());
    println!("rolled back after {before} calls");
    let errors = guard(&rollout, "errors");
    assert!(errors["state"] == "tripped" && errors["estimate"]["previous_percent"] == 0.0, "{errors}");
    assert!(errors["requests"][0]["request_id"].as_str().unwrap().starts_with("req_"));
    assert!(trial.send(0..20).await.iter().all(|reply| said(reply) == "big"));
    assert_eq!((calls(), trial.head().await), (before, (1, false)));

    let t = &trial.live.t;
    let event = audit::list(&t.app, &t.owner, &Default::default(), Paging::first(1)).await.unwrap().items.remove(0);
    assert!(event.actor_name == "Switchproof" && event.summary.contains("“Provider errors” tripped"), "{event:?}");
}

#[tokio::test]
async fn a_quiet_route_that_is_broken_holds_the_stage_until_it_answers() {
    let script = |sent: &Sent| if sent.prompt() == "broken" { Answer::error(404) } else { says_its_name(sent) };
    let live = Live::start("openai", script).await;
    let route = json!({"connection_id": live.connection, "model": "small"});
    let new = live.t.release(live.t.draft_of(json!({"*": route, "quiet": route})).await).await;
    let stages = json!([with(stage(100, 100_000), json!({"shadow": true})), stage(100, 1)]);
    let trial = Trial::of(live, new, json!({"stages": stages})).await;
    let ask_quiet = async |prompt: &str| {
        trial.live.client.chat(ask_with(prompt, json!({"model": "quiet"}))).await;
    };
    let names_it = |rollout: &Value| rollout["waiting_for"].to_string().contains("“quiet”, whose last 3 calls failed");
    for _ in 0..3 {
        ask_quiet("broken").await;
    }
    trial.send(0..10).await;
    trial.until(|rollout| names_it(rollout) && rollout["stage_requests"] == 10).await;
    ask_quiet("mended").await;
    trial.until(|rollout| !names_it(rollout)).await;
}

#[tokio::test]
async fn answers_that_break_their_schema_or_are_cut_off_trip_their_guards() {
    let cut_off = json!({"choices": [{"message": {"role": "assistant", "content": "{}"}, "finish_reason": "length"}]});
    for (name, bad, stream) in
        [("checks", Answer::text("Sure!"), true), ("refusals", Answer::raw(200, &cut_off), false)]
    {
        let script = move |sent: &Sent| if sent.model() == "small" { bad.clone() } else { Answer::text("{}") };
        let trial = Trial::start(half(), script).await;
        let members = json!({"response_format": {"type": "json_object"}, "stream": stream});
        for number in 0..80 {
            trial.live.client.chat(ask_with(&format!("JSON {number}"), members.clone())).await.ok();
        }
        observing::flush(&trial.live.t.app).await.unwrap();
        assert_eq!(trial.read().await["tripped_guard"], name);
    }
}

#[tokio::test]
async fn blank_answers_trip_a_guard_without_live_quality_and_a_tool_call_is_not_blank() {
    for stream in [false, true] {
        let script = |sent: &Sent| match sent.model() {
            "small" => Answer::text(" "),
            _ => Answer::tool_call("find", json!({})),
        };
        let trial = Trial::start(half(), script).await;
        for number in 0..80 {
            trial.live.client.chat(ask_with(&number.to_string(), json!({"stream": stream}))).await.ok();
        }
        observing::flush(&trial.live.t.app).await.unwrap();
        let rollout = trial.read().await;
        assert_eq!(rollout["tripped_guard"], "refusals");
        assert_eq!(guard(&rollout, "refusals")["requests"][0]["fault"], "Blank");
    }
}

#[tokio::test]
async fn scores_count_once_for_the_release_that_answered() {
    let trial = Trial::start(half(), says_its_name).await;
    let (replies, app) = (trial.send(0..90).await, &trial.live.t.app);
    let post = |id: &str, score: Value| trial.live.post("/v1/feedback", json!({"request_id": id, "score": score}));
    let settle = async || {
        app.clock.shift(Duration::seconds(2));
        observing::flush(app).await.unwrap();
        trial.read().await
    };
    for (id, score) in [("req_1", json!(5)), ("req_1", json!("good")), ("chatcmpl-1", json!(1))] {
        assert_eq!(post(id, score).await.status, 400);
    }
    for model in ["big", "small"] {
        let reply = replies.iter().find(|reply| said(reply) == model).unwrap();
        for id in [reply.header("x-request-id"), reply.header("x-request-id"), "req_unknown"] {
            assert_eq!(post(id, json!(0.75)).await.status, 202);
        }
    }
    let estimate = guard(&settle().await, "feedback")["estimate"].clone();
    assert_eq!((&estimate["compared"], &estimate["new_percent"]), (&json!(1), &json!(25.0)));
    for reply in &replies {
        post(reply.header("x-request-id"), json!(said(reply) == "big")).await.ok();
    }
    assert_eq!(settle().await["tripped_guard"], "feedback");
}
