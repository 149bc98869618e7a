use serde_json::json;
use switchproof::app::{providers::connections, results::case_evidence, runs};
use switchproof_domain::{runs::plan::Subject, timestamp::Duration};

use super::{gaps, results_of};
use crate::support::{Answer, BIG, Gate, Rig, SMALL, Sent, right_answer, typed};

#[tokio::test]
async fn a_rate_limit_is_waited_for_and_charged_once() {
    let limited = Answer::error(429).header("retry-after", "1");
    let rig = Rig::labeled(2, move |sent| if sent.index == 0 { limited.clone() } else { right_answer(sent) }).await;
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!((&results["run"]["state"], rig.provider.count()), (&json!("complete"), 5));
    assert_eq!(results["cost"]["total_run_spend_nano_usd"], 2 * 280_000 + 2 * 70_000);
}

#[tokio::test]
async fn a_run_slows_down_under_a_steady_rate_limit_and_finishes() {
    let busy = |sent: &Sent| sent.index.is_multiple_of(3);
    let limited = || Answer::error(429).header("retry-after-ms", "5");
    let rig = Rig::labeled(30, move |sent| if busy(sent) { limited() } else { right_answer(sent) }).await;
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!((&results["run"]["state"], &results["pass_count"]), (&json!("complete"), &json!(30)));
    assert_eq!(rig.provider.sent().iter().filter(|sent| !busy(sent)).count(), 60);
}

#[tokio::test]
async fn a_run_can_be_cancelled_while_it_waits() {
    let rig = Rig::labeled(2, |_| Answer::error(429).header("retry-after", "300")).await;
    let run = rig.start().await;
    rig.provider.received(4).await;
    runs::cancel(&rig.t.app, &rig.t.owner, run).await.unwrap();
    let ended = rig.t.ended(run).await;
    assert!(ended.observed_spend.is_none());
    let results = results_of(&rig, run).await;
    assert_eq!(
        (&results["run"]["state"], &results["unknown_count"], rig.provider.count()),
        (&json!("abandoned"), &json!(2), 4)
    );
}

#[tokio::test]
async fn a_slow_call_is_sent_once_and_its_charge_is_held() {
    let never = Gate::default();
    let mut rig =
        Rig::labeled(
            2,
            move |sent| if sent.is(SMALL, 2) { right_answer(sent).behind(&never) } else { right_answer(sent) },
        )
        .await;
    rig.plan.timeout_seconds = Some(2);
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!((rig.provider.count(), gaps(&results, "paid_effect_unknown")), (4, 1));
    assert_eq!((&results["outcome"], &results["cost"]["uncertain_calls"]), (&json!("not_enough_evidence"), &json!(1)));
}

#[tokio::test]
async fn nonsense_leaves_named_gaps_and_is_never_sent_again() {
    let rig = Rig::labeled(5, |sent| match (1..=5).find(|case| sent.is(SMALL, *case)) {
        Some(1) => Answer::raw(200, "<html>Bad gateway</html>"),
        Some(2) => Answer::error(500),
        Some(3) => Answer::hang_up(),
        Some(4) => Answer::error(400),
        _ => right_answer(sent),
    })
    .await;
    let results = results_of(&rig, rig.run().await).await;
    let details = ["unreadable_reply", "provider_error", "paid_effect_unknown", "request_rejected"];
    assert_eq!(details.map(|detail| gaps(&results, detail)), [1; 4]);
    assert_eq!((rig.provider.count(), &results["pass_count"], &results["unknown_count"]), (10, &json!(1), &json!(4)));
    assert_eq!(results["cost"]["comparable_population"], json!({"count": 1, "total_cases": 5}));
}

#[tokio::test]
async fn a_rejected_key_stops_only_its_arm() {
    let mut rig =
        Rig::labeled(20, |sent| if sent.model() == SMALL { Answer::error(401) } else { right_answer(sent) }).await;
    rig.plan.concurrency = Some(1);
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!(
        (rig.provider.count(), gaps(&results, "key_rejected"), &results["baseline_pass_count"]),
        (21, 20, &json!(20))
    );
}

#[tokio::test]
async fn a_provider_that_is_down_ends_the_run() {
    let mut rig = Rig::labeled(20, right_answer).await;
    // Bound but not listening, so the port refuses connections and nothing else can take it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    rig.provider.url = format!("http://{}/v1", closed.local_addr().unwrap());
    let draft = rig.t.draft(rig.t.connection(&rig.provider).await, SMALL).await;
    rig.plan.candidate = Subject::SavedDraftRevision { revision: draft };
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!((gaps(&results, "provider_unreachable"), &results["cost"]["uncertain_calls"]), (20, &json!(0)));
}

#[tokio::test]
async fn cancelling_keeps_what_was_in_flight_with_its_cost() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(10).await;
    runs::cancel(&rig.t.app, &rig.t.owner, run).await.unwrap();
    gate.open();
    let ended = rig.t.ended(run).await;
    assert_eq!((rig.provider.count(), ended.observed_spend.unwrap().priced_nano_usd.unwrap().0), (2, 350_000));
    assert_eq!(results_of(&rig, run).await["pass_count"], 1);
}

#[tokio::test]
async fn a_grant_revoked_mid_run_stops_sends() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(10).await;
    rig.grant(&["application"]).await;
    gate.open();
    rig.t.ended(run).await;
    assert_eq!((rig.provider.count(), gaps(&results_of(&rig, run).await, "grant_revoked")), (2, 18));
}

#[tokio::test]
async fn answers_from_a_connections_old_address_do_not_vouch_for_its_new_one() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(2).await;
    let moved = json!({"base_url": format!("{}/elsewhere", rig.provider.url), "secret": "another-secret"});
    connections::update(&rig.t.app, &rig.t.owner, rig.connection, typed(moved)).await.unwrap();
    gate.open();
    rig.t.ended(run).await;
    assert_eq!(results_of(&rig, run).await["pass_count"], 1);
    let bounds = connections::get(&rig.t.app, &rig.t.owner, rig.connection).await.unwrap().bounds;
    assert_eq!(bounds.iter().map(|bound| bound.answered_at).collect::<Vec<_>>(), [None; 3]);
}

#[tokio::test]
async fn a_restart_buys_nothing_again_and_keeps_the_arms_apart() {
    let gate = Gate::default();
    let mut rig = Rig::labeled(
        3,
        gate.holding(|sent| {
            let tokens = if sent.body["messages"][0]["role"] == "system" { 50 } else { 100 };
            right_answer(sent).usage(tokens, 0)
        }),
    )
    .await;
    let same_model = json!({"*": {"connection_id": rig.connection, "model": BIG, "system": "Be brief."}});
    rig.plan.candidate = Subject::SavedDraftRevision { revision: rig.t.draft_of(same_model).await };
    let run = rig.start_two_calls().await;
    rig.t.app.stopping.cancel();
    gate.open();
    rig.t.stop().await;
    assert_eq!(rig.provider.count(), 2);

    rig.t = rig.t.other_node(|_| ()).await;
    rig.t.ended(run).await;
    let per_arm = &results_of(&rig, run).await["cost"]["per_arm"];
    assert_eq!(
        (rig.provider.count(), &per_arm[0]["priced_nano_usd"], &per_arm[1]["priced_nano_usd"]),
        (6, &json!(600_000), &json!(300_000))
    );
}

#[tokio::test]
async fn a_node_that_lost_its_lease_neither_sends_nor_writes() {
    let gate = Gate::default();
    let held = gate.clone();
    let mut rig = Rig::labeled(5, move |sent| match sent.index {
        0 | 1 => right_answer(sent).behind(&held),
        _ => right_answer(sent),
    })
    .await;
    let run = rig.start_two_calls().await;
    let successor = rig.t.other_node(|_| ()).await;
    rig.t.sql("UPDATE runs SET lease_token = lease_token + 1, lease_expires_at = 0").await.unwrap();
    successor.ended(run).await;
    let before = results_of(&rig, run).await;
    gate.open();
    rig.t.stop().await;

    rig.t = successor.other_node(|_| ()).await;
    assert_eq!((rig.provider.count(), gaps(&before, "paid_effect_unknown")), (10, 2));
    assert_eq!(results_of(&rig, run).await, before);
}

#[tokio::test]
async fn a_tool_call_is_a_priced_gradable_answer() {
    let rig = Rig::labeled(2, |_| Answer::tool_call("refund", json!({"cents": 150}))).await;
    let case = case_evidence::get(&rig.t.app, &rig.t.owner, rig.run().await, 1).await.unwrap();
    let cell = json!(case.cells[1]);
    assert_eq!(
        (&cell["output"], &cell["outcome"], &cell["price_nano_usd"]),
        (&json!(r#"refund({"cents":150})"#), &json!("fail"), &json!(70_000))
    );
}

#[tokio::test]
async fn a_node_whose_clock_is_ahead_takes_no_healthy_run_away() {
    let (rig, run, gate) = Rig::with_two_calls_in_flight(5).await;
    let ahead = rig.t.other_node(|_| ()).await;
    ahead.app.clock.shift(Duration::hours(1));
    ahead.app.run_queued.notify_one();
    tokio::time::sleep(std::time::Duration::from_millis(1200)).await;
    gate.open();
    assert_eq!((json!(rig.t.ended(run).await.state), rig.provider.count()), (json!("complete"), 10));
}
