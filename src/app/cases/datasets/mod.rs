//! Datasets. Every change publishes the next version, and earlier ones stay as they are.

mod resolve;

use std::sync::Arc;

use itertools::Itertools;
pub(crate) use resolve::resolve;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{
        CaseDraft,
        dataset::{self, Example, ExampleOrigin, Examples, NewExample},
        filing::FilingChange,
    },
    digest::Digest,
    id::{CaseId, DatasetId},
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    require,
    team::{access::ContentGrant, permission::Permission},
    text,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::app::privacy::caches;
use crate::{
    app::{
        Access, App, Page, Paging, Result,
        cases::{self, IfSaved},
    },
    store::{self, Tx, cases::datasets::DatasetRow},
    system::new_id,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DatasetVersion {
    pub dataset_id: DatasetId,
    pub name: String,
    /// An archived dataset is not listed, but can still be read.
    pub archived: bool,
    pub version: i64,
    /// Versions run from 1 up to this one.
    pub current_version: i64,
    pub digest: Digest,
    pub example_count: i64,
    /// This counts how many examples are not test cases yet.
    pub authored_count: i64,
    pub created_by: String,
    pub created_at: Timestamp,
}

impl From<DatasetRow> for DatasetVersion {
    fn from(row: DatasetRow) -> Self {
        Self {
            dataset_id: row.dataset_id,
            name: row.name,
            archived: row.archived,
            version: row.version,
            current_version: row.current_version,
            digest: row.digest,
            example_count: row.example_count,
            authored_count: row.authored_count,
            created_by: row.created_by,
            created_at: row.created_at,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewDataset {
    pub name: String,
    pub examples: Vec<NewExample>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DatasetChange {
    /// The current version, as the caller saw it.
    pub expected_version: i64,
    /// Replaces all the examples.
    pub examples: Option<Vec<NewExample>>,
    /// Each replaces any example with its `item_id` or its test case.
    #[serde(default)]
    pub add: Vec<NewExample>,
    /// The `item_id` of each example to leave out.
    #[serde(default)]
    pub remove: Vec<String>,
    /// Moves every example whose test case has been edited to that case's current version and answer key.
    #[serde(default)]
    pub update_cases: bool,
}

/// A version with one page of its examples.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Dataset {
    #[serde(flatten)]
    pub version: DatasetVersion,
    pub examples: Vec<ShownExample>,
    pub next_cursor: Option<u32>,
    pub content_withheld: bool,
    /// This counts how many of all its examples refer to a test case that has a later version.
    pub outdated_count: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = DatasetExample)]
pub struct ShownExample {
    pub item_id: String,
    pub origin: ExampleOrigin,
    pub case_id: Option<CaseId>,
    pub case_version: Option<i64>,
    /// The test case's current version, when that is a later one.
    pub newer_case_version: Option<i64>,
    pub route: String,
    pub has_label: bool,
    pub has_expected: bool,
    pub has_notes: bool,
    /// The start of the question. Absent without `content.read`, like the label.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_label: Option<String>,
}

pub async fn create(app: &App, access: &Access, new: NewDataset) -> Result<DatasetVersion> {
    access.require(Permission::TestsRun)?;
    let mut tx = app.db.write().await?;
    let examples = resolve(&mut tx, access, new.examples).await?;
    let created = create_in(app, &mut tx, access, &new.name, examples).await?;
    tx.commit().await?;
    Ok(created)
}

pub(crate) async fn create_in(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    name: &str,
    examples: Vec<Example>,
) -> Result<DatasetVersion> {
    insert(app, tx, access, (new_id(), text::name("name", name)?, 1), &Examples::new(examples)?).await
}

/// A change that leaves the examples as they are answers with the current version.
pub async fn publish(app: &App, access: &Access, id: DatasetId, change: DatasetChange) -> Result<DatasetVersion> {
    let mut tx = app.db.write().await?;
    let (current, held) = lock_current(app, &mut tx, access, id, change.expected_version).await?;
    let start = match change.examples {
        Some(examples) => Arc::new(Examples::new(resolve(&mut tx, access, examples).await?)?),
        None => held,
    };
    let mut examples = start.all().to_vec();
    if change.update_cases {
        let moved = start.moved_to(&store::cases::versions::edited(&mut tx, access.scope.gateway).await?);
        examples = dataset::edited(examples, resolve(&mut tx, access, moved).await?, &[]);
    }
    let added = resolve(&mut tx, access, start.keeping_edits(change.add)).await?;
    let examples = dataset::edited(examples, added, &change.remove);
    let published = insert_next(app, &mut tx, access, current, examples).await?;
    tx.commit().await?;
    Ok(published)
}

/// Saves an authored example as a test case, and publishes the version in which it refers to that case.
pub async fn save_as_case(
    app: &App,
    access: &Access,
    id: DatasetId,
    expected_version: i64,
    item_id: &str,
) -> Result<DatasetVersion> {
    let mut tx = app.db.write().await?;
    let (current, held) = lock_current(app, &mut tx, access, id, expected_version).await?;
    let mut examples = held.all().to_vec();
    let example = examples.iter_mut().find(|example| example.item_id == item_id && example.case.is_none());
    let example = example.ok_or_else(|| Refusal::not_found("authored example"))?;
    require!(!example.erased, Code::ContentErased);
    let digests =
        [example.source_digest].into_iter().chain(example.notes_digest).chain(example.expected_digest).collect_vec();
    let texts = store::cases::contents::read(&mut tx, ContentGrant::UNSEEN, &digests).await?;
    let draft = CaseDraft {
        route: example.route.clone(),
        expected_label: example.expected_label.clone(),
        expected: texts.shown(example.expected_digest),
        reference_notes: texts.shown(example.notes_digest),
        ..CaseDraft::from_request(ChatRequest::from_bytes(texts.bytes(example.source_digest)?)?)
    };
    // Without the grant the example may be a guess, or hidden from a guess of theirs, so it merges with neither.
    let salt = access.content(cases::salt(access)).unwrap_or(example.salt);
    let added =
        cases::add_in(&mut tx, access.scope.gateway, salt, &[draft.check()?], IfSaved::LeaveAlone, app.now()).await?;
    let saved = added.cases[0];
    example.case = Some((saved.case_id, saved.version));
    let published = insert_next(app, &mut tx, access, current, examples).await?;
    tx.commit().await?;
    Ok(published)
}

/// Reads the current version, unless another is named.
pub async fn get(app: &App, access: &Access, id: DatasetId, version: Option<i64>, paging: Paging) -> Result<Dataset> {
    let mut tx = app.db.read().await?;
    let (version, examples) = load(app, &mut tx, access, id, version).await?;
    let edited = store::cases::versions::edited(&mut tx, access.scope.gateway).await?;
    let newer_version =
        |(case, version): (CaseId, i64)| edited.get(&case).copied().filter(|current| *current > version);
    let outdated_count = examples.moved_to(&edited).len();
    let Page { items, next_cursor } = paging.slice(examples.all()).map(Example::clone).map(|example| ShownExample {
        origin: example.origin(),
        item_id: example.item_id,
        case_id: example.case.unzip().0,
        case_version: example.case.unzip().1,
        newer_case_version: example.case.and_then(newer_version),
        route: example.route,
        has_label: example.expected_label.is_some(),
        has_expected: example.expected_digest.is_some(),
        has_notes: example.notes_digest.is_some(),
        preview: access.content(example.preview),
        expected_label: access.content(example.expected_label).flatten(),
    });
    Ok(Dataset {
        version,
        examples: items,
        next_cursor,
        outdated_count,
        content_withheld: !access.has(Permission::ContentRead),
    })
}

pub async fn rename_or_archive(
    app: &App,
    access: &Access,
    id: DatasetId,
    change: FilingChange,
) -> Result<DatasetVersion> {
    access.require(Permission::TestsRun)?;
    let FilingChange { name, archived } = change.check()?;
    let mut tx = app.db.write().await?;
    find(&mut tx, access, id, None).await?;
    store::cases::datasets::update(&mut tx, id, name, archived).await?;
    let changed = find(&mut tx, access, id, None).await?;
    tx.commit().await?;
    Ok(changed.into())
}

/// Lists the newest first.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<DatasetVersion>> {
    access.require(Permission::MetadataRead)?;
    Ok(store::cases::datasets::list(&mut app.db.read().await?, access.env(), paging).await?.map(DatasetVersion::from))
}

/// Proposes a definition's critical examples. `earlier` is the dataset version and the marks that it has now, if any.
pub async fn critical_items(
    app: &App,
    access: &Access,
    dataset: &DatasetVersion,
    earlier: Option<(i64, &[String])>,
) -> Result<Vec<String>> {
    let mut tx = app.db.read().await?;
    let (_, examples) = load(app, &mut tx, access, dataset.dataset_id, Some(dataset.version)).await?;
    let critical_cases = store::cases::marks::critical_cases(&mut tx, access.scope.gateway).await?;
    let Some((version, marked)) = earlier else {
        return Ok(examples.critical_after(&Examples::default(), &[], &critical_cases));
    };
    let (_, earlier) = load(app, &mut tx, access, dataset.dataset_id, Some(version)).await?;
    Ok(examples.critical_after(&earlier, marked, &critical_cases))
}

async fn find(tx: &mut Tx, access: &Access, id: DatasetId, version: Option<i64>) -> Result<DatasetRow> {
    access.require(Permission::MetadataRead)?;
    let found = store::cases::datasets::find(tx, access.env(), id, version).await?;
    Ok(found.ok_or_else(|| Refusal::not_found("dataset or version"))?)
}

pub(crate) async fn load(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    id: DatasetId,
    version: Option<i64>,
) -> Result<(DatasetVersion, Arc<Examples>)> {
    let found = find(tx, access, id, version).await?;
    let examples = cached_examples(app, tx, (id, found.version, found.digest)).await?;
    Ok((found.into(), examples))
}

/// The cache goes by the digest too, since a transaction that is rolled back frees its version's number.
pub(crate) async fn cached_examples(app: &App, tx: &mut Tx, pin: (DatasetId, i64, Digest)) -> Result<Arc<Examples>> {
    let key = (pin, caches::generation(app, tx).await?);
    let reading =
        async { Ok(Arc::new(store::cases::datasets::examples(tx, ContentGrant::UNSEEN, pin.0, pin.1).await?)) };
    app.examples.get_or_insert_async(&key, reading).await
}

async fn lock_current(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    id: DatasetId,
    seen: i64,
) -> Result<(DatasetVersion, Arc<Examples>)> {
    access.require(Permission::TestsRun)?;
    store::cases::datasets::lock(tx, access.env(), id).await?;
    let (current, examples) = load(app, tx, access, id, None).await?;
    require!(current.version == seen, Code::VersionConflict);
    Ok((current, examples))
}

async fn insert_next(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    current: DatasetVersion,
    examples: Vec<Example>,
) -> Result<DatasetVersion> {
    let examples = Examples::new(examples)?;
    if examples.digest() == current.digest {
        return Ok(current);
    }
    insert(app, tx, access, (current.dataset_id, current.name, current.version + 1), &examples).await
}

async fn insert(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    (dataset_id, name, version): (DatasetId, String, i64),
    examples: &Examples,
) -> Result<DatasetVersion> {
    let published = DatasetRow {
        dataset_id,
        name,
        archived: false,
        version,
        current_version: version,
        digest: examples.digest(),
        example_count: examples.all().len() as i64,
        authored_count: examples.all().iter().filter(|example| example.origin() == ExampleOrigin::Authored).count()
            as i64,
        created_by: access.name.clone(),
        created_at: app.now(),
    };
    store::cases::datasets::insert(tx, access.env(), &published, examples).await?;
    Ok(published.into())
}
