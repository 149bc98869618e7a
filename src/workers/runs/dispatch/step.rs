//! One step of a run: a commit that stores what came back and marks what goes next, and then the sending.

use std::time::Duration;

use itertools::Itertools;
use switchproof_domain::{providers::call::Reason, runs::state::RunState};
use tokio::time::Instant;

use super::{Attempt, Dispatcher, LeaseState, Origin, authority::Authority, queue::CallQueue};
use crate::{
    app::{Result, money::journal::MarkedCall},
    store::{cases::contents::CASES_PER_READ, runs::leases},
    workers::runs::LEASE,
};

impl Dispatcher<'_> {
    pub(super) async fn step(&mut self, state: RunState) -> Result<LeaseState> {
        self.job.funds.extend_if_asked(self.app, &self.job.run, self.job.scope.workspace).await?;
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
    pub(super) fn queue_next_cases(&mut self) -> bool {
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
            if !self.job.funds.afford(&self.job.run.plan, &self.queues[index].ready[0]) {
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
        if !self.job.funds.ask_for_more() && self.calls_in_flight() == 0 {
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
}
