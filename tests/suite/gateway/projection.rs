use serde_json::{Value, json};
use switchproof::app::{
    runs::RunRef,
    traffic::{metering, projection},
};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    grading::scorer::Scorer,
    money::NanoUsd,
    refusal::Code,
    team::{access::Role, permission::Permission},
    timestamp::Duration,
};

use super::{BIG, Live, SMALL, ask, connect, deploy};
use crate::support::{Answer, Caller, MockProvider, Sent, path_of, right_answer, typed};

/// Three requests like the tested cases, one far longer, and one that failed.
async fn with_traffic() -> Live {
    let live = Live::start("openai", |sent| match sent.prompt() {
        "long" => Answer::text("yes").usage(5000, 10),
        "broken" => Answer::error(429),
        _ => right_answer(sent),
    })
    .await;
    for prompt in ["a", "b", "c", "long", "broken"] {
        live.client.chat(ask(prompt)).await;
    }
    metering::flush(&live.t.app).await.unwrap();
    live
}

/// A finished run of the live release against a draft on this model, and that draft's revision.
async fn compare(live: &Live, baseline: Value, model: &str) -> (RunRef, i64) {
    let comparison = live.t.comparison(ComparisonKind::Labeled, &live.t.cases(2).await).await;
    let revision = live.t.draft(live.connection, model).await;
    let plan = typed(json!({
        "sample_set_version": 1, "scorer": Scorer::LabelExact.pinned(), "ceiling_micro_usd": 1_000_000,
        "baseline": {"kind": "applied_release", "release_id": baseline},
        "candidate": {"kind": "saved_draft_revision", "revision": revision},
        "rule": {"kind": "labeled", "min_pass_count": 2},
    }));
    (live.t.ended(live.t.start_run(comparison, &plan).await).await.reference(), revision)
}

async fn project(reader: &Caller, run: RunRef, window: &Value, more: &[(&str, String)]) -> Value {
    let ends = [("cohort_from", &window["from"]), ("cohort_to", &window["to"])].map(|(name, end)| (name, end.as_str()));
    let mut call = reader.get(&path_of(run, "/results"));
    call.0 = call.0.query(&ends).query(more);
    call.await.data()["cohort_projection"].take()
}

fn figures(projection: &Value) -> Value {
    json!(["projected_reduction_nano_usd", "covered_requests", "uncovered_requests"].map(|field| &projection[field]))
}

#[tokio::test]
async fn only_traffic_like_the_tested_cases_saves() {
    let live = with_traffic().await;
    let ((run, _), read) = (compare(&live, json!(live.release), "small").await, live.insights("").await);
    let projection = project(&live.key, run, &read, &[]).await;
    assert_eq!(figures(&projection), json!([3 * (BIG - SMALL), 3, 2]));
    assert_eq!(json!([projection["state"], projection["tested_pairs"]]), json!(["available", 2]));

    let narrow = live.t.key(&[Permission::ComparisonsRun, Permission::CostRead]).await;
    assert_eq!(figures(&project(&narrow, run, &read, &[]).await), figures(&projection));

    let blind = live.t.key_without(&[Permission::CostRead]).await;
    let withheld = project(&blind, run, &read, &[]).await;
    assert_eq!(json!([withheld["reason"], withheld["price_basis"]]), json!(["scope_not_authorized", []]));
    assert_eq!(withheld.get("projected_reduction_nano_usd"), None);
    live.key
        .get(&path_of(run, &format!("/results?cohort_release_id={}", live.release)))
        .await
        .refused(Code::InvalidRequest);
}

#[tokio::test]
async fn no_comparison_calls_a_fallback_and_no_projection_covers_what_one_served() {
    let is_down = |sent: &Sent| sent.model() == "big" && sent.prompt() == "down";
    let live = Live::start("openai", move |sent| {
        if is_down(sent) || sent.model() == "broken-1" { Answer::error(500) } else { right_answer(sent) }
    })
    .await;
    live.t.bound(live.connection, "broken-1", "1", "1").await;
    let spare = MockProvider::start(right_answer).await;
    let fallback = json!({"connection_id": connect(&live.t, "Spare", "openai", &spare.url).await, "model": "spare"});
    let routes = |model| json!({"*": {"connection_id": live.connection, "model": model, "fallback": fallback}});
    let release = live.ship_routes(routes("big")).await;
    for prompt in ["a", "down"] {
        live.client.chat(ask(prompt)).await.ok();
    }
    let ((run, _), read) = (compare(&live, json!(release), "small").await, live.insights("").await);
    assert_eq!(figures(&project(&live.key, run, &read, &[]).await), json!([BIG - SMALL, 1, 1]));

    let (failing, _) = compare(&live, json!(live.ship_routes(routes("broken-1")).await), "small").await;
    let results = live.key.get(&path_of(failing, "/results")).await.data();
    assert_eq!((&results["baseline_pass_count"], spare.count()), (&json!(0), 1));
}

#[tokio::test]
async fn a_dearer_candidate_stays_negative_and_other_releases_are_not_covered() {
    let live = with_traffic().await;
    let cheap = live.ship(&[("*", "small")]).await;
    live.client.chat(ask("a")).await.ok();
    let ((run, _), read) = (compare(&live, json!(cheap), "big").await, live.insights("").await);
    assert_eq!(figures(&project(&live.key, run, &read, &[]).await), json!([SMALL - BIG, 1, 5]));
    let earlier = project(&live.key, run, &read, &[("cohort_release_id", live.release.to_string())]).await;
    assert_eq!((figures(&earlier), &earlier["reason"]), (json!([null, 0, 5]), &json!("no_covered_traffic")));
}

#[tokio::test]
async fn a_read_context_pins_its_population_until_it_expires() {
    let live = with_traffic().await;
    let ((run, _), read) = (compare(&live, json!(live.release), "small").await, live.insights("").await);
    live.client.chat(ask("later")).await.ok();
    metering::flush(&live.t.app).await.unwrap();
    let with = async |window: &Value, context: &Value| {
        project(&live.key, run, window, &[("cohort_read_context", context.to_string())]).await
    };
    let context = &read["read_context"];
    assert_eq!(with(&read, context).await["covered_requests"], 3);

    let wider = json!({"from": "2020-01-01T00:00:00Z", "to": read["to"]});
    let mut altered = context.clone();
    altered["from"] = wider["from"].clone();
    let foreign =
        live.t.other_organization().await.full_key().await.get("/insights").await.data()["read_context"].take();
    assert_eq!(with(&wider, context).await["reason"], "read_context_mismatch");
    for unsigned in [altered, foreign, json!("nonsense")] {
        assert_eq!(with(&read, &unsigned).await["reason"], "read_context_invalid");
    }
    live.t.app.clock.shift(Duration::minutes(16));
    let expired = with(&read, context).await;
    assert_eq!((figures(&expired), &expired["reason"]), (json!([null, null, null]), &json!("read_context_expired")));
}

#[tokio::test]
async fn an_adopted_release_sets_the_projection_beside_what_traffic_then_cost() {
    let live = with_traffic().await;
    let (app, owner) = (&live.t.app, &live.t.owner);
    let (run, revision) = compare(&live, json!(live.release), "small").await;
    let release = deploy(&live.t, revision, json!(live.t.decide(run, "change_route").await)).await;
    live.client.chat(ask("a")).await.ok();
    metering::flush(app).await.unwrap();

    let adoption = projection::after_adoption(app, owner, release).await.unwrap().unwrap();
    let long = 5000 * 2000 + 10 * 8000;
    assert_eq!(
        [
            adoption.before.nano_usd_per_request,
            adoption.projected_per_request.map(|cost| cost.candidate),
            adoption.after.nano_usd_per_request
        ],
        [(3 * BIG + long) / 4, (3 * SMALL + long) / 4, SMALL].map(|nano| Some(NanoUsd(nano)))
    );
    let viewer = live.t.person(Role::Viewer, false).await;
    let page = viewer.page(&format!("/e/{{env}}{}", path_of(run, ""))).await.ok();
    assert_eq!(page.select("#projection .stat-value"), ["$0.000756", "3", "3"]);
    let page = viewer.page(&format!("/e/{{env}}/releases/{release}")).await.ok();
    assert_eq!(page.select("#adoption .stat-value")[2], NanoUsd(1000 * SMALL).to_string());
    assert_eq!((adoption.before.errors, adoption.after.errors), (1, 0));
    assert!(page.select("#adoption .warn").is_empty());
    assert!(projection::after_adoption(app, owner, live.release).await.unwrap().is_none());
}

#[tokio::test]
async fn a_price_that_changed_after_the_traffic_is_not_counted_as_a_saving() {
    let live = Live::start("openai", right_answer).await;
    live.client.chat(ask("a")).await.ok();
    metering::flush(&live.t.app).await.unwrap();
    live.t.bound(live.connection, "big", "2.1", "8.4").await;
    let (run, revision) = compare(&live, json!(live.release), "small").await;
    let release = deploy(&live.t, revision, json!(live.t.decide(run, "change_route").await)).await;

    let adoption = projection::after_adoption(&live.t.app, &live.t.owner, release).await.unwrap().unwrap();
    let projected = adoption.projected_per_request.unwrap();
    assert_eq!(adoption.before.nano_usd_per_request, Some(NanoUsd(BIG)));
    assert_eq!([projected.baseline, projected.candidate], [BIG / 20 * 21, SMALL].map(NanoUsd));
    let page = live.t.person(Role::Viewer, false).await.page(&format!("/e/{{env}}/releases/{release}")).await.ok();
    page.shows("than $0.294, both at the run's prices");
}

#[tokio::test]
async fn the_command_line_carries_a_read_context_from_one_read_to_the_next() {
    let live = with_traffic().await;
    let (run, _) = compare(&live, json!(live.release), "small").await;
    let cloud = async |arguments: &[&str]| {
        let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_switchproof"));
        command.arg("cloud").args(arguments).args(["--base-url", &live.t.url]);
        let output = command.env("SWITCHPROOF_API_KEY", live.key.secret()).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(cloud(&["insights"]).await.contains("$0.0109 "));
    let read = serde_json::from_str::<Value>(&cloud(&["insights", "--json"]).await).unwrap()["data"].take();
    let flags = [
        format!("--comparison={}", run.comparison),
        format!("--run={}", run.run),
        format!("--cohort-from={}", read["from"].as_str().unwrap()),
        format!("--cohort-to={}", read["to"].as_str().unwrap()),
        format!("--cohort-release={}", live.release),
        format!("--cohort-read-context={}", read["read_context"]),
    ];
    let arguments: Vec<_> = ["comparison", "results"].into_iter().chain(flags.iter().map(String::as_str)).collect();
    let shown = cloud(&arguments).await;
    assert!(shown.lines().any(|line| line.starts_with("reduction") && line.ends_with("$0.000756")), "{shown}");
}
