//! Free grading: the stage that checks answers without a paid call.
//!
//! It runs beside the dispatch loop, so a slow check neither holds a paid answer back from its commit nor lets the
//! run's lease lapse.

use std::sync::Arc;

use anyhow::Context;
use itertools::Itertools;
use switchproof_domain::{
    cases::sample::Sample,
    grading::{label::LabelCheck, verdict::MachineVerdict},
    runs::{cell::Cell, plan::Plan},
    team::access::ContentGrant,
};

use crate::{
    app::{App, Result},
    store::{self, cases::contents::Contents},
};

/// Holds what a run needs to grade for free. It is made once and shared by every batch.
pub struct FreeGrading {
    sample: Arc<Sample>,
    label_check: Option<LabelCheck>,
}

impl FreeGrading {
    pub fn new(plan: &Plan, sample: Arc<Sample>) -> Result<Self> {
        Ok(Self { sample, label_check: plan.scorer.label_check()? })
    }

    fn grade_cell(&self, mut cell: Cell, contents: &Contents) -> Result<Cell> {
        let case = self.sample.case(cell.slot.ordinal).context("a cell has no case in its sample")?;
        if let (Some(check), Some(output)) = (&self.label_check, cell.output()) {
            let answer = output.answer(contents.bytes(output.digest)?);
            let passed = check.passes(&answer, case.key.label().unwrap_or_default());
            cell.verdict = Some(MachineVerdict::checked(passed));
        }
        Ok(cell)
    }
}

/// Grades a batch of answered cells whose answers are already committed, and returns every one of them.
///
/// A cell that comes back without a verdict goes to the judge. After a crash or a database error a batch is graded
/// again, so this must cost nothing.
pub async fn grade(app: App, grading: Arc<FreeGrading>, cells: Vec<Cell>) -> Result<Vec<Cell>> {
    if grading.label_check.is_none() {
        return Ok(cells);
    }
    let answers = cells.iter().filter_map(Cell::output).map(|output| output.digest).collect_vec();
    let contents = store::cases::contents::read(&mut app.db.read().await?, ContentGrant::UNSEEN, &answers).await?;
    let grade_all = move || cells.into_iter().map(|cell| grading.grade_cell(cell, &contents)).collect();
    tokio::task::spawn_blocking(grade_all).await.context("grading a batch of answers failed")?
}
