//! How an outcome and its clauses read.

use switchproof_domain::{
    results::{
        findings::OpenQuestion,
        outcome::{ClauseState, Outcome},
    },
    runs::state::RunState,
    text::counted,
};

use crate::{
    app::{results::Results, runs::Run},
    view::tone::Tone,
};

pub fn tone(results: &Results) -> Tone {
    outcome_badge(results.assessment.outcome).0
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
        (Some(summary), None) => outcome_badge(summary.outcome),
    }
}

fn outcome_badge(outcome: Outcome) -> (Tone, &'static str) {
    match outcome {
        Outcome::MeetsBar => (Tone::Good, "Meets the bar"),
        Outcome::DoesNotMeetBar => (Tone::Bad, "Does not meet the bar"),
        Outcome::NotEnoughEvidence => (Tone::Warn, "Not enough evidence"),
    }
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
        Some(cases) => format!("About {} would settle whether it drops {points}.", counted(cases, "more case")),
        None => format!("The difference is too close to a drop of {points} for more cases to settle it."),
    })
}
