//! What holds for every operation: the envelope, problems, keys and scopes.

mod concurrency;
mod guessing;
mod input;
mod launches;
mod reference;

use reqwest::Method;
use serde_json::json;
use switchproof::{api::ROOT, app::runs::RunRef};
use switchproof_domain::{
    refusal::Code,
    team::{access::Role, permission::Permission},
};

use crate::support::{Caller, Rig, TestApp, path_of, right_answer, typed};

#[tokio::test]
async fn a_key_learns_its_scope_in_the_envelope() {
    let t = TestApp::start().await;
    let reply = t.key(&[Permission::CostRead]).await.request(Method::GET, &format!("{ROOT}/identity")).await.ok();
    let answer = reply.json();
    assert_eq!((&answer["schema"], &answer["kind"]), (&json!("customer/v1"), &json!("identity")));
    assert_eq!(answer["request_id"], reply.header("x-request-id"));
    assert_eq!(answer["data"]["scope"], json!(t.scope));
    assert_eq!(answer["data"]["permissions"], json!(["cost.read"]));
}

#[tokio::test]
async fn only_a_management_key_is_let_in() {
    let t = TestApp::start().await;
    for caller in [t.anonymous(), t.runtime_key().await, t.anonymous().with_secret("spm_made_up")] {
        let reply = caller.request(Method::GET, &format!("{ROOT}/identity")).await;
        reply.refused(Code::Unauthenticated);
        assert_eq!(reply.header("www-authenticate"), "Bearer");
    }
}

#[tokio::test]
async fn unknown_paths_methods_and_parameters_are_problems() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    key.get("/no-such-thing").await.refused(Code::NotFound);
    let wrong_method = key.request(Method::DELETE, &format!("{ROOT}/identity")).await;
    wrong_method.refused(Code::MethodNotAllowed);
    assert!(wrong_method.header("allow").contains("GET"));
    let detail = key.request(Method::GET, &format!("{ROOT}/identity?limt=1")).await.refused(Code::InvalidRequest);
    assert!(detail.contains("`limt`"), "{detail}");
}

#[tokio::test]
async fn a_comparison_goes_from_plan_to_deploy() {
    let rig = Rig::judged(3, right_answer).await;
    let key = rig.t.full_key().await;
    let preflight = key.post(&rig.path("/runs/preflight"), json!(rig.plan)).await.data();
    assert_eq!((&preflight["arm_dispatches"], &preflight["judge_calls"]), (&json!(6), &json!(6)));
    assert_eq!(rig.provider.count(), 0);

    let mut start = json!(rig.plan);
    start["approved_epoch"] = preflight["authority_epoch"].clone();
    let started = key.post(&rig.path("/runs"), start).idempotency_key("first").await.data();
    let run = RunRef { comparison: rig.comparison, run: typed(started["run_id"].clone()) };
    rig.t.ended(run).await;
    let results = key.get(&path_of(run, "/results")).await.data();
    assert_eq!((&results["outcome"], &results["pass_count"]), (&json!("meets_bar"), &json!(3)));
    assert_eq!(results["cost"]["total_run_spend_nano_usd"], 3 * (280_000 + 70_000 + 2 * 140_000));

    let decision = json!({"claimed_outcome": "meets_bar", "action": "change_route", "arm_ordinal": 2});
    let decided = key.post(&path_of(run, "/decisions"), decision).await.data();
    let cited =
        json!({"comparison_id": run.comparison, "run_id": run.run, "decision_id": decided["decision"]["decision_id"]});
    let release = key.post("/releases", json!({"draft_revision": rig.draft, "comparison": cited})).await.data();
    let deploy = json!({"release_id": release["release_id"], "expected_revision": 1});
    assert_eq!(key.post("/releases/deploy", deploy).await.data()["release_id"], release["release_id"]);
}

#[tokio::test]
async fn only_a_session_is_held_to_its_origin() {
    let t = TestApp::start().await;
    let create = |caller: &Caller| caller.post("/comparisons", json!({"name": "Cheaper", "kind": "labeled"}));
    let admin = t.person(Role::Admin, false).await;
    create(&admin).header("origin", &t.url).await.ok();
    create(&admin).header("sec-fetch-site", "cross-site").await.refused(Code::CrossOriginRequest);
    create(&admin).header("origin", "https://elsewhere.example").await.refused(Code::CrossOriginRequest);
    create(&admin.with_secret("spm_made_up"))
        .header("sec-fetch-site", "cross-site")
        .await
        .refused(Code::Unauthenticated);
    create(&t.full_key().await).header("origin", "https://elsewhere.example").await.ok();
}
