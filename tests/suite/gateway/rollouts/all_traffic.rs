//! The last stage and the day after it, in which the previous release has no traffic to compare with.

use serde_json::json;
use switchproof::app::{releases::rollouts::steps::take_all_due, traffic::serving};
use switchproof_domain::{team::access::Role, timestamp::Duration};

use super::{Trial, guard, half, number, said, says_its_name, steps};
use crate::{
    gateway::{Live, ask, connect},
    support::{Answer, Sent},
};

fn fails_from_100(sent: &Sent) -> Answer {
    if sent.model() == "small" && number(sent) >= 100 { Answer::error(503) } else { says_its_name(sent) }
}

#[tokio::test]
async fn a_release_that_starts_failing_in_the_last_stage_or_after_it_is_rolled_back_and_no_client_sees_an_error() {
    for last in [1, 2] {
        let trial = Trial::start(half(), fails_from_100).await;
        trial.send(0..100).await;
        trial.advance_from(1..=last).await;
        assert!(trial.send(100..150).await.iter().all(|reply| said(reply) == "big"));
        let rollout = trial.read().await;
        assert_eq!((&rollout["state"], trial.head().await), (&json!("rolled_back"), (3, false)));
        assert!(rollout["verdict"].as_str().unwrap().ends_with("in the earlier stages"), "{rollout}");
    }
}

#[tokio::test]
async fn skipping_the_earlier_stages_blinds_no_guard_and_nothing_is_claimed_of_the_previous_release() {
    let script = |sent: &Sent| if number(sent).is_multiple_of(2) { fails_from_100(sent) } else { says_its_name(sent) };
    let trial = Trial::start(half(), script).await;
    trial.advance_from([1]).await;
    trial.send(100..200).await;
    let rollout = trial.read().await;
    assert!(rollout["state"] == "rolled_back" && guard(&rollout, "errors")["estimate"]["previous_percent"].is_null());
    let viewer = trial.live.t.person(Role::Viewer, false).await;
    let page = viewer.page(&format!("/e/{{env}}/releases{}", trial.path)).await;
    assert!(!page.shows("Release 1 had none in this rollout").text.contains("% for release 1"));
}

#[tokio::test]
async fn the_guards_and_the_fallback_stop_after_a_day() {
    let trial = Trial::start(half(), fails_from_100).await;
    let Live { t, client, .. } = &trial.live;
    trial.advance_from([1, 2]).await;
    assert!(trial.read().await["guarded_until"].is_string());
    t.app.clock.shift(Duration::hours(25));
    assert_eq!(client.chat(ask("100")).await.status, 503);
    take_all_due(&t.app).await.unwrap();
    let rollout = trial.read().await;
    assert_eq!(steps(&rollout), ["started", "advanced", "completed", "watch_ended"]);
    assert!(rollout["state"] == "complete" && rollout["guarded_until"].is_null());
}

#[tokio::test]
async fn it_does_not_return_to_a_release_that_cannot_serve_until_that_one_can() {
    let live = Live::start("openai", fails_from_100).await;
    let other = connect(&live.t, "Other", "openai", &live.provider.url).await;
    let new = live.t.release(live.t.draft(other, "small").await).await;
    let trial = Trial::of(live, new, half()).await;
    let Live { t, key, client, connection, .. } = &trial.live;
    let grants = format!("/connections/{connection}/grants");
    trial.advance_from([1]).await;
    key.put(&grants, json!({"grants": ["comparison"], "accept_outage": true})).await.ok();
    serving::refresh(&t.app).await.unwrap();
    for number in 100..130 {
        client.chat(ask(&number.to_string())).await;
    }
    let rollout = trial.until(|rollout| rollout["state"] == "paused").await;
    assert!(rollout["steps"][0]["summary"].as_str().unwrap().contains("Release 1 cannot take the traffic back"));
    assert_eq!(said(&client.chat(ask("1")).await), "small");

    key.put(&grants, json!({"grants": ["application"]})).await.ok();
    take_all_due(&t.app).await.unwrap();
    assert_eq!((&trial.read().await["state"], trial.head().await), (&json!("rolled_back"), (3, false)));
}
