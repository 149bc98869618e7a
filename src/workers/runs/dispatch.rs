//! The loop that marks, sends and records one run's calls.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use anyhow::Context;
use itertools::Itertools;
use switchproof_domain::{
    id::ConnectionId,
    money::ledger::Charge,
    providers::call::{CallError, Effect, Reason},
    runs::{pace::signal::Signal, slot::Arm, state::RunState},
    timestamp::{self, Timestamp},
};
use tokio::{sync::watch, task::JoinSet, time::Instant};

use super::{
    LEASE,
    authority::Authority,
    job::Job,
    pacing::{Paces, SharedPace, Turn},
    queue::{CallQueue, Stop},
};
use crate::{
    app::{
        App, Error, Result,
        money::{
            budget,
            journal::{FinishedCall, MarkedCall},
        },
        results::evidence,
        runs,
    },
    store::{
        cases::contents::{CASES_PER_READ, Content},
        runs::leases::{self, Lease},
    },
};

/// Steps are at most this far apart. Each renews the lease and looks for a cancel.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// A finished call waits this long for the others in flight. A commit takes about as long, and they would wait for
/// that.
const GATHER: Duration = Duration::from_millis(2);
/// With slower calls, commits are too few to be worth sharing.
const QUICK_CALL: Duration = Duration::from_millis(20);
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
    funds: Funds,
    /// A provider whose limit stopped a queue named this time for another try.
    limit_lifts_at: Option<Timestamp>,
}

/// A run that finds its reservation too small asks the budget once for more, up to its ceiling.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Funds {
    Planned,
    Short,
    ExtendedToCeiling,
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
    let job = Job::load(app, &mut tx, lease).await?;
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
        funds: Funds::Planned,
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

    /// Stores what has come back and marks what goes next, in one commit. Then it sends what it marked.
    async fn step(&mut self, state: RunState) -> Result<LeaseState> {
        if self.funds == Funds::Short {
            self.job.reserved = budget::extend(self.app, &self.job.run, self.job.scope.workspace).await?;
            self.funds = Funds::ExtendedToCeiling;
        }
        self.job.plant_faults(self.app).await?;
        self.queue_next_cases();
        for queue in &mut self.queues {
            if queue.arm.is_none() {
                queue.waiting.extend(self.job.take_due_judge_calls());
            }
            if let Some(reason) = self.job.judge_failed() {
                queue.stop(reason);
            }
        }
        self.refill().await?;

        let mut tx = self.app.db.write().await?;
        let leased_until = Instant::now() + LEASE.unsigned_abs();
        let wait = self.queues.iter().find_map(CallQueue::wait);
        let Some(renewal) = leases::renew(&mut tx, self.lease, state, wait, LEASE).await? else {
            return Ok(LeaseState::Lost);
        };
        self.canceled = renewal.canceled_at.is_some();
        if self.canceled && self.in_flight.is_empty() {
            self.job.forgo_second_tries();
        }
        if renewal.authority_epoch != self.authority.epoch {
            self.authority = Authority::read(self.app, &mut tx, &self.job).await?;
            self.stop_interrupted_queues();
        }
        let marked = self.mark_next();
        if let Err(error) = self.job.journal.commit(tx).await {
            for (origin, call) in marked {
                self.receive(origin, Attempt::HeldBack(call));
            }
            return Err(error.into());
        }
        for (origin, call) in marked {
            self.send(origin, call, leased_until);
        }
        Ok(LeaseState::Held)
    }

    /// Queues what a run that stops early needs next, and returns whether there was anything. Once one sender has
    /// stopped, no further case could be graded, so the others finish only those that are begun.
    fn queue_next_cases(&mut self) -> bool {
        if !self.is_watching || self.queues.iter().any(|queue| queue.stopped.is_some()) {
            return false;
        }
        let calls = self.job.take_next_cases();
        for queue in &mut self.queues {
            queue.waiting.extend(calls.iter().filter(|key| key.sender() == queue.arm));
        }
        !calls.is_empty()
    }

    fn stop_interrupted_queues(&mut self) {
        for queue in &mut self.queues {
            if let Some(reason) = self.authority.interruption(&self.job, queue.arm) {
                queue.stop(reason);
            }
        }
    }

    /// Prepares enough of each queue's calls to fill every place in flight.
    async fn refill(&mut self) -> Result<()> {
        let wanted = self.job.run.plan.concurrency as usize;
        for queue in &mut self.queues {
            while queue.ready.len() < wanted && !queue.waiting.is_empty() && queue.stopped.is_none() {
                if let Some(reason) = self.authority.interruption(&self.job, queue.arm) {
                    queue.stop(reason);
                    break;
                }
                let keys = queue.waiting.iter().take(CASES_PER_READ).copied().collect_vec();
                let mut tx = self.app.db.read().await?;
                let calls = self.job.prepare_calls(&mut tx, &self.authority.catalog, &keys).await?;
                for (key, call) in queue.waiting.drain(..calls.len()).zip(calls) {
                    match call {
                        Ok(call) => queue.ready.push_back(call),
                        Err(reason) => self.job.skip(key, &reason.into(), self.app.now()),
                    }
                }
            }
        }
        Ok(())
    }

    /// Marks as many calls as the run's concurrency, its money and each connection's pace allow.
    fn mark_next(&mut self) -> Vec<(Origin, MarkedCall)> {
        let (mut marked, mut held) = (Vec::new(), Vec::new());
        while let Some(index) = self.next_queue(&held) {
            if !self.job.affords(&self.queues[index].ready[0]) {
                self.run_short_of_money();
                break;
            }
            match self.queues[index].take_turn(self.app.now()) {
                Some((call, turn)) => {
                    let origin = Origin { queue: index, turn, marked_at: Instant::now() };
                    marked.push((origin, self.job.mark(call, self.app.now())));
                }
                None => held.push(index),
            }
        }
        for (index, queue) in self.queues.iter_mut().enumerate() {
            if !held.contains(&index) {
                queue.leave_line();
            }
            if let Some((stop, unsent)) = queue.drain_if_stopped() {
                unsent.into_iter().for_each(|key| self.job.skip(key, &stop, self.app.now()));
            }
        }
        marked
    }

    /// Picks the queue with the earliest case, so that the arms advance together and a run that is cut short has pairs.
    fn next_queue(&self, held: &[usize]) -> Option<usize> {
        let places = self.job.run.plan.concurrency as usize;
        let has_free_place = self.queues.iter().map(CallQueue::places_taken).sum::<usize>() < places;
        // Failures may have taken every place. The run then still needs one call to learn that they are over.
        if self.is_halted() || (!has_free_place && self.calls_in_flight() > 0) {
            return None;
        }
        let queues = self.queues.iter().enumerate();
        let open = queues.filter(|(index, queue)| !held.contains(index) && queue.stopped.is_none());
        let next_calls = open.filter_map(|(index, queue)| Some((queue.ready.front()?.key, index)));
        next_calls.min_by_key(|(key, _)| (self.job.place(*key), *key)).map(|(_, index)| index)
    }

    fn calls_in_flight(&self) -> usize {
        self.queues.iter().map(|queue| queue.in_flight).sum()
    }

    /// Calls in flight usually cost less than their maxima, so cells are given up only when none is left to wait for.
    fn run_short_of_money(&mut self) {
        if self.funds == Funds::Planned {
            self.funds = Funds::Short;
        } else if self.funds == Funds::ExtendedToCeiling && self.calls_in_flight() == 0 {
            self.queues.iter_mut().for_each(|queue| queue.stop(Reason::SpendCeilingExceeded));
        }
    }

    fn send(&mut self, origin: Origin, marked: MarkedCall, leased_until: Instant) {
        let endpoint = self.authority.endpoints.get(&marked.call.connection_id).cloned();
        let providers = self.app.providers.clone();
        let timeout = Duration::from_secs(self.job.run.plan.timeout_seconds.into());
        self.in_flight.spawn(async move {
            // A node that was paused past its lease must not send: another may have written this call off.
            let attempt = match endpoint.filter(|_| Instant::now() < leased_until) {
                Some(endpoint) => Attempt::Sent(marked.send(&providers, endpoint, timeout).await),
                None => Attempt::HeldBack(marked),
            };
            (origin, attempt)
        });
    }

    /// Waits until a call finishes, a batch is graded, a queue's turn comes or the heartbeat is due.
    /// Calls that finish together share the next commit.
    async fn wait(&mut self) -> Result<()> {
        let patience = if self.funds == Funds::Short { Duration::ZERO } else { HEARTBEAT };
        let mut next = tokio::select! {
            Some(joined) = self.in_flight.join_next() => Some(joined),
            graded = self.job.free_grading.next_graded() => {
                self.job.keep_graded(graded?);
                self.in_flight.try_join_next()
            }
            _ = tokio::time::timeout(patience, next_turn(self.app, &self.queues, &mut self.line_moved)) => None,
        };
        let is_quick = matches!(&next, Some(Ok((_, Attempt::Sent(call)))) if call.latency < QUICK_CALL);
        let gathered = Instant::now() + GATHER;
        while let Some(joined) = next {
            let (origin, attempt) = joined.context("a call's task failed")?;
            self.receive(origin, attempt);
            next = if is_quick {
                tokio::time::timeout_at(gathered, self.in_flight.join_next()).await.unwrap_or(None)
            } else {
                self.in_flight.try_join_next()
            };
        }
        Ok(())
    }

    fn receive(&mut self, origin: Origin, attempt: Attempt) {
        let (queue, now) = (&mut self.queues[origin.queue], self.app.now());
        queue.in_flight -= 1;
        let finished = match attempt {
            Attempt::Sent(finished) => finished,
            Attempt::HeldBack(marked) => {
                self.job.record(&marked.mark, Charge::None);
                return queue.ready.push_front(marked.call);
            }
        };
        let call = &finished.marked.call;
        self.job.record(&finished.marked.mark, finished.charge);
        let signal = Signal::from_result(&finished.result);
        let gives_up =
            signal.is_none_or(|signal| queue.end_turn(origin.turn, &call.model, signal, origin.marked_at, now));
        match &finished.result {
            Err(error @ CallError { effect: Effect::Retry { .. }, .. }) => {
                queue.waiting.push_back(call.key);
                self.job.first_calls_of(call.key).forget(call.key);
                if gives_up {
                    let message = Content::new(error.message.as_str());
                    self.limit_lifts_at = self.limit_lifts_at.max(error.retry_at(now));
                    self.job.journal.keep_content(message.clone());
                    queue.stop(Stop { reason: error.reason, message: Some(message) });
                }
            }
            result => {
                if gives_up && let Err(error) = result {
                    queue.stop(error.reason);
                }
                let (key, said) = (call.key, result.as_ref().err().map(|error| Content::new(error.message.as_str())));
                queue.waiting.extend(self.job.keep_reply(finished, now));
                if let Some(reason) = self.job.first_calls_of(key).reason_to_stop() {
                    queue.stop(Stop { reason, message: said });
                }
            }
        }
    }

    /// Ends the run, or hands it on at once if this node is shutting down with work left.
    async fn leave(self, state: RunState) -> Result<()> {
        let Self { app, lease, job, .. } = &self;
        let has_work = self.queues.iter().any(CallQueue::has_work) || job.has_ungraded_answers() || job.holds_arms();
        let evidence = evidence::load(app, &mut app.db.read().await?, &job.run).await?;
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
        runs::finish(app, &mut tx, &job.run, &evidence, canceled).await?;
        tx.commit().await?;
        evidence::keep(app, lease.run, &evidence);
        Ok(())
    }
}

/// Returns once a queue that was held back may go. Looking costs no commit, so other runs' calls wake it cheaply.
async fn next_turn(app: &App, queues: &[CallQueue], line_moved: &mut watch::Receiver<()>) {
    while !queues.iter().any(|queue| queue.turn_has_come(app.now())) {
        let now = app.now();
        let resume_at = queues.iter().filter_map(|queue| queue.wait()?.until).filter(|until| now < *until).min();
        let pause = resume_at.map_or(HEARTBEAT, |until| (until - now).unsigned_abs());
        _ = tokio::time::timeout(pause, line_moved.changed()).await;
    }
}
