//! Saving a definition and its later versions, once for each idempotency key.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{dataset::Example, filing::FilingChange, sample::ComparisonKind},
    digest::Digest,
    id::DefinitionId,
    refusal::{Code, Refusal},
    require,
    runs::definition::{DefinitionSelection, DefinitionState},
    team::permission::Permission,
    text,
};
use utoipa::ToSchema;

use super::{DefinitionDetail, detail, find};
use crate::{
    app::{
        Access, App, Paging, Result,
        cases::datasets,
        releases::drafts,
        runs::{
            comparisons::{self, NewComparison},
            lookup,
            samples::{self, ChosenCase},
        },
    },
    store::{
        self, Tx,
        runs::{
            comparisons::ComparisonRow,
            definitions::{DefinitionRow, Receipt},
        },
    },
    system::new_id,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDefinition {
    pub name: String,
    pub kind: ComparisonKind,
    pub selection: DefinitionSelection,
    /// The same key and request answer with the same definition.
    pub idempotency_key: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDefinitionVersion {
    /// The current version, as the caller saw it.
    pub expected_version: i64,
    pub selection: DefinitionSelection,
    pub idempotency_key: String,
}

/// Publishes the dataset version as the sample of a new comparison. It calls no provider.
pub async fn create(app: &App, access: &Access, new: NewDefinition) -> Result<DefinitionDetail> {
    let request = KeyedRequest { key: &new.idempotency_key, digest: Digest::of_json(&new) };
    let mut tx = begin(app, access).await?;
    let row = match request.replay(&mut tx, access).await? {
        Some(row) => row,
        None => {
            let comparison = NewComparison { name: new.name, kind: new.kind };
            let comparison = comparisons::create_in(app, &mut tx, access, comparison).await?;
            let row = insert(app, &mut tx, access, &comparison, (new_id(), 1), new.selection).await?;
            request.record(&mut tx, access, row).await?
        }
    };
    finish(app, tx, access, row).await
}

pub async fn create_version(
    app: &App,
    access: &Access,
    id: DefinitionId,
    new: NewDefinitionVersion,
) -> Result<DefinitionDetail> {
    let request = KeyedRequest { key: &new.idempotency_key, digest: Digest::of_json(&(id, &new)) };
    let mut tx = begin(app, access).await?;
    let row = match request.replay(&mut tx, access).await? {
        Some(row) => row,
        None => {
            let current = find(&mut tx, access, id, None).await?;
            let detail = format!("The definition is at version {} now. Read it, then try again.", current.version);
            require!(current.version == new.expected_version, Refusal::new(Code::VersionConflict, detail));
            let row = insert_next(app, &mut tx, access, current, new.selection).await?;
            request.record(&mut tx, access, row).await?
        }
    };
    finish(app, tx, access, row).await
}

pub async fn rename_or_archive(
    app: &App,
    access: &Access,
    id: DefinitionId,
    change: FilingChange,
) -> Result<DefinitionDetail> {
    let mut tx = begin(app, access).await?;
    let FilingChange { name, archived } = change.check()?;
    find(&mut tx, access, id, None).await?;
    store::runs::definitions::update(&mut tx, id, name, archived).await?;
    let row = find(&mut tx, access, id, None).await?;
    finish(app, tx, access, row).await
}

/// Those who save definitions take turns, so that a key or a version number is used once.
pub(super) async fn begin(app: &App, access: &Access) -> Result<Tx> {
    access.require(Permission::ComparisonsRun)?;
    access.require(Permission::MetadataRead)?;
    access.lock_workspace(app, Permission::TestsRun).await
}

pub(super) async fn finish(app: &App, mut tx: Tx, access: &Access, row: DefinitionRow) -> Result<DefinitionDetail> {
    let saved = detail(app, &mut tx, access, row, Paging::default()).await?;
    tx.commit().await?;
    Ok(saved)
}

/// A request with its idempotency key.
pub(super) struct KeyedRequest<'a> {
    pub key: &'a str,
    pub digest: Digest,
}

impl KeyedRequest<'_> {
    /// Returns the version that this key was answered with before.
    pub async fn replay(&self, tx: &mut Tx, access: &Access) -> Result<Option<DefinitionRow>> {
        text::idempotency_key(self.key)?;
        let Some(receipt) = store::runs::definitions::receipt(tx, access.env(), self.key).await? else {
            return Ok(None);
        };
        require!(receipt.request_digest == self.digest, Code::IdempotencyPayloadMismatch);
        find(tx, access, receipt.definition_id, Some(receipt.version)).await.map(Some)
    }

    pub async fn record(&self, tx: &mut Tx, access: &Access, row: DefinitionRow) -> Result<DefinitionRow> {
        let receipt = Receipt { request_digest: self.digest, definition_id: row.id, version: row.version };
        store::runs::definitions::insert_receipt(tx, access.env(), self.key, receipt).await?;
        Ok(row)
    }
}

/// The selection that the current version already has makes no new one.
pub(super) async fn insert_next(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    current: DefinitionRow,
    selection: DefinitionSelection,
) -> Result<DefinitionRow> {
    if selection == current.selection {
        return Ok(current);
    }
    let comparison = lookup::comparison(tx, access, current.comparison_id).await?;
    let next = insert(app, tx, access, &comparison, (current.id, current.version + 1), selection).await?;
    Ok(DefinitionRow { name: current.name, ..next })
}

pub(super) async fn insert(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    comparison: &ComparisonRow,
    (id, version): (DefinitionId, i64),
    selection: DefinitionSelection,
) -> Result<DefinitionRow> {
    let (_, examples) =
        datasets::load(app, tx, access, selection.dataset.dataset_id, Some(selection.dataset.version)).await?;
    selection.check(comparison.kind, &examples)?;
    require!(
        selection.state(store::releases::heads::live_release(tx, access.env()).await?) == DefinitionState::Active,
        Code::BaselineReleaseChanged
    );
    drafts::find(tx, access.env(), selection.candidate_draft_revision).await?;
    let choose = |example: &Example| {
        let (case_id, case_version) = example.case?;
        let chosen = ChosenCase::new(case_id, case_version, selection.critical.contains(&example.item_id));
        let chosen = match comparison.kind {
            ComparisonKind::Labeled => ChosenCase { expected_label: example.expected_label.clone(), ..chosen },
            ComparisonKind::Judged => ChosenCase { reference_notes_id: example.notes_id, ..chosen },
        };
        Some((chosen, example.salt))
    };
    let chosen = examples.all().iter().filter_map(choose).collect_vec();
    let sample = samples::publish_in(app, tx, access, comparison, &chosen).await?;
    let row = DefinitionRow {
        id,
        comparison_id: comparison.comparison_id,
        name: comparison.name.clone(),
        archived: false,
        kind: comparison.kind,
        version,
        current_version: version,
        sample_version: sample.version,
        sample_digest: sample.digest,
        case_count: sample.case_count,
        created_by: access.name.clone(),
        created_at: app.now(),
        selection,
    };
    store::runs::definitions::insert(tx, access.env(), &row).await?;
    Ok(row)
}
