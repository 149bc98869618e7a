//! The one thing to do next about a run.

use switchproof_domain::{
    id::ReleaseId,
    results::{decision::DecisionAction, outcome::Outcome},
    text::counted,
};

use crate::{
    app::{
        Paging, Result,
        releases::{self, Release, deployments},
        results::{
            Results,
            decisions::{self, RecordedDecision},
        },
        runs::{RunRef, repeats::OtherRun},
    },
    portal::{Frame, Visit},
    view::results::judge,
};

pub enum NextStep {
    FillGaps,
    /// It stopped early, and needs further cases.
    Continue,
    /// That run has filled the gaps, or is filling them.
    OpenLaterRun(OtherRun),
    /// The judge failed what the bar asks of it.
    ChangeJudge,
    /// Only the audit stands before a green, and this many of its cases are waiting.
    Audit(i64),
    /// This many answers need attention.
    Review(i64),
    Decide,
    DecideAgain,
    Adopt,
    Adopted(Box<Release>),
    CompareWithLive,
    TryAnother,
}

impl NextStep {
    /// Returns it with the run's newest decision.
    pub async fn read(
        Visit { app, access, .. }: &Visit,
        results: &Results,
    ) -> Result<(Self, Option<RecordedDecision>)> {
        let run = results.run.reference();
        let decision = decisions::list(app, access, run, Paging::first(1)).await?.items.pop();
        let decision_id = decision.as_ref().map(|decision| decision.decision_id);
        let release = releases::carrying_candidate(app, access, run, decision_id).await?;
        let live = deployments::head(app, access).await?.release_id;
        Ok((Self::choose(results, decision.as_ref(), release, live), decision))
    }

    /// Returns the words and address of a button for a page other than the run's, if this reader can take the step.
    pub fn button(&self, frame: &Frame, run: RunRef) -> Option<(String, String)> {
        let url = frame.urls.run(&run.comparison, &run.run);
        let (words, href, is_allowed) = match self {
            Self::Audit(_) => {
                ("Do the audit".into(), format!("{url}/review/blind"), frame.can_review() && frame.can_read_content())
            }
            Self::Review(count) => {
                (format!("Review {}", counted(count, "answer")), format!("{url}/review"), frame.can_review())
            }
            Self::Decide | Self::DecideAgain => ("Decide".into(), format!("{url}/decision"), frame.can_review()),
            Self::Adopt => ("Adopt it".into(), format!("{url}/decision"), frame.can_deploy()),
            Self::Adopted(release) if release.live => ("See what it saves".into(), format!("{url}#adoption"), true),
            Self::Adopted(release) => (
                format!("Roll out release {}", release.number),
                frame.urls.release(&release.release_id),
                frame.can_deploy(),
            ),
            Self::TryAnother => {
                ("Try other models".into(), frame.urls.new_shortlist(&run.comparison), frame.can_test())
            }
            Self::ChangeJudge => ("Change the judge".into(), format!("{url}#decision"), frame.can_test()),
            Self::FillGaps | Self::Continue | Self::OpenLaterRun(_) | Self::CompareWithLive => {
                ("See what it needs".into(), format!("{url}#decision"), true)
            }
        };
        is_allowed.then_some((words, href))
    }

    fn choose(
        results: &Results,
        decision: Option<&RecordedDecision>,
        release: Option<Release>,
        live: Option<ReleaseId>,
    ) -> Self {
        let Results { run, assessment, .. } = results;
        let needs_attention = run.summary.as_ref().map_or(0, |summary| summary.needs_attention);
        let gaps_decide = assessment.outcome == Outcome::NotEnoughEvidence && results.has_gaps_to_fill();
        let audit_waiting = results.judge_checks.and_then(|checks| checks.audit).map_or(0, |audit| audit.waiting());
        let canceled = run.canceled_at.is_some();
        let fill_gaps = results.gaps_filled_by.map_or(Self::FillGaps, Self::OpenLaterRun);
        match (decision, release) {
            (_, Some(release)) => Self::Adopted(Box::new(release)),
            (Some(decision), _) if decision.evidence_changed && !results.can_continue() => Self::DecideAgain,
            (Some(decision), _) if decision.action == DecisionAction::KeepRoute => Self::TryAnother,
            _ if run.plan.arms[0].subject.release() != live => Self::CompareWithLive,
            _ if results.rests_on_lost_answers => fill_gaps,
            (Some(decision), _) if !decision.evidence_changed => Self::Adopt,
            // No answer bought now could put the bar back within reach.
            _ if canceled && assessment.outcome == Outcome::DoesNotMeetBar => Self::TryAnother,
            _ if results.can_continue() && !gaps_decide => {
                results.gaps_filled_by.map_or(Self::Continue, Self::OpenLaterRun)
            }
            _ if judge::is_distrusted(results) => Self::ChangeJudge,
            _ if assessment.awaits_only_audit() && !canceled => match audit_waiting {
                0 => Self::ChangeJudge,
                waiting => Self::Audit(waiting),
            },
            _ if gaps_decide || canceled => fill_gaps,
            _ if needs_attention > 0 => Self::Review(needs_attention),
            _ => Self::Decide,
        }
    }

    pub fn is_live(&self) -> bool {
        matches!(self, Self::Adopted(release) if release.live)
    }

    /// Against a baseline that is no longer live, the same link would buy a new comparison.
    pub fn allows_filling_gaps(&self) -> bool {
        !matches!(self, Self::CompareWithLive | Self::ChangeJudge) && !self.is_live()
    }

    pub fn is_deciding(&self) -> bool {
        matches!(self, Self::Decide)
    }
}
