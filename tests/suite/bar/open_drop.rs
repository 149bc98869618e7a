use serde_json::json;
use switchproof::app::runs::{RunRef, samples};
use switchproof_domain::{cases::sample::ComparisonKind, team::access::Role, team::permission::Permission};

use super::{follow, large_rig, open};
use crate::support::{Rig, TestApp, path_of, press, right_answer, typed};

#[tokio::test]
async fn a_small_sample_says_everywhere_what_it_leaves_open_and_is_not_green() {
    const OPEN: &str = "Could be 16.2 points worse";
    let rig = Rig::labeled(20, right_answer).await;
    let (admin, run) = (rig.t.person(Role::Admin, true).await, rig.run().await);
    for path in [String::new(), "/comparisons".to_owned(), rig.path("")] {
        let page = open(&admin, &path).await;
        assert!(page.shows(OPEN).select("main .badge.info").contains(&"Meets the bar".to_owned()), "{path}");
    }
    for rest in ["", "/decision", "/export/report.html"] {
        let page = open(&admin, &path_of(run, rest)).await;
        assert_eq!(page.select("#verdict.info .outcome-drop b"), [OPEN], "{rest}");
    }
    rig.t.decide(run, "change_route").await;
    let adopted = press(&admin, &open(&admin, &path_of(run, "")).await, "Adopt", &[]).await;
    assert!(follow(&admin, adopted).await.select("#evidence")[0].contains(OPEN));
}

#[tokio::test]
async fn adding_cases_raises_the_limit_buys_only_the_new_ones_and_turns_green() {
    let mut rig = Rig::labeled(20, right_answer).await;
    rig.t.cases_from(21, 100).await;
    rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 16, "at_least_baseline_pass_count": true}));
    let (admin, run) = (rig.t.person(Role::Admin, true).await, rig.run().await);
    assert_eq!(open(&admin, &path_of(run, "")).await.select("#decision .primary"), ["Add cases"]);

    let form = open(&admin, &path_of(run, "/more-cases")).await;
    assert_eq!(form.attributes("#f-case_count", "value"), ["120"]);
    press(&admin, &form, "Review the plan", &[("case_count", "121")]).await.shows("Choose a total from 21 to 120.");
    let twice =
        [press(&admin, &form, "Review the plan", &[]).await, press(&admin, &form, "Review the plan", &[]).await];
    assert_eq!(twice[0].redirect(), twice[1].redirect());
    let plan = admin.page(&twice[0].redirect()).await.ok();
    plan.shows("must prove less than 5 points worse and fail no critical case, with at most 2 cases ungraded");

    let started = press(&admin, &plan, "Start", &[]).await;
    let larger = RunRef { run: started.redirect().rsplit('/').next().unwrap().parse().unwrap(), ..run };
    assert!(!rig.t.ended(larger).await.plan.bar_set_after_answers);
    let page = open(&admin, &path_of(larger, "")).await;
    assert_eq!(page.select("#verdict.good .outcome-drop b"), ["At most 3.2 points worse"]);
    assert_eq!((page.select("#decision .primary"), rig.provider.count()), (vec!["Record a decision".to_owned()], 240));
    open(&admin, &path_of(larger, "/more-cases")).await.shows("No further case to add");
}

#[tokio::test]
async fn the_api_raises_the_sample_limit_only_when_an_admin_asks() {
    let rig = Rig::labeled(2, right_answer).await;
    rig.t.cases_from(3, 58).await;
    let path = path_of(rig.run().await, "/more-cases");
    let (key, tester) = (rig.t.full_key().await, rig.t.key_without(&[Permission::ConfigWrite]).await);
    assert_eq!(key.post(&path, json!({})).await.json()["type"], "sample_set_too_large");
    assert_eq!(tester.post(&path, json!({"raise_sample_limit": true})).await.status, 403);
    assert_eq!(tester.post(&path, json!({"case_count": 50})).await.data()["sample_set_version"], 2);
    assert_eq!(key.post(&path, json!({"raise_sample_limit": true})).await.data()["sample_set_version"], 3);
    let sample = key.get(&rig.path("/samples/3")).await.data();
    assert_eq!((&sample["case_count"], &sample["proposed_rule"]["min_pass_count"]), (&json!(60), &json!(48)));
}

#[tokio::test]
async fn a_new_comparison_proposes_every_case_and_raises_the_limit_right_there() {
    let t = TestApp::start().await;
    t.cases(120).await;
    let admin = t.person(Role::Admin, true).await;
    let page = open(&admin, "/comparisons/new").await;
    follow(&admin, press(&admin, &page, "Create", &[("name", "Triage")]).await).await;
    let key = t.full_key().await;
    let comparison = key.get("/comparisons").await.data()["items"][0]["comparison_id"].take();
    let sample = key.get(&format!("/comparisons/{}/samples/1", comparison.as_str().unwrap())).await.data();
    assert_eq!(sample["case_count"], 120);
}

#[tokio::test]
async fn the_builders_bar_follows_the_sample_until_someone_changes_it() {
    let rig = large_rig(ComparisonKind::Labeled, 100, right_answer).await;
    samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases[..10]).await.unwrap();
    let admin = rig.t.person(Role::Admin, true).await;
    let small = open(&admin, &rig.path("/builder")).await;
    small.shows("pass at least 8 of 10 cases, pass as many as the baseline");
    let large = press(&admin, &small, "Update the bar", &[("sample", "1")]).await;
    large.shows("The candidate must prove less than 5 points worse and fail no critical case, with at most 2 cases");
    let own = press(&admin, &large, "Update the bar", &[("sample", "2"), ("max_drop_points", "30")]).await;
    own.shows("The candidate must prove less than 30 points worse");
}

#[tokio::test]
async fn a_long_list_of_labels_says_how_many_it_leaves_out() {
    let rig = large_rig(ComparisonKind::Labeled, 103, right_answer).await;
    let admin = rig.t.person(Role::Admin, true).await;
    open(&admin, &path_of(rig.run().await, "")).await.shows("These are the 100 worst of 103.");
}

#[tokio::test]
async fn equal_runs_do_not_hide_each_other_in_the_plot() {
    let mut rig = Rig::labeled(4, super::slips_on_case_two).await;
    rig.run().await;
    rig.run().await;
    rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 3}));
    rig.run().await;
    let page = open(&rig.t.person(Role::Admin, true).await, &rig.path("")).await;
    assert_eq!(page.attributes(".plot-point circle:not(.plot-ring)", "cx"), ["93.33%", "31.33%", "15.33%", "23.33%"]);
    assert_eq!(page.select(".plot-number").last().unwrap(), "3");
}
