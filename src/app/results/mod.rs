//! A run's results. They read verdicts and charges, never content.

pub mod asking_again;
pub mod blind;
pub mod case_evidence;
pub mod decisions;
pub mod evidence;
pub mod exports;
pub mod planted_faults;
pub mod review_queue;
pub mod reviews;
pub mod verdicts;

use serde::{Deserialize, Serialize};
use switchproof_domain::{
    digest::Digest,
    grading::controls::ControlsState,
    providers::call::Reason,
    refusal::Refusal,
    results::{
        checks::{self, CheckTally},
        cost::{Cost, FigureReason, FigureState},
        decision,
        evidence::{Evidence, Gap},
        findings::{self, Agreement, ArmAnswers, CaseGroup, GapGroup, MappedCase, OpenQuestion, Overrides},
        judge_checks::JudgeChecks,
        outcome::{Assessment, Outcome},
        preferences::Preferences,
        stopping::IntervalAt,
    },
    runs::slot::Arm,
    traffic::projection::Projection,
};
use utoipa::ToSchema;

use super::{
    Access, App, Result,
    grading::controls,
    runs::{
        Run, RunRef,
        repeats::{OtherRun, Repeats},
        {self},
    },
};
use crate::store::{self, Tx, runs::RunRow};

/// This holds every gap of a sample of the usual size. The verdicts list has the rest of a larger one's.
const MOST_GAPS: usize = 500;
const MOST_GROUPS: usize = 100;
const READINGS_IN_A_HISTORY: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Results {
    pub run: Run,
    #[serde(flatten)]
    pub assessment: Assessment,
    /// The outcome with no reviews.
    pub machine_outcome: Outcome,
    pub overrides: Overrides,
    /// The interval in plain words.
    pub paired_sentence: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_question: Option<OpenQuestion>,
    /// The baseline fails most cases, which usually means a broken answer key.
    pub baseline_suspect: bool,
    /// The sample has cases on these routes, and the run stopped before it came to any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes_not_reached: Vec<String>,
    /// The first 500: failures on critical cases, then what is missing, then other failures.
    pub gaps: Vec<Gap>,
    pub gap_count: i64,
    /// Every gap but the failed answers, by cause.
    pub missing: Vec<GapGroup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    pub cost_state: FigureState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_reason: Option<FigureReason>,
    /// Latency and how answers ended, by arm.
    pub answers: Vec<ArmAnswers>,
    /// This gives each check's pass count by arm, and then the judge's.
    pub checks: Vec<CheckTally>,
    /// This counts the baseline's and the candidate's failures that were only formatting.
    pub format_only_failures: [i64; 2],
    /// The first 200 cases, regressions first.
    pub case_map: Vec<MappedCase>,
    /// Labels are content, so this is empty without `content.read`.
    pub by_label: Vec<CaseGroup>,
    pub by_tag: Vec<CaseGroup>,
    /// This counts how many labels and tags there are. Each list above holds the 100 on which the candidate loses most.
    pub label_count: i64,
    pub tag_count: i64,
    /// This counts how many of the verdicts that count were given by a person who did not know the arm.
    pub blind_verdict_count: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_controls: Option<ControlsState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_agreement: Option<Agreement>,
    /// This says how far the judge has been checked. It is absent without a judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub judge_checks: Option<JudgeChecks>,
    /// It is present when the judge is pairwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pairwise: Option<Preferences>,
    /// This is present when the request names a cohort.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cohort_projection: Option<Projection>,
    /// A later run carried this one's answers over and bought what was missing, so filling the gaps goes on from there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gaps_filled_by: Option<OtherRun>,
    /// Switchproof 0.1.0 made this run, and it meets its bar only because people failed baseline cells that have no
    /// answer. It cannot support a change.
    #[serde(default)]
    pub rests_on_lost_answers: bool,
    /// This says why nobody can decide to change the route on this evidence.
    #[serde(skip)]
    pub obstacle_to_change: Option<Refusal>,
    pub evidence_digest: Digest,
    pub content_withheld: bool,
}

impl Results {
    /// Says whether it stops early, and ended before cases that it needs.
    pub fn can_continue(&self) -> bool {
        let judge_failed = self.missing.iter().any(|group| group.first.detail == Some(Reason::JudgeNotTrusted));
        !judge_failed && self.assessment.stopping.is_some_and(|stopping| stopping.needs_more_cases())
    }

    pub fn has_gaps_to_fill(&self) -> bool {
        self.assessment.unknown_count > 0 && self.missing.iter().any(|group| group.first.can_be_filled())
    }
}

/// A run that is still going answers with what it has so far.
pub async fn get(app: &App, access: &Access, run: RunRef) -> Result<Results> {
    let (mut tx, row, evidence) = evidence::read(app, access, run).await?;
    describe(&mut tx, access, row, &evidence).await
}

/// Returns how the interval of a run that stops early has narrowed so far. It is empty for any other run.
pub async fn interval_history(app: &App, access: &Access, run: RunRef) -> Result<Vec<IntervalAt>> {
    let (_, _, evidence) = evidence::read(app, access, run).await?;
    Ok(evidence.watched(|watched| watched.history(READINGS_IN_A_HISTORY)).unwrap_or_default())
}

pub(crate) async fn describe(tx: &mut Tx, access: &Access, row: RunRow, evidence: &Evidence) -> Result<Results> {
    let assessment = evidence.assessment();
    let cost = access.cost(Cost::from_evidence(evidence, store::money::calls::unpriced(tx, row.allocation_id).await?));
    let mut gaps = evidence.gaps();
    let gap_count = gaps.len() as i64;
    let missing = findings::missing(&gaps);
    gaps.truncate(MOST_GAPS);
    let by_label = access.content(evidence).map(findings::by_label).unwrap_or_default();
    let by_tag = findings::by_tag(evidence);
    let mut gaps_filled_by = None;
    if !missing.is_empty() || assessment.stopping.is_some_and(|stopping| stopping.needs_more_cases()) {
        gaps_filled_by = Repeats::read(tx, access, row.comparison_id, &row.plan).await?.continuation_of(row.id);
    }
    Ok(Results {
        gaps_filled_by,
        rests_on_lost_answers: evidence.rests_on_lost_answers(),
        obstacle_to_change: decision::require_support_for_change(evidence, row.canceled_at.is_some()).err(),
        machine_outcome: evidence.machine_assessment().outcome,
        overrides: Overrides::from_evidence(evidence),
        paired_sentence: assessment.paired_sentence(),
        open_question: OpenQuestion::find(evidence, &assessment),
        baseline_suspect: findings::baseline_is_suspect(evidence),
        routes_not_reached: findings::routes_not_reached(evidence),
        judge_checks: row.plan.scorer.judge().map(|_| JudgeChecks::from_evidence(evidence)),
        pairwise: Preferences::from_evidence(evidence, assessment.paired.counts),
        assessment,
        gaps,
        gap_count,
        missing,
        cost_state: FigureState::for_figure(cost.as_ref()),
        cost_reason: cost.is_none().then_some(FigureReason::ScopeNotAuthorized),
        cost,
        answers: Arm::BOTH.map(|arm| ArmAnswers::from_evidence(evidence, arm)).to_vec(),
        case_map: findings::case_map(evidence),
        label_count: by_label.len() as i64,
        tag_count: by_tag.len() as i64,
        by_label: by_label.into_iter().take(MOST_GROUPS).collect(),
        by_tag: by_tag.into_iter().take(MOST_GROUPS).collect(),
        blind_verdict_count: evidence.current_reviews().filter(|review| review.blind).count() as i64,
        checks: checks::tallies(evidence, access.content_grant().is_some()),
        format_only_failures: checks::format_only_failures(evidence),
        judge_controls: controls::state(tx, access, &row.plan.scorer).await?,
        judge_agreement: Agreement::from_evidence(evidence),
        cohort_projection: None,
        evidence_digest: evidence.digest(),
        content_withheld: access.content_grant().is_none(),
        run: runs::view(tx, access, row).await?,
    })
}
