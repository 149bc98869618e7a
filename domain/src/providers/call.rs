//! How one call to a provider can end.

use std::time::Duration;

use super::chat::{Answer, Finish};
use crate::{money::pricing::Usage, timestamp::Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Completion {
    pub answer: Answer,
    pub finish: Finish,
    /// Usage is never guessed, so it is absent when the provider reported none, or none that adds up.
    pub usage: Option<Usage>,
    /// This is false when the reply says that it was billed at rates which no bound holds.
    pub at_list_prices: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallError {
    pub reason: Reason,
    pub effect: Effect,
    /// This is what the provider or the network said. It may quote the prompt, so it is content and never logged.
    pub message: String,
}

impl CallError {
    /// Says whether the call may have been charged, and failed in a way that the same request need not meet again.
    pub fn is_transient_failure(&self) -> bool {
        use Reason::{PaidEffectUnknown, ProviderError, TimedOut, UnreadableReply};
        self.effect == Effect::Uncertain
            && matches!(self.reason, ProviderError | TimedOut | PaidEffectUnknown | UnreadableReply)
    }

    /// Some providers report the model's own failure as an error. A comparison grades that as the answer, since leaving
    /// it out would flatter the model. What the model wrote is not used: the application would never have got it.
    pub fn into_failed_answer(self) -> Result<Completion, Self> {
        let (text, finish) = match self.reason {
            Reason::OutputLimitReached => (String::new(), Finish::CutOff),
            Reason::InvalidOutput => (self.message, Finish::Complete),
            _ => return Err(self),
        };
        Ok(Completion { answer: Answer { text, ..Answer::default() }, finish, usage: None, at_list_prices: true })
    }

    /// Returns the time that the provider named for another try, unless it is too far off to be believed.
    pub fn retry_at(&self, now: Timestamp) -> Option<Timestamp> {
        const LONGEST_BELIEVABLE: Duration = Duration::from_secs(366 * 24 * 3600);
        let Effect::Retry { after: Some(wait) } = self.effect else { return None };
        (wait <= LONGEST_BELIEVABLE).then(|| Timestamp::from(now.datetime() + wait))
    }
}

/// Says what a failed call means for the bill and for the calls after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It was surely not processed, so sending it again cannot pay twice.
    Retry { after: Option<Duration> },
    /// It was refused free of charge, and other requests may still work.
    Free,
    /// It was refused free of charge, as every other request on this connection would be.
    StopsAll,
    /// It may have been charged, so it is sent again only as a second try that the plan allows.
    Uncertain,
    /// It gave no usable answer, but reported what it used.
    Charged(Usage),
}

impl Effect {
    pub fn is_free(self) -> bool {
        matches!(self, Self::Retry { .. } | Self::Free | Self::StopsAll)
    }
}

macro_rules! reasons {
    ($($name:ident $sentence:literal,)*) => {
        words! {
            /// The sharper code behind a failed cell, an unknown verdict or a missing price.
            pub enum Reason { $($name,)* }
        }

        impl Reason {
            /// Returns a clause that can follow a colon.
            pub fn sentence(self) -> &'static str {
                match self { $(Self::$name => $sentence,)* }
            }
        }
    };
}

reasons! {
    ProviderUnreachable "the provider could not be reached",
    RateLimited "the provider's rate limit did not lift in time",
    ProviderKeptFailing "it was not sent, because the provider kept failing",
    TimedOut "the provider did not answer within the time allowed, so the call may have been charged",
    QuotaExhausted "the provider says that the account's quota is spent",
    KeyRejected "the provider rejected the connection's key",
    RequestRejected "the provider rejected the request",
    FirstCallsRejected "it was not sent, because the provider rejected the first 12 calls in the same way",
    OutputLimitReached "the model reached its output limit before it had an answer",
    InvalidOutput "the model's output was not the JSON that the request asked for",
    ProviderError "the provider answered with an error",
    UnreadableReply "the provider's reply could not be read",
    AnswerTooLarge "the answer was larger than 4 MB",
    PaidEffectUnknown "the call was sent but no answer was recorded, so it may have been charged",
    AddressNotAllowed "the connection points at an address that the operator has not allowed",
    SecretUnreadable "the connection's secret cannot be decrypted with this installation's key",
    GrantRevoked "a grant that the run needs was revoked",
    ConnectionChanged "the connection was pointed elsewhere during the run",
    SpendCeilingExceeded "the run reached its spend ceiling",
    JudgeCeilingReached "the judge's share of the ceiling ran out",
    JudgeNoVerdict "the judge gave no verdict",
    FirstVerdictsMissing "the judge was not asked, because its first 12 calls gave no verdict",
    JudgeCutOff "the judge was cut off at its output limit before it gave a verdict",
    JudgeNotTrusted "the run stopped, because the judge let too many wrong answers through",
    JudgeNotChecked "the run stopped, because too few of the planted faults got a verdict",
    OtherOrderMissing "the judge gave a verdict on the two answers in one order only",
    NothingToCompareWith "the other answer to this case is missing or could not be checked",
    JudgeUnavailable "the judge was not available",
    JudgePaidEffectUnknown "the judge was asked but no answer was recorded, so it may have been charged",
    JudgeConnectionNotPinned "the judge's connection was changed or lost its grant during the run",
    AnswerTooLongToJudge "the answer is longer than the judge's limit",
    CheckEndpointFailed "the endpoint that checks answers gave no verdict",
    CheckTooCostly "the answer is too long for one of the checks",
    NoCheckApplies "none of the checks has anything to go by in this case",
    UsageNotReported "the provider reported no usage",
    OtherServiceTier "the provider billed it at another tier, speed or region, or for audio or its own tools",
    PricePending "the call's charge is not known yet",
}

impl Reason {
    /// Returns the verdict's reason when this is why the judge gave none.
    #[must_use]
    pub fn for_judge(self) -> Self {
        match self {
            Self::SpendCeilingExceeded => Self::JudgeCeilingReached,
            Self::GrantRevoked | Self::ConnectionChanged => Self::JudgeConnectionNotPinned,
            Self::PaidEffectUnknown | Self::TimedOut => Self::JudgePaidEffectUnknown,
            Self::UnreadableReply | Self::AnswerTooLarge => Self::JudgeNoVerdict,
            Self::AnswerTooLongToJudge | Self::JudgeNotTrusted | Self::JudgeNotChecked => self,
            _ => Self::JudgeUnavailable,
        }
    }
}
