use serde_json::{Value, json};
use switchproof::app::runs::{RunRef, samples};
use switchproof_domain::{
    refusal::Code,
    team::{access::Role, permission::Permission},
};

use super::traces::files_holding;
use crate::support::{Answer, Caller, Rig, SMALL, Sent, asking, eventually, path_of, right_answer};

pub const NOTICE: &str = "[Erased on ";

/// Returns the start of each of the candidate's answers.
pub async fn answers(key: &Caller, run: RunRef) -> Vec<String> {
    let mut cells = key.get(&path_of(run, "/verdicts")).await.data()["items"].as_array().unwrap().clone();
    cells.retain(|cell| cell["arm_ordinal"] == 2);
    cells.sort_by_key(|cell| cell["ordinal"].as_i64());
    let start = |cell: &Value| cell["output_preview"].as_str().unwrap().chars().take(NOTICE.len()).collect();
    cells.iter().map(start).collect()
}

/// The candidate gives its own answer to the first case, and one answer to all the others.
fn own_then_shared(sent: &Sent) -> Answer {
    match sent.model() {
        SMALL => Answer::text(if sent.is(SMALL, 1) { "own" } else { "shared" }),
        _ => right_answer(sent),
    }
}

#[tokio::test]
async fn a_shared_answer_goes_with_the_last_case_that_has_it() {
    let rig = Rig::labeled(3, own_then_shared).await;
    let (run, key) = (rig.run().await, rig.t.key_without(&[Permission::ContentRead]).await);
    let erase = async |index: usize| key.post("/erasures", json!({"case_id": rig.cases[index].case_id})).await.data();
    let reader = rig.t.full_key().await;

    assert_eq!(erase(0).await["cases"], 1);
    assert_eq!(erase(0).await["cases"], 0);
    assert_eq!(erase(1).await["shared_texts"], 1);
    assert_eq!(answers(&reader, run).await, [NOTICE, "shared", "shared"]);
    erase(2).await;
    assert_eq!(answers(&reader, run).await, [NOTICE; 3]);
    key.post("/erasures", json!({"text": "shared"})).await.refused(Code::ContentGrantRequired);
}

#[tokio::test]
async fn an_erased_case_is_never_used_again_and_its_sample_says_how_to_go_on() {
    let mut rig = Rig::labeled(3, right_answer).await;
    let (run, key, case) = (rig.run().await, rig.t.full_key().await, rig.cases[0].case_id);
    let other_node = rig.t.other_node(|_| ()).await;
    let read_there = async || key.at_node(&other_node.url).get(&path_of(run, "/verdicts")).await.text;
    assert!(read_there().await.contains("answer 1."));
    key.post("/erasures", json!({"text": "question 1."})).await.ok();
    assert!(!read_there().await.contains("answer 1."));

    let refused = key.post(&rig.path("/runs/preflight"), json!(rig.plan)).await.refused(Code::ContentErased);
    assert!(refused.contains("1 erased case. Publish a new version"), "{refused}");
    key.post(&rig.path("/samples"), json!({"cases": rig.cases})).await.refused(Code::ContentErased);
    key.post(&path_of(run, "/verdicts"), rig.review(1, "fail")).await.refused(Code::ContentErased);
    let owner = rig.t.person(Role::Owner, true).await;
    owner.page(&format!("/e/{{env}}/cases/{case}")).await.shows("Its text was erased on");
    let log = owner.page("/e/{env}/settings/audit").await;
    assert!(!log.shows("Erased the matches of a text: 1 test case").text.contains("question 1."));

    let next = samples::publish_next(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases).await.unwrap();
    (rig.plan.sample_set_version, rig.plan.reuse_run_id) = (next.version, Some(run.run));
    assert_eq!(answers(&key, rig.run().await).await, ["answer 2.", "answer 3."]);
    assert_eq!(rig.provider.count(), 6);
    assert_ne!(rig.t.cases(1).await[0].case_id, case, "the same text makes a new case");
}

#[tokio::test]
async fn erasing_both_of_two_like_runs_takes_their_answers_and_leaves_the_cases() {
    let mut rig = Rig::labeled(2, own_then_shared).await;
    let (first, second, key) = (rig.run().await, rig.run().await, rig.t.full_key().await);
    assert_eq!(key.post("/erasures", json!({"run_id": first.run})).await.data()["texts"], 0);
    assert_eq!(key.post("/erasures", json!({"run_id": second.run})).await.data()["texts"], 4);
    assert_eq!(answers(&key, first).await, [NOTICE; 2]);

    rig.plan.reuse_run_id = Some(second.run);
    key.post(&rig.path("/runs/preflight"), json!(rig.plan)).await.refused(Code::ContentErased);
    rig.plan.reuse_run_id = None;
    assert_eq!(answers(&key, rig.run().await).await, ["own", "shared"]);
}

#[tokio::test]
async fn another_gateway_keeps_its_copy_and_is_never_searched() {
    let rig = Rig::labeled(2, right_answer).await;
    let other = rig.t.other_organization().await;
    let (theirs, key) = (other.cases(3).await, rig.t.full_key().await);
    assert_eq!(key.post("/erasures/preview", json!({"text": "question 3."})).await.data()["match_count"], 0);
    key.post("/erasures", json!({"case_id": theirs[0].case_id})).await.refused(Code::NotFound);

    let run = rig.run().await;
    key.post("/erasures", json!({"text": "question 1."})).await.ok();
    assert!(!key.get(&path_of(run, "/export/cells.csv")).await.text.contains("question 1."));
    let kept = other.full_key().await.get(&format!("/test-cases/{}", theirs[0].case_id)).await.data();
    assert_eq!(kept["request"], asking("question 1."));
}

#[tokio::test]
async fn nothing_is_erased_under_a_run_or_from_an_old_preview() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(2).await;
    let key = rig.t.full_key().await;
    key.post("/erasures", json!({"text": "question"})).await.refused(Code::ComparisonRunNotTerminal);
    gate.open();
    rig.t.ended(run).await;

    let previewed = key.post("/erasures/preview", json!({"text": "question"})).await.data()["digest"].take();
    rig.t.cases_from(3, 1).await;
    key.post("/erasures", json!({"text": "question", "previewed": previewed})).await.refused(Code::VersionConflict);
    assert_eq!(key.get("/storage").await.data()["cases"], 3);
}

#[tokio::test]
async fn captures_that_are_deleted_leave_the_file() {
    let rig = Rig::labeled(2, |_| Answer::text("Hi")).await;
    let (key, application) = (rig.t.full_key().await, rig.t.runtime_key().await);
    key.put("/captures/retention", json!({"days": 7})).await.ok();
    eventually(async || {
        application
            .chat(json!({"model": "any", "messages": [{"role": "user", "content": "a marked prompt"}]}))
            .await
            .ok();
        key.get("/captures").await.text.contains("a marked prompt").then_some(())
    })
    .await;
    key.put("/captures/retention", json!({"days": null})).await.ok();
    assert_eq!(files_holding(&rig.t.app.settings.data_dir, "a marked prompt"), [""; 0]);
}
