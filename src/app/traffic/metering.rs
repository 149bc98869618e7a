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
    team::permission::Permission,
    traffic::RequestRecord,
};
use tokio::{sync::Notify, time::sleep};

use crate::{
    app::{Access, App, Result},
    metrics::Metrics,
    store::traffic::{
        self,
        captures::{self, Capture},
    },
};

/// Keeps one transaction short, since SQLite's other writers wait for it.
const LARGEST_BATCH: usize = 2000;
const LARGEST_BACKLOG_BYTES: usize = 64 << 20;
/// This is a generous estimate of a record with its strings.
const RECORD_BYTES: usize = 512;
const LOOK_FOR_ROOM_EVERY: Duration = Duration::from_millis(50);
const LONGEST_WAIT_FOR_ROOM: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Meter {
    queue: Mutex<VecDeque<(RequestRecord, Option<Box<Capture>>)>>,
    /// Counts what is queued and what is in the open batch.
    backlog_bytes: AtomicUsize,
    arrived: Notify,
    /// Outlives a failed commit, so that the retry sends the same records under the same number.
    batch: tokio::sync::Mutex<Batch>,
    pub metrics: Metrics,
}

#[derive(Default)]
struct Batch {
    number: i64,
    records: Vec<RequestRecord>,
    captures: Vec<Capture>,
    bytes: usize,
}

fn weight(capture: Option<&Capture>) -> usize {
    RECORD_BYTES + capture.map_or(0, |capture| RECORD_BYTES + capture.request.len() + capture.answer.len())
}

impl Meter {
    /// Comes before a request is sent on, so that nothing is bought that could not be recorded.
    pub async fn wait_for_room(&self) -> Result<(), Refusal> {
        let mut waited = Duration::ZERO;
        while self.backlog_bytes() > LARGEST_BACKLOG_BYTES {
            if waited >= LONGEST_WAIT_FOR_ROOM {
                return Err(Code::StorageUnavailable.into());
            }
            sleep(LOOK_FOR_ROOM_EVERY).await;
            waited += LOOK_FOR_ROOM_EVERY;
        }
        Ok(())
    }

    pub fn submit(&self, record: RequestRecord, capture: Option<Capture>) {
        self.backlog_bytes.fetch_add(weight(capture.as_ref()), Ordering::Relaxed);
        let mut queue = self.queue();
        queue.push_back((record, capture.map(Box::new)));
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
        self.backlog_bytes.load(Ordering::Relaxed)
    }

    fn queue(&self) -> MutexGuard<'_, VecDeque<(RequestRecord, Option<Box<Capture>>)>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fill(&self, batch: &mut Batch) {
        let mut queue = self.queue();
        let count = queue.len().min(LARGEST_BATCH);
        for (record, capture) in queue.drain(..count) {
            batch.bytes += weight(capture.as_deref());
            batch.records.push(record);
            batch.captures.extend(capture.map(|capture| *capture));
        }
        drop(queue);
        self.metrics.observe(&batch.records);
    }
}

/// Commits every record submitted so far.
pub async fn flush(app: &App) -> Result<()> {
    let meter = &app.meter;
    let mut batch = meter.batch.lock().await;
    let mut left = batch.records.len() + meter.queue().len();
    while left > 0 {
        if batch.records.is_empty() {
            meter.fill(&mut batch);
        }
        let mut tx = app.db.write().await?;
        if traffic::claim_batch(&mut tx, app.node, batch.number).await? {
            traffic::append(&mut tx, &batch.records).await?;
            captures::insert(&mut tx, &batch.captures).await?;
        }
        tx.commit().await?;
        meter.backlog_bytes.fetch_sub(batch.bytes, Ordering::Relaxed);
        left = left.saturating_sub(batch.records.len());
        *batch = Batch { number: batch.number + 1, ..Batch::default() };
    }
    Ok(())
}

/// Returns this node's counters for the caller's environment, as Prometheus reads them.
pub fn metrics(app: &App, access: &Access) -> Result<String> {
    access.require(Permission::MetadataRead)?;
    Ok(app.meter.metrics.render(access.env(), access.has(Permission::CostRead), app.meter.backlog_bytes())?)
}
