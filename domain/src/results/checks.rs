//! How each of a scorer's checks fared on each arm, and which fields fail most.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::evidence::Evidence;
use crate::{
    grading::check::{CheckKind, CheckState},
    runs::{cell::Cell, slot::Arm},
};

const FIELDS_SHOWN: usize = 10;

/// The counts are the machine's, whatever reviewers said later.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CheckTally {
    pub kind: CheckKind,
    pub description: String,
    /// The baseline's comes first.
    pub per_arm: Vec<ArmTally>,
    /// These are the ten fields that fail most. They are content, so the list is empty without `content.read`.
    pub failing_fields: Vec<FieldTally>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ArmTally {
    pub arm_ordinal: Arm,
    pub pass_count: i64,
    /// This counts the answers that it passed or failed. A judge is not asked about one that failed another check.
    pub checked_count: i64,
    /// This counts its failures that were only formatting.
    pub format_only_count: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FieldTally {
    pub field: String,
    pub baseline_failures: i64,
    pub candidate_failures: i64,
}

/// Returns one tally for each check, and then the judge's.
pub fn tallies(evidence: &Evidence, shows_fields: bool) -> Vec<CheckTally> {
    let scorer = &evidence.plan().scorer;
    let mut tallies = Vec::new();
    for (place, check) in scorer.checks().iter().enumerate() {
        // Format 1 kept no results of checks, and its one check gave the verdict.
        let state = |cell: &Cell| cell.checks.get(place).map(|result| result.state).or_else(|| verdict_state(cell));
        tallies.push(CheckTally {
            kind: check.kind(),
            description: check.description(),
            per_arm: per_arm(evidence, state),
            failing_fields: if shows_fields { failing_fields(evidence, place) } else { Vec::new() },
        });
    }
    if let Some(judge) = scorer.judge() {
        let state = |cell: &Cell| verdict_state(cell).filter(|_| !cell.failed_a_check());
        tallies.push(CheckTally {
            kind: CheckKind::Judge,
            description: judge.description(),
            per_arm: per_arm(evidence, state),
            failing_fields: Vec::new(),
        });
    }
    tallies
}

/// Counts, by arm, the failed answers whose every failure was only formatting.
pub fn format_only_failures(evidence: &Evidence) -> [i64; 2] {
    let is_format_only = |cell: &&Cell| {
        let is_wrong = cell.checks.iter().any(|result| result.state == CheckState::Failed);
        cell.failed_a_check() && !is_wrong && evidence.passed(cell.slot) == Some(false)
    };
    Arm::BOTH.map(|arm| evidence.cells().filter(|cell| cell.slot.arm == arm).filter(is_format_only).count() as i64)
}

fn verdict_state(cell: &Cell) -> Option<CheckState> {
    cell.passed().map(|passed| if passed { CheckState::Passed } else { CheckState::Failed })
}

fn per_arm(evidence: &Evidence, state: impl Fn(&Cell) -> Option<CheckState>) -> Vec<ArmTally> {
    let mut tallies =
        Arm::BOTH.map(|arm_ordinal| ArmTally { arm_ordinal, pass_count: 0, checked_count: 0, format_only_count: 0 });
    for cell in evidence.cells() {
        let Some(state) = state(cell) else { continue };
        let tally = &mut tallies[cell.slot.arm.index()];
        tally.pass_count += i64::from(state == CheckState::Passed);
        tally.checked_count += i64::from(state == CheckState::Passed || state.is_failure());
        tally.format_only_count += i64::from(state == CheckState::FormatOnly);
    }
    tallies.into()
}

fn failing_fields(evidence: &Evidence, place: usize) -> Vec<FieldTally> {
    let mut failures: BTreeMap<&str, [i64; 2]> = BTreeMap::new();
    for cell in evidence.cells() {
        for field in cell.checks.get(place).into_iter().flat_map(|result| &result.fields) {
            failures.entry(field).or_default()[cell.slot.arm.index()] += 1;
        }
    }
    let mut failures: Vec<_> = failures.into_iter().collect();
    failures.sort_by_key(|(_, [baseline, candidate])| (-candidate, -baseline));
    let tally = |(field, [baseline_failures, candidate_failures]): (&str, [i64; 2])| FieldTally {
        field: field.to_owned(),
        baseline_failures,
        candidate_failures,
    };
    failures.into_iter().take(FIELDS_SHOWN).map(tally).collect()
}
