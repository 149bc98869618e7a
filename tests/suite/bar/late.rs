use serde_json::json;
use switchproof::app::{
    grading::scorers,
    runs::{RunRef, samples},
};
use switchproof_domain::{cases::sample::ComparisonKind::Labeled, runs::rule::Rule, team::access::Role};

use super::{follow, large_rig, open, slips_on_case_two};
use crate::support::{Rig, path_of, press, right_answer, typed};

const LATE: &str = "The bar was set after the answers were seen.";

/// Runs the rig's plan on the answers of an earlier run, and returns the new run and whether it is marked.
async fn reuse(rig: &mut Rig, earlier: RunRef) -> (RunRef, bool) {
    rig.plan.reuse_run_id = Some(earlier.run);
    let run = rig.run().await;
    (run, rig.t.ended(run).await.plan.bar_set_after_answers)
}

#[tokio::test]
async fn answers_reused_under_a_looser_bar_are_marked_everywhere() {
    let mut rig = Rig::labeled(4, slips_on_case_two).await;
    let missed = rig.run().await;
    rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 3}));
    let (run, _) = reuse(&mut rig, missed).await;
    assert_eq!(rig.provider.count(), 8);

    let (admin, key) = (rig.t.person(Role::Admin, true).await, rig.t.full_key().await);
    rig.t.decide(run, "change_route").await;
    for rest in ["", "/decision", "/export/report.html"] {
        open(&admin, &path_of(run, rest)).await.shows("Meets your bar").shows(LATE);
    }
    open(&admin, &rig.path("")).await.shows("Bar set after the answers");
    assert_eq!(key.get(&path_of(run, "/decisions")).await.data()["items"][0]["bar_set_after_answers"], true);
    let adopted = press(&admin, &open(&admin, &path_of(run, "")).await, "Adopt", &[]).await;
    assert!(follow(&admin, adopted).await.select("#evidence")[0].contains(LATE));
    let (release, results) = (key.get("/releases").await.data(), key.get(&path_of(run, "/results")).await.data());
    let open_drop = &results["open_drop_points"];
    let cited = json!({"outcome": "meets_bar", "open_drop_points": open_drop, "bar_set_after_answers": true});
    assert_eq!(release["items"][0]["evidence"], cited);
    assert!(reuse(&mut rig, run).await.1, "a further run does not wash the mark out");
}

#[tokio::test]
async fn another_scorer_or_a_dropped_failure_is_marked_and_the_same_standard_is_not() {
    let mut rig = Rig::labeled(4, slips_on_case_two).await;
    let (first, plan) = (rig.run().await, rig.plan.clone());
    assert!(!reuse(&mut rig, first).await.1);

    let new = json!({"name": "Contains", "settings": {"compare": "contains"}});
    rig.plan.scorer = scorers::prepare(&rig.t.app, &rig.t.owner, typed(new)).await.unwrap().scorer;
    assert!(reuse(&mut rig, first).await.1);

    for (dropped, is_marked) in [(1, true), (2, false)] {
        let mut cases = rig.cases.clone();
        cases.remove(dropped);
        let sample = samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &cases).await.unwrap();
        rig.plan = plan.clone();
        rig.plan.sample_set_version = sample.version;
        assert_eq!(reuse(&mut rig, first).await.1, is_marked, "without case {}", dropped + 1);
    }
}

#[tokio::test]
async fn another_candidate_may_have_another_bar() {
    let mut rig = Rig::labeled(4, slips_on_case_two).await;
    let first = rig.run().await;
    rig.t.bound(rig.connection, "middle-1", "1", "4").await;
    let revision = rig.t.draft(rig.connection, "middle-1").await;
    rig.plan.candidate = typed(json!({"kind": "saved_draft_revision", "revision": revision}));
    rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 3}));
    assert!(!reuse(&mut rig, first).await.1);
}

#[tokio::test]
async fn shrinking_a_sample_into_the_proposal_for_small_ones_is_marked() {
    let mut rig = large_rig(Labeled, 100, right_answer).await;
    rig.plan.rule = Some(Rule::proposed(Labeled, 100));
    let first = rig.run().await;
    let sample = samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases[..99]).await.unwrap();
    (rig.plan.sample_set_version, rig.plan.rule) = (sample.version, Some(Rule::proposed(Labeled, 99)));
    assert!(reuse(&mut rig, first).await.1);
}
