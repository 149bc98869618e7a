use serde_json::json;
use switchproof_domain::{
    cases::sample::AnswerKey,
    grading::verdict::{MachineVerdict, VerdictOutcome},
    money::{NanoUsd, ledger::Charge},
    providers::call::Reason,
    results::{
        cost::{Cost, FigureReason, Reduction, Unpriced},
        evidence::{Evidence, GapReason},
        findings::{self, Overrides},
        outcome::Outcome,
        review::{Review, ReviewFilter},
    },
    runs::{
        cell::Cell,
        slot::{Arm, Slot},
        state::RunState,
    },
    timestamp::Timestamp,
};

use crate::support::{LABEL, answered, evidence, priced, rule, sample};

/// Twenty cases. Both arms pass 18; the candidate's seventh is ungraded, and the last has no price yet.
fn worked_example() -> Evidence {
    let mut cells = Vec::new();
    for (arm, failures, usual_price, first_price) in
        [(Arm::Baseline, [3, 7], 21_000, 34_000), (Arm::Candidate, [3, 3], 6_000, 18_000)]
    {
        for ordinal in 1..=20 {
            let charge = match ordinal {
                1 => priced(first_price),
                20 => Charge::Unknown(Reason::PricePending),
                _ => priced(usual_price),
            };
            let mut cell = answered(ordinal, arm, if failures.contains(&ordinal) { "other" } else { LABEL }, charge);
            if (arm, ordinal) == (Arm::Candidate, 7) {
                cell.verdict = Some(MachineVerdict::unknown(Reason::JudgeNoVerdict));
            }
            cell.verdict.as_mut().unwrap().charge = priced(2_100);
            cells.push(cell);
        }
    }
    let bar = json!({"min_pass_count": 18, "at_least_baseline_pass_count": true, "max_unknown_cases": 1});
    evidence(sample(20), rule(bar), cells)
}

fn review(ordinal: i64, arm: Arm, outcome: VerdictOutcome) -> Review {
    let (slot, reviewed_by) = (Slot { ordinal, arm }, "Ada".to_owned());
    Review {
        slot,
        revision: 2,
        outcome,
        attested: true,
        blind: false,
        audit: false,
        note_digest: None,
        reviewed_by,
        reviewed_at: Timestamp(1),
    }
}

#[test]
fn eighteen_of_twenty_with_one_ungraded_meets_the_bar_at_a_known_cost() {
    let evidence = worked_example();
    let assessment = evidence.assessment();
    assert_eq!(assessment.sentence, "Meets your bar on these examples");
    assert_eq!(
        (assessment.pass_count, assessment.baseline_pass_count, assessment.case_count, assessment.unknown_count),
        (18, 18, 20, 1)
    );
    assert_eq!(RunState::at_end(&evidence, false), RunState::Partial);
    assert_eq!(
        json!(evidence.gaps()[0]),
        json!({"ordinal": 7, "arm_ordinal": 2, "critical": false, "reason": "verdict_unknown", "detail": "judge_no_verdict"})
    );

    let cost = Cost::from_evidence(&evidence, Unpriced::default());
    assert_eq!(cost.sample_serving_cost_reduction.unwrap().phrase(), "69.4% less");
    let arm = |ordinal, nano| {
        json!({"arm_ordinal": ordinal, "priced_nano_usd": nano, "priced_cases": 19, "pending_cases": 1,
               "unpriced_reasons": ["price_pending"], "carried_cases": 0, "recorded_cases": 0})
    };
    let expected = json!({
        "per_arm": [arm(1, 412_000), arm(2, 126_000)],
        "judge_spend_nano_usd": 84_000,
        "total_run_spend_nano_usd": 622_000,
        "uncertain_calls": 0, "uncertain_nano_usd": 0, "settled_nano_usd": 0,
        "comparable_population": {"count": 19, "total_cases": 20},
        "sample_serving_cost_reduction": {"numerator_nano_usd": 286_000, "denominator_nano_usd": 412_000},
        "reduction_state": "available",
        "coverage": "partial",
        "coverage_reason": "unpriced_population",
    });
    assert_eq!(json!(cost), expected);
}

#[test]
fn a_review_moves_the_outcome_and_the_digest_but_not_the_machines_record() {
    let mut evidence = worked_example();
    let (digest, queue) = (evidence.digest(), evidence.queue(ReviewFilter::NeedsAttention));
    assert_eq!(queue.iter().map(|slot| slot.ordinal).collect::<Vec<_>>(), [3, 3, 7, 7]);

    evidence.append(review(7, Arm::Candidate, VerdictOutcome::Fail));
    evidence.append(review(1, Arm::Candidate, VerdictOutcome::Fail));
    evidence.append(review(2, Arm::Baseline, VerdictOutcome::Pass));
    assert_eq!(
        (evidence.assessment().outcome, evidence.machine_assessment().outcome),
        (Outcome::DoesNotMeetBar, Outcome::MeetsBar)
    );
    assert_ne!(evidence.digest(), digest);
    assert_eq!(Overrides::from_evidence(&evidence).total(), 2);
    assert_eq!(RunState::at_end(&evidence, false), RunState::Partial);
    assert_eq!(findings::case_map(&evidence)[0].ordinal, 1);
}

#[test]
fn a_failed_call_is_not_cheap() {
    let failed = |ordinal| {
        Cell::unanswered(Slot { ordinal, arm: Arm::Candidate }, Reason::ProviderError, priced(1), Timestamp(0))
    };
    let cells =
        vec![answered(1, Arm::Baseline, LABEL, priced(500)), answered(2, Arm::Baseline, LABEL, priced(500)), failed(1)];
    let evidence = evidence(sample(2), rule(json!({"min_pass_count": 1})), cells);
    let cost = Cost::from_evidence(&evidence, Unpriced::default());
    assert_eq!(
        (cost.reduction_reason, cost.total_run_spend_nano_usd),
        (Some(FigureReason::NoComparableCases), Some(NanoUsd(1001)))
    );
    assert_eq!(
        evidence.gaps().iter().map(|gap| gap.reason).collect::<Vec<_>>(),
        [GapReason::CellFailed, GapReason::CellMissing]
    );
}

#[test]
fn a_reduction_is_never_rounded_into_a_stronger_claim() {
    let phrase =
        |saved| Reduction { numerator_nano_usd: NanoUsd(saved), denominator_nano_usd: NanoUsd(1_000_000) }.phrase();
    let phrases = [1_000_000, 999_999, 1, 0, -2_500_000].map(phrase);
    assert_eq!(phrases, ["100.0% less", "over 99.9% less", "under 0.1% less", "the same", "250.0% more"]);
}

#[test]
fn spellings_of_one_label_are_one_group() {
    let mut sample = sample(4);
    for (case, label) in sample.0.iter_mut().zip([" Café ", "CAFÉ", "cafe\u{301}", "cafe"]) {
        case.key = AnswerKey::from_label(label);
    }
    let groups = findings::by_label(&evidence(sample, rule(json!({"min_pass_count": 1})), Vec::new()));
    let sizes: Vec<_> = groups.iter().map(|group| (group.name.as_str(), group.case_count)).collect();
    assert_eq!(sizes, [("Café", 3), ("cafe", 1)]);
}
