//! Reads what came of asking one case again, to tell a regression from noise.
//!
//! The run's own answers are left out. A case is asked again because of how they fell, so they would tilt the count.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::counted;

/// Each arm answers this many times in one asking.
pub const TRIES: i64 = 5;
const FEWEST_GRADED: i64 = 3;
/// These are standard errors between the arms' pass rates. In five tries each, three passes apart is clear and two is a
/// hint.
const CLEAR_GAP: f64 = 1.8;
const SUGGESTIVE_GAP: f64 = 1.2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = TryCounts)]
pub struct Tally {
    pub passed: i64,
    pub failed: i64,
    pub ungraded: i64,
}

impl Tally {
    pub fn add(&mut self, passed: Option<bool>) {
        match passed {
            Some(true) => self.passed += 1,
            Some(false) => self.failed += 1,
            None => self.ungraded += 1,
        }
    }

    fn graded(self) -> i64 {
        self.passed + self.failed
    }

    fn pass_rate(self) -> f64 {
        self.passed as f64 / self.graded() as f64
    }
}

words! {
    #[schema(as = AskedAgainReading)]
    pub enum Reading { Regression, Improvement, Noise, BothFail, Unclear }
}

impl Reading {
    pub fn new(baseline: Tally, candidate: Tally) -> Self {
        if baseline.graded().min(candidate.graded()) < FEWEST_GRADED {
            return Self::Unclear;
        }
        let passed = baseline.passed + candidate.passed;
        let graded = baseline.graded() + candidate.graded();
        if passed == 0 {
            return Self::BothFail;
        }
        if passed == graded {
            return Self::Noise;
        }
        let pooled = passed as f64 / graded as f64;
        let spread = 1.0 / baseline.graded() as f64 + 1.0 / candidate.graded() as f64;
        let standard_error = (pooled * (1.0 - pooled) * spread).sqrt();
        match (baseline.pass_rate() - candidate.pass_rate()) / standard_error {
            drop if drop >= CLEAR_GAP => Self::Regression,
            drop if drop <= -CLEAR_GAP => Self::Improvement,
            drop if drop.abs() >= SUGGESTIVE_GAP => Self::Unclear,
            _ => Self::Noise,
        }
    }

    fn headline(self) -> &'static str {
        match self {
            Self::Regression => "This looks like a regression",
            Self::Improvement => "The candidate looks better on this case",
            Self::Noise => "Any difference on this case looks like noise",
            Self::BothFail => "Neither side passes this case, so check its answer key",
            Self::Unclear => "These tries cannot tell a regression from noise",
        }
    }
}

pub fn sentence(baseline: Tally, candidate: Tally) -> String {
    let ungraded = match baseline.ungraded + candidate.ungraded {
        0 => String::new(),
        count => format!(", with {} ungraded", counted(count, "more answer")),
    };
    format!(
        "{}: the baseline passed {} of {} and the candidate {} of {}{ungraded}.",
        Reading::new(baseline, candidate).headline(),
        baseline.passed,
        baseline.graded(),
        candidate.passed,
        candidate.graded(),
    )
}
