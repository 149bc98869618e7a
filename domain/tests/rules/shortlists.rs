use proptest::prelude::*;
use switchproof_domain::{
    money::NanoUsd,
    results::outcome::Outcome,
    runs::shortlists::{
        course::{self, Entrant, Goal, Step},
        standing::Standing,
        suggestion::{may_chat, thinned},
    },
};

use crate::support::seeded;

/// What a candidate would turn out to be: its listed cost, its real cost, and where a trial would leave it.
type Truth = (i64, i64, Standing);

fn truths() -> impl Strategy<Value = Vec<Truth>> {
    use Standing::*;
    let ending = prop::sample::select(vec![MeetsBar, AwaitsAudit, DoesNotMeetBar, Unsettled, Incomplete, Interrupted]);
    prop::collection::vec((1..100_i64, 1..100_i64, ending), 2..=12)
}

fn untried(truths: &[Truth]) -> Vec<Entrant> {
    let entrant = |(listed, ..): &Truth| Entrant {
        standing: Standing::NotStarted,
        has_had_pilot: false,
        ran_this_round: false,
        listed_cost: NanoUsd(*listed),
        pilot_cost: None,
        measured_cost: None,
    };
    truths.iter().map(entrant).collect()
}

/// Takes every step of one round, and returns the places that had a trial.
fn play(truths: &[Truth], entrants: &mut [Entrant], goal: Goal) -> Vec<usize> {
    entrants.iter_mut().for_each(|entrant| entrant.ran_this_round = false);
    let mut trials = Vec::new();
    while let Some(step) = course::next_step(entrants, goal) {
        let (_, cost, ending) = truths[step.place()];
        let standing = if let Step::Trial(place) = step {
            assert!(!trials.contains(&place), "a candidate had two trials in one round");
            trials.push(place);
            ending
        } else {
            assert!(trials.is_empty(), "a trial began before every cost was known");
            Standing::Piloted
        };
        let (entrant, cost) = (&mut entrants[step.place()], Some(NanoUsd(cost)));
        *entrant = Entrant {
            standing,
            has_had_pilot: true,
            ran_this_round: true,
            pilot_cost: cost,
            measured_cost: cost,
            ..*entrant
        };
    }
    trials
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn trials_go_by_real_cost_and_stop_at_the_first_that_would_do(truths in truths()) {
        let mut entrants = untried(&truths);
        let trials = play(&truths, &mut entrants, Goal::FirstThatMeets);
        let mut by_cost: Vec<_> = (0..truths.len()).collect();
        by_cost.sort_by_key(|place| truths[*place].1);
        let first = by_cost.iter().position(|place| truths[*place].2.ends_the_search());
        prop_assert_eq!(&trials, &by_cost[..first.map_or(truths.len(), |first| first + 1)]);
        let winner = first.map(|first| by_cost[first]).filter(|place| truths[*place].2 == Standing::MeetsBar);
        prop_assert_eq!(course::winner(&entrants), winner);
        let all_miss = truths.iter().all(|truth| truth.2 == Standing::DoesNotMeetBar);
        prop_assert_eq!(course::outcome(&entrants) == Outcome::DoesNotMeetBar, all_miss);
    }

    #[test]
    fn trying_the_rest_leaves_none_untried_and_repeats_none_that_is_settled(truths in truths()) {
        let mut entrants = untried(&truths);
        let first = play(&truths, &mut entrants, Goal::FirstThatMeets);
        let rest = course::goal_to_continue(&entrants).map(|goal| play(&truths, &mut entrants, goal)).unwrap_or_default();
        for (place, truth) in truths.iter().enumerate() {
            prop_assert_eq!(rest.contains(&place), !first.contains(&place) || truth.2.can_go_further());
        }
    }
}

#[test]
fn a_long_catalog_is_thinned_to_chat_models_across_its_prices() {
    let kept = thinned((0..91).rev().map(|cost| (NanoUsd(cost), ())).collect());
    assert_eq!(kept.iter().map(|(cost, ())| cost.0).collect::<Vec<_>>(), [0, 10, 20, 30, 40, 50, 60, 70, 80, 90]);
    assert_eq!(thinned(vec![(NanoUsd(2), ()), (NanoUsd(1), ())]).len(), 2);
    assert!(["gpt-4.1-mini", "claude-haiku-4-5", "llama-3.1-8b-instruct"].into_iter().all(may_chat));
    assert!(!["text-embedding-3-small", "gpt-4o-mini-tts", "davinci-002"].into_iter().any(may_chat));
}
