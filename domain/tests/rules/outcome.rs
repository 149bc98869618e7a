use proptest::prelude::*;
use serde_json::json;
use switchproof_domain::{
    cases::sample::ComparisonKind,
    results::outcome::{GradedCase, Outcome, assess},
    runs::rule::{Rule, TagRule},
};

use crate::support::{rule, seeded};

const TAG: &str = "refunds";

/// One letter a case and arm: `p` passed, `f` failed, `?` ungraded. An upper-case baseline letter marks a critical case.
fn cases(baseline: &str, candidate: &str) -> Vec<GradedCase> {
    let passed = |letter: char| (letter != '?').then_some(letter.eq_ignore_ascii_case(&'p'));
    let case = |(baseline, candidate): (char, char)| GradedCase {
        critical: baseline.is_uppercase(),
        baseline: passed(baseline),
        candidate: passed(candidate),
        ..GradedCase::default()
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
        "The candidate must pass at least 16 of 20 cases, prove less than 2.5 points worse and fail no critical case, \
         with every case graded."
    );
}

#[test]
fn a_latency_limit_tries_unanswered_cases_both_ways() {
    let rule = rule(json!({"min_pass_count": 1, "max_unknown_cases": 20, "max_p95_ms": 800}));
    let outcome = |last_two: [Option<i64>; 2]| {
        let mut cases = cases(&"p".repeat(20), &"p".repeat(20));
        for (case, latency) in cases.iter_mut().zip(last_two.into_iter().chain([Some(800); 18])) {
            case.candidate_latency_ms = latency;
        }
        assess(&rule, &cases).outcome
    };
    assert_eq!(outcome([Some(801), Some(800)]), Outcome::MeetsBar);
    assert_eq!(outcome([None, Some(800)]), Outcome::MeetsBar);
    assert_eq!(outcome([None, Some(801)]), Outcome::NotEnoughEvidence);
    assert_eq!(outcome([Some(801), Some(801)]), Outcome::DoesNotMeetBar);
}

#[test]
fn a_tag_is_held_to_its_own_floor_and_margin() {
    let outcome = |demand: serde_json::Value, tagged: &str| {
        let mut all = cases(&"p".repeat(tagged.len()), tagged);
        all.iter_mut().for_each(|case| case.tags.push(TAG.into()));
        all.extend(cases(&"p".repeat(900), &"p".repeat(900)));
        assess(&rule(json!({"max_drop_points": 5, "max_unknown_cases": 9, "tags": [demand]})), &all).outcome
    };
    let (floor, margin) = (json!({"tag": TAG, "min_pass_percent": 75}), json!({"tag": TAG, "max_drop_points": 10}));
    assert_eq!(outcome(floor.clone(), "pppf"), Outcome::MeetsBar);
    assert_eq!(outcome(floor.clone(), "ppf?"), Outcome::NotEnoughEvidence);
    assert_eq!(outcome(floor.clone(), "ppff"), Outcome::DoesNotMeetBar);
    assert_eq!(outcome(floor, ""), Outcome::NotEnoughEvidence);
    assert_eq!(outcome(margin.clone(), &"p".repeat(40)), Outcome::MeetsBar);
    assert_eq!(outcome(margin.clone(), "pppp"), Outcome::NotEnoughEvidence);
    assert_eq!(outcome(margin, "ffffffpppp"), Outcome::DoesNotMeetBar);
}

#[test]
fn a_further_clause_must_make_sense() {
    let floor = json!({"tag": TAG, "min_pass_percent": 90});
    for (field, value) in [
        ("max_p95_ms", json!(0)),
        ("tags", json!([{"tag": TAG}])),
        ("tags", json!([{"tag": " ", "min_pass_percent": 90}])),
        ("tags", json!([{"tag": TAG, "min_pass_percent": 101}])),
        ("tags", json!([{"tag": TAG, "max_drop_points": 0}])),
        ("tags", json!([floor, floor])),
    ] {
        let refusal =
            rule(json!({"min_pass_count": 1, field: value})).validate(ComparisonKind::Labeled, 20).unwrap_err();
        assert_eq!(refusal.field.as_deref(), Some(field), "{value}");
    }
}

fn any_rule() -> impl Strategy<Value = Rule> {
    let margin = || prop::option::of(5.0..70.0_f64);
    let tag = (prop::option::of(1..=100_u32), margin()).prop_map(|(min_pass_percent, max_drop_points)| TagRule {
        tag: TAG.into(),
        min_pass_percent,
        max_drop_points,
    });
    let counts = (prop::option::of(0..12_u32), any::<bool>(), any::<bool>(), 0..8_u32);
    let further = (margin(), prop::option::weighted(0.3, 90..110_u32), prop::option::weighted(0.3, tag));
    (counts, further).prop_map(|(counts, (max_drop_points, max_p95_ms, tag))| Rule {
        kind: ComparisonKind::Labeled,
        min_pass_count: counts.0,
        at_least_baseline_pass_count: counts.1,
        no_failure_on_critical_cases: counts.2,
        max_unknown_cases: counts.3,
        max_drop_points,
        max_p95_ms,
        tags: tag.into_iter().collect(),
        ..Rule::proposed(ComparisonKind::Labeled, 0)
    })
}

fn any_cases() -> impl Strategy<Value = Vec<GradedCase>> {
    let verdict = |passes| prop::option::weighted(0.93, prop::bool::weighted(passes));
    let parts = (prop::bool::weighted(0.1), verdict(0.7), verdict(0.85), 0..100_i64, any::<bool>());
    let case = parts.prop_map(|(critical, baseline, candidate, latency, tagged)| GradedCase {
        critical,
        baseline,
        candidate,
        candidate_latency_ms: candidate.map(|_| latency),
        tags: if tagged { vec![TAG.into()] } else { Vec::new() },
        not_run: false,
    });
    prop::collection::vec(case, 2..30)
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn losing_evidence_never_helps_the_candidate(rule in any_rule(), cases in any_cases(), at: prop::sample::Index, arm: bool) {
        let mut less = cases.clone();
        let case = at.get_mut(&mut less);
        if arm {
            case.candidate = None;
            case.candidate_latency_ms = None;
        } else {
            case.baseline = None;
        }
        prop_assert!(assess(&rule, &less).open_drop_points >= assess(&rule, &cases).open_drop_points);
        if assess(&rule, &less).outcome == Outcome::MeetsBar {
            prop_assert_eq!(assess(&rule, &cases).outcome, Outcome::MeetsBar);
        }
    }

    #[test]
    fn a_settled_outcome_holds_however_the_gaps_are_filled(rule in any_rule(), cases in any_cases(), fills: [bool; 60]) {
        let fill = |(case, fills): (&GradedCase, &[bool])| GradedCase {
            baseline: case.baseline.or(Some(fills[0])),
            candidate: case.candidate.or(Some(fills[1])),
            ..case.clone()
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
