//! Which runs still wait for a decision.

use std::collections::HashMap;

use crate::{
    digest::Digest,
    id::{ComparisonId, RunId},
    timestamp::Timestamp,
};

/// Says what the rule needs to know of one run.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "sqlx", derive(sqlx_macros::FromRow))]
pub struct RunFacts {
    pub id: RunId,
    pub comparison_id: ComparisonId,
    pub number: i64,
    pub candidate_digest: Digest,
    pub created_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub canceled_at: Option<Timestamp>,
    pub decided: bool,
}

/// Returns, in their order, the runs that ended, were not cancelled and have no decision. A run no longer waits once
/// it is overtaken, either by a deploy or by a later run of the same candidate in its comparison.
pub fn undecided_runs(runs: &[RunFacts], last_deployed_at: Timestamp) -> Vec<RunId> {
    let counted = || runs.iter().filter(|run| run.canceled_at.is_none() && run.created_at >= last_deployed_at);
    let mut newest_numbers = HashMap::new();
    for run in counted() {
        let newest = newest_numbers.entry((run.comparison_id, run.candidate_digest)).or_insert(run.number);
        *newest = run.number.max(*newest);
    }
    let is_newest = |run: &RunFacts| newest_numbers[&(run.comparison_id, run.candidate_digest)] == run.number;
    counted().filter(|run| run.finished_at.is_some() && !run.decided && is_newest(run)).map(|run| run.id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An ended run with no decision, started at the time of its number.
    fn run(number: i64, candidate: &str) -> RunFacts {
        RunFacts {
            id: format!("crun_{number:012}").parse().unwrap(),
            comparison_id: "cmp_000000000001".parse().unwrap(),
            number,
            candidate_digest: Digest::of(candidate),
            created_at: Timestamp(number),
            finished_at: Some(Timestamp(number)),
            canceled_at: None,
            decided: false,
        }
    }

    #[test]
    fn a_run_waits_until_it_is_decided_or_overtaken() {
        let runs = [
            RunFacts { canceled_at: Some(Timestamp(7)), ..run(7, "small") },
            RunFacts { finished_at: None, ..run(6, "tiny") },
            RunFacts { decided: true, ..run(5, "medium") },
            run(4, "tiny"),
            run(3, "small"),
            run(2, "small"),
            run(1, "old"),
        ];
        assert_eq!(undecided_runs(&runs, Timestamp(2)), [runs[4].id]);
        assert_eq!(undecided_runs(&runs, Timestamp(1)), [runs[4].id, runs[6].id]);
    }
}
