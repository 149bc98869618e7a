//! Paired statistics: what cases graded on both arms say about the difference in pass rate.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The standard normal's 97.5th percentile.
const Z: f64 = 1.959_963_984_540_054;
/// Past this, more cases are no practical answer.
pub(super) const MOST_CASES_WORTH_SUGGESTING: i64 = 1_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PairCounts {
    pub both_pass: i64,
    pub baseline_only: i64,
    pub candidate_only: i64,
    pub both_fail: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Paired {
    #[serde(flatten)]
    pub counts: PairCounts,
    /// The candidate's pass rate less the baseline's, as a fraction. It is absent with no graded pair.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<f64>,
    /// Tango's score interval for the difference, `[low, high]`, or in a run that stops early the changes that its
    /// test does not reject. It is absent with no graded pair.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval_95: Option<[f64; 2]>,
}

impl PairCounts {
    pub fn add(&mut self, baseline_passed: bool, candidate_passed: bool) {
        match (baseline_passed, candidate_passed) {
            (true, true) => self.both_pass += 1,
            (true, false) => self.baseline_only += 1,
            (false, true) => self.candidate_only += 1,
            (false, false) => self.both_fail += 1,
        }
    }

    pub fn total(&self) -> i64 {
        self.both_pass + self.baseline_only + self.candidate_only + self.both_fail
    }

    pub fn baseline_passes(&self) -> i64 {
        self.both_pass + self.baseline_only
    }

    pub fn candidate_passes(&self) -> i64 {
        self.both_pass + self.candidate_only
    }

    pub fn interval(&self) -> Option<[f64; 2]> {
        (self.total() > 0).then(|| self.interval_at(self.total()))
    }

    pub fn statistics(self) -> Paired {
        let interval_95 = self.interval();
        let difference = interval_95.map(|_| (self.candidate_only - self.baseline_only) as f64 / self.total() as f64);
        Paired { counts: self, difference, interval_95 }
    }

    /// Returns how many cases in these proportions put the interval wholly on one side of a drop of `points`.
    pub fn cases_to_settle(&self, points: f64) -> Option<i64> {
        let settled = |cases| {
            let [low, high] = self.interval_at(cases);
            low > -points / 100.0 || high < -points / 100.0
        };
        let (mut too_few, mut enough) = (0, MOST_CASES_WORTH_SUGGESTING);
        if self.total() == 0 || !settled(enough) {
            return None;
        }
        while enough - too_few > 1 {
            let middle = (too_few + enough) / 2;
            if settled(middle) {
                enough = middle;
            } else {
                too_few = middle;
            }
        }
        Some(enough)
    }

    fn interval_at(&self, cases: i64) -> [f64; 2] {
        let scaled = |count: i64| count as f64 * cases as f64 / self.total() as f64;
        let (gains, losses, cases) = (scaled(self.candidate_only), scaled(self.baseline_only), cases as f64);
        [tango_lower_limit(gains, losses, cases), -tango_lower_limit(losses, gains, cases)]
    }
}

/// Returns the fewest cases on which a candidate that always agrees with the baseline meets a margin, up to a million.
pub fn cases_needed_for_margin(points: f64) -> i64 {
    PairCounts { both_pass: 1, ..PairCounts::default() }.cases_to_settle(points).unwrap_or(MOST_CASES_WORTH_SUGGESTING)
}

/// Returns the lowest difference that the score test of Tango (1998, Statistics in Medicine 17:891) does not reject.
fn tango_lower_limit(gains: f64, losses: f64, cases: f64) -> f64 {
    let rejected = |difference: f64| {
        let linear = (2.0 * cases - gains + losses) * difference - gains - losses;
        let constant = -losses * difference * (1.0 - difference);
        let loss_rate = ((linear * linear - 8.0 * cases * constant).max(0.0).sqrt() - linear) / (4.0 * cases);
        let variance = cases * (2.0 * loss_rate + difference * (1.0 - difference));
        gains - losses - cases * difference > Z * variance.max(0.0).sqrt()
    };
    let (mut low, mut high) = (-1.0, (gains - losses) / cases);
    for _ in 0..50 {
        let middle = f64::midpoint(low, high);
        if rejected(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}

/// Returns Wilson's 95% interval for one arm's pass rate.
pub fn pass_rate_interval(passes: i64, cases: i64) -> [f64; 2] {
    let (passes, cases) = (passes as f64, cases as f64);
    let spread = Z * (passes * (cases - passes) / cases + Z * Z / 4.0).sqrt();
    [-spread, spread].map(|spread| ((passes + Z * Z / 2.0 + spread) / (cases + Z * Z)).clamp(0.0, 1.0))
}

impl Paired {
    /// Says the interval in plain words. Bounds round away from the claim, so it is never stronger than the data.
    pub fn sentence(&self) -> String {
        let points = |fraction: f64, round: fn(f64) -> f64| round(fraction.abs() * 1000.0) / 10.0;
        match self.interval_95 {
            None => "No case was graded on both sides, so nothing is known of the difference.".to_owned(),
            Some([low, high]) if high < 0.0 => format!(
                "The candidate is worse, by between {:.1} and {:.1} points.",
                points(high, f64::floor),
                points(low, f64::ceil)
            ),
            Some([low, high]) if low > 0.0 => format!(
                "The candidate is better, by between {:.1} and {:.1} points.",
                points(low, f64::floor),
                points(high, f64::ceil)
            ),
            Some([low, _]) => {
                format!("The candidate could be up to {:.1} points worse.", points(low, f64::ceil))
            }
        }
    }
}
