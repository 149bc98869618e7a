//! What calls tell a pace, and what it answers when it holds one back.

use crate::{
    providers::call::{CallError, Completion, Effect, Reason},
    runs::state::WaitCause,
    timestamp::{Duration, Timestamp},
};

/// A provider that asks for a longer wait than this is not waited for.
pub const LONGEST_WAIT: Duration = Duration::minutes(10);

/// Says what the end of a call says about its provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// The provider is working, even if it rejected this one request.
    Working,
    /// The call was surely not processed.
    Refused { reason: Reason, retry_after: Option<Duration> },
    /// The call failed in a way that an outage would explain, and may have been charged.
    Failed,
}

impl Signal {
    /// Returns `None` when the result says nothing of the provider's health, as with a rejected key.
    pub fn from_result(result: &Result<Completion, CallError>) -> Option<Self> {
        let Err(error) = result else { return Some(Self::Working) };
        match error.effect {
            Effect::Retry { after } => {
                let retry_after = after.map(|after| after.try_into().unwrap_or(Duration::MAX));
                Some(Self::Refused { reason: error.reason, retry_after })
            }
            Effect::StopsAll => None,
            _ if error.is_transient_failure() => Some(Self::Failed),
            _ => Some(Self::Working),
        }
    }
}

/// Says why a call may not go yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hold {
    pub cause: WaitCause,
    /// It is absent when the wait is for other calls and not for a time.
    pub until: Option<Timestamp>,
}
