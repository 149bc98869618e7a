//! Why an answer failed, and whether it would fail again.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use switchproof_domain::{
    grading::{check::Check, scorer::Scorer},
    refusal::Code,
    team::access::Role,
};

use super::candidate_misses_case_2;
use crate::support::{Answer, Caller, JUDGE, Rig, SMALL, page_of, path_of, press, right_answer, ruling, typed};

#[tokio::test]
async fn the_failed_check_and_its_fields_are_shown_wherever_a_case_is() {
    let mut rig = Rig::labeled(2, |sent| match sent.model() {
        SMALL => Answer::text(r#"{"total": 71, "vendor": "Acme"}"#),
        _ => Answer::text(r#"{"vendor": "Acme", "total": 17}"#),
    })
    .await;
    let key = rig.t.full_key().await;
    let case = |prompt| json!({"request": crate::support::asking(prompt), "expected": {"vendor": "Acme", "total": 17}});
    let added = key.post("/test-cases", json!({"cases": [case("One"), case("Two")]})).await.data();
    let chosen = [0, 1].map(|index| json!({"case_id": added["cases"][index]["case_id"], "case_version": 1}));
    key.post(&rig.path("/samples"), json!({"cases": chosen})).await.ok();
    let checks = vec![Check::exact_json(), typed(json!({"kind": "length", "max_chars": 100}))];
    rig.plan.scorer = Scorer::from_checks(checks, None).unwrap().pinned();
    rig.plan.sample_set_version = 2;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);

    let page = reviewer.page(&page_of(run, "/review?case=1")).await.ok();
    assert_eq!(page.select(".candidate .checks b"), ["Expected JSON: failed.", "Length: passed."]);
    assert_eq!(page.select(".differences tbody :is(th, td)"), ["/total", "17", "71"]);
    assert!(page.select(".case-source dd").last().unwrap().contains("17"));

    let case = key.get(&path_of(run, "/cases/1")).await.data();
    assert_eq!(
        case["cells"][1]["checks"][0]["differences"],
        json!([{"field": "/total", "expected": "17", "got": "71"}])
    );
    assert_eq!(serde_json::from_str::<Value>(case["expected"].as_str().unwrap()).unwrap()["total"], 17);
    let sheet = reviewer.page(&page_of(run, "/export/cells.csv")).await.ok();
    assert!(sheet.text.contains("/total: expected 17, got 71"), "{}", sheet.text);
    let report = reviewer.page(&page_of(run, "/export/report.html")).await.ok();
    assert_eq!(report.select(".differences tbody th"), ["/total", "/total"]);

    let blind = reviewer.page(&page_of(run, "/review/blind")).await.ok();
    assert!(blind.shows("Expected").select(".checks").is_empty());
    let withheld = rig.t.person(Role::Reviewer, false).await.get(&path_of(run, "/cases/1")).await.data();
    assert_eq!(withheld["cells"][1]["checks"][0], json!({"kind": "json", "state": "failed", "differences": []}));
}

#[tokio::test]
async fn asking_again_names_a_regression_once_paid_for_and_leaves_the_evidence_alone() {
    let rig = Rig::labeled(2, candidate_misses_case_2).await;
    let (run, admin) = (rig.run().await, rig.t.person(Role::Admin, true).await);
    let evidence = async || {
        let mut results = admin.get(&path_of(run, "/results")).await.data();
        ["evidence_digest", "outcome", "cost"].map(|member| results[member].take())
    };
    let (before, path) = (evidence().await, page_of(run, "/review?case=2"));
    let tabs = [admin.page(&path).await, admin.page(&path).await];
    for tab in &tabs {
        let page = admin.page(&press(&admin, tab, "Ask again, spending at most", &[]).await.redirect()).await;
        page.shows("This looks like a regression: the baseline passed 5 of 5 and the candidate 0 of 5.");
    }
    assert_eq!((rig.provider.count(), evidence().await), (4 + 10, before));
    let asked = admin.get(&path_of(run, "/cases/2/ask-again")).await.data();
    assert_eq!(asked["spend_nano_usd"], 5 * (280_000 + 70_000));

    let without_grant = rig.t.person(Role::Reviewer, false).await.page(&path).await.ok();
    assert!(without_grant.shows("looks like a regression").select("#asked-again form").is_empty());
    assert!(!without_grant.text.contains("answer two"));
}

async fn ask(key: &Caller, path: &str, idempotency_key: &str) -> (Value, Value) {
    let quote = key.post(&format!("{path}/preflight"), json!({})).await.data();
    let approval = json!({"approved_epoch": quote["authority_epoch"]});
    (quote, key.post(path, approval).idempotency_key(idempotency_key).await.data())
}

#[tokio::test]
async fn asking_again_goes_through_the_judge_within_its_quote_and_pools_its_tries() {
    let asked_of_small = AtomicUsize::new(0);
    let rig = Rig::judged(2, move |sent| match sent.model() {
        JUDGE if sent.prompt().contains("a slip") => ruling("fail"),
        SMALL if sent.is(SMALL, 1) => match asked_of_small.fetch_add(1, Ordering::Relaxed) {
            0 | 1 => Answer::text("a slip"),
            2 => Answer::error(400),
            _ => right_answer(sent),
        },
        _ => right_answer(sent),
    })
    .await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let path = path_of(run, "/cases/1/ask-again");
    assert_eq!(key.get(&path).await.data()["reading"], Value::Null);

    let (quote, asked) = ask(&key, &path, "first").await;
    assert_eq!((&quote["calls"], rig.provider.count()), (&json!(20), 8 + 19));
    assert_eq!(
        (&asked["reading"], &asked["candidate"]),
        (&json!("noise"), &json!({"passed": 3, "failed": 1, "ungraded": 1}))
    );
    assert_eq!(asked["spend_nano_usd"], 5 * 280_000 + 4 * 70_000 + 9 * 140_000);
    assert!(asked["spend_nano_usd"].as_i64() <= quote["maximum_nano_usd"].as_i64());

    assert_eq!(ask(&key, &path, "first").await.1, asked);
    assert_eq!(ask(&key, &path, "second").await.1["baseline"]["passed"], 10);
    rig.grant(&["application", "comparison"]).await;
    key.post(&format!("{path}/preflight"), json!({})).await.refused(Code::JudgeConnectionNotGranted);
}
