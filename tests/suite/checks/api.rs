use serde_json::{Value, json};
use switchproof_domain::{cases::sample::ComparisonKind, refusal::Code, team::permission::Permission};

use super::{calling, invoices, rig_of, tool_case};
use crate::support::{JUDGE, Rig, path_of, right_answer, typed};

fn kinds(holder: &Value) -> Vec<&str> {
    holder["checks"].as_array().unwrap().iter().map(|check| check["kind"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn the_proposal_goes_into_a_plan_unsaved_and_catches_the_wrong_tool() {
    let (refund, delete) = ([("refund", json!({"order": 7}))], [("delete_order", json!({"order": 7}))]);
    let mut rig = rig_of(ComparisonKind::Labeled, &tool_case(&refund), calling(&refund), calling(&delete)).await;
    let key = rig.t.full_key().await;
    let proposed = key.get(&rig.path("/samples/1/scorer")).await.data();
    assert_eq!(kinds(&proposed), ["tool_calls", "schema"]);
    rig.plan.scorer = typed(proposed);
    let run = rig.run().await;
    let results = key.get(&path_of(run, "/results")).await.data();
    assert_eq!((&results["outcome"], &results["pass_count"]), (&json!("does_not_meet_bar"), &json!(0)));
    assert_eq!(results["checks"][0]["failing_fields"].as_array().unwrap().len(), 2);

    let ungranted = rig.t.key_without(&[Permission::ContentRead]).await;
    assert_eq!(ungranted.get(&path_of(run, "/results")).await.data()["checks"][0]["failing_fields"], json!([]));
    ungranted.get(&rig.path("/samples/1/scorer")).await.refused(Code::ContentGrantRequired);
}

#[tokio::test]
async fn a_judged_proposal_puts_checks_beside_the_named_judge() {
    let mut rig = invoices(ComparisonKind::Judged).await;
    let key = rig.t.full_key().await;
    key.get(&rig.path("/samples/1/scorer")).await.refused(Code::ComparisonKindMismatch);
    let judge = key.get("/scorers").await.data()["items"][1]["id"].take();
    let proposed = key.get(&rig.path(&format!("/samples/1/scorer?judge={}", judge.as_str().unwrap()))).await.data();
    rig.plan.scorer = typed(proposed);
    let results = key.get(&path_of(rig.run().await, "/results")).await.data();
    assert_eq!((kinds(&results), &results["pass_count"]), (vec!["json", "schema", "judge"], &json!(0)));
}

#[tokio::test]
async fn checks_are_tried_on_a_stored_answer_for_nothing() {
    let rig = invoices(ComparisonKind::Labeled).await;
    let (key, run) = (rig.t.full_key().await, rig.run().await);
    let attempt = json!({"case_id": rig.cases[0].case_id, "stored": {"run_id": run.run, "arm_ordinal": 2}});
    let trial =
        async |check| key.post("/scorers/try-checks", json!({"checks": [check], "attempt": attempt})).await.data();
    let strict = trial(json!({"kind": "json"})).await;
    assert_eq!(strict["checks"][0]["differences"], json!([{"field": "/total", "expected": "90.5", "got": "95"}]));
    let tolerant = trial(json!({"kind": "json", "tolerance": 5})).await;
    assert_eq!((&strict["outcome"], &tolerant["outcome"], rig.provider.count()), (&json!("fail"), &json!("pass"), 6));
}

#[tokio::test]
async fn a_judge_is_tried_at_its_quoted_cost_and_paid_once() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    let attempt = json!({"case_id": rig.cases[0].case_id, "answer": {"text": "My own answer."}});
    let mut trial = json!({"judge": {"connection_id": rig.connection, "model": JUDGE}, "attempt": attempt});
    let quote = key.post("/scorers/try-judge/preflight", trial.clone()).await.data();
    assert_eq!(rig.provider.count(), 0);
    trial["approved_epoch"] = quote["authority_epoch"].clone();
    for _ in 0..2 {
        let verdict = key.post("/scorers/try-judge", trial.clone()).idempotency_key("once").await.data();
        assert_eq!((&verdict["outcome"], &verdict["price_nano_usd"]), (&json!("pass"), &json!(140_000)));
    }
    let sent = rig.provider.sent();
    assert!(sent.len() == 1 && sent[0].prompt().contains("My own answer.") && sent[0].prompt().contains("notes 1."));
    assert_eq!(key.get("/ledger").await.data()["items"].as_array().unwrap().len(), 1);
    trial["attempt"]["answer"]["text"] = json!("Another.");
    key.post("/scorers/try-judge", trial).idempotency_key("once").await.refused(Code::IdempotencyPayloadMismatch);
}

#[tokio::test]
async fn the_same_settings_again_leave_the_first_scorers_name_and_controls() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    let controls =
        |question| json!({"question": question, "reference_notes": "n", "right": "r", "paraphrase": "p", "wrong": "w"});
    let judge = json!({"connection_id": rig.connection, "model": JUDGE});
    let first =
        key.post("/scorers", json!({"name": "First", "judge": judge, "controls": controls("Mine?")})).await.data();
    assert_eq!(key.post("/scorers", json!({"name": "Second", "judge": judge})).await.data(), first);
    let third = json!({"name": "Third", "judge": judge, "controls": controls("Theirs?")});
    assert!(key.post("/scorers", third).await.refused(Code::AlreadyExists).contains("“First”"));
    let path = format!("/scorers/{}/controls", first["id"].as_str().unwrap());
    assert_eq!(key.get(&path).await.data()["prepared"], controls("Mine?"));

    key.post(&path, json!({"approved_epoch": rig.t.epoch().await})).idempotency_key("run").await.ok();
    assert_eq!(key.put(&path, controls("Mine?")).await.data()["state"], "failed");
    let edited = key.put(&path, controls("Better?")).await.data();
    assert_eq!((&edited["state"], &edited["prepared"]), (&json!("not_run"), &controls("Better?")));
}
