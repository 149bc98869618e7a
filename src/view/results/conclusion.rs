//! What an ended run comes to, for a reader who has no page in front of them.

use switchproof_domain::{
    results::outcome::{ClauseState, Outcome},
    runs::slot::Arm,
    text::grouped,
};

use super::{gaps, judge, outcome, remarks};
use crate::app::results::Results;

fn name(results: &Results, arm: Arm) -> &str {
    &results.run.plan.arms[arm.index()].name
}

/// A run that was cancelled, or that rests on lost answers, supports no change, whatever its counts.
pub fn winner(results: &Results) -> Option<&str> {
    let is_met = results.assessment.outcome == Outcome::MeetsBar && results.run.canceled_at.is_none();
    (is_met && !results.rests_on_lost_answers).then(|| name(results, Arm::Candidate))
}

pub fn sentence(results: &Results) -> String {
    let (baseline, candidate) = (name(results, Arm::Baseline), name(results, Arm::Candidate));
    let assessment = &results.assessment;
    let verdict = match assessment.outcome {
        _ if results.run.canceled_at.is_some() => return format!("The run of {candidate} was cancelled."),
        Outcome::MeetsBar if results.rests_on_lost_answers => "has not been shown to meet your bar",
        Outcome::MeetsBar => "meets your bar",
        Outcome::DoesNotMeetBar => "does not meet your bar",
        Outcome::NotEnoughEvidence if assessment.awaits_only_audit() => {
            "will meet your bar if an audit bears the judge out"
        }
        Outcome::NotEnoughEvidence => "has not been shown to meet your bar",
    };
    let [passes, cases, baseline_passes] =
        [assessment.pass_count, assessment.case_count, assessment.baseline_pass_count].map(grouped);
    let reduction = results.cost.as_ref().and_then(|cost| cost.sample_serving_cost_reduction);
    let cost = reduction.map(|reduction| format!(", and costs {}", reduction.phrase())).unwrap_or_default();
    let open_drop = outcome::open_drop(assessment.open_drop_points).to_lowercase();
    format!(
        "{candidate} {verdict}: it passes {passes} of {cases} cases where {baseline} passes {baseline_passes} \
         ({open_drop}){cost}."
    )
}

/// Gives the clauses that are not met, why answers are missing, and what else the page says under the outcome.
pub fn remarks(results: &Results) -> Vec<String> {
    let unmet = outcome::clauses(results).filter(|clause| clause.state != ClauseState::Met);
    let unmet = unmet.map(|clause| format!("{}: {}.", outcome::clause_badge(&clause.state).1, clause.sentence));
    let missing = gaps::missing(results).into_iter().map(|gap| format!("{}: {}", gap.title(), gap.explanation()));
    let said = [judge::lines(results), remarks::on_outcome(results), remarks::on_answers(results)];
    unmet.chain(missing).chain(said.iter().flatten().map(ToString::to_string)).collect()
}
