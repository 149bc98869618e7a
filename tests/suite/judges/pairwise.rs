use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use switchproof::app::runs::plans;
use switchproof_domain::{refusal::Code, results::verify::verify, runs::plan::Subject, team::access::Role};

use super::{
    bundle, calls_to, fair, pairwise_rig, pairwise_rig_on, results, right_and, save_judge, section, served_case, winner,
};
use crate::support::{Answer, BIG, JUDGE, Rig, SMALL, Sent, page_of, path_of, with};

/// The candidate is worse on case 1, better on case 2, as good in other words on 3 and 4, and the same on the rest.
/// The judge prefers whichever comes first on case 4.
fn mixed(sent: &Sent) -> Answer {
    match () {
        _ if sent.is(SMALL, 1) => Answer::text("A long and wordy mistake."),
        _ if sent.is(BIG, 2) => Answer::text("No."),
        _ if sent.is(SMALL, 3) || sent.is(SMALL, 4) => right_and(sent, "Truly."),
        _ if sent.is(JUDGE, 4) && sent.prompt().contains("Truly.") => winner("first"),
        _ => fair(sent),
    }
}

fn tally(results: &Value) -> Value {
    json!(["better", "same", "worse"].map(|name| &results["pairwise"][name]))
}

#[tokio::test]
async fn a_side_loses_only_in_both_orders_and_identical_answers_cost_no_call() {
    let rig = pairwise_rig(6, mixed).await;
    let preflight = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap();
    assert_eq!((preflight.plan.judge_calls, preflight.plan.planted_fault_calls), (24, 12));
    let run = rig.run().await;
    let found = results(&rig, run).await;
    let expected = json!({
        "better": 1, "same": 4, "worse": 1, "judged_in_both_orders": 4, "order_decided": 1,
        "wins_of_unequal_length": 2, "longer_won": 1, "favours_longer": false,
    });
    assert_eq!((&found["pairwise"], &found["outcome"]), (&expected, &json!("meets_bar")));
    assert_eq!(calls_to(&rig, JUDGE), 12 + 8);
    assert_eq!(found["cost"]["judge_spend_nano_usd"], 20 * 140_000);
    assert_eq!(found["cost"]["total_run_spend_nano_usd"], 20 * 140_000 + 6 * (280_000 + 70_000));
    let page = rig.t.person(Role::Viewer, false).await.page(&page_of(run, "")).await.ok();
    page.shows("The candidate is better in 1 case, the same in 4 and worse in 1.").shows("decided 1 of 4 judged pairs");

    let forged = bundle(&rig, run).await.replacen(r#""winner":"second""#, r#""winner":"tie""#, 1);
    let altered: Vec<_> =
        verify(forged.as_bytes()).unwrap().checks.into_iter().flat_map(|check| check.altered).collect();
    assert!(altered.iter().any(|what| what.starts_with("the pairwise verdict of")), "{altered:?}");
}

#[tokio::test]
async fn a_failed_order_leaves_the_pair_ungraded_and_only_that_order_is_bought_again() {
    let has_failed = AtomicBool::new(false);
    let mut rig = pairwise_rig(6, move |sent| {
        let is_the_order = section(sent, "FIRST ANSWER") == Some("A long and wordy mistake.");
        if is_the_order && !has_failed.swap(true, Ordering::Relaxed) { Answer::error(400) } else { mixed(sent) }
    })
    .await;
    let run = rig.run().await;
    let found = results(&rig, run).await;
    assert_eq!((&found["unknown_count"], &found["outcome"]), (&json!(1), &json!("not_enough_evidence")));
    assert_eq!(
        found["case_map"][0],
        json!({"ordinal": 1, "critical": false, "baseline": "unknown", "candidate": "unknown"})
    );
    bundle(&rig, run).await;

    let before = rig.provider.count();
    rig.plan.reuse_run_id = Some(run.run);
    let filled = rig.run().await;
    assert_eq!((rig.provider.count() - before, tally(&results(&rig, filled).await)), (1, json!([1, 4, 1])));
    bundle(&rig, filled).await;
}

#[tokio::test]
async fn no_verdict_on_a_baseline_carries_over_to_another_candidate() {
    let mut rig = pairwise_rig(6, mixed).await;
    let run = rig.run().await;
    let review = with(rig.review(5, "fail"), json!({"arm_ordinal": 1}));
    rig.t.full_key().await.post(&path_of(run, "/verdicts"), review).await.ok();
    rig.t.bound(rig.connection, "tiny-1", "0.1", "0.4").await;
    rig.plan.candidate =
        Subject::Release { release_id: rig.t.release(rig.t.draft(rig.connection, "tiny-1").await).await };
    rig.plan.reuse_run_id = Some(run.run);
    let (baseline_calls, judge_calls) = (calls_to(&rig, BIG), calls_to(&rig, JUDGE));
    assert_eq!(tally(&results(&rig, rig.run().await).await), json!([1, 5, 0]));
    assert_eq!((calls_to(&rig, BIG), calls_to(&rig, JUDGE)), (baseline_calls, judge_calls + 2));
}

#[tokio::test]
async fn a_failed_check_loses_and_a_missing_answer_wins_nothing() {
    let mut rig = pairwise_rig(4, |sent| match () {
        _ if sent.is(SMALL, 1) => right_and(sent, "As an AI."),
        _ if sent.is(BIG, 2) => Answer::error(400),
        _ => fair(sent),
    })
    .await;
    let check = json!([{"kind": "pattern", "pattern": "As an AI", "absent": true}]);
    rig.plan.scorer = save_judge(&rig, json!({"mode": "pairwise"}), check).await.scorer;
    let run = rig.run().await;
    let found = results(&rig, run).await;
    assert_eq!((tally(&found), &found["unknown_count"], calls_to(&rig, JUDGE)), (json!([0, 2, 1]), &json!(1), 6));
    assert_eq!(found["case_map"][1]["candidate"], "unknown");
    bundle(&rig, run).await;
}

#[tokio::test]
async fn a_baseline_that_mostly_fails_a_check_is_called_suspect() {
    let mut rig = pairwise_rig(4, |sent| if sent.model() == SMALL { Answer::text("No.") } else { fair(sent) }).await;
    let check = json!([{"kind": "pattern", "pattern": "answer [123]", "absent": true}]);
    rig.plan.scorer = save_judge(&rig, json!({"mode": "pairwise"}), check).await.scorer;
    assert_eq!(results(&rig, rig.run().await).await["baseline_suspect"], true);
}

#[tokio::test]
async fn asking_again_judges_each_try_in_both_orders_and_identical_ones_not_at_all() {
    let rig = pairwise_rig(6, mixed).await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let before = results(&rig, run).await["evidence_digest"].take();
    for (case, reading, candidate_passes, rulings) in
        [(1, "regression", 0, 10), (4, "noise", 5, 10), (5, "noise", 5, 0)]
    {
        let (path, judged) = (path_of(run, &format!("/cases/{case}/ask-again")), calls_to(&rig, JUDGE));
        let approval = json!({"approved_epoch": rig.t.epoch().await});
        let asked = key.post(&path, approval).idempotency_key(&format!("case-{case}")).await.data();
        assert_eq!((&asked["reading"], &asked["baseline"]["passed"]), (&json!(reading), &json!(5)));
        assert_eq!(
            (&asked["candidate"]["passed"], calls_to(&rig, JUDGE) - judged),
            (&json!(candidate_passes), rulings)
        );
    }
    assert_eq!(results(&rig, run).await["evidence_digest"], before);
}

#[tokio::test]
async fn a_sample_takes_cases_without_notes_only_when_asked_and_then_needs_a_judge_that_can_do_without() {
    let mut rig = pairwise_rig(3, |sent| if sent.is(SMALL, 3) { Answer::text("No.") } else { fair(sent) }).await;
    let key = rig.t.full_key().await;
    let unasked: Vec<_> =
        rig.cases.iter().map(|case| json!({"case_id": case.case_id, "case_version": case.case_version})).collect();
    key.post(&rig.path("/samples"), json!({"cases": unasked})).await.refused(Code::ReferenceNotesRequired);
    rig.plan.scorer = rig.t.judge(rig.connection, JUDGE).await;
    let blockers = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap().blockers;
    assert_eq!(blockers.iter().map(|blocker| blocker.code).collect::<Vec<_>>(), [Code::ReferenceNotesRequired]);

    let no_rubric =
        json!({"name": "Bare", "judge": {"connection_id": rig.connection, "model": JUDGE, "mode": "rubric"}});
    assert!(key.post("/scorers", no_rubric).await.refused(Code::InvalidRequest).contains("only its rubric"));
    let by_rubric = json!({"mode": "rubric", "rubric": "Pass what is true.", "parameters": {"temperature": 0}});
    rig.plan.scorer = save_judge(&rig, by_rubric, json!([])).await.scorer;
    let found = results(&rig, rig.run().await).await;
    assert_eq!((&found["pass_count"], &found["baseline_pass_count"], calls_to(&rig, JUDGE)), (&json!(2), &json!(3), 6));
    let asked = rig.provider.sent().into_iter().find(|sent| sent.is(JUDGE, 3)).unwrap();
    assert_eq!((&asked.body["temperature"], section(&asked, "REFERENCE NOTES")), (&json!(0), None));
}

#[tokio::test]
async fn a_verdict_that_was_cut_off_says_so() {
    let choice =
        json!({"index": 0, "message": {"role": "assistant", "content": "{\"reason\":\"It"}, "finish_reason": "length"});
    let cut_off = json!({"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 256}});
    let rig = Rig::judged(2, move |sent| if sent.is(JUDGE, 2) { Answer::raw(200, &cut_off) } else { fair(sent) }).await;
    let run = rig.run().await;
    let gap = results(&rig, run).await["missing"][0]["first"].take();
    assert_eq!((&gap["detail"], &gap["cause"]), (&json!("judge_no_verdict"), &json!("judge_cut_off")));
    rig.t.person(Role::Viewer, false).await.page(&page_of(run, "")).await.ok().shows("more tokens for a verdict");
}

#[tokio::test]
async fn a_reviewer_compares_two_answers_with_one_key() {
    let rig = pairwise_rig(6, mixed).await;
    let (run, reviewer) = (rig.run().await, rig.t.person(Role::Reviewer, true).await);
    let page = reviewer.page(&page_of(run, "/review/blind")).await.ok();
    assert_eq!(page.attributes(".verdict-form button", "data-key"), ["a", "s", "b"]);
    let next = reviewer.follow_form(&page, ".verdict-form", &[("preference", "same")]).await;
    next.shows("3 cases to go").shows("the machine disagreed");
    let found = results(&rig, run).await;
    assert_eq!((tally(&found), &found["overrides"][0]["attested"]), (json!([1, 5, 0]), &json!(true)));
}

#[tokio::test]
async fn a_trial_sets_the_answer_against_the_served_one() {
    let rig = pairwise_rig_on(vec![served_case(1), served_case(2)], fair).await;
    let judge = json!({"connection_id": rig.connection, "model": JUDGE, "mode": "pairwise"});
    let attempt = json!({"case_id": rig.cases[0].case_id, "answer": {"text": "No."}});
    let trial = json!({"judge": judge, "attempt": attempt, "approved_epoch": rig.t.epoch().await});
    let verdict = rig.t.full_key().await.post("/scorers/try-judge", trial).idempotency_key("once").await.data();
    assert_eq!((&verdict["outcome"], calls_to(&rig, JUDGE)), (&json!("fail"), 1));
    assert!(rig.provider.sent().iter().all(|sent| sent.prompt().contains("answer 1.")));
}
