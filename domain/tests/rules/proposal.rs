use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use switchproof_domain::{
    cases::sample::ComparisonKind::Labeled,
    results::outcome::{GradedCase, Outcome, assess},
    runs::rule::{PROPOSED_SAMPLE_SIZE, Rule},
};

use crate::support::rule;

#[test]
fn the_proposal_counts_passes_below_100_cases_and_is_a_margin_from_there() {
    assert_eq!(Rule::proposed(Labeled, 99), rule(json!({"min_pass_count": 80, "at_least_baseline_pass_count": true})));
    assert_eq!(Rule::proposed(Labeled, 100), rule(json!({"max_drop_points": 5, "max_unknown_cases": 2})));
    assert_eq!(
        Rule::proposed(Labeled, 1500).sentence(1500),
        "The candidate must prove less than 5 points worse and fail no critical case, with at most 30 cases ungraded."
    );
}

#[test]
fn a_resized_bar_stays_the_proposal_or_keeps_its_shares() {
    let fast = |cases| Rule { max_p95_ms: Some(800), ..Rule::proposed(Labeled, cases) };
    assert_eq!(fast(50).resized(50, 1500), fast(1500));
    let own = rule(json!({"min_pass_count": 19, "max_unknown_cases": 1}));
    assert_eq!(own.resized(20, 50), rule(json!({"min_pass_count": 48, "max_unknown_cases": 2})));
}

/// Returns how many of 1,000 made-up runs meet the proposed bar. In each case only the baseline passes with the chance
/// `loses`, only the candidate with the chance `gains`, and otherwise both do.
fn accepted_per_thousand(loses: f64, gains: f64) -> usize {
    let mut rng = ChaCha8Rng::seed_from_u64(2027);
    let rule = Rule::proposed(Labeled, PROPOSED_SAMPLE_SIZE);
    let mut case = || {
        let draw: f64 = rng.random();
        GradedCase { baseline: Some(draw < 1.0 - gains), candidate: Some(draw >= loses), ..GradedCase::default() }
    };
    let mut run = || (0..PROPOSED_SAMPLE_SIZE).map(|_| case()).collect::<Vec<_>>();
    (0..1000).filter(|_| assess(&rule, &run()).outcome == Outcome::MeetsBar).count()
}

#[test]
fn the_proposal_accepts_an_equal_candidate_and_not_one_that_is_5_points_worse() {
    let equal = accepted_per_thousand(0.15, 0.15);
    assert!(equal >= 900, "{equal}");
    // The interval allows 25 in 1,000, and so few runs stray by up to 15 from that.
    let worse = accepted_per_thousand(0.175, 0.125);
    assert!(worse <= 40, "{worse}");
}
