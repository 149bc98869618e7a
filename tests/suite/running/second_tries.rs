//! Calls that a plan allows to be bought once more, after a failure that may have been charged.

use std::{collections::HashSet, sync::Mutex};

use serde_json::json;
use switchproof::app::{
    Paging,
    money::budget,
    runs::{self, plans},
};
use switchproof_domain::{money::ledger::CallState, team::access::Role};

use super::{gaps, results_of};
use crate::support::{Answer, BIG, Gate, JUDGE, Rig, SMALL, Sent, path_of, right_answer};

/// Answers 500 the first time that it sees each request that `is_unlucky`.
fn failing_once(is_unlucky: fn(&Sent) -> bool) -> impl Fn(&Sent) -> Answer {
    let seen = Mutex::new(HashSet::new());
    move |sent| {
        let is_first = seen.lock().unwrap().insert(sent.body.to_string());
        if is_first && is_unlucky(sent) { Answer::error(500) } else { right_answer(sent) }
    }
}

#[tokio::test]
async fn second_tries_are_counted_at_preflight_and_are_calls_of_their_own() {
    let mut rig = Rig::judged(3, failing_once(|sent| sent.is(SMALL, 1) || sent.is(JUDGE, 3))).await;
    let (app, owner) = (&rig.t.app, &rig.t.owner);
    let without = plans::preflight(app, owner, rig.comparison, &rig.plan).await.unwrap().plan;
    rig.plan.second_tries = Some(2);
    let with = plans::preflight(app, owner, rig.comparison, &rig.plan).await.unwrap().plan;
    let extra = with.amounts.unwrap().total_allocation_nano_usd - without.amounts.unwrap().total_allocation_nano_usd;
    assert_eq!((without.second_tries, with.second_tries), (0, 2));
    assert_eq!(extra.0, 2 * with.judge_models[0].call_maximum_nano_usd.unwrap().0);

    let run = rig.t.ended(rig.start().await).await;
    let results = results_of(&rig, run.reference()).await;
    assert_eq!((&results["run"]["state"], rig.provider.count()), (&json!("complete"), 14));
    let ledger = budget::entry(app, owner, run.allocation_id, Paging::default()).await.unwrap();
    let count = |second_try, state| {
        ledger.calls.iter().filter(|call| (call.second_try, call.state) == (second_try, state)).count()
    };
    assert_eq!((count(false, CallState::Uncertain), count(true, CallState::Priced)), (2, 2));
    assert_eq!(results["cost"]["uncertain_calls"], 2);
    assert_eq!(results["cost"]["total_run_spend_nano_usd"], ledger.entry.balance.spent_nano_usd.0);
    let admin = rig.t.person(Role::Admin, true).await;
    admin.page(&format!("/e/{{env}}/budget/{}", run.allocation_id)).await.shows("Case 1, candidate, second try");
}

#[tokio::test]
async fn a_call_has_one_second_try_and_a_run_no_more_than_it_allows() {
    let is_hopeless = |sent: &Sent| sent.is(SMALL, 1) || sent.is(BIG, 3) || sent.is(SMALL, 5);
    let mut rig =
        Rig::labeled(6, move |sent| if is_hopeless(sent) { Answer::error(500) } else { right_answer(sent) }).await;
    (rig.plan.second_tries, rig.plan.concurrency) = (Some(2), Some(1));
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!((rig.provider.count(), gaps(&results, "provider_error")), (14, 3));
    assert_eq!(results["cost"]["uncertain_calls"], 5);
}

/// Starts a run whose first call has failed and awaits its second try, while the second call waits at the gate.
async fn with_a_second_try_due() -> (Rig, runs::RunRef, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    let mut rig = Rig::labeled(
        3,
        move |sent| if sent.index == 0 { Answer::error(500) } else { right_answer(sent).behind(&held) },
    )
    .await;
    (rig.plan.second_tries, rig.plan.concurrency) = (Some(5), Some(1));
    let run = rig.start().await;
    rig.provider.received(2).await;
    (rig, run, gate)
}

#[tokio::test]
async fn a_cancel_lets_the_first_failure_stand() {
    let (rig, run, gate) = with_a_second_try_due().await;
    runs::cancel(&rig.t.app, &rig.t.owner, run).await.unwrap();
    gate.open();
    rig.t.ended(run).await;
    assert_eq!((rig.provider.count(), gaps(&results_of(&rig, run).await, "provider_error")), (2, 1));
}

#[tokio::test]
async fn a_run_that_no_node_carries_says_so_and_the_next_node_makes_its_second_try() {
    let (mut rig, run, gate) = with_a_second_try_due().await;
    let reader = rig.t.other_node(|settings| settings.gateway_only = true).await;
    rig.t.app.stopping.cancel();
    gate.open();
    rig.t.stop().await;
    let stalled = runs::get(&reader.app, &reader.owner, run).await.unwrap();
    assert_eq!(json!(stalled.progress)["waiting_for"]["cause"], "server");

    rig.t = reader.other_node(|settings| settings.gateway_only = false).await;
    rig.t.ended(run).await;
    let results = rig.t.full_key().await.get(&path_of(run, "/results")).await.data();
    assert_eq!((&results["run"]["state"], &results["cost"]["uncertain_calls"]), (&json!("complete"), &json!(1)));
    assert_eq!(rig.provider.count(), 7);
}
