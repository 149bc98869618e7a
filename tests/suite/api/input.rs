//! Bad input is refused by name, and nothing confirms what another organization has.

use reqwest::Method;
use serde_json::json;
use switchproof::{app::Scope, system::new_id};
use switchproof_domain::{
    id::RunId, providers::chat::ChatRequest, refusal::Code, runs::plan::Subject, team::permission::Permission,
};

use crate::support::{Rig, SMALL, TestApp, path_of, right_answer, with};

#[tokio::test]
async fn unknown_and_repeated_members_are_refused_with_their_path() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    let start = rig.approved().await.to_string();
    let change = json!({"filter": {"tag": "old"}, "critical": true}).to_string();
    let draft = json!({"configuration": {"routes": {"*": {
        "connection_id": rig.connection, "model": "m", "parameters": {"stop": [{"deep": 1}]},
    }}}});
    for (path, body, from, to, expected) in [
        (rig.path("/runs"), &start, r#""rule":{"#, r#""rule":{"min_passes":2,"#, "rule.min_passes: unknown field"),
        (rig.path("/runs"), &start, r#""rule":{"#, r#""rule":{"kind":"judged","#, "rule: duplicate member `kind`"),
        (
            rig.path("/runs"),
            &start,
            r#""baseline":{"#,
            r#""baseline":{"revision":1,"#,
            "baseline: unknown field `revision`",
        ),
        (rig.path("/runs"), &start, r#""rule":"#, r#""approved_epoch":1,"rule":"#, "duplicate member `approved_epoch`"),
        ("/test-cases/change".into(), &change, "tag", "tga", "filter.tga: unknown field"),
        (rig.path("/runs"), &start, "approved_epoch", "epoch", "unknown field `epoch`"),
        (rig.path("/runs"), &start, "5000000", "5.5", "ceiling_micro_usd: invalid type"),
        (
            "/drafts".into(),
            &draft.to_string(),
            r#""deep":1"#,
            r#""deep":1,"d\u0065ep":2"#,
            "parameters.stop[0]: duplicate member `deep`",
        ),
    ] {
        let reply = key.api(Method::POST, &path).idempotency_key("a").body(body.replacen(from, to, 1)).await;
        let detail = reply.refused(Code::InvalidRequest);
        assert!(detail.contains(expected), "{detail}");
    }
    assert_eq!(key.get(&rig.path("/runs")).await.data()["items"], json!([]));
}

#[tokio::test]
async fn a_body_is_one_json_object() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    let create = |body: String| key.api(Method::POST, "/comparisons").body(body);
    create(r#"["Positional", "labeled"]"#.into()).await.refused(Code::InvalidRequest);
    for malformed in [String::new(), r#"{"name":"a","kind":"labeled"} {}"#.into(), "[".repeat(100_000)] {
        create(malformed).await.refused(Code::MalformedRequest);
    }
}

#[tokio::test]
async fn lists_are_paged() {
    let t = TestApp::start().await;
    let key = t.full_key().await;
    for name in ["a", "b", "c"] {
        key.post("/comparisons", json!({"name": name, "kind": "labeled"})).await.ok();
    }
    let first = key.get("/comparisons?limit=2").await.data();
    let last = key.get(&format!("/comparisons?limit=2&cursor={}", first["next_cursor"])).await.data();
    let mut names: Vec<_> = [&first, &last]
        .iter()
        .flat_map(|page| page["items"].as_array().unwrap())
        .map(|item| item["name"].to_string())
        .collect();
    names.sort();
    assert_eq!((names.concat().as_str(), &last["next_cursor"]), (r#""a""b""c""#, &json!(null)));
    assert!(key.get("/comparisons?limit=many").await.refused(Code::InvalidRequest).contains("limit"));
}

#[tokio::test]
async fn foreign_ids_answer_exactly_like_ones_that_nobody_created() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, own) = (rig.run().await, rig.t.full_key().await);
    let other = rig.t.other_organization().await;
    let (stranger, ours, theirs) = (other.full_key().await, rig.t.scope, other.scope);
    let nobodys =
        own.get(&rig.path(&format!("/runs/{}/results", new_id::<RunId>()))).await.refused(Code::ComparisonNotFound);

    let results = path_of(run, "/results");
    let mut calls =
        vec![stranger.get(&results), stranger.in_scope(ours).get(&results), own.get("/comparisons/nonsense")];
    for scope in [
        Scope { org: theirs.org, ..ours },
        Scope { workspace: theirs.workspace, ..ours },
        Scope { app: theirs.app, ..ours },
        Scope { gateway: theirs.gateway, ..ours },
        Scope { environment: theirs.environment, ..ours },
        Scope { environment: new_id(), ..ours },
    ] {
        calls.push(own.in_scope(scope).get(&results));
    }
    for call in calls {
        assert_eq!(call.await.refused(Code::ComparisonNotFound), nobodys);
    }
}

#[tokio::test]
async fn a_key_that_selects_a_draft_is_refused_before_anything_else_is_checked() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.key(&[Permission::ComparisonsRun]).await;
    let hopeless =
        json!({"candidate": {"kind": "saved_draft_revision", "revision": 99}, "rule": null, "sample_set_version": 99});
    key.post(&rig.path("/runs/preflight"), with(json!(rig.plan), hopeless.clone()))
        .await
        .refused(Code::AppKeyCannotSelectSubject);
    let start = key.post(&rig.path("/runs"), with(rig.approved().await, hopeless));
    start.idempotency_key("a").await.refused(Code::AppKeyCannotSelectSubject);
    for path in ["/runs/preflight", "/runs"] {
        let unreadable = json!({"candidate": {"kind": "saved_draft_revision", "revision": 2}, "scorer": {}});
        key.post(&rig.path(path), unreadable).await.refused(Code::AppKeyCannotSelectSubject);
    }
}

#[tokio::test]
async fn a_retry_that_spells_out_the_defaults_is_the_same_plan() {
    let rig = Rig::labeled(2, right_answer).await;
    let (key, plan) = (rig.t.full_key().await, rig.approved().await);
    let start = |more| key.post(&rig.path("/runs"), with(plan.clone(), more)).idempotency_key("a");
    let first = start(json!({})).await.data();
    assert_eq!(start(json!({"concurrency": 8, "timeout_seconds": 120})).await.data()["run_id"], first["run_id"]);
    start(json!({"concurrency": 9})).await.refused(Code::DuplicateComparisonRun);
}

#[tokio::test]
async fn a_listed_scorer_goes_into_a_plan_as_it_is() {
    for rig in [Rig::labeled(2, right_answer).await, Rig::judged(2, right_answer).await] {
        let (key, pinned) = (rig.t.full_key().await, json!(rig.plan.scorer));
        let scorers = key.get("/scorers").await.data();
        let listed = scorers["items"].as_array().unwrap().last().unwrap();
        let preflight =
            |scorer| key.post(&rig.path("/runs/preflight"), with(json!(rig.plan), json!({"scorer": scorer})));
        assert_eq!(preflight(listed.clone()).await.data()["scorer"], pinned);
        preflight(with(listed.clone(), json!({"rubric": "Be kind."}))).await.refused(Code::InvalidRequest);
    }
}

#[tokio::test]
async fn many_blockers_of_one_kind_hide_none_of_another() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    let case = |n| json!({"route": format!("r{n}"), "request": ChatRequest::from_prompt("Hi"), "expected_label": "a"});
    let added = key.post("/test-cases", json!({"cases": (0..30).map(case).collect::<Vec<_>>()})).await.data();
    let chosen =
        added["cases"].as_array().unwrap().iter().map(|case| json!({"case_id": case["case_id"], "case_version": 1}));
    key.post(&rig.path("/samples"), json!({"cases": chosen.collect::<Vec<_>>()})).await.ok();
    let narrow = rig.t.draft_of(json!({"other": {"connection_id": rig.connection, "model": SMALL}})).await;
    let candidate = json!({"kind": "release", "release_id": rig.t.release(narrow).await});
    let plan = with(json!(rig.plan), json!({"sample_set_version": 2, "candidate": candidate, "ceiling_micro_usd": 1}));
    let problem = key.post(&rig.path("/runs/preflight"), plan).await.json();
    assert_eq!(problem["type"], "route_not_found");
    assert_eq!(problem["others"].as_array().unwrap().last().unwrap()["type"], "spend_ceiling_too_low");
}

#[tokio::test]
async fn adopting_names_the_changed_routes_that_no_case_exercised() {
    let mut rig = Rig::labeled(2, right_answer).await;
    let route = json!({"connection_id": rig.connection, "model": SMALL});
    let draft = rig.t.draft_of(json!({"*": route, "search": route})).await;
    rig.plan.candidate = Subject::SavedDraftRevision { revision: draft };
    let new = json!({"draft_revision": draft, "comparison": rig.t.decide(rig.run().await, "change_route").await});
    assert_eq!(rig.t.full_key().await.post("/releases", new).await.data()["untested_routes"], json!(["search"]));
}

#[tokio::test]
async fn a_blocked_plan_lists_all_that_blocks_it() {
    let rig = Rig::labeled(2, right_answer).await;
    rig.grant(&["application"]).await;
    let plan = with(json!(rig.plan), json!({"rule": {"kind": "labeled"}, "ceiling_micro_usd": 1}));
    let reply = rig.t.full_key().await.post(&rig.path("/runs/preflight"), plan).await;
    reply.refused(Code::AcceptanceRuleRequired);
    let others: Vec<_> = reply.json()["others"].as_array().unwrap().iter().map(|other| other["type"].clone()).collect();
    assert_eq!(others, ["connection_not_granted", "spend_ceiling_too_low"]);
}
