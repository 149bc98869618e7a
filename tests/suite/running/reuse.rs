use serde_json::json;
use switchproof::app::runs::{self, plans, samples, starts};
use switchproof_domain::{runs::plan::Subject, timestamp::Duration};

use super::results_of;
use crate::support::{Answer, BIG, JUDGE, Rig, SMALL, right_answer};

#[tokio::test]
async fn filling_gaps_buys_only_what_is_missing_and_never_rolls_a_failure_again() {
    let mut rig = Rig::labeled(4, |sent| match (1..=3).find(|case| sent.is(SMALL, *case) && sent.index < 8) {
        Some(1) => Answer::text("wrong"),
        Some(_) => Answer::error(400),
        None => right_answer(sent),
    })
    .await;
    let first = rig.run().await;
    rig.overrule(first, 3, "fail").await;

    rig.plan = starts::plan_after(&rig.t.app, &rig.t.owner, first).await.unwrap();
    let results = results_of(&rig, rig.run().await).await;
    assert!(rig.provider.count() == 9 && rig.provider.sent()[8].is(SMALL, 2));
    assert_eq!((&results["pass_count"], &results["unknown_count"]), (&json!(2), &json!(0)));
    assert_eq!(
        (&results["cost"]["total_run_spend_nano_usd"], &results["cost"]["comparable_population"]["count"]),
        (&json!(70_000), &json!(3))
    );
}

#[tokio::test]
async fn another_candidate_reuses_the_baseline_at_todays_price() {
    let mut rig = Rig::judged(3, right_answer).await;
    let first = rig.run().await;
    rig.t.bound(rig.connection, "tiny-1", "0.1", "0").await;
    rig.t.bound(rig.connection, BIG, "1", "0").await;
    rig.plan = starts::plan_after(&rig.t.app, &rig.t.owner, first).await.unwrap();
    rig.plan.candidate = Subject::SavedDraftRevision { revision: rig.t.draft(rig.connection, "tiny-1").await };
    let second = rig.run().await;

    let models: Vec<_> = rig.provider.sent()[12..].iter().map(|sent| sent.model().to_owned()).collect();
    assert_eq!(models, ["tiny-1", "tiny-1", "tiny-1", JUDGE, JUDGE, JUDGE]);
    let cost = &results_of(&rig, second).await["cost"];
    assert_eq!(
        cost["sample_serving_cost_reduction"],
        json!({"numerator_nano_usd": 270_000, "denominator_nano_usd": 300_000})
    );
    assert_eq!(cost["total_run_spend_nano_usd"], 30_000 + 3 * 140_000);
    let candidates = runs::candidates(&rig.t.app, &rig.t.owner, first).await.unwrap();
    assert_eq!((candidates.runs.len(), candidates.cheapest_meeting_its_bar), (2, Some(second.run)));
}

#[tokio::test]
async fn a_changed_label_is_graded_again_and_an_old_answer_is_bought_again() {
    let mut rig = Rig::labeled(2, right_answer).await;
    let first = rig.run().await;
    rig.cases[0].expected_label = Some("something else".into());
    samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &rig.cases).await.unwrap();
    (rig.plan.sample_set_version, rig.plan.reuse_run_id) = (2, Some(first.run));
    let preflight = async || plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap().plan;
    assert_eq!((preflight().await.arm_dispatches, preflight().await.regraded_cells), (0, 2));
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!(
        (&results["run"]["state"], &results["pass_count"], rig.provider.count()),
        (&json!("complete"), &json!(1), 4)
    );

    rig.t.app.clock.shift(Duration::days(30));
    assert_eq!(preflight().await.arm_dispatches, 4);
}
