//! The calls of one arm, or of the judge, waiting for their turn.

use std::collections::{HashMap, VecDeque};

use switchproof_domain::{
    id::ConnectionId,
    money::{ledger::CallKey, paid_call::PaidCall},
    providers::call::Reason,
    runs::{
        pace::{
            connection::SenderId,
            patience::Patience,
            signal::{Hold, Signal},
        },
        slot::Arm,
        state::{Wait, WaitCause},
    },
    timestamp::Timestamp,
};
use tokio::time::Instant;

use crate::workers::runs::{
    job::Stop,
    pacing::{SharedPace, Turn},
};

pub struct CallQueue {
    /// The judge's queue has no arm.
    pub arm: Option<Arm>,
    /// These calls' content has not been read yet. A call that must be sent again joins the end, so that a hopeless
    /// one keeps no other back.
    pub waiting: VecDeque<CallKey>,
    pub ready: VecDeque<PaidCall>,
    pub in_flight: usize,
    pub stopped: Option<Stop>,
    sender: SenderId,
    paces: HashMap<ConnectionId, SharedPace>,
    patience: Patience,
    /// While this is set, the queue stands in a connection's line.
    held: Option<(SharedPace, Hold)>,
    /// Holds the times of the failures that no later call has yet shown to be over.
    open_failures: Vec<Instant>,
}

impl CallQueue {
    pub fn new(arm: Option<Arm>, calls: VecDeque<CallKey>, paces: HashMap<ConnectionId, SharedPace>) -> Self {
        Self {
            arm,
            waiting: calls,
            ready: VecDeque::new(),
            in_flight: 0,
            stopped: None,
            sender: SenderId(rand::random()),
            paces,
            patience: Patience::default(),
            held: None,
            open_failures: Vec::new(),
        }
    }

    pub fn has_work(&self) -> bool {
        !self.waiting.is_empty() || !self.ready.is_empty()
    }

    /// Each open failure keeps its place among the run's calls in flight. So an outage costs each place one call,
    /// however many slow answers from before it are still arriving.
    pub fn places_taken(&self) -> usize {
        self.in_flight + if self.has_work() { self.open_failures.len() } else { 0 }
    }

    /// Takes the next call if its connection's pace lets it go. Otherwise the queue waits in line, or gives up.
    pub fn take_turn(&mut self, now: Timestamp) -> Option<(PaidCall, Turn)> {
        let call = self.ready.front()?;
        let pace = self.paces[&call.connection_id].clone();
        match pace.admit(self.sender, &call.model, now) {
            Ok(turn) => {
                self.leave_line();
                self.in_flight += 1;
                Some((self.ready.pop_front()?, turn))
            }
            Err(hold) => {
                let is_paused = hold.cause == WaitCause::ProviderFailing;
                if is_paused && self.patience.runs_out_while_paused(&call.model, &pace.lock(), now) {
                    self.stop(Reason::ProviderKeptFailing);
                }
                self.held = Some((pace, hold));
                None
            }
        }
    }

    pub fn leave_line(&mut self) {
        self.held = None;
        for pace in self.paces.values() {
            pace.change(|pace| pace.leave_line(self.sender));
        }
    }

    /// Says whether the queue was held back and would now be let through.
    pub fn turn_has_come(&self, now: Timestamp) -> bool {
        let next = self.held.as_ref().zip(self.ready.front());
        next.is_some_and(|((pace, _), call)| pace.lock().hold(self.sender, &call.model, now).is_none())
    }

    pub fn wait(&self) -> Option<Wait> {
        let (_, Hold { cause, until }) = self.held.as_ref()?;
        Some(Wait { cause: *cause, arm_ordinal: self.arm, until: *until })
    }

    /// Tells the pace how a call ended, and returns whether it is time to give up.
    pub fn end_turn(&mut self, turn: Turn, model: &str, signal: Signal, sent: Instant, now: Timestamp) -> bool {
        let gives_up = self.patience.runs_out_after(signal, &turn.pace.lock(), now);
        match signal {
            Signal::Working => self.open_failures.retain(|failed| *failed > sent),
            Signal::Failed => self.open_failures.push(Instant::now()),
            Signal::Refused { .. } if self.patience.keeps_its_turn() => {
                turn.pace.lock().move_to_front(self.sender, model)
            }
            Signal::Refused { .. } => {}
        }
        turn.finish(Some(signal), now);
        gives_up
    }

    /// The first reason stands.
    pub fn stop(&mut self, stop: impl Into<Stop>) {
        self.stopped.get_or_insert(stop.into());
    }

    /// Empties a stopped queue, and returns the calls that will never be sent.
    pub fn drain_if_stopped(&mut self) -> Option<(Stop, Vec<CallKey>)> {
        let stop = self.stopped.clone().filter(|_| self.has_work())?;
        self.leave_line();
        Some((stop, self.ready.drain(..).map(|call| call.key).chain(self.waiting.drain(..)).collect()))
    }
}

impl Drop for CallQueue {
    fn drop(&mut self) {
        self.leave_line();
    }
}
