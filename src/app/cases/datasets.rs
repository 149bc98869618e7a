//! Datasets. Every change publishes the next version, and earlier ones stay as they are.

use std::{collections::HashMap, sync::Arc};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{
        CaseDraft,
        dataset::{self, Example, ExampleOrigin, Examples, NewExample},
    },
    digest::Digest,
    id::{CaseId, DatasetId},
    providers::chat::ChatRequest,
    refusal::{Code, Refusal},
    releases::configuration::ANY_ROUTE,
    require,
    team::{access::ContentGrant, permission::Permission},
    text,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Page, Paging, Result, cases},
    store::{
        self, Tx,
        cases::{contents::Content, datasets::DatasetRow},
    },
    system::new_id,
};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DatasetVersion {
    pub dataset_id: DatasetId,
    pub name: String,
    pub version: i64,
    /// Versions run from 1 up to this one.
    pub current_version: i64,
    pub digest: Digest,
    pub example_count: i64,
    /// How many examples are not test cases yet.
    pub authored_count: i64,
    pub created_by: String,
    pub created_at: Timestamp,
}

impl From<DatasetRow> for DatasetVersion {
    fn from(row: DatasetRow) -> Self {
        Self {
            dataset_id: row.dataset_id,
            name: row.name,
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
    /// By `item_id`.
    #[serde(default)]
    pub remove: Vec<String>,
}

/// A version with one page of its examples.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Dataset {
    #[serde(flatten)]
    pub version: DatasetVersion,
    pub examples: Vec<ShownExample>,
    pub next_cursor: Option<u32>,
    pub content_withheld: bool,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = DatasetExample)]
pub struct ShownExample {
    pub item_id: String,
    pub origin: ExampleOrigin,
    pub case_id: Option<CaseId>,
    pub case_version: Option<i64>,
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
    let examples = match change.examples {
        Some(examples) => resolve(&mut tx, access, examples).await?,
        None => held.all().to_vec(),
    };
    let examples = dataset::edited(examples, resolve(&mut tx, access, change.add).await?, &change.remove);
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
    let saved = cases::add_in(&mut tx, access.scope.gateway, salt, &[draft.check()?], app.now()).await?.cases[0];
    example.case = Some((saved.case_id, saved.version));
    let published = insert_next(app, &mut tx, access, current, examples).await?;
    tx.commit().await?;
    Ok(published)
}

/// The current version, unless another is named.
pub async fn get(app: &App, access: &Access, id: DatasetId, version: Option<i64>, paging: Paging) -> Result<Dataset> {
    let (version, examples) = load(app, &mut app.db.read().await?, access, id, version).await?;
    let Page { items, next_cursor } = paging.slice(examples.all()).map(Example::clone).map(|example| ShownExample {
        origin: example.origin(),
        item_id: example.item_id,
        case_id: example.case.unzip().0,
        case_version: example.case.unzip().1,
        route: example.route,
        has_label: example.expected_label.is_some(),
        has_expected: example.expected_digest.is_some(),
        has_notes: example.notes_digest.is_some(),
        preview: access.content(example.preview),
        expected_label: access.content(example.expected_label).flatten(),
    });
    Ok(Dataset { version, examples: items, next_cursor, content_withheld: !access.has(Permission::ContentRead) })
}

/// Newest first.
pub async fn list(app: &App, access: &Access, paging: Paging) -> Result<Page<DatasetVersion>> {
    access.require(Permission::MetadataRead)?;
    Ok(store::cases::datasets::list(&mut app.db.read().await?, access.env(), paging).await?.map(DatasetVersion::from))
}

/// The critical examples to propose for a definition: those of `earlier` that remain, or else those whose cases are.
pub async fn critical_items(
    app: &App,
    access: &Access,
    dataset: &DatasetVersion,
    earlier: Option<&[String]>,
) -> Result<Vec<String>> {
    let mut tx = app.db.read().await?;
    let (_, examples) = load(app, &mut tx, access, dataset.dataset_id, Some(dataset.version)).await?;
    if let Some(earlier) = earlier {
        return Ok(earlier.iter().filter(|item| examples.find(item).is_some()).cloned().collect());
    }
    let critical = store::cases::marks::critical_cases(&mut tx, access.scope.gateway).await?;
    let is_critical = |example: &&Example| example.case.is_some_and(|(case, _)| critical.contains(&case));
    Ok(examples.all().iter().filter(is_critical).map(|example| example.item_id.clone()).collect())
}

pub(crate) async fn load(
    app: &App,
    tx: &mut Tx,
    access: &Access,
    id: DatasetId,
    version: Option<i64>,
) -> Result<(DatasetVersion, Arc<Examples>)> {
    access.require(Permission::MetadataRead)?;
    let found = store::cases::datasets::find(tx, access.env(), id, version).await?;
    let found = found.ok_or_else(|| Refusal::not_found("dataset or version"))?;
    let examples = cached_examples(app, tx, (id, found.version, found.digest)).await?;
    Ok((found.into(), examples))
}

/// Kept under its digest too, since a transaction that is rolled back frees its version's number.
pub(crate) async fn cached_examples(app: &App, tx: &mut Tx, pin: (DatasetId, i64, Digest)) -> Result<Arc<Examples>> {
    let reading =
        async { Ok(Arc::new(store::cases::datasets::examples(tx, ContentGrant::UNSEEN, pin.0, pin.1).await?)) };
    app.examples.get_or_insert_async(&pin, reading).await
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

/// Looks up what saved examples refer to, and stores what authored ones hold.
pub(crate) async fn resolve(tx: &mut Tx, access: &Access, given: Vec<NewExample>) -> Result<Vec<Example>> {
    Examples::check_count(given.len())?;
    let (case_ids, notes_ids): (Vec<_>, Vec<_>) = (given.iter())
        .filter_map(|example| match example {
            NewExample::SavedCase { case_id, reference_notes_id, .. } => Some((*case_id, *reference_notes_id)),
            NewExample::Authored { .. } => None,
        })
        .unzip();
    let cases = store::cases::versions::all(tx, access.scope.gateway, &case_ids).await?;
    let cases: HashMap<_, _> = cases.iter().map(|case| ((case.case_id, case.version), case)).collect();
    let notes =
        store::cases::content_objects::digests_by_id(tx, access.env(), &notes_ids.into_iter().flatten().collect_vec())
            .await?;

    let (mut examples, mut contents) = (Vec::new(), Vec::new());
    for example in given {
        examples.push(match example {
            NewExample::SavedCase { item_id, case_id, case_version, expected_label, reference_notes_id: notes_id } => {
                let unknown = || Refusal::not_found(&format!("test case as {case_id} version {case_version}"));
                let case = cases.get(&(case_id, case_version)).ok_or_else(unknown)?;
                let content = case.content(ContentGrant::UNSEEN);
                let given_notes = notes_id.map(|id| notes.get(&id).ok_or_else(|| Refusal::not_found("content object")));
                Example {
                    item_id,
                    case: Some((case_id, case_version)),
                    route: case.route.clone(),
                    source_digest: content.source_digest,
                    preview: content.preview.clone(),
                    salt: access.salt(case_id, expected_label.is_some() || notes_id.is_some()),
                    expected_label: expected_label.or_else(|| content.expected_label.clone()),
                    notes_digest: given_notes.transpose()?.copied().or(content.notes_digest),
                    notes_id,
                    expected_digest: content.expected_digest,
                }
            }
            NewExample::Authored { item_id, route, request, expected_label, expected, reference_notes } => {
                let route = route.unwrap_or_else(|| ANY_ROUTE.to_owned());
                let case =
                    CaseDraft { route, expected, reference_notes, ..CaseDraft::from_request(request) }.check()?;
                let mut keep = |bytes: Vec<u8>| {
                    let content = Content::new(bytes);
                    let digest = content.digest;
                    contents.push(content);
                    digest
                };
                Example {
                    salt: access.salt(&item_id, true),
                    item_id,
                    case: None,
                    route: case.route,
                    source_digest: keep(case.source),
                    preview: case.listing.preview,
                    expected_label,
                    expected_digest: case.expected.map(|expected| keep(expected.into())),
                    notes_digest: case.reference_notes.map(|notes| keep(notes.into())),
                    notes_id: None,
                }
            }
        });
    }
    store::cases::contents::put(tx, &contents.iter().collect_vec()).await?;
    Ok(examples)
}
