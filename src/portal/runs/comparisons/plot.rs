//! The candidates side by side: what each costs against how often it passes.

use itertools::Itertools;
use switchproof_domain::{id::RunId, money::NanoUsd, results::summary::ArmSummary, runs::state::RunState};

use crate::{
    app::runs::{Candidates, Run},
    view::{figures::position, results::outcome, tone::Tone},
};

/// Each axis has at most this many steps.
const STEPS: i64 = 5;
/// The room that a numbered marker needs, as a fraction of the narrowest plot's width and of its height.
const MARKER_WIDTH: f64 = 0.08;
const MARKER_HEIGHT: f64 = 0.1;

pub struct Plot {
    /// The baseline comes first, and then the candidates from the cheapest up.
    pub points: Vec<Point>,
    pub cost_ticks: Vec<Tick>,
    pub rate_ticks: Vec<Tick>,
    pub sample_version: i64,
}

pub struct Point {
    /// The baseline has no run of its own.
    pub run: Option<(RunId, i64)>,
    pub name: String,
    pub status: (Tone, &'static str),
    pub open_drop: Option<String>,
    pub bar_set_after_answers: bool,
    pub cheapest: bool,
    pub cost: Option<NanoUsd>,
    pub rate: String,
    pub interval: String,
    /// A point with no price is not drawn.
    pub place: Option<Position>,
}

pub struct Position {
    /// These are fractions of the plot's width and height.
    pub x: f64,
    pub y: f64,
    /// This says where the marker goes, which is beside `x` if another one is there.
    pub marker_x: f64,
    pub top: String,
    pub bottom: String,
    /// Past the middle, a point has its label on its left.
    pub on_the_right: bool,
}

pub struct Tick {
    pub at: String,
    pub label: String,
}

struct Axes {
    cost_step: i64,
    highest_cost: i64,
    /// The rates are in percent.
    rate_step: i64,
    lowest_rate: i64,
}

impl Plot {
    /// A run that was cancelled, or got no answer, says nothing of its candidate. A shortlist has its own chart.
    pub fn includes(run: &Run) -> bool {
        run.summary.is_some() && run.state != RunState::Abandoned && run.shortlist_id.is_none()
    }

    pub fn new(Candidates { runs, cheapest_meeting_its_bar }: Candidates) -> Option<Self> {
        let runs = runs.iter().filter(|run| Self::includes(run));
        let runs = runs.filter_map(|run| Some((run, run.summary.as_ref()?))).collect_vec();
        let &(newest, summary) = runs.first()?;
        let axes = Axes::around(runs.iter().map(|run| run.1.candidate).chain([summary.baseline]));
        let point = |name: &str, arm: ArmSummary, run: &Run| {
            let [low, high] = arm.pass_rate_interval_95;
            let rate = arm.pass_count as f64 / run.cases_counted().max(1) as f64;
            let cost = arm.nano_usd_per_thousand_cases;
            Point {
                run: None,
                name: name.to_owned(),
                status: (Tone::Neutral, "Baseline"),
                open_drop: None,
                bar_set_after_answers: false,
                cheapest: false,
                cost,
                rate: format!("{:.1}%", rate * 100.0),
                interval: format!("{}–{}%", (low * 100.0).floor(), (high * 100.0).ceil()),
                place: cost.map(|cost| Position {
                    x: axes.x(cost.0),
                    marker_x: axes.x(cost.0),
                    y: axes.y(rate),
                    top: position(axes.y(high)),
                    bottom: position(axes.y(low)),
                    on_the_right: cost.0 > axes.highest_cost / 2,
                }),
            }
        };
        let candidates = runs.iter().map(|(run, summary)| Point {
            run: Some((run.run_id, run.number)),
            status: outcome::badge(run),
            open_drop: outcome::open_drop_in_list(run),
            bar_set_after_answers: run.plan.bar_set_after_answers,
            cheapest: cheapest_meeting_its_bar == Some(run.run_id),
            ..point(&run.plan.arms[1].name, summary.candidate, run)
        });
        let candidates = candidates.sorted_by_key(|point| (point.cost.is_none(), point.cost));
        let cost_tick = |cost| Tick { at: position(axes.x(cost)), label: NanoUsd(cost).to_string() };
        let rate_tick = |rate| Tick { at: position(axes.y(rate as f64 / 100.0)), label: format!("{rate}%") };
        let mut points =
            [point(&newest.plan.arms[0].name, summary.baseline, newest)].into_iter().chain(candidates).collect_vec();
        spread_markers(&mut points);
        Some(Self {
            points,
            cost_ticks: (0..=axes.highest_cost).step_by(axes.cost_step as usize).map(cost_tick).collect(),
            rate_ticks: (axes.lowest_rate..=100).step_by(axes.rate_step as usize).map(rate_tick).collect(),
            sample_version: newest.plan.sample_set_version,
        })
    }

    /// The winner is drawn last, so that nothing covers it.
    pub fn in_drawing_order(&self) -> Vec<&Point> {
        self.points.iter().sorted_by_key(|point| point.cheapest).collect()
    }

    pub fn cheapest(&self) -> Option<&Point> {
        self.points.iter().find(|point| point.cheapest)
    }
}

impl Position {
    /// Returns `x`, `y` and `marker_x` as percentages.
    pub fn percentages(&self) -> (String, String, String) {
        (position(self.x), position(self.y), position(self.marker_x))
    }
}

/// Moves each marker sideways to the nearest free place, if there is one. The winner and the baseline choose first.
fn spread_markers(points: &mut [Point]) {
    let mut taken: Vec<(f64, f64)> = Vec::new();
    let in_turn = points.iter_mut().sorted_by_key(|point| !point.cheapest);
    for place in in_turn.filter_map(|point| point.place.as_mut()) {
        let is_free = |x: &f64| {
            let is_clear = |(other_x, other_y): &(f64, f64)| {
                (x - other_x).abs() > MARKER_WIDTH * 0.9 || (place.y - other_y).abs() > MARKER_HEIGHT
            };
            (0.0..=1.0).contains(x) && taken.iter().all(is_clear)
        };
        let shifts = (0..=12).flat_map(|steps| [steps, -steps]);
        let free = shifts.map(|steps| place.x + f64::from(steps) * MARKER_WIDTH).find(is_free);
        place.marker_x = free.unwrap_or(place.x);
        taken.push((place.marker_x, place.y));
    }
}

impl Axes {
    fn around(arms: impl Iterator<Item = ArmSummary> + Clone) -> Self {
        let cost = arms.clone().filter_map(|arm| arm.nano_usd_per_thousand_cases).max().map_or(0, |cost| cost.0);
        let lowest = arms.map(|arm| (arm.pass_rate_interval_95[0] * 100.0) as i64).min().unwrap_or(0);
        let (cost_step, highest_cost) = steps(cost);
        let (rate_step, rates) = steps(100 - lowest);
        Self { cost_step, highest_cost, rate_step, lowest_rate: 100 - rates }
    }

    fn x(&self, cost: i64) -> f64 {
        cost as f64 / self.highest_cost as f64
    }

    fn y(&self, rate: f64) -> f64 {
        (1.0 - rate) * 100.0 / (100 - self.lowest_rate) as f64
    }
}

/// Returns the smallest round step that covers a span, and the span rounded up to whole steps.
fn steps(span: i64) -> (i64, i64) {
    let span = span.max(1);
    let mut round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_i64.pow(power)));
    let step = round.find(|step| (span - 1) / step < STEPS).unwrap_or(span);
    (step, ((span - 1) / step + 1).saturating_mul(step))
}
