//! The one-step ways to repeat a comparison. None of them spends: each leaves a definition ready to plan.

use itertools::Itertools;
use switchproof_domain::{
    cases::dataset::{Example, NewExample},
    digest::Digest,
    id::DefinitionId,
    refusal::Code,
    runs::definition::{DatasetPin, DefinitionSelection},
};

use super::{
    DefinitionDetail, find,
    save::{KeyedRequest, begin, finish, insert, insert_next},
};
use crate::{
    app::{
        Access, App, Result,
        cases::datasets,
        runs::{RunRef, lookup},
    },
    store::{
        self, Tx,
        runs::{RunRow, definitions::DefinitionRow},
    },
    system::new_id,
};

/// Saves a run's sample as a dataset and its plan as a definition on the same comparison, once.
pub async fn save_run(app: &App, access: &Access, run: RunRef) -> Result<DefinitionDetail> {
    let mut tx = begin(app, access).await?;
    let row = definition_for_run(app, &mut tx, access, run).await?;
    finish(app, tx, access, row).await
}

/// Returns the run's definition, at a version that sets the newest draft against what is live now.
pub async fn run_again(app: &App, access: &Access, run: RunRef) -> Result<DefinitionDetail> {
    let mut tx = begin(app, access).await?;
    let id = definition_for_run(app, &mut tx, access, run).await?.id;
    let row = with_newest_draft(app, &mut tx, access, id).await?;
    finish(app, tx, access, row).await
}

pub async fn use_newest_draft(app: &App, access: &Access, id: DefinitionId) -> Result<DefinitionDetail> {
    let mut tx = begin(app, access).await?;
    let row = with_newest_draft(app, &mut tx, access, id).await?;
    finish(app, tx, access, row).await
}

/// Goes on from the current version, so that running an earlier run again undoes nobody's later edit.
async fn with_newest_draft(app: &App, tx: &mut Tx, access: &Access, id: DefinitionId) -> Result<DefinitionRow> {
    let current = find(tx, access, id, None).await?;
    let newest = store::releases::drafts::newest(tx, access.env()).await?;
    let selection = DefinitionSelection {
        baseline_release_id: store::releases::heads::live_release(tx, access.env())
            .await?
            .ok_or(Code::BaselineReleaseChanged)?,
        candidate_draft_revision: newest.map_or(current.selection.candidate_draft_revision, |draft| draft.revision),
        ..current.selection.clone()
    };
    insert_next(app, tx, access, current, selection).await
}

/// Returns the version that started the run or was saved from it, or else a new definition.
async fn definition_for_run(app: &App, tx: &mut Tx, access: &Access, run: RunRef) -> Result<DefinitionRow> {
    let run = lookup::run(tx, access, run).await?;
    if let Some(id) = run.definition_id {
        return find(tx, access, id, run.definition_version).await;
    }
    let key = format!("saved from {}", run.id);
    let request = KeyedRequest { key: &key, digest: Digest::of(&key) };
    if let Some(saved) = request.replay(tx, access).await? {
        return Ok(saved);
    }
    let (examples, critical) = examples_from_run(tx, access, &run).await?;
    let dataset = datasets::create_in(app, tx, access, &run.comparison_name, examples).await?;
    let selection = DefinitionSelection {
        dataset: DatasetPin { dataset_id: dataset.dataset_id, version: dataset.version, digest: dataset.digest },
        baseline_release_id: store::releases::heads::live_release(tx, access.env())
            .await?
            .ok_or(Code::BaselineReleaseChanged)?,
        candidate_draft_revision: run.plan.arms[1].draft_revision,
        scorer: run.plan.scorer.pinned(),
        rule: run.plan.rule,
        critical: critical.into_iter().collect(),
        ceiling_micro_usd: run.plan.ceiling_micro_usd,
        recorded_baseline: run.request.recorded_baseline,
        stop_early: run.request.stop_early,
    };
    let comparison = lookup::comparison(tx, access, run.comparison_id).await?;
    let row = insert(app, tx, access, &comparison, (new_id(), 1), selection).await?;
    request.record(tx, access, row).await
}

/// Returns the run's cases with the answer keys that it used, and the names of the critical ones.
async fn examples_from_run(tx: &mut Tx, access: &Access, run: &RunRow) -> Result<(Vec<Example>, Vec<String>)> {
    let sample = lookup::sample(tx, run.comparison_id, run.plan.sample_set_version).await?;
    let notes = sample.0.iter().filter_map(|case| case.key.notes()).collect_vec();
    let notes_ids = store::cases::content_objects::ids_by_digest(tx, access.env(), &notes).await?;
    // The numbers are padded, so that the order of the names is the order of the sample.
    let digits = sample.case_count().to_string().len();
    let item_id = |ordinal: i64| format!("case-{ordinal:0digits$}");
    let examples = sample.numbered().map(|(ordinal, case)| NewExample::SavedCase {
        item_id: item_id(ordinal),
        case_id: case.case_id,
        case_version: case.case_version,
        expected_label: case.key.label().map(str::to_owned),
        reference_notes_id: case.key.notes().and_then(|digest| notes_ids.get(&digest).copied()),
    });
    let mut examples = datasets::resolve(tx, access, examples.collect()).await?;
    // These answer keys come from the sample, not from the caller.
    for (example, case) in examples.iter_mut().zip(&sample.0) {
        example.salt = case.salt;
    }
    let critical = sample.numbered().filter(|(_, case)| case.critical).map(|(ordinal, _)| item_id(ordinal));
    Ok((examples, critical.collect()))
}
