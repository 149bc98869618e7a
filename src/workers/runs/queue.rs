//! The calls of one arm, or of the judge, waiting for their turn.

use std::collections::VecDeque;

use switchproof_domain::{
    money::paid_call::PaidCall,
    providers::call::Reason,
    runs::{
        pace::Pace,
        slot::{Arm, Slot},
    },
};
use tokio::time::Instant;

pub struct CallQueue {
    /// The judge's queue has no arm.
    pub arm: Option<Arm>,
    /// These cells' content has not been read yet.
    pub waiting: VecDeque<Slot>,
    pub ready: VecDeque<PaidCall>,
    pub in_flight: u32,
    pub pace: Pace,
    pub resume_at: Instant,
    /// Says why nothing more will be sent.
    pub stopped: Option<Reason>,
}

impl CallQueue {
    pub fn new(arm: Option<Arm>, slots: impl Iterator<Item = Slot>, concurrency: u32) -> Self {
        Self {
            arm,
            waiting: slots.collect(),
            ready: VecDeque::new(),
            in_flight: 0,
            pace: Pace::new(concurrency),
            resume_at: Instant::now(),
            stopped: None,
        }
    }

    pub fn has_work(&self) -> bool {
        !self.waiting.is_empty() || !self.ready.is_empty()
    }

    /// Returns the next call, if the pace lets it go now.
    pub fn next(&self, now: Instant) -> Option<&PaidCall> {
        self.ready.front().filter(|_| self.in_flight < self.pace.allowed() && self.resume_at <= now)
    }

    /// The first reason stands.
    pub fn stop(&mut self, reason: Reason) {
        self.stopped.get_or_insert(reason);
    }

    /// Empties a stopped queue, giving each cell that will never be sent.
    pub fn drain_if_stopped(&mut self) -> Vec<(Slot, Reason)> {
        let Some(reason) = self.stopped else { return Vec::new() };
        self.ready
            .drain(..)
            .map(|call| call.key.slot)
            .chain(self.waiting.drain(..))
            .map(|slot| (slot, reason))
            .collect()
    }
}
