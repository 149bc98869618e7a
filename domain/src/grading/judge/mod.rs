//! The judge: a model that grades answers, and everything that shapes its verdicts.

pub mod docket;
pub mod known_verdicts;
pub mod pairwise;
pub mod planted_faults;
mod prompt;
mod reply;

pub use reply::Ruling;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    digest::Digest,
    id::ConnectionId,
    limits,
    refusal::Refusal,
    require,
    runs::slot::{Arm, Slot},
    stored::twin::Storable,
    text,
};

/// A reasoning model spends most of these on thinking. One that does not think is charged only for what it writes.
pub const DEFAULT_OUTPUT_TOKENS: u32 = 4096;
pub const DEFAULT_ANSWER_BYTES: u32 = 16 * 1024;
/// Switchproof writes these members of a judge's request itself.
const RESERVED_PARAMETERS: [&str; 7] =
    ["model", "messages", "stream", "max_tokens", "max_completion_tokens", "tools", "functions"];

words! {
    /// Says what a judge goes by. `notes` grades one answer against its case's reference notes, `rubric` grades one
    /// answer by the rubric, and `pairwise` compares a case's two answers. Only `notes` needs notes.
    #[derive(Default)]
    pub enum JudgeMode { #[default] Notes, Rubric, Pairwise }
}

impl JudgeMode {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// A judge that has only its rubric to go by has no default for it.
    pub fn default_rubric(self) -> Option<&'static str> {
        match self {
            Self::Notes => Some(
                "Pass the answer if it agrees with the reference notes and contradicts none of them. Wording, length \
                 and tone do not matter.",
            ),
            Self::Rubric => None,
            Self::Pairwise => Some(
                "The better answer is the one that is correct, does what the conversation asks and is complete. Call \
                 it a tie when they differ only in wording, length or tone.",
            ),
        }
    }

    /// Returns how many answers one call shows the judge.
    pub fn answers_shown(self) -> usize {
        if self == Self::Pairwise { 2 } else { 1 }
    }
}

/// Holds everything that shapes a judge's verdicts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Judge {
    pub connection_id: ConnectionId,
    pub model: String,
    /// It is left out for `notes`.
    #[serde(default, skip_serializing_if = "JudgeMode::is_default")]
    #[schema(required = false)]
    pub mode: JudgeMode,
    pub rubric: String,
    /// Names Switchproof's own wording around the rubric.
    pub prompt_digest: Digest,
    pub max_output_tokens: u32,
    /// A longer answer is left ungraded, never cut.
    pub max_answer_bytes: u32,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    #[schema(required = false, value_type = HashMap<String, Value>)]
    pub parameters: Map<String, Value>,
}

/// Holds what a person chooses of a judge. Whatever is left out has a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct JudgeChoice {
    pub connection_id: ConnectionId,
    pub model: String,
    #[serde(default)]
    #[schema(required = false)]
    pub mode: JudgeMode,
    pub rubric: Option<String>,
    pub max_output_tokens: Option<u32>,
    pub max_answer_bytes: Option<u32>,
    /// These are sent with every call, such as `temperature` or `reasoning_effort`.
    #[serde(default)]
    #[schema(required = false, value_type = HashMap<String, Value>)]
    pub parameters: Map<String, Value>,
}

impl JudgeChoice {
    /// Chooses a model and a mode, and leaves everything else at its default.
    pub fn new(connection_id: ConnectionId, model: impl Into<String>, mode: JudgeMode) -> Self {
        Self {
            connection_id,
            model: model.into(),
            mode,
            rubric: None,
            max_output_tokens: None,
            max_answer_bytes: None,
            parameters: Map::new(),
        }
    }
}

impl Judge {
    pub fn description(&self) -> String {
        let task = match self.mode {
            JudgeMode::Notes => "judges each answer against the reference notes",
            JudgeMode::Rubric => "judges each answer by the rubric",
            JudgeMode::Pairwise => "compares the two answers, once in each order",
        };
        format!("{} {task}", self.model)
    }

    pub fn digest(&self) -> Digest {
        Digest::of_json(&self.to_stored())
    }

    pub fn is_pairwise(&self) -> bool {
        self.mode == JudgeMode::Pairwise
    }

    pub fn needs_notes(&self) -> bool {
        self.mode == JudgeMode::Notes
    }

    pub fn takes(&self, answer: &str) -> bool {
        answer.len() <= self.max_answer_bytes as usize
    }

    /// Two answers are compared on the request that is served today, and a planted fault is made from its answer.
    pub fn arm_whose_request_is_shown(&self, slot: Slot) -> Arm {
        if self.is_pairwise() || planted_faults::is_planted(slot) { Arm::Baseline } else { slot.arm }
    }

    /// `output_bound` is the model's confirmed output limit.
    pub fn pin(choice: JudgeChoice, output_bound: i64) -> Result<Self, Refusal> {
        let written = choice.rubric.filter(|rubric| !rubric.trim().is_empty());
        let rubric = written.or(choice.mode.default_rubric().map(str::to_owned));
        let no_rubric = "This judge has only its rubric to go by, so say in it when an answer should pass.";
        let judge = Self {
            connection_id: choice.connection_id,
            model: text::name("model", &choice.model)?,
            mode: choice.mode,
            rubric: rubric.ok_or_else(|| Refusal::invalid(no_rubric).at("rubric"))?,
            prompt_digest: choice.mode.prompt_digest(),
            max_output_tokens: choice
                .max_output_tokens
                .unwrap_or(output_bound.min(DEFAULT_OUTPUT_TOKENS.into()) as u32),
            max_answer_bytes: choice.max_answer_bytes.unwrap_or(DEFAULT_ANSWER_BYTES),
            parameters: choice.parameters,
        };
        limits::NOTE.check(judge.rubric.len()).map_err(|refusal| refusal.at("rubric"))?;
        limits::NOTE.check(text::to_json(&judge.parameters).len()).map_err(|refusal| refusal.at("parameters"))?;
        limits::ANSWER.check(judge.max_answer_bytes as usize).map_err(|refusal| refusal.at("max_answer_bytes"))?;
        for (field, limit) in
            [("max_output_tokens", judge.max_output_tokens), ("max_answer_bytes", judge.max_answer_bytes)]
        {
            require!(limit > 0, Refusal::invalid("A judge's limits must be above zero.").at(field));
        }
        for name in RESERVED_PARAMETERS {
            let detail = format!("Switchproof sets a judge's `{name}` itself, so take it out of the parameters.");
            require!(!judge.parameters.contains_key(name), Refusal::invalid(detail).at("parameters"));
        }
        Ok(judge)
    }

    /// Returns the choice that pins this judge again.
    pub fn choice(&self) -> JudgeChoice {
        JudgeChoice {
            connection_id: self.connection_id,
            model: self.model.clone(),
            mode: self.mode,
            rubric: Some(self.rubric.clone()),
            max_output_tokens: Some(self.max_output_tokens),
            max_answer_bytes: Some(self.max_answer_bytes),
            parameters: self.parameters.clone(),
        }
    }
}
