//! The terms of a run that stops once its outcome is settled, and the order in which it takes its cases.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::rule::{PROPOSED_SAMPLE_SIZE, Rule, USUAL_MARGIN_POINTS};
use crate::{cases::sample::Sample, results::betting::BettingTest, text::counted};

/// A sample is proposed at this size where there are that many cases. Only a close call needs them all, and the
/// test that may be watched settles one on twice the cases at least as often as a fixed sample does.
pub const PROPOSED_CASES_ON_HAND: i64 = 2 * PROPOSED_SAMPLE_SIZE;
/// Nobody chooses the seed, so that no rerun can look for a luckier order.
const SEED: u32 = 1;
/// The chance that any candidate as bad as the margin wins, shared among the candidates.
const ERROR_RATE_OF_A_CHOICE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct StopEarly {
    /// This fixes the order of the cases.
    pub seed: u32,
    /// The candidate is one of this many that were tried for the same place. The more there are, the more proof each needs.
    pub chosen_among: u32,
    /// A pilot ends after this many cases.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause_after: Option<u32>,
}

impl Default for StopEarly {
    fn default() -> Self {
        Self { seed: SEED, chosen_among: 1, pause_after: None }
    }
}

impl StopEarly {
    /// Says whether there are more cases than a fixed sample needs for this bar. On fewer, the fixed sample's
    /// narrower interval is worth more than the calls that stopping saves.
    pub fn is_proposed(rule: &Rule, case_count: i64) -> bool {
        let needed = |points: f64| PROPOSED_SAMPLE_SIZE as f64 * (USUAL_MARGIN_POINTS / points).powi(2);
        rule.max_drop_points.is_some_and(|points| case_count as f64 > needed(points))
    }

    /// A lone candidate gets 2.5%, as it does from a fixed sample's 95% interval.
    pub fn error_rate(&self) -> f64 {
        ERROR_RATE_OF_A_CHOICE / f64::from(self.chosen_among.max(2))
    }

    pub fn sentence(&self) -> String {
        match self.pause_after {
            Some(count) => format!("This pilot runs the first {} of a random order.", counted(count, "case")),
            None => "The run takes its cases in a random order, and stops once its outcome is settled.".to_owned(),
        }
    }

    pub fn test(&self, drop_points: f64) -> BettingTest {
        BettingTest { margin: drop_points / 100.0, error_rate: self.error_rate() }
    }

    /// Lists the ordinals in the order in which the test reads them. Cases that join a sample fall in between the
    /// others, which keep their order.
    pub fn drawn_order(&self, case_count: usize) -> Vec<i64> {
        let mut order: Vec<_> = (1..=case_count as i64).collect();
        order.sort_by_cached_key(|ordinal| scrambled(u64::from(self.seed) << 32 | ordinal.unsigned_abs()));
        order
    }

    /// Lists the ordinals in the order in which they are run. Critical cases go first, since none may be left out.
    /// The test still reads each at its drawn place, so they weigh no more than their share.
    pub fn running_order(&self, sample: &Sample) -> Vec<i64> {
        let mut order = self.drawn_order(sample.0.len());
        order.sort_by_key(|ordinal| !sample.case(*ordinal).is_some_and(|case| case.critical));
        order
    }
}

/// This is SplitMix64's mixing step. It is spelled out because stored runs must keep their order in every version.
fn scrambled(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}
