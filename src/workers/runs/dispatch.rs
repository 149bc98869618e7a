//! The loop that marks, sends and records one run's calls.

use std::time::Duration;

use anyhow::Context;
use itertools::Itertools;
use switchproof_domain::{
    money::ledger::{Call, Charge},
    providers::call::{CallError, Completion, Effect, Reason},
    runs::{prepared_call::PreparedCall, slot::Arm, state::RunState},
};
use tokio::{task::JoinSet, time::Instant};

use super::{LEASE, authority::Authority, job::Job, journal::Journal, lane::CallQueue};
use crate::{
    app::{App, Error, Result, money::budget, results::evidence, runs},
    store::{
        cases::contents::CASES_PER_READ,
        runs::leases::{self, Lease},
    },
};

/// The longest between two steps, each of which renews the lease and looks for a cancel.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// How long a landed call waits for the others in flight. A commit takes about as long, and they would wait for that.
const GATHER: Duration = Duration::from_millis(2);
/// With slower calls, commits are too few to be worth sharing.
const QUICK_CALL: Duration = Duration::from_millis(20);
/// Steps that may fail in a row before a node that is shutting down stops waiting for its database.
const FAILURES_AT_SHUTDOWN: u32 = 10;

struct Dispatcher<'a> {
    app: &'a App,
    lease: Lease,
    job: Job,
    authority: Authority,
    lanes: Vec<CallQueue>,
    flights: JoinSet<FinishedCall>,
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

struct CallInFlight {
    lane: usize,
    round: u32,
    order: PreparedCall,
    call: Call,
}

struct FinishedCall {
    flight: CallInFlight,
    /// `None` if it was held back after all.
    result: Option<Result<Completion, CallError>>,
    latency: Duration,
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
    let lanes = Arm::BOTH.map(|arm| CallQueue::new(Some(arm), job.unsent(arm), concurrency)).into();
    let (flights, funds) = (JoinSet::new(), Funds::Planned);
    let mut dispatcher = Dispatcher { app, lease, job, authority, lanes, flights, canceled: false, funds };

    let mut state = dispatcher.job.run.state.max(RunState::ArmsRunning);
    let mut held = dispatcher.empty_lanes(state).await?;
    if held == Held::Yes && !dispatcher.is_halted() && dispatcher.job.ungraded().next().is_some() {
        dispatcher.lanes = vec![CallQueue::new(None, dispatcher.job.ungraded(), concurrency)];
        state = RunState::Scoring;
        held = dispatcher.empty_lanes(state).await?;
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

    /// Works until the lanes are empty or sending must halt, and every call in flight is recorded.
    async fn empty_lanes(&mut self, state: RunState) -> Result<Held> {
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
            if self.flights.is_empty() && (self.is_halted() || !self.lanes.iter().any(CallQueue::has_work)) {
                return Ok(Held::Yes);
            }
            self.wait().await?;
        }
    }

    /// One commit: what has landed is stored, and what goes next is marked. Then that is sent.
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
            self.stop_interrupted_lanes();
        }
        let flights = if self.is_halted() { Vec::new() } else { self.mark_next() };
        let committed = async {
            self.job.journal.write(&mut tx, self.job.run.allocation_id).await?;
            tx.commit().await
        };
        if let Err(error) = committed.await {
            flights
                .into_iter()
                .for_each(|flight| self.land(FinishedCall { flight, result: None, latency: Duration::ZERO }));
            return Err(error.into());
        }
        self.job.journal = Journal::default();
        flights.into_iter().for_each(|flight| self.send(flight, leased_until));
        Ok(Held::Yes)
    }

    fn stop_interrupted_lanes(&mut self) {
        for lane in &mut self.lanes {
            if let Some(reason) = self.authority.interruption(&self.job, lane.arm) {
                lane.stop(reason);
            }
        }
    }

    async fn refill(&mut self) -> Result<()> {
        let wanted = self.job.run.plan.concurrency as usize;
        for lane in &mut self.lanes {
            while lane.ready.len() < wanted && !lane.waiting.is_empty() && lane.stopped.is_none() {
                if let Some(reason) = self.authority.interruption(&self.job, lane.arm) {
                    lane.stop(reason);
                    break;
                }
                let slots = lane.waiting.iter().take(CASES_PER_READ).copied().collect_vec();
                let orders = self.job.orders(&mut self.app.db.read().await?, &self.authority.catalog, &slots).await?;
                for (slot, order) in lane.waiting.drain(..slots.len()).zip(orders) {
                    match order {
                        Ok(order) => lane.ready.push_back((slot, order)),
                        Err(reason) => self.job.skip(slot, reason, self.app.now()),
                    }
                }
            }
        }
        Ok(())
    }

    /// Takes the lowest case first, so that the arms advance together and a run that stops early still has pairs.
    fn mark_next(&mut self) -> Vec<CallInFlight> {
        self.skip_stopped();
        let (mut flights, now) = (Vec::new(), Instant::now());
        while self.flights.len() + flights.len() < self.job.run.plan.concurrency as usize {
            let due = self.lanes.iter().enumerate().filter_map(|(index, lane)| Some((index, lane.next(now)?)));
            let Some((index, (_, order))) = due.min_by_key(|(_, (slot, _))| *slot) else { break };
            if !self.job.affords(order) {
                if self.funds == Funds::Planned {
                    self.funds = Funds::Short;
                } else if self.flights.is_empty() && flights.is_empty() {
                    self.lanes.iter_mut().for_each(|lane| lane.stop(Reason::SpendCeilingExceeded));
                    self.skip_stopped();
                }
                break;
            }
            let lane = &mut self.lanes[index];
            let Some((slot, order)) = lane.ready.pop_front() else { break };
            lane.in_flight += 1;
            let call = self.job.mark(slot, &order, self.app.now());
            flights.push(CallInFlight { lane: index, round: lane.pace.round(), order, call });
        }
        flights
    }

    fn skip_stopped(&mut self) {
        for (slot, reason) in self.lanes.iter_mut().flat_map(CallQueue::drain_if_stopped) {
            self.job.skip(slot, reason, self.app.now());
        }
    }

    fn send(&mut self, flight: CallInFlight, leased_until: Instant) {
        let endpoint = self.authority.endpoints.get(&flight.call.connection_id).cloned();
        let (providers, timeout) = (self.app.providers.clone(), self.job.run.plan.timeout_seconds);
        self.flights.spawn(async move {
            let sent = Instant::now();
            // A node that was paused past its lease must not send: another may have written this call off.
            let result = match endpoint.filter(|_| sent < leased_until) {
                Some(Ok(endpoint)) => {
                    let timeout = Duration::from_secs(timeout.into());
                    Some(providers.complete(&endpoint, flight.order.request.clone(), timeout).await)
                }
                Some(Err(error)) => Some(Err(error)),
                None => None,
            };
            FinishedCall { flight, result, latency: sent.elapsed() }
        });
    }

    /// Until a call lands, a lane may resume or the heartbeat is due. Calls that land together share the next commit.
    async fn wait(&mut self) -> Result<()> {
        let now = Instant::now();
        let resumes = self.lanes.iter().map(|lane| lane.resume_at).filter(|at| *at > now);
        let wake = if self.funds == Funds::Short { now } else { resumes.fold(now + HEARTBEAT, Instant::min) };
        let mut landed = tokio::select! {
            Some(landing) = self.flights.join_next() => Some(landing),
            () = tokio::time::sleep_until(wake) => None,
        };
        let is_quick = matches!(&landed, Some(Ok(landing)) if landing.latency < QUICK_CALL);
        let gathered = Instant::now() + GATHER;
        while let Some(landing) = landed {
            self.land(landing.context("a call's task failed")?);
            landed = if is_quick {
                tokio::time::timeout_at(gathered, self.flights.join_next()).await.unwrap_or(None)
            } else {
                self.flights.try_join_next()
            };
        }
        Ok(())
    }

    fn land(&mut self, FinishedCall { flight, result, latency }: FinishedCall) {
        let CallInFlight { lane, round, order, call } = flight;
        let lane = &mut self.lanes[lane];
        lane.in_flight -= 1;
        let charge = result.as_ref().map_or(Charge::None, |result| Charge::for_result(result, &order.bound.price));
        self.job.charge(call.clone(), charge);
        let Some(result) = result else { return lane.ready.push_front((call.slot, order)) };
        match &result {
            Err(CallError { effect: Effect::Retry { after }, reason, .. }) => {
                match lane.pace.refused(round, *reason, *after) {
                    Some(wait) => {
                        lane.resume_at = lane.resume_at.max(Instant::now() + wait);
                        return lane.ready.push_back((call.slot, order));
                    }
                    None => lane.stop(*reason),
                }
            }
            Err(CallError { effect: Effect::StopsAll, reason, .. }) => lane.stop(*reason),
            _ => lane.pace.accepted(),
        }
        self.job.receive(&call, result, charge, latency.as_millis() as i64, self.app.now());
    }

    /// Ends the run, or hands it on at once if this node is shutting down with work left.
    async fn leave(self, state: RunState) -> Result<()> {
        let Self { app, lease, job, .. } = &self;
        let has_work = self.lanes.iter().any(CallQueue::has_work) || job.ungraded().next().is_some();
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
