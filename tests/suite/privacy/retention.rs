use reqwest::multipart::{Form, Part};
use serde_json::json;
use switchproof::app::privacy::retention;
use switchproof_domain::{refusal::Code, team::access::Role, timestamp::Duration};

use super::{
    erasing::{NOTICE, answers},
    traces::files_holding,
};
use crate::support::{Answer, Rig, SMALL, TestApp, asking, eventually, path_of, right_answer, with};

#[tokio::test]
async fn run_content_expires_and_its_figures_and_newer_runs_do_not() {
    let replies = std::sync::atomic::AtomicUsize::new(0);
    let rig = Rig::labeled(2, move |sent| match sent.is(SMALL, 1) {
        true => Answer::text(format!("reply {}", replies.fetch_add(1, std::sync::atomic::Ordering::Relaxed))),
        false => right_answer(sent),
    })
    .await;
    let (app, key, old) = (&rig.t.app, rig.t.full_key().await, rig.run().await);
    let results = key.get(&path_of(old, "/results")).await.data();
    let limits = json!({"run_content_days": 180, "traffic_record_days": 90});
    assert_eq!(key.get("/storage").await.data()["retention"], limits);
    key.put("/storage/retention", with(limits.clone(), json!({"run_content_days": 0})))
        .await
        .refused(Code::InvalidRequest);
    key.put("/storage/retention", with(limits, json!({"run_content_days": 10}))).await.ok();

    app.clock.shift(Duration::days(9));
    let new = rig.run().await;
    retention::sweep(app).await.unwrap();
    assert_eq!(answers(&key, old).await, ["reply 0", "answer 2."]);
    app.clock.shift(Duration::days(3));
    retention::sweep(app).await.unwrap();
    assert_eq!(answers(&key, old).await, [NOTICE, "answer 2."]);
    assert_eq!(answers(&key, new).await, ["reply 1", "answer 2."]);
    let later = key.get(&path_of(old, "/results")).await.data();
    assert!(["evidence_digest", "outcome", "cost"].iter().all(|name| later[name] == results[name]));

    app.clock.shift(Duration::days(10));
    retention::sweep(app).await.unwrap();
    assert_eq!(answers(&key, old).await, [NOTICE; 2]);
    assert_eq!(key.get("/storage").await.data()["cases"], 2);
}

#[tokio::test]
async fn traffic_records_expire_and_their_totals_stay() {
    let rig = Rig::labeled(2, |_| Answer::text("Hi")).await;
    let (app, key, application) = (&rig.t.app, rig.t.full_key().await, rig.t.runtime_key().await);
    let window = format!("/insights?from={}&to={}", app.now() - Duration::hours(1), app.now() + Duration::hours(1));
    for _ in 0..3 {
        application.chat(with(asking("Hello"), json!({"model": "any"}))).await.ok();
    }
    let records = async || key.get("/storage").await.data()["traffic_records"].take();
    eventually(async || (records().await == 3).then_some(())).await;
    let total = key.get(&window).await.data()["total"].take();

    app.clock.shift(Duration::days(92));
    retention::sweep(app).await.unwrap();
    assert_eq!(records().await, 0);
    assert_eq!((&key.get(&window).await.data()["total"], &total["requests"]), (&total, &json!(3)));
}

#[tokio::test]
async fn an_upload_that_nobody_imports_leaves_the_files() {
    let t = TestApp::start().await;
    let file = Part::text("input,label\nMail zoe@example.com,a\n").file_name("people.csv");
    t.person(Role::Owner, true).await.upload("/e/{env}/cases/import", Form::new().part("file", file)).await.redirect();
    t.app.clock.shift(Duration::hours(1));
    let is_gone = || files_holding(&t.app.settings.data_dir, "zoe@example.com").is_empty();
    eventually(async || retention::sweep(&t.app).await.ok().filter(|()| is_gone())).await;
}
