use proptest::prelude::*;
use switchproof_domain::{
    providers::call::Reason,
    runs::pace::{
        connection::{Pace, Permit, SenderId},
        patience::Patience,
        signal::Signal,
    },
    timestamp::{Duration, Timestamp},
};

use crate::support::seeded;

const START: Timestamp = Timestamp(0);
const SENDER: SenderId = SenderId(0);

fn refusal(reason: Reason, retry_after_seconds: Option<i64>) -> Signal {
    Signal::Refused { reason, retry_after: retry_after_seconds.map(Duration::seconds) }
}

/// Admits as many calls as the pace lets go, up to 8.
fn admit_all(pace: &mut Pace, now: Timestamp) -> Vec<Permit> {
    std::iter::from_fn(|| pace.admit(SENDER, "m", now).ok()).take(8).collect()
}

/// Sends one call at a time that always ends this way, and returns the times of the calls until the sender gives up.
fn times_until_giving_up(mut pace: Pace, signal: Signal) -> Vec<i64> {
    let (mut patience, mut now, mut times) = (Patience::default(), START, Vec::new());
    loop {
        let gives_up = match pace.admit(SENDER, "m", now) {
            Ok(permit) => {
                times.push(now.0);
                pace.finish(&permit, Some(signal), now);
                patience.runs_out_after(signal, &pace, now)
            }
            Err(hold) => {
                let gives_up = signal == Signal::Failed && patience.runs_out_while_paused("m", &pace, now);
                now = hold.until.unwrap();
                gives_up
            }
        };
        if gives_up {
            return times;
        }
    }
}

fn after_one_answer() -> Pace {
    let mut pace = Pace::default();
    let permit = pace.admit(SENDER, "m", START).unwrap();
    pace.finish(&permit, Some(Signal::Working), START);
    pace
}

#[test]
fn calls_refused_together_cause_one_wait_and_halve_the_pace() {
    let mut pace = Pace::default();
    for permit in admit_all(&mut pace, START) {
        pace.finish(&permit, Some(refusal(Reason::RateLimited, None)), START);
    }
    assert_eq!(pace.hold(SENDER, "m", START).unwrap().until, Some(Timestamp(250)));
    let rounds = [(); 6].map(|()| {
        let permits = admit_all(&mut pace, Timestamp(250));
        permits.iter().for_each(|permit| pace.finish(permit, Some(Signal::Working), Timestamp(250)));
        permits.len()
    });
    assert_eq!(rounds, [4, 5, 6, 7, 8, 8]);
}

#[test]
fn waits_follow_retry_after_and_end() {
    let times = |reason, after| times_until_giving_up(Pace::default(), refusal(reason, after));
    assert_eq!(times(Reason::RateLimited, Some(120)), [0, 120_000, 240_000, 360_000]);
    assert_eq!(times(Reason::RateLimited, Some(86_400)), [0]);
    assert!(times(Reason::RateLimited, Some(0)).len() < 30);
    assert_eq!(times(Reason::ProviderUnreachable, None), [0, 250, 750, 1750, 3750]);
    let reached_before = times_until_giving_up(after_one_answer(), refusal(Reason::ProviderUnreachable, None));
    assert!(reached_before.last() >= Some(&300_000));
}

#[test]
fn three_failures_in_a_row_pause_and_probes_grow_rare() {
    let times = times_until_giving_up(after_one_answer(), Signal::Failed);
    assert_eq!(times[..7], [0, 0, 0, 2000, 10_000, 30_000, 55_000]);
    assert!(times.len() <= 12 && times_until_giving_up(Pace::default(), Signal::Failed).len() <= 8);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn held_senders_go_in_turn_however_eagerly_they_ask(askers in prop::collection::vec(0..4_u64, 200)) {
        let mut pace = Pace::default();
        let permit = pace.admit(SENDER, "m", START).unwrap();
        pace.finish(&permit, Some(refusal(Reason::RateLimited, Some(1))), START);
        for sender in 0..4 {
            prop_assert!(pace.admit(SenderId(sender), "m", START).is_err());
        }
        let (now, mut served) = (Timestamp(1000), Vec::new());
        for sender in askers {
            if let Ok(permit) = pace.admit(SenderId(sender), "m", now) {
                prop_assert!(pace.admit(SenderId(sender), "m", now).is_err());
                pace.finish(&permit, None, now);
                served.push(sender);
            }
        }
        prop_assert!(served.len() > 4 && served.iter().copied().eq((0..4).cycle().take(served.len())));
    }
}
