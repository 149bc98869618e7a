//! Bar charts over time. Across, everything is a percentage, so a chart fits any width without scaling its text.

use std::fmt::Write;

use switchproof_domain::{
    timestamp::Timestamp,
    traffic::{DAY, HOUR, period_start, round_up},
};
use time::macros::format_description;

use crate::app::traffic::insights::{Figures, Insights};

/// The scale's top and its zero are at these pixel rows.
const TOP: f64 = 24.0;
const BOTTOM: f64 = 136.0;
/// Deploys nearer than this, in percent, share the later one's label.
const LABEL_ROOM: f64 = 7.0;

pub struct Chart {
    pub title: &'static str,
    pub series: Vec<Series>,
    pub top_label: String,
    pub periods: Vec<Period>,
    pub ticks: Vec<(f64, String)>,
    pub deploys: Vec<Mark>,
}

/// A later series is drawn over an earlier one, so it must be the smaller.
pub struct Series {
    pub name: &'static str,
    pub class: &'static str,
    pub value: fn(&Figures) -> Option<i64>,
}

pub struct Period {
    pub x: f64,
    pub width: f64,
    pub description: String,
    /// Each bar has a class, a top and a height.
    pub bars: Vec<(&'static str, f64, f64)>,
}

pub struct Mark {
    pub x: f64,
    pub number: i64,
    pub at: Timestamp,
    pub labelled: bool,
}

impl Chart {
    pub fn new(title: &'static str, insights: &Insights, series: Vec<Series>, show: impl Fn(i64) -> String) -> Self {
        let Insights { periods, period_ms, .. } = insights;
        let highest =
            periods.iter().flat_map(|period| series.iter().filter_map(|one| (one.value)(&period.figures))).max();
        let top = round_up(highest.unwrap_or(0));
        // The window may begin partway through its first period.
        let start = periods.first().map_or(0, |period| period_start(period.start, *period_ms).0);
        let slot = 100.0 / periods.len() as f64;
        let x = |time: Timestamp| tenths((time.0 - start) as f64 / *period_ms as f64 * slot);

        let drawn = periods.iter().map(|period| {
            let mut description = format!("{} UTC", label(period.start, *period_ms, true));
            let mut bars = Vec::new();
            for Series { name, class, value } in &series {
                let value = value(&period.figures);
                write!(description, " · {name}: {}", value.map_or("none known".to_owned(), &show)).ok();
                // However small, what is not zero shows.
                let height = value
                    .filter(|value| *value > 0)
                    .map(|value| tenths((BOTTOM - TOP) * value as f64 / top as f64).max(1.5));
                bars.extend(height.map(|height| (*class, tenths(BOTTOM - height), height)));
            }
            let left = x(period_start(period.start, *period_ms));
            Period { x: tenths(left + slot * 0.12), width: tenths(slot * 0.76), description, bars }
        });
        // About four ticks, each at a round time; a tick that shows only a date falls on a midnight.
        let unit = if *period_ms > HOUR { DAY } else { *period_ms };
        let apart = (insights.cohort.window.millis() / 4 + unit - 1) / unit * unit;
        let ticks = periods.iter().filter(|period| period.start.0 % apart == 0 && x(period.start) < 88.0);
        let marks = insights.deploys.iter().map(|deploy| (x(deploy.deployed_at), deploy));
        let marks: Vec<_> = marks.filter(|(x, _)| (0.0..=100.0).contains(x)).collect();
        let deploys = marks.iter().enumerate().map(|(index, (x, deploy))| {
            let labelled = marks.get(index + 1).is_none_or(|(next, _)| next - x >= LABEL_ROOM);
            Mark { x: *x, number: deploy.number, at: deploy.deployed_at, labelled }
        });
        Self {
            title,
            top_label: if highest > Some(0) { show(top) } else { "None".to_owned() },
            periods: drawn.collect(),
            ticks: ticks.map(|period| (x(period.start), label(period.start, *period_ms, false))).collect(),
            deploys: deploys.collect(),
            series,
        }
    }
}

fn tenths(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

fn label(time: Timestamp, period_ms: i64, in_full: bool) -> String {
    let format = match (period_ms, in_full) {
        (..DAY, true) => format_description!("[day padding:none] [month repr:short], [hour]:[minute]"),
        (..=HOUR, false) => format_description!("[hour]:[minute]"),
        _ => format_description!("[day padding:none] [month repr:short]"),
    };
    time.datetime().format(format).unwrap_or_default()
}
