//! Free grading: the stage that checks answers without a paid call.
//!
//! It runs beside the dispatch loop, so a slow check neither holds a paid answer back from its commit nor lets the
//! run's lease lapse.

use std::sync::Arc;

use anyhow::Context;
use itertools::Itertools;
use switchproof_domain::{
    cases::sample::{Sample, SampleCase},
    grading::question::CaseMaterial,
    runs::{cell::Cell, plan::Plan},
    team::access::ContentGrant,
};

use crate::{
    app::{
        App, Error, Result,
        grading::checker::{Checker, Submission},
    },
    store::{self, cases::contents::Contents},
};

/// Holds what a run needs to grade for free. It is made once and shared by every batch.
pub struct FreeGrading {
    sample: Arc<Sample>,
    checker: Checker,
}

impl FreeGrading {
    pub fn new(plan: &Plan, sample: Arc<Sample>) -> Result<Self> {
        Ok(Self { sample, checker: Checker::new(&plan.scorer)? })
    }

    fn case(&self, cell: &Cell) -> Result<&SampleCase> {
        Ok(self.sample.case(cell.slot.ordinal).context("a cell has no case in its sample")?)
    }

    fn submission(&self, cell: &Cell, contents: &Contents) -> Result<Submission> {
        let output = cell.output().context("a cell with no answer was queued for grading")?;
        let reads_request = self.checker.grader().reads_request();
        Ok(Submission {
            case: CaseMaterial::load(self.case(cell)?, reads_request, |digest| {
                contents.bytes(digest).map_err(Error::from)
            })?,
            answer: output.answer(contents.bytes(output.digest)?),
            finish: output.finish,
        })
    }
}

/// Grades and returns as many of the first cells as fit in one read. Their answers must already be committed.
///
/// A cell that comes back without a verdict goes to the judge. After a crash or a database error a batch is graded
/// again, so this must cost nothing.
pub async fn grade(app: App, grading: Arc<FreeGrading>, mut cells: Vec<Cell>) -> Result<Vec<Cell>> {
    let checker = grading.checker.clone();
    if checker.grader().is_empty() {
        return Ok(cells);
    }
    let mut needs = Vec::new();
    for cell in &cells {
        let material = CaseMaterial::digests(grading.case(cell)?, checker.grader().reads_request());
        needs.push(cell.said().into_iter().chain(material).collect_vec());
    }
    let mut tx = app.db.read().await?;
    cells.truncate(store::cases::batches::next_batch_len(&mut tx, needs.clone()).await?);
    let contents = store::cases::contents::read(&mut tx, ContentGrant::UNSEEN, &needs[..cells.len()].concat()).await?;
    drop(tx);
    let batch = cells.clone();
    let load = move || batch.iter().map(|cell| grading.submission(cell, &contents)).collect();
    let findings = checker.check(&app, load).await?;
    let notes =
        cells.iter_mut().zip(&findings).flat_map(|(cell, findings)| checker.record(cell, findings)).collect_vec();
    if !notes.is_empty() {
        let mut tx = app.db.write().await?;
        store::cases::contents::put(&mut tx, &notes.iter().collect_vec()).await?;
        tx.commit().await?;
    }
    Ok(cells)
}
