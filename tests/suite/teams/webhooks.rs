//! Webhooks, sent to a receiver on loopback.

use itertools::Itertools;
use serde_json::{Value, json};
use switchproof::{
    app::team::webhooks::{self, events, sending},
    provider::webhooks::signature,
};
use switchproof_domain::{
    refusal::Code,
    team::{
        access::Role,
        webhooks::{WebhookFormat, address},
    },
    timestamp::Duration,
};

use crate::support::{
    Answer, Caller, MockProvider, Rig, SMALL, Sent, TestApp, eventually, path_of, right_answer, typed, with,
};

const PAGE: &str = "/e/{env}/settings/webhooks";

async fn receiver() -> MockProvider {
    MockProvider::start(|_| Answer::raw(200, "ok")).await
}

async fn add(key: &Caller, receiver: &MockProvider, further: Value) -> Value {
    key.post("/webhooks", with(json!({"url": format!("{}/hidden-token", receiver.url)}), further)).await.data()
}

async fn log(key: &Caller) -> Vec<Value> {
    key.get("/webhooks/deliveries").await.data()["items"].as_array().unwrap().clone()
}

async fn logged_events(key: &Caller) -> Vec<String> {
    log(key).await.iter().map(|delivery| delivery["event"].as_str().unwrap().to_owned()).sorted().collect()
}

#[test]
fn the_signature_is_that_of_the_schemes_published_example() {
    let (secret, id) = ("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek");
    let signed = signature(secret, id, 1_614_265_330, r#"{"test": 2432232314}"#).unwrap();
    assert_eq!(signed, "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
}

#[test]
fn only_slacks_own_host_gets_its_form_unasked() {
    let format = |text: &str| WebhookFormat::for_address(&address(text).unwrap());
    assert_eq!(format(" https://HOOKS.slack.com/services/T/B/x\n"), WebhookFormat::Slack);
    assert_eq!(format("https://hooks.slack.com.example/services"), WebhookFormat::Standard);
}

#[tokio::test]
async fn a_run_its_review_and_its_decision_arrive_signed_and_without_content() {
    let script = |sent: &Sent| if sent.is(SMALL, 3) { Answer::error(400) } else { right_answer(sent) };
    let (mut rig, receiver) = (Rig::labeled(3, script).await, receiver().await);
    rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 1, "max_unknown_cases": 1}));
    let (key, owner) = (rig.t.full_key().await, rig.t.person(Role::Owner, true).await);
    let made = add(&key, &receiver, json!({})).await;
    let run = rig.run().await;
    let decision = json!({"claimed_outcome": "meets_bar", "action": "change_route", "rationale": "planted"});
    key.post(&path_of(run, "/decisions"), with(decision.clone(), json!({"expected_revision": 9})))
        .await
        .refused(Code::DecisionSuperseded);
    key.post(&path_of(run, "/decisions"), decision).await.ok();
    assert_eq!(logged_events(&key).await, ["decision.recorded", "review.waiting", "run.ended"]);

    receiver.received(3).await;
    for sent in receiver.sent() {
        let (body, sent_at) = (sent.body.to_string(), sent.header("webhook-timestamp").parse().unwrap());
        let expected = signature(made["signing_secret"].as_str().unwrap(), sent.header("webhook-id"), sent_at, &body);
        assert_eq!(sent.header("webhook-signature"), expected.unwrap());
        assert_eq!(sent.body["data"]["run_id"], json!(run.run));
        assert!(["question 1", "answer 1", "planted", "usd"].iter().all(|text| !body.contains(text)), "{body}");
        let link = sent.body["data"]["url"].as_str().unwrap().strip_prefix(&rig.t.url).unwrap();
        assert!(owner.page(link).await.status < 400, "{link}");
    }
}

#[tokio::test]
async fn a_shortlist_speaks_for_its_runs_and_a_rollout_tells_each_step() {
    let (rig, receiver) = (Rig::labeled(3, right_answer).await, receiver().await);
    let (key, owner) = (rig.t.full_key().await, rig.t.person(Role::Owner, true).await);
    add(&key, &receiver, json!({})).await;
    rig.t.shortlist_ended(rig.t.start_shortlist(rig.comparison, &rig.shortlist().await).await).await;
    assert_eq!(logged_events(&key).await, ["shortlist.ended"]);

    let rollout = key.post("/rollouts", json!({"release_id": rig.candidate, "expected_revision": 1})).await.data();
    key.post(&format!("/rollouts/{}/pause", rollout["rollout_id"].as_str().unwrap()), json!({})).await.ok();
    receiver.received(3).await;
    let steps = receiver.sent().iter().map(|sent| sent.body["data"]["step"].clone()).collect_vec();
    assert_eq!(steps, [json!(null), json!("started"), json!("paused")]);
    for sent in receiver.sent() {
        owner.page(sent.body["data"]["url"].as_str().unwrap().strip_prefix(&rig.t.url).unwrap()).await.ok();
    }
}

#[tokio::test]
async fn a_failing_receiver_gets_each_attempt_from_one_node_until_it_is_given_up() {
    let rig = Rig::labeled(2, right_answer).await;
    // Each attempt gets a status of its own, by which the log shows that it has ended.
    let receiver = MockProvider::start(|sent| Answer::raw(500 + sent.index as u16, "down")).await;
    let (key, other) = (rig.t.full_key().await, rig.t.other_node(|_| ()).await);
    add(&key, &receiver, json!({"events": ["run.ended"]})).await;
    rig.run().await;
    for attempts in 1..=9_usize {
        let (one, two) = tokio::join!(sending::send_due(&rig.t.app), sending::send_due(&other.app));
        one.and(two).unwrap();
        receiver.received(attempts).await;
        let result = format!("It answered {}", 499 + attempts);
        let is_recorded = |entry: &Value| entry["last_result"].as_str().is_some_and(|last| last.starts_with(&result));
        eventually(async || log(&key).await.into_iter().find(is_recorded)).await;
        assert_eq!(receiver.count(), attempts);
        for app in [&rig.t.app, &other.app] {
            app.clock.shift(Duration::hours(11));
        }
    }
    let given_up = eventually(async || log(&key).await.into_iter().find(|entry| entry["state"] == "failed")).await;
    assert_eq!(given_up["attempts"], 9);
    assert!(receiver.sent().iter().all(|sent| given_up["delivery_id"] == sent.header("webhook-id")));
}

#[tokio::test]
async fn a_budget_and_a_price_are_each_warned_of_once() {
    let (rig, receiver) = (Rig::labeled(2, right_answer).await, receiver().await);
    let (key, app) = (rig.t.full_key().await, &rig.t.app);
    rig.run().await;
    add(&key, &receiver, json!({})).await;
    events::warn(app).await.unwrap();
    assert!(log(&key).await.is_empty());

    let spent = key.get("/budget").await.data()["windows"][1]["spent_nano_usd"].as_i64().unwrap();
    for limit in [spent * 2, spent * 10 / 9, spent] {
        key.put("/budget", json!({"monthly_nano_usd": limit})).await.ok();
        assert_eq!(log(&key).await.len(), usize::from(limit < spent * 2));
    }

    app.clock.shift(Duration::days(84));
    events::warn(app).await.unwrap();
    events::warn(app).await.unwrap();
    let prices = log(&key).await.into_iter().filter(|delivery| delivery["event"] == "price.expiring");
    let summaries = prices.map(|delivery| delivery["summary"].to_string()).collect_vec();
    assert!(summaries.iter().all_unique() && summaries.iter().any(|summary| summary.contains(SMALL)), "{summaries:?}");
}

#[tokio::test]
async fn names_stay_text_in_slacks_form() {
    let (t, receiver) = (TestApp::start().await, receiver().await);
    let key = t.full_key().await;
    let made = add(&key, &receiver, json!({"format": "slack"})).await;
    let test = format!("/webhooks/{}/test", made["webhook"]["webhook_id"].as_str().unwrap());
    t.sql("UPDATE users SET name = '<!channel> @here'").await.unwrap();
    assert_eq!(key.post(&test, json!({})).await.data()["state"], "delivered");
    let body = receiver.sent().remove(0).body;
    assert!(body["text"].as_str().unwrap().starts_with("&lt;!channel&gt; @\u{200b}here"), "{body}");
    assert_eq!(body["blocks"][0]["text"]["type"], "plain_text");
}

#[tokio::test]
async fn an_address_passes_the_guard_when_it_is_added_and_when_it_is_used() {
    let (t, receiver) = (TestApp::start().await, receiver().await);
    let strict = t.other_node(|settings| settings.private_hosts.clear()).await;
    let key = t.full_key().await;
    let at_strict = key.at_node(&strict.url);
    at_strict.post("/webhooks", json!({"url": receiver.url})).await.refused(Code::AddressNotAllowed);
    key.post("/webhooks", json!({"url": "hooks"})).await.refused(Code::InvalidRequest);

    let made = add(&key, &receiver, json!({})).await;
    let test = format!("/webhooks/{}/test", made["webhook"]["webhook_id"].as_str().unwrap());
    assert_eq!(at_strict.post(&test, json!({})).await.data()["state"], "failed");
    assert_eq!(receiver.count(), 0);
}

#[tokio::test]
async fn the_portal_adds_tests_and_removes_one_and_never_shows_its_address() {
    let hangs_up = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/hidden-token", hangs_up.local_addr().unwrap());
    tokio::spawn(async move { drop(hangs_up.accept().await) });
    let t = TestApp::start().await;
    let owner = t.person(Role::Owner, false).await;
    let refused = owner.submit(PAGE, &[("secret_address", url.as_str())]).await;
    assert!(!refused.shows("Choose at least one event").text.contains("hidden-token"));
    let made = owner.submit(PAGE, &[("secret_address", url.as_str()), ("events", "run.ended")]).await.ok();
    let secret = made.select(".copy code").remove(0);

    let actions = owner.page(PAGE).await.attributes("td form", "action");
    owner.submit(&actions[0], &[]).await.redirect();
    let page = owner.page(PAGE).await;
    page.shows("The test was not delivered. It gave no answer").shows("Failed");
    assert!(secret.starts_with("whsec_") && !page.text.contains(&secret) && !page.text.contains("hidden-token"));

    owner.submit(&actions[0].replace("/test", "/remove"), &[]).await.redirect();
    owner.page(PAGE).await.shows("No webhooks yet");
    assert_eq!(super::logged(&t, "webhook_changed").await.len(), 2);
}

#[tokio::test]
async fn a_changed_webhook_keeps_its_log_and_its_old_secret_signs_too_for_a_day() {
    let (t, first, second) = (TestApp::start().await, receiver().await, receiver().await);
    let key = t.full_key().await;
    let made = add(&key, &first, json!({})).await;
    let id = typed(made["webhook"]["webhook_id"].clone());
    webhooks::test(&t.app, &t.owner, id).await.unwrap();
    webhooks::update(&t.app, &t.owner, id, typed(json!({"url": second.url}))).await.unwrap();
    let new_secret = webhooks::rotate_secret(&t.app, &t.owner, id).await.unwrap().signing_secret;
    let secrets = [new_secret.as_str(), made["signing_secret"].as_str().unwrap()];
    for signing in [&secrets[..], &secrets[..1]] {
        webhooks::test(&t.app, &t.owner, id).await.unwrap();
        let sent = second.sent().pop().unwrap();
        let (body, sent_at) = (sent.body.to_string(), sent.header("webhook-timestamp").parse().unwrap());
        let sign = |secret: &&str| signature(secret, sent.header("webhook-id"), sent_at, &body).unwrap();
        assert_eq!(sent.header("webhook-signature"), signing.iter().map(sign).join(" "));
        t.app.clock.shift(Duration::hours(25));
    }
    assert_eq!((first.count(), log(&key).await.len()), (1, 3));
}
