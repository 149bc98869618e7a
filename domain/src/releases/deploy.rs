//! What must hold before a release takes over live traffic.

use std::collections::{BTreeMap, HashMap};

use super::configuration::Configuration;
use crate::{
    cases::sample::Sample,
    id::ConnectionId,
    providers::{catalog::Catalog, connection::Purpose},
    refusal::{Code, Refusal},
    require,
    results::evidence::Evidence,
    timestamp::{Duration, Timestamp},
};

/// A node that has not reported for this long is taken to be gone.
pub const NODE_SILENCE: Duration = Duration::seconds(10);
const FRESH_ANSWER: Duration = Duration::hours(24);

words! {
    pub enum DeploymentKind { Deploy, Rollback }
}

/// A change from what is live (an empty configuration before the first release) to what would be.
pub struct Change<'a> {
    pub live: &'a Configuration,
    pub next: &'a Configuration,
}

impl Change<'_> {
    /// A route that can serve traffic now must still be able to afterwards.
    pub fn require_servable(&self, catalog: &Catalog) -> Result<(), Refusal> {
        let granted = |configuration: &Configuration, name: &str| {
            let (_, route) = configuration.route(name)?;
            Some(catalog.get(route.connection_id).and_then(|connection| connection.require_grant(Purpose::Application)))
        };
        let changed = self.live.changed_routes(self.next);
        let mut served = changed.iter().filter(|name| granted(self.live, name) == Some(Ok(())));
        served.try_for_each(|name| granted(self.next, name).unwrap_or(Ok(())))
    }

    /// For a protected environment. `tested` is the cited decision's sample.
    pub fn require_covered(&self, tested: Option<&Sample>, has_reason: bool) -> Result<(), Refusal> {
        let uncovered = self.live.untested_routes(self.next, tested.into_iter().flat_map(Sample::routes));
        let detail = format!(
            "This environment is protected, and no decision covers the change to “{}”. Compare it, or write a reason.",
            uncovered.join("”, “")
        );
        require!(has_reason || uncovered.is_empty(), Refusal::new(Code::ReleaseEvidenceRequired, detail).at("reason"));
        Ok(())
    }

    /// For a protected environment.
    pub fn require_fresh_answers(
        &self,
        last_answers: &HashMap<(ConnectionId, String), Timestamp>,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        for (_, route) in self.live.changed_routes(self.next).iter().filter_map(|name| self.next.route(name)) {
            let answered = last_answers.get(&(route.connection_id, route.model.clone()));
            let detail = format!(
                "This environment is protected, and {} has not answered in the last 24 hours. Test its connection first.",
                route.model
            );
            require!(
                answered.is_some_and(|at| now - *at < FRESH_ANSWER),
                Refusal::new(Code::ProviderTestRequired, detail)
            );
        }
        Ok(())
    }
}

/// When each connection's model last answered in a run of these two configurations.
pub fn last_answers<'a>(
    evidence: &Evidence,
    configurations: &'a [Configuration; 2],
) -> BTreeMap<(ConnectionId, &'a str), Timestamp> {
    let mut last_answers = BTreeMap::new();
    for (slot, case) in evidence.slots() {
        if let Some(cell) = evidence.cell(slot).filter(|cell| cell.output().is_some())
            && let Some((_, route)) = configurations[slot.arm.index()].route(&case.route)
        {
            let last = last_answers.entry((route.connection_id, route.model.as_str())).or_insert(cell.ended_at);
            *last = cell.ended_at.max(*last);
        }
    }
    last_answers
}
