//! Free grading: the stage that checks answers without a paid call.
//!
//! It runs beside the dispatch loop, so a slow check neither holds a paid answer back from its commit nor lets the
//! run's lease lapse. Only quick checks of short answers are applied in the loop, which saves writing a cell twice.

use std::sync::Arc;

use anyhow::Context;
use itertools::Itertools;
use switchproof_domain::{
    cases::sample::{Sample, SampleCase},
    grading::{
        check::CheckKind,
        question::{CaseMaterial, Question},
    },
    id::GatewayId,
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

const LONGEST_QUICK_ANSWER: usize = 4096;

/// Holds what a run needs to grade for free. It is made once and shared by every batch.
pub struct FreeGrading {
    gateway: GatewayId,
    sample: Arc<Sample>,
    checker: Checker,
}

impl FreeGrading {
    pub fn new(gateway: GatewayId, plan: &Plan, sample: Arc<Sample>) -> Result<Self> {
        Ok(Self { gateway, sample, checker: Checker::new(&plan.scorer)? })
    }

    fn case(&self, cell: &Cell) -> Result<&SampleCase> {
        Ok(self.sample.case(cell.slot.ordinal).context("a cell has no case in its sample")?)
    }

    /// Grades an answer that has just come in, if that takes no read, no call and little time.
    pub fn grade_if_quick(&self, cell: &mut Cell, answer: &[u8]) {
        let (grader, case) = (self.checker.grader(), self.sample.case(cell.slot.ordinal));
        let Some((output, case)) = cell.output().zip(case) else { return };
        let has_slow_check = grader.has(CheckKind::Http) || grader.has(CheckKind::Schema);
        if has_slow_check || answer.len() > LONGEST_QUICK_ANSWER || case.key.expected.is_some() {
            return;
        }
        let question = Question { request: None, label: case.key.label(), expected: None };
        let findings = grader.grade(&question, &output.answer(answer), output.finish);
        self.checker.record(cell, &findings);
    }

    /// Says whether an answer has yet to be put through the free checks.
    pub fn is_due(&self, cell: &Cell) -> bool {
        cell.awaits_verdict() && cell.checks.is_empty() && !self.checker.grader().is_empty()
    }

    /// The judge reads answers from the store, so they reach it only after their commit.
    pub fn may_grade_before_commit(&self) -> bool {
        !self.checker.has_judge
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
    let (batch, gateway) = (cells.clone(), grading.gateway);
    let load = move || batch.iter().map(|cell| grading.submission(cell, &contents)).collect();
    let findings = checker.check(&app, load).await?;
    let notes =
        cells.iter_mut().zip(&findings).flat_map(|(cell, findings)| checker.record(cell, findings)).collect_vec();
    if !notes.is_empty() {
        let mut tx = app.db.write().await?;
        store::cases::contents::put(&mut tx, gateway, &notes.iter().collect_vec()).await?;
        tx.commit().await?;
    }
    Ok(cells)
}
