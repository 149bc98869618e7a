//! What people's verdicts may and may not do to an outcome.

use std::{collections::BTreeSet, sync::Arc};

use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    digest::Digest,
    grading::verdict::VerdictOutcome::{self, Fail, Pass},
    money::ledger::Charge,
    providers::call::Reason,
    refusal::Code,
    results::{
        asking_again::{Reading, Tally},
        decision,
        evidence::{Evidence, RunRecord},
        findings::Overrides,
        outcome::Outcome,
        review::Review,
        summary::RunSummary,
    },
    runs::{
        cell::Cell,
        plan::Plan,
        reuse::Reuse,
        slot::{Arm, Slot},
    },
    stored::format::Format,
    timestamp::Timestamp,
};

use crate::support::{LABEL, answered, plan, priced, rule, sample, seeded};

/// Takes one letter a case: `p` passed, `f` failed, and `?` got no answer.
fn run(format: Format, bar: serde_json::Value, baseline: &str, candidate: &str) -> Evidence {
    let cell = |arm, (ordinal, letter)| match letter {
        'p' => answered(ordinal, arm, LABEL, priced(1)),
        'f' => answered(ordinal, arm, "other", priced(1)),
        _ => Cell::unanswered(Slot { ordinal, arm }, Reason::ProviderError, Charge::None, Timestamp(0)),
    };
    let arms = Arm::BOTH.into_iter().zip([baseline, candidate]);
    let cells = arms.flat_map(|(arm, letters)| (1..).zip(letters.chars()).map(move |numbered| cell(arm, numbered)));
    let sample = sample(baseline.len() as i64);
    let plan = Plan { format, ..plan(&sample, rule(bar)) };
    Evidence::new(Arc::new(RunRecord::new(plan, sample, cells.collect(), BTreeSet::new())), Vec::new())
}

fn verdict(ordinal: i64, arm: Arm, outcome: VerdictOutcome) -> Review {
    Review {
        slot: Slot { ordinal, arm },
        revision: 2,
        outcome,
        attested: true,
        blind: false,
        audit: false,
        note_digest: None,
        reviewed_by: "A reviewer".to_owned(),
        reviewed_at: Timestamp(1),
    }
}

fn with_every_gap_failed(mut evidence: Evidence) -> Evidence {
    let gaps: Vec<_> = evidence.cells().filter(|cell| cell.output().is_none()).map(|cell| cell.slot).collect();
    for slot in gaps {
        evidence.append(verdict(slot.ordinal, slot.arm, Fail));
    }
    evidence
}

fn match_the_baseline() -> serde_json::Value {
    json!({"at_least_baseline_pass_count": true})
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn losing_answers_and_failing_them_never_supports_a_change_that_the_whole_run_would_not(
        cases in prop::collection::vec(("[pf]", "[pf]", prop::bool::weighted(0.2), prop::bool::weighted(0.1)), 2..14),
        format in prop::sample::select(Format::ALL.to_vec()),
        tolerated in 0..4_u32,
    ) {
        let bar = json!({"at_least_baseline_pass_count": true, "max_unknown_cases": tolerated});
        let [mut baseline, mut candidate, mut lossy_baseline, mut lossy_candidate] = [const { String::new() }; 4];
        for (of_baseline, of_candidate, baseline_is_lost, candidate_is_lost) in &cases {
            baseline.push_str(of_baseline);
            candidate.push_str(of_candidate);
            lossy_baseline.push_str(if *baseline_is_lost { "?" } else { of_baseline });
            lossy_candidate.push_str(if *candidate_is_lost { "?" } else { of_candidate });
        }
        let whole = run(format, bar.clone(), &baseline, &candidate);
        let lossy = with_every_gap_failed(run(format, bar, &lossy_baseline, &lossy_candidate));
        if whole.assessment().outcome != Outcome::MeetsBar {
            prop_assert!(decision::require_support_for_change(&lossy, false).is_err());
            prop_assert!(format == Format::V1 || lossy.assessment().outcome != Outcome::MeetsBar);
        }
    }
}

#[test]
fn a_fail_of_a_baseline_cell_with_no_answer_is_kept_and_does_not_count() {
    let evidence = with_every_gap_failed(run(Format::CURRENT, match_the_baseline(), "pp??", "pppf"));
    let assessment = evidence.assessment();
    assert_eq!((assessment.outcome, assessment.unknown_count), (Outcome::NotEnoughEvidence, 2));
    assert_eq!((evidence.current_reviews().count(), Overrides::from_evidence(&evidence).total()), (2, 0));
}

#[test]
fn a_run_of_the_first_format_keeps_its_figures_but_cannot_ship_or_gain_a_false_green() {
    let untouched = run(Format::V1, match_the_baseline(), "pp??", "pppf");
    let refused = untouched.require_sound_review(&verdict(3, Arm::Baseline, Fail)).unwrap_err();
    assert_eq!(refused.code, Code::ComparisonEvidenceIncomplete);

    let green = with_every_gap_failed(untouched);
    assert_eq!(green.assessment().outcome, Outcome::MeetsBar);
    assert!(green.rests_on_lost_answers() && RunSummary::from_evidence(&green).rests_on_lost_answers);
    let refused = decision::require_support_for_change(&green, false).unwrap_err();
    assert_eq!(refused.code, Code::ComparisonEvidenceIncomplete);

    let red = with_every_gap_failed(run(Format::V1, match_the_baseline(), "ppp?", "ppff"));
    assert!(red.require_sound_review(&verdict(3, Arm::Candidate, Pass)).is_err());
    assert!(red.require_sound_review(&verdict(1, Arm::Candidate, Fail)).is_ok());
}

#[test]
fn only_the_candidate_carries_a_fail_that_has_no_answer() {
    for format in Format::ALL {
        let earlier = with_every_gap_failed(run(format, match_the_baseline(), "?p", "?p"));
        let reuse = Reuse::new("crun_000000000001".parse().unwrap(), &earlier);
        let case = earlier.sample().case(1).unwrap();
        let carries =
            |plan: &Plan| Arm::BOTH.map(|arm| reuse.carry(plan, Slot { ordinal: 1, arm }, case, Timestamp(1), false));
        assert_eq!(carries(earlier.plan()).map(|carried| carried.is_some()), [false, true]);

        let mut swapped = earlier.plan().clone();
        swapped.arms.reverse();
        assert_eq!(carries(&swapped).map(|carried| carried.is_some()), [false, false]);
    }
}

#[test]
fn a_baseline_that_lost_an_audit_to_one_candidate_has_not_lost_to_the_next() {
    let mut earlier = run(Format::CURRENT, match_the_baseline(), "pp", "pp");
    earlier.append(Review { blind: true, audit: true, ..verdict(1, Arm::Baseline, Fail) });
    let reuse = Reuse::new("crun_000000000001".parse().unwrap(), &earlier);
    let (slot, case) = (Slot { ordinal: 1, arm: Arm::Baseline }, earlier.sample().case(1).unwrap());
    let reviews_carried = |plan: &Plan| reuse.carry(plan, slot, case, Timestamp(1), false).unwrap().1.len();

    let mut another = earlier.plan().clone();
    another.arms[1].effective_digest = Digest::of("another candidate");
    assert_eq!((reviews_carried(earlier.plan()), reviews_carried(&another)), (1, 0));
}

#[test]
fn asking_again_calls_only_a_wide_gap_a_regression() {
    let tally = |(passed, failed)| Tally { passed, failed, ungraded: 5 - (passed + failed).min(5) };
    for (baseline, candidate, reading) in [
        ((5, 0), (0, 5), Reading::Regression),
        ((5, 0), (2, 3), Reading::Regression),
        ((4, 1), (1, 4), Reading::Regression),
        ((10, 0), (6, 4), Reading::Regression),
        ((5, 0), (3, 2), Reading::Unclear),
        ((5, 0), (0, 2), Reading::Unclear),
        ((5, 0), (4, 1), Reading::Noise),
        ((3, 2), (2, 3), Reading::Noise),
        ((5, 0), (5, 0), Reading::Noise),
        ((1, 4), (5, 0), Reading::Improvement),
        ((0, 5), (0, 5), Reading::BothFail),
    ] {
        assert_eq!(Reading::new(tally(baseline), tally(candidate)), reading, "{baseline:?} {candidate:?}");
    }
}
