//! When an arm, or the judge, stops waiting for its provider. What it leaves unsent costs nothing and can be filled later.

use super::{
    connection::Pace,
    signal::{LONGEST_WAIT, Signal},
};
use crate::{
    providers::call::Reason,
    timestamp::{Duration, Timestamp},
};

const USUAL_PATIENCE: Duration = Duration::minutes(5);
/// A model that has only ever failed is more likely misconfigured than down.
const PATIENCE_IF_NEVER_WORKED: Duration = Duration::minutes(1);
/// An address that was never reached is more likely wrong than down.
const PATIENCE_IF_NEVER_REACHED: Duration = Duration::milliseconds(3500);
/// A sender that spent its time standing in line has not yet had a fair try.
const FEWEST_REFUSALS: u32 = 3;
/// With the throttle's backoff, this many refusals outlast a limit that is counted by the minute.
const REFUSALS_AT_THE_FRONT: u32 = 10;

/// Remembers one sender's trouble since its last call that worked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Patience {
    troubled_since: Option<Timestamp>,
    refusals: u32,
}

impl Patience {
    /// Takes in how one of the sender's own calls ended, and returns whether it should give up.
    pub fn runs_out_after(&mut self, signal: Signal, pace: &Pace, now: Timestamp) -> bool {
        match signal {
            Signal::Working => {
                *self = Self::default();
                false
            }
            Signal::Failed => false,
            Signal::Refused { reason, retry_after } => {
                self.refusals += 1;
                let waited = self.waited(now);
                let gives_up = if reason == Reason::ProviderUnreachable && !pace.was_reached() {
                    waited >= PATIENCE_IF_NEVER_REACHED
                } else {
                    waited >= USUAL_PATIENCE && self.refusals >= FEWEST_REFUSALS
                };
                gives_up || retry_after.is_some_and(|wait| wait > LONGEST_WAIT)
            }
        }
    }

    /// Notes that the sender is paused because calls keep failing, and returns whether it should give up.
    pub fn runs_out_while_paused(&mut self, model: &str, pace: &Pace, now: Timestamp) -> bool {
        let patience = if pace.has_worked(model) { USUAL_PATIENCE } else { PATIENCE_IF_NEVER_WORKED };
        self.waited(now) >= patience
    }

    /// A sender whose calls are refused again and again may hold only hopeless ones, so it lets the others go first.
    pub fn keeps_its_turn(&self) -> bool {
        self.refusals <= REFUSALS_AT_THE_FRONT
    }

    fn waited(&mut self, now: Timestamp) -> Duration {
        now - *self.troubled_since.get_or_insert(now)
    }
}
