//! Scorers: how answers are graded, pinned by the digest of everything that affects a verdict.
//!
//! A new way to take or compare part of an answer is a setting in [`crate::grading::label`], and needs nothing here. A new kind
//! of scorer is a [`ScorerName`] with its settings in [`Scorer`], which `pinned` must put into the rubric digest.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{
    controls::ControlsState,
    judge::Judge,
    label::{LabelCheck, MatchSettings},
};
use crate::{
    cases::sample::ComparisonKind,
    digest::Digest,
    id::ScorerId,
    refusal::{Code, Refusal},
    require,
};

const VERSION: i64 = 1;

words! {
    pub enum ScorerName { LabelExactV1, LabelMatchV1, JudgeV1 }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(from = "Listed")]
pub struct Scorer {
    pub scorer_id: ScorerName,
    pub scorer_version: i64,
    pub rubric_digest: Digest,
    /// For `label_match_v1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<MatchSettings>,
    /// For `judge_v1`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<Judge>,
}

/// A scorer as the list of scorers gives it, so that an item of that list goes into a plan as it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "what the list says about a scorer is no part of a plan")]
struct Listed {
    scorer_id: ScorerName,
    scorer_version: i64,
    rubric_digest: Digest,
    settings: Option<MatchSettings>,
    judge: Option<Judge>,
    id: Option<ScorerId>,
    name: Option<String>,
    kind: Option<ComparisonKind>,
    description: Option<String>,
    judge_controls: Option<ControlsState>,
}

impl From<Listed> for Scorer {
    fn from(Listed { scorer_id, scorer_version, rubric_digest, settings, judge, .. }: Listed) -> Self {
        Self { scorer_id, scorer_version, rubric_digest, settings, judge }
    }
}

impl Scorer {
    pub fn label_exact() -> Self {
        Self::pinned(None, None)
    }

    pub fn label_match(settings: MatchSettings) -> Result<Self, Refusal> {
        LabelCheck::new(Some(&settings))?;
        Ok(Self::pinned(Some(settings), None))
    }

    pub fn judged_by(judge: Judge) -> Self {
        Self::pinned(None, Some(judge))
    }

    fn pinned(settings: Option<MatchSettings>, judge: Option<Judge>) -> Self {
        let scorer_id = match (&judge, &settings) {
            (Some(_), _) => ScorerName::JudgeV1,
            (None, Some(_)) => ScorerName::LabelMatchV1,
            (None, None) => ScorerName::LabelExactV1,
        };
        let rubric = json!({ "scorer_id": scorer_id, "version": VERSION, "settings": settings, "judge": judge });
        Self { scorer_id, scorer_version: VERSION, rubric_digest: Digest::of_json(&rubric), settings, judge }
    }

    pub fn kind(&self) -> ComparisonKind {
        if self.scorer_id == ScorerName::JudgeV1 { ComparisonKind::Judged } else { ComparisonKind::Labeled }
    }

    /// The check that grades a labeled run. A judged one has none.
    pub fn label_check(&self) -> Result<Option<LabelCheck>, Refusal> {
        (self.kind() == ComparisonKind::Labeled).then(|| LabelCheck::new(self.settings.as_ref())).transpose()
    }

    pub fn validate(&self, kind: ComparisonKind) -> Result<(), Refusal> {
        let detail = format!("This comparison is {kind}, but {} grades {} ones.", self.scorer_id, self.kind());
        require!(self.kind() == kind, Refusal::new(Code::ComparisonKindMismatch, detail).at("scorer"));
        let expected = Self::pinned(self.settings.clone(), self.judge.clone());
        let detail = format!(
            "These settings belong to {} version {VERSION} with the rubric digest {}. Take the whole scorer from the list.",
            expected.scorer_id, expected.rubric_digest
        );
        require!(*self == expected, Refusal::new(Code::ScorerNotCurrent, detail).at("scorer"));
        self.label_check().map(drop)
    }

    /// What it does, as a phrase.
    pub fn description(&self) -> String {
        match (&self.judge, &self.settings) {
            (Some(judge), _) => format!("{} judges each answer against the reference notes", judge.model),
            (None, Some(settings)) => settings.description(),
            (None, None) => "The whole answer equals the label, ignoring case and surrounding space".to_owned(),
        }
    }
}

stored_as_json!(Scorer);
