//! Pauses after several failures in a row, then lets one call through at a time until one works.

use super::signal::{Hold, Signal};
use crate::{
    runs::state::WaitCause,
    timestamp::{Duration, Timestamp},
};

const FAILURES_BEFORE_PAUSE: u32 = 3;
/// Each failed probe leaves a gap and may be charged, so the pauses grow quickly. The last one repeats.
const PAUSE_SECONDS: [i64; 5] = [2, 8, 20, 25, 60];

#[derive(Clone, Debug, Default)]
pub struct Breaker {
    in_flight: u32,
    failures_in_a_row: u32,
    pause: Option<Pause>,
    has_worked: bool,
}

#[derive(Clone, Copy, Debug)]
struct Pause {
    /// Counts the pauses before this one.
    index: usize,
    until: Timestamp,
    is_probing: bool,
}

impl Pause {
    fn new(index: usize, now: Timestamp) -> Self {
        let seconds = PAUSE_SECONDS[index.min(PAUSE_SECONDS.len() - 1)];
        Self { index, until: now + Duration::seconds(seconds), is_probing: false }
    }
}

impl Breaker {
    pub fn in_flight(&self) -> u32 {
        self.in_flight
    }

    pub fn is_tripped(&self) -> bool {
        self.pause.is_some()
    }

    pub fn has_worked(&self) -> bool {
        self.has_worked
    }

    /// A probe waits for the calls in flight, since any of them may show that the provider works.
    pub fn hold(&self, now: Timestamp) -> Option<Hold> {
        let until = Some(self.pause?.until).filter(|until| now < *until);
        (until.is_some() || self.in_flight > 0).then_some(Hold { cause: WaitCause::ProviderFailing, until })
    }

    pub fn start(&mut self) {
        self.in_flight += 1;
        if let Some(pause) = &mut self.pause {
            pause.is_probing = true;
        }
    }

    pub fn finish(&mut self, signal: Option<Signal>, now: Timestamp) {
        self.in_flight -= 1;
        match signal {
            Some(Signal::Working) => {
                self.has_worked = true;
                self.failures_in_a_row = 0;
                self.pause = None;
            }
            Some(Signal::Failed) => {
                self.failures_in_a_row += 1;
                match self.pause {
                    Some(pause) if pause.is_probing => self.pause = Some(Pause::new(pause.index + 1, now)),
                    None if self.failures_in_a_row >= FAILURES_BEFORE_PAUSE => self.pause = Some(Pause::new(0, now)),
                    _ => {}
                }
            }
            Some(Signal::Refused { .. }) | None => {}
        }
    }
}
