//! An arm or a judge whose first dozen calls all come to nothing is not sent the rest.

use serde_json::json;
use switchproof_domain::team::access::Role;

use super::{gaps, results};
use crate::support::{Answer, Gate, JUDGE, Rig, SMALL, Sent, page_of, right_answer};

const CASES: usize = 30;

fn rejected(sent: &Sent) -> Answer {
    Answer::raw(400, json!({"error": {"message": format!("Unknown field `flavour` (request req_{}).", sent.index)}}))
}

fn calls_to(rig: &Rig, model: &str) -> usize {
    rig.provider.sent().iter().filter(|sent| sent.model() == model).count()
}

#[tokio::test]
async fn an_arm_stops_once_a_dozen_calls_are_rejected_alike() {
    let mut rig =
        Rig::labeled(CASES, |sent| if sent.model() == SMALL { rejected(sent) } else { right_answer(sent) }).await;
    rig.plan.concurrency = Some(1);
    let run = rig.run().await;
    assert_eq!(calls_to(&rig, SMALL), 12);
    let page = rig.t.person(Role::Admin, true).await.page(&page_of(run, "")).await.ok();
    page.shows("the provider rejected the first 12 calls in the same way");
}

#[tokio::test]
async fn quick_rejections_do_not_stop_an_arm_whose_first_answer_is_slow() {
    let gate = Gate::default();
    let held = gate.clone();
    let rig = Rig::labeled(CASES, move |sent| match sent.model() {
        SMALL if sent.is(SMALL, 1) => right_answer(sent).behind(&held),
        SMALL => rejected(sent),
        _ => right_answer(sent),
    })
    .await;
    let run = rig.start().await;
    rig.provider.received(2 * CASES).await;
    gate.open();
    rig.t.ended(run).await;
    assert_eq!(calls_to(&rig, SMALL), CASES);
}

#[tokio::test]
async fn rejections_of_different_kinds_stop_nothing() {
    let script = |sent: &Sent| match sent.model() {
        SMALL if sent.is(SMALL, 5) => Answer::error(400),
        SMALL => rejected(sent),
        _ => right_answer(sent),
    };
    let rig = Rig::labeled(CASES, script).await;
    assert_eq!(gaps(&results(&rig).await, "request_rejected"), CASES);
}

#[tokio::test]
async fn a_judge_that_gives_no_verdicts_is_paid_a_dozen_times() {
    let script = |sent: &Sent| if sent.model() == JUDGE { Answer::text("Let me think") } else { right_answer(sent) };
    let mut rig = Rig::judged(CASES, script).await;
    rig.plan.concurrency = Some(1);
    let results = results(&rig).await;
    assert_eq!((calls_to(&rig, JUDGE), &results["outcome"]), (12, &json!("not_enough_evidence")));
    assert!(gaps(&results, "first_verdicts_missing") > 0, "{results}");
}
