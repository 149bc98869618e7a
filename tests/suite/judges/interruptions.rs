//! A pairwise judge whose work is cut short, by a crash, a cancel or its own failures.

use serde_json::json;
use switchproof::app::runs::{self, plans};

use super::{assert_nothing_was_asked_twice, bundle, calls_to, fair, pairwise_rig, results, section};
use crate::support::{Answer, BIG, Gate, JUDGE, SMALL, Sent, eventually};

const MISTAKE: &str = "A mistake.";

#[tokio::test]
async fn a_crash_between_the_two_orders_of_a_pair_buys_neither_twice() {
    // The node dies waiting for the first order, with the second unsent, or for the second, with the first stored.
    for lost_order in ["SECOND ANSWER", "FIRST ANSWER"] {
        let gate = Gate::default();
        let (held, is_lost) = (gate.clone(), move |sent: &Sent| section(sent, lost_order) == Some(MISTAKE));
        let mut rig = pairwise_rig(4, move |sent| match () {
            _ if sent.is(SMALL, 2) => Answer::text(MISTAKE),
            _ if is_lost(sent) => fair(sent).behind(&held),
            _ => fair(sent),
        })
        .await;
        rig.plan.concurrency = Some(1);
        let run = rig.start().await;
        eventually(async || rig.provider.sent().iter().any(is_lost).then_some(())).await;
        let successor = rig.t.other_node(|_| ()).await;
        rig.t.sql("UPDATE runs SET lease_token = lease_token + 1, lease_expires_at = 0").await.unwrap();
        successor.ended(run).await;
        gate.open();
        let found = results(&rig, run).await;
        assert_eq!((&found["outcome"], &found["unknown_count"]), (&json!("not_enough_evidence"), &json!(1)));
        assert_eq!((&found["cost"]["uncertain_calls"], calls_to(&rig, JUDGE)), (&json!(1), 8 + 2));
        assert_nothing_was_asked_twice(&rig);
        bundle(&rig, run).await;

        rig.plan.reuse_run_id = Some(run.run);
        let filled = results(&rig, rig.run().await).await;
        assert_eq!((&filled["outcome"], calls_to(&rig, JUDGE)), (&json!("does_not_meet_bar"), 8 + 3));
    }
}

#[tokio::test]
async fn faults_that_were_judged_before_a_cancel_are_not_bought_again() {
    let gate = Gate::default();
    let held = gate.clone();
    let mut rig =
        pairwise_rig(4, move |sent| if sent.index == 6 { fair(sent).behind(&held) } else { fair(sent) }).await;
    rig.plan.concurrency = Some(1);
    let run = rig.start().await;
    rig.provider.received(7).await;
    runs::cancel(&rig.t.app, &rig.t.owner, run).await.unwrap();
    gate.open();
    rig.t.ended(run).await;

    rig.plan.reuse_run_id = Some(run.run);
    let preflight = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap();
    assert_eq!((calls_to(&rig, JUDGE), preflight.plan.planted_fault_calls), (3, 5));
    let continued = rig.run().await;
    let found = results(&rig, continued).await;
    assert_eq!(
        (&found["outcome"], &found["judge_checks"]["planted_faults"]["caught"]),
        (&json!("meets_bar"), &json!(4))
    );
    assert_nothing_was_asked_twice(&rig);
    bundle(&rig, continued).await;
}

#[tokio::test]
async fn a_shortlist_pays_once_for_faults_that_get_no_verdict() {
    let rig = pairwise_rig(4, |sent| if sent.model() == JUDGE { Answer::text("Hmm.") } else { fair(sent) }).await;
    let request = rig.shortlist().await;
    let shortlist = rig.t.shortlist_ended(rig.t.start_shortlist(rig.comparison, &request).await).await;
    assert_eq!((shortlist.winner, [BIG, SMALL, JUDGE].map(|model| calls_to(&rig, model))), (None, [4, 0, 8]));
}
