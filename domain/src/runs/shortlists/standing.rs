//! Where one candidate of a shortlist stands, going by its newest run.

use crate::results::{outcome::Outcome, stopping::StopReason, summary::RunSummary};

words! {
    /// Says where a candidate stands. Only its newest run counts, so a review can change this.
    #[schema(as = CandidateStanding)]
    pub enum Standing {
        NotStarted,
        Running,
        /// Its pilot has measured its cost, and it has been tried no further.
        Piloted,
        MeetsBar,
        /// It would meet the bar, once a person has audited the judge.
        AwaitsAudit,
        DoesNotMeetBar,
        /// The cases that there are cannot settle it.
        Unsettled,
        /// Failed calls or missing verdicts left it open, and asking again may settle it.
        Incomplete,
        /// It was cancelled, or a review has unsettled it, and it has cases left.
        Interrupted,
    }
}

impl Standing {
    /// A run that is still going has no summary.
    pub fn of_run(summary: Option<&RunSummary>, canceled: bool) -> Self {
        let Some(summary) = summary else { return Self::Running };
        match summary.outcome {
            _ if canceled => Self::Interrupted,
            Outcome::MeetsBar => Self::MeetsBar,
            Outcome::DoesNotMeetBar => Self::DoesNotMeetBar,
            Outcome::NotEnoughEvidence if summary.awaits_audit => Self::AwaitsAudit,
            Outcome::NotEnoughEvidence => Self::while_open(summary),
        }
    }

    fn while_open(summary: &RunSummary) -> Self {
        let stopping = summary.stopping.as_ref();
        match stopping.map(|stopping| (stopping.reason, stopping)) {
            // A model that fails most of its pilot's calls would fail the rest too.
            Some((Some(StopReason::Paused), pilot)) if summary.unknown_count * 2 < pilot.cases_run => Self::Piloted,
            Some((Some(StopReason::TooClose), _)) => Self::Unsettled,
            _ if summary.unknown_count > 0 => Self::Incomplete,
            Some((None, stopping)) if stopping.cases_not_run > 0 => Self::Interrupted,
            _ => Self::Unsettled,
        }
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::MeetsBar => Outcome::MeetsBar,
            Self::DoesNotMeetBar => Outcome::DoesNotMeetBar,
            _ => Outcome::NotEnoughEvidence,
        }
    }

    /// Says whether no dearer candidate need be bought.
    pub fn ends_the_search(self) -> bool {
        matches!(self, Self::MeetsBar | Self::AwaitsAudit)
    }

    /// Says whether buying more of its answers could change it.
    pub fn can_go_further(self) -> bool {
        matches!(self, Self::NotStarted | Self::Piloted | Self::Incomplete | Self::Interrupted)
    }
}
