//! A run's states, and how far it has come.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::plan::Plan;
use crate::results::evidence::Evidence;

words! {
    /// Moves forward only.
    pub enum RunState { Preflight, Queued, ArmsRunning, Scoring, Complete, Partial, Abandoned }
}

impl RunState {
    pub fn is_terminal(self) -> bool {
        self >= Self::Complete
    }

    /// Reviews play no part: the state says what the machine finished.
    pub fn at_end(evidence: &Evidence, canceled: bool) -> Self {
        if canceled || evidence.cells().all(|cell| cell.output().is_none()) {
            Self::Abandoned
        } else if evidence.slots().all(|(slot, _)| evidence.machine_passed(slot).is_some()) {
            Self::Complete
        } else {
            Self::Partial
        }
    }
}

/// How many of a run's cells have come this far.
#[derive(Clone, Copy, Debug, Default)]
pub struct CellCounts {
    pub ended: i64,
    pub answered: i64,
    pub graded: i64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub cells_total: i64,
    pub cells_ended: i64,
    pub cells_failed: i64,
    pub cells_graded: i64,
    /// Arm and judge calls together, for a progress bar.
    pub steps_done: i64,
    pub steps_total: i64,
}

impl Progress {
    /// A failed cell never reaches the judge, so its second step counts as done.
    pub fn new(plan: &Plan, CellCounts { ended, answered, graded }: CellCounts) -> Self {
        let (cells_total, cells_failed) = (plan.case_count * 2, ended - answered);
        let judged = i64::from(plan.scorer.judge().is_some());
        Self {
            cells_total,
            cells_ended: ended,
            cells_failed,
            cells_graded: graded,
            steps_done: ended + judged * (graded + cells_failed),
            steps_total: cells_total + judged * cells_total,
        }
    }
}
