//! The stages that suit the traffic on a release's routes, and how long they would take.

use super::{quality::PROPOSED_SAMPLE_PERCENT, terms::Stage};
use crate::text::counted;

const HOUR: i64 = 60 * 60;
const DAY: i64 = 24 * HOUR;
const WEEK: i64 = 7 * DAY;
/// The first is the fewest with which a guard that is over its limit holds a stage.
const ANSWERS_ON_QUIET_ROUTES: [u32; 3] = [30, 60, 100];

#[derive(Clone, Copy, Debug)]
pub struct Pace {
    pub stages: [Stage; 3],
    /// Live quality samples this share of requests.
    pub sample_percent: u32,
    weekly_requests: i64,
}

impl Pace {
    /// Where the usual stages would take more than a week, each asks for fewer answers.
    pub fn for_weekly_requests(weekly_requests: i64) -> Self {
        let mut pace = Self { stages: Stage::PROPOSED, sample_percent: PROPOSED_SAMPLE_PERCENT, weekly_requests };
        if pace.seconds() > WEEK {
            for (stage, answers) in pace.stages.iter_mut().zip(ANSWERS_ON_QUIET_ROUTES) {
                stage.min_requests = answers;
            }
            pace.sample_percent = 100;
        }
        pace
    }

    fn seconds(&self) -> i64 {
        let of_stage = |stage: &Stage| {
            let requests = i64::from(stage.min_requests) * 100 / i64::from(stage.percent);
            (requests * WEEK / self.weekly_requests.max(1)).max(stage.min_seconds.into())
        };
        self.stages.iter().map(of_stage).sum()
    }

    /// Follows "it takes".
    pub fn duration_in_words(&self) -> String {
        let seconds = self.seconds();
        let about = |unit: i64, noun| format!("about {}", counted((seconds + unit / 2) / unit, noun));
        match seconds / DAY {
            0..2 => about(HOUR, "hour"),
            2..=30 => about(DAY, "day"),
            _ => "more than a month".to_owned(),
        }
    }
}
