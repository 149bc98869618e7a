use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use serde_json::{Value, json};
use switchproof::app::{
    privacy::retention,
    releases::rollouts::quality::{Tended, tend_all},
};
use switchproof_domain::{refusal::Code, team::permission::Permission, timestamp::Duration};

use super::{Trial, guard, half, number, steps};
use crate::{
    gateway::{Live, ask},
    support::{Answer, Sent, eventually, with},
};

fn comparing(more: Value) -> Value {
    with(half(), json!({"live_quality": with(json!({"ceiling_micro_usd": 5_000_000, "sample_percent": 100}), more)}))
}

/// Answers right for this share of the numbers, in percent.
fn right_for(percent: usize, sent: &Sent) -> Answer {
    let place = (number(sent) * 37 + sent.model().len() * 11) % 100;
    Answer::text(if place < percent { "right".to_owned() } else { format!("wrong by {}", sent.model()) })
}

impl Trial {
    /// Sends enough for one run, and returns the rollout once that has been counted.
    async fn compare(&self, first: usize) -> Value {
        self.send(first..first + 100).await;
        eventually(async || (tend_all(&self.live.t.app).await.unwrap() != Tended::Running).then_some(())).await;
        self.read().await
    }
}

#[tokio::test]
async fn a_fall_from_95_to_51_percent_is_rolled_back_and_no_served_answer_is_bought_again() {
    let script = |sent: &Sent| right_for(if sent.model() == "big" { 95 } else { 51 }, sent);
    let trial = Trial::start(comparing(json!({})), script).await;
    let mut first = 0;
    while trial.compare(first).await["state"] == "running" {
        first += 100;
        assert!(first < 600);
    }
    let rollout = trial.read().await;
    let compared = guard(&rollout, "quality")["estimate"]["compared"].as_i64().unwrap();
    println!("rolled back after {compared} pairs");
    // Which requests are sampled is random, and one draw in a hundred needs more than sixty pairs.
    assert!(rollout["tripped_guard"] == "quality" && compared <= 120, "{rollout}");
    let runs = trial.live.key.get("/runs").await.data()["items"].take();
    assert_eq!(runs[0]["comparison_id"], rollout["live_quality"]["comparison_id"]);
    assert!(trial.live.provider.count() <= first + 100 + 30 * runs.as_array().unwrap().len());
    assert!(rollout["live_quality"]["spent_nano_usd"].as_i64() > Some(0));
    let home = switchproof::app::home::overview(&trial.live.t.app, &trial.live.t.owner).await.unwrap();
    assert!(home.runs.is_empty(), "nobody started these runs");
    assert_eq!(trial.live.key.get("/test-cases").await.data()["items"], json!([]));
}

#[tokio::test]
async fn it_goes_on_after_the_rollout_and_catches_a_model_that_changes() {
    let has_changed = Arc::new(AtomicBool::new(false));
    let changed = has_changed.clone();
    let script =
        move |sent: &Sent| right_for(if sent.model() == "small" && changed.load(Relaxed) { 0 } else { 100 }, sent);
    let trial = Trial::start(comparing(json!({"monthly_ceiling_micro_usd": 1_000_000})), script).await;
    assert_eq!(guard(&trial.compare(0).await, "quality")["estimate"]["new_percent"], 0.0);
    trial.advance_from([1, 2]).await;
    has_changed.store(true, Relaxed);
    trial.live.t.app.clock.shift(Duration::days(1));
    let mut first = 100;
    while trial.compare(first).await["state"] == "complete" {
        first += 100;
        assert!(first < 1000);
    }
    assert_eq!(steps(&trial.read().await), ["started", "advanced", "completed", "rolled_back"]);
    assert_eq!(trial.head().await, (3, false));
}

#[tokio::test]
async fn a_pairwise_judge_compares_prose() {
    let script = |sent: &Sent| match sent.model() {
        "big" => {
            Answer::text(format!("A sound answer to {}. It has a second sentence. And it has a third.", number(sent)))
        }
        "small" => Answer::text(format!("Nonsense about {}", number(sent))),
        _ => prefers_the_sound_answer(sent),
    };
    let live = Live::start("openai", script).await;
    live.key
        .put(
            &format!("/connections/{}/grants", live.connection),
            json!({"grants": ["application", "comparison", "judge"]}),
        )
        .await
        .ok();
    live.t.bound(live.connection, "arbiter", "1", "1").await;
    let judge =
        json!({"name": "Pairs", "judge": {"connection_id": live.connection, "model": "arbiter", "mode": "pairwise"}});
    let judge = live.key.post("/scorers", judge).await.data()["id"].take();
    let trial = Trial::on(live, comparing(json!({"judge_id": judge}))).await;
    let rollout = trial.compare(0).await;
    assert!(rollout["tripped_guard"] == "quality" && rollout["state"] == "rolled_back", "{rollout}");
}

/// Picks the answer that is whole and about the number that was asked.
fn prefers_the_sound_answer(sent: &Sent) -> Answer {
    let prompt = sent.prompt();
    let section = |name: &str| {
        let (_, rest) = prompt.split_once(&format!("BEGIN {name}")).unwrap().1.split_once('\n').unwrap();
        rest.split_once(&format!("\nEND {name}")).unwrap().0
    };
    let asked: String = section("CONVERSATION").chars().filter(char::is_ascii_digit).collect();
    let sound = format!("A sound answer to {asked}. It has a second sentence. And it has a third.");
    let winner = if section("FIRST ANSWER") == sound { "first" } else { "second" };
    Answer::text(json!({"reason": "It is sound.", "winner": winner}).to_string())
}

#[tokio::test]
async fn it_needs_the_grant_and_a_budget_and_holds_the_stage_when_it_cannot_compare() {
    let live = Live::start("openai", |sent| right_for(100, sent)).await;
    let new = live.t.release(live.t.draft(live.connection, "small").await).await;
    let asked = |quality| with(json!({"release_id": new, "expected_revision": 1}), comparing(quality));
    let ungranted = live.t.key_without(&[Permission::ContentRead]).await;
    ungranted.post("/rollouts", asked(json!({}))).await.refused(Code::ContentGrantRequired);
    let too_much = asked(json!({"ceiling_micro_usd": 900_000_000_000_i64}));
    live.key.post("/rollouts", too_much).await.refused(Code::SpendCeilingAboveRemaining);

    let trial = Trial::on(live, comparing(json!({"ceiling_micro_usd": 1}))).await;
    let rollout = trial.compare(0).await;
    assert!(rollout["live_quality"]["problem"].as_str().unwrap().contains("ceiling"), "{rollout}");
    assert!(rollout["waiting_for"].to_string().contains("60 more compared pairs"));
    assert_eq!(trial.live.provider.count(), 100);
}

#[tokio::test]
async fn a_release_that_turns_from_labels_to_prose_or_silence_is_rolled_back_though_agreement_skips_such_answers() {
    for bad in ["Well, that depends.\nLet me explain.", " "] {
        let script =
            move |sent: &Sent| Answer::text(if sent.model() == "small" && number(sent) >= 100 { bad } else { "right" });
        let trial = Trial::start(comparing(json!({})), script).await;
        trial.compare(0).await;
        trial.advance_from([1]).await;
        trial.send(100..150).await;
        // A blank answer counts against two guards, and either may be the first to trip.
        let tripped = trial.read().await["tripped_guard"].take();
        assert!(tripped == "checks" || (bad == " " && tripped == "refusals"), "{tripped}");
    }
}

#[tokio::test]
async fn it_stops_storing_and_buying_once_the_key_that_turned_it_on_has_expired() {
    let mut live = Live::start("openai", |sent| right_for(100, sent)).await;
    let asked = json!({"kind": "management", "name": "Brief", "permissions": Permission::ALL, "expires_in_days": 1});
    let made = live.key.post("/keys", asked).await.data();
    let brief = live.t.anonymous().with_secret(made["secret"].as_str().unwrap());
    let lasting = std::mem::replace(&mut live.key, brief);
    let mut trial = Trial::on(live, comparing(json!({}))).await;
    trial.live.key = lasting;
    trial.live.t.app.clock.shift(Duration::days(2));
    let rollout = trial.compare(0).await;
    assert!(rollout["live_quality"]["problem"].as_str().unwrap().contains("can no longer"), "{rollout}");
    assert_eq!(trial.live.provider.count(), 100);
    assert_eq!(trial.live.key.get("/storage").await.data()["cases"], 0);
}

#[tokio::test]
async fn samples_are_masked_before_they_are_stored_or_bought() {
    let echo = |sent: &Sent| Answer::text(sent.prompt().rsplit(' ').next().unwrap());
    let stages = json!({"stages": [with(super::stage(1, 100_000), json!({"shadow": true})), super::stage(100, 1)]});
    let trial = Trial::start(with(comparing(json!({})), stages), echo).await;
    let Live { client, provider, .. } = &trial.live;
    // A paused shadow sends no copies, so whatever the new release gets is live quality's.
    trial.step("pause", json!({})).await.ok();
    for number in 0..30 {
        let reply = client.chat(ask(&format!("Ticket {number} of ada@example.com"))).await;
        assert_eq!(super::said(&reply), "ada@example.com");
    }
    let rollout = trial.until(|rollout| guard(rollout, "quality")["estimate"]["compared"] == 30).await;
    assert_eq!(guard(&rollout, "quality")["estimate"]["new_percent"], 0.0, "the stored answer is masked alike");
    let bought: Vec<_> = provider.sent().into_iter().filter(|sent| sent.model() == "small").collect();
    assert!(bought.len() == 30 && bought.iter().all(|sent| !sent.body.to_string().contains("ada@")));
}

#[tokio::test]
async fn samples_expire_with_run_content_whether_or_not_a_run_took_them() {
    for requests in [20, 100] {
        let trial = Trial::start(comparing(json!({})), |sent| right_for(100, sent)).await;
        let Live { t, key, .. } = &trial.live;
        trial.send(0..requests).await;
        eventually(async || (tend_all(&t.app).await.unwrap() != Tended::Running).then_some(())).await;
        trial.step("rollback", json!({})).await.ok();
        let cases_left = async || {
            retention::sweep(&t.app).await.unwrap();
            key.get("/storage").await.data()["cases"].as_i64().unwrap()
        };
        t.app.clock.shift(Duration::days(179));
        assert!(cases_left().await > 0);
        t.app.clock.shift(Duration::days(3));
        eventually(async || (cases_left().await == 0).then_some(())).await;
    }
}
