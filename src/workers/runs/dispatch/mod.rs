//! The loop that marks, sends and records one run's calls.

mod authority;
mod queue;
mod replies;
mod step;

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use switchproof_domain::{
    id::ConnectionId,
    runs::{slot::Arm, state::RunState},
    timestamp::{self, Timestamp},
};
use tokio::{sync::watch, task::JoinSet, time::Instant};

use self::{authority::Authority, queue::CallQueue};
use super::{
    job::Job,
    pacing::{Paces, SharedPace, Turn},
};
use crate::{
    app::{
        App, Error, Result,
        money::journal::{FinishedCall, MarkedCall},
        results::evidence,
        runs,
    },
    store::runs::leases::{self, Lease},
};

/// Steps are at most this far apart. Each renews the lease and looks for a cancel.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// A node that is shutting down stops waiting for its database after this many failed steps in a row.
const FAILURES_AT_SHUTDOWN: u32 = 10;

struct Dispatcher<'a> {
    app: &'a App,
    lease: Lease,
    job: Job,
    authority: Authority,
    paces: HashMap<ConnectionId, SharedPace>,
    line_moved: watch::Receiver<()>,
    queues: Vec<CallQueue>,
    in_flight: JoinSet<(Origin, Attempt)>,
    /// This is set while a run that stops early takes its cases in a few at a time.
    is_watching: bool,
    canceled: bool,
    /// A provider whose limit stopped a queue named this time for another try.
    limit_lifts_at: Option<Timestamp>,
}

/// Says where a call in flight came from.
struct Origin {
    queue: usize,
    turn: Turn,
    marked_at: Instant,
}

enum Attempt {
    Sent(FinishedCall),
    HeldBack(MarkedCall),
}

#[derive(PartialEq, Eq)]
enum LeaseState {
    Held,
    Lost,
}

pub async fn carry_out(app: &App, paces: &Paces, lease: Lease) -> Result<()> {
    let mut tx = app.db.read().await?;
    let job = Job::pick_up(app, &mut tx, lease).await?;
    let authority = Authority::read(app, &mut tx, &job).await?;
    drop(tx);
    let mut dispatcher = Dispatcher {
        app,
        lease,
        paces: job.run.plan.bindings.keys().map(|connection| (*connection, paces.join(*connection))).collect(),
        line_moved: paces.subscribe(),
        job,
        authority,
        queues: Vec::new(),
        in_flight: JoinSet::new(),
        is_watching: false,
        canceled: false,
        limit_lifts_at: None,
    };

    let mut state = dispatcher.job.run.state.max(RunState::ArmsRunning);
    if dispatcher.job.holds_arms() {
        dispatcher.queues = vec![dispatcher.queue_for(Some(Arm::Baseline)), dispatcher.queue_for(None)];
        if dispatcher.empty_queues(state).await? == LeaseState::Lost {
            return Ok(());
        }
    }
    dispatcher.is_watching = dispatcher.job.stops_early();
    dispatcher.queues = if dispatcher.is_watching {
        // The judge works beside the arms, since the outcome is read from verdicts.
        let senders = [Some(Arm::Baseline), Some(Arm::Candidate), None];
        senders.map(|arm| CallQueue::new(arm, VecDeque::new(), dispatcher.paces.clone())).into()
    } else {
        Arm::BOTH.map(|arm| dispatcher.queue_for(Some(arm))).into()
    };
    let mut lease_state = dispatcher.empty_queues(state).await?;
    if lease_state == LeaseState::Held && !dispatcher.is_halted() && dispatcher.job.has_ungraded_answers() {
        state = RunState::Scoring;
        dispatcher.queues = vec![dispatcher.queue_for(None)];
        lease_state = dispatcher.empty_queues(state).await?;
    }
    match lease_state {
        LeaseState::Held => dispatcher.leave(state).await,
        LeaseState::Lost => Ok(()),
    }
}

impl Dispatcher<'_> {
    fn is_halted(&self) -> bool {
        self.canceled || self.app.stopping.is_cancelled()
    }

    fn queue_for(&self, arm: Option<Arm>) -> CallQueue {
        CallQueue::new(arm, arm.map(|arm| self.job.calls_to_make(arm)).unwrap_or_default(), self.paces.clone())
    }

    /// Works until the queues are empty or sending must halt, and every call in flight is recorded and graded.
    async fn empty_queues(&mut self, state: RunState) -> Result<LeaseState> {
        let mut failures = 0;
        loop {
            match self.step(state).await {
                Ok(LeaseState::Lost) => return Ok(LeaseState::Lost),
                Ok(LeaseState::Held) => failures = 0,
                // Results stay in the journal for as long as the database is away.
                Err(Error::Store(error)) if failures < FAILURES_AT_SHUTDOWN || !self.app.stopping.is_cancelled() => {
                    failures += 1;
                    tracing::warn!(run = %self.lease.run, %error, "cannot record a run's progress; nothing is sent until it can");
                    self.queues.iter_mut().for_each(CallQueue::leave_line);
                    tokio::time::sleep(HEARTBEAT).await;
                    continue;
                }
                Err(error) => return Err(error),
            }
            // A step can finish a case by giving its call up, and nothing in flight would then wake the run.
            if self.queue_next_cases() && !self.is_halted() {
                continue;
            }
            let has_judge_work = self.queues.iter().any(|queue| queue.arm.is_none()) && self.job.has_work_for_judge();
            let has_calls_to_send =
                !self.is_halted() && (has_judge_work || self.queues.iter().any(CallQueue::has_work));
            let expects_answers = has_calls_to_send || !self.in_flight.is_empty();
            // A node that is shutting down leaves its ungraded answers to the next one.
            let must_grade = !self.job.free_grading.is_empty() && (self.canceled || !self.is_halted());
            if !expects_answers && !must_grade {
                return Ok(LeaseState::Held);
            }
            self.job.free_grading.start_batch(self.app, expects_answers && !self.is_watching);
            self.wait().await?;
        }
    }

    /// Ends the run, or hands it on at once if this node is shutting down with work left.
    async fn leave(self, state: RunState) -> Result<()> {
        let Self { app, lease, job, .. } = &self;
        let has_work = self.queues.iter().any(CallQueue::has_work) || job.has_ungraded_answers() || job.holds_arms();
        let mut tx = app.db.write().await?;
        let released = leases::renew(&mut tx, *lease, state, None, timestamp::Duration::ZERO).await?;
        let Some(renewal) = released else { return Ok(()) };
        if let Some(at) = self.limit_lifts_at {
            leases::note_limit(&mut tx, lease.run, at).await?;
        }
        let canceled = renewal.canceled_at.is_some();
        if has_work && !canceled {
            return Ok(tx.commit().await?);
        }
        runs::finish(app, &mut tx, &job.run, &job.evidence, canceled).await?;
        tx.commit().await?;
        evidence::keep(app, lease.run, &job.evidence);
        Ok(())
    }
}
