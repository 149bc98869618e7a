//! Slows down when a provider refuses calls: it waits, halves the calls in flight, and then adds them back one by one.

use super::signal::{Hold, LONGEST_WAIT};
use crate::{
    providers::call::Reason,
    runs::state::WaitCause,
    timestamp::{Duration, Timestamp},
};

const FIRST_BACKOFF: Duration = Duration::milliseconds(250);
/// Asking again is free, so a provider that is back is noticed soon.
const LONGEST_BACKOFF: Duration = Duration::seconds(15);
/// After this many waits in vain, a provider that keeps saying "at once" is no longer believed.
const TRUSTING_ROUNDS: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Throttle {
    /// There is no limit until the first refusal.
    limit: Option<Limit>,
    /// Counts waits, so that calls refused together cause one wait between them.
    round: u32,
    fruitless_rounds: u32,
}

#[derive(Clone, Copy, Debug)]
struct Limit {
    cause: WaitCause,
    resume_at: Timestamp,
    most_in_flight: u32,
    accepted_at_this_limit: u32,
}

impl Throttle {
    pub fn round(&self) -> u32 {
        self.round
    }

    /// `calls_ahead` counts those in flight and those whose turn comes first.
    pub fn hold(&self, calls_ahead: u32, now: Timestamp) -> Option<Hold> {
        let limit = self.limit?;
        let until = Some(limit.resume_at).filter(|until| now < *until);
        (until.is_some() || calls_ahead >= limit.most_in_flight).then_some(Hold { cause: limit.cause, until })
    }

    pub fn accept(&mut self) {
        self.fruitless_rounds = 0;
        let Some(limit) = &mut self.limit else { return };
        limit.accepted_at_this_limit += 1;
        if limit.accepted_at_this_limit >= limit.most_in_flight {
            limit.most_in_flight += 1;
            limit.accepted_at_this_limit = 0;
        }
    }

    /// Takes in the refusal of a call that was sent in `round`, and that is one of those `in_flight`.
    pub fn refuse(
        &mut self,
        round: u32,
        in_flight: u32,
        reason: Reason,
        retry_after: Option<Duration>,
        now: Timestamp,
    ) {
        // Its sender stops over so long a wait. Others are not held for it, since it may be for that model alone.
        if retry_after.is_some_and(|wait| wait > LONGEST_WAIT) {
            return;
        }
        if round == self.round {
            let backoff = (FIRST_BACKOFF * 2_i32.pow(self.fruitless_rounds.min(16))).min(LONGEST_BACKOFF);
            let wait = match retry_after {
                Some(wait) if self.fruitless_rounds < TRUSTING_ROUNDS => wait,
                _ => retry_after.unwrap_or_default().max(backoff),
            };
            self.round += 1;
            self.fruitless_rounds += 1;
            self.limit = Some(Limit {
                cause: WaitCause::from_refusal(reason),
                resume_at: now + wait,
                most_in_flight: in_flight.div_ceil(2),
                accepted_at_this_limit: 0,
            });
        } else if let (Some(limit), Some(wait)) = (&mut self.limit, retry_after) {
            limit.resume_at = limit.resume_at.max(now + wait);
        }
    }
}
