//! When a live request goes on to the next model.

use crate::providers::call::{CallError, Effect, Reason};

/// Says whether the failure lies with the model or its provider, so that another one may well answer.
///
/// A rejected request is the application's to mend, and a call that reported its usage is not bought a second time.
pub fn is_down(error: &CallError) -> bool {
    use Reason::*;
    !matches!(error.effect, Effect::Charged(_))
        && matches!(
            error.reason,
            ProviderUnreachable
                | RateLimited
                | QuotaExhausted
                | KeyRejected
                | ProviderError
                | UnreadableReply
                | TimedOut
                | PaidEffectUnknown
                | AddressNotAllowed
                | SecretUnreadable
        )
}
