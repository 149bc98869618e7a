use serde_json::json;
use switchproof::app::{cases, runs::samples};
use switchproof_domain::{
    results::verify::verify,
    team::{access::Role, permission::Permission},
    text::grouped,
};

use super::{follow, open, slips_on_case_two};
use crate::support::{Answer, Rig, SMALL, Sent, path_of, press, right_answer, typed};

/// Returns a rig of ten cases, of which the first two are tagged `refunds`.
async fn tagged_rig(script: fn(&Sent) -> Answer) -> Rig {
    let mut rig = Rig::labeled(10, script).await;
    let change = json!({"case_ids": [rig.cases[0].case_id, rig.cases[1].case_id], "add_tags": ["refunds"]});
    cases::change(&rig.t.app, &rig.t.owner, typed(change)).await.unwrap();
    let sample = samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases).await.unwrap();
    rig.plan.sample_set_version = sample.version;
    rig
}

#[tokio::test]
async fn a_slow_candidate_and_a_loss_on_one_tag_miss_the_bar_and_verify_without_content() {
    let mut rig = tagged_rig(|sent| slips_on_case_two(sent).delay(if sent.model() == SMALL { 30 } else { 0 })).await;
    let tags = json!([{"tag": "refunds", "min_pass_percent": 100, "max_drop_points": 5}]);
    rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 9, "max_p95_ms": 20, "tags": tags}));
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let results = key.get(&path_of(run, "/results")).await.data();
    let clauses = results["clauses"].as_array().unwrap().iter().map(|clause| [&clause["id"], &clause["state"]]);
    assert_eq!(
        clauses.take(4).collect::<Vec<_>>(),
        [["pass_count", "met"], ["tag_floor", "missed"], ["tag_margin", "open"], ["latency", "missed"]]
    );

    let page = open(&rig.t.person(Role::Viewer, false).await, &path_of(run, "")).await;
    let p95 = results["answers"][1]["latency_p95_ms"].as_i64().unwrap();
    assert_eq!(page.select("#answers .headline"), [format!("{} ms Missed", grouped(p95))]);
    page.shows("Your bar allows 20 ms");

    for reader in [key, rig.t.key_without(&[Permission::ContentRead]).await] {
        let bundle = reader.get(&path_of(run, "/export/bundle.json")).await.ok().text;
        assert!(verify(bundle.as_bytes()).unwrap().holds());
        for (genuine, forged) in [(r#""max_p95_ms":20"#, r#""max_p95_ms":900000"#), (r#","tags":["refunds"]"#, "")] {
            assert!(bundle.contains(genuine), "{genuine}");
            let checks = verify(bundle.replacen(genuine, forged, 2).as_bytes()).unwrap().checks;
            assert!(checks.iter().any(|check| check.name == "Outcome and counts" && !check.altered.is_empty()));
        }
    }
}

#[tokio::test]
async fn the_builder_carries_the_further_clauses_to_the_plan_and_back() {
    let rig = tagged_rig(right_answer).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let builder = open(&admin, &rig.path("/builder")).await;
    let plan = async |tag| {
        let typed = [("max_p95_ms", "800"), ("bar_tag_1_name", tag), ("bar_tag_1_margin", "10")];
        follow(&admin, press(&admin, &builder, "Review the plan", &typed).await).await
    };
    plan("refund").await.shows("No case of this sample has the tag “refund”.");
    let page = plan("refunds").await;
    page.shows("prove less than 10 points worse on those tagged “refunds”, answer 95% within 800 ms");
    page.shows("Even perfect agreement on 2 cases tagged “refunds”");
    let back = admin.page(&page.attributes(".page-header a", "href")[0]).await.ok();
    assert_eq!(back.attributes("details[open] #f-bar_tag_1_name", "value"), ["refunds"]);
}

#[tokio::test]
async fn the_report_shows_an_unpriced_answer_and_a_blind_verdict() {
    let unpriced =
        |sent: &Sent| if sent.is(SMALL, 1) { right_answer(sent).without_usage() } else { slips_on_case_two(sent) };
    let rig = Rig::labeled(2, unpriced).await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    for side in ["a", "b"] {
        key.post(&path_of(run, "/blind-cases/2"), json!({"side": side, "outcome": "pass"})).await.data();
    }
    let report = key.get(&path_of(run, "/export/report.html")).await.ok();
    report
        .shows("Case 1, candidate: no price, because")
        .shows("People gave 2 verdicts blind")
        .shows("attested, blind)");
}
