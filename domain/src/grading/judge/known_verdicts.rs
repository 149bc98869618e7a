//! Answers whose verdicts are known, and how a judge fares on them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::results::paired::pass_rate_interval;

/// A bar that asks for known verdicts, and names no share, lets the judge pass this many in a hundred wrong answers.
pub const USUAL_WRONG_PASSED_PERCENT: u32 = 25;

/// Counts a judge's verdicts on answers that are known to be wrong, and on those known to be right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KnownTally {
    /// This many wrong answers got a verdict.
    pub wrong: i64,
    pub wrong_passed: i64,
    /// This many right answers got a verdict.
    pub right: i64,
    pub right_failed: i64,
    /// This many answers got none.
    pub unjudged: i64,
}

impl KnownTally {
    pub fn add(&mut self, is_right: bool, passed: Option<bool>) {
        match (is_right, passed) {
            (_, None) => self.unjudged += 1,
            (true, Some(passed)) => {
                self.right += 1;
                self.right_failed += i64::from(!passed);
            }
            (false, Some(passed)) => {
                self.wrong += 1;
                self.wrong_passed += i64::from(passed);
            }
        }
    }

    /// Returns Wilson's 95% interval for the share of wrong answers that the judge passes.
    pub fn wrong_passed_interval(&self) -> Option<[f64; 2]> {
        (self.wrong > 0).then(|| pass_rate_interval(self.wrong_passed, self.wrong))
    }

    /// An answer with no verdict counts as a wrong one that was passed, so that lost evidence never helps.
    pub fn passes_at_most(&self, percent: u32) -> bool {
        let (passed, of) = (self.wrong_passed + self.unjudged, self.wrong + self.unjudged);
        self.wrong > 0 && passed * 100 <= i64::from(percent) * of
    }
}
