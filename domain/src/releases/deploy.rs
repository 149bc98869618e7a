//! Deploys and rollbacks, and the facts that they go by.

use std::collections::BTreeMap;

use super::configuration::Configuration;
use crate::{
    id::ConnectionId,
    results::evidence::Evidence,
    timestamp::{Duration, Timestamp},
};

/// A node that has not reported for this long is taken to be gone.
pub const NODE_SILENCE: Duration = Duration::seconds(10);

words! {
    pub enum DeploymentKind { Deploy, Rollback }
}

/// Returns when each connection's model last answered in a run of these two configurations.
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
