//! A marker goes into every place where content can enter, is erased, and is then nowhere.

use std::collections::BTreeSet;

use reqwest::{
    Method,
    multipart::{Form, Part},
};
use serde_json::{Value, json};
use switchproof::app::{
    cases,
    grading::scorers,
    runs::{RunRef, samples::ChosenCase},
};
use switchproof_domain::{cases::sample::ComparisonKind, grading::scorer::Scorer, team::access::Role};

use super::traces::{files_holding, pages_holding, tables_holding};
use crate::{
    operations::{serve, succeeds, switchproof},
    support::{Answer, BIG, Caller, JUDGE, Rig, SMALL, Sent, asking, eventually, path_of, right_answer, typed, with},
};

const MARKER: &str = "zoe.marker@example.com";

/// The scene puts the marker in each of these.
const HOLDING: [&str; 8] = [
    "cells",
    "contents",
    "dataset_versions",
    "pending_uploads",
    "samples",
    "test_case_versions",
    "test_cases",
    "traffic_captures",
];
/// These hold no content, or only its digests, or only sealed copies. A table that names content must also be read in
/// `app::privacy::inventory`.
const OTHERS: &str = "
    _sqlx_migrations allocations api_keys applications audit_events calls capture_limits comparisons connection_grants
    connection_tests connections content_objects datasets decisions definition_keys definition_versions definitions
    deployments drafts environments erased_contents form_sends gateways installation invitations kept_digests key_check known_verdicts
    memberships model_answers model_bounds nodes one_time_links organizations releases reviews runs scorers sessions
    rollout_readings rollout_samples rollout_steps rollout_unscored rollouts shortlist_candidates shortlists
    sign_in_attempts test_case_tags traffic_batches traffic_lanes traffic_latencies traffic_records traffic_totals users
    webhook_deliveries webhooks workspaces";

fn script(sent: &Sent) -> Answer {
    match sent.model() {
        JUDGE => Answer::text(json!({"reason": format!("It names {MARKER}."), "verdict": "pass"}).to_string()),
        SMALL if sent.is(SMALL, 1) => Answer::text(json!({MARKER: 1}).to_string()),
        SMALL if sent.is(SMALL, 2) => {
            Answer::raw(400, json!({"error": {"message": format!("No such user: {MARKER}")}}))
        }
        _ if sent.prompt().contains("question") => right_answer(sent),
        _ => Answer::text("Zoe lives in Elm Street"),
    }
}

async fn add_case(rig: &Rig, case: Value) -> ChosenCase {
    let case = with(json!({"request": asking("Hello"), "expected_label": "a", "reference_notes": "b"}), case);
    let added = cases::add(&rig.t.app, &rig.t.owner, vec![typed(case)]).await.unwrap().cases[0];
    ChosenCase::new(added.case_id, added.version, false)
}

async fn run_on(rig: &Rig, kind: ComparisonKind, cases: &[ChosenCase], scorer: Value) -> RunRef {
    let comparison = rig.t.comparison(kind, cases).await;
    let rule = json!({"kind": kind, "min_pass_count": 1});
    let plan = typed(with(json!(rig.plan), json!({"scorer": scorer, "rule": rule})));
    let run = rig.t.start_run(comparison, &plan).await;
    rig.t.ended(run).await;
    run
}

/// Returns the runs, each of which has a decision.
async fn plant(rig: &Rig, key: &Caller, owner: &Caller) -> Vec<RunRef> {
    let t = &rig.t;
    let prompt = json!({"messages": [{"role": "system", "content": MARKER}, {"role": "user", "content": "Who?"}]});
    let in_an_old_prompt = add_case(rig, json!({"request": prompt})).await;
    let revised = json!({"expected_version": 1, "case": {"request": asking("Who now?")}});
    cases::revise(&t.app, &t.owner, in_an_old_prompt.case_id, typed(revised)).await.unwrap();
    let mut chosen = vec![in_an_old_prompt];
    for part in ["expected_label", "reference_notes", "expected"] {
        chosen.push(add_case(rig, json!({"request": asking(part), part: MARKER})).await);
    }
    chosen.push(add_case(rig, json!({"request": asking(&format!("I am {MARKER}"))})).await);
    chosen.extend(rig.cases.clone());
    let judged = run_on(rig, ComparisonKind::Judged, &chosen, json!(t.judge(rig.connection, JUDGE).await)).await;
    chosen.last_mut().unwrap().expected_label = Some(MARKER.to_owned());
    let labeled = run_on(rig, ComparisonKind::Labeled, &chosen, json!(rig.plan.scorer)).await;

    let mut expecting_json = Vec::new();
    for question in ["question 1.", "question 3."] {
        expecting_json.push(add_case(rig, json!({"request": asking(question), "expected": {"total": 1}})).await);
    }
    let checks = typed(json!({"name": "Fields", "checks": [{"kind": "json"}]}));
    let checks = scorers::prepare(&t.app, &t.owner, checks).await.unwrap().scorer;
    let fields = run_on(rig, ComparisonKind::Labeled, &expecting_json, json!(checks)).await;

    key.post(&path_of(labeled, "/verdicts"), with(rig.review(1, "fail"), json!({"note": MARKER}))).await.ok();
    for run in [judged, labeled, fields] {
        let outcome = key.get(&path_of(run, "/results")).await.data()["outcome"].take();
        let decision =
            json!({"claimed_outcome": outcome, "action": "keep_route", "rationale": format!("See {MARKER}")});
        key.post(&path_of(run, "/decisions"), decision).await.ok();
    }
    key.post("/releases", json!({"draft_revision": rig.draft, "reason": format!("For {MARKER}")})).await.ok();
    let example = json!({"origin": "authored", "item_id": "one", "request": asking(&format!("Ask {MARKER}"))});
    key.post("/datasets", json!({"name": "Typed", "examples": [example]})).await.ok();
    key.api(Method::POST, "/content-objects").body(format!("Notes on {MARKER}")).await.ok();
    let file = Part::text(format!("input,label\nMail {MARKER},a\n")).file_name("people.csv");
    owner.upload("/e/{env}/cases/import", Form::new().part("file", file)).await.redirect();

    key.put("/captures/retention", json!({"days": 7, "mask": false})).await.ok();
    let application = t.runtime_key().await;
    eventually(async || {
        application.chat(with(asking(&format!("Live {MARKER}")), json!({"model": BIG}))).await.ok();
        key.get("/captures").await.text.contains(MARKER).then_some(())
    })
    .await;
    vec![judged, labeled, fields]
}

/// Returns what must outlast an erasure.
async fn evidence(key: &Caller, runs: &[RunRef]) -> Vec<Value> {
    let mut read = Vec::new();
    for run in runs {
        let results = key.get(&path_of(*run, "/results")).await.data();
        let decision = key.get(&path_of(*run, "/decisions")).await.data()["items"][0].take();
        read.extend(["evidence_digest", "outcome", "paired", "cost", "pass_count"].map(|name| results[name].clone()));
        read.extend(["evidence_digest", "evidence_changed"].map(|name| decision[name].clone()));
    }
    read
}

#[tokio::test]
async fn an_erased_text_is_nowhere_and_the_evidence_stands() {
    let rig = Rig::judged(3, script).await;
    let rig = Rig { plan: typed(with(json!(rig.plan), json!({"scorer": Scorer::LabelExact.pinned()}))), ..rig };
    let (key, owner) = (rig.t.full_key().await, rig.t.person(Role::Owner, true).await);
    let runs = plant(&rig, &key, &owner).await;
    let before = evidence(&key, &runs).await;
    let (data_dir, database_url) = (&rig.t.app.settings.data_dir, rig.t.app.settings.database_url.as_deref());
    rig.t.stop().await;

    let tables = tables_holding(data_dir, database_url, MARKER).await;
    let known: BTreeSet<_> = OTHERS.split_whitespace().chain(HOLDING).collect();
    assert_eq!(
        tables.keys().map(String::as_str).collect::<BTreeSet<_>>(),
        known,
        "say whether each table holds content"
    );
    assert_eq!(tables.iter().filter(|table| *table.1).map(|table| table.0).collect::<Vec<_>>(), HOLDING);

    let (mut server, url, log) = serve(data_dir, database_url).await;
    let (key, owner) = (key.at_node(&url), owner.at_node(&url));
    assert!(pages_holding(&owner, MARKER).await.len() > 10);
    let sought = json!({"text": MARKER.to_uppercase()});
    let found = key.post("/erasures/preview", sought.clone()).await.data();
    let parts: BTreeSet<_> =
        found["matches"].as_array().unwrap().iter().map(|found| found["part"].as_str().unwrap()).collect();
    let every_part = "answer check_reason expected_answer file judge_reason label provider_message reference_notes request \
                      review_note written_reason";
    assert_eq!(parts, every_part.split_whitespace().collect());

    let erased = key.post("/erasures", sought.clone()).await.data();
    assert_eq!((&erased["cases"], &erased["texts"]), (&json!(6), &found["texts"]));
    assert_eq!(key.post("/erasures/preview", sought).await.data()["match_count"], 0);
    assert_eq!(evidence(&key, &runs).await, before);
    assert_eq!(pages_holding(&owner, MARKER).await, [""; 0]);
    for run in &runs {
        let (status, printed) = crate::exports::verify(&key.get(&path_of(*run, "/export/bundle.json")).await.text);
        assert!(status == Some(0) && printed.contains("could not be worked out again"), "{printed}");
    }

    server.kill().await.unwrap();
    assert!(log.await.unwrap().iter().all(|line| !line.to_lowercase().contains(MARKER)));
    // An answer to an erased case goes with it, though it does not hold the marker.
    for text in [MARKER, "elm street"] {
        assert_eq!(files_holding(data_dir, text), [""; 0]);
    }
    assert!(!tables_holding(data_dir, database_url, MARKER).await.into_values().any(|holds| holds));
    let backups = tempfile::tempdir().unwrap();
    succeeds(switchproof(&["backup", backups.path().join("backup.db").to_str().unwrap()], data_dir, database_url))
        .await;
    assert_eq!(files_holding(backups.path(), MARKER), [""; 0]);
    assert_eq!(files_holding(backups.path(), "question 1.").len(), 1);
}
