//! What a node's gateway leaves for its rollouts. Nothing here makes a request wait: what does not fit is dropped.

use std::{
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use quick_cache::sync::Cache;
use switchproof_domain::{
    limits::{self, MB},
    money::pricing::Usage,
    providers::{
        chat::{Answer, ChatRequest, Finish},
        wire::Format,
    },
    refusal::{Code, Refusal},
    releases::rollouts::{
        conversation::Ticket,
        watch::{Observation, Score},
    },
    timestamp::{Duration, Timestamp},
    traffic::{RequestEnding, RequestRecord},
};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::live::{LiveRollout, Part};
use crate::{
    app::App,
    memory::{MemoryBudget, MemoryClaim},
};

const CONTENT_BYTES: usize = 32 * MB;
const MOST_WAITING: usize = 50_000;
const MOST_SHADOWS_IN_FLIGHT: usize = 64;
/// Shadows stop once live requests or their records take this fraction of the memory that they may.
const BUSY_DIVISOR: usize = 4;
const REMEMBERED_OPENINGS: usize = 50_000;
/// One conversation passes through each length once, so an opening seen this often at one length is many's.
const TEMPLATE_AFTER: u32 = 100;
/// A score waits this long, so that the node which served its request has stored that.
const SCORE_DELAY: Duration = Duration::seconds(1);

pub struct Inbox {
    sightings: Mutex<Vec<Sighting>>,
    scores: Mutex<Vec<(Arc<LiveRollout>, Score)>>,
    content: MemoryBudget,
    shadows: Arc<Semaphore>,
    /// This counts each opening by the length of its request. Without a length, it marks a template.
    openings: Cache<(Ticket, Option<usize>), u32>,
    /// It is held during a flush, so that a second flush returns only once the first one's work is stored.
    pub(super) flushing: tokio::sync::Mutex<()>,
}

/// A request that a rollout follows, until its first call has ended.
pub struct Followed {
    pub(super) rollout: Arc<LiveRollout>,
    pub(super) part: Part,
    pub(super) body: Option<(Format, Vec<u8>, MemoryClaim)>,
}

pub(super) struct Sighting {
    pub followed: Followed,
    pub observation: Observation,
    pub answer: Option<Answer>,
    pub usage: Option<Usage>,
}

impl Default for Inbox {
    fn default() -> Self {
        Self {
            sightings: Mutex::default(),
            scores: Mutex::default(),
            content: MemoryBudget::new(CONTENT_BYTES),
            shadows: Arc::new(Semaphore::new(MOST_SHADOWS_IN_FLIGHT)),
            openings: Cache::new(REMEMBERED_OPENINGS),
            flushing: tokio::sync::Mutex::default(),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Inbox {
    /// Says whether many conversations open like this, as they do after a greeting or the examples of a prompt.
    /// Going by such an opening would send all of them to one release.
    pub(super) fn is_template(&self, opening: Ticket, turns: usize) -> bool {
        if self.openings.get(&(opening, None)).is_some() {
            return true;
        }
        let seen = self.openings.get(&(opening, Some(turns))).unwrap_or(0) + 1;
        self.openings.insert((opening, (seen < TEMPLATE_AFTER).then_some(turns)), seen);
        false
    }

    /// Returns `None` if there is nothing to learn from the request.
    pub fn follow(
        &self,
        rollout: &Arc<LiveRollout>,
        part: Part,
        request: &ChatRequest,
        body: &[u8],
    ) -> Option<Box<Followed>> {
        if !part.is_observed && !part.is_sample {
            return None;
        }
        let is_read = body.len() <= limits::CASE.bytes && (part.is_sample || rollout.checks.apply_to(request));
        let memory = is_read.then(|| self.content.claim(body.len()).ok()).flatten();
        let body = memory.map(|memory| (request.format(), body.to_vec(), memory));
        Some(Box::new(Followed { rollout: rollout.clone(), part, body }))
    }

    pub fn add_score(&self, rollout: &Arc<LiveRollout>, score: Score) -> Result<(), Refusal> {
        let mut scores = lock(&self.scores);
        if scores.len() >= MOST_WAITING {
            return Err(Code::ServerBusy.into());
        }
        scores.push((rollout.clone(), score));
        Ok(())
    }

    pub(super) fn take_sightings(&self) -> Vec<Sighting> {
        mem::take(&mut lock(&self.sightings))
    }

    pub(super) fn take_scores(&self, now: Timestamp) -> Vec<(Arc<LiveRollout>, Score)> {
        lock(&self.scores).extract_if(.., |(_, score)| now - score.at >= SCORE_DELAY).collect()
    }
}

/// Returns what a shadow call holds while it lasts, unless the node has better things to do.
pub fn room_for_shadow(app: &App, body_bytes: usize) -> Option<(OwnedSemaphorePermit, MemoryClaim)> {
    let limits = &app.settings.limits;
    let is_busy = app.live_memory.claimed_bytes() + body_bytes > limits.live_bytes / BUSY_DIVISOR
        || app.meter.backlog_bytes() > limits.record_bytes / BUSY_DIVISOR;
    if is_busy || app.stopping.is_cancelled() {
        return None;
    }
    Some((app.rollouts.shadows.clone().try_acquire_owned().ok()?, app.live_memory.claim(body_bytes).ok()?))
}

impl Followed {
    pub fn submit(self, app: &App, record: &RequestRecord, finish: Finish, answer: Option<&Answer>) {
        let fits = |answer: &&Answer| {
            let calls: usize = answer.tool_calls.iter().map(|call| call.arguments.len()).sum();
            let grow = |(.., memory): &(_, _, MemoryClaim)| memory.grow_to(memory.bytes() + answer.text.len() + calls);
            self.body.as_ref().is_some_and(|body| grow(body).is_ok())
        };
        let observation = Observation {
            side: self.part.side,
            stage: self.rollout.stage_number,
            route: record.lane.route.clone().unwrap_or_default(),
            request_id: record.request_id.clone(),
            at: record.ended_at,
            ending: record.ending,
            code: record.code,
            latency_ms: record.latency_ms,
            finish: (record.ending == RequestEnding::Served).then_some(finish),
            is_blank: answer.is_some_and(|answer| answer.text.trim().is_empty() && answer.tool_calls.is_empty()),
            passed_checks: None,
        };
        let answer = answer.filter(fits).cloned();
        let mut sightings = lock(&app.rollouts.sightings);
        if sightings.len() < MOST_WAITING {
            sightings.push(Sighting { followed: self, observation, answer, usage: record.usage });
        }
    }
}
