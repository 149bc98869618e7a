//! What is said about a scorer's checks: what each asks, how it fared on each arm, and which fields fail most.

use switchproof_domain::{
    grading::{
        check::{CheckKind, CheckState},
        scorer::PinnedScorer,
    },
    results::checks::{ArmTally, CheckTally},
    runs::slot::Arm,
    text::{counted, grouped, listed},
};

use crate::{app::results::Results, view::tone::Tone};

pub struct CheckLine {
    pub title: &'static str,
    pub description: String,
    /// These say how many of the answers that it graded passed, as in "18 of 20".
    pub baseline: String,
    pub candidate: String,
    /// This says that the candidate failed it more often than the baseline did.
    pub is_worse: bool,
}

pub struct FieldLine {
    pub check: &'static str,
    pub field: String,
    pub baseline_failures: i64,
    pub candidate_failures: i64,
}

/// Gives the title and the rule of each check, and then the judge's.
pub fn steps(scorer: &PinnedScorer) -> Vec<(&'static str, String)> {
    let scorer = scorer.scorer();
    let checks = scorer.checks().into_iter().map(|check| (check.kind().title(), check.description()));
    checks.chain(scorer.judge().map(|judge| (CheckKind::Judge.title(), judge.description()))).collect()
}

/// A lone check with no fields would only repeat the outcome's own counts, so it gets no line.
pub fn lines(results: &Results) -> Vec<CheckLine> {
    if results.checks.len() < 2 && failing_fields(results).is_empty() {
        return Vec::new();
    }
    results.checks.iter().map(line).collect()
}

fn line(tally: &CheckTally) -> CheckLine {
    let [baseline, candidate] = Arm::BOTH.map(|arm| tally.per_arm[arm.index()]);
    let passes = |arm: ArmTally| format!("{} of {}", grouped(arm.pass_count), grouped(arm.checked_count));
    let failures = |arm: ArmTally| arm.checked_count - arm.pass_count;
    CheckLine {
        title: tally.kind.title(),
        description: tally.description.clone(),
        baseline: passes(baseline),
        candidate: passes(candidate),
        is_worse: failures(candidate) > failures(baseline),
    }
}

pub fn failing_fields(results: &Results) -> Vec<FieldLine> {
    let mut lines = Vec::new();
    for tally in &results.checks {
        lines.extend(tally.failing_fields.iter().map(|field| FieldLine {
            check: tally.kind.title(),
            field: if field.field == "/" { "The whole answer".to_owned() } else { field.field.clone() },
            baseline_failures: field.baseline_failures,
            candidate_failures: field.candidate_failures,
        }));
    }
    lines.sort_by_key(|line| (-line.candidate_failures, -line.baseline_failures));
    lines
}

/// Counts the failures that were only formatting, in a sentence.
pub fn format_only(results: &Results) -> Option<String> {
    let mut counts = Vec::new();
    for arm in Arm::BOTH.into_iter().rev() {
        let count = results.format_only_failures[arm.index()];
        counts.extend((count > 0).then(|| format!("{} on the {}", counted(count, "answer"), arm.name())));
    }
    (!counts.is_empty()).then(|| format!("Formatting alone failed {}.", listed(&counts)))
}

pub fn tone(state: CheckState) -> Tone {
    match state {
        CheckState::Passed => Tone::Good,
        CheckState::Failed | CheckState::FormatOnly => Tone::Bad,
        CheckState::Unknown => Tone::Warn,
        CheckState::NotApplicable => Tone::Neutral,
    }
}

/// Says what one check made of one answer, in its own words where it has some.
pub fn finding(state: CheckState, why: Option<&str>) -> &str {
    why.unwrap_or(match state {
        CheckState::Passed => "Passed.",
        CheckState::Failed | CheckState::FormatOnly => "Failed.",
        CheckState::Unknown => "It could not be carried out.",
        CheckState::NotApplicable => "The case holds nothing for it to go by.",
    })
}
