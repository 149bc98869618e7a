//! Takes captures from the gateway to the database. A capture is optional, so it never makes a request wait: whatever
//! does not fit in memory, in the database or under the size cap is dropped, and counted.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use itertools::Itertools;
use switchproof_domain::{
    cases::served::{ServedPin, question_digest},
    digest::Digest,
    id::{EnvironmentId, ReleaseId},
    limits::{self, MB},
    money::pricing::Usage,
    privacy::mask::Masker,
    providers::{
        chat::{Answer, ChatRequest, Finish},
        wire::Format,
    },
    text,
    timestamp::Timestamp,
    traffic::{RequestRecord, capture::DropReason},
};

use super::serving::LiveEnvironment;
use crate::{
    app::{App, Result},
    memory::{MemoryBudget, MemoryClaim},
    store::{
        traffic::{
            capture_limits,
            captures::{self, Capture, PreviewRow},
        },
        within,
    },
};

/// This is a generous estimate of what a waiting capture holds besides its request and answer.
const OVERHEAD_BYTES: usize = 512;
/// Keeps one transaction short, since SQLite's other writers wait for it.
const BATCH_BYTES: usize = 2 * MB;
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct CaptureQueue {
    memory: MemoryBudget,
    waiting: Mutex<Waiting>,
    /// It is held during a flush, so that a second flush returns only once the first one's captures are stored.
    flushing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Waiting {
    exchanges: VecDeque<Exchange>,
    /// The database has not been told of these yet.
    dropped: BTreeMap<(EnvironmentId, DropReason), i64>,
}

/// The format and body of a request that was picked for capture, or why it cannot be kept.
pub struct PickedRequest(Result<(Format, Vec<u8>, MemoryClaim), DropReason>);

/// A served request with its answer. It is parsed only when it is stored, away from the gateway's threads.
struct Exchange {
    environment: EnvironmentId,
    request_id: String,
    ended_at: Timestamp,
    requested: String,
    format: Format,
    request: Vec<u8>,
    answer: Answer,
    call: ServedCall,
    memory: MemoryClaim,
}

/// Says how an answer came about, so that a comparison can tell whether it stands for its baseline's.
pub struct ServedCall {
    pub live: Arc<LiveEnvironment>,
    pub release_id: Option<ReleaseId>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub finish: Finish,
}

impl CaptureQueue {
    pub fn new(memory_bytes: usize) -> Self {
        Self { memory: MemoryBudget::new(memory_bytes), waiting: Mutex::default(), flushing: Default::default() }
    }

    /// Picks the environment's share of requests at random.
    pub fn pick(&self, live: &LiveEnvironment, format: Format, body: &[u8]) -> Option<PickedRequest> {
        if live.capture_percent == 0 || rand::random_range(0..100) >= live.capture_percent {
            return None;
        }
        // Only a request that could become a test case is worth keeping.
        if body.len() > limits::CASE.bytes {
            return Some(PickedRequest(Err(DropReason::TooLarge)));
        }
        let memory = self.memory.claim(OVERHEAD_BYTES + body.len()).map_err(|_| DropReason::DatabaseBehind);
        Some(PickedRequest(memory.map(|memory| (format, body.to_vec(), memory))))
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_batch(&self, most: usize) -> Vec<Exchange> {
        let mut waiting = self.waiting();
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && batch.len() < most
            && let Some(exchange) = waiting.exchanges.pop_front()
        {
            bytes += exchange.memory.bytes();
            batch.push(exchange);
        }
        batch
    }
}

impl PickedRequest {
    pub fn wants_answer(&self) -> bool {
        self.0.is_ok()
    }

    /// Queues the capture of a request that was served. It has no answer if that was too long to keep.
    pub fn submit(self, app: &App, record: &RequestRecord, answer: Option<Answer>, call: ServedCall) {
        match self.into_exchange(record, answer, call) {
            Ok(exchange) => app.captures.waiting().exchanges.push_back(exchange),
            Err(reason) => count_dropped(app, record.lane.environment_id, reason, 1),
        }
    }

    fn into_exchange(
        self,
        record: &RequestRecord,
        answer: Option<Answer>,
        call: ServedCall,
    ) -> Result<Exchange, DropReason> {
        let (format, request, memory) = self.0?;
        let answer = answer.ok_or(DropReason::TooLarge)?;
        let call_bytes: usize = answer.tool_calls.iter().map(|call| call.name.len() + call.arguments.len()).sum();
        memory.grow_to(memory.bytes() + answer.text.len() + call_bytes).map_err(|_| DropReason::DatabaseBehind)?;
        Ok(Exchange {
            environment: record.lane.environment_id,
            request_id: record.request_id.clone(),
            ended_at: record.ended_at,
            requested: record.lane.requested.clone().unwrap_or_default(),
            format,
            request,
            answer,
            call,
            memory,
        })
    }
}

impl Exchange {
    fn pin(&self, request: &ChatRequest, answer: &[u8]) -> Option<ServedPin> {
        let ServedCall { live, release_id, model, usage, finish } = &self.call;
        let release = live.release_with((*release_id)?)?;
        let sent = release.configuration.resolve(&self.requested, request.clone()).ok()?.request;
        Some(ServedPin {
            answer: Digest::of(answer),
            has_tool_calls: !self.answer.tool_calls.is_empty(),
            finish: *finish,
            model: model.clone(),
            usage: *usage,
            question: question_digest(&sent),
        })
    }

    fn to_capture(&self, masker: Option<&Masker>) -> Result<Capture> {
        let mut request = ChatRequest::read(self.format, &self.request)?;
        request.remove_model_and_streaming();
        let mut said = self.answer.clone();
        if let Some(mut masking) = masker.map(Masker::begin) {
            request = masking.request(request)?;
            masking.answer(&mut said);
        }
        let answer = said.to_bytes();
        Ok(Capture {
            served: self.pin(&request, &answer),
            environment_id: self.environment,
            preview: PreviewRow {
                request_id: self.request_id.clone(),
                ended_at: self.ended_at,
                requested: self.requested.clone(),
                question_preview: text::preview(&request.question()),
                answer_preview: text::preview(&said.to_text()),
            },
            has_tool_calls: !self.answer.tool_calls.is_empty(),
            answer,
            request: request.to_bytes(),
        })
    }
}

fn count_dropped(app: &App, environment: EnvironmentId, reason: DropReason, count: usize) {
    if count > 0 {
        app.meter.metrics.count_dropped_captures(environment, reason, count as u64);
        *app.captures.waiting().dropped.entry((environment, reason)).or_default() += count as i64;
    }
}

/// Stores or drops every capture submitted so far, and then records how many were dropped.
pub async fn flush(app: &App) {
    let _flushing = app.captures.flushing.lock().await;
    let mut left = app.captures.waiting().exchanges.len();
    while left > 0 {
        let batch = app.captures.take_batch(left);
        left -= batch.len();
        for (environment, exchanges) in batch.into_iter().into_group_map_by(|exchange| exchange.environment) {
            match within(WRITE_TIMEOUT, store(app, environment, &exchanges)).await {
                Ok(over_cap) => count_dropped(app, environment, DropReason::SizeCap, over_cap),
                Err(error) => {
                    tracing::warn!(%error, count = exchanges.len(), "cannot store captured requests; dropping them");
                    count_dropped(app, environment, DropReason::DatabaseBehind, exchanges.len());
                }
            }
        }
    }
    // Counts that cannot be saved now stay in memory for the next flush.
    within(WRITE_TIMEOUT, save_dropped_counts(app)).await.ok();
}

/// Returns how many did not fit under the size cap.
async fn store(app: &App, environment: EnvironmentId, exchanges: &[Exchange]) -> Result<usize> {
    let settings = capture_limits::find(&mut app.db.read().await?, environment).await?;
    let masker = settings.mask.then(|| Masker::new(&settings.mask_patterns)).transpose()?;
    let mut captured: Vec<Capture> =
        exchanges.iter().map(|exchange| exchange.to_capture(masker.as_ref())).try_collect()?;
    let mut tx = app.db.write().await?;
    // A request that was in flight when capture was turned off is not kept.
    let Some(limits) = capture_limits::lock_if_capturing(&mut tx, environment).await? else { return Ok(0) };
    let mut room = limits.max_megabytes * MB as i64 - limits.stored_bytes;
    captured.retain(|capture| {
        let fits = capture.bytes() <= room;
        if fits {
            room -= capture.bytes();
        }
        fits
    });
    if !captured.is_empty() {
        captures::insert(&mut tx, environment, &captured).await?;
        tx.commit().await?;
    }
    Ok(exchanges.len() - captured.len())
}

async fn save_dropped_counts(app: &App) -> Result<()> {
    let dropped = app.captures.waiting().dropped.clone();
    if dropped.is_empty() {
        return Ok(());
    }
    let mut tx = app.db.write().await?;
    for (&(environment, reason), &count) in &dropped {
        capture_limits::add_dropped(&mut tx, environment, reason, count).await?;
    }
    tx.commit().await?;
    app.captures.waiting().dropped.retain(|key, count| {
        *count -= dropped.get(key).unwrap_or(&0);
        *count > 0
    });
    Ok(())
}
