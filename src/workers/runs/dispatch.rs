//! The loop that marks, sends and records one run's calls.

use std::time::Duration;

use anyhow::Context;
use itertools::Itertools;
use switchproof_domain::{
    money::ledger::Charge,
    providers::call::{CallError, Effect, Reason},
    runs::{slot::Arm, state::RunState},
};
use tokio::{task::JoinSet, time::Instant};

use super::{LEASE, authority::Authority, job::Job, queue::CallQueue};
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
        cases::contents::CASES_PER_READ,
        runs::leases::{self, Lease},
    },
};

/// Steps are at most this far apart. Each renews the lease and looks for a cancel.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// A finished call waits this long for the others in flight. A commit takes about as long, and they would wait for that.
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
    queues: Vec<CallQueue>,
    in_flight: JoinSet<(Turn, Attempt)>,
    canceled: bool,
    funds: Funds,
}

/// The reserved maxima always suffice, unless a provider bills above one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Funds {
    Planned,
    Short,
    ExtendedToCeiling,
}

/// Says which queue a call came from, and in which round of its pace.
#[derive(Clone, Copy)]
struct Turn {
    queue: usize,
    round: u32,
}

enum Attempt {
    Sent(FinishedCall),
    HeldBack(MarkedCall),
}

#[derive(PartialEq, Eq)]
enum Held {
    Yes,
    Lost,
}

pub async fn carry_out(app: &App, lease: Lease) -> Result<()> {
    let mut tx = app.db.read().await?;
    let job = Job::load(&mut tx, lease, app.now()).await?;
    let authority = Authority::read(app, &mut tx, &job).await?;
    drop(tx);
    let concurrency = job.run.plan.concurrency;
    let queues = Arm::BOTH.map(|arm| CallQueue::new(Some(arm), job.unsent(arm), concurrency)).into();
    let (in_flight, funds) = (JoinSet::new(), Funds::Planned);
    let mut dispatcher = Dispatcher { app, lease, job, authority, queues, in_flight, canceled: false, funds };

    let mut state = dispatcher.job.run.state.max(RunState::ArmsRunning);
    let mut held = dispatcher.empty_queues(state).await?;
    if held == Held::Yes && !dispatcher.is_halted() && dispatcher.job.awaiting_judge().next().is_some() {
        dispatcher.queues = vec![CallQueue::new(None, dispatcher.job.awaiting_judge(), concurrency)];
        state = RunState::Scoring;
        held = dispatcher.empty_queues(state).await?;
    }
    match held {
        Held::Yes => dispatcher.leave(state).await,
        Held::Lost => Ok(()),
    }
}

impl Dispatcher<'_> {
    fn is_halted(&self) -> bool {
        self.canceled || self.app.stopping.is_cancelled()
    }

    /// Works until the queues are empty or sending must halt, and every call in flight is recorded and graded.
    async fn empty_queues(&mut self, state: RunState) -> Result<Held> {
        let mut failures = 0;
        loop {
            match self.step(state).await {
                Ok(Held::Lost) => return Ok(Held::Lost),
                Ok(Held::Yes) => failures = 0,
                // Results stay in the journal for as long as the database is away.
                Err(Error::Store(error)) if failures < FAILURES_AT_SHUTDOWN || !self.app.stopping.is_cancelled() => {
                    failures += 1;
                    tracing::warn!(run = %self.lease.run, %error, "cannot record a run's progress; nothing is sent until it can");
                    tokio::time::sleep(HEARTBEAT).await;
                    continue;
                }
                Err(error) => return Err(error),
            }
            let has_calls_to_send = !self.is_halted() && self.queues.iter().any(CallQueue::has_work);
            let expects_answers = has_calls_to_send || !self.in_flight.is_empty();
            // A node that is shutting down leaves its ungraded answers to the next one.
            let must_grade = !self.job.free_grading.is_empty() && (self.canceled || !self.is_halted());
            if !expects_answers && !must_grade {
                return Ok(Held::Yes);
            }
            self.job.free_grading.start_batch(self.app, expects_answers);
            self.wait().await?;
        }
    }

    /// Stores what has come back and marks what goes next, in one commit. Then it sends what it marked.
    async fn step(&mut self, state: RunState) -> Result<Held> {
        if self.funds == Funds::Short {
            self.job.reserved = budget::extend(self.app, &self.job.run, self.job.scope.workspace).await?;
            self.funds = Funds::ExtendedToCeiling;
        }
        self.refill().await?;

        let mut tx = self.app.db.write().await?;
        let leased_until = Instant::now() + LEASE.unsigned_abs();
        let Some(renewal) = leases::renew(&mut tx, self.lease, state, self.app.now() + LEASE).await? else {
            return Ok(Held::Lost);
        };
        self.canceled = renewal.canceled_at.is_some();
        if renewal.authority_epoch != self.authority.epoch {
            self.authority = Authority::read(self.app, &mut tx, &self.job).await?;
            self.stop_interrupted_queues();
        }
        let marked = if self.is_halted() { Vec::new() } else { self.mark_next() };
        if let Err(error) = self.job.journal.commit(tx).await {
            for (turn, call) in marked {
                self.receive(turn, Attempt::HeldBack(call));
            }
            return Err(error.into());
        }
        for (turn, call) in marked {
            self.send(turn, call, leased_until);
        }
        Ok(Held::Yes)
    }

    fn stop_interrupted_queues(&mut self) {
        for queue in &mut self.queues {
            if let Some(reason) = self.authority.interruption(&self.job, queue.arm) {
                queue.stop(reason);
            }
        }
    }

    async fn refill(&mut self) -> Result<()> {
        let wanted = self.job.run.plan.concurrency as usize;
        for queue in &mut self.queues {
            while queue.ready.len() < wanted && !queue.waiting.is_empty() && queue.stopped.is_none() {
                if let Some(reason) = self.authority.interruption(&self.job, queue.arm) {
                    queue.stop(reason);
                    break;
                }
                let slots = queue.waiting.iter().take(CASES_PER_READ).copied().collect_vec();
                let mut tx = self.app.db.read().await?;
                let calls = self.job.prepare_calls(&mut tx, &self.authority.catalog, &slots).await?;
                for (slot, call) in queue.waiting.drain(..slots.len()).zip(calls) {
                    match call {
                        Ok(call) => queue.ready.push_back(call),
                        Err(reason) => self.job.skip(slot, reason, self.app.now()),
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes the lowest case first, so that the arms advance together and a run that stops early still has pairs.
    fn mark_next(&mut self) -> Vec<(Turn, MarkedCall)> {
        self.skip_stopped();
        let (mut marked, now) = (Vec::new(), Instant::now());
        while self.in_flight.len() + marked.len() < self.job.run.plan.concurrency as usize {
            let due = self.queues.iter().enumerate().filter_map(|(index, queue)| Some((index, queue.next(now)?)));
            let Some((index, call)) = due.min_by_key(|(_, call)| call.key) else { break };
            if !self.job.affords(call) {
                if self.funds == Funds::Planned {
                    self.funds = Funds::Short;
                } else if self.in_flight.is_empty() && marked.is_empty() {
                    self.queues.iter_mut().for_each(|queue| queue.stop(Reason::SpendCeilingExceeded));
                    self.skip_stopped();
                }
                break;
            }
            let queue = &mut self.queues[index];
            let Some(call) = queue.ready.pop_front() else { break };
            queue.in_flight += 1;
            let turn = Turn { queue: index, round: queue.pace.round() };
            marked.push((turn, self.job.mark(call, self.app.now())));
        }
        marked
    }

    fn skip_stopped(&mut self) {
        for (slot, reason) in self.queues.iter_mut().flat_map(CallQueue::drain_if_stopped) {
            self.job.skip(slot, reason, self.app.now());
        }
    }

    fn send(&mut self, turn: Turn, marked: MarkedCall, leased_until: Instant) {
        let endpoint = self.authority.endpoints.get(&marked.call.connection_id).cloned();
        let providers = self.app.providers.clone();
        let timeout = Duration::from_secs(self.job.run.plan.timeout_seconds.into());
        self.in_flight.spawn(async move {
            // A node that was paused past its lease must not send: another may have written this call off.
            let attempt = match endpoint.filter(|_| Instant::now() < leased_until) {
                Some(endpoint) => Attempt::Sent(marked.send(&providers, endpoint, timeout).await),
                None => Attempt::HeldBack(marked),
            };
            (turn, attempt)
        });
    }

    /// Waits until a call finishes, a batch is graded, a queue may resume or the heartbeat is due.
    /// Calls that finish together share the next commit.
    async fn wait(&mut self) -> Result<()> {
        let now = Instant::now();
        let resumes = self.queues.iter().map(|queue| queue.resume_at).filter(|at| *at > now);
        let wake = if self.funds == Funds::Short { now } else { resumes.fold(now + HEARTBEAT, Instant::min) };
        let mut next = tokio::select! {
            Some(joined) = self.in_flight.join_next() => Some(joined),
            graded = self.job.free_grading.next_graded() => {
                self.job.keep_graded(graded?);
                self.in_flight.try_join_next()
            }
            () = tokio::time::sleep_until(wake) => None,
        };
        let is_quick = matches!(&next, Some(Ok((_, Attempt::Sent(call)))) if call.latency < QUICK_CALL);
        let gathered = Instant::now() + GATHER;
        while let Some(joined) = next {
            let (turn, attempt) = joined.context("a call's task failed")?;
            self.receive(turn, attempt);
            next = if is_quick {
                tokio::time::timeout_at(gathered, self.in_flight.join_next()).await.unwrap_or(None)
            } else {
                self.in_flight.try_join_next()
            };
        }
        Ok(())
    }

    fn receive(&mut self, turn: Turn, attempt: Attempt) {
        let queue = &mut self.queues[turn.queue];
        queue.in_flight -= 1;
        let finished = match attempt {
            Attempt::Sent(finished) => finished,
            Attempt::HeldBack(marked) => {
                self.job.record(&marked.mark, Charge::None);
                return queue.ready.push_front(marked.call);
            }
        };
        self.job.record(&finished.marked.mark, finished.charge);
        match &finished.result {
            Err(CallError { effect: Effect::Retry { after }, reason, .. }) => {
                match queue.pace.refused(turn.round, *reason, *after) {
                    Some(wait) => {
                        queue.resume_at = queue.resume_at.max(Instant::now() + wait);
                        return queue.ready.push_back(finished.marked.call);
                    }
                    None => queue.stop(*reason),
                }
            }
            Err(CallError { effect: Effect::StopsAll, reason, .. }) => queue.stop(*reason),
            _ => queue.pace.accepted(),
        }
        self.job.keep_reply(finished, self.app.now());
    }

    /// Ends the run, or hands it on at once if this node is shutting down with work left.
    async fn leave(self, state: RunState) -> Result<()> {
        let Self { app, lease, job, .. } = &self;
        let has_work = self.queues.iter().any(CallQueue::has_work) || job.has_ungraded_answers();
        let evidence = evidence::load(app, &mut app.db.read().await?, &job.run).await?;
        let mut tx = app.db.write().await?;
        let Some(renewal) = leases::renew(&mut tx, *lease, state, app.now()).await? else { return Ok(()) };
        let canceled = renewal.canceled_at.is_some();
        if has_work && !canceled {
            return Ok(tx.commit().await?);
        }
        runs::finish(app, &mut tx, &job.run, &evidence, canceled).await?;
        tx.commit().await?;
        app.ended_runs.keep(lease.run, &evidence);
        Ok(())
    }
}
