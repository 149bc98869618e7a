//! Waits between a run's steps, and takes in the calls that come back.

use std::time::Duration;

use anyhow::Context;
use switchproof_domain::{
    money::ledger::Charge,
    providers::call::{CallError, Effect},
    runs::pace::signal::Signal,
};
use tokio::{sync::watch, time::Instant};

use super::{Attempt, Dispatcher, HEARTBEAT, Origin, queue::CallQueue};
use crate::{
    app::{App, Result},
    store::cases::contents::Content,
    workers::runs::job::Stop,
};

/// A finished call waits this long for the others in flight. A commit takes about as long, and they would wait for
/// that.
const GATHER: Duration = Duration::from_millis(2);
/// With slower calls, commits are too few to be worth sharing.
const QUICK_CALL: Duration = Duration::from_millis(20);

impl Dispatcher<'_> {
    /// Waits until a call finishes, a batch is graded, a queue's turn comes or the heartbeat is due.
    /// Calls that finish together share the next commit.
    pub(super) async fn wait(&mut self) -> Result<()> {
        let patience = if self.job.funds.await_more() { Duration::ZERO } else { HEARTBEAT };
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

    pub(super) fn receive(&mut self, origin: Origin, attempt: Attempt) {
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
