//! Scorers: how answers are graded, pinned by the digest of everything that affects a verdict.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{
    check::{Check, CheckKind},
    controls::ControlsState,
    grader::Grader,
    judge::Judge,
    label::LabelRules,
    match_settings::MatchSettings,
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
const LABEL_MATCH_VERSION: i64 = 2;

words! {
    pub enum ScorerName { LabelExactV1, LabelMatchV1, JudgeV1, ChecksV1 }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scorer {
    LabelExact,
    LabelMatch {
        version: i64,
        settings: MatchSettings,
    },
    Judge(Judge),
    /// An answer must pass every check, and is then put to the judge if there is one.
    Checks {
        checks: Vec<Check>,
        judge: Option<Judge>,
    },
}

impl Scorer {
    pub fn label_match(settings: MatchSettings) -> Result<Self, Refusal> {
        Self::LabelMatch { version: LABEL_MATCH_VERSION, settings }.validated()
    }

    pub fn from_checks(checks: Vec<Check>, judge: Option<Judge>) -> Result<Self, Refusal> {
        match judge {
            Some(judge) if checks.is_empty() => Ok(Self::Judge(judge)),
            None if checks.is_empty() => Err(Refusal::invalid("Add at least one check, or a judge.").at("checks")),
            judge => Self::Checks { checks, judge }.validated(),
        }
    }

    fn validated(self) -> Result<Self, Refusal> {
        self.grader()?;
        Ok(self)
    }

    /// Returns it at its newest version. New runs are graded by that one, whichever their plan names.
    #[must_use]
    pub fn current(&self) -> Self {
        match self.clone() {
            Self::LabelMatch { settings, .. } => Self::LabelMatch { version: LABEL_MATCH_VERSION, settings },
            unchanged => unchanged,
        }
    }

    /// Returns the scorer under which answers that failed only by their formatting pass.
    #[must_use]
    pub fn ignoring_formatting(&self) -> Self {
        let checks: Vec<_> = self.checks().into_iter().map(Check::ignoring_formatting).collect();
        if checks.is_empty() { self.clone() } else { Self::Checks { checks, judge: self.judge().cloned() } }
    }

    pub fn kind(&self) -> ComparisonKind {
        if self.judge().is_some() { ComparisonKind::Judged } else { ComparisonKind::Labeled }
    }

    pub fn judge(&self) -> Option<&Judge> {
        match self {
            Self::Judge(judge) => Some(judge),
            Self::Checks { judge, .. } => judge.as_ref(),
            Self::LabelExact | Self::LabelMatch { .. } => None,
        }
    }

    pub fn is_pairwise(&self) -> bool {
        self.judge().is_some_and(Judge::is_pairwise)
    }

    /// Lists its free checks. Each label scorer is a list of one.
    pub fn checks(&self) -> Vec<Check> {
        match self {
            Self::LabelExact => vec![Check::label(MatchSettings::default())],
            Self::LabelMatch { settings, .. } => vec![Check::label(settings.clone())],
            Self::Judge(_) => Vec::new(),
            Self::Checks { checks, .. } => checks.clone(),
        }
    }

    pub fn grader(&self) -> Result<Grader, Refusal> {
        let rules = match self {
            Self::LabelMatch { version: FIRST_VERSION, .. } => LabelRules::Version1,
            _ => LabelRules::Version2,
        };
        Grader::new(&self.checks(), rules)
    }

    pub fn sends_content_away(&self) -> bool {
        self.judge().is_some() || self.checks().iter().any(|check| check.kind() == CheckKind::Http)
    }

    /// Content goes only to a judge or an endpoint that someone saved, since saving is where that is allowed.
    pub fn require_recipients_among(&self, saved: &[Self]) -> Result<(), Refusal> {
        let refuse = |recipient: &str| {
            let detail = format!(
                "This {recipient} is not one of the environment's current scorers. Prepare it under Scorers first."
            );
            Refusal::new(Code::ScorerNotCurrent, detail).at("scorer")
        };
        if let Some(judge) = self.judge() {
            let is_saved = saved.iter().any(|scorer| scorer.judge() == Some(judge));
            require!(is_saved && judge.prompt_digest == judge.mode.prompt_digest(), refuse("judge"));
        }
        for endpoint in self.checks().iter().filter(|check| check.kind() == CheckKind::Http) {
            require!(saved.iter().any(|scorer| scorer.checks().contains(endpoint)), refuse("endpoint"));
        }
        Ok(())
    }

    pub fn rubric_digest(&self) -> Digest {
        self.pinned().rubric_digest
    }

    pub fn pinned(&self) -> PinnedScorer {
        let (scorer_id, scorer_version, settings, checks) = match self.clone() {
            Self::LabelExact => (ScorerName::LabelExactV1, FIRST_VERSION, None, Vec::new()),
            Self::LabelMatch { version, settings } => (ScorerName::LabelMatchV1, version, Some(settings), Vec::new()),
            Self::Judge(_) => (ScorerName::JudgeV1, FIRST_VERSION, None, Vec::new()),
            Self::Checks { checks, .. } => (ScorerName::ChecksV1, FIRST_VERSION, None, checks),
        };
        let judge = self.judge().cloned();
        let mut rubric = json!({
            "scorer_id": scorer_id,
            "version": scorer_version,
            "settings": settings.to_stored(),
            "judge": judge.to_stored(),
        });
        if !checks.is_empty() {
            rubric["checks"] = json!(checks.to_stored());
        }
        PinnedScorer { scorer_id, scorer_version, rubric_digest: Digest::of_json(&rubric), settings, checks, judge }
    }

    /// Says what it does, without a last full stop.
    pub fn description(&self) -> String {
        match self {
            Self::LabelExact => "The whole answer equals the label, ignoring case and surrounding space".to_owned(),
            _ => {
                let checks = self.checks().into_iter().map(|check| check.description());
                checks.chain(self.judge().map(Judge::description)).collect::<Vec<_>>().join(". ")
            }
        }
    }
}

/// Names a scorer in a plan. A caller writes it, so its name, version and digest may not be those of its settings.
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
    /// Only `checks_v1` has these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub checks: Vec<Check>,
    /// `judge_v1` has this, and `checks_v1` may.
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
    #[serde(default)]
    checks: Vec<Check>,
    judge: Option<Judge>,
    id: Option<ScorerId>,
    name: Option<String>,
    kind: Option<ComparisonKind>,
    description: Option<String>,
    judge_controls: Option<ControlsState>,
}

impl From<ListedScorer> for PinnedScorer {
    fn from(
        ListedScorer { scorer_id, scorer_version, rubric_digest, settings, checks, judge, .. }: ListedScorer,
    ) -> Self {
        Self { scorer_id, scorer_version, rubric_digest, settings, checks, judge }
    }
}

impl PinnedScorer {
    /// Returns the scorer that its settings describe, whatever its name and digest say.
    pub fn scorer(&self) -> Scorer {
        let version = self.scorer_version.clamp(FIRST_VERSION, LABEL_MATCH_VERSION);
        match (self.judge.clone(), self.settings.clone()) {
            (judge, _) if !self.checks.is_empty() => Scorer::Checks { checks: self.checks.clone(), judge },
            (Some(judge), _) => Scorer::Judge(judge),
            (None, Some(settings)) => Scorer::LabelMatch { version, settings },
            (None, None) => Scorer::LabelExact,
        }
    }

    pub fn kind(&self) -> ComparisonKind {
        if self.scorer_id == ScorerName::JudgeV1 || self.judge.is_some() {
            ComparisonKind::Judged
        } else {
            ComparisonKind::Labeled
        }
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
        scorer.grader().map(drop)
    }
}
