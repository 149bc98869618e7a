//! What must hold before a release takes over live traffic.

use std::collections::HashMap;

use super::configuration::{Configuration, Route};
use crate::{
    digest::Digest,
    id::ConnectionId,
    providers::{catalog::Catalog, connection::Purpose},
    refusal::{Code, Refusal},
    require,
    results::{
        decision::{DecisionAction, require_whole_baseline},
        evidence::Evidence,
        outcome::Outcome,
    },
    timestamp::{Duration, Timestamp},
    traffic::embeddings,
};

const FRESH_ANSWER: Duration = Duration::hours(24);
/// Embeddings that were asked for within this time are taken to be in use.
pub const EMBEDDINGS_IN_USE: Duration = Duration::days(7);

/// A deploy as it was asked for, with how things stand at that moment.
pub struct DeployGate<'a> {
    /// This is empty before the first deploy.
    pub live: &'a Configuration,
    pub next: &'a Configuration,
    pub catalog: &'a Catalog,
    pub cited: Option<CitedEvidence<'a>>,
    pub accepts_changed_evidence: bool,
    /// The release or the deploy says in writing why it ships.
    pub has_reason: bool,
    pub protected: bool,
    /// Records when each connection's model last answered a call.
    pub last_answers: &'a HashMap<(ConnectionId, String), Timestamp>,
    /// Lists the models whose embeddings were lately served without a route of their own.
    pub unrouted_embeddings: &'a [String],
    pub now: Timestamp,
}

/// The run that a release cites, as it stands now.
pub struct CitedEvidence<'a> {
    pub evidence: &'a Evidence,
    pub newest_decision: DecisionAction,
    /// The release's effective digest, which was the tested candidate's when the release was made.
    pub effective_digest: Digest,
}

/// Says why a release's evidence no longer supports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvidenceChange {
    BelowBar,
    /// The run's newest decision is to keep the current route.
    Withdrawn,
}

impl EvidenceChange {
    /// Returns `None` while the cited run still meets its bar and its newest decision is still to change the route.
    pub fn find(outcome: Outcome, newest_decision: DecisionAction) -> Option<Self> {
        if newest_decision == DecisionAction::KeepRoute {
            return Some(Self::Withdrawn);
        }
        (outcome != Outcome::MeetsBar).then_some(Self::BelowBar)
    }

    /// Returns the words that complete "Accepted …".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::BelowBar => "evidence below its bar",
            Self::Withdrawn => "a withdrawn decision",
        }
    }

    fn refusal(self) -> Refusal {
        let detail = match self {
            Self::BelowBar => {
                "Later reviews mean that the cited evidence no longer meets its bar. \
                 Look at them, and accept the changed evidence if you still want to deploy."
            }
            Self::Withdrawn => {
                "The cited decision was withdrawn: the newest one is to keep the current route. \
                 Read it, and accept the changed evidence if you still want to deploy."
            }
        };
        Refusal::new(Code::DecisionEvidenceChanged, detail)
    }
}

impl DeployGate<'_> {
    /// Refuses the deploy, or returns the change of evidence that the deployer accepted, which must be audited.
    pub fn check(&self) -> Result<Option<EvidenceChange>, Refusal> {
        let accepted = self.check_evidence()?;
        self.require_servable()?;
        if self.protected {
            self.require_covered()?;
            self.require_bar_set_first()?;
            self.require_fresh_answers()?;
        }
        Ok(accepted)
    }

    fn check_evidence(&self) -> Result<Option<EvidenceChange>, Refusal> {
        let Some(cited) = &self.cited else { return Ok(None) };
        require!(self.catalog.effective_digest(self.next) == cited.effective_digest, Code::ComparisonEvidenceStale);
        require_whole_baseline(cited.evidence)?;
        match EvidenceChange::find(cited.evidence.assessment().outcome, cited.newest_decision) {
            Some(change) if !self.accepts_changed_evidence => Err(change.refusal()),
            accepted => Ok(accepted),
        }
    }

    /// A route that can serve traffic now must still be able to afterwards.
    fn require_servable(&self) -> Result<(), Refusal> {
        let require_grant = |id| self.catalog.get(id)?.require_grant(Purpose::Application);
        for name in self.live.changed_routes(self.next) {
            let serves_now =
                self.live.route(&name).is_some_and(|(_, route)| require_grant(route.connection_id).is_ok());
            if serves_now && let Some((_, route)) = self.next.route(&name) {
                route.models().try_for_each(|(connection, _)| require_grant(connection))?;
            }
        }
        let keep_in_place =
            |model: &String| embeddings::require_kept_in_place(model, [self.live, self.next], self.catalog);
        self.unrouted_embeddings.iter().try_for_each(keep_in_place)
    }

    /// Each changed route needs a case in the cited run, or else a written reason.
    fn require_covered(&self) -> Result<(), Refusal> {
        let tested = self.cited.iter().flat_map(|cited| cited.evidence.routes());
        let uncovered = self.live.untested_routes(self.next, tested);
        let detail = format!(
            "This environment is protected, and no decision covers the change to “{}”. Compare it, or write a reason.",
            uncovered.join("”, “")
        );
        let refusal = Refusal::new(Code::ReleaseEvidenceRequired, detail).at("reason");
        require!(self.has_reason || uncovered.is_empty(), refusal);
        Ok(())
    }

    /// A bar that was chosen with the answers in view proves little by itself, so it needs a written reason.
    fn require_bar_set_first(&self) -> Result<(), Refusal> {
        let is_late = self.cited.as_ref().is_some_and(|cited| cited.evidence.plan().bar_set_after_answers);
        let detail = "This environment is protected, and the cited run's bar was set after its answers were seen. \
                      Write a reason why it should ship.";
        require!(self.has_reason || !is_late, Refusal::new(Code::ReleaseEvidenceRequired, detail).at("reason"));
        Ok(())
    }

    fn require_fresh_answers(&self) -> Result<(), Refusal> {
        let changed = self.live.changed_routes(self.next);
        let routes = changed.iter().filter_map(|name| Some(self.next.route(name)?.1));
        for (connection, model) in routes.flat_map(Route::models) {
            let answered_at = self.last_answers.get(&(connection, model.to_owned()));
            let is_fresh = answered_at.is_some_and(|at| self.now - *at < FRESH_ANSWER);
            let detail = format!(
                "This environment is protected, and {model} has not answered in the last 24 hours. \
                 Test its connection first."
            );
            require!(is_fresh, Refusal::new(Code::ProviderTestRequired, detail));
        }
        Ok(())
    }
}
