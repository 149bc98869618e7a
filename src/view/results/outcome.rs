//! How an outcome and its clauses read.

use std::borrow::Borrow;

use switchproof_domain::{
    results::{
        findings::OpenQuestion,
        outcome::{Assessment, Clause, ClauseId, ClauseState, Outcome},
        stopping::StopReason,
    },
    runs::{rule::USUAL_MARGIN_POINTS, state::RunState},
    text::{counted, grouped},
};

use crate::{
    app::{results::Results, runs::Run},
    view::tone::Tone,
};

pub fn tone(results: &Results) -> Tone {
    if results.rests_on_lost_answers {
        return Tone::Warn;
    }
    outcome_badge(results.assessment.outcome, Some(results.assessment.open_drop_points)).0
}

/// Returns the tone and words of a run's badge in a list.
pub fn badge(run: &Run) -> (Tone, &'static str) {
    match (&run.summary, run.canceled_at) {
        (Some(_), Some(_)) => (Tone::Neutral, "Cancelled"),
        (None, Some(_)) => (Tone::Neutral, "Cancelling"),
        (None, None) if run.state == RunState::Queued => (Tone::Info, "Queued"),
        (None, None) if run.progress.is_some_and(|progress| progress.waiting_for.is_some()) => (Tone::Warn, "Waiting"),
        (None, None) if run.state == RunState::Scoring => (Tone::Info, "Grading"),
        (None, None) => (Tone::Info, "Running"),
        (Some(summary), None) if summary.rests_on_lost_answers => (Tone::Warn, "Cannot support a change"),
        (Some(summary), None) => outcome_badge(summary.outcome, summary.open_drop_points),
    }
}

/// Green is kept for a result that also rules out the usual margin.
pub(super) fn outcome_badge(outcome: Outcome, open_drop_points: Option<f64>) -> (Tone, &'static str) {
    let rules_out_margin = open_drop_points.is_some_and(|points| points <= USUAL_MARGIN_POINTS);
    match outcome {
        Outcome::MeetsBar if rules_out_margin => (Tone::Good, "Meets the bar"),
        Outcome::MeetsBar => (Tone::Info, "Meets the bar"),
        Outcome::DoesNotMeetBar => (Tone::Bad, "Does not meet the bar"),
        Outcome::NotEnoughEvidence => (Tone::Warn, "Not enough evidence"),
    }
}

/// Says how much worse the candidate may be, in the words of the margin's clause. It goes wherever the outcome does.
pub fn open_drop(points: impl Borrow<f64>) -> String {
    match *points.borrow() {
        0.0 => "No worse than the baseline".to_owned(),
        points if points <= USUAL_MARGIN_POINTS => format!("At most {points:.1} points worse"),
        points => format!("Could be {points:.1} points worse"),
    }
}

/// Says the same of a run in a list, once it has an outcome to show.
pub fn open_drop_in_list(run: &Run) -> Option<String> {
    let summary = run.summary.as_ref().filter(|summary| run.canceled_at.is_none() && !summary.rests_on_lost_answers)?;
    summary.open_drop_points.map(open_drop)
}

/// Returns whether more cases are what it would take to trust this result, or to overturn it.
pub fn wants_more_cases(results: &Results) -> bool {
    let Assessment { clauses, open_drop_points, outcome, .. } = &results.assessment;
    if let Some(stopping) = results.assessment.stopping {
        return matches!(stopping.reason, Some(StopReason::TooClose | StopReason::OutOfCases));
    }
    if *outcome == Outcome::DoesNotMeetBar {
        // Falling a few passes short of the baseline is as often chance as not. Any other miss stands.
        let mut missed = clauses.iter().filter(|clause| clause.state == ClauseState::Missed);
        return results.open_question.is_some() && missed.all(|clause| clause.id == ClauseId::BaselinePassCount);
    }
    let is_open_margin = |clause: &Clause| {
        matches!(clause.id, ClauseId::Margin | ClauseId::TagMargin) && clause.state == ClauseState::Open
    };
    *open_drop_points > USUAL_MARGIN_POINTS || clauses.iter().any(is_open_margin)
}

/// Counts the cases that a run which stops early left out, as in `2,688 not needed`.
pub fn cases_left(results: &Results) -> Option<String> {
    let stopping = results.assessment.stopping.filter(|stopping| stopping.cases_not_run > 0)?;
    let is_settled = matches!(stopping.reason, Some(StopReason::Met | StopReason::Missed));
    Some(format!("{} not {}", grouped(stopping.cases_not_run), if is_settled { "needed" } else { "run" }))
}

/// Names the kind of interval that the results give.
pub fn interval_name(results: &Results) -> &'static str {
    if results.assessment.stopping.is_some() {
        "an interval that holds wherever the run stops"
    } else {
        "its 95% interval"
    }
}

/// Returns the bar's latency limit in milliseconds, and how the candidate fared against it.
pub fn latency_limit(results: &Results) -> Option<(u32, ClauseState)> {
    let clause = results.assessment.clauses.iter().find(|clause| clause.id == ClauseId::Latency)?;
    Some((results.run.plan.rule.max_p95_ms?, clause.state))
}

/// Every bar asks for one pass. Where nobody set a count and that is met, it is not worth a line.
pub fn clauses(results: &Results) -> impl Iterator<Item = &Clause> {
    let has_count = results.run.plan.rule.min_pass_count.is_some();
    let clauses = results.assessment.clauses.iter();
    clauses.filter(move |clause| has_count || (clause.id, clause.state) != (ClauseId::PassCount, ClauseState::Met))
}

pub fn clause_badge(state: &ClauseState) -> (Tone, &'static str) {
    match state {
        ClauseState::Met => (Tone::Good, "Met"),
        ClauseState::Missed => (Tone::Bad, "Missed"),
        ClauseState::Open => (Tone::Warn, "Unsettled"),
    }
}

/// Says how many more cases would settle a drop that these neither show nor rule out.
pub fn open_question(results: &Results) -> Option<String> {
    let OpenQuestion { drop_points, more_cases } = results.open_question?;
    let points = counted(drop_points, "point");
    Some(match more_cases {
        Some(cases) => format!("About {} would settle whether it is {points} worse.", counted(cases, "more case")),
        None => format!("It is too close to {points} worse for more cases to settle that."),
    })
}
