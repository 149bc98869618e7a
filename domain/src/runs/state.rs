//! A run's states, and how far it has come.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{plan::Plan, slot::Arm};
use crate::{providers::call::Reason, results::evidence::Evidence, text::counted, timestamp::Timestamp};

words! {
    /// A run's state moves forward only.
    pub enum RunState { Preflight, Queued, ArmsRunning, Scoring, Complete, Partial, Abandoned }
}

impl RunState {
    pub fn is_terminal(self) -> bool {
        self >= Self::Complete
    }

    /// Reviews play no part: the state says what the machine finished.
    pub fn at_end(evidence: &Evidence, canceled: bool) -> Self {
        if canceled || evidence.cells().all(|cell| cell.output().is_none()) {
            Self::Abandoned
        } else if evidence.slots().all(|(slot, _)| evidence.machine_passed(slot).is_some()) {
            Self::Complete
        } else {
            Self::Partial
        }
    }
}

/// Counts how many of a run's cells have come this far.
#[derive(Clone, Copy, Debug, Default)]
pub struct CellCounts {
    pub ended: i64,
    pub answered: i64,
    pub graded: i64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub cells_total: i64,
    pub cells_ended: i64,
    pub cells_failed: i64,
    pub cells_graded: i64,
    /// Steps count arm and judge calls together, for a progress bar.
    pub steps_done: i64,
    pub steps_total: i64,
    /// It is present while the run is held up.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<Wait>,
}

impl Progress {
    /// A failed cell never reaches the judge, so its second step counts as done.
    pub fn new(plan: &Plan, CellCounts { ended, answered, graded }: CellCounts, waiting_for: Option<Wait>) -> Self {
        let (cells_total, cells_failed) = (plan.case_count * 2, ended - answered);
        let judged = i64::from(plan.scorer.judge().is_some());
        Self {
            cells_total,
            cells_ended: ended,
            cells_failed,
            cells_graded: graded,
            steps_done: ended + judged * (graded + cells_failed),
            steps_total: cells_total + judged * cells_total,
            waiting_for,
        }
    }
}

words! {
    /// Says what holds a run up. `server` means that no node is carrying it out.
    pub enum WaitCause { RateLimit, ProviderOverloaded, ProviderUnreachable, ProviderFailing, Server }
}

impl WaitCause {
    pub fn from_refusal(reason: Reason) -> Self {
        match reason {
            Reason::RateLimited => Self::RateLimit,
            Reason::ProviderUnreachable => Self::ProviderUnreachable,
            _ => Self::ProviderOverloaded,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Wait {
    pub cause: WaitCause,
    /// It is null when the judge waits, or the whole run.
    pub arm_ordinal: Option<Arm>,
    /// The next call goes at this time. It is null when no time is set.
    pub until: Option<Timestamp>,
}

impl Wait {
    pub const FOR_A_SERVER: Self = Self { cause: WaitCause::Server, arm_ordinal: None, until: None };

    pub fn title(&self) -> String {
        let sender = self.arm_ordinal.map_or("judge", Arm::name);
        match self.cause {
            WaitCause::RateLimit => format!("Waiting for the rate limit of the {sender}'s provider"),
            WaitCause::ProviderOverloaded => format!("Waiting for the {sender}'s provider, which is overloaded"),
            WaitCause::ProviderUnreachable => format!("Waiting for the {sender}'s provider, which cannot be reached"),
            WaitCause::ProviderFailing => format!("Paused, because calls to the {sender}'s provider keep failing"),
            WaitCause::Server => "No server is carrying this run out".to_owned(),
        }
    }

    /// Says what happens next.
    pub fn outlook(&self, now: Timestamp) -> String {
        let seconds = self.until.map_or(0, |until| (until - now).whole_seconds());
        let when = if seconds > 0 { format!("in {}", counted(seconds, "second")) } else { "in a moment".to_owned() };
        match self.cause {
            WaitCause::Server => {
                "Every answer so far is kept. It goes on when a server, or the command that started it, \
                                  is running again."
                    .to_owned()
            }
            WaitCause::ProviderFailing => format!("One call goes {when}, and the rest follow once it works."),
            _ => format!("Refused calls cost nothing. The next goes {when}."),
        }
    }
}
