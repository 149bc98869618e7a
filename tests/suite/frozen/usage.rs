//! People, keys and applications carry on where they left off.

use serde_json::json;
use switchproof_domain::refusal::Code;

use super::installation::Installation;
use crate::support::{Answer, MockProvider, eventually};

#[tokio::test]
async fn the_open_decision_is_adopted_and_deployed() {
    let installation = Installation::open().await;
    let key = installation.key("full");
    let release = key.post("/releases", installation.manifest.open_decision.clone()).await.data();
    let tested_digest = "sha256:d5730ceb8a1dcf66ce301b63cfc23d8baa543642a103b734ca1ddc9ee695c4d1";
    assert_eq!(release["effective_digest"], tested_digest);
    assert_eq!(release["comparison"]["decision_id"], "cdec_kbbnrw7fqd7g");

    let deploy = json!({"release_id": release["release_id"], "expected_revision": 3});
    key.post("/releases/deploy", deploy).await.ok();
    eventually(async || {
        let head = key.get("/releases/head").await.data();
        (head["applied_release_id"] == release["release_id"]).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_new_run_reuses_an_old_runs_answers_and_verdicts() {
    let installation = Installation::open().await;
    let owner = installation.signed_in("owner@example.com").await;
    for name in ["unadopted", "judged", "pattern"] {
        let plan = owner.get(&installation.run_path(name, "/next-plan")).await.data();
        let run_path = installation.run_path(name, "");
        let (runs_path, _) = run_path.rsplit_once('/').unwrap();
        let preflight = owner.post(&format!("{runs_path}/preflight"), plan).await.data();
        for paid_work in ["arm_dispatches", "judge_calls"] {
            assert_eq!(preflight[paid_work], 0, "{paid_work} of {name}");
        }
        // The pattern's scorer has gained a version since, so its answers are checked again, which is free.
        assert_eq!(preflight["regraded_cells"] != 0, name == "pattern", "{name}");
    }
}

#[tokio::test]
async fn people_sign_in_with_their_passwords_and_keep_their_grants() {
    let installation = Installation::open().await;
    let first_case = installation.run_path("unadopted", "/cases/1");

    let owner = installation.signed_in("owner@example.com").await;
    assert!(owner.get(&first_case).await.ok().text.contains("I was charged twice"));
    owner.page("/e/{env}/settings/members").await.ok().shows("invited@example.com");
    let audit_log = owner.page("/e/{env}/settings/audit/export").await.ok();
    assert!(audit_log.text.contains("reviewer@example.com joined as reviewer"), "{}", audit_log.text);

    let reviewer = installation.signed_in("reviewer@example.com").await;
    assert_eq!(reviewer.get(&first_case).await.data()["content_withheld"], true);
    reviewer.post("/releases", installation.manifest.open_decision.clone()).await.refused(Code::PermissionDenied);
}

#[tokio::test]
async fn every_run_has_its_page_sheet_and_report() {
    let installation = Installation::open().await;
    let owner = installation.signed_in("owner@example.com").await;
    for run_path in installation.manifest.runs.values() {
        let run = owner.get(run_path).await.data();
        let title = run["comparison_name"].as_str().unwrap();
        owner.page(&format!("/e/{{env}}{run_path}")).await.ok().shows(title);
        owner.get(&format!("{run_path}/export/report.html")).await.ok().shows(title);
        owner.get(&format!("{run_path}/export/cells.csv")).await.ok();
    }
}

#[tokio::test]
async fn management_keys_hold_what_they_held() {
    let installation = Installation::open().await;
    let path = installation.run_path("kept", "/results");
    let without_content = installation.key("without_content").get(&path).await.data();
    assert_eq!(without_content["content_withheld"], true);
    assert_eq!(without_content["cost"]["total_run_spend_nano_usd"], 1_471_950);

    let without_cost = installation.key("without_content_or_cost").get(&path).await.data();
    assert_eq!(without_cost["cost_reason"], "scope_not_authorized");
    assert_eq!(installation.key("revoked").get("/releases").await.status, 401);
}

#[tokio::test]
async fn the_runtime_key_is_served_the_live_release_with_the_stored_provider_secret() {
    let provider = MockProvider::start(|_| Answer::text("billing")).await;
    let installation = Installation::calling(&provider).await;
    let request = json!({"model": "support", "messages": [{"role": "user", "content": "My invoice is wrong."}]});
    let reply = installation.key("runtime").chat(request).await.ok();
    assert_eq!(reply.header("x-switchproof-release"), "rel_g4fmrb0ctve5");

    let sent = &provider.sent()[0];
    assert_eq!(sent.header("authorization"), "Bearer throwaway-provider-secret");
    assert_eq!(sent.model(), "big-1");
    assert_eq!(sent.body["messages"][0]["content"], "Name the ticket’s queue, in one word.");
    assert_eq!(sent.body["temperature"], 0.2);
}
