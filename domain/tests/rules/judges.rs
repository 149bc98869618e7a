use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    grading::{
        judge::{
            Judge, JudgeChoice, JudgeMode, Ruling,
            docket::{Docket, cell_for_judge},
            pairwise::{self, OrderRuling, Winner},
            planted_faults::{source_cases, spoil},
        },
        verdict::MachineVerdict,
    },
    providers::{call::Reason, chat::ChatRequest, connection::Dialect},
    runs::slot::{Arm, Slot},
    timestamp::Timestamp,
};

use crate::support::seeded;

fn judge(mode: JudgeMode) -> Judge {
    Judge::pin(JudgeChoice::new("conn_000000000001".parse().unwrap(), "gpt-5-mini", mode), 100_000).unwrap()
}

#[test]
fn a_pairwise_judge_sees_the_tools_and_is_held_to_its_reply() {
    let mut sent = ChatRequest::from_prompt("Refund me.");
    sent.set("tools", json!([{"type": "function", "function": {"name": "refund"}}]));
    let request = judge(JudgeMode::Pairwise).request(Dialect::Openai, &sent, "", &["One.", "Two."]);
    let prompt = request.question();
    assert!(prompt.contains(r#""name":"refund""#) && prompt.find("One.") < prompt.find("Two."));
    let schema = &request.get("response_format").unwrap()["json_schema"]["schema"];
    assert_eq!(schema["properties"]["winner"]["enum"], json!(["first", "second", "tie"]));
    assert_eq!((request.get("tools"), request.output_limit()), (None, Some(4096)));
}

#[test]
fn only_exactly_one_winner_is_a_ruling() {
    for (reply, expected) in [
        (r#"{"reason":"r","winner":"second"}"#, Some(Winner::Second)),
        ("<think>first</think>```json\n{\"reason\":\"r\",\"winner\":\"tie\"}\n```", Some(Winner::Tie)),
        (r#"{"reason":"r","winner":"A"}"#, None),
        (r#"{"reason":"r","verdict":"pass"}"#, None),
        (r#"{"reason":"r","winner":"first","winner":"second"}"#, None),
    ] {
        assert_eq!(Ruling::read(JudgeMode::Pairwise, reply).and_then(|ruling| ruling.winner), expected, "{reply}");
    }
}

#[test]
fn faults_take_turns_and_leave_the_numbers_of_a_list_alone() {
    let answers = ["Yes.", "Returns take thirty days.", "1. Pay $1,250.50 by 9:30\n2. Wait", "No figure here."];
    assert_eq!(spoil(&answers), [answers[1], "Returns ", "1. Pay $5,250.50 by 4:30\n2. Wait", answers[1]]);
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn every_fault_differs_from_its_answer(answers in prop::collection::vec("[a-c0-9é][ a-c0-9é.]{0,6}", 1..17)) {
        let answers: Vec<_> = answers.iter().map(String::as_str).collect();
        for (answer, spoiled) in answers.iter().zip(spoil(&answers)) {
            prop_assert_ne!(answer.trim(), spoiled.trim());
        }
    }

    #[test]
    fn faults_come_from_distinct_cases_of_the_sample(case_count in 2..10_000_i64) {
        let sources: Vec<_> = source_cases(case_count).collect();
        prop_assert!(sources.is_sorted_by(|one, next| one < next) && sources[0] >= 1 && sources[sources.len() - 1] <= case_count);
    }

    #[test]
    fn a_side_loses_only_in_both_orders_however_the_replies_arrive(
        winners in prop::array::uniform2(prop::option::of(prop::sample::select(Winner::ALL))),
        candidate_ends_first: bool,
        candidate_ruled_first: bool,
    ) {
        let slots = |candidate_first| {
            let arms = if candidate_first { [Arm::Candidate, Arm::Baseline] } else { Arm::BOTH };
            arms.map(|arm| Slot { ordinal: 1, arm })
        };
        let (mut docket, mut stored) = (Docket::new(JudgeMode::Pairwise), BTreeMap::new());
        for slot in slots(candidate_ends_first) {
            prop_assert!(!docket.has_calls_due());
            docket.add(cell_for_judge(slot, slot.arm.name(), Timestamp(0)));
        }
        prop_assert_eq!(docket.take_due().len(), 2);
        for slot in slots(candidate_ruled_first) {
            let verdict = winners[slot.arm.index()].map_or(MachineVerdict::unjudged(Reason::TimedOut), |winner| {
                let order = Some(OrderRuling { winner, first_is_longer: None });
                MachineVerdict { order, ..MachineVerdict::checked(winner != Winner::Second) }
            });
            stored.extend(docket.add_verdict(slot, verdict).into_iter().map(|cell| (cell.slot.arm, cell)));
        }
        let expected = match winners {
            [Some(Winner::First), Some(Winner::Second)] => [Some(true), Some(false)],
            [Some(Winner::Second), Some(Winner::First)] => [Some(false), Some(true)],
            [Some(_), Some(_)] => [Some(true); 2],
            _ => [None; 2],
        };
        prop_assert_eq!(Arm::BOTH.map(|arm| stored[&arm].passed()), expected);
        prop_assert!(docket.is_empty());
        let holds = |arm: Arm| pairwise::verdict_holds(&stored[&arm], Some(&stored[&arm.other()]));
        prop_assert!(expected[0].is_none() || Arm::BOTH.into_iter().all(holds));
    }
}
