use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use switchproof::{
    app::{
        Scope, cases,
        runs::{RunRef, samples},
        team::scopes::{self, NewScope},
    },
    store,
};
use switchproof_domain::{
    money::NanoUsd,
    refusal::Code,
    team::{access::Role, membership::Level, permission::Permission},
};

use super::traces::files_holding;
use crate::support::{
    Answer, Caller, Rig, SMALL, Sent, TestApp, asking, eventually, page_of, path_of, right_answer, typed,
};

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
    let panel = owner.page(&page_of(run, "/review?filter=all&case=1")).await;
    assert!(!panel.shows("so it cannot be reviewed").text.contains("Both answers are the same"));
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
async fn nothing_is_erased_under_a_run_that_uses_it_or_from_an_old_preview() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(2).await;
    let key = rig.t.full_key().await;
    for used in [json!({"text": "question"}), json!({"run_id": run.run})] {
        let refused = key.post("/erasures", used).await.refused(Code::ComparisonRunNotTerminal);
        assert!(refused.contains("Cheaper model"), "{refused}");
    }
    rig.t.cases_from(9, 1).await;
    assert_eq!(key.post("/erasures", json!({"text": "question 9."})).await.data()["cases"], 1);
    gate.open();
    rig.t.ended(run).await;
    assert_eq!(answers(&key, run).await, ["answer 1.", "answer 2."]);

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

#[tokio::test]
async fn a_case_that_is_added_while_an_erasure_is_worked_out_keeps_the_text_that_they_share() {
    let t = TestApp::start().await;
    let (first, key) = (t.cases(1).await[0].case_id, t.full_key().await);
    let late = typed(json!({"request": asking("Later"), "reference_notes": "notes 1."}));
    let mut held = t.app.db.write().await.unwrap();
    store::cases::lock(&mut held, t.scope.gateway).await.unwrap();
    let releasing = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        drop(held);
    };
    let erasing = async { key.post("/erasures", json!({"case_id": first})).await };
    let (added, erased, ()) = tokio::join!(cases::add(&t.app, &t.owner, vec![late]), erasing, releasing);
    assert_eq!(erased.data()["cases"], 1);
    let late = key.get(&format!("/test-cases/{}", added.unwrap().cases[0].case_id)).await.data();
    assert_eq!(late["reference_notes"], "notes 1.");
}

#[tokio::test]
async fn a_text_is_erased_in_each_environment_where_the_caller_may_do_that() {
    let t = TestApp::start().await;
    let (key, owner) = (t.full_key().await, t.person(Role::Owner, true).await);
    let (level, monthly_budget) = (Level::Environment, NanoUsd::ZERO);
    let new = NewScope { level, name: "Staging".to_owned(), monthly_budget, content_grant: true };
    let staging = scopes::create(&t.app, owner.access.as_ref().unwrap(), new).await.unwrap();
    let there = owner.in_scope(Scope { environment: staging, ..t.scope });
    there.api(Method::POST, "/content-objects").body("Notes on Zoe Quist").await.ok();
    let find = async |caller: &Caller| caller.post("/erasures/preview", json!({"text": "zoe quist"})).await.data();

    let unreached = key.post("/erasures", json!({"text": "zoe quist"})).await.data();
    assert_eq!((&unreached["texts"], &unreached["environments_not_searched"]), (&json!(0), &json!(1)));
    let found = find(&owner).await;
    assert_eq!(found["matches"][0]["title"], "Uploaded text, in Staging");
    assert_eq!(found["environments_not_searched"], 0);
    owner.post("/erasures", json!({"text": "zoe quist"})).await.ok();
    assert_eq!(find(&there).await["match_count"], 0);
}

#[tokio::test]
async fn a_large_file_loses_the_text_at_once_and_is_written_afresh_only_when_the_server_stops() {
    let t = TestApp::with(|settings| settings.limits.rewrite_bytes = 5_000_000).await;
    if t.app.settings.database_url.is_some() {
        return;
    }
    t.sql("CREATE TABLE ballast AS SELECT zeroblob(12000000)").await.unwrap();
    t.cases(2).await;
    t.full_key().await.post("/erasures", json!({"text": "question 1."})).await.ok();
    assert_eq!(files_holding(&t.app.settings.data_dir, "question 1."), [""; 0]);
    assert!(store::privacy::erasing::needs_compacting(&mut t.app.db.read().await.unwrap()).await.unwrap());

    t.sql("DROP TABLE ballast").await.unwrap();
    t.stop().await;
    assert!(t.app.settings.data_dir.join("switchproof.db").metadata().unwrap().len() < 10_000_000);
}
