//! The test by betting, as a guard needs it: fed one difference at a time, for as long as traffic comes.
//!
//! A gambler who bet everything at the start would be ruined by a long good stretch, and slow to notice a later fault.
//! So part of the money is held back, and a little of it joins each bet. The whole is still 1, so the chance that the
//! wealth ever reaches `1 / rate` is still at most `rate`, over all stages together.

use crate::results::betting::STAKES;

const FIRST_BET: f64 = 0.8;
/// Half of what was held back has joined after this many bets.
const HALF_SPENT_AFTER: f64 = 100.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Alarm {
    pub(crate) bets: i64,
    /// This holds the wealth on each stake.
    pub(crate) shares: Vec<f64>,
}

impl Alarm {
    /// Bets that the mean of the differences, each from -1 to 1, is above the margin. Returns the wealth.
    pub fn bet(&mut self, difference: f64, margin: f64) -> f64 {
        let later = HALF_SPENT_AFTER + self.bets as f64;
        let joining = match self.bets {
            0 => FIRST_BET,
            _ => (1.0 - FIRST_BET) * HALF_SPENT_AFTER / ((later - 1.0) * later),
        };
        self.bets += 1;
        self.shares.resize(STAKES.len(), 0.0);
        for (share, stake) in self.shares.iter_mut().zip(STAKES) {
            *share = (*share + joining / STAKES.len() as f64) * growth(stake, difference, margin);
        }
        self.shares.iter().sum()
    }
}

fn growth(stake: f64, difference: f64, mean: f64) -> f64 {
    1.0 + stake * (difference - mean) / (1.0 + mean)
}

/// Says whether differences, each with how often it came, rule out that their mean is `mean` or lower.
pub(super) fn rules_out(differences: &[(f64, i64)], mean: f64, error_rate: f64) -> bool {
    let wealth = |stake: &f64| {
        let logs = differences.iter().map(|(difference, count)| *count as f64 * growth(*stake, *difference, mean).ln());
        logs.sum::<f64>().exp() / STAKES.len() as f64
    };
    STAKES.iter().map(wealth).sum::<f64>() * error_rate >= 1.0
}
