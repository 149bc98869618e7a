//! Whether verdicts meet a bar. Ungraded cells are tried both ways, so losing evidence never helps the candidate.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    paired::{PairCounts, Paired},
    stopping::Stopping,
};
use crate::{
    runs::rule::{Rule, TagRule},
    text::{counted, grouped},
};

words! {
    pub enum Outcome { MeetsBar, DoesNotMeetBar, NotEnoughEvidence }
}

impl Outcome {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::MeetsBar => "Meets your bar on these examples",
            Self::DoesNotMeetBar => "Does not meet your bar on these examples",
            Self::NotEnoughEvidence => "Not enough evidence to say",
        }
    }
}

/// All that the outcome reads of one case. A bundle holds this even when it leaves content out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GradedCase {
    pub critical: bool,
    /// This says whether the arm passed, or `None` if it is ungraded.
    pub baseline: Option<bool>,
    pub candidate: Option<bool>,
    /// This is `None` if the candidate gave no answer, or the bar has no latency limit.
    pub candidate_latency_ms: Option<i64>,
    /// These are the case's tags that the bar names.
    pub tags: Vec<String>,
    /// A run that stops early did not come to this case.
    pub not_run: bool,
}

impl GradedCase {
    /// Returns whether the baseline and the candidate passed, with what is ungraded decided for one side.
    pub fn decided(&self, favours_candidate: bool) -> (bool, bool) {
        (self.baseline.unwrap_or(!favours_candidate), self.candidate.unwrap_or(favours_candidate))
    }

    fn is_unknown(&self) -> bool {
        !self.not_run && self.baseline.and(self.candidate).is_none()
    }
}

words! {
    /// Names a clause for good, however its sentence is worded.
    pub enum ClauseId { PassCount, BaselinePassCount, Margin, TagFloor, TagMargin, Latency, CriticalCases, UngradedCases, PlantedFaults, KnownVerdicts, Audit }
}

words! {
    /// The states are ordered from best to worst: the worst clause decides the outcome.
    pub enum ClauseState { Met, Open, Missed }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Clause {
    pub id: ClauseId,
    pub state: ClauseState,
    pub sentence: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Assessment {
    pub outcome: Outcome,
    pub sentence: String,
    pub pass_count: i64,
    /// Every case asked for, answered or not. A run that stops early counts only those that it ran.
    pub case_count: i64,
    pub baseline_pass_count: i64,
    /// Cases in which either arm is ungraded.
    pub unknown_count: i64,
    /// The largest drop in pass rate that these cases cannot rule out, in points, with every ungraded cell counted
    /// against the candidate. It is rounded up to a tenth, and is 0 when they rule out any drop.
    pub open_drop_points: f64,
    pub clauses: Vec<Clause>,
    pub paired: Paired,
    /// It is present if the run stops early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopping: Option<Stopping>,
}

/// Some cases, with every ungraded cell decided for one side.
#[derive(Default)]
struct Scenario {
    counts: PairCounts,
    /// Leaves out ties that were only assumed: they narrow the interval without being evidence.
    without_assumed_ties: PairCounts,
    critical_failure: bool,
}

impl Scenario {
    fn add(&mut self, case: &GradedCase, favours_candidate: bool) {
        let (baseline, candidate) = case.decided(favours_candidate);
        self.counts.add(baseline, candidate);
        if baseline != candidate || case.baseline.and(case.candidate).is_some() {
            self.without_assumed_ties.add(baseline, candidate);
        }
        self.critical_failure |= case.critical && !candidate;
    }

    /// Returns the span of its intervals, with and without the assumed ties.
    fn widest_interval(&self) -> [f64; 2] {
        let [low, high] = self.counts.interval().unwrap_or([-1.0, 1.0]);
        let [other_low, other_high] = self.without_assumed_ties.interval().unwrap_or([-1.0, 1.0]);
        [low.min(other_low), high.max(other_high)]
    }
}

/// The best and the worst that some cases could still come to for the candidate.
#[derive(Default)]
struct BothWays {
    best: Scenario,
    worst: Scenario,
}

impl BothWays {
    fn new<'a>(cases: impl IntoIterator<Item = &'a GradedCase>) -> Self {
        let mut both = Self::default();
        for case in cases {
            both.best.add(case, true);
            both.worst.add(case, false);
        }
        both
    }

    fn check(&self, holds: impl Fn(&Scenario) -> bool) -> ClauseState {
        ClauseState::new(holds(&self.best), holds(&self.worst))
    }

    fn check_margin(&self, points: f64) -> ClauseState {
        let [_, highest] = self.best.widest_interval();
        let [lowest, _] = self.worst.widest_interval();
        ClauseState::new(highest >= -points / 100.0, lowest > -points / 100.0)
    }
}

impl ClauseState {
    pub(super) fn new(within_reach: bool, certain: bool) -> Self {
        match (within_reach, certain) {
            (false, _) => Self::Missed,
            (true, false) => Self::Open,
            (true, true) => Self::Met,
        }
    }
}

/// Assesses a run that takes every case of its sample.
pub fn assess(rule: &Rule, cases: &[GradedCase]) -> Assessment {
    let check_margin = |tag: Option<&String>, points| {
        BothWays::new(cases.iter().filter(|case| tag.is_none_or(|tag| case.tags.contains(tag)))).check_margin(points)
    };
    let [lowest, _] = BothWays::new(cases).worst.widest_interval();
    Assessment::new(clauses(rule, cases, check_margin), cases, lowest)
}

/// `check_margin` settles a margin of so many points, over the cases that have a tag or over them all.
pub(super) fn clauses(
    rule: &Rule,
    cases: &[GradedCase],
    check_margin: impl Fn(Option<&String>, f64) -> ClauseState,
) -> Vec<Clause> {
    let all = BothWays::new(cases);
    // Bundles of the first format tell their clauses apart by this order.
    let mut clauses = vec![pass_count_clause(rule.passes_needed(), &all)];
    clauses.extend(rule.at_least_baseline_pass_count.then(|| baseline_clause(&all)));
    clauses.extend(rule.max_drop_points.map(|points| margin_clause(points, check_margin(None, points))));
    clauses.extend(rule.tags.iter().flat_map(|tag_rule| tag_clauses(tag_rule, cases, &check_margin)));
    clauses.extend(rule.max_p95_ms.map(|limit| latency_clause(limit, cases)));
    clauses.extend(rule.no_failure_on_critical_cases.then(|| critical_clause(cases, &all)));
    clauses.push(ungraded_clause(rule.max_unknown_cases, count(cases, GradedCase::is_unknown)));
    clauses
}

/// Rounds a change's drop up to a tenth of a point.
pub(super) fn drop_points(change: f64) -> f64 {
    if change < 0.0 { (-change * 1000.0).ceil() / 10.0 } else { 0.0 }
}

fn count(cases: &[GradedCase], counts: impl Fn(&GradedCase) -> bool) -> i64 {
    cases.iter().filter(|case| counts(case)).count() as i64
}

impl Assessment {
    /// Says the interval in plain words. A run that stops early ends with its interval just inside the margin, where
    /// "could be" would seem to deny the outcome.
    pub fn paired_sentence(&self) -> String {
        let has_met_margin =
            self.clauses.iter().any(|clause| (clause.id, clause.state) == (ClauseId::Margin, ClauseState::Met));
        match self.paired.interval_95 {
            Some([low, _]) if self.stopping.is_some() && has_met_margin && low < 0.0 => {
                format!("The candidate is at most {:.1} points worse.", drop_points(low))
            }
            _ => self.paired.sentence(),
        }
    }

    /// `lowest` is the lowest change in pass rate that the cases leave open.
    pub(super) fn new(clauses: Vec<Clause>, cases: &[GradedCase], lowest: f64) -> Self {
        let mut graded = PairCounts::default();
        for (baseline, candidate) in cases.iter().filter_map(|case| case.baseline.zip(case.candidate)) {
            graded.add(baseline, candidate);
        }
        let outcome = match clauses.iter().map(|clause| clause.state).max() {
            Some(ClauseState::Met) => Outcome::MeetsBar,
            Some(ClauseState::Missed) => Outcome::DoesNotMeetBar,
            Some(ClauseState::Open) | None => Outcome::NotEnoughEvidence,
        };
        Self {
            outcome,
            sentence: outcome.sentence().to_owned(),
            pass_count: count(cases, |case| case.candidate == Some(true)),
            case_count: count(cases, |case| !case.not_run),
            baseline_pass_count: count(cases, |case| case.baseline == Some(true)),
            unknown_count: count(cases, GradedCase::is_unknown),
            open_drop_points: drop_points(lowest),
            clauses,
            paired: graded.statistics(),
            stopping: None,
        }
    }
}

fn pass_count_clause(needed: i64, all: &BothWays) -> Clause {
    Clause {
        id: ClauseId::PassCount,
        state: all.check(|scenario| scenario.counts.candidate_passes() >= needed),
        sentence: format!("Passes at least {} of {}", grouped(needed), grouped(all.best.counts.total())),
    }
}

fn baseline_clause(all: &BothWays) -> Clause {
    Clause {
        id: ClauseId::BaselinePassCount,
        state: all.check(|scenario| scenario.counts.candidate_passes() >= scenario.counts.baseline_passes()),
        sentence: "Passes as many as the baseline".to_owned(),
    }
}

fn margin_clause(points: f64, state: ClauseState) -> Clause {
    Clause { id: ClauseId::Margin, state, sentence: format!("Is less than {} worse", counted(points, "point")) }
}

fn tag_clauses(
    TagRule { tag, min_pass_percent, max_drop_points }: &TagRule,
    cases: &[GradedCase],
    check_margin: impl Fn(Option<&String>, f64) -> ClauseState,
) -> Vec<Clause> {
    let tagged = BothWays::new(cases.iter().filter(|case| case.tags.contains(tag)));
    let (count, passes) = (tagged.worst.counts.total(), tagged.worst.counts.candidate_passes());
    let floor = min_pass_percent.map(|percent| {
        let reaches = |scenario: &Scenario| scenario.counts.candidate_passes() * 100 >= i64::from(percent) * count;
        Clause {
            id: ClauseId::TagFloor,
            state: if count == 0 { ClauseState::Open } else { tagged.check(reaches) },
            sentence: format!("Passes {percent}% of “{tag}” ({} of {})", grouped(passes), grouped(count)),
        }
    });
    let margin = max_drop_points.map(|points| Clause {
        id: ClauseId::TagMargin,
        state: check_margin(Some(tag), points),
        sentence: format!("Is less than {} worse on “{tag}” ({})", counted(points, "point"), counted(count, "case")),
    });
    floor.into_iter().chain(margin).collect()
}

/// A case with no answer is tried both as fast and as slow, since slow calls are the ones that time out.
fn latency_clause(limit_ms: u32, cases: &[GradedCase]) -> Clause {
    let needed = (cases.len() * 95).div_ceil(100);
    let latencies = cases.iter().map(|case| case.candidate_latency_ms);
    let in_time = latencies.clone().flatten().filter(|latency| *latency <= limit_ms.into()).count();
    let unanswered = latencies.filter(Option::is_none).count();
    Clause {
        id: ClauseId::Latency,
        state: ClauseState::new(in_time + unanswered >= needed, in_time >= needed),
        sentence: format!(
            "Answers 95% within {} ms ({} of {})",
            grouped(limit_ms),
            grouped(in_time),
            grouped(cases.len())
        ),
    }
}

fn critical_clause(cases: &[GradedCase], all: &BothWays) -> Clause {
    let remark = if cases.iter().any(|case| case.critical) { "" } else { " (none marked)" };
    Clause {
        id: ClauseId::CriticalCases,
        state: all.check(|scenario| !scenario.critical_failure),
        sentence: format!("Fails no critical case{remark}"),
    }
}

fn ungraded_clause(allowed: u32, unknown_count: i64) -> Clause {
    Clause {
        id: ClauseId::UngradedCases,
        state: ClauseState::new(true, unknown_count <= allowed.into()),
        sentence: match allowed {
            0 => "Every case is graded".to_owned(),
            most => format!("At most {} ungraded", counted(most, "case")),
        },
    }
}
