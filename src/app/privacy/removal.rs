//! Carries an erasure out, for a person and for retention alike.
//!
//! Working out what goes reads everything, so it holds no lock. The write then takes in what was stored meanwhile.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    id::{AllocationId, EnvironmentId, RunId},
    privacy::{
        content_use::{Document, Origin},
        erasure::{Erasure, Selection},
    },
    refusal::{Code, Refusal},
    require,
    team::{access::ContentGrant, membership::Level},
    timestamp::Timestamp,
};

use super::{inventory::Inventory, under_way};
use crate::{
    app::{App, Result, Scope, results::evidence, runs::lookup},
    store::{
        self, Tx,
        privacy::{erasing, uses},
    },
};

pub(super) struct Removal {
    pub selection: Selection,
    pub erasure: Erasure,
    /// These still have their bytes.
    pub digests: Vec<Digest>,
    scope: Scope,
    inventory: Inventory,
    erasures_before: i64,
    /// Each run whose sample or cells will be written again keeps the digest that it has now.
    run_digests: HashMap<RunId, Digest>,
}

impl Removal {
    /// It selects in the gateway's cases, and in the environments of `reach`.
    pub async fn plan(tx: &mut Tx, scope: Scope, reach: &[EnvironmentId], selection: Selection) -> Result<Self> {
        let mut removal = Self {
            inventory: Inventory::take(tx, scope, reach, &selection).await?,
            erasures_before: erasing::count(tx).await?,
            selection,
            scope,
            erasure: Erasure::default(),
            digests: Vec::new(),
            run_digests: HashMap::new(),
        };
        removal.work_out(tx).await?;
        Ok(removal)
    }

    async fn work_out(&mut self, tx: &mut Tx) -> Result<()> {
        self.erasure = self.inventory.erasure();
        let digests = self.erasure.digests.iter().copied().sorted().collect_vec();
        self.digests = erasing::still_stored(tx, self.scope.gateway, &digests).await?;
        Ok(())
    }

    /// Refuses content that is in use, and reads the runs' digests. Calling it before the write keeps that short.
    pub async fn prepare(&mut self, app: &App, tx: &mut Tx) -> Result<()> {
        under_way::require_unused(tx, self.scope, &self.selection, &self.erasure).await?;
        let allocations: HashSet<_> = self.allocations().into_iter().collect();
        for environment in store::team::scopes::environments_sharing(tx, &self.scope, Level::Gateway).await? {
            for run in uses::runs(tx, environment).await? {
                let sample = Document::Sample(run.comparison_id, run.sample_version);
                let changes = self.erasure.documents.contains(&sample) || allocations.contains(&run.allocation_id);
                if changes && !self.run_digests.contains_key(&run.id) {
                    let row = store::runs::find(tx, environment, run.id).await?.ok_or(Code::ComparisonNotFound)?;
                    self.run_digests.insert(run.id, evidence::load(app, tx, &row).await?.record().digest());
                }
            }
        }
        Ok(())
    }

    fn allocations(&self) -> Vec<AllocationId> {
        let allocation = |document: &Document| if let Document::Cell(id, _) = document { Some(*id) } else { None };
        self.erasure.documents.iter().filter_map(allocation).unique().collect()
    }

    /// The transaction must hold the workspace's lock, which keeps runs from starting.
    pub async fn write(&mut self, app: &App, tx: &mut Tx, now: Timestamp) -> Result<()> {
        let Scope { workspace, gateway, .. } = self.scope;
        uses::lock_runs_under_way(tx, gateway).await?;
        store::cases::lock(tx, gateway).await?;
        let detail = "Something else was erased just now, so this was not. Try again.";
        require!(erasing::count(tx).await? == self.erasures_before, Refusal::new(Code::VersionConflict, detail));
        self.inventory.catch_up(tx).await?;
        self.work_out(tx).await?;
        self.prepare(app, tx).await?;

        let (run_digests, cases) = (self.run_digests.drain().collect_vec(), self.erasure.cases());
        erasing::keep_digests(tx, &run_digests).await?;
        erasing::contents(tx, gateway, &self.digests, now).await?;
        erasing::cases(tx, &cases, now).await?;
        self.rewrite_documents(tx, now).await?;
        if !self.digests.is_empty() || !cases.is_empty() {
            // A run that was planned before this must not start on what is gone.
            store::team::scopes::move_epoch(tx, workspace).await?;
        }
        Ok(erasing::move_count(tx).await?)
    }

    async fn rewrite_documents(&self, tx: &mut Tx, now: Timestamp) -> Result<()> {
        let Erasure { origins, documents, .. } = &self.erasure;
        for document in documents {
            match *document {
                Document::Sample(comparison, version) => {
                    let mut sample = lookup::sample(tx, comparison, version).await?;
                    let going = sample.0.iter_mut().filter(|case| origins.contains(&Origin::Case(case.case_id)));
                    going.for_each(|case| case.erase(now));
                    erasing::replace_sample(tx, comparison, version, &sample).await?;
                }
                Document::Dataset(dataset, version) => {
                    let mut examples =
                        store::cases::datasets::examples(tx, ContentGrant::UNSEEN, dataset, version).await?;
                    examples.erase(origins, now);
                    erasing::replace_examples(tx, dataset, version, &examples).await?;
                }
                Document::Cell(..) => {}
            }
        }
        for allocation in self.allocations() {
            let mut cells = store::runs::cells::all(tx, allocation).await?;
            cells.retain(|cell| documents.contains(&Document::Cell(allocation, cell.slot)));
            cells.iter_mut().flat_map(|cell| &mut cell.checks).for_each(|check| check.fields.clear());
            store::runs::cells::save(tx, allocation, &cells.iter().collect_vec()).await?;
        }
        Ok(())
    }
}
