//! When a live request goes on to the next model.

use crate::{
    providers::{
        call::{CallError, Effect, Reason},
        chat::ChatRequest,
        wire::Format,
    },
    refusal::{Code, Refusal},
};

/// Providers answer this for a model that they have retired.
const NOT_FOUND: u16 = 404;
/// These members of a Responses request name something that one provider's account holds.
const HELD_BY_PROVIDER: [&str; 3] = ["previous_response_id", "conversation", "prompt"];

/// Refuses to take a request to another connection if only the first knows what it refers to.
pub fn require_portable(request: &ChatRequest) -> Result<(), Refusal> {
    let is_held = |member: &&str| request.format() == Format::Responses && request.get(member).is_some();
    HELD_BY_PROVIDER.into_iter().find(is_held).map_or(Ok(()), |member| {
        Err(Refusal::new(Code::RequestNotSupported, format!("`{member}` means nothing on another connection.")))
    })
}

/// Says whether the failure lies with the model or its provider, so that another one may well answer.
///
/// A rejected request is the application's to mend, and a call that reported its usage is not bought a second time.
pub fn is_down(error: &CallError, status: u16) -> bool {
    use Reason::*;
    if status == NOT_FOUND {
        return true;
    }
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
