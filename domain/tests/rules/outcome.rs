use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    results::outcome::{GradedCase, Outcome, assess},
    runs::rule::Rule,
};

use crate::support::{rule, seeded};

/// One letter a case and arm: `p` passed, `f` failed, `?` ungraded. An upper-case baseline letter marks a critical case.
fn cases(baseline: &str, candidate: &str) -> Vec<GradedCase> {
    let passed = |letter: char| (letter != '?').then_some(letter.eq_ignore_ascii_case(&'p'));
    let case = |(baseline, candidate): (char, char)| GradedCase {
        critical: baseline.is_uppercase(),
        baseline: passed(baseline),
        candidate: passed(candidate),
    };
    baseline.chars().zip(candidate.chars()).map(case).collect()
}

#[test]
fn the_first_line_that_applies_decides() {
    use Outcome::{DoesNotMeetBar, MeetsBar, NotEnoughEvidence};
    for (fields, baseline, candidate, expected) in [
        (json!({"min_pass_count": 3}), "pppp", "pppf", MeetsBar),
        (json!({"min_pass_count": 4}), "pppp", "pppf", DoesNotMeetBar),
        (json!({"min_pass_count": 4}), "pppp", "ppp?", NotEnoughEvidence),
        (json!({"min_pass_count": 4}), "pppp", "ppf?", DoesNotMeetBar),
        (json!({"min_pass_count": 3}), "pppp", "ppp?", NotEnoughEvidence),
        (json!({"min_pass_count": 3, "max_unknown_cases": 1}), "pppp", "ppp?", MeetsBar),
        (json!({"min_pass_count": 3, "max_unknown_cases": 1}), "pppP", "ppp?", NotEnoughEvidence),
        (json!({"min_pass_count": 3}), "pppP", "pppf", DoesNotMeetBar),
        (json!({"min_pass_count": 3}), "pppF", "pppp", MeetsBar),
        (json!({"min_pass_count": 3, "no_failure_on_critical_cases": false}), "pppP", "pppf", MeetsBar),
        (json!({"at_least_baseline_pass_count": true}), "ffff", "ffff", DoesNotMeetBar),
        (json!({"at_least_baseline_pass_count": true, "max_unknown_cases": 4}), "ppp?", "pppf", NotEnoughEvidence),
        (json!({"at_least_baseline_pass_count": true, "max_unknown_cases": 4}), "ppp?", "pppp", MeetsBar),
    ] {
        assert_eq!(
            assess(&rule(fields.clone()), &cases(baseline, candidate)).outcome,
            expected,
            "{fields} {baseline} {candidate}"
        );
    }
}

#[test]
fn ungraded_cases_stay_in_the_denominator() {
    let assessment = assess(&rule(json!({"min_pass_count": 6})), &cases("pppppppp??", "pppppp????"));
    assert_eq!((assessment.pass_count, assessment.case_count, assessment.unknown_count), (6, 10, 4));
}

#[test]
fn perfect_agreement_meets_five_points_from_73_cases() {
    let outcome =
        |count| assess(&rule(json!({"max_drop_points": 5})), &cases(&"p".repeat(count), &"p".repeat(count))).outcome;
    assert_eq!([outcome(72), outcome(73)], [Outcome::NotEnoughEvidence, Outcome::MeetsBar]);
}

#[test]
fn a_rule_must_ask_for_something_within_reach() {
    for fields in
        [json!({}), json!({"min_pass_count": 0}), json!({"min_pass_count": 21}), json!({"max_drop_points": 0})]
    {
        assert!(rule(fields.clone()).validate(ComparisonKind::Labeled, 20).is_err(), "{fields}");
    }
    assert_eq!(
        rule(json!({"min_pass_count": 16, "max_drop_points": 2.5})).sentence(20),
        "The candidate must pass at least 16 of 20 cases, rule out a drop of 2.5 points and fail no critical case, \
         with every case graded."
    );
}

fn any_rule() -> impl Strategy<Value = Rule> {
    let margin = prop::option::of(5.0..70.0_f64);
    (prop::option::of(0..12_u32), any::<bool>(), any::<bool>(), 0..8_u32, margin).prop_map(|parts| Rule {
        kind: ComparisonKind::Labeled,
        min_pass_count: parts.0,
        at_least_baseline_pass_count: parts.1,
        no_failure_on_critical_cases: parts.2,
        max_unknown_cases: parts.3,
        max_drop_points: parts.4,
    })
}

fn any_cases() -> impl Strategy<Value = Vec<GradedCase>> {
    let verdict = |passes| prop::option::weighted(0.93, prop::bool::weighted(passes));
    let case = (prop::bool::weighted(0.1), verdict(0.7), verdict(0.85));
    prop::collection::vec(
        case.prop_map(|(critical, baseline, candidate)| GradedCase { critical, baseline, candidate }),
        2..30,
    )
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn losing_evidence_never_helps_the_candidate(rule in any_rule(), cases in any_cases(), at: prop::sample::Index, arm: bool) {
        let mut less = cases.clone();
        let case = at.get_mut(&mut less);
        *if arm { &mut case.candidate } else { &mut case.baseline } = None;
        if assess(&rule, &less).outcome == Outcome::MeetsBar {
            prop_assert_eq!(assess(&rule, &cases).outcome, Outcome::MeetsBar);
        }
    }

    #[test]
    fn a_settled_outcome_holds_however_the_gaps_are_filled(rule in any_rule(), cases in any_cases(), fills: [bool; 60]) {
        let fill = |(case, fills): (&GradedCase, &[bool])| GradedCase {
            baseline: case.baseline.or(Some(fills[0])),
            candidate: case.candidate.or(Some(fills[1])),
            ..*case
        };
        let filled: Vec<_> = cases.iter().zip(fills.chunks(2)).map(fill).collect();
        let outcome = assess(&rule, &cases).outcome;
        if outcome != Outcome::NotEnoughEvidence {
            prop_assert_eq!(assess(&rule, &filled).outcome, outcome);
        }
    }

    #[test]
    fn a_met_margin_agrees_with_the_interval_that_is_shown(rule in any_rule(), cases in any_cases()) {
        let assessment = assess(&rule, &cases);
        if let (Outcome::MeetsBar, Some(points), Some([low, _])) = (assessment.outcome, rule.max_drop_points, assessment.paired.interval_95) {
            prop_assert!(low > -points / 100.0);
        }
    }
}
