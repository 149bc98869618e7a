//! A rollout's guards, on seeded traffic.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use switchproof_domain::{
    money::MicroUsd,
    providers::chat::{ChatRequest, Finish},
    releases::rollouts::{
        Side,
        conversation::{Conversation, Ticket},
        guard::Guard,
        pace::Pace,
        quality::LiveQuality,
        terms::{GuardLimits, Stage, Terms},
        watch::{Observation, Score, Watch},
    },
    timestamp::Timestamp,
    traffic::RequestEnding,
};

/// Says how often a release does each bad thing, and how long it usually takes.
#[derive(Clone, Copy)]
struct Habits {
    errors: f64,
    faults: f64,
    millis: f64,
}

const USUAL: Habits = Habits { errors: 0.01, faults: 0.05, millis: 800.0 };

fn terms(guards: GuardLimits, quality_points: f64) -> Terms {
    let quality = LiveQuality {
        judge_id: None,
        ceiling_micro_usd: MicroUsd(1),
        monthly_ceiling_micro_usd: None,
        sample_percent: 10,
        max_points: Some(quality_points),
    };
    Terms { stages: Stage::PROPOSED.into(), guards, live_quality: Some(quality) }
}

fn request(watch: &mut Watch, terms: &Terms, rng: &mut ChaCha8Rng, side: Side, habits: Habits, is_alone: bool) {
    let is_served = !rng.random_bool(habits.errors);
    let seen = Observation {
        side,
        stage: 1,
        route: String::new(),
        request_id: String::new(),
        at: Timestamp(0),
        ending: if is_served { RequestEnding::Served } else { RequestEnding::FellBack },
        code: None,
        latency_ms: (habits.millis * (0.5 - 0.5 * rng.random::<f64>().ln())) as i64,
        finish: is_served.then(|| if rng.random_bool(habits.faults) { Finish::CutOff } else { Finish::Complete }),
        is_blank: false,
        passed_checks: is_served.then(|| !rng.random_bool(habits.faults)),
    };
    watch.observe(terms, &seen, is_alone);
}

/// Returns after how many of the new release's requests a guard tripped.
fn requests_until_tripped(
    watch: &mut Watch,
    rng: &mut ChaCha8Rng,
    new: Habits,
    is_alone: bool,
    most: usize,
) -> Option<usize> {
    let terms = terms(GuardLimits::default(), 5.0);
    (1..=most).find(|_| {
        request(watch, &terms, rng, Side::Previous, USUAL, is_alone);
        request(watch, &terms, rng, Side::New, new, is_alone);
        watch.tripped.is_some()
    })
}

#[test]
fn an_equal_release_is_rolled_back_at_most_once_in_twenty_even_with_no_room_in_any_limit() {
    const ROLLOUTS: u64 = 100;
    let none = GuardLimits {
        errors_points: 0.0,
        p95_increase_percent: 0,
        checks_points: 0.0,
        refusals_points: 0.0,
        feedback_points: 0.0,
    };
    let (terms, habits) = (terms(none, 0.0), Habits { errors: 0.2, faults: 0.3, ..USUAL });
    let is_rolled_back = |seed: &u64| {
        let (mut watch, rng) = (Watch::default(), &mut ChaCha8Rng::seed_from_u64(*seed));
        for stage in Stage::PROPOSED {
            let is_alone = stage.percent == 100;
            for index in 0..stage.min_requests {
                for side in [Side::Previous, Side::New].into_iter().skip(is_alone.into()) {
                    request(&mut watch, &terms, rng, side, habits, is_alone);
                    let score =
                        Score { request_id: String::new(), percent: rng.random_range(0..=100), at: Timestamp(0) };
                    watch.add_score(&terms, side, &score, is_alone);
                }
                if index % 4 == 0 {
                    watch.add_compared(&terms, rng.random_bool(0.2), rng.random_bool(0.2));
                }
            }
        }
        watch.tripped.is_some()
    };
    let rolled_back = (0..ROLLOUTS).filter(is_rolled_back).count() as u64;
    println!("{rolled_back} of {ROLLOUTS} equal releases were rolled back");
    assert!(rolled_back * 20 <= ROLLOUTS);
    assert!(Guard::ALL.iter().map(|guard| guard.error_rate()).sum::<f64>() < 0.0451);
}

#[test]
fn a_fifth_of_calls_failing_trips_within_two_hundred() {
    let tripped_after = |seed| {
        let (mut watch, rng) = (Watch::default(), &mut ChaCha8Rng::seed_from_u64(seed));
        let after = requests_until_tripped(&mut watch, rng, Habits { errors: 0.2, ..USUAL }, false, 200);
        assert_eq!(watch.tripped, Some(Guard::Errors), "seed {seed}");
        let estimate = watch.guard(Guard::Errors).estimate().unwrap();
        let [low, high] = estimate.interval_95_points;
        assert!(0.0 < low && low < estimate.difference_points && estimate.difference_points < high, "{estimate:?}");
        after.unwrap()
    };
    let mut counts: Vec<_> = (0..200).map(tripped_after).collect();
    counts.sort_unstable();
    println!("tripped after {} requests at the median, and {} at most", counts[100], counts[199]);
}

#[test]
fn a_fault_after_a_long_good_stretch_still_trips_soon_with_or_without_the_previous_release_beside_it() {
    for is_alone in [false, true] {
        let (mut watch, rng) = (Watch::default(), &mut ChaCha8Rng::seed_from_u64(1));
        assert_eq!(requests_until_tripped(&mut watch, rng, USUAL, false, 5_000), None);
        assert!(requests_until_tripped(&mut watch, rng, Habits { errors: 0.5, ..USUAL }, is_alone, 120).is_some());
        let verdict = watch.guard(Guard::Errors).verdict(Guard::Errors);
        let percent: f64 = verdict.split([' ', '%']).find_map(|word| word.parse().ok()).unwrap();
        assert!(percent > 5.0, "the good stretch hides the fault: {verdict}");
    }
}

#[test]
fn latency_trips_only_past_its_limit() {
    for (millis, tripped) in [(1100.0, None), (4000.0, Some(Guard::Latency))] {
        let (mut watch, rng) = (Watch::default(), &mut ChaCha8Rng::seed_from_u64(2));
        requests_until_tripped(&mut watch, rng, Habits { millis, ..USUAL }, false, 2000);
        assert_eq!(watch.tripped, tripped);
    }
}

#[test]
fn a_fall_from_95_to_51_percent_nearly_always_trips_within_sixty_pairs() {
    for (is_judged, limit) in [(true, 5.0), (false, 15.0)] {
        let terms = terms(GuardLimits::default(), limit);
        let trips = |seed: &u64| {
            let (mut watch, mut rng) = (Watch::default(), ChaCha8Rng::seed_from_u64(*seed));
            for _ in 0..60 {
                let (new_failed, previous_failed) = (rng.random_bool(0.49), rng.random_bool(0.05));
                match is_judged {
                    true => watch.add_compared(&terms, new_failed, previous_failed),
                    false => watch.add_compared(&terms, new_failed != previous_failed, false),
                }
            }
            watch.tripped.is_some()
        };
        let tripped = (0..1000).filter(trips).count();
        println!("judged: {is_judged}; {tripped} of 1,000 tripped");
        assert!(tripped >= 950);
    }
}

#[test]
fn a_conversation_keeps_its_ticket_as_it_grows_and_tickets_spread_evenly() {
    let rollout = "roll_000000000001".parse().unwrap();
    let first_ticket = |messages| -> Ticket {
        let request = ChatRequest::from_bytes(json!({"messages": messages}).to_string().as_bytes()).unwrap();
        let Conversation::Opening { tickets, .. } = Conversation::of(rollout, &request) else { panic!() };
        tickets[0]
    };
    let said = |role: &str, text: &str| json!({"role": role, "content": text});
    let mut within = 0;
    for number in 0..2000 {
        let opening = said("user", &format!("Question {number}"));
        let ticket = first_ticket(json!([said("system", "It is noon."), opening]));
        let later = json!([said("system", "It is one."), opening, said("assistant", "Yes"), said("user", "Why?")]);
        assert_eq!(first_ticket(later), ticket);
        assert!(!ticket.is_within(5) || ticket.is_within(25));
        within += i32::from(ticket.is_within(25));
    }
    assert!((440..560).contains(&within), "{within}");
}

#[test]
fn a_release_that_had_all_the_traffic_from_the_start_trips_if_it_fails_and_not_if_it_is_sound() {
    for seed in 0..20 {
        let (mut watch, rng) = (Watch::default(), &mut ChaCha8Rng::seed_from_u64(seed));
        assert_eq!(requests_until_tripped(&mut watch, rng, USUAL, true, 1000), None);
        assert!(requests_until_tripped(&mut watch, rng, Habits { errors: 0.4, ..USUAL }, true, 300).is_some());
        assert_eq!(watch.guard(Guard::Errors).estimate().unwrap().previous_percent, None);
    }
}

#[test]
fn quiet_routes_are_proposed_stages_that_they_can_fill() {
    for (weekly, answers, takes) in [
        (5_000_000, 200, "about 1 hour"),
        (7_000, 200, "about 7 days"),
        (700, 30, "about 9 days"),
        (0, 30, "more than a month"),
    ] {
        let pace = Pace::for_weekly_requests(weekly);
        assert_eq!((pace.stages[0].min_requests, pace.duration_in_words().as_str()), (answers, takes));
    }
}
