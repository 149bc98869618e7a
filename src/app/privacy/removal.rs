//! Carries an erasure out, for a person and for retention alike.
//!
//! Working out what goes reads everything, so it holds no lock. The write then checks that nothing came to use the
//! content meanwhile.

use std::collections::HashSet;

use itertools::Itertools;
use switchproof_domain::{
    digest::Digest,
    id::{AllocationId, RunId},
    privacy::{
        content_use::{Document, Origin},
        erasure::{Erasure, Selection},
    },
    refusal::{Code, Refusal},
    require,
    team::{access::ContentGrant, membership::Level},
    timestamp::Timestamp,
};

use super::{caches, inventory};
use crate::{
    app::{App, Result, Scope, results::evidence, runs::lookup},
    store::{
        self, Tx,
        privacy::{
            erasing,
            uses::{self, Activity},
        },
    },
};

pub(super) struct Removal {
    pub erasure: Erasure,
    /// These still have their bytes.
    pub digests: Vec<Digest>,
    scope: Scope,
    activity: Activity,
}

impl Removal {
    pub async fn plan(tx: &mut Tx, scope: Scope, selection: &Selection) -> Result<Self> {
        let activity = uses::activity(tx, scope.gateway).await?;
        let erasure = inventory::survey(tx, &scope, selection).await?;
        let digests = erasure.digests.iter().copied().sorted().collect_vec();
        Ok(Self { digests: erasing::still_stored(tx, scope.gateway, &digests).await?, erasure, scope, activity })
    }

    /// Returns the digest of each run whose sample or cells will be written again, as it stands now.
    pub async fn digests_to_keep(&self, app: &App, tx: &mut Tx) -> Result<Vec<(RunId, Digest)>> {
        let allocations: HashSet<_> = self.allocations().collect();
        let mut digests = Vec::new();
        for environment in store::team::scopes::environments_sharing(tx, &self.scope, Level::Gateway).await? {
            for run in uses::runs(tx, environment).await? {
                let sample = Document::Sample(run.comparison_id, run.sample_version);
                if self.erasure.documents.contains(&sample) || allocations.contains(&run.allocation_id) {
                    let row = store::runs::find(tx, environment, run.id).await?.ok_or(Code::ComparisonNotFound)?;
                    digests.push((run.id, evidence::load(app, tx, &row).await?.record().digest()));
                }
            }
        }
        Ok(digests)
    }

    fn allocations(&self) -> impl Iterator<Item = AllocationId> {
        let allocation = |document: &Document| if let Document::Cell(id, _) = document { Some(*id) } else { None };
        self.erasure.documents.iter().filter_map(allocation).unique()
    }

    /// The transaction must hold the workspace's lock, which keeps runs from starting.
    pub async fn write(&self, tx: &mut Tx, kept_digests: &[(RunId, Digest)], now: Timestamp) -> Result<()> {
        let gateway = self.scope.gateway;
        store::cases::lock(tx, gateway).await?;
        self.require_unchanged(uses::activity(tx, gateway).await?)?;
        erasing::keep_digests(tx, kept_digests).await?;
        erasing::contents(tx, gateway, &self.digests, now).await?;
        erasing::cases(tx, &self.erasure.cases(), now).await?;
        self.rewrite_documents(tx, now).await?;
        Ok(erasing::move_count(tx).await?)
    }

    fn require_unchanged(&self, now: Activity) -> Result<(), Refusal> {
        let is_idle = self.activity.open_allocations == 0 && now.open_allocations == 0;
        let detail =
            "A run or a trial is under way, and could store the text again. Let it end or cancel it, then erase.";
        require!(is_idle, Refusal::new(Code::ComparisonRunNotTerminal, detail));
        // Taking the lock moved the revision by one.
        let is_same =
            now.cases_revision == self.activity.cases_revision + 1 && now.additions == self.activity.additions;
        let detail = "Cases or runs changed just now, so nothing was erased. Try again.";
        require!(is_same, Refusal::new(Code::VersionConflict, detail));
        Ok(())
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
        for allocation in self.allocations().collect_vec() {
            let mut cells = store::runs::cells::all(tx, allocation).await?;
            cells.retain(|cell| documents.contains(&Document::Cell(allocation, cell.slot)));
            cells.iter_mut().flat_map(|cell| &mut cell.checks).for_each(|check| check.fields.clear());
            store::runs::cells::save(tx, allocation, &cells.iter().collect_vec()).await?;
        }
        Ok(())
    }
}

/// Clears what an erasure left in this node's memory and in SQLite's files. A crash only puts this off until the next
/// start, since the erasure's own commit asks for it.
pub(crate) async fn clear_traces(app: &App) -> Result<()> {
    let mut tx = app.db.read().await?;
    caches::generation(app, &mut tx).await?;
    if !erasing::needs_compacting(&mut tx).await? {
        return Ok(());
    }
    drop(tx);
    app.db.compact().await?;
    let mut tx = app.db.write().await?;
    erasing::set_needs_compacting(&mut tx, false).await?;
    Ok(tx.commit().await?)
}

/// Clears the traces of rows that were deleted outside an erasure.
pub(crate) async fn compact(app: &App) -> Result<()> {
    let mut tx = app.db.write().await?;
    erasing::set_needs_compacting(&mut tx, true).await?;
    tx.commit().await?;
    clear_traces(app).await
}
