use std::{collections::BTreeSet, sync::Arc};

use proptest::prelude::*;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use switchproof_domain::{
    cases::sample::Sample,
    results::{
        betting::BettingTest,
        cost::{Cost, Unpriced},
        evidence::{Evidence, RunRecord},
        findings::case_map,
        outcome::{self, Assessment, GradedCase, Outcome},
        review::ReviewFilter,
        stopping::{StopReason, assess},
        summary::RunSummary,
    },
    runs::{cell::Cell, plan::Plan, slot::Arm, state::RunState, stop_early::StopEarly, watch::Watch},
};

use crate::support::{LABEL, answered, plan, priced, rule, sample, seeded};

const TEST: BettingTest = BettingTest { margin: 0.05, error_rate: 0.025 };

fn stopping_plan(sample: &Sample, bar: Value, terms: StopEarly) -> Plan {
    Plan { stop_early: Some(terms), ..plan(sample, rule(bar)) }
}

fn evidence_of(plan: &Plan, sample: &Sample, cells: Vec<Cell>) -> Evidence {
    Evidence::new(Arc::new(RunRecord::new(plan.clone(), sample.clone(), cells, BTreeSet::new())), Vec::new())
}

/// Carries a run out as a node would, and returns its cells as they arrived. A wrong answer arrives only once nothing
/// else is left to wait for.
fn carry_out(plan: &Plan, sample: &Sample, mut passes: impl FnMut(i64, Arm) -> bool) -> Vec<Cell> {
    let mut evidence = evidence_of(plan, sample, Vec::new());
    let mut watch = Watch::new(&evidence);
    let (mut arrived, mut late) = (Vec::new(), Vec::new());
    loop {
        let slots = watch.release(&evidence).into_iter().flat_map(|ordinal| Arm::BOTH.map(|arm| (ordinal, arm)));
        let cells = slots
            .map(|(ordinal, arm)| answered(ordinal, arm, if passes(ordinal, arm) { LABEL } else { "no" }, priced(10)));
        let (mut arriving, wrong): (Vec<_>, Vec<_>) = cells.partition(|cell| cell.passed() == Some(true));
        late.extend(wrong);
        if arriving.is_empty() {
            arriving = std::mem::take(&mut late);
        }
        if arriving.is_empty() {
            return arrived;
        }
        arriving.iter().for_each(|cell| evidence.insert(cell.clone()));
        arrived.extend(arriving);
    }
}

fn run(sample: &Sample, bar: Value, passes: impl FnMut(i64, Arm) -> bool) -> Evidence {
    let plan = stopping_plan(sample, bar, StopEarly::default());
    evidence_of(&plan, sample, carry_out(&plan, sample, passes))
}

fn ending(evidence: &Evidence) -> (Outcome, Option<StopReason>) {
    (evidence.assessment().outcome, evidence.stopping().unwrap().reason)
}

#[test]
fn a_shortlist_at_the_margin_with_late_wrong_answers_picks_a_winner_at_most_5_percent_of_the_time() {
    const SHORTLISTS: usize = 200;
    let (sample, terms) = (sample(100), StopEarly { chosen_among: 3, ..StopEarly::default() });
    let plan = Plan { concurrency: 64, ..stopping_plan(&sample, json!({"max_drop_points": 20}), terms) };
    let mut rng = ChaCha8Rng::seed_from_u64(2027);
    let (mut winners, mut winners_as_they_arrive) = (0, 0);
    for _ in 0..SHORTLISTS {
        let mut candidate = || carry_out(&plan, &sample, |_, arm| arm == Arm::Baseline || rng.random_bool(0.8));
        let runs = [candidate(), candidate(), candidate()];
        let wins_as_it_arrives = |cells: &Vec<Cell>| {
            let answers = cells.iter().filter(|cell| cell.slot.arm == Arm::Candidate);
            let differences: Vec<_> =
                answers.map(|cell| if cell.passed() == Some(true) { 0.0 } else { -1.0 }).collect();
            terms.test(20.0).read(&differences).met_after.is_some()
        };
        winners_as_they_arrive += usize::from(runs.iter().any(wins_as_it_arrives));
        let wins = |cells| evidence_of(&plan, &sample, cells).stopping().unwrap().reason == Some(StopReason::Met);
        winners += usize::from(runs.into_iter().any(wins));
    }
    assert!(winners * 20 <= SHORTLISTS, "{winners}");
    assert!(winners_as_they_arrive > winners, "{winners_as_they_arrive}");
}

#[test]
fn the_test_keeps_its_error_rate_and_accepts_an_equal_candidate() {
    let mut rng = ChaCha8Rng::seed_from_u64(2027);
    let mut accepted = |runs: usize, cases: usize, loses: f64, gains: f64| {
        let mut difference = || match rng.random::<f64>() {
            draw if draw < loses => -1.0,
            draw => f64::from(draw < loses + gains),
        };
        let mut differences = || (0..cases).map(|_| difference()).collect::<Vec<_>>();
        (0..runs).filter(|_| TEST.read(&differences()).met_after.is_some()).count()
    };
    let at_the_margin = accepted(400, 1000, 0.1, 0.05);
    assert!(at_the_margin <= 10, "{at_the_margin}");
    let equal = accepted(100, 3000, 0.15, 0.15);
    assert!(equal >= 93, "{equal}");
}

#[test]
fn the_order_never_changes_and_added_cases_leave_the_others_in_theirs() {
    let terms = StopEarly::default();
    assert_eq!(terms.drawn_order(8), [7, 4, 1, 8, 5, 6, 3, 2]);
    let mut grown = terms.drawn_order(500);
    grown.retain(|ordinal| *ordinal <= 300);
    assert_eq!(grown, terms.drawn_order(300));
}

#[test]
fn cases_that_were_not_needed_are_in_no_count() {
    let evidence = run(&sample(600), json!({"max_drop_points": 5}), |_, _| true);
    let (assessment, cases) = (evidence.assessment(), evidence.cases_run() as i64);
    let stopping = assessment.stopping.unwrap();
    assert_eq!(ending(&evidence), (Outcome::MeetsBar, Some(StopReason::Met)));
    assert_eq!(stopping.settled_after, Some(TEST.fewest_ties_to_meet()));
    assert!(cases < TEST.fewest_ties_to_meet() + 12, "{cases}");
    assert_eq!((assessment.case_count, assessment.unknown_count, stopping.cases_not_run), (cases, 0, 600 - cases));
    assert!(assessment.open_drop_points <= 5.0);
    assert_eq!(RunState::at_end(&evidence, false), RunState::Complete);
    assert!(evidence.gaps().is_empty() && evidence.queue(ReviewFilter::NeedsAttention).is_empty());
    assert_eq!(case_map(&evidence).len() as i64, cases);
    assert_eq!(Cost::from_evidence(&evidence, Unpriced::default()).coverage_reason, None);
}

#[test]
fn a_run_with_no_case_finished_has_figures_that_can_be_stored() {
    let sample = sample(10);
    let plan = stopping_plan(&sample, json!({"max_drop_points": 5}), StopEarly::default());
    let summary = RunSummary::from_evidence(&evidence_of(&plan, &sample, Vec::new()));
    assert_eq!((summary.outcome, summary.candidate.pass_rate_interval_95), (Outcome::NotEnoughEvidence, [0.0, 1.0]));
}

#[test]
fn a_clear_loser_is_dropped_and_a_close_call_is_given_up() {
    let loses_every = |nth: i64| move |ordinal: i64, arm| arm == Arm::Baseline || ordinal % nth != 0;
    let loser = run(&sample(600), json!({"max_drop_points": 5}), loses_every(2));
    assert_eq!(ending(&loser), (Outcome::DoesNotMeetBar, Some(StopReason::Missed)));
    assert!(loser.cases_run() < 60 && loser.assessment().paired.interval_95.unwrap()[1] <= -0.05);

    let close = run(&sample(600), json!({"max_drop_points": 5}), loses_every(20));
    assert_eq!(ending(&close), (Outcome::NotEnoughEvidence, Some(StopReason::TooClose)));
}

#[test]
fn critical_cases_are_all_run_and_do_not_sway_the_test() {
    let mut sample = sample(600);
    let last_drawn = StopEarly::default().drawn_order(600).split_off(500);
    last_drawn.iter().for_each(|ordinal| sample.0[*ordinal as usize - 1].critical = true);

    let gains_on_them = run(&sample, json!({"max_drop_points": 5}), |ordinal, arm| {
        arm == Arm::Candidate || !last_drawn.contains(&ordinal)
    });
    let assessment = gains_on_them.assessment();
    assert_eq!((assessment.paired.counts.candidate_only, assessment.paired.difference), (100, Some(0.0)));
    assert_eq!(assessment.stopping.unwrap().settled_after, Some(TEST.fewest_ties_to_meet()));

    let fails_the_last = run(&sample, json!({"max_drop_points": 5}), |ordinal, _| ordinal != last_drawn[99]);
    assert_eq!(ending(&fails_the_last), (Outcome::DoesNotMeetBar, Some(StopReason::Missed)));
}

#[test]
fn it_goes_on_until_every_other_clause_is_settled() {
    let mut sample = sample(400);
    sample.0.iter_mut().step_by(4).for_each(|case| case.tags = vec!["refunds".into()]);
    let cases_to_meet = |bar| {
        let evidence = run(&sample, bar, |_, _| true);
        assert_eq!(ending(&evidence), (Outcome::MeetsBar, Some(StopReason::Met)));
        evidence.cases_run()
    };
    assert!(cases_to_meet(json!({"max_drop_points": 20})) < 50);
    assert!(cases_to_meet(json!({"max_drop_points": 20, "min_pass_count": 300})) >= 300);
    assert!(cases_to_meet(json!({"max_drop_points": 20, "max_p95_ms": 1000})) >= 380);
    assert!(cases_to_meet(json!({"max_drop_points": 20, "tags": [{"tag": "refunds", "min_pass_percent": 90}]})) > 300);
    assert!(cases_to_meet(json!({"max_drop_points": 20, "tags": [{"tag": "refunds", "max_drop_points": 10}]})) > 150);
}

#[test]
fn a_pilot_ends_after_its_cases() {
    let (sample, terms) = (sample(300), StopEarly { pause_after: Some(20), ..StopEarly::default() });
    let plan = stopping_plan(&sample, json!({"max_drop_points": 5}), terms);
    let pilot = evidence_of(&plan, &sample, carry_out(&plan, &sample, |_, _| true));
    assert_eq!((pilot.stored_cells().count(), ending(&pilot).1), (40, Some(StopReason::Paused)));
}

fn watched(bar: Value, cases: &[GradedCase]) -> Assessment {
    assess(&rule(bar), Some(StopEarly::default()), cases)
}

#[test]
fn the_fixed_samples_interval_is_no_second_chance() {
    let ties = vec![GradedCase { baseline: Some(true), candidate: Some(true), ..GradedCase::default() }; 100];
    assert_eq!(outcome::assess(&rule(json!({"max_drop_points": 5})), &ties).outcome, Outcome::MeetsBar);
    let assessment = watched(json!({"max_drop_points": 5}), &ties);
    assert_eq!(assessment.outcome, Outcome::NotEnoughEvidence);
    assert_eq!(assessment.stopping.unwrap().reason, Some(StopReason::OutOfCases));
    assert!(assessment.paired.interval_95.unwrap()[0] < -0.05 && assessment.open_drop_points > 5.0);
}

#[test]
fn it_waits_for_a_gap_that_the_bar_does_not_allow() {
    let mut cases = vec![GradedCase { baseline: Some(true), candidate: Some(true), ..GradedCase::default() }; 100];
    cases[0].candidate = None;
    let reason = |bar| watched(bar, &cases).stopping.unwrap().reason;
    assert_eq!(reason(json!({"max_drop_points": 20})), Some(StopReason::Ungraded));
    assert_eq!(reason(json!({"max_drop_points": 20, "max_unknown_cases": 1})), Some(StopReason::Met));
}

fn any_cases() -> impl Strategy<Value = Vec<GradedCase>> {
    let verdict = |passes| prop::option::weighted(0.97, prop::bool::weighted(passes));
    let case = |(baseline, candidate)| GradedCase { baseline, candidate, ..GradedCase::default() };
    (0.3..1.0).prop_flat_map(move |passes| prop::collection::vec((verdict(0.8), verdict(passes)).prop_map(case), 2..80))
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn losing_a_verdict_never_settles_an_outcome_or_turns_it(cases in any_cases(), lost: prop::sample::Index, on_baseline: bool) {
        let bar = json!({"max_drop_points": 20, "max_unknown_cases": 80});
        let mut poorer = cases.clone();
        let case = lost.get_mut(&mut poorer);
        *(if on_baseline { &mut case.baseline } else { &mut case.candidate }) = None;
        let (before, after) = (watched(bar.clone(), &cases), watched(bar, &poorer));
        prop_assert!(after.outcome == Outcome::NotEnoughEvidence || after.outcome == before.outcome);
        prop_assert!(after.outcome != Outcome::MeetsBar || after.open_drop_points <= 20.0);
    }

    #[test]
    fn the_interval_says_what_the_test_says(differences in prop::collection::vec(-1..=1_i8, 0..80), margin in 0.01..0.6) {
        let differences: Vec<_> = differences.into_iter().map(f64::from).collect();
        let test = BettingTest { margin, ..TEST };
        let (reading, [low, high]) = (test.read(&differences), test.interval(&differences));
        prop_assert!(-1.0 <= low && low <= high && high <= 1.0);
        prop_assert_eq!(reading.missed_after.is_some(), high <= -margin);
        prop_assert!(reading.missed_after.is_some() || reading.met_after.is_some() == (low >= -margin));
    }
}
