//! Feeds a run's answers to free grading, one batch at a time.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use anyhow::Context;
use switchproof_domain::runs::cell::Cell;
use tokio::{task::JoinSet, time::Instant};

use super::grading::{self, FreeGrading};
use crate::{
    app::{App, Error, Result},
    store::cases::contents::CASES_PER_READ,
};

/// While calls are still going, answers gather for this long, because each batch costs a read and a write.
const GATHERING_TIME: Duration = Duration::from_millis(200);

/// A pattern can be slow even on a short answer. Once one has taken this long, the rest are graded beside the loop.
const LONGEST_QUICK_CHECK: Duration = Duration::from_millis(50);

pub struct GradingQueue {
    grading: Arc<FreeGrading>,
    /// A cell stays here until its batch has come back, so that a failed batch is tried again.
    cells: VecDeque<Cell>,
    batch: JoinSet<Result<Vec<Cell>>>,
    last_started: Instant,
    last_failed: bool,
    grades_at_once: bool,
}

impl GradingQueue {
    pub fn new(grading: FreeGrading) -> Self {
        Self {
            grades_at_once: grading.may_grade_before_commit(),
            grading: Arc::new(grading),
            cells: VecDeque::new(),
            batch: JoinSet::new(),
            last_started: Instant::now(),
            last_failed: false,
        }
    }

    /// Gives a new answer its verdict if that is quick, so that it need not be queued.
    pub fn grade_at_once(&mut self, cell: &mut Cell, answer: &[u8]) {
        if self.grades_at_once {
            let started = Instant::now();
            self.grading.grade_if_quick(cell, answer);
            self.grades_at_once = started.elapsed() < LONGEST_QUICK_CHECK;
        }
    }

    pub fn push(&mut self, cell: Cell) {
        self.cells.push_back(cell);
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Starts a batch if one is due. Call it only when every answer in the queue has been committed.
    pub fn start_batch(&mut self, app: &App, more_answers_expected: bool) {
        let is_complete = self.cells.len() >= CASES_PER_READ || !more_answers_expected;
        let is_due = (is_complete && !self.last_failed) || self.last_started.elapsed() >= GATHERING_TIME;
        if is_due && self.batch.is_empty() && !self.cells.is_empty() {
            let cells = self.cells.iter().take(CASES_PER_READ).cloned().collect();
            self.batch.spawn(grading::grade(app.clone(), self.grading.clone(), cells));
            self.last_started = Instant::now();
        }
    }

    /// Waits for the batch under way, or for ever if there is none. It is safe to cancel.
    pub async fn next_graded(&mut self) -> Result<Vec<Cell>> {
        let Some(joined) = self.batch.join_next().await else { return std::future::pending().await };
        let graded = joined.context("a grading task failed")?;
        self.last_failed = graded.is_err();
        match graded {
            Ok(cells) => {
                self.cells.drain(..cells.len());
                Ok(cells)
            }
            Err(Error::Store(error)) => {
                tracing::warn!(%error, "cannot read a run's answers to grade them, and will try again");
                Ok(Vec::new())
            }
            Err(error) => Err(error),
        }
    }
}
