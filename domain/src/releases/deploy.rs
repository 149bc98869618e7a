//! Deploys and rollbacks, and the facts that they go by.

use std::collections::{BTreeMap, HashSet};

use super::configuration::Configuration;
use crate::{
    id::{ConnectionId, ReleaseId},
    results::evidence::Evidence,
    timestamp::{Duration, Timestamp},
    traffic::{RequestEnding, RequestRecord},
};

/// A node that has not reported for this long is taken to be gone.
pub const NODE_SILENCE: Duration = Duration::seconds(10);

/// A running node has picked up a change well within this time.
const NODE_LAG: Duration = Duration::seconds(2);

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

/// Returns when each connection's model last answered among these live requests.
///
/// A node follows a new key or address a moment late, so an answer is dated from a little before its request began.
/// That way it never vouches for a key or address that it did not use.
pub fn last_live_answers(records: &[RequestRecord]) -> BTreeMap<(ConnectionId, &str), Timestamp> {
    let mut last_answers = BTreeMap::new();
    for record in records.iter().filter(|record| record.ending == RequestEnding::Served) {
        let Some(answerer) = record.connection_id.zip(record.lane.model.as_deref()) else { continue };
        let dated = record.ended_at - Duration::milliseconds(record.latency_ms) - NODE_LAG;
        let last = last_answers.entry(answerer).or_insert(dated);
        *last = dated.max(*last);
    }
    last_answers
}

/// Returns the releases that a rollback leads back to, the nearest first, given the history from its oldest step.
///
/// A deploy leaves a way back to what it replaced, whatever their numbers. A rollback leaves none to what it undid, so
/// rolling back twice goes further back, and what was backed out of returns only through a deploy's checks.
pub fn way_back(history: impl IntoIterator<Item = (DeploymentKind, ReleaseId)>) -> Vec<ReleaseId> {
    let mut trail = Vec::new();
    for (kind, release) in history {
        if kind == DeploymentKind::Rollback
            && let Some(position) = trail.iter().rposition(|earlier| *earlier == release)
        {
            trail.truncate(position);
        }
        trail.push(release);
    }
    let mut seen = HashSet::new();
    let nearest_first = trail.into_iter().rev().filter(|release| seen.insert(*release));
    // The nearest of all is the live release.
    nearest_first.skip(1).collect()
}

#[cfg(test)]
mod tests {
    use super::{DeploymentKind::*, *};

    fn release(number: u8) -> ReleaseId {
        format!("rel_{number:012}").parse().unwrap()
    }

    #[test]
    fn the_way_back_follows_the_history_and_not_the_numbers() {
        type History<'a> = &'a [(DeploymentKind, u8)];
        let cases: [(History, &[u8]); 7] = [
            (&[], &[]),
            (&[(Deploy, 1), (Deploy, 1)], &[]),
            (&[(Deploy, 5), (Deploy, 7), (Deploy, 6)], &[7, 5]),
            (&[(Deploy, 5), (Deploy, 7), (Deploy, 6), (Rollback, 7)], &[5]),
            (&[(Deploy, 1), (Deploy, 2), (Rollback, 1)], &[]),
            (&[(Deploy, 1), (Deploy, 2), (Deploy, 1)], &[2]),
            (&[(Deploy, 1), (Deploy, 2), (Rollback, 1), (Rollback, 2)], &[1]),
        ];
        for (history, expected) in cases {
            let found = way_back(history.iter().map(|(kind, number)| (*kind, release(*number))));
            assert_eq!(found, expected.iter().copied().map(release).collect::<Vec<_>>(), "{history:?}");
        }
    }
}
