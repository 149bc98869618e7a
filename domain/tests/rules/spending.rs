use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    money::{
        NanoUsd,
        ledger::{Balance, CallRole},
    },
    providers::call::Reason,
    runs::pace::Pace,
};

use crate::support::{plan, rule, sample, seeded};

#[test]
fn calls_refused_together_cause_one_wait_and_halve_the_pace() {
    let mut pace = Pace::new(8);
    let waits = [0, 0, 0].map(|round| pace.refused(round, Reason::RateLimited, None).unwrap());
    assert_eq!((waits, pace.allowed()), ([Duration::from_millis(250), Duration::ZERO, Duration::ZERO], 4));
    (0..100).for_each(|_| pace.accepted());
    assert_eq!(pace.allowed(), 8);
}

#[test]
fn waits_follow_retry_after_up_to_a_minute_and_end() {
    let waits = |reason, after: Option<u64>| {
        let mut pace = Pace::new(8);
        std::iter::from_fn(|| pace.refused(pace.round(), reason, after.map(Duration::from_secs))).collect::<Vec<_>>()
    };
    assert_eq!(waits(Reason::RateLimited, Some(1))[0], Duration::from_secs(1));
    assert_eq!(waits(Reason::RateLimited, Some(3600)), [Duration::from_secs(60); 12]);
    assert_eq!(waits(Reason::ProviderUnreachable, None).iter().sum::<Duration>(), Duration::from_millis(3750));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_balance_adds_up(parts in prop::array::uniform3(0..1_000_000_i64), open: bool) {
        let [spent, uncertain, rest] = parts.map(NanoUsd);
        let balance = Balance::new(spent + uncertain + rest, spent, uncertain, open);
        prop_assert_eq!(balance.committed() + balance.returned_nano_usd, spent + uncertain + rest);
        prop_assert_eq!(if open { balance.reserved_nano_usd } else { balance.returned_nano_usd }, rest);
    }

    #[test]
    fn the_halves_of_a_ceiling_cover_their_allocations(judge in 0..9_000_000_i64, headroom in 0..9_000_000_i64) {
        let mut plan = plan(&sample(2), rule(json!({"min_pass_count": 1})));
        plan.judging = plan.arms[0].workload.clone();
        plan.judging.0[0].allocation = NanoUsd(judge);
        let ceiling = plan.allocation() + NanoUsd(headroom);
        let (arms, judging) = (plan.half(CallRole::Arm, ceiling), plan.half(CallRole::Judge, ceiling));
        prop_assert_eq!(arms + judging, ceiling);
        prop_assert!(judging >= NanoUsd(judge) && arms >= plan.allocation() - NanoUsd(judge));
    }
}
