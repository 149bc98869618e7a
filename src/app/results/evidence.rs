//! Loads a run's evidence. An ended run's cells never change, so the ones in use are kept in memory.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::Ordering},
};

use quick_cache::{Weighter, sync::Cache};
use switchproof_domain::{
    id::RunId,
    refusal::Code,
    require,
    results::evidence::{Evidence, RunRecord},
};

use crate::{
    app::{
        Access, App, Result,
        privacy::caches,
        runs::{RunRef, lookup},
    },
    store::{self, Tx, runs::RunRow},
};

/// A case with its two cells takes about 700 bytes, so this is about 35 MB when full.
const CACHED_CASES: u64 = 50_000;

/// A run goes with the count of erasures when it was read.
type Key = (RunId, i64);

#[derive(Clone)]
struct ByCases;

impl Weighter<Key, Arc<RunRecord>> for ByCases {
    fn weight(&self, _: &Key, record: &Arc<RunRecord>) -> u64 {
        record.case_count() as u64
    }
}

pub struct EndedRuns(Cache<Key, Arc<RunRecord>, ByCases>);

impl Default for EndedRuns {
    fn default() -> Self {
        // Few expected items keep it to one shard, so that the largest run fits.
        Self(Cache::with_weighter(32, CACHED_CASES, ByCases))
    }
}

impl EndedRuns {
    pub(crate) fn clear(&self) {
        self.0.clear();
    }
}

/// Keeps a run that this node has just ended, since its results are about to be read.
pub(crate) fn keep(app: &App, run: RunId, evidence: &Evidence) {
    app.ended_runs.0.insert((run, app.erasures_seen.load(Ordering::Relaxed)), evidence.record());
}

/// Returns a run that the caller may see and its evidence, with the snapshot that they were read in.
pub(crate) async fn read(app: &App, access: &Access, run: RunRef) -> Result<(Tx, RunRow, Evidence)> {
    let mut tx = app.db.read().await?;
    let row = lookup::run(&mut tx, access, run).await?;
    let evidence = load(app, &mut tx, &row).await?;
    Ok((tx, row, evidence))
}

pub(crate) async fn load(app: &App, tx: &mut Tx, run: &RunRow) -> Result<Evidence> {
    let reviews = store::results::reviews::all(tx, run.id).await?;
    let ended = run.state.is_terminal();
    let key = (run.id, caches::generation(app, tx).await?);
    if let Some(record) = app.ended_runs.0.get(&key).filter(|_| ended) {
        return Ok(Evidence::new(record, reviews));
    }
    let sample = lookup::sample(tx, run.comparison_id, run.plan.sample_set_version).await?;
    let cells = store::runs::cells::all(tx, run.allocation_id).await?;
    let mut in_flight = BTreeSet::new();
    if !ended {
        in_flight.extend(store::money::calls::arms_in_flight(tx, run.allocation_id).await?);
    }
    let kept_digest = store::privacy::erasing::kept_digest(tx, run.id).await?;
    let record = RunRecord::new(run.plan.clone(), sample, cells, in_flight).with_digest(kept_digest);
    let evidence = Evidence::new(Arc::new(record), reviews);
    if ended {
        app.ended_runs.0.insert(key, evidence.record());
    }
    Ok(evidence)
}

/// Returns an ended run and its evidence, which nobody else can change until this transaction ends.
pub(crate) async fn lock_ended(app: &App, tx: &mut Tx, access: &Access, run: RunRef) -> Result<(RunRow, Evidence)> {
    let row = lookup::lock_run(tx, access, run).await?;
    require!(row.state.is_terminal(), Code::ComparisonRunNotTerminal);
    let evidence = load(app, tx, &row).await?;
    Ok((row, evidence))
}
