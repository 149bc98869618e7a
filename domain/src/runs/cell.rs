//! Cells: what one arm made of one case, and the machine's verdict on it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    digest::Digest,
    grading::judge::Ruling,
    id::RunId,
    money::ledger::Charge,
    providers::{
        call::{CallError, Completion, Effect, Reason},
        chat::{Answer, Finish},
    },
    refusal::Refusal,
    timestamp::Timestamp,
};

/// Written as 1 for the baseline and 2 for the candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "i64", try_from = "i64")]
pub enum Arm {
    Baseline,
    Candidate,
}

impl Arm {
    pub const BOTH: [Self; 2] = [Self::Baseline, Self::Candidate];

    pub fn index(self) -> usize {
        self as usize
    }

    pub fn ordinal(self) -> i64 {
        self as i64 + 1
    }

    #[must_use]
    pub fn other(self) -> Self {
        Self::BOTH[1 - self.index()]
    }

    pub fn name(self) -> &'static str {
        ["baseline", "candidate"][self.index()]
    }
}

impl From<Arm> for i64 {
    fn from(arm: Arm) -> Self {
        arm.ordinal()
    }
}

impl TryFrom<i64> for Arm {
    type Error = Refusal;

    fn try_from(ordinal: i64) -> Result<Self, Refusal> {
        let arm = Self::BOTH.into_iter().find(|arm| arm.ordinal() == ordinal);
        arm.ok_or_else(|| Refusal::invalid("Arm 1 is the baseline and arm 2 the candidate."))
    }
}

impl utoipa::PartialSchema for Arm {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        let integer = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::Integer);
        integer.enum_values(Some([1, 2])).description(Some("1 is the baseline and 2 the candidate.")).into()
    }
}

impl ToSchema for Arm {}

/// A cell's place in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "sqlx", derive(sqlx::FromRow))]
pub struct Slot {
    pub ordinal: i64,
    #[serde(rename = "arm_ordinal")]
    pub arm: Arm,
}

impl std::fmt::Display for Slot {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "case {}, {}", self.ordinal, self.arm.name())
    }
}

impl Slot {
    #[must_use]
    pub fn other_arm(self) -> Self {
        Self { arm: self.arm.other(), ..self }
    }
}

words! {
    pub enum VerdictOutcome { Pass, Fail, Unknown }
}

words! {
    pub enum VerdictSource { LabelCheck, Judge, Human }
}

/// `None` is ungraded.
impl From<Option<bool>> for VerdictOutcome {
    fn from(passed: Option<bool>) -> Self {
        passed.map_or(Self::Unknown, Self::of)
    }
}

impl VerdictOutcome {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Pass } else { Self::Fail }
    }

    pub fn passed(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::Pass)
    }
}

/// A cell that has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cell {
    pub slot: Slot,
    pub ending: Ending,
    pub ended_at: Timestamp,
    pub charge: Charge,
    pub verdict: Option<MachineVerdict>,
    /// The run that bought this answer, if it was not this one.
    pub carried_from: Option<RunId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Answered(Output),
    /// `message` names what the provider said, which is content.
    Failed {
        reason: Reason,
        message: Option<Digest>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub digest: Digest,
    pub has_tool_calls: bool,
    pub finish: Finish,
    pub latency_ms: i64,
}

impl Output {
    pub fn answer(&self, stored: &[u8]) -> Answer {
        Answer::from_bytes(stored, self.has_tool_calls)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MachineVerdict {
    pub outcome: VerdictOutcome,
    /// Why it is unknown.
    pub reason: Option<Reason>,
    /// Names the judge's reason, or whatever it said in place of a verdict.
    pub note: Option<Digest>,
    /// What this run paid its judge.
    pub charge: Charge,
}

impl MachineVerdict {
    pub fn checked(passed: bool) -> Self {
        Self { outcome: VerdictOutcome::of(passed), reason: None, note: None, charge: Charge::None }
    }

    pub fn unknown(reason: Reason) -> Self {
        Self { outcome: VerdictOutcome::Unknown, reason: Some(reason), note: None, charge: Charge::None }
    }

    /// The verdict that a judge call gives, and the text that its `note` names.
    pub fn judged(result: Result<Completion, CallError>, charge: Charge) -> (Self, String) {
        let (verdict, note) = match result {
            Ok(Completion { answer, .. }) => match Ruling::read(&answer.text) {
                Some(ruling) => (Self::checked(ruling.passed), ruling.reason),
                None => (Self::unknown(Reason::JudgeNoVerdict), answer.to_text()),
            },
            Err(CallError { reason, effect, message }) => {
                let reason = match (reason, effect) {
                    (Reason::PaidEffectUnknown, _) => Reason::JudgePaidEffectUnknown,
                    (Reason::UnreadableReply | Reason::AnswerTooLarge, _) | (_, Effect::Charged(_)) => {
                        Reason::JudgeNoVerdict
                    }
                    _ => Reason::JudgeUnavailable,
                };
                (Self::unknown(reason), message)
            }
        };
        (Self { note: Some(Digest::of(&note)), charge, ..verdict }, note)
    }
}

impl Cell {
    /// The cell that an arm's call gives, and the bytes that it names: the answer, or the provider's message.
    pub fn called(
        slot: Slot,
        result: &Result<Completion, CallError>,
        charge: Charge,
        latency_ms: i64,
        now: Timestamp,
    ) -> (Self, Vec<u8>) {
        let bytes = result.as_ref().map_or_else(|error| error.message.clone().into(), |done| done.answer.to_bytes());
        let digest = Digest::of(&bytes);
        let ending = match result {
            Ok(Completion { answer, finish, .. }) => {
                let has_tool_calls = !answer.tool_calls.is_empty();
                Ending::Answered(Output { digest, has_tool_calls, finish: *finish, latency_ms })
            }
            Err(error) => Ending::Failed { reason: error.reason, message: Some(digest) },
        };
        (Self { slot, ending, ended_at: now, charge, verdict: None, carried_from: None }, bytes)
    }

    /// A cell with no reply: it was never sent, or its node died waiting.
    pub fn unanswered(slot: Slot, reason: Reason, charge: Charge, now: Timestamp) -> Self {
        let verdict = (reason == Reason::SpendCeilingExceeded).then(|| MachineVerdict::unknown(reason));
        Self {
            slot,
            ending: Ending::Failed { reason, message: None },
            ended_at: now,
            charge,
            verdict,
            carried_from: None,
        }
    }

    pub fn output(&self) -> Option<&Output> {
        if let Ending::Answered(output) = &self.ending { Some(output) } else { None }
    }

    /// Why it failed, and the digest of what the provider said.
    pub fn failure(&self) -> Option<(Reason, Option<Digest>)> {
        if let Ending::Failed { reason, message } = self.ending { Some((reason, message)) } else { None }
    }

    /// Names what came back: the answer, or the provider's message.
    pub fn said(&self) -> Option<Digest> {
        match self.ending {
            Ending::Answered(output) => Some(output.digest),
            Ending::Failed { message, .. } => message,
        }
    }

    pub fn judge_note(&self) -> Option<Digest> {
        self.verdict.as_ref()?.note
    }

    /// The machine's pass or fail.
    pub fn passed(&self) -> Option<bool> {
        self.verdict.as_ref()?.outcome.passed()
    }

    pub fn awaits_verdict(&self) -> bool {
        self.output().is_some() && self.verdict.is_none()
    }
}

stored_as!(Arm, i64, |arm| arm.ordinal(), |ordinal| Ok(ordinal.try_into()?));
stored_as_json!(Cell);
