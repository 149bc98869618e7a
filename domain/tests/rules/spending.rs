use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    money::{
        NanoUsd,
        ledger::{Balance, Call, CallKey, CallRole, CallState},
        settlement::Settlement,
    },
    runs::prepared_call::ONLY_SLOT,
    timestamp::Timestamp,
};

use crate::support::{plan, rule, sample, seeded};

fn uncertain_call(maximum: i64) -> Call {
    Call {
        key: CallKey::first_attempt(ONLY_SLOT, CallRole::Arm),
        connection_id: "conn_j6y7sxnm94q2".parse().unwrap(),
        model: "model".to_owned(),
        state: CallState::Uncertain,
        maximum_nano_usd: Some(NanoUsd(maximum)),
        charged_nano_usd: None,
        usage: None,
        sent_at: Timestamp(0),
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_bulk_settlement_is_shared_out_exactly_and_no_share_passes_its_maximum(
        maxima in prop::collection::vec(1..5_000_000_i64, 1..40),
        percent in 0..=100_i64,
    ) {
        let amount = NanoUsd(maxima.iter().sum::<i64>() * percent / 100);
        let settlement = Settlement { amount, corrects: None, may_exceed_maximum: false };
        let settled = settlement.apply(maxima.into_iter().map(uncertain_call).collect()).unwrap();
        prop_assert_eq!(settled.iter().map(Call::exposure).sum::<NanoUsd>(), amount);
        prop_assert!(settled.iter().all(|call| call.charged_nano_usd <= call.maximum_nano_usd));
    }

    #[test]
    fn a_balance_adds_up(parts in prop::array::uniform3(0..1_000_000_i64), open: bool) {
        let [spent, uncertain, rest] = parts.map(NanoUsd);
        let balance = Balance::new(spent + uncertain + rest, spent, uncertain, open);
        prop_assert_eq!(balance.committed() + balance.returned_nano_usd, spent + uncertain + rest);
        prop_assert_eq!(if open { balance.reserved_nano_usd } else { balance.returned_nano_usd }, rest);
    }

    #[test]
    fn a_ceiling_below_the_allocation_leaves_each_half_what_it_needs(calls in 1..1000_i64, headroom in 0..900_000_i64) {
        let mut plan = plan(&sample(200), rule(json!({"min_pass_count": 1})));
        let arms_need = plan.funding().lowest_ceiling;
        plan.judging = plan.arms[0].workload.clone();
        plan.judging.0[0].allocation = NanoUsd(calls * 1_000_000);
        let needed = plan.funding().lowest_ceiling;
        let ceiling = needed + NanoUsd(headroom);
        prop_assume!(ceiling < plan.allocation());
        let (arms, judging) = (plan.half(CallRole::Arm, ceiling), plan.half(CallRole::Judge, ceiling));
        prop_assert_eq!(arms + judging, ceiling);
        prop_assert!(arms >= arms_need && judging >= needed - arms_need);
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
