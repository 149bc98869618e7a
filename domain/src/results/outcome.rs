//! Whether verdicts meet a bar. Ungraded cells are tried both ways, so losing evidence never helps the candidate.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::paired::{PairCounts, Paired};
use crate::{
    runs::rule::Rule,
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

/// Whether each arm passed one case; `None` is ungraded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GradedCase {
    pub critical: bool,
    pub baseline: Option<bool>,
    pub candidate: Option<bool>,
}

words! {
    /// Names a clause for good, however its sentence is worded.
    pub enum ClauseId { PassCount, BaselinePassCount, Margin, CriticalCases, UngradedCases }
}

words! {
    /// Ordered from best to worst: the worst clause decides the outcome.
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
    /// Every case asked for, answered or not.
    pub case_count: i64,
    pub baseline_pass_count: i64,
    /// Cases in which either arm is ungraded.
    pub unknown_count: i64,
    pub clauses: Vec<Clause>,
    pub paired: Paired,
}

/// The cases with every ungraded cell decided for one side.
struct Scenario {
    counts: PairCounts,
    /// Leaves out ties that were only assumed: they narrow the interval without being evidence.
    without_assumed_ties: PairCounts,
    critical_failure: bool,
}

impl Scenario {
    fn new(cases: &[GradedCase], favours_candidate: bool) -> Self {
        let empty = PairCounts::default();
        let mut extreme = Self { counts: empty, without_assumed_ties: empty, critical_failure: false };
        for case in cases {
            let baseline = case.baseline.unwrap_or(!favours_candidate);
            let candidate = case.candidate.unwrap_or(favours_candidate);
            extreme.counts.add(baseline, candidate);
            if baseline != candidate || case.baseline.and(case.candidate).is_some() {
                extreme.without_assumed_ties.add(baseline, candidate);
            }
            extreme.critical_failure |= case.critical && !candidate;
        }
        extreme
    }

    fn intervals(&self) -> [[f64; 2]; 2] {
        [self.counts, self.without_assumed_ties].map(|counts| counts.interval().unwrap_or([-1.0, 1.0]))
    }
}

fn clause(id: ClauseId, reachable: bool, certain: bool, sentence: String) -> Clause {
    let state = match (reachable, certain) {
        (false, _) => ClauseState::Missed,
        (true, false) => ClauseState::Open,
        (true, true) => ClauseState::Met,
    };
    Clause { id, state, sentence }
}

pub fn assess(rule: &Rule, cases: &[GradedCase]) -> Assessment {
    let (best, worst) = (Scenario::new(cases, true), Scenario::new(cases, false));
    let mut graded = PairCounts::default();
    for (baseline, candidate) in cases.iter().filter_map(|case| case.baseline.zip(case.candidate)) {
        graded.add(baseline, candidate);
    }
    let case_count = cases.len() as i64;
    let unknown_count = case_count - graded.total();

    let both_ways = |id, holds: &dyn Fn(&Scenario) -> bool, sentence| clause(id, holds(&best), holds(&worst), sentence);
    let needed = rule.passes_needed();
    let sentence = format!("Passes at least {} of {}", grouped(needed), grouped(case_count));
    let mut clauses =
        vec![both_ways(ClauseId::PassCount, &|extreme| extreme.counts.candidate_passes() >= needed, sentence)];
    if rule.at_least_baseline_pass_count {
        let matches = |extreme: &Scenario| extreme.counts.candidate_passes() >= extreme.counts.baseline_passes();
        clauses.push(both_ways(ClauseId::BaselinePassCount, &matches, "Passes as many as the baseline".to_owned()));
    }
    if let Some(points) = rule.max_drop_points {
        let reachable = best.intervals().iter().any(|[_, high]| *high >= -points / 100.0);
        let certain = worst.intervals().iter().all(|[low, _]| *low > -points / 100.0);
        clauses.push(clause(
            ClauseId::Margin,
            reachable,
            certain,
            format!("Rules out a drop of {}", counted(points, "point")),
        ));
    }
    if rule.no_failure_on_critical_cases {
        let remark = if cases.iter().any(|case| case.critical) { "" } else { " (none is marked)" };
        clauses.push(both_ways(
            ClauseId::CriticalCases,
            &|extreme| !extreme.critical_failure,
            format!("Fails no critical case{remark}"),
        ));
    }
    let tolerance = match rule.max_unknown_cases {
        0 => "Every case is graded".to_owned(),
        most => format!("At most {} ungraded", counted(most, "case")),
    };
    clauses.push(clause(ClauseId::UngradedCases, true, unknown_count <= rule.max_unknown_cases.into(), tolerance));

    let outcome = match clauses.iter().map(|clause| clause.state).max() {
        Some(ClauseState::Met) => Outcome::MeetsBar,
        Some(ClauseState::Missed) => Outcome::DoesNotMeetBar,
        Some(ClauseState::Open) | None => Outcome::NotEnoughEvidence,
    };
    Assessment {
        outcome,
        sentence: outcome.sentence().to_owned(),
        pass_count: worst.counts.candidate_passes(),
        case_count,
        baseline_pass_count: best.counts.baseline_passes(),
        unknown_count,
        clauses,
        paired: graded.statistics(),
    }
}
