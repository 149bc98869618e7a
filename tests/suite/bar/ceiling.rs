use serde_json::json;
use switchproof::app::{money::budget, providers::bounds, runs::plans};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    money::{MicroUsd, NanoUsd},
    refusal::Code,
    runs::state::RunState,
    team::access::Role,
};

use super::{follow, large_rig, open};
use crate::support::{Answer, BIG, Rig, SMALL, Sent, press, right_answer, typed};

/// Returns 100 cases on models whose output limit makes each call's maximum about a dollar.
async fn roomy_rig(kind: ComparisonKind, script: fn(&Sent) -> Answer) -> Rig {
    let rig = large_rig(kind, 100, script).await;
    for (model, family) in [(BIG, "big"), (SMALL, "small")] {
        let price = json!({"input": "2", "output": "10"});
        let bound = json!({"model": model, "family": family, "price": price, "max_output_tokens": 100_000});
        bounds::confirm(&rig.t.app, &rig.t.owner, rig.connection, typed(bound)).await.unwrap();
    }
    rig
}

async fn preflight(rig: &Rig) -> plans::Preflight {
    plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap()
}

#[tokio::test]
async fn a_run_whose_maxima_are_above_the_budget_starts_as_proposed_with_its_output_limit() {
    let rig = roomy_rig(ComparisonKind::Labeled, right_answer).await;
    let planned = preflight(&rig).await;
    assert!(planned.plan.amounts.unwrap().total_allocation_nano_usd > planned.budget_remaining_nano_usd.unwrap());
    let admin = rig.t.person(Role::Admin, true).await;
    let builder = open(&admin, &rig.path("/builder")).await;
    let plan = follow(&admin, press(&admin, &builder, "Review the plan", &[]).await).await;
    plan.shows("the run stops at its ceiling");
    press(&admin, &plan, "Start, spending at most $50.00", &[]).await.redirect();
    rig.provider.received(200).await;
    assert!(rig.provider.sent().iter().all(|sent| sent.body["max_tokens"] == 100_000));
}

#[tokio::test]
async fn the_lowest_ceiling_sees_a_judged_run_through_and_a_lower_one_is_refused() {
    let mut rig = roomy_rig(ComparisonKind::Judged, right_answer).await;
    let lowest = preflight(&rig).await.plan.amounts.unwrap().lowest_ceiling_nano_usd.round_up_to_micro();
    rig.plan.ceiling_micro_usd = MicroUsd(lowest.0 - 1);
    assert_eq!(preflight(&rig).await.blockers[0].code, Code::SpendCeilingTooLow);
    (rig.plan.ceiling_micro_usd, rig.plan.concurrency) = (lowest, Some(64));
    assert_eq!(rig.t.ended(rig.start().await).await.state, RunState::Complete);
    let balance = budget::get(&rig.t.app, &rig.t.owner).await.unwrap().windows[1].balance;
    assert_eq!(balance.committed() + balance.returned_nano_usd, lowest.nano());
}

#[tokio::test]
async fn answers_that_fill_their_output_limit_stop_under_the_ceiling() {
    let mut rig = roomy_rig(ComparisonKind::Labeled, |sent| right_answer(sent).usage(10, 100_000)).await;
    (rig.plan.ceiling_micro_usd, rig.plan.concurrency) = (MicroUsd(20_000_000), Some(64));
    let run = rig.t.ended(rig.start().await).await;
    let spent = run.observed_spend.unwrap().priced_nano_usd;
    assert_eq!((run.state, rig.provider.count(), spent), (RunState::Partial, 19, Some(NanoUsd(19_000_380_000))));
}
