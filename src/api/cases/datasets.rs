//! Datasets.

use serde::Deserialize;
use switchproof_domain::{cases::filing::FilingChange, id::DatasetId, refusal::Code};
use utoipa::ToSchema;

use crate::{
    api::framework::{
        input::{Json, Path, Query},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Page, Paging, Result,
        cases::datasets::{self, Dataset, DatasetChange, DatasetVersion, NewDataset},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        post("/datasets", "datasets.create", "dataset-version")
            .created()
            .about("Create a dataset. Its examples become version 1.")
            .to(create),
        get("/datasets", "datasets.list", "dataset-list").about("List datasets, each at its current version.").to(list),
        get("/datasets/{ds}", "datasets.get", "dataset").about("Read a dataset's current version.").to(read),
        post("/datasets/{ds}/change", "datasets.change", "dataset-version")
            .about("Rename a dataset, archive it, or put it back. Its versions stay as they are.")
            .to(rename_or_archive),
        post("/datasets/{ds}/versions", "datasets.versions.create", "dataset-version")
            .created()
            .about("Publish a dataset's next version. A change that changes nothing answers with the current one.")
            .refuses(&[Code::VersionConflict])
            .to(publish),
        get("/datasets/{ds}/versions/{ver}", "datasets.versions.get", "dataset")
            .about("Read one version of a dataset.")
            .to(read_version),
        post("/datasets/{ds}/save-as-case", "datasets.save_as_case", "dataset-version")
            .created()
            .about("Save an authored example as a test case. In the next version it is a saved_case example.")
            .refuses(&[Code::VersionConflict])
            .to(save_as_case),
    ]
}

async fn create(app: App, access: Access, Json(new): Json<NewDataset>) -> Result<DatasetVersion> {
    datasets::create(&app, &access, new).await
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<DatasetVersion>> {
    datasets::list(&app, &access, paging).await
}

async fn read(
    app: App,
    access: Access,
    Path((id,)): Path<(DatasetId,)>,
    Query(paging): Query<Paging>,
) -> Result<Dataset> {
    datasets::get(&app, &access, id, None, paging).await
}

async fn read_version(
    app: App,
    access: Access,
    Path((id, version)): Path<(DatasetId, i64)>,
    Query(paging): Query<Paging>,
) -> Result<Dataset> {
    datasets::get(&app, &access, id, Some(version), paging).await
}

async fn rename_or_archive(
    app: App,
    access: Access,
    Path((id,)): Path<(DatasetId,)>,
    Json(change): Json<FilingChange>,
) -> Result<DatasetVersion> {
    datasets::rename_or_archive(&app, &access, id, change).await
}

async fn publish(
    app: App,
    access: Access,
    Path((id,)): Path<(DatasetId,)>,
    Json(change): Json<DatasetChange>,
) -> Result<DatasetVersion> {
    datasets::publish(&app, &access, id, change).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ExampleToSave {
    expected_version: i64,
    item_id: String,
}

async fn save_as_case(
    app: App,
    access: Access,
    Path((id,)): Path<(DatasetId,)>,
    Json(example): Json<ExampleToSave>,
) -> Result<DatasetVersion> {
    datasets::save_as_case(&app, &access, id, example.expected_version, &example.item_id).await
}
