//! Datasets, and the comparison definitions that pin them.

use itertools::Itertools;
use serde_json::{Value, json};
use switchproof::app::runs::definitions;
use switchproof_domain::{
    refusal::Code,
    team::{access::Role, permission::Permission},
};

use crate::support::{Caller, Rig, SMALL, path_of, right_answer, run_of};

const PATH: &str = "/comparison-definitions";

fn saved(rig: &Rig, item_id: &str, case: usize) -> Value {
    json!({ "origin": "saved_case", "item_id": item_id, "case_id": rig.cases[case].case_id, "case_version": 1 })
}

fn authored(item_id: &str) -> Value {
    let request = json!({ "messages": [{ "role": "user", "content": "question 9." }] });
    json!({ "origin": "authored", "item_id": item_id, "request": request, "expected_label": "answer 9." })
}

async fn dataset(key: &Caller, examples: Value) -> Value {
    key.post("/datasets", json!({ "name": "Support", "examples": examples })).await.data()
}

fn selection(rig: &Rig, dataset: &Value) -> Value {
    json!({
        "dataset": { "dataset_id": dataset["dataset_id"], "version": dataset["version"], "digest": dataset["digest"] },
        "baseline_release_id": rig.live,
        "candidate_draft_revision": rig.draft,
        "scorer": rig.plan.scorer,
        "rule": rig.plan.rule,
        "critical": ["refund-2"],
        "ceiling_micro_usd": 2_000_000,
    })
}

fn definition(rig: &Rig, dataset: &Value, key: &str) -> Value {
    let kind = rig.plan.scorer.kind();
    json!({ "name": "Cheaper route", "kind": kind, "selection": selection(rig, dataset), "idempotency_key": key })
}

/// A saved definition of two examples: its path, and its dataset.
async fn defined(rig: &Rig, key: &Caller) -> (String, Value) {
    let dataset = dataset(key, json!([saved(rig, "vpn-1", 0), saved(rig, "refund-2", 1)])).await;
    let created = key.post(PATH, definition(rig, &dataset, "def-1")).await.data();
    (format!("{PATH}/{}", created["definition_id"].as_str().unwrap()), dataset)
}

async fn approval(person: &Caller, path: &str, key: &str) -> Value {
    let plan = person.post(&format!("{path}/runs/preflight"), json!({})).await.data();
    json!({ "approved_plan_digest": plan["plan_digest"], "approved_epoch": plan["authority_epoch"], "idempotency_key": key })
}

#[tokio::test]
async fn a_dataset_version_never_changes_and_its_digest_ignores_order() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    let first = dataset(&key, json!([saved(&rig, "b", 0), authored("a")])).await;
    let path = format!("/datasets/{}", first["dataset_id"].as_str().unwrap());
    let publish = async |change| key.post(&format!("{path}/versions"), change).await;
    let reordered = json!({ "expected_version": 1, "examples": [authored("a"), saved(&rig, "b", 0)] });
    assert_eq!(publish(reordered).await.data(), first);
    let second = publish(json!({ "expected_version": 1, "add": [saved(&rig, "c", 1)], "remove": ["a"] })).await.data();
    assert!(second["version"] == 2 && second["digest"] != first["digest"]);
    publish(json!({ "expected_version": 1, "remove": ["b"] })).await.refused(Code::VersionConflict);
    let old = key.get(&format!("{path}/versions/1")).await.data();
    assert_eq!([&old["digest"], &old["examples"][0]["preview"]], [&first["digest"], &json!("question 9.")]);
    let withheld = rig.t.key_without(&[Permission::ContentRead]).await.get(&path).await.ok().text;
    assert!(!withheld.contains("question") && !withheld.contains("answer"), "{withheld}");
    rig.t.other_organization().await.full_key().await.get(&path).await.refused(Code::NotFound);
}

#[tokio::test]
async fn every_ineligible_example_is_named_and_one_step_makes_an_authored_one_eligible() {
    let rig = Rig::labeled(3, right_answer).await;
    let key = rig.t.full_key().await;
    let labeled = |item, case, label: String| {
        let mut example = saved(&rig, item, case);
        example["expected_label"] = label.into();
        example
    };
    let examples = json!([
        authored("faq-3"),
        saved(&rig, "refund-2", 0),
        labeled("long", 1, "x".repeat(121)),
        labeled("none", 2, " ".into())
    ]);
    let first = dataset(&key, examples).await;
    let detail = key.post(PATH, definition(&rig, &first, "def-1")).await.refused(Code::ComparisonDefinitionIneligible);
    for reason in [
        "faq-3.origin: authored_example; save it as a test case and add it as saved_case",
        "long.expected_label: expected_label_too_long",
        "none.expected_label: missing_expected_label",
    ] {
        assert!(detail.contains(reason), "{detail}");
    }
    assert_eq!(key.get("/comparisons").await.data()["items"].as_array().unwrap().len(), 1);

    let path = format!("/datasets/{}", first["dataset_id"].as_str().unwrap());
    key.post(&format!("{path}/save-as-case"), json!({ "expected_version": 1, "item_id": "faq-3" })).await.ok();
    let third = key.post(&format!("{path}/versions"), json!({ "expected_version": 2, "remove": ["long", "none"] }));
    let created = key.post(PATH, definition(&rig, &third.await.data(), "def-1")).await.data();
    let case = key.get(&format!("/test-cases/{}", created["cases"][0]["case_id"].as_str().unwrap())).await.data();
    assert_eq!([&created["cases"][0]["item_id"], &case["expected_label"]], ["faq-3", "answer 9."]);
}

#[tokio::test]
async fn saving_is_idempotent_and_versions_need_the_one_that_was_seen() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.key(&[Permission::ComparisonsRun, Permission::TestsRun, Permission::MetadataRead]).await;
    let dataset = dataset(&key, json!([saved(&rig, "vpn-1", 0), saved(&rig, "refund-2", 1)])).await;
    let mut request = definition(&rig, &dataset, "def-1");
    let (first, second) =
        tokio::join!(key.post(PATH, request.clone()).into_future(), key.post(PATH, request.clone()).into_future());
    let first = first.data();
    assert_eq!(first, second.data());
    assert_eq!([&first["state"], &first["cases"][0]["item_id"]], ["active", "refund-2"]);
    assert_eq!([&first["cases"][0]["critical"], &first["cases"][1]["critical"]], [true, false]);
    assert!(first.get("ceiling_micro_usd").is_none());
    request["selection"]["critical"] = json!([]);
    key.post(PATH, request.clone()).await.refused(Code::IdempotencyPayloadMismatch);

    let versions = format!("{PATH}/{}/versions", first["definition_id"].as_str().unwrap());
    let next = |key| json!({ "expected_version": 1, "selection": request["selection"], "idempotency_key": key });
    let second = key.post(&versions, next("def-2")).await.data();
    assert_eq!([&second["version"], &second["sample_set"]["version"]], [2, 2]);
    assert_eq!(key.post(&versions, next("def-2")).await.data(), second);
    key.post(&versions, next("def-3")).await.refused(Code::VersionConflict);
    let mut other_digest = definition(&rig, &dataset, "def-4");
    other_digest["selection"]["dataset"]["digest"] = first["definition_digest"].clone();
    key.post(PATH, other_digest).await.refused(Code::VersionConflict);
}

#[tokio::test]
async fn only_a_signed_in_person_starts_the_approved_plan_and_only_once() {
    let rig = Rig::judged(2, right_answer).await;
    let (key, person) = (rig.t.full_key().await, rig.t.person(Role::Admin, true).await);
    let (path, dataset) = defined(&rig, &key).await;
    let (runs, preflight) = (format!("{path}/runs"), format!("{path}/runs/preflight"));
    let plan = person.post(&preflight, json!({})).await.data();
    assert_eq!([&plan["arm_dispatches"], &plan["judge_calls"]], [4, 4]);
    let approved = approval(&person, &path, "start-1").await;
    key.post(&preflight, json!({})).await.refused(Code::AppKeyCannotSelectSubject);
    for start in [approved.clone(), json!({})] {
        key.post(&runs, start).await.refused(Code::AppKeyCannotSelectSubject);
    }
    assert_eq!(rig.provider.count(), 0);

    let started = person.post(&runs, approved.clone()).await.data();
    rig.t.ended(run_of(&started)).await;
    let mut selection = selection(&rig, &dataset);
    selection["ceiling_micro_usd"] = json!(3_000_000);
    let next = json!({ "expected_version": 1, "selection": selection, "idempotency_key": "def-2" });
    key.post(&format!("{path}/versions"), next).await.ok();
    assert_eq!(person.post(&runs, approved).await.data()["run_id"], started["run_id"]);
    person.post(&runs, approval(&person, &path, "start-1").await).await.refused(Code::IdempotencyPayloadMismatch);
    assert_eq!(rig.provider.count(), 8);
    let listed = rig.t.key(&[Permission::ComparisonsRun]).await.get(&runs).await.data()["items"].take();
    assert_eq!(
        json!([listed[0]["definition_version"], listed[0]["idempotency_key"], listed[1]]),
        json!([1, "start-1", null])
    );
}

#[tokio::test]
async fn a_plan_that_moved_since_its_approval_starts_nothing() {
    let rig = Rig::labeled(2, right_answer).await;
    let person = rig.t.person(Role::Admin, true).await;
    let (path, _) = defined(&rig, &person).await;
    let runs = format!("{path}/runs");
    let approved = approval(&person, &path, "start-1").await;
    rig.t.bound(rig.connection, SMALL, "0.6", "2").await;
    person.post(&runs, approved).await.refused(Code::ComparisonDefinitionPlanStale);
    let approved = approval(&person, &path, "start-2").await;
    rig.t.go_live(rig.draft).await;
    person.post(&runs, approved).await.refused(Code::ComparisonDefinitionPlanStale);
    assert_eq!((person.get(&path).await.data()["state"].as_str(), rig.provider.count()), (Some("outdated"), 0));
}

#[tokio::test]
async fn a_finished_run_is_saved_once_with_its_own_sample() {
    let rig = Rig::labeled(3, right_answer).await;
    let run = rig.run().await;
    let save = async || definitions::save_run(&rig.t.app, &rig.t.owner, run).await.unwrap().definition;
    let (first, second) = (save().await, save().await);
    assert_eq!(first.definition_id, second.definition_id);
    assert_eq!((first.comparison_id, first.sample_set.version), (rig.comparison, 1));
}

#[tokio::test]
async fn one_click_plans_a_run_again_with_the_newest_draft_and_another_starts_it() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, person) = (rig.run().await, rig.t.person(Role::Admin, true).await);
    rig.t.bound(rig.connection, "tiny-1", "0.1", "0.4").await;
    rig.t.draft(rig.connection, "tiny-1").await;
    let plan_url = person.submit(&format!("/e/{{env}}{}", path_of(run, "/again")), &[]).await.redirect();
    let plan = person.page(&plan_url).await.ok();
    plan.shows("tiny-1");
    assert_eq!(rig.provider.count(), 4);
    let hidden = ["name", "value"].map(|attribute| plan.attributes("#main form input[type=hidden]", attribute));
    let fields: Vec<_> = hidden[0].iter().zip(&hidden[1]).map(|(name, value)| (&**name, &**value)).collect();
    let started = person.submit(&plan_url, &fields).await.redirect();
    assert_eq!(person.submit(&plan_url, &fields).await.redirect(), started);
    rig.provider.received(8).await;
    assert_eq!(rig.provider.sent().iter().filter(|sent| sent.model() == "tiny-1").count(), 2);
}

#[tokio::test]
async fn the_portal_takes_a_dataset_to_a_definition() {
    let rig = Rig::labeled(3, right_answer).await;
    let person = rig.t.person(Role::Admin, true).await;
    let drawn = [("name", "Support"), ("size", "2"), ("seed", "1"), ("tag", ""), ("route", ""), ("search", "")];
    let url = person.submit("/e/{env}/datasets/new", &drawn).await.redirect();
    let typed =
        [("expected_version", "1"), ("name", "faq-3"), ("question", "<b>Hours?</b>"), ("expected_label", "9 to 5")];
    person.submit(&format!("{url}/author"), &typed).await.redirect();
    person.page(&url).await.ok().shows("<b>Hours?</b>").shows("Only saved test cases can be compared");
    person.submit(&format!("{url}/save-as-case"), &[("expected_version", "2"), ("item_id", "faq-3")]).await.redirect();

    let new = person.page(&url).await.attributes("a[href*=\"definitions/new\"]", "href").remove(0);
    let form = person.page(&new).await.ok();
    let inputs = "#main form input[value]:not([type=checkbox], [type=radio]), #main form input[checked]";
    let [names, values] = ["name", "value"].map(|attribute| form.attributes(inputs, attribute));
    let mut fields: Vec<_> = names.iter().zip(&values).map(|(name, value)| (&**name, &**value)).collect();
    let [draft, scorer] =
        ["draft", "scorer"].map(|name| form.attributes(&format!("#f-{name} option"), "value").remove(0));
    fields.extend([("draft", &*draft), ("scorer", &*scorer), ("critical", "faq-3")]);
    let saved = person.submit(&new, &fields).await.redirect();
    person.page(&saved).await.ok().shows("Support").shows("3 cases, 1 critical");

    let edit = person.page(&format!("{saved}/edit")).await.ok();
    assert_eq!(edit.attributes("[name=critical][checked]", "value"), ["faq-3"]);
    fields.retain(|(name, _)| !["critical", "expected_version", "idempotency_key"].contains(name));
    fields.extend([("expected_version", "1"), ("idempotency_key", "second")]);
    person.submit(&format!("{saved}/edit"), &fields).await.redirect();
    person.page(&saved).await.shows("Saved, at version 2.").shows("3 cases, 0 critical");
}

#[tokio::test]
async fn the_command_line_imports_cases_and_saves_a_definition() {
    let rig = Rig::labeled(2, right_answer).await;
    let (key, dir) = (rig.t.full_key().await, tempfile::tempdir().unwrap());
    let cloud = async |line: &str| {
        let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_switchproof"));
        command.arg("cloud").args(line.split_whitespace()).args(["--base-url", &rig.t.url]).current_dir(dir.path());
        let output = command.env("SWITCHPROOF_API_KEY", key.secret()).output().await.unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap().split_whitespace().join(" ")
    };
    for (name, text) in [
        ("cases.csv", "ask,label,source\nHello,greet,mail\n".to_owned()),
        ("examples.json", json!([saved(&rig, "vpn-1", 0), saved(&rig, "refund-2", 1)]).to_string()),
        ("scorer.json", json!(rig.plan.scorer).to_string()),
        ("rule.json", json!(rig.plan.rule).to_string()),
    ] {
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    let imported = cloud("case import cases.csv --input ask").await;
    assert_eq!(imported, "Added 1 case. Columns left out: “source”.");
    let dataset = cloud("dataset create --name Support --examples-file examples.json").await;
    let after = |text: &str, name| text.split(' ').skip_while(|word| *word != name).nth(1).unwrap().to_owned();
    let (id, digest, live, draft) = (after(&dataset, "dataset"), after(&dataset, "digest"), rig.live, rig.draft);
    let created = cloud(&format!(
        "comparison definition create --name Cheaper --kind labeled --dataset {id} --dataset-version 1
         --dataset-digest {digest} --baseline-release {live} --candidate-draft-revision {draft} --scorer-file scorer.json
         --rule-file rule.json --critical refund-2 --ceiling-micro-usd 2000000 --idempotency-key def-1"
    ))
    .await;
    let (vpn, refund) = (rig.cases[0].case_id, rig.cases[1].case_id);
    let ending = format!(
        "(2 cases) baseline applied_release {live} candidate saved_draft_revision {draft} scorer label_exact_v1 v1 \
         rule labeled ceiling 2000000 micro-USD ORDINAL ITEM_ID CASE CASE_VERSION CRITICAL \
         1 refund-2 {refund} 1 true 2 vpn-1 {vpn} 1 false"
    );
    assert!(created.ends_with(&ending) && created.contains(&format!("dataset {id} v1 {digest}")), "{created}");
    let start =
        format!("comparison definition run start --definition {} --idempotency-key s", after(&created, "definition"));
    assert!(cloud(&start).await.contains("(HTTP 403)"));
}
