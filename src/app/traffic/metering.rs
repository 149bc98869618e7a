//! Takes records off the request path and commits them in batches. None is dropped: when the database
//! falls too far behind, new requests wait instead.

use std::{
    collections::VecDeque,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use switchproof_domain::{
    refusal::{Code, Refusal},
    releases::deploy::last_live_answers,
    traffic::RequestRecord,
};
use tokio::{sync::Notify, time::sleep};

use super::capturing;
use crate::{
    app::{App, Result},
    metrics::Metrics,
    store::{providers::connections, traffic, within},
};

/// Keeps one transaction short, since SQLite's other writers wait for it.
const LARGEST_BATCH: usize = 2000;
/// A batch that takes this long is probably on a silent connection, and is safe to send again on another.
const BATCH_TIMEOUT: Duration = Duration::from_secs(8);
/// This is a generous estimate of a record with its strings.
const RECORD_BYTES: usize = 512;
const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_millis(50);
const LONGEST_WAIT_FOR_ROOM: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Meter {
    queue: Mutex<VecDeque<RequestRecord>>,
    /// Counts the records that are queued or in the open batch.
    backlog: AtomicUsize,
    largest_backlog_bytes: usize,
    arrived: Notify,
    /// Outlives a failed commit, so that the retry sends the same records under the same number.
    batch: tokio::sync::Mutex<Batch>,
    pub metrics: Metrics,
}

#[derive(Default)]
struct Batch {
    number: i64,
    records: Vec<RequestRecord>,
}

impl Meter {
    pub fn new(largest_backlog_bytes: usize) -> Self {
        Self { largest_backlog_bytes, ..Self::default() }
    }

    pub fn has_room(&self) -> bool {
        self.backlog_bytes() < self.largest_backlog_bytes
    }

    /// Comes before a request is sent on, so that nothing is bought that could not be recorded.
    pub async fn wait_for_room(&self) -> Result<(), Refusal> {
        let mut waited = Duration::ZERO;
        while !self.has_room() {
            if waited >= LONGEST_WAIT_FOR_ROOM {
                return Err(Code::StorageUnavailable.into());
            }
            sleep(LOOK_FOR_ROOM_EVERY).await;
            waited += LOOK_FOR_ROOM_EVERY;
        }
        Ok(())
    }

    pub fn submit(&self, record: RequestRecord) {
        self.backlog.fetch_add(1, Ordering::Relaxed);
        let mut queue = self.queue();
        queue.push_back(record);
        if queue.len() == 1 {
            self.arrived.notify_one();
        }
    }

    pub async fn wait_for_records(&self) {
        if self.backlog_bytes() == 0 {
            self.arrived.notified().await;
        }
    }

    pub fn backlog_bytes(&self) -> usize {
        self.backlog.load(Ordering::Relaxed) * RECORD_BYTES
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<RequestRecord>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fill(&self, batch: &mut Batch) {
        let mut queue = self.queue();
        let count = queue.len().min(LARGEST_BATCH);
        batch.records.extend(queue.drain(..count));
        drop(queue);
        self.metrics.observe(&batch.records);
    }
}

/// Stores everything that live traffic has left behind so far: its records, and then its captures.
pub async fn flush(app: &App) -> Result<()> {
    flush_records(app).await?;
    capturing::flush(app).await;
    Ok(())
}

/// Commits every record submitted so far.
pub async fn flush_records(app: &App) -> Result<()> {
    let meter = &app.meter;
    let mut batch = meter.batch.lock().await;
    let mut left = batch.records.len() + meter.queue().len();
    while left > 0 {
        if batch.records.is_empty() {
            meter.fill(&mut batch);
        }
        within(BATCH_TIMEOUT, commit(app, &batch)).await?;
        meter.backlog.fetch_sub(batch.records.len(), Ordering::Relaxed);
        left = left.saturating_sub(batch.records.len());
        batch.records.clear();
        batch.number += 1;
    }
    Ok(())
}

async fn commit(app: &App, batch: &Batch) -> Result<()> {
    let mut tx = app.live_db.write().await?;
    if traffic::claim_batch(&mut tx, app.node, batch.number).await? {
        traffic::append(&mut tx, &batch.records).await?;
        for ((connection, model), answered_at) in last_live_answers(&batch.records) {
            connections::note_answer(&mut tx, connection, model, answered_at).await?;
        }
    }
    Ok(tx.commit().await?)
}
