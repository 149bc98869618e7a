//! Cost against quality: each candidate's change in pass rate with its interval, and the margin.

use itertools::Itertools;
use switchproof_domain::{money::NanoUsd, runs::shortlists::standing::Standing};

use crate::{
    app::runs::shortlists::{Shortlist, ShortlistCandidate},
    view::{
        figures::{position, signed},
        results::shortlist as words,
        tone::Tone,
    },
};

/// The axis of quality reaches this many margins down at most, so that one broken candidate does not flatten the rest.
const DEEPEST_IN_MARGINS: f64 = 5.0;
/// Without a margin, the axis is scaled as for this one.
const POINTS_WITHOUT_A_MARGIN: f64 = 5.0;
/// These are fractions of the plot's width and height.
const PADDING: f64 = 0.06;
const MARKER_WIDTH: f64 = 0.03;
const LETTER_WIDTH: f64 = 0.0068;
const LABEL_HEIGHT: f64 = 0.075;

pub struct Chart {
    /// The winner comes last, so that nothing covers it.
    pub points: Vec<Point>,
    pub baseline_x: Option<String>,
    pub zero_y: String,
    pub margin: Option<Margin>,
    pub cost_ticks: Vec<Tick>,
    pub change_ticks: Vec<Tick>,
}

pub struct Margin {
    pub y: String,
    /// This is how much of the plot lies below it.
    pub height: String,
    pub points: f64,
}

pub struct Tick {
    pub at: String,
    pub label: String,
}

pub struct Point {
    /// This is its row in the table, counted from 1.
    pub number: usize,
    pub name: String,
    pub tone: Tone,
    pub is_winner: bool,
    /// A pilot says little of quality, so it is drawn faintly.
    pub is_pilot: bool,
    pub x: String,
    pub y: String,
    pub top: String,
    pub bottom: String,
    /// A point below the axis is drawn on it, and says how far down it is.
    pub beyond: Option<String>,
    pub label_y: String,
    pub label_on_left: bool,
}

/// A candidate's figures, with changes in points.
struct Figures<'a> {
    number: usize,
    candidate: &'a ShortlistCandidate,
    cost: NanoUsd,
    change: f64,
    interval: [f64; 2],
}

impl<'a> Figures<'a> {
    fn of((candidate, number): (&'a ShortlistCandidate, usize)) -> Option<Self> {
        let summary = candidate.summary.as_ref()?;
        let paired = summary.paired?;
        Some(Self {
            number,
            candidate,
            cost: summary.candidate.nano_usd_per_thousand_cases?,
            change: paired.difference? * 100.0,
            interval: paired.interval_95?.map(|end| end * 100.0),
        })
    }

    fn is_pilot(&self) -> bool {
        matches!(self.candidate.standing, Standing::Piloted | Standing::Running)
    }
}

/// Prices differ many times over, so the axis is logarithmic. A model that costs nothing stands at its left end.
struct CostAxis {
    lowest: f64,
    highest: f64,
}

impl CostAxis {
    fn around(costs: impl Iterator<Item = NanoUsd> + Clone) -> Self {
        let paid = costs.clone().filter(|cost| cost.0 > 0).map(|cost| (cost.0 as f64).log10());
        let (lowest, highest) = paid.minmax().into_option().unwrap_or((0.0, 0.0));
        let room_for_free = if costs.into_iter().any(|cost| cost.0 == 0) { 0.5 } else { 0.0 };
        let widening = (0.5 - (highest - lowest)).max(0.0) / 2.0;
        Self { lowest: lowest - room_for_free - widening, highest: highest + widening }
    }

    fn x(&self, cost: NanoUsd) -> f64 {
        let along = ((cost.0 as f64).log10() - self.lowest) / (self.highest - self.lowest);
        PADDING + if cost.0 == 0 { 0.0 } else { along * (1.0 - 2.0 * PADDING) }
    }

    fn ticks(&self) -> Vec<Tick> {
        let digits: &[i64] = if self.highest - self.lowest > 2.2 { &[1] } else { &[1, 2, 5] };
        let round = (3..18).flat_map(|power| digits.iter().map(move |digit| NanoUsd(digit * 10_i64.pow(power))));
        let shown = round.filter(|cost| (0.02..=0.98).contains(&self.x(*cost)));
        shown.map(|cost| Tick { at: position(self.x(cost)), label: cost.to_string() }).collect()
    }
}

struct ChangeAxis {
    lowest: f64,
    highest: f64,
    step: f64,
}

impl ChangeAxis {
    fn around(figures: &[Figures], margin: f64) -> Self {
        // A pilot's interval spans everything, and a clear loser's lower end is of no interest.
        let of_interest = |figures: &Figures| match figures.candidate.standing {
            _ if figures.is_pilot() => vec![figures.change],
            Standing::DoesNotMeetBar => vec![figures.change - margin / 2.0],
            _ => figures.interval.to_vec(),
        };
        let values = figures.iter().flat_map(of_interest).chain([-2.0 * margin, margin]);
        let (lowest, highest) = values.minmax().into_option().unwrap_or_default();
        let lowest = lowest.max(-DEEPEST_IN_MARGINS * margin).max(-100.0);
        let steps = [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0];
        let step = steps.into_iter().find(|step| (highest - lowest) / step <= 7.0).unwrap_or(50.0);
        Self { lowest: (lowest / step).floor() * step, highest: (highest / step).ceil() * step, step }
    }

    fn y(&self, points: f64) -> f64 {
        ((self.highest - points) / (self.highest - self.lowest)).clamp(0.0, 1.0)
    }

    fn ticks(&self) -> Vec<Tick> {
        let tick = |steps: i32| {
            let points = self.lowest + f64::from(steps) * self.step;
            Tick { at: position(self.y(points)), label: signed(points).trim_end_matches(".0").to_owned() }
        };
        (0..=((self.highest - self.lowest) / self.step).round() as i32).map(tick).collect()
    }
}

/// Keeps each label clear of the markers and of the labels before it.
struct Labels(Vec<([f64; 2], f64)>);

impl Labels {
    /// Returns the label's height, and whether it stands on the left of its marker.
    fn place(&mut self, x: f64, y: f64, name: &str) -> (f64, bool) {
        let (gap, width) = (MARKER_WIDTH * 0.6, name.chars().count() as f64 * LETTER_WIDTH);
        let span = |on_left| if on_left { [x - gap - width, x - gap] } else { [x + gap, x + gap + width] };
        let is_free = |&(y, on_left): &(f64, bool)| {
            let [from, to] = span(on_left);
            let is_clear = |([other_from, other_to], other_y): &([f64; 2], f64)| {
                to < *other_from || from > *other_to || (y - other_y).abs() > LABEL_HEIGHT * 1.1
            };
            from >= 0.0 && to <= 1.0 && (0.0..=1.0).contains(&y) && self.0.iter().all(is_clear)
        };
        // Just above or below comes first, since the lines for no change and for the margin pass through many markers.
        let rows = [-0.6, 0.6, -1.5, 1.5, -2.5, 2.5].map(|rows| y + rows * LABEL_HEIGHT);
        let (y, on_left) = rows
            .chunks(2)
            .flat_map(|pair| [false, true].into_iter().cartesian_product(pair))
            .map(|(on_left, y)| (*y, on_left))
            .find(is_free)
            .unwrap_or((y, x > 0.5));
        self.0.push((span(on_left), y));
        (y, on_left)
    }
}

impl Chart {
    /// There is no chart until a candidate has both a price and a graded case.
    pub fn new(shortlist: &Shortlist) -> Option<Self> {
        let mut figures = shortlist.candidates.iter().zip(1..).filter_map(Figures::of).collect_vec();
        figures.first()?;
        figures.sort_by_key(|figures| !shortlist.is_winner(figures.candidate));
        let (baseline, margin) = (shortlist.baseline_nano_usd_per_thousand_cases, shortlist.rule.max_drop_points);
        let costs = CostAxis::around(figures.iter().map(|figures| figures.cost).chain(baseline));
        let changes = ChangeAxis::around(&figures, margin.unwrap_or(POINTS_WITHOUT_A_MARGIN));

        let markers =
            figures.iter().map(|figures| (figures.cost, figures.change)).chain(baseline.map(|cost| (cost, 0.0)));
        let marker = |(cost, change)| ([-0.5, 0.5].map(|side| costs.x(cost) + side * MARKER_WIDTH), changes.y(change));
        let mut labels = Labels(markers.map(marker).collect());
        // Labels also keep off the baseline's name, above its marker, and off the ends of intervals past a pilot.
        let name = |cost: NanoUsd| {
            ([-1.2, 1.2].map(|side: f64| costs.x(cost) + side * MARKER_WIDTH), changes.y(0.0) - LABEL_HEIGHT)
        };
        let tried = figures.iter().filter(|figures| !figures.is_pilot());
        let ends = tried.flat_map(|figures| figures.interval.map(|end| marker((figures.cost, end))));
        labels.0.extend(baseline.map(name).into_iter().chain(ends));
        let point = |figures: &Figures| {
            let Figures { number, candidate, cost, change, interval: [low, high] } = *figures;
            let (x, y) = (costs.x(cost), changes.y(change));
            let (label_y, label_on_left) = labels.place(x, y, &candidate.name);
            Point {
                number,
                name: candidate.name.clone(),
                tone: words::standing(shortlist, candidate).0,
                is_winner: shortlist.is_winner(candidate),
                is_pilot: figures.is_pilot(),
                x: position(x),
                y: position(y),
                top: position(changes.y(high)),
                bottom: position(changes.y(low)),
                beyond: (change < changes.lowest).then(|| signed(change.round()).trim_end_matches(".0").to_owned()),
                label_y: position(label_y),
                label_on_left,
            }
        };
        let mut points = figures.iter().map(point).collect_vec();
        points.reverse();
        Some(Self {
            points,
            baseline_x: baseline.map(|cost| position(costs.x(cost))),
            zero_y: position(changes.y(0.0)),
            margin: margin.map(|points| {
                let y = changes.y(-points);
                Margin { y: position(y), height: position(1.0 - y), points }
            }),
            cost_ticks: costs.ticks(),
            change_ticks: changes.ticks(),
        })
    }
}
