use serde_json::{Value, json};
use switchproof::app::{
    NodeLimits,
    releases::rollouts::{observing, steps::take_all_due},
    team::scopes,
};
use switchproof_domain::{refusal::Code, timestamp::Duration};

use super::{Trial, half, said, says_its_name, stage, steps};
use crate::{
    gateway::{BIG, Live, SMALL, ask, ask_with, connect},
    support::{Answer, Gate, MockProvider, Rig, Sent, eventually, right_answer, with},
};

#[tokio::test]
async fn it_needs_both_requests_and_time_and_moves_the_head_once_on_any_number_of_nodes() {
    let slow = json!({"percent": 50, "min_requests": 10, "min_seconds": 600});
    let trial = Trial::start(json!({"stages": [slow, stage(100, 10)]}), says_its_name).await;
    let (app, second) = (&trial.live.t.app, trial.live.t.other_node(|_| ()).await);
    let answers: Vec<_> = trial.send(0..60).await.iter().map(said).collect();
    assert!(answers.iter().any(|said| said == "big") && answers.iter().any(|said| said == "small"));
    assert_eq!(trial.read().await["waiting_for"], json!(["10 more minutes"]));
    assert_eq!(trial.head().await, (1, false));

    for node in [app, &second.app] {
        node.clock.shift(Duration::days(1));
    }
    let (one, other) = tokio::join!(take_all_due(app), take_all_due(&second.app));
    one.and(other).unwrap();
    take_all_due(app).await.unwrap();
    assert_eq!(trial.read().await["waiting_for"], json!(["10 more answers"]));
    assert_eq!(trial.head().await, (2, true));

    switchproof::app::traffic::serving::refresh(app).await.unwrap();
    assert!(trial.send(60..70).await.iter().all(|reply| said(reply) == "small"));
    let ended = trial.read().await;
    assert_eq!((&ended["state"], steps(&ended)), (&json!("complete"), vec!["started", "advanced", "completed"]));
    let on_new = answers.iter().filter(|said| *said == "small").count() as i64 + 10;
    assert_eq!(ended["saving"], json!({"requests": on_new, "saved_nano_usd": on_new * (BIG - SMALL)}));
    assert_eq!(trial.head().await, (2, true));
}

#[tokio::test]
async fn a_conversation_stays_on_one_release_across_turns_nodes_and_a_restart() {
    let trial = Trial::start(half(), says_its_name).await;
    let first_turns = trial.send(0..24).await;
    trial.live.t.stop().await;
    let restarted = trial.live.t.other_node(|_| ()).await;
    let client = trial.live.client.at_node(&restarted.url);
    for (number, first) in first_turns.iter().enumerate() {
        let opening = number.to_string();
        let turns = [("system", "It is noon."), ("user", opening.as_str()), ("assistant", "Yes"), ("user", "Why?")]
            .map(|(role, content)| json!({"role": role, "content": content}));
        let later = client.chat(json!({"model": "chat", "messages": turns})).await;
        assert_eq!(said(&later), said(first));
        assert_eq!(later.header("x-switchproof-release") == trial.new.to_string(), said(first) == "small");
    }
    let named = async |prompt: usize| {
        said(&client.chat(ask(&prompt.to_string())).header("x-switchproof-conversation", "a").await)
    };
    for prompt in 1..12 {
        assert_eq!(named(prompt).await, named(0).await);
    }
    let on_new = first_turns.iter().filter(|reply| said(reply) == "small").count() as i64;
    let read = trial.live.key.at_node(&restarted.url).get(&trial.path).await.data();
    assert!(read["state"] == "running" && read["stage_requests"].as_i64() >= Some(on_new));
}

#[tokio::test]
async fn requests_that_all_open_alike_are_split_too() {
    let trial = Trial::start(half(), says_its_name).await;
    let mut answers = Vec::new();
    for _ in 0..140 {
        answers.push(said(&trial.live.client.chat(ask("Hello")).await));
    }
    assert!(
        answers[..100].iter().all(|said| *said == answers[0]) && answers[100..].iter().any(|said| *said != answers[0])
    );
}

#[tokio::test]
async fn people_pause_advance_and_roll_back_and_an_old_tab_skips_nothing() {
    let trial = Trial::start(json!({"stages": [stage(50, 1), stage(75, 1), stage(100, 1)]}), says_its_name).await;
    let again = json!({"release_id": trial.new, "expected_revision": 1});
    trial.live.key.post("/rollouts", again).await.refused(Code::RolloutInProgress);
    trial.step("pause", json!({})).await.ok();
    trial.send(0..30).await;
    assert_eq!(trial.read().await["stage"], 1);
    trial.step("advance", json!({"from_stage": 1})).await.ok();
    trial.step("advance", json!({"from_stage": 1})).await.refused(Code::RolloutChanged);
    trial.step("advance", json!({"from_stage": 2})).await.ok();
    assert_eq!(trial.head().await, (2, true));
    assert_eq!(trial.step("rollback", json!({})).await.data()["state"], "rolled_back");
    trial.step("rollback", json!({})).await.refused(Code::RolloutChanged);
    assert_eq!(trial.head().await, (3, false));
    assert!(trial.send(0..10).await.iter().all(|reply| said(reply) == "big"));
}

#[tokio::test]
async fn a_deploy_meanwhile_ends_it_and_the_head_alone_serves() {
    for (deploys_it, state, model) in [(true, "complete", "small"), (false, "rolled_back", "third")] {
        let trial = Trial::start(half(), says_its_name).await;
        let Live { t, key, connection, .. } = &trial.live;
        let release = if deploys_it { trial.new } else { t.release(t.draft(*connection, "third").await).await };
        key.post("/releases/deploy", json!({"release_id": release, "expected_revision": 1})).await.ok();
        switchproof::app::traffic::serving::refresh(&t.app).await.unwrap();
        assert!(trial.send(0..12).await.iter().all(|reply| said(reply) == model));
        assert_eq!((&trial.read().await["state"], trial.head().await), (&json!(state), (2, deploys_it)));
    }
}

/// A step writes nothing after its audit entry, so refusing that is like a crash just before the commit.
#[tokio::test]
async fn a_step_that_cannot_be_finished_leaves_nothing_of_itself() {
    let trial = Trial::start(half(), says_its_name).await;
    let t = &trial.live.t;
    let only_one_move = "CREATE UNIQUE INDEX refuses_it ON audit_events (environment_id)
                         WHERE action IN ('release_deployed', 'release_rolled_back') AND summary NOT LIKE 'Deployed release 2%'";
    let only_one_deploy =
        "CREATE UNIQUE INDEX refuses_it ON audit_events (environment_id) WHERE action = 'release_deployed'";
    for (step, body, refusing, kinds, head) in [
        ("advance", json!({"from_stage": 1}), only_one_deploy, vec!["started"], (1, false)),
        ("rollback", json!({}), only_one_move, vec!["started", "advanced"], (2, true)),
    ] {
        t.sql(refusing).await.unwrap();
        assert_eq!(trial.step(step, body.clone()).await.status, 500);
        assert_eq!((steps(&trial.read().await), trial.head().await), (kinds, head));
        t.sql("DROP INDEX refuses_it").await.unwrap();
        trial.step(step, body).await.ok();
    }
}

#[tokio::test]
async fn a_chain_of_responses_goes_on_at_the_provider_that_holds_it() {
    let unknown = |_: &Sent| Answer::error(404);
    let reply = json!({"id": "resp_2", "object": "response", "status": "completed", "output": []});
    let live = Live::start("responses", unknown).await;
    let holder = MockProvider::start(move |_| Answer::raw(200, &reply)).await;
    let connection = connect(&live.t, "Holder", "responses", &holder.url).await;
    let new = live.t.release(live.t.draft(connection, "small").await).await;
    let trial = Trial::of(live, new, half()).await;
    let asked = json!({"model": "chat", "input": "And then?", "previous_response_id": "resp_1"});
    assert_eq!(trial.live.post("/v1/responses", asked).await.ok().header("x-switchproof-release"), new.to_string());
}

#[tokio::test]
async fn it_passes_the_checks_of_a_deploy_and_pauses_if_its_decision_is_withdrawn() {
    let rig =
        Rig::labeled(2, |sent| if sent.prompt() == "Hi" { Answer::text("Hello") } else { right_answer(sent) }).await;
    let (t, key) = (&rig.t, rig.t.full_key().await);
    scopes::set_protected(&t.app, &t.owner, true).await.unwrap();
    let start = |change: Value| {
        key.post("/rollouts", with(json!({"release_id": rig.candidate, "expected_revision": 1}), change))
    };
    start(json!({})).await.refused(Code::ReleaseEvidenceRequired);
    start(json!({"expected_revision": 0})).await.refused(Code::HeadRevisionChanged);
    start(json!({"release_id": rig.live})).await.refused(Code::InvalidRequest);
    for stages in [
        json!([stage(100, 1)]),
        json!([stage(50, 1), stage(25, 1), stage(100, 1)]),
        json!([stage(5, 0), stage(100, 1)]),
    ] {
        start(json!({"stages": stages})).await.refused(Code::InvalidRequest);
    }

    let run = rig.run().await;
    let cited = json!({"draft_revision": rig.draft, "comparison": t.decide(run, "change_route").await});
    let release = key.post("/releases", cited).await.data()["release_id"].take();
    let client = t.runtime_key().await;
    let started = start(json!({"release_id": release, "stages": [stage(99, 1), stage(100, 1)]})).await.data();
    let path = format!("/rollouts/{}", started["rollout_id"].as_str().unwrap());
    t.decide(run, "keep_route").await;
    for name in ["a", "b", "c", "d", "e", "f"] {
        client.chat(ask("Hi")).header("x-switchproof-conversation", name).await.ok();
    }
    observing::flush(&t.app).await.unwrap();
    assert_eq!(steps(&key.get(&path).await.data()), ["started", "paused"]);
    key.post(&format!("{path}/advance"), json!({"from_stage": 1})).await.refused(Code::DecisionEvidenceChanged);
}

fn shadowing() -> Value {
    json!({"stages": [with(stage(100, 100_000), json!({"shadow": true})), stage(100, 1)]})
}

#[tokio::test]
async fn a_shadow_is_metered_and_no_client_waits_for_it_or_sees_its_answer() {
    let gate = Gate::default();
    let held = gate.clone();
    let script = move |sent: &Sent| {
        if sent.model() == "small" { says_its_name(sent).behind(&held) } else { says_its_name(sent) }
    };
    let trial = Trial::start(shadowing(), script).await;
    assert!(trial.send(0..5).await.iter().all(|reply| said(reply) == "big"));
    let searching = ask_with("Look it up", json!({"tools": [{"type": "web_search"}]}));
    trial.live.client.chat(searching).await;
    gate.open();
    let read = trial.until(|rollout| rollout["stage_requests"] == 5).await;
    assert_eq!(read["saving"]["saved_nano_usd"], -5 * SMALL);
    assert_eq!(trial.live.provider.sent().iter().filter(|sent| sent.model() == "small").count(), 5);
    let now = trial.live.t.app.now() + Duration::milliseconds(1);
    for query in [String::new(), format!("from={}&to={now}&", now - Duration::minutes(1))] {
        let total = &trial.live.insights(&format!("{query}release_id={}", trial.new)).await["total"];
        assert_eq!(json!([total["requests"], total["errors"], total["spend_nano_usd"]]), json!([0, 0, 5 * SMALL]));
    }
    let insights = trial.live.insights(&format!("release_id={}", trial.new)).await;
    assert_eq!(insights["by_release"][0]["spend_nano_usd"], 5 * SMALL);
}

#[tokio::test]
async fn a_failing_shadow_rolls_back_and_a_busy_node_sends_none() {
    let script = |sent: &Sent| if sent.model() == "small" { Answer::error(500) } else { says_its_name(sent) };
    let limits = NodeLimits { live_bytes: 100_000, ..NodeLimits::default() };
    let trial = Trial::on(Live::limited(limits, script).await, shadowing()).await;
    let load = trial.live.t.app.live_memory.claim(50_000).unwrap();
    trial.send(0..5).await;
    assert_eq!(trial.live.provider.count(), 5);
    drop(load);
    trial.send(0..30).await;
    eventually(async || (trial.read().await["tripped_guard"] == "errors").then_some(())).await;
}
