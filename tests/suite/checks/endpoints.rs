//! The `http` check, against endpoints that these tests start on loopback.

use serde_json::{Value, json};
use switchproof_domain::{
    cases::sample::ComparisonKind, grading::scorer::Scorer, refusal::Code, team::permission::Permission,
};

use crate::support::{Answer, Gate, MockProvider, Rig, TestApp, path_of, right_answer, typed};

fn asking_endpoint(endpoint: &MockProvider) -> Value {
    json!([{"kind": "http", "url": format!("{}/grade", endpoint.url)}])
}

async fn results_under(endpoint: &MockProvider) -> Value {
    let mut rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    rig.plan.scorer =
        typed(key.post("/scorers", json!({"name": "Ours", "checks": asking_endpoint(endpoint)})).await.data());
    key.get(&path_of(rig.run().await, "/results")).await.data()
}

#[tokio::test]
async fn an_endpoint_grades_each_answer_without_learning_its_model() {
    let endpoint =
        MockProvider::start(|sent| Answer::raw(200, json!({"pass": sent.body["answer"] == "answer 1."}))).await;
    let results = results_under(&endpoint).await;
    assert_eq!((&results["pass_count"], &results["unknown_count"], endpoint.count()), (&json!(1), &json!(0), 4));
    assert!(endpoint.sent().iter().all(|sent| !sent.body.to_string().contains("small-1")));
}

#[tokio::test]
async fn an_endpoint_that_fails_or_never_answers_leaves_the_answers_ungraded() {
    let passing = || Answer::raw(200, r#"{"pass": true}"#);
    let replies = [
        Answer::raw(500, r#"{"pass": true}"#),
        Answer::raw(200, r#"{"pass": "yes"}"#),
        Answer::raw(200, "OK"),
        Answer::hang_up(),
        passing().behind(&Gate::default()),
    ];
    let outcomes = replies.map(async |reply| {
        let results = results_under(&MockProvider::start(move |_| reply.clone()).await).await;
        assert_eq!((&results["outcome"], &results["unknown_count"]), (&json!("not_enough_evidence"), &json!(2)));
    });
    futures_util::future::join_all(outcomes).await;
}

#[tokio::test]
async fn a_loopback_port_that_the_operator_has_not_allowed_is_never_asked() {
    let endpoint = MockProvider::start(|_| Answer::raw(200, r#"{"pass": true}"#)).await;
    let provider = MockProvider::start(right_answer).await;
    let only_the_provider = provider.url.trim_start_matches("http://").trim_end_matches("/v1").to_owned();
    let t = TestApp::with(|settings| settings.private_hosts = vec![only_the_provider]).await;
    let mut rig = Rig::on(t, ComparisonKind::Labeled, 2, provider).await;
    let (key, checks) = (rig.t.full_key().await, asking_endpoint(&endpoint));

    let saving = key.post("/scorers", json!({"name": "Ours", "checks": checks})).await;
    let trying = key.post("/scorers/try-checks", json!({"checks": checks, "attempt": {"answer": {"text": "a"}}})).await;
    for refusal in [saving, trying] {
        assert!(refusal.json()["detail"].as_str().unwrap().contains("own network"), "{}", refusal.text);
    }
    rig.plan.scorer = Scorer::from_checks(typed(checks), None).unwrap().pinned();
    key.post(&rig.path("/runs"), rig.approved().await).idempotency_key("unsaved").await.refused(Code::ScorerNotCurrent);
    assert_eq!((endpoint.count(), rig.provider.count()), (0, 0));
}

#[tokio::test]
async fn trying_an_endpoint_takes_what_saving_it_would() {
    let (t, endpoint) = (TestApp::start().await, MockProvider::start(|_| Answer::raw(200, r#"{"pass": true}"#)).await);
    let trial = json!({"checks": asking_endpoint(&endpoint), "attempt": {"answer": {"text": "a"}}});
    let tester = t.key_without(&[Permission::ConfigWrite]).await;
    tester.post("/scorers/try-checks", trial.clone()).await.refused(Code::PermissionDenied);
    assert_eq!(endpoint.count(), 0);
    assert_eq!(t.full_key().await.post("/scorers/try-checks", trial).await.data()["outcome"], "pass");
}
