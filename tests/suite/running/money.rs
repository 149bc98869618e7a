use crate::support::with;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use sqlx::{Connection, PgConnection};
use switchproof::{
    app::{
        Paging,
        money::{budget, settlements},
        providers::connections,
        runs::{self, plans},
    },
    store::money::allocations,
};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    money::{MicroUsd, NanoUsd, ledger::CallState},
    refusal::Code,
    runs::plan::Subject,
};

use super::{gaps, results_of};
use crate::support::{Answer, JUDGE, MockProvider, Rig, SMALL, Sent, TestApp, eventually, right_answer, typed};

async fn allocation(rig: &Rig) -> NanoUsd {
    let preflight = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap();
    preflight.plan.amounts.unwrap().total_allocation_nano_usd
}

/// SQLite's writers take turns, so only PostgreSQL can show this.
#[tokio::test]
async fn an_allocation_that_closes_while_a_start_reads_the_budget_counts_once() {
    let without_runner = TestApp::with(|settings| settings.gateway_only = true).await;
    let Some(url) = without_runner.app.settings.database_url.clone() else { return };
    let rig = Rig::on(without_runner, ComparisonKind::Labeled, 2, MockProvider::start(right_answer).await).await;
    rig.start().await;
    let mut closer = PgConnection::connect(&url).await.unwrap();
    sqlx::raw_sql("BEGIN; LOCK TABLE calls; UPDATE allocations SET closed_at = 1").execute(&mut closer).await.unwrap();
    let close_once_awaited = async {
        let waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
        eventually(async || sqlx::query(waiting).fetch_optional(&mut closer).await.unwrap()).await;
        sqlx::raw_sql("COMMIT").execute(&mut closer).await.unwrap();
    };
    let mut starting = rig.t.app.db.write().await.unwrap();
    let reading = allocations::windows(&mut starting, rig.t.scope.workspace, rig.t.app.now());
    let balance = tokio::join!(reading, close_once_awaited).0.unwrap()[1].balance;
    assert_eq!(balance.committed() + balance.returned_nano_usd, allocation(&rig).await);
}

#[tokio::test]
async fn a_run_that_overspends_takes_nothing_from_what_another_returned() {
    let rig = Rig::labeled(2, |sent| right_answer(sent).usage(if sent.index < 4 { 1 } else { 5_000_000 }, 0)).await;
    let returned = async || budget::get(&rig.t.app, &rig.t.owner).await.unwrap().windows[1].balance.returned_nano_usd;
    rig.run().await;
    let before = returned().await;
    rig.run().await;
    assert_eq!((returned().await, before > NanoUsd::ZERO), (before, true));
}

#[tokio::test]
async fn a_model_with_no_price_is_refused_and_a_free_one_is_not() {
    let mut rig = Rig::labeled(2, right_answer).await;
    rig.plan.candidate = Subject::SavedDraftRevision { revision: rig.t.draft(rig.connection, "local-1").await };
    let preflight = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap();
    assert_eq!(preflight.blockers[0].code, Code::ModelBoundRequired);
    rig.t.bound(rig.connection, "local-1", "0", "0").await;
    assert_eq!(results_of(&rig, rig.run().await).await["cost"]["per_arm"][1]["priced_nano_usd"], 0);
}

#[tokio::test]
async fn billing_above_the_maximum_is_recorded_and_stops_at_the_ceiling() {
    // The candidate bills a cent a call, far above its maximum; the baseline bills one token.
    let mut rig =
        Rig::labeled(10, |sent| right_answer(sent).usage(if sent.model() == SMALL { 20_000 } else { 1 }, 0)).await;
    (rig.plan.ceiling_micro_usd, rig.plan.concurrency) = (MicroUsd(60_000), Some(1));
    assert!(allocation(&rig).await < NanoUsd(40_000_000));
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!((&results["cost"]["total_run_spend_nano_usd"], rig.provider.count()), (&json!(60_012_000), 12));
    assert_eq!((&results["run"]["state"], gaps(&results, "spend_ceiling_exceeded")), (&json!("partial"), 16));
}

#[tokio::test]
async fn a_judge_that_bills_too_much_stops_at_its_own_half() {
    let mut rig =
        Rig::judged(4, |sent| right_answer(sent).usage(if sent.model() == JUDGE { 60_000 } else { 100 }, 0)).await;
    (rig.plan.ceiling_micro_usd, rig.plan.concurrency) = (allocation(&rig).await.round_up_to_micro(), Some(1));
    let results = results_of(&rig, rig.run().await).await;
    assert_eq!(
        (gaps(&results, "judge_ceiling_reached"), &results["cost"]["judge_spend_nano_usd"]),
        (5, &json!(180_000_000))
    );
}

#[tokio::test]
async fn an_uncertain_charge_stays_held_until_it_is_settled() {
    let rig =
        Rig::labeled(2, |sent| if sent.is(SMALL, 1) { right_answer(sent).without_usage() } else { right_answer(sent) })
            .await;
    let (app, owner, run) = (&rig.t.app, &rig.t.owner, rig.run().await);
    let id = rig.t.ended(run).await.allocation_id;
    let held = budget::entry(app, owner, id, Paging::default()).await.unwrap().calls[0].maximum_nano_usd.unwrap();
    assert_eq!(budget::get(app, owner).await.unwrap().windows[1].balance.uncertain_nano_usd, held);

    let settle = json!({"ordinal": 1, "arm_ordinal": 2, "role": "arm", "charged_nano_usd": 69_000, "note": "Line 4 of the invoice"});
    settlements::settle(app, owner, id, typed(settle.clone())).await.unwrap();
    assert!(settlements::settle(app, owner, id, typed(settle)).await.is_err());
    let balance = budget::get(app, owner).await.unwrap().windows[1].balance;
    assert_eq!((balance.spent_nano_usd.0, balance.uncertain_nano_usd.0), (699_000, 0));
    let cost = &results_of(&rig, run).await["cost"];
    assert_eq!(
        (&cost["total_run_spend_nano_usd"], &cost["comparable_population"]["count"]),
        (&json!(699_000), &json!(1))
    );
}

#[tokio::test]
async fn a_spend_that_is_wholly_unknown_is_absent_and_never_zero() {
    let rig = Rig::judged(2, |sent| right_answer(sent).without_usage()).await;
    let results = results_of(&rig, rig.run().await).await;
    let (cost, observed) = (&results["cost"], &results["run"]["observed_spend"]);
    assert_eq!((&cost["spend_reason"], &cost["uncertain_calls"]), (&json!("unpriced_population"), &json!(8)));
    for (holder, figure) in [
        (cost, "total_run_spend_nano_usd"),
        (cost, "judge_spend_nano_usd"),
        (&cost["per_arm"][0], "priced_nano_usd"),
        (observed, "priced_nano_usd"),
    ] {
        assert!(holder.is_object() && holder.get(figure).is_none(), "{figure} in {holder}");
    }
}

/// A reply drawn from the seed and the request's place, and the tokens that it reports.
fn chaos(seed: u64, sent: &Sent) -> (Answer, Option<u64>) {
    let mut rng = StdRng::from_seed(*Digest::of(format!("{seed} {}", sent.index)).as_bytes());
    let (tokens, answer) = (rng.random_range(0..200), right_answer(sent).delay(rng.random_range(0..4)));
    match rng.random_range(0..16) {
        0 => (Answer::error(429).header("retry-after-ms", "1"), None),
        1 => (Answer::error(500), None),
        2 => (Answer::error(400), None),
        3 => (Answer::hang_up(), None),
        4 => (answer.without_usage(), None),
        5 if sent.index > 20 => (Answer::error(401), None),
        _ => (answer.usage(tokens, 0), Some(tokens)),
    }
}

#[tokio::test]
async fn whatever_fails_and_whenever_it_is_cancelled_the_ledger_adds_up() {
    let t = TestApp::start().await;
    for seed in 0..12_u64 {
        let kind = if seed % 2 == 0 { ComparisonKind::Labeled } else { ComparisonKind::Judged };
        let provider = MockProvider::start(move |sent| chaos(seed, sent).0).await;
        let rig = Rig::on(t.other_organization().await, kind, 12, provider).await;
        let (app, owner, allocated, run) = (&rig.t.app, &rig.t.owner, allocation(&rig).await, rig.start().await);
        let assert_adds_up = async || {
            let balance = budget::get(app, owner).await.unwrap().windows[1].balance;
            assert_eq!(balance.committed() + balance.returned_nano_usd, allocated, "seed {seed}");
            balance
        };
        rig.provider.received(seed as usize).await;
        assert_adds_up().await;
        if seed % 3 == 0 {
            runs::cancel(app, owner, run).await.unwrap();
        }
        let id = rig.t.ended(run).await.allocation_id;

        let balance = assert_adds_up().await;
        let rate = |sent: &Sent| {
            [(SMALL, 500), (JUDGE, 1000)].iter().find(|rate| rate.0 == sent.model()).map_or(2000, |rate| rate.1)
        };
        let billed: u64 = rig.provider.sent().iter().filter_map(|sent| Some(chaos(seed, sent).1? * rate(sent))).sum();
        let calls = budget::entry(app, owner, id, Paging::first(200)).await.unwrap().calls;
        let held =
            calls.iter().filter(|row| row.state == CallState::Uncertain).map(|row| row.maximum_nano_usd.unwrap()).sum();
        assert_eq!(
            (balance.spent_nano_usd.0 as u64, balance.uncertain_nano_usd, balance.reserved_nano_usd.0),
            (billed, held, 0),
            "seed {seed}"
        );
        assert_eq!(results_of(&rig, run).await["cost"]["total_run_spend_nano_usd"], billed, "seed {seed}");
    }
}

#[tokio::test]
async fn two_models_are_not_compared_at_an_address_that_serves_one() {
    let rig = Rig::labeled(2, right_answer).await;
    let (app, owner) = (&rig.t.app, &rig.t.owner);
    let preflight_at = async |dialect: &str, path: &str| {
        let moved = json!({"dialect": dialect, "base_url": format!("{}{path}", rig.provider.url), "secret": "key"});
        connections::update(app, owner, rig.connection, typed(moved)).await.unwrap();
        plans::preflight(app, owner, rig.comparison, &rig.plan).await.unwrap()
    };
    let deployment = preflight_at("azure", "/openai/deployments/big?api-version=2026-01-01").await;
    assert!(deployment.blockers[0].detail.starts_with("big-1 and small-1 both lead to one Azure deployment"));
    assert!(preflight_at("azure", "/openai/v1").await.blockers.is_empty());
    let local = preflight_at("llamacpp", "").await;
    assert!(local.blockers.is_empty() && json!(local).to_string().contains("that model answers for both"));
}

#[tokio::test]
async fn uncertain_charges_settle_together_and_a_settlement_can_be_corrected() {
    let rig = Rig::labeled(3, |sent| right_answer(sent).without_usage()).await;
    let (key, run) = (rig.t.full_key().await, rig.t.ended(rig.start().await).await);
    let entry = format!("/ledger/{}", run.allocation_id);
    let settle = |path: &str, invoice| key.post(&format!("{entry}/{path}"), with(invoice, json!({"note": "Invoice"})));

    let slip = json!({"charged_nano_usd": 84_000_000_000_i64});
    assert!(
        settle("bulk-settlements", slip.clone()).await.refused(Code::InvalidRequest).contains("$84.00 is more than")
    );
    let settled = settle("bulk-settlements", with(slip, json!({"above_maximum": true}))).await.data();
    assert_eq!((&settled["spent_nano_usd"], &settled["uncertain_nano_usd"]), (&json!(84_000_000_000_i64), &json!(0)));

    let correction = json!({"charged_nano_usd": 1_000_003, "corrects_nano_usd": 84_000_000_000_i64});
    assert_eq!(settle("bulk-settlements", correction.clone()).await.data()["spent_nano_usd"], 1_000_003);
    settle("bulk-settlements", correction).await.refused(Code::VersionConflict);

    let share = key.get(&entry).await.data()["calls"][0]["charged_nano_usd"].as_i64().unwrap();
    let one = json!({"ordinal": 1, "arm_ordinal": 1, "role": "arm", "charged_nano_usd": 0, "corrects_nano_usd": share});
    settle("settlements", one).await.ok();
    assert!(share > 0);
    assert_eq!(results_of(&rig, run.reference()).await["cost"]["total_run_spend_nano_usd"], 1_000_003 - share);
}
