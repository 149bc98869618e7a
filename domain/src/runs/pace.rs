//! How fast one arm, or the judge, may send: it slows down when refused and gives up rather than hang.

use std::time::Duration;

use crate::providers::call::Reason;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Rounds of waiting with no call getting through. A rate limit lifts by itself; a dead host often does not.
const RATE_LIMITED_ROUNDS: u32 = 12;
const UNREACHABLE_ROUNDS: u32 = 4;

#[derive(Clone, Debug)]
pub struct Pace {
    most: u32,
    allowed: u32,
    accepted_at_this_pace: u32,
    /// Counts waits, so that calls refused together cause one wait between them.
    round: u32,
    fruitless_rounds: u32,
}

impl Pace {
    pub fn new(concurrency: u32) -> Self {
        Self { most: concurrency, allowed: concurrency, accepted_at_this_pace: 0, round: 0, fruitless_rounds: 0 }
    }

    /// Calls that may be in flight.
    pub fn allowed(&self) -> u32 {
        self.allowed
    }

    pub fn round(&self) -> u32 {
        self.round
    }

    pub fn accepted(&mut self) {
        self.fruitless_rounds = 0;
        self.accepted_at_this_pace += 1;
        if self.accepted_at_this_pace >= self.allowed {
            (self.allowed, self.accepted_at_this_pace) = (self.most.min(self.allowed + 1), 0);
        }
    }

    /// How long to wait after a call sent in `round` was surely not processed. `None` gives up.
    pub fn refused(&mut self, round: u32, reason: Reason, retry_after: Option<Duration>) -> Option<Duration> {
        let mut backoff = Duration::ZERO;
        if round == self.round {
            let patience = if reason == Reason::ProviderUnreachable { UNREACHABLE_ROUNDS } else { RATE_LIMITED_ROUNDS };
            if self.fruitless_rounds >= patience {
                return None;
            }
            backoff = FIRST_WAIT * 2_u32.pow(self.fruitless_rounds);
            self.round += 1;
            self.fruitless_rounds += 1;
            (self.allowed, self.accepted_at_this_pace) = (self.allowed.div_ceil(2), 0);
        }
        // A provider that keeps saying "at once" must not use up the rounds in an instant.
        let floor = if self.fruitless_rounds > 3 { backoff } else { Duration::ZERO };
        Some(retry_after.unwrap_or(backoff).max(floor).min(LONGEST_WAIT))
    }
}
