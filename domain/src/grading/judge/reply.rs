//! How a judge's reply is read.

use serde::{Deserialize, de::DeserializeOwned};

use super::{
    JudgeMode,
    pairwise::{OrderRuling, Winner},
};
use crate::{
    digest::Digest,
    grading::{formatting::unfenced, verdict::MachineVerdict},
    money::ledger::Charge,
    providers::{
        call::{CallError, Completion, Effect, Reason},
        chat::Finish,
    },
};

#[derive(Debug, PartialEq, Eq)]
pub struct Ruling {
    /// Of two answers, this says whether the first did not lose.
    pub passed: bool,
    /// Only a pairwise judge names one.
    pub winner: Option<Winner>,
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnOneAnswer {
    reason: String,
    verdict: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OnTwoAnswers {
    reason: String,
    winner: String,
}

impl Ruling {
    /// Reads exactly one verdict, perhaps in a code fence or after a closed `<think>` block. Anything else is none.
    pub fn read(mode: JudgeMode, reply: &str) -> Option<Self> {
        if mode == JudgeMode::Pairwise {
            let OnTwoAnswers { reason, winner } = only_object(reply)?;
            let winner = winner.parse().ok()?;
            return Some(Self { passed: winner != Winner::Second, winner: Some(winner), reason });
        }
        let OnOneAnswer { reason, verdict } = only_object(reply)?;
        matches!(verdict.as_str(), "pass" | "fail").then(|| Self { passed: verdict == "pass", winner: None, reason })
    }
}

fn only_object<T: DeserializeOwned>(reply: &str) -> Option<T> {
    let reply = match reply.trim_start().strip_prefix("<think>") {
        Some(thinking) => thinking.split_once("</think>")?.1,
        None => reply,
    };
    serde_json::from_str(Some(unfenced(reply)).filter(|text| text.starts_with('{'))?).ok()
}

impl JudgeMode {
    /// Returns the verdict that one call gives, and the text that its `note` names.
    pub fn verdict(self, result: Result<Completion, CallError>, charge: Charge) -> (MachineVerdict, String) {
        let no_verdict = MachineVerdict::unknown(Reason::JudgeNoVerdict);
        let (verdict, note) = match result {
            Ok(Completion { answer, finish, .. }) => match Ruling::read(self, &answer.text) {
                Some(Ruling { passed, winner, reason }) => {
                    let order = winner.map(|winner| OrderRuling { winner, first_is_longer: None });
                    (MachineVerdict { order, ..MachineVerdict::checked(passed) }, reason)
                }
                None => {
                    let cause = (finish == Finish::CutOff).then_some(Reason::JudgeCutOff);
                    (MachineVerdict { cause, ..no_verdict }, answer.to_text())
                }
            },
            Err(CallError { effect: Effect::Charged(_), message, .. }) => (no_verdict, message),
            Err(CallError { reason: Reason::OutputLimitReached, message, .. }) => {
                (MachineVerdict { cause: Some(Reason::JudgeCutOff), ..no_verdict }, message)
            }
            Err(CallError { reason, message, .. }) => (MachineVerdict::unjudged(reason), message),
        };
        (MachineVerdict { note: Some(Digest::of(&note)), charge, ..verdict }, note)
    }
}
