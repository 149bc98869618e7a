//! The chart of a run that stops early: its interval, closing on the margin as cases come in.

use itertools::Itertools;
use switchproof_domain::{results::stopping::IntervalAt, runs::rule::USUAL_MARGIN_POINTS};

use crate::view::figures::{position, signed};

/// The axis reaches at least this many margins each way, so that its scale holds still once the interval is narrow.
const MARGINS_SHOWN: f64 = 4.0;

pub struct Closing {
    /// This outlines the band in a box of 100 by 100.
    pub outline: String,
    /// These count the graded cases at the band's two ends.
    pub first_cases: i64,
    pub cases: i64,
    pub low: String,
    pub high: String,
    pub margin: Option<Level>,
}

pub struct Level {
    pub y: String,
    pub label: String,
}

impl Closing {
    /// Returns `None` until there are two readings to draw a band between.
    pub fn new(history: &[IntervalAt], drop_points: Option<f64>) -> Option<Self> {
        let [first, .., newest] = history else { return None };
        let [low, high] = newest.interval;
        let reach = (drop_points.unwrap_or(USUAL_MARGIN_POINTS) / 100.0 * MARGINS_SHOWN).max((-low).max(high) * 2.0);
        let height = |change: f64| (0.5 - change / reach / 2.0).clamp(0.0, 1.0);
        let corner = |at: &IntervalAt, end: usize| {
            let across = (at.cases - first.cases) as f64 / (newest.cases - first.cases) as f64;
            format!("{:.1},{:.1}", across * 100.0, height(at.interval[end]) * 100.0)
        };
        let (upper, lower) = (history.iter().map(|at| corner(at, 1)), history.iter().rev().map(|at| corner(at, 0)));
        Some(Self {
            outline: upper.chain(lower).join(" "),
            first_cases: first.cases,
            cases: newest.cases,
            low: signed((low * 1000.0).floor() / 10.0),
            high: signed((high * 1000.0).ceil() / 10.0),
            margin: drop_points.map(|points| Level { y: position(height(-points / 100.0)), label: signed(-points) }),
        })
    }
}
