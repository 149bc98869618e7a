//! The published contract: its document, and that every word and refusal code in it can really be met.

mod document;
mod refusals;
mod words;

use switchproof_domain::{
    providers::call::Reason,
    refusal::Code,
    results::{
        cost::{FigureReason, FigureState},
        evidence::GapReason,
    },
    runs::state::RunState,
};

/// Codes that no API request can be made to give.
const NOT_FROM_THE_API: &[Code] = &[
    // Only the portal signs people in.
    Code::SignInFailed,
    Code::TooManyAttempts,
    Code::LinkExpired,
    // Any request that gave this one would be a bug to fix.
    Code::InternalError,
];

const VERDICT_REASONS: &[Reason] = &[
    Reason::SpendCeilingExceeded,
    Reason::JudgeCeilingReached,
    Reason::JudgeNoVerdict,
    Reason::JudgeUnavailable,
    Reason::JudgePaidEffectUnknown,
    Reason::JudgeConnectionNotPinned,
];

#[tokio::test]
async fn every_word_and_refusal_code_is_reachable() {
    for code in Code::ALL.iter().filter(|code| !NOT_FROM_THE_API.contains(code)) {
        refusals::assert_reachable(*code).await;
    }
    let words = (RunState::ALL.iter().map(|word| word.as_str()))
        .chain(FigureState::ALL.iter().map(|word| word.as_str()))
        .chain(FigureReason::ALL.iter().map(|word| word.as_str()))
        .chain(GapReason::ALL.iter().map(|word| word.as_str()))
        .chain(VERDICT_REASONS.iter().map(|word| word.as_str()));
    for word in words {
        words::assert_reachable(word).await;
    }
}
