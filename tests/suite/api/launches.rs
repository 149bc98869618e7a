//! From cases and model names to a conclusion, through calls that may be repeated.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use reqwest::Method;
use serde_json::{Value, json};
use switchproof_domain::{refusal::Code, team::access::Role};

use crate::{
    logs::{entry, log},
    support::{
        Answer, BIG, Caller, Gate, JUDGE, MockProvider, Rig, SMALL, Sent, TestApp, eventually, right_answer, with,
    },
};

fn job(rig: &Rig, candidates: &[&str]) -> Value {
    let cases = Vec::from_iter(rig.cases.iter().map(|case| case.case_id));
    let candidates = Vec::from_iter(candidates.iter().map(|model| json!({ "model": model })));
    json!({"cases": cases, "candidates": candidates, "ceiling_micro_usd": 1_000_000})
}

fn conclusion_path(launched: &Value) -> String {
    let which = match (launched["run_id"].as_str(), launched["shortlist_id"].as_str()) {
        (Some(run), _) => format!("runs/{run}"),
        (None, shortlist) => format!("shortlists/{}", shortlist.unwrap()),
    };
    format!("/comparisons/{}/{which}/conclusion", launched["comparison_id"].as_str().unwrap())
}

async fn concluded(key: &Caller, launched: &Value) -> Value {
    let path = conclusion_path(launched);
    eventually(async || Some(key.get(&path).await.data()).filter(|read| !read["outcome"].is_null())).await
}

/// Holds back every answer, but not the list of models that a preparation asks for.
fn answers_behind(gate: &Gate) -> impl Fn(&Sent) -> Answer + use<> {
    let gate = gate.clone();
    move |sent| match sent.model() {
        "" => Answer::error(404),
        _ => Answer::text(sent.prompt().replace("question", "answer")).behind(&gate),
    }
}

fn paid_calls(rig: &Rig) -> usize {
    rig.provider.sent().iter().filter(|sent| !sent.model().is_empty()).count()
}

#[tokio::test]
async fn the_same_job_is_bought_once_however_often_and_whenever_it_is_sent() {
    for candidates in [&[SMALL][..], &[SMALL, JUDGE][..]] {
        let gate = Gate::default();
        let rig = Rig::labeled(4, answers_behind(&gate)).await;
        let (key, job) = (rig.t.full_key().await, job(&rig, candidates));
        let first = key.post("/comparisons/launch", job.clone()).await.data();
        let meanwhile = key.post("/comparisons/launch", job.clone()).await.data();
        let so_far = key.get(&conclusion_path(&first)).await.data();
        assert_eq!((&so_far["outcome"], &so_far["winner"]), (&Value::Null, &Value::Null));
        gate.open();
        let conclusion = concluded(&key, &first).await;
        assert_eq!(conclusion["winner"], SMALL);
        assert!(conclusion["sentence"].as_str().unwrap().contains("costs 75.0% less"), "{conclusion}");
        let page = conclusion["url"].as_str().unwrap();
        rig.t.person(Role::Viewer, false).await.page(&page[page.find("/e/").unwrap()..]).await.ok();

        // Neither another price nor another ceiling is a reason to buy the answers again.
        let calls = paid_calls(&rig);
        rig.t.bound(rig.connection, BIG, "3", "9").await;
        let dearer = with(job, json!({"ceiling_micro_usd": 2_000_000}));
        let later = key.post("/comparisons/launch?fill_gaps=true", dearer).await.data();
        assert_eq!([&first, &meanwhile, &later].map(|launched| launched["is_new"] == true), [true, false, false]);
        assert_eq!([conclusion_path(&meanwhile), conclusion_path(&later)], [(); 2].map(|()| conclusion_path(&first)));
        assert_eq!(paid_calls(&rig), calls);
    }
}

#[tokio::test]
async fn gaps_are_explained_and_filled_only_on_request() {
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let script = move |sent: &Sent| {
        if sent.is(SMALL, 2) && down.load(Ordering::Relaxed) { Answer::error(400) } else { right_answer(sent) }
    };
    let rig = Rig::labeled(4, script).await;
    let (key, job) = (rig.t.full_key().await, job(&rig, &[SMALL]));
    let launch = async |query: &str| key.post(&format!("/comparisons/launch{query}"), job.clone()).await.data();
    let short = concluded(&key, &launch("").await).await;
    assert_eq!((&short["outcome"], &short["winner"]), (&json!("not_enough_evidence"), &Value::Null));
    assert!(short["remarks"].to_string().contains("Case 2, candidate"), "{short}");

    is_down.store(false, Ordering::Relaxed);
    assert!(launch("").await["notices"].to_string().contains("fill_gaps"));
    for _ in 0..2 {
        assert_eq!(concluded(&key, &launch("?fill_gaps=true").await).await["winner"], SMALL);
    }
    assert_eq!(paid_calls(&rig), 9);
}

#[tokio::test]
async fn nothing_starts_without_a_ceiling_that_fits() {
    let rig = Rig::labeled(2, right_answer).await;
    let (key, job) = (rig.t.full_key().await, job(&rig, &[SMALL]));
    let with_ceiling = |ceiling: Value| with(job.clone(), json!({ "ceiling_micro_usd": ceiling }));
    key.post("/comparisons/launch", with_ceiling(Value::Null)).await.refused(Code::InvalidRequest);
    key.post("/comparisons/launch", with_ceiling(json!(1))).await.refused(Code::SpendCeilingTooLow);
    let prepared = key.post("/comparisons/prepare", with_ceiling(Value::Null)).await.data();
    assert!(prepared["plan"]["ceiling_micro_usd"].as_i64().unwrap() > 1);
    assert_eq!(paid_calls(&rig), 0);
}

/// Imports a file into an installation that has only a connection, and returns every call that its comparison made.
async fn calls_for(file: String, baseline: Value) -> Vec<Sent> {
    let (t, provider) = (TestApp::start().await, MockProvider::start(right_answer).await);
    t.connection(&provider).await;
    let key = t.full_key().await;
    let imported = key.api(Method::POST, "/test-cases/import").body(file).await.data();
    let cases = Vec::from_iter(imported["cases"].as_array().unwrap().iter().map(|case| &case["case_id"]));
    let job =
        json!({"cases": cases, "baseline": baseline, "candidates": [{"model": SMALL}], "ceiling_micro_usd": 1_000_000});
    for _ in 0..2 {
        concluded(&key, &key.post("/comparisons/launch", job.clone()).await.data()).await;
    }
    provider.sent().into_iter().filter(|sent| !sent.model().is_empty()).collect()
}

#[tokio::test]
async fn a_log_of_several_models_buys_no_answer_of_todays() {
    let calls = calls_for(log([entry(1, BIG), entry(2, "other-1"), entry(3, BIG)]), Value::Null).await;
    assert_eq!(Vec::from_iter(calls.iter().map(Sent::model)), [SMALL; 2]);
}

#[tokio::test]
async fn bare_labels_get_a_prompt_that_lists_them() {
    let calls = calls_for("input,label\none,a\ntwo,a\nthree,b\nfour,b\n".to_owned(), json!({ "model": BIG })).await;
    assert_eq!(calls.len(), 8);
    assert!(calls.iter().all(|sent| sent.body.to_string().contains("a, b")));
}
