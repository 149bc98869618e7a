//! What a rollout's guards have seen, and what each of them makes of a live request.

use std::{collections::BTreeMap, sync::LazyLock};

use super::{
    Side,
    guard::{Example, Guard, GuardWatch, Outcome, WORST},
    terms::Terms,
};
use crate::{
    providers::chat::Finish,
    text::{counted, grouped},
    timestamp::Timestamp,
    traffic::{Latencies, RequestEnding, round_up},
};

/// A rise in latency of this much is never held against a release, however quick the previous one was.
const LATENCY_GRACE_MS: i64 = 100;
const FEWEST_FOR_A_PERCENTILE: i64 = 20;
/// A route holds the stage once this many of its calls in a row have failed.
const FAILURES_TO_HOLD: i64 = 3;

/// Says how the first call for a request ended. A fallback's answer says nothing of the release that needed it.
#[derive(Clone, Debug)]
pub struct Observation {
    pub side: Side,
    pub stage: i64,
    /// It is empty if the release has no route for the request.
    pub route: String,
    pub request_id: String,
    pub at: Timestamp,
    pub ending: RequestEnding,
    pub code: Option<&'static str>,
    pub latency_ms: i64,
    pub finish: Option<Finish>,
    /// It was answered, but with no text and no tool call.
    pub is_blank: bool,
    /// This is absent when no check had anything to go by.
    pub passed_checks: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Watch {
    pub(crate) guards: BTreeMap<Guard, GuardWatch>,
    pub(crate) latencies: BTreeMap<Side, Latencies>,
    /// This counts the new release's failures on each route since it last answered there.
    pub(crate) failures_in_a_row: BTreeMap<String, i64>,
    /// The new release has answered this many in the present stage.
    pub stage_requests: i64,
    /// Once a guard has tripped, nothing more is counted, so the figures stay those that it tripped on.
    pub tripped: Option<Guard>,
}

impl Observation {
    pub(super) fn is_new_answer(&self) -> bool {
        self.side == Side::New && self.ending == RequestEnding::Served
    }
}

impl Watch {
    pub fn guard(&self, guard: Guard) -> &GuardWatch {
        static UNUSED: LazyLock<GuardWatch> = LazyLock::new(GuardWatch::default);
        self.guards.get(&guard).unwrap_or(&UNUSED)
    }

    pub fn p95_ms(&self, side: Side) -> Option<i64> {
        let is_enough = |latencies: &&Latencies| latencies.0.values().sum::<i64>() >= FEWEST_FOR_A_PERCENTILE;
        self.latencies.get(&side).filter(is_enough)?.percentile(95)
    }

    /// Names the routes that hold the stage, in phrases that follow "Waiting for". A quiet route that is wholly broken
    /// would otherwise hide within the limit of a busy one, and fail its clients once the fallback has gone.
    pub fn failing_routes(&self) -> impl Iterator<Item = String> {
        let failing = self.failures_in_a_row.iter().filter(|(_, failures)| **failures >= FAILURES_TO_HOLD);
        failing.map(|(route, failures)| match route.as_str() {
            "" => format!("a person, since {} asked for a route that it drops", counted(*failures, "request")),
            route => format!("an answer on the route “{route}”, whose last {} failed", counted(*failures, "call")),
        })
    }

    /// `is_alone` says that the new release has all the traffic.
    pub fn observe(&mut self, terms: &Terms, seen: &Observation, is_alone: bool) {
        let (is_served, has_left) = (seen.ending == RequestEnding::Served, seen.ending == RequestEnding::ClientHungUp);
        if seen.ending == RequestEnding::NodeStopped || self.tripped.is_some() {
            return;
        }
        if seen.side == Side::New && is_served {
            self.failures_in_a_row.remove(&seen.route);
        } else if seen.side == Side::New && !has_left {
            *self.failures_in_a_row.entry(seen.route.clone()).or_default() += 1;
        }
        // A client that hangs up is no error, but the time that it waited shows a release that hangs.
        let is_timed = is_served || has_left;
        let allowed_ms = self.p95_ms(Side::Previous).filter(|_| is_timed).map(|p95| match seen.side {
            Side::Previous => p95,
            Side::New => p95 + p95 * i64::from(terms.guards.p95_increase_percent) / 100 + LATENCY_GRACE_MS,
        });
        if is_timed {
            self.latencies.entry(seen.side).or_default().add(round_up(seen.latency_ms), 1);
        }
        for (guard, is_bad) in [
            (Guard::Errors, (!has_left).then_some(!is_served)),
            (Guard::Latency, allowed_ms.map(|allowed| seen.latency_ms > allowed)),
            (Guard::Checks, seen.passed_checks.map(|passed| !passed)),
            (Guard::Refusals, seen.finish.map(|finish| finish != Finish::Complete || seen.is_blank)),
        ] {
            let Some(is_bad) = is_bad else { continue };
            let outcome = Outcome { side: seen.side, harm: WORST * i64::from(is_bad), at: seen.at };
            let example = || Example { request_id: seen.request_id.clone(), at: seen.at, fault: fault(guard, seen) };
            self.add(terms, guard, outcome, is_alone, is_bad.then(example));
        }
    }

    /// Takes a score from 0 to 100 that an application gave a request.
    pub fn add_score(&mut self, terms: &Terms, side: Side, score: &Score, is_alone: bool) {
        let Score { request_id, percent, at } = score;
        let fault = format!("Scored {:.2}", *percent as f64 / 100.0);
        let example = (percent * 2 < WORST).then(|| Example { request_id: request_id.clone(), at: *at, fault });
        self.add(terms, Guard::Feedback, Outcome { side, harm: WORST - percent, at: *at }, is_alone, example);
    }

    /// Takes a pair of answers to one request, and which of them fell short.
    pub fn add_compared(&mut self, terms: &Terms, new_failed: bool, previous_failed: bool) {
        let [new, previous] = [new_failed, previous_failed].map(|failed| WORST * i64::from(failed));
        self.update(Guard::Quality, |watch| Some(watch.add_pair(new, previous, terms.margin(Guard::Quality))));
    }

    fn add(&mut self, terms: &Terms, guard: Guard, outcome: Outcome, is_alone: bool, example: Option<Example>) {
        let margin = terms.margin(guard);
        self.update(guard, |watch| {
            if let Some(example) = example.filter(|_| outcome.side == Side::New) {
                watch.note(example);
            }
            match (is_alone, outcome.side) {
                (false, _) => watch.add(outcome, margin),
                (true, Side::New) => watch.add_alone(guard, outcome.harm, margin),
                (true, Side::Previous) => None,
            }
        });
    }

    /// `feed` returns the alarm's wealth if it bet.
    fn update(&mut self, guard: Guard, feed: impl FnOnce(&mut GuardWatch) -> Option<f64>) {
        if self.tripped.is_none() {
            let wealth = feed(self.guards.entry(guard).or_default());
            self.tripped = wealth.is_some_and(|wealth| wealth * guard.error_rate() >= 1.0).then_some(guard);
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Score {
    pub request_id: String,
    pub percent: i64,
    pub at: Timestamp,
}

fn fault(guard: Guard, seen: &Observation) -> String {
    match (guard, seen.finish) {
        (Guard::Errors, _) => seen.code.unwrap_or(seen.ending.as_str()).to_owned(),
        (Guard::Latency, _) => format!("Took {} ms", grouped(seen.latency_ms)),
        (Guard::Refusals, Some(Finish::CutOff)) => "Cut off at the output limit".to_owned(),
        (Guard::Refusals, Some(Finish::Complete)) => "Blank".to_owned(),
        (Guard::Refusals, _) => "Refused".to_owned(),
        _ => "Failed a check".to_owned(),
    }
}
