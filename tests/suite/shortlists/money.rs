//! A shortlist keeps a run's promises about money.

use futures_util::future::join_all;
use serde_json::json;
use switchproof::app::money::budget;
use switchproof_domain::{
    money::{MicroUsd, NanoUsd, ledger::Balance},
    refusal::Code,
    runs::shortlists::course::ShortlistState,
};

use super::*;
use crate::support::{BIG, Gate};

async fn month(rig: &Rig) -> Balance {
    budget::get(&rig.t.app, &rig.t.owner).await.unwrap().windows[1].balance
}

#[tokio::test]
async fn it_starts_once_reserves_once_and_takes_each_step_once_on_several_nodes() {
    let gate = Gate::default();
    let held = gate.clone();
    let rig =
        Rig::labeled(CASES, move |sent| if sent.index < 30 { script(sent) } else { script(sent).behind(&held) }).await;
    let nodes = [rig.t.other_node(|_| ()).await, rig.t.other_node(|_| ()).await];
    let (key, request) = (rig.t.full_key().await, request(&rig).await);
    let most = key.post(&rig.path("/shortlists/preflight"), json!(request)).await.data()["amounts"].take();
    let (most, body) = (typed::<NanoUsd>(most["reservation_nano_usd"].clone()), approved(&rig.t, &request).await);
    let start =
        |node: &TestApp| key.at_node(&node.url).post(&rig.path("/shortlists"), body.clone()).idempotency_key("one");
    let started = join_all(nodes.iter().map(|node| start(node).into_future())).await;
    let at = started.into_iter().map(|reply| typed::<Shortlist>(reply.data()).reference()).all_equal_value().unwrap();
    let other = with(body.clone(), json!({"ceiling_micro_usd": 4_000_000}));
    key.post(&rig.path("/shortlists"), other).idempotency_key("one").await.refused(Code::DuplicateComparisonRun);

    rig.provider.received(31).await;
    assert_eq!(month(&rig).await.committed(), most, "several runs in, the whole reservation is still held");
    gate.open();
    let ended = rig.t.shortlist_ended(at).await;
    let (balance, spent) = (month(&rig).await, ended.spend.unwrap().priced_nano_usd);
    assert_eq!((balance.committed(), balance.spent_nano_usd, balance.returned_nano_usd), (spent, spent, most - spent));
    assert!(small_wins(&ended));
    assert_nothing_was_asked_twice(&rig);
}

#[tokio::test]
async fn a_call_that_may_have_been_charged_is_not_bought_again_by_a_later_run() {
    let rig = Rig::labeled(CASES, |sent| if sent.index == 0 { Answer::hang_up() } else { script(sent) }).await;
    let ended = run(&rig, &request(&rig).await).await;
    assert!(small_wins(&ended) && ended.spend.unwrap().uncertain_nano_usd > NanoUsd::ZERO);
    assert_nothing_was_asked_twice(&rig);
}

#[tokio::test]
async fn it_stops_at_its_ceiling_and_goes_on_under_a_higher_one() {
    // Answers at their output limit cost far more than preflight thought likely.
    let rig = Rig::labeled(CASES, |sent| script(sent).usage(100, 256)).await;
    let (key, mut request) = (rig.t.full_key().await, request(&rig).await);
    let amounts = key.post(&rig.path("/shortlists/preflight"), json!(request)).await.data()["amounts"].take();
    request.ceiling_micro_usd = typed::<NanoUsd>(amounts["lowest_ceiling_nano_usd"].clone()).round_up_to_micro();
    let ended = run(&rig, &request).await;
    assert_eq!((ended.state, &ended.winner), (ShortlistState::CeilingReached, &None));
    assert!(month(&rig).await.committed() <= request.ceiling_micro_usd.nano());

    let resumed = resume(&rig, &ended, json!({"ceiling_micro_usd": MicroUsd(1_000_000)})).await;
    assert_eq!(resumed.winner.as_deref(), Some(WORDY));
    assert_nothing_was_asked_twice(&rig);
}

#[tokio::test]
async fn cancelling_it_or_its_run_stops_the_spending_and_it_can_be_continued() {
    for cancels_the_run in [false, true] {
        let gate = Gate::default();
        let rig = Rig::labeled(CASES, gate.holding(script)).await;
        let at = rig.t.start_shortlist(rig.comparison, &request(&rig).await).await;
        rig.provider.received(2).await;
        let going = read(&rig, at).await.running_candidate().unwrap().run_id.unwrap();
        let address = if cancels_the_run { rig.path(&format!("/runs/{going}/cancel")) } else { path(at, "/cancel") };
        rig.t.full_key().await.api(reqwest::Method::POST, &address).await.ok();
        gate.open();
        let ended = rig.t.shortlist_ended(at).await;
        assert_eq!((ended.state, rig.provider.count()), (ShortlistState::Canceled, 2));
        assert_eq!(month(&rig).await.reserved_nano_usd, NanoUsd::ZERO);

        assert!(small_wins(&resume(&rig, &ended, json!({})).await) && calls_to(&rig, BIG) < CASES);
        assert_nothing_was_asked_twice(&rig);
    }
}

#[tokio::test]
async fn another_node_takes_it_over_wherever_it_stood() {
    let rig = Rig::labeled(CASES, |sent| script(sent).delay(2)).await;
    let at = rig.t.start_shortlist(rig.comparison, &request(&rig).await).await;
    rig.provider.received(14).await;
    rig.t.stop().await;
    assert!(small_wins(&rig.t.other_node(|_| ()).await.shortlist_ended(at).await));
    assert_nothing_was_asked_twice(&rig);
}
