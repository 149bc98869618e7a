//! One guard: it pairs the two releases' results, and trips once the new one is surely worse by more than its limit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Side,
    alarm::{self, Alarm},
};
use crate::{
    results::betting::highest_rejected,
    text::counted,
    timestamp::{Duration, Timestamp},
};

/// A result's harm runs from 0, for a good one, to this.
pub const WORST: i64 = 100;
/// A result is paired with the other release's newest one, unless that is older than this.
const LONGEST_WAIT: Duration = Duration::hours(1);
const MOST_UNPAIRED: usize = 32;
const MOST_EXAMPLES: usize = 20;
/// A bound this many standard errors out is wrong less than once in a thousand, which five guards can afford.
const BOUND_ERRORS: f64 = 3.1;
/// Each end of an interval is wrong this often at most, however often it is read.
const INTERVAL_ERROR_RATE: f64 = 0.025;
/// Fewer results than this say too little to hold a stage up.
const FEWEST_TO_HOLD: i64 = 30;
/// However little was seen of a live release, it is not taken to have failed this many points more often than it did.
const MOST_DOUBT_POINTS: f64 = 10.0;

words! {
    #[schema(as = GuardKind)]
    pub enum Guard { Errors, Latency, Checks, Refusals, Feedback, Quality }
}

impl Guard {
    pub fn title(self) -> &'static str {
        match self {
            Self::Errors => "Provider errors",
            Self::Latency => "Slow answers",
            Self::Checks => "Failed checks",
            Self::Refusals => "Refused, cut off or blank",
            Self::Feedback => "Poor feedback",
            Self::Quality => "Live quality",
        }
    }

    /// Returns how often it may trip on a release that is as good. These add up to 4.5%, and the bounds on the
    /// previous release take the rest of 5%. Live quality gets most, since each of its results is paid for.
    pub fn error_rate(self) -> f64 {
        match self {
            Self::Quality => 0.02,
            Self::Errors => 0.009,
            Self::Latency | Self::Checks | Self::Refusals | Self::Feedback => 0.004,
        }
    }
}

/// A request on which the new release did badly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = GuardedRequest)]
pub struct Example {
    pub request_id: String,
    pub at: Timestamp,
    /// This says what was wrong, and holds no content.
    pub fault: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub side: Side,
    pub harm: i64,
    pub at: Timestamp,
}

/// Sums the harm of compared results, in percent, for each release.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Harms {
    pub count: i64,
    pub new: f64,
    pub previous: f64,
}

/// Sets the two releases side by side. Shares are in percent, and differences in points: above zero is worse.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = GuardEstimate)]
pub struct Estimate {
    pub compared: i64,
    pub new_percent: f64,
    /// It is null if none of the previous release's results was seen. The difference is then from zero.
    pub previous_percent: Option<f64>,
    /// This many of the results came once the new release had all the traffic, and are held against the earlier stages.
    pub compared_alone: i64,
    pub difference_points: f64,
    /// It stays valid however often it is read.
    pub interval_95_points: [f64; 2],
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GuardWatch {
    /// This counts the pairs by the new release's harm less the previous one's.
    pub(crate) pairs: BTreeMap<i64, i64>,
    /// This counts, by their harm, the results from when the new release had all the traffic.
    pub(crate) alone: BTreeMap<i64, i64>,
    pub(crate) previous_count: i64,
    pub(crate) previous_harm: i64,
    /// These are all of one release.
    pub(crate) unpaired: Vec<Outcome>,
    pub(crate) alarm: Alarm,
    pub(crate) all: Harms,
    /// This starts anew whenever it is within the limit, so it runs from about where a fault began.
    pub(crate) streak: Harms,
    pub examples: Vec<Example>,
}

impl Harms {
    fn add(&mut self, new: f64, previous: f64) {
        *self = Self { count: self.count + 1, new: self.new + new, previous: self.previous + previous };
    }

    fn difference(&self) -> f64 {
        let [new, previous] = self.means();
        new - previous
    }

    fn means(&self) -> [f64; 2] {
        [self.new, self.previous].map(|sum| sum / self.count.max(1) as f64)
    }
}

impl GuardWatch {
    /// Takes one release's result while both have traffic. Returns the alarm's wealth if it completed a pair.
    pub(super) fn add(&mut self, outcome: Outcome, margin: f64) -> Option<f64> {
        if outcome.side == Side::Previous {
            self.previous_count += 1;
            self.previous_harm += outcome.harm;
        }
        self.unpaired.retain(|waiting| outcome.at - waiting.at <= LONGEST_WAIT);
        let Some(partner) = self.unpaired.pop_if(|waiting| waiting.side != outcome.side) else {
            keep_newest(&mut self.unpaired, outcome, MOST_UNPAIRED);
            return None;
        };
        let [new, previous] = if outcome.side == Side::New { [outcome, partner] } else { [partner, outcome] };
        Some(self.add_pair(new.harm, previous.harm, margin))
    }

    pub(super) fn add_pair(&mut self, new: i64, previous: i64, margin: f64) -> f64 {
        *self.pairs.entry(new - previous).or_default() += 1;
        self.bet(new as f64, previous as f64, previous as f64, margin)
    }

    /// With nothing beside it, a result is held against the worst that the previous release can have been.
    ///
    /// Someone may have skipped the earlier stages, which must not blind the guards that see every request.
    pub(super) fn add_alone(&mut self, guard: Guard, harm: i64, margin: f64) -> Option<f64> {
        let [_, usual, highest] = self.previous_bounds();
        let highest = match guard {
            Guard::Errors | Guard::Refusals => highest.min(usual + MOST_DOUBT_POINTS),
            Guard::Latency | Guard::Feedback if self.previous_count == 0 => return None,
            _ => highest,
        };
        *self.alone.entry(harm).or_default() += 1;
        Some(self.bet(harm as f64, usual, highest, margin))
    }

    fn bet(&mut self, new: f64, previous: f64, highest_previous: f64, margin: f64) -> f64 {
        let wealth = self.alarm.bet((new - highest_previous) / 100.0, margin / 100.0);
        self.all.add(new, previous);
        self.streak.add(new, previous);
        if self.streak.difference() <= margin {
            self.streak = Harms::default();
        }
        wealth
    }

    pub(super) fn note(&mut self, example: Example) {
        keep_newest(&mut self.examples, example, MOST_EXAMPLES);
    }

    /// Returns the previous release's mean harm, between Wilson's bounds on it.
    fn previous_bounds(&self) -> [f64; 3] {
        if self.previous_count == 0 {
            return [0.0, 0.0, 100.0];
        }
        let count = self.previous_count as f64;
        let (mean, widening) = (self.previous_harm as f64 / 100.0 / count, BOUND_ERRORS.powi(2) / count);
        let reach = (widening * mean * (1.0 - mean) + widening.powi(2) / 4.0).sqrt();
        let bound = |sign: f64| ((mean + widening / 2.0 + sign * reach) / (1.0 + widening)).clamp(0.0, 1.0);
        [bound(-1.0), mean, bound(1.0)].map(|share| share * 100.0)
    }

    fn has_seen_previous(&self) -> bool {
        self.previous_count > 0 || !self.pairs.is_empty()
    }

    pub fn compared(&self) -> i64 {
        self.all.count
    }

    /// Says whether the new release is past the limit so far, be that proven or not.
    pub fn is_over(&self, margin: f64) -> bool {
        self.all.count >= FEWEST_TO_HOLD && self.all.difference() > margin
    }

    pub fn estimate(&self) -> Option<Estimate> {
        let [new_percent, previous_percent] = Some(self.all).filter(|all| all.count > 0)?.means();
        let [lowest, _, highest] = self.previous_bounds();
        let end = |sign: f64, previous: f64| {
            let pairs = self.pairs.iter().map(|(difference, count)| (*difference as f64, *count));
            let alone = self.alone.iter().map(|(harm, count)| (*harm as f64 - previous, *count));
            let signed: Vec<_> = pairs.chain(alone).map(|(points, count)| (sign * points / 100.0, count)).collect();
            sign * 100.0 * highest_rejected(0.0, |mean| alarm::rules_out(&signed, mean, INTERVAL_ERROR_RATE))
        };
        Some(Estimate {
            compared: self.all.count,
            new_percent,
            previous_percent: self.has_seen_previous().then_some(previous_percent),
            compared_alone: self.alone.values().sum(),
            difference_points: new_percent - previous_percent,
            interval_95_points: [end(1.0, highest), end(-1.0, lowest)],
        })
    }

    /// Gives the figures on which it tripped, where nothing but a difference was looked for.
    pub(super) fn disagreement(&self) -> String {
        let ([differing, _], pairs) = (self.streak.means(), counted(self.streak.count, "compared pair"));
        format!(
            "“{}” tripped: the two releases disagreed in {differing:.1}% of the last {pairs}",
            Guard::Quality.title()
        )
    }

    /// Gives the figures on which it tripped.
    pub fn verdict(&self, guard: Guard) -> String {
        let [new, previous] = self.streak.means();
        let last = |noun| format!("last {}", counted(self.streak.count, noun));
        let figures = match guard {
            Guard::Errors => format!("{new:.1}% of its {} failed", last("call")),
            Guard::Latency => format!("{new:.1}% of its {} were slow", last("call")),
            Guard::Checks => format!("{new:.1}% of its {} failed a check", last("answer")),
            Guard::Refusals => format!("{new:.1}% of its {} were refused, cut off or blank", last("answer")),
            Guard::Feedback => format!("its {} averaged {:.2}", last("score"), 1.0 - new / 100.0),
            Guard::Quality => format!("it fell short in {new:.1}% of the {}", last("compared pair")),
        };
        let when = if self.alone.is_empty() { "" } else { " in the earlier stages" };
        let against = match guard {
            _ if !self.has_seen_previous() => "with none of the previous release's to compare".to_owned(),
            Guard::Feedback => format!("against {:.2} for the previous release{when}", 1.0 - previous / 100.0),
            _ => format!("against {previous:.1}% for the previous release{when}"),
        };
        format!("“{}” tripped: {figures}, {against}", guard.title())
    }
}

fn keep_newest<T>(items: &mut Vec<T>, item: T, most: usize) {
    if items.len() >= most {
        items.remove(0);
    }
    items.push(item);
}
