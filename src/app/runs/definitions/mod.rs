//! Comparison definitions. Their runs are planned and started by the same functions as any other.

mod repeat;
mod save;

use std::collections::HashMap;

pub use repeat::{run_again, save_run, use_newest_draft};
pub use save::{NewDefinition, NewDefinitionVersion, create, create_version, rename_or_archive};
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    grading::scorer::PinnedScorer,
    id::{CaseId, ComparisonId, DefinitionId, ReleaseId},
    money::MicroUsd,
    refusal::Refusal,
    runs::{
        definition::{DatasetPin, DefinitionState},
        rule::Rule,
    },
    team::permission::Permission,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use super::{
    Run, RunFilter, lookup,
    plans::{self, Preflight},
    starts::{self, DefinitionApproval, Start},
};
use crate::{
    app::{Access, App, Page, Paging, Result, cases::datasets, runs},
    store::{self, Tx, runs::definitions::DefinitionRow},
};

/// One version of a definition.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Definition {
    pub definition_id: DefinitionId,
    pub name: String,
    /// An archived definition is not listed, but can still be read.
    pub archived: bool,
    pub kind: ComparisonKind,
    pub state: DefinitionState,
    pub comparison_id: ComparisonId,
    pub version: i64,
    /// Versions run from 1 up to this one.
    pub current_version: i64,
    pub definition_digest: Digest,
    pub dataset: DatasetPin,
    pub sample_set: SamplePin,
    pub baseline_release_id: ReleaseId,
    pub candidate_draft_revision: i64,
    pub scorer: PinnedScorer,
    pub rule: Rule,
    /// The `item_id` of each critical example.
    pub critical: Vec<String>,
    /// This is absent without `cost.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceiling_micro_usd: Option<MicroUsd>,
    pub recorded_baseline: bool,
    /// Its runs end once their outcome is settled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stop_early: bool,
    pub created_by: String,
    pub created_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct SamplePin {
    pub version: i64,
    pub digest: Digest,
    pub case_count: i64,
}

/// A version with one page of its cases.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DefinitionDetail {
    #[serde(flatten)]
    pub definition: Definition,
    pub cases: Vec<DefinitionCase>,
    pub next_cursor: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DefinitionCase {
    pub ordinal: i64,
    pub item_id: String,
    pub case_id: CaseId,
    pub case_version: i64,
    pub critical: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DefinitionPreflight {
    pub definition_id: DefinitionId,
    pub definition_version: i64,
    pub comparison_id: ComparisonId,
    #[serde(flatten)]
    pub preflight: Preflight,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DefinitionStart {
    /// The current version, unless given.
    pub definition_version: Option<i64>,
    /// The preflight's `plan_digest`.
    pub approved_plan_digest: Digest,
    /// The preflight's `authority_epoch`.
    pub approved_epoch: i64,
    /// A new one for each preflight that you approve. The same key and approval answer with the same run.
    pub idempotency_key: String,
}

/// Reads the current version, unless another is named.
pub async fn get(
    app: &App,
    access: &Access,
    id: DefinitionId,
    version: Option<i64>,
    paging: Paging,
) -> Result<DefinitionDetail> {
    let mut tx = app.db.read().await?;
    let row = find(&mut tx, access, id, version).await?;
    detail(app, &mut tx, access, row, paging).await
}

/// Lists the newest first.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<Definition>> {
    access.require(Permission::ComparisonsRun)?;
    let mut tx = app.db.read().await?;
    let live = store::releases::heads::live_release(&mut tx, access.env()).await?;
    Ok(store::runs::definitions::list(&mut tx, access.env(), paging).await?.map(|row| describe(access, row, live)))
}

/// Writes nothing and calls nobody. A plan that something blocks is still answered, with its blockers.
pub async fn preflight(
    app: &App,
    access: &Access,
    id: DefinitionId,
    version: Option<i64>,
) -> Result<DefinitionPreflight> {
    let row = find(&mut app.db.read().await?, access, id, version).await?;
    let preflight = plans::preflight(app, access, row.comparison_id, &row.selection.plan(row.sample_version)).await?;
    Ok(DefinitionPreflight {
        definition_id: id,
        definition_version: row.version,
        comparison_id: row.comparison_id,
        preflight,
    })
}

pub async fn start(app: &App, access: &Access, id: DefinitionId, approval: DefinitionStart) -> Result<Run> {
    let DefinitionStart { definition_version, approved_plan_digest, approved_epoch, idempotency_key } = approval;
    let mut tx = app.db.read().await?;
    let comparison = find(&mut tx, access, id, None).await?.comparison_id;
    // A retry means the version that it started the first time, whatever has been published since.
    let first = store::runs::with_key(&mut tx, comparison, &idempotency_key).await?;
    let first_version = first.filter(|run| run.definition_id == Some(id)).and_then(|run| run.definition_version);
    let row = find(&mut tx, access, id, definition_version.or(first_version)).await?;
    drop(tx);
    let definition = Some(DefinitionApproval { id, version: row.version, plan_digest: approved_plan_digest });
    let plan = row.selection.plan(row.sample_version);
    starts::start(app, access, comparison, Start { plan, approved_epoch, idempotency_key, definition }).await
}

/// Lists the runs that it started, newest first.
pub async fn runs(app: &App, access: &Access, id: DefinitionId, paging: Paging) -> Result<Page<Run>> {
    find(&mut app.db.read().await?, access, id, None).await?;
    runs::list(app, access, RunFilter::Definition(id), paging).await
}

async fn find(tx: &mut Tx, access: &Access, id: DefinitionId, version: Option<i64>) -> Result<DefinitionRow> {
    access.require(Permission::ComparisonsRun)?;
    let row = store::runs::definitions::find(tx, access.env(), id, version).await?;
    Ok(row.ok_or_else(|| Refusal::not_found("comparison definition or version"))?)
}

async fn detail(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    row: DefinitionRow,
    paging: Paging,
) -> Result<DefinitionDetail> {
    let pin = &row.selection.dataset;
    let examples = datasets::cached_examples(app, tx, (pin.dataset_id, pin.version, pin.digest)).await?;
    let items: HashMap<_, _> =
        examples.all().iter().filter_map(|example| Some((example.case?.0, example.item_id.as_str()))).collect();
    let sample = lookup::sample(tx, row.comparison_id, row.sample_version).await?;
    let Page { items: cases, next_cursor } = paging.slice(sample.numbered()).map(|(ordinal, case)| DefinitionCase {
        ordinal,
        item_id: items.get(&case.case_id).copied().unwrap_or_default().to_owned(),
        case_id: case.case_id,
        case_version: case.case_version,
        critical: case.critical,
    });
    Ok(DefinitionDetail {
        definition: describe(access, row, store::releases::heads::live_release(tx, access.env()).await?),
        cases,
        next_cursor,
    })
}

fn describe(access: &Access, row: DefinitionRow, live: Option<ReleaseId>) -> Definition {
    let selection = row.selection;
    Definition {
        definition_id: row.id,
        name: row.name,
        archived: row.archived,
        kind: row.kind,
        state: selection.state(live),
        comparison_id: row.comparison_id,
        version: row.version,
        current_version: row.current_version,
        definition_digest: selection.digest(),
        dataset: selection.dataset,
        sample_set: SamplePin { version: row.sample_version, digest: row.sample_digest, case_count: row.case_count },
        baseline_release_id: selection.baseline_release_id,
        candidate_draft_revision: selection.candidate_draft_revision,
        scorer: selection.scorer,
        rule: selection.rule,
        critical: selection.critical.into_iter().collect(),
        ceiling_micro_usd: access.cost(selection.ceiling_micro_usd),
        recorded_baseline: selection.recorded_baseline,
        stop_early: selection.stop_early,
        created_by: row.created_by,
        created_at: row.created_at,
    }
}
