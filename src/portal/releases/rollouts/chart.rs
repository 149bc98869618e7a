//! A guard's difference and interval over time, beside its limit.

use itertools::Itertools;
use switchproof_domain::timestamp::Timestamp;

use crate::app::releases::rollouts::{GuardReport, Reading};

const LEFT: f64 = 36.0;
const RIGHT: f64 = 316.0;
const TOP: f64 = 6.0;
const BOTTOM: f64 = 94.0;

pub struct GuardChart {
    /// These two are lists of points, as SVG takes them.
    pub band: String,
    pub line: String,
    pub zero_y: f64,
    pub limit_y: f64,
    /// The axis runs this many points either way.
    pub reach: f64,
    pub from: Timestamp,
    pub minutes: i64,
}

impl GuardChart {
    /// The axis fits the newest interval. Earlier ones are far wider, and are cut off at its ends.
    pub fn new(guard: &GuardReport) -> Option<Self> {
        let [first, .., last] = guard.readings.as_slice() else { return None };
        let [low, high] = last.interval_95_points;
        let reach = ((1.5 * guard.max_points.max(high).max(-low) / 5.0).ceil() * 5.0).clamp(5.0, 100.0);
        let y = |points: f64| (TOP + (BOTTOM - TOP) * (reach - points.clamp(-reach, reach)) / (2.0 * reach)).round();
        let span = (last.at.0 - first.at.0).max(1) as f64;
        let point = |reading: &Reading, points: f64| {
            format!("{:.1},{}", LEFT + (RIGHT - LEFT) * (reading.at.0 - first.at.0) as f64 / span, y(points))
        };
        let end =
            |index: usize| guard.readings.iter().map(move |reading| point(reading, reading.interval_95_points[index]));
        Some(Self {
            band: end(1).chain(end(0).rev()).join(" "),
            line: guard.readings.iter().map(|reading| point(reading, reading.difference_points)).join(" "),
            zero_y: y(0.0),
            limit_y: y(guard.max_points),
            reach,
            from: first.at,
            minutes: (last.at - first.at).whole_minutes(),
        })
    }
}
