//! The one thing to do next about a run.

use switchproof_domain::{
    id::ReleaseId,
    results::{decision::DecisionAction, outcome::Outcome},
};

use crate::{
    app::{
        releases::Release,
        results::{Results, decisions::RecordedDecision},
        runs::repeats::OtherRun,
    },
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
    pub fn choose(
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
