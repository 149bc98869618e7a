use serde_json::{Value, json};
use switchproof::app::runs::{RunRef, samples, starts};
use switchproof_domain::{
    cases::sample::ComparisonKind::{self, Judged, Labeled},
    refusal::Code,
    results::verify::verify,
    runs::stop_early::StopEarly,
    team::access::Role,
};

use super::{follow, large_rig, open};
use crate::support::{Answer, BIG, Gate, JUDGE, Rig, SMALL, Sent, eventually, path_of, press, right_answer, typed};

const CASES: usize = 120;

/// Two arms that always agree rule this margin out after about two dozen cases.
async fn rig(kind: ComparisonKind, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Rig {
    let mut rig = large_rig(kind, CASES, script).await;
    rig.plan.rule = typed(json!({"kind": kind, "max_drop_points": 20}));
    rig.plan.stop_early = true;
    rig
}

fn drawn(place: usize) -> usize {
    StopEarly::default().drawn_order(CASES)[place] as usize
}

async fn results(rig: &Rig, run: RunRef) -> Value {
    rig.t.full_key().await.get(&path_of(run, "/results")).await.data()
}

fn cases_run(results: &Value) -> usize {
    results["stopping"]["cases_run"].as_u64().unwrap() as usize
}

#[tokio::test]
async fn it_buys_only_what_it_needs_and_the_rest_are_no_gaps() {
    let rig = rig(Labeled, right_answer).await;
    let run = rig.run().await;
    let (results, key) = (results(&rig, run).await, rig.t.full_key().await);
    let cases = cases_run(&results);
    assert!(cases < 40 && rig.provider.count() == cases * 2, "{cases} cases, {} calls", rig.provider.count());
    assert_eq!((&results["outcome"], &results["stopping"]["reason"]), (&json!("meets_bar"), &json!("met")));
    assert_eq!((&results["run"]["state"], &results["gap_count"]), (&json!("complete"), &json!(0)));
    assert_eq!(results["cost"]["comparable_population"], json!({"count": cases, "total_cases": cases}));

    let admin = rig.t.person(Role::Admin, true).await;
    let left_out = format!("the other {} were not needed", CASES - cases);
    for page in ["", "/export/report.html"] {
        open(&admin, &path_of(run, page)).await.shows(&left_out).shows("holds wherever the run stops");
    }
    assert_eq!(key.get(&path_of(run, "/export/cells.csv")).await.ok().text.lines().count(), 1 + cases * 2);
    let unneeded = rig.review(drawn(CASES - 1), "fail");
    admin.post(&path_of(run, "/verdicts"), unneeded).await.refused(Code::SampleCaseNotFound);
    rig.t.decide(run, "change_route").await;

    let bundle = key.get(&path_of(run, "/export/bundle.json")).await.ok().text;
    assert!(verify(bundle.as_bytes()).unwrap().holds());
    let reordered =
        verify(bundle.replace(r#""stop_early":{"seed":1"#, r#""stop_early":{"seed":2"#).as_bytes()).unwrap();
    assert!(reordered.checks.iter().any(|check| check.name == "Where it stopped" && !check.altered.is_empty()));
}

#[tokio::test]
async fn slow_wrong_answers_are_read_in_their_place() {
    let slow_and_wrong = |sent: &Sent| match sent.model() == SMALL && !sent.prompt().ends_with("0.") {
        true => Answer::text("wrong").delay(30),
        false => right_answer(sent),
    };
    let mut rig = rig(Labeled, slow_and_wrong).await;
    rig.plan.concurrency = Some(256);
    let results = results(&rig, rig.run().await).await;
    assert_eq!((&results["outcome"], &results["stopping"]["reason"]), (&json!("does_not_meet_bar"), &json!("missed")));
    assert!(rig.provider.count() < 60, "{}", rig.provider.count());
}

#[tokio::test]
async fn a_critical_case_at_the_end_of_the_order_is_not_skipped() {
    let fails_the_last =
        |sent: &Sent| if sent.is(SMALL, drawn(CASES - 1)) { Answer::text("wrong") } else { right_answer(sent) };
    let mut rig = rig(Labeled, fails_the_last).await;
    rig.cases[drawn(CASES - 1) - 1].critical = true;
    rig.plan.sample_set_version =
        samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases).await.unwrap().version;
    assert_eq!(results(&rig, rig.run().await).await["outcome"], "does_not_meet_bar");
}

#[tokio::test]
async fn judging_keeps_pace_with_the_answers() {
    let rig = rig(Judged, right_answer).await;
    let results = results(&rig, rig.run().await).await;
    let calls = |model| rig.provider.sent().iter().filter(|sent| sent.model() == model).count();
    assert_eq!(results["outcome"], "meets_bar");
    assert!(cases_run(&results) < 40);
    assert_eq!([calls(BIG), calls(SMALL), calls(JUDGE)], [1, 1, 2].map(|each| each * cases_run(&results)));
}

#[tokio::test]
async fn after_a_review_unsettles_it_continuing_buys_only_what_is_next() {
    let rig = rig(Labeled, right_answer).await;
    let first = rig.run().await;
    for place in 0..2 {
        rig.overrule(first, drawn(place), "fail").await;
    }
    let unsettled = results(&rig, first).await;
    assert_eq!(
        (&unsettled["outcome"], &unsettled["stopping"]["reason"]),
        (&json!("not_enough_evidence"), &Value::Null)
    );

    let admin = rig.t.person(Role::Admin, true).await;
    let page = open(&admin, &path_of(first, "")).await;
    assert_eq!(page.select("#decision .primary"), ["Continue"]);
    let preflight = follow(&admin, admin.page(&page.attributes("#decision .primary", "href")[0]).await).await;
    let address = press(&admin, &preflight, "Start", &[]).await.redirect();
    let second = RunRef { run: address.rsplit('/').next().unwrap().parse().unwrap(), ..first };
    assert!(!rig.t.ended(second).await.plan.bar_set_after_answers);
    let settled = results(&rig, second).await;
    assert_eq!((&settled["outcome"], &settled["overrides"][0]["count"]), (&json!("meets_bar"), &json!(2)));
    assert!(cases_run(&settled) < CASES && rig.provider.count() == cases_run(&settled) * 2);
    open(&admin, &path_of(first, "")).await.shows("Open run 2");
}

#[tokio::test]
async fn running_it_again_stops_early_too() {
    let rig = rig(Labeled, right_answer).await;
    let (run, admin) = (rig.run().await, rig.t.person(Role::Admin, true).await);
    let again = press(&admin, &open(&admin, &path_of(run, "")).await, "Run again", &[]).await;
    follow(&admin, again).await.shows("stops once its outcome is settled");
}

#[tokio::test]
async fn a_dead_provider_stops_both_sides_and_its_gaps_can_be_filled() {
    let is_down =
        |sent: &Sent| if sent.model() == SMALL && sent.index < 2 { Answer::error(401) } else { right_answer(sent) };
    let mut rig = rig(Labeled, is_down).await;
    rig.plan.concurrency = Some(2);
    let first = rig.run().await;
    let stopped = results(&rig, first).await;
    assert_eq!((&stopped["outcome"], &stopped["run"]["state"]), (&json!("not_enough_evidence"), &json!("partial")));
    assert!(rig.provider.count() < 8, "{}", rig.provider.count());

    rig.plan = starts::plan_after(&rig.t.app, &rig.t.owner, first).await.unwrap();
    assert_eq!(results(&rig, rig.run().await).await["stopping"]["reason"], "met");
}

#[tokio::test]
async fn carried_answers_get_no_unmarked_second_chance() {
    let mut rig = rig(Labeled, right_answer).await;
    let first = rig.run().await;
    let bought = rig.provider.count();
    rig.plan.reuse_run_id = Some(first.run);
    assert!(!rig.t.ended(rig.start().await).await.plan.bar_set_after_answers);
    assert_eq!(rig.provider.count(), bought, "what is settled buys nothing");

    rig.plan.stop_early = false;
    assert!(rig.t.ended(rig.start().await).await.plan.bar_set_after_answers, "the other test");

    // Every case after one that is left out has a new number.
    rig.cases.remove(0);
    let reordered = samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases).await.unwrap();
    (rig.plan.stop_early, rig.plan.sample_set_version) = (true, reordered.version);
    assert!(rig.t.ended(rig.start().await).await.plan.bar_set_after_answers, "another order");
}

#[tokio::test]
async fn the_progress_page_shows_the_interval_and_another_node_goes_on_from_there() {
    let gate = Gate::default();
    let held = gate.clone();
    let script = move |sent: &Sent| {
        if sent.is(SMALL, drawn(10)) { right_answer(sent).behind(&held) } else { right_answer(sent) }
    };
    let rig = rig(Labeled, script).await;
    let (run, viewer) = (rig.start().await, rig.t.person(Role::Viewer, false).await);
    let chart = async || open(&viewer, &path_of(run, "")).await.select("#closing").pop();
    let shown = eventually(async || chart().await.filter(|text| text.contains("After 10 graded cases"))).await;
    assert!(shown.contains("Your margin −20.0"), "{shown}");
    assert!(rig.provider.count() <= 2 * (10 + 8), "calls wait for the slow answer");

    let other = rig.t.other_node(|_| {}).await;
    tokio::join!(rig.t.stop(), async { gate.open() });
    let summary = other.ended(run).await.summary.unwrap();
    assert_eq!((summary.unknown_count, rig.provider.count() as i64), (0, summary.stopping.unwrap().cases_run * 2));
}

#[tokio::test]
async fn the_builder_proposes_it_only_for_more_cases_than_a_fixed_sample_needs() {
    let rig = large_rig(Labeled, CASES, right_answer).await;
    let admin = rig.t.person(Role::Admin, true).await;
    let builder = open(&admin, &rig.path("/builder")).await;
    assert!(builder.select("[name=stop_early][checked]").is_empty());

    let wide_margin = [("max_drop_points", "20")];
    let preflight = follow(&admin, press(&admin, &builder, "Review the plan", &wide_margin).await).await;
    preflight.shows("Stop early, and pay only for those that it needs.");
    let ticked = [wide_margin[0], ("stop_early", "true")];
    follow(&admin, press(&admin, &builder, "Review the plan", &ticked).await)
        .await
        .shows("stops once its outcome is settled");
}
