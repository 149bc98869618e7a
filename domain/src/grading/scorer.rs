//! Scorers: how answers are graded, pinned by the digest of everything that affects a verdict.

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
    stored::twin::Storable,
};

/// A scorer whose verdicts change gets the next version. The earlier one's rules stay, so that its runs still verify.
const FIRST_VERSION: i64 = 1;

words! {
    pub enum ScorerName { LabelExactV1, LabelMatchV1, JudgeV1 }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scorer {
    LabelExact,
    LabelMatch { version: i64, settings: MatchSettings },
    Judge(Judge),
}

impl Scorer {
    pub fn label_match(settings: MatchSettings) -> Result<Self, Refusal> {
        LabelCheck::new(Some(&settings))?;
        Ok(Self::LabelMatch { version: FIRST_VERSION, settings })
    }

    pub fn kind(&self) -> ComparisonKind {
        if self.judge().is_some() { ComparisonKind::Judged } else { ComparisonKind::Labeled }
    }

    pub fn judge(&self) -> Option<&Judge> {
        match self {
            Self::Judge(judge) => Some(judge),
            Self::LabelExact | Self::LabelMatch { .. } => None,
        }
    }

    /// Returns the check that grades a labeled run. A judged one has none.
    pub fn label_check(&self) -> Result<Option<LabelCheck>, Refusal> {
        match self {
            Self::LabelExact => LabelCheck::new(None).map(Some),
            Self::LabelMatch { settings, .. } => LabelCheck::new(Some(settings)).map(Some),
            Self::Judge(_) => Ok(None),
        }
    }

    pub fn rubric_digest(&self) -> Digest {
        self.pinned().rubric_digest
    }

    pub fn pinned(&self) -> PinnedScorer {
        let (scorer_id, scorer_version, settings, judge) = match self.clone() {
            Self::LabelExact => (ScorerName::LabelExactV1, FIRST_VERSION, None, None),
            Self::LabelMatch { version, settings } => (ScorerName::LabelMatchV1, version, Some(settings), None),
            Self::Judge(judge) => (ScorerName::JudgeV1, FIRST_VERSION, None, Some(judge)),
        };
        let rubric = json!({
            "scorer_id": scorer_id,
            "version": scorer_version,
            "settings": settings.to_stored(),
            "judge": judge.to_stored(),
        });
        PinnedScorer { scorer_id, scorer_version, rubric_digest: Digest::of_json(&rubric), settings, judge }
    }

    /// Says what it does, as a phrase.
    pub fn description(&self) -> String {
        match self {
            Self::LabelExact => "The whole answer equals the label, ignoring case and surrounding space".to_owned(),
            Self::LabelMatch { settings, .. } => settings.description(),
            Self::Judge(judge) => format!("{} judges each answer against the reference notes", judge.model),
        }
    }
}

/// A scorer as plans name it. A caller writes it, so its name, version and digest may not be those of its settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(from = "ListedScorer")]
#[schema(as = Scorer)]
pub struct PinnedScorer {
    pub scorer_id: ScorerName,
    pub scorer_version: i64,
    pub rubric_digest: Digest,
    /// Only `label_match_v1` has these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<MatchSettings>,
    /// Only `judge_v1` has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge: Option<Judge>,
}

/// Takes the members that the list of scorers adds too, so that an item of that list goes into a plan as it is.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "what the list says about a scorer is no part of a plan")]
struct ListedScorer {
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

impl From<ListedScorer> for PinnedScorer {
    fn from(ListedScorer { scorer_id, scorer_version, rubric_digest, settings, judge, .. }: ListedScorer) -> Self {
        Self { scorer_id, scorer_version, rubric_digest, settings, judge }
    }
}

impl PinnedScorer {
    /// Returns the scorer that its settings describe, whatever its name and digest say.
    pub fn scorer(&self) -> Scorer {
        match (self.judge.clone(), self.settings.clone()) {
            (Some(judge), _) => Scorer::Judge(judge),
            (None, Some(settings)) => Scorer::LabelMatch { version: FIRST_VERSION, settings },
            (None, None) => Scorer::LabelExact,
        }
    }

    pub fn kind(&self) -> ComparisonKind {
        if self.scorer_id == ScorerName::JudgeV1 { ComparisonKind::Judged } else { ComparisonKind::Labeled }
    }

    pub fn description(&self) -> String {
        self.scorer().description()
    }

    pub fn validate(&self, kind: ComparisonKind) -> Result<(), Refusal> {
        let detail = format!("This comparison is {kind}, but {} grades {} ones.", self.scorer_id, self.kind());
        require!(self.kind() == kind, Refusal::new(Code::ComparisonKindMismatch, detail).at("scorer"));
        let scorer = self.scorer();
        let genuine = scorer.pinned();
        let detail = format!(
            "These settings belong to {} version {} with the rubric digest {}. Take the whole scorer from the list.",
            genuine.scorer_id, genuine.scorer_version, genuine.rubric_digest
        );
        require!(*self == genuine, Refusal::new(Code::ScorerNotCurrent, detail).at("scorer"));
        scorer.label_check().map(drop)
    }
}
