//! A test of a margin that stays valid however often it is read: testing by betting (Waudby-Smith and Ramdas 2024).
//!
//! It reads differences from -1 to 1, each the candidate's result less the baseline's, in an order that does not
//! depend on them. A gambler bets that their mean is above some value. If it is not, the chance that the gambler's
//! wealth ever grows `1 / rate` times is at most `rate`.

use crate::limits::HIGHEST_SAMPLE_LIMIT;

/// No one stake suits every spread of differences, so the wealth is split evenly among these.
pub(crate) const STAKES: [f64; 6] = [0.05, 0.1, 0.2, 0.35, 0.55, 0.8];
/// Calling a margin missed can cost a good candidate and never ships a bad one, so it takes less proof.
const MISS_ERROR_RATE: f64 = 0.1;
/// This many halvings find an interval's end to within a millionth.
const HALVINGS: usize = 21;
/// The standard normal's 99th percentile: the luck that the differences still to come are credited with.
const LUCK: f64 = 2.33;
/// The wealth is about this many times less than it would be with all of it on the best stake.
const COST_OF_SPLITTING: f64 = 2.0;
/// Fewer differences say too little of their spread for a forecast.
const FEWEST_FOR_A_FORECAST: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BettingTest {
    /// The drop to rule out, as a fraction.
    pub margin: f64,
    /// The most that the chance may be of ever ruling out a drop that is real.
    pub error_rate: f64,
}

/// Says after how many differences each conclusion was first reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reading {
    pub met_after: Option<usize>,
    pub missed_after: Option<usize>,
}

impl BettingTest {
    pub fn read(&self, differences: &[f64]) -> Reading {
        Reading {
            met_after: first_win(differences, -self.margin, self.error_rate),
            missed_after: first_win(&negated(differences), self.margin, MISS_ERROR_RATE),
        }
    }

    /// Returns the means that neither side of the test rejects, as `[low, high]`.
    pub fn interval(&self, differences: &[f64]) -> [f64; 2] {
        let low = highest_rejected(-self.margin, |mean| first_win(differences, mean, self.error_rate).is_some());
        // The high end takes less proof, so a bad start is not held against a candidate that then recovers.
        let losses = negated(&differences[..self.read(differences).missed_after.unwrap_or(differences.len())]);
        let has_won = |mean| wealth(&losses, mean).last().is_some_and(|wealth| wealth * MISS_ERROR_RATE >= 1.0);
        let high = -highest_rejected(self.margin, has_won);
        [low.min(high), high]
    }

    /// Says whether `left` further differences like these would hardly meet the margin, and would not miss it either.
    pub fn is_too_close_to_settle(&self, differences: &[f64], left: usize) -> bool {
        if differences.len() < FEWEST_FOR_A_FORECAST {
            return false;
        }
        let (count, all) = (differences.len() as f64, (differences.len() + left) as f64);
        let (mean, variance) = mean_and_variance(differences);
        let lead_needed = |rate| (2.0 * variance * growth_needed(rate) / all).sqrt();
        let (lead, luck) = (mean + self.margin, LUCK * (variance * (1.0 / count - 1.0 / all)).sqrt());
        lead + luck < lead_needed(self.error_rate) && -lead < lead_needed(MISS_ERROR_RATE)
    }

    /// Returns how many differences it takes to meet the margin if every one is zero, up to ten times a sample's limit.
    pub fn fewest_ties_to_meet(&self) -> i64 {
        let ties = vec![0.0; 10 * HIGHEST_SAMPLE_LIMIT as usize];
        first_win(&ties, -self.margin, self.error_rate).unwrap_or(ties.len()) as i64
    }

    /// Returns about how many differences like these, in all, would meet or miss the margin.
    pub fn differences_to_settle(&self, differences: &[f64]) -> Option<i64> {
        let (mean, variance) = mean_and_variance(differences);
        let lead = mean + self.margin;
        let rate = if lead > 0.0 { self.error_rate } else { MISS_ERROR_RATE };
        // Where differences hardly vary, it is the highest stake that limits the growth.
        let growth = (lead * lead / (2.0 * variance)).min(lead.abs() * STAKES[STAKES.len() - 1]);
        (growth > 0.0).then(|| (growth_needed(rate) / growth).ceil() as i64)
    }
}

pub(super) fn mean_and_variance(differences: &[f64]) -> (f64, f64) {
    let count = differences.len() as f64;
    let mean = differences.iter().sum::<f64>() / count;
    (mean, differences.iter().map(|difference| (difference - mean).powi(2)).sum::<f64>() / count)
}

/// Returns the logarithm of how many times the best stake's wealth must grow.
fn growth_needed(error_rate: f64) -> f64 {
    (COST_OF_SPLITTING / error_rate).ln()
}

/// Returns a 95% interval for a pass rate. `lowest` and `highest` hold the same results, with the unknown ones failed
/// and passed.
pub fn pass_rate_interval(lowest: &[bool], highest: &[bool]) -> [f64; 2] {
    let least_share = |results: &[bool], wanted: bool| {
        let signs: Vec<_> = results.iter().map(|passed| if *passed == wanted { 1.0 } else { -1.0 }).collect();
        f64::midpoint(highest_rejected(0.0, |mean| first_win(&signs, mean, 0.025).is_some()), 1.0)
    };
    [least_share(lowest, true), 1.0 - least_share(highest, false)]
}

/// Follows the wealth, which starts at 1, of a gambler who bets that the differences' mean is above `mean`.
fn wealth(differences: &[f64], mean: f64) -> impl Iterator<Item = f64> {
    let mut shares = [1.0 / STAKES.len() as f64; STAKES.len()];
    differences.iter().map(move |difference| {
        let gain = (difference - mean) / (1.0 + mean);
        let mut total = 0.0;
        for (share, stake) in shares.iter_mut().zip(&STAKES) {
            *share *= 1.0 + stake * gain;
            total += *share;
        }
        total
    })
}

fn first_win(differences: &[f64], mean: f64, error_rate: f64) -> Option<usize> {
    wealth(differences, mean).position(|wealth| wealth * error_rate >= 1.0).map(|index| index + 1)
}

fn negated(differences: &[f64]) -> Vec<f64> {
    differences.iter().map(|difference| -difference).collect()
}

/// Searches from `first`, so that the result is on the same side of it as the test's own conclusion.
pub(crate) fn highest_rejected(first: f64, is_rejected: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high, mut tried) = (-1.0, 1.0, first);
    for _ in 0..HALVINGS {
        if is_rejected(tried) {
            low = tried;
        } else {
            high = tried;
        }
        tried = f64::midpoint(low, high);
    }
    low
}
