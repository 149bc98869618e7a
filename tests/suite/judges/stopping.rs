//! A pairwise judge in a run that stops early, on a baseline that was recorded.

use serde_json::json;
use switchproof::app::runs::RunRef;
use switchproof_domain::runs::shortlists::standing::Standing;

use super::{
    assert_nothing_was_asked_twice,
    audit::{audit, drawn},
    bundle, calls_to, fair, pairwise_rig_on, results, right_and, section, served_case,
};
use crate::support::{Answer, BIG, JUDGE, Rig, SMALL, Sent, typed};

const CASES: usize = 80;
const FAULT_CALLS: usize = 32;

/// A margin of 25 points keeps the runs short.
async fn stopping_rig(candidate: fn(&Sent) -> Answer) -> Rig {
    let script = move |sent: &Sent| if sent.model() == SMALL { candidate(sent) } else { fair(sent) };
    let mut rig = pairwise_rig_on((1..=CASES).map(served_case).collect(), script).await;
    rig.plan.rule = Some(typed(json!({"kind": "judged", "max_drop_points": 25, "audit_cases": 10})));
    (rig.plan.stop_early, rig.plan.recorded_baseline, rig.plan.concurrency) = (true, true, Some(4));
    rig
}

#[tokio::test]
async fn a_clear_loser_is_dropped_and_only_the_cases_that_it_ran_are_judged() {
    let rig = stopping_rig(|_| Answer::text("No idea.")).await;
    let run = rig.run().await;
    let found = results(&rig, run).await;
    assert_eq!((&found["outcome"], &found["stopping"]["reason"]), (&json!("does_not_meet_bar"), &json!("missed")));
    let cases_run = found["stopping"]["cases_run"].as_u64().unwrap() as usize;
    assert!(cases_run < 20 && found["pairwise"]["worse"] == cases_run && found["missing"] == json!([]), "{found}");
    assert_eq!([BIG, SMALL, JUDGE].map(|model| calls_to(&rig, model)), [0, cases_run, FAULT_CALLS + 2 * cases_run]);
    bundle(&rig, run).await;
}

#[tokio::test]
async fn a_judge_that_fails_in_one_order_gives_no_green() {
    let script = |sent: &Sent| match sent.model() {
        SMALL => Answer::text("No idea."),
        JUDGE if section(sent, "SECOND ANSWER") == Some("No idea.") => Answer::error(400),
        _ => fair(sent),
    };
    let mut rig = pairwise_rig_on((1..=CASES).map(served_case).collect(), script).await;
    rig.plan.rule = Some(typed(json!({"kind": "judged", "max_drop_points": 25, "max_unknown_cases": CASES})));
    (rig.plan.stop_early, rig.plan.recorded_baseline) = (true, true);
    let found = results(&rig, rig.run().await).await;
    assert_eq!((&found["outcome"], &found["stopping"]["reason"]), (&json!("not_enough_evidence"), &json!("ungraded")));
    assert!(calls_to(&rig, SMALL) < CASES / 2);
}

#[tokio::test]
async fn a_shortlist_has_no_winner_before_the_audit_and_goes_on_after_one_that_fails() {
    let rig = stopping_rig(|sent| right_and(sent, "And a lie.")).await;
    let at = rig.t.start_shortlist(rig.comparison, &rig.shortlist().await).await;
    let (key, waiting) = (rig.t.full_key().await, rig.t.shortlist_ended(at).await);
    assert_eq!((&waiting.winner, waiting.candidates[0].standing), (&None, Standing::AwaitsAudit));

    let run = RunRef { comparison: rig.comparison, run: waiting.candidates[0].run_id.unwrap() };
    for ordinal in drawn(&key, run).await {
        audit(&key, run, ordinal).await;
    }
    let (found, exposed) = (results(&rig, run).await, rig.t.shortlist_ended(at).await);
    assert_eq!(found["open_drop_points"], 100.0);
    assert!(exposed.winner.is_none() && !exposed.candidates[0].standing.ends_the_search());

    let path = rig.path(&format!("/shortlists/{}/resume", at.shortlist));
    key.post(&path, json!({"expected_round": exposed.round})).await.ok();
    assert_ne!(rig.t.shortlist_ended(at).await.winner.as_deref(), Some(SMALL));
    assert_nothing_was_asked_twice(&rig);
}
