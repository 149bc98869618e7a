//! Test cases, and importing and exporting them.

pub mod content_objects;
pub mod datasets;

use axum::body::Body;
use serde::Deserialize;
use switchproof_domain::{
    cases::{CaseDraft, import::Mapping, sampling::Draw},
    id::CaseId,
    refusal::Code,
    text::spreadsheet,
};
use utoipa::{IntoParams, ToSchema};

use super::framework::{
    input::{Json, Path, Query, StreamedUpload},
    operation::{Operation, get, post},
    reply::Download,
};
use crate::app::{
    Access, App, Page, Paging, Result,
    cases::{
        self, Added, CaseChange, CaseDetail, CaseFilter, CaseRevision, CaseSummary, CasesChanged, Drawn,
        imports::{self, Imported},
        served_models::{self, AddedRoute, ServedModels, ServedRoute},
        uploads,
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        post("/test-cases", "test_cases.create", "test-cases-added")
            .created()
            .about(
                "Add test cases. All are saved or none, and one that the gateway already holds is returned as it is.",
            )
            .to(create),
        get("/test-cases", "test_cases.list", "test-case-list")
            .about("List test cases. The newest file or case comes first.")
            .refuses(&[Code::ContentGrantRequired])
            .to(list),
        post("/test-cases/import", "test_cases.import", "test-cases-imported")
            .created()
            .about(
                "Import a file of test cases, or draw them from a log. The body is a CSV, TSV, xlsx, JSON, \
                 JSON Lines or YAML file, and may be gzipped.",
            )
            .refuses(&[Code::ImportRefused])
            .to(import),
        get("/test-cases/export", "test_cases.export", "test-case-export")
            .about("Export test cases as CSV. The file imports back to the same cases, and the export is audited.")
            .refuses(&[Code::ContentGrantRequired])
            .to(export),
        post("/test-cases/draw", "test_cases.draw", "test-case-draw")
            .about("Draw a sample of test cases. It saves nothing, and the same seed gives the same cases.")
            .refuses(&[Code::ContentGrantRequired])
            .to(draw),
        post("/test-cases/change", "test_cases.change", "test-cases-changed")
            .about("Mark, tag or archive many test cases at once.")
            .refuses(&[Code::ContentGrantRequired])
            .to(change),
        get("/test-cases/served-models", "test_cases.served_models.list", "served-model-list")
            .about("List the models that served the test cases' answers, and whether the live release serves each.")
            .refuses(&[Code::ContentGrantRequired])
            .to(list_served_models),
        post("/test-cases/served-models", "test_cases.served_models.add_route", "served-model-route")
            .created()
            .about("Add a live route that serves a log's model as it is. It is refused if it would move any traffic.")
            .refuses(&[Code::ConnectionNotGranted])
            .to(add_served_route),
        get("/test-cases/{case}", "test_cases.get", "test-case").about("Read a test case's current version.").to(read),
        post("/test-cases/{case}/versions", "test_cases.versions.create", "test-case")
            .created()
            .about("Edit a test case. Changed content makes a new version; earlier ones stay as they are.")
            .refuses(&[Code::ContentGrantRequired, Code::VersionConflict])
            .to(revise),
        get("/test-cases/{case}/versions/{version}", "test_cases.versions.get", "test-case")
            .about("Read one version of a test case.")
            .to(read_version),
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewCases {
    cases: Vec<CaseDraft>,
}

async fn create(app: App, access: Access, Json(new): Json<NewCases>) -> Result<Added> {
    cases::add(&app, &access, new.cases).await
}

async fn list(
    app: App,
    access: Access,
    Query(filter): Query<CaseFilter>,
    Query(paging): Query<Paging>,
) -> Result<Page<CaseSummary>> {
    cases::list(&app, &access, &filter, paging).await
}

#[derive(Deserialize, IntoParams)]
struct FileName {
    /// The file's name. Its extension tells the format, which only YAML needs.
    file_name: Option<String>,
}

async fn import(
    app: App,
    access: Access,
    Query(FileName { file_name }): Query<FileName>,
    Query(mapping): Query<Mapping>,
    StreamedUpload(file): StreamedUpload,
) -> Result<Imported> {
    let (source, _room) = uploads::receive(&app, &access, file, &mapping).await?;
    imports::import(&app, &access, &file_name.unwrap_or_default(), source, &mapping).await
}

async fn export(app: App, access: Access, Query(filter): Query<CaseFilter>) -> Result<Download> {
    let body = Body::from_stream(cases::export(&app, &access, &filter).await?);
    Ok(Download { file_name: "test-cases.csv".to_owned(), content_type: spreadsheet::CONTENT_TYPE, body })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CaseDraw {
    #[serde(default)]
    filter: CaseFilter,
    draw: Draw,
}

async fn draw(app: App, access: Access, Json(asked): Json<CaseDraw>) -> Result<Drawn> {
    cases::draw(&app, &access, &asked.filter, asked.draw).await
}

async fn change(app: App, access: Access, Json(change): Json<CaseChange>) -> Result<CasesChanged> {
    cases::change(&app, &access, change).await
}

async fn list_served_models(app: App, access: Access) -> Result<ServedModels> {
    served_models::list(&app, &access).await
}

async fn add_served_route(app: App, access: Access, Json(new): Json<ServedRoute>) -> Result<AddedRoute> {
    served_models::add_route(&app, &access, new).await
}

async fn read(app: App, access: Access, Path((id,)): Path<(CaseId,)>) -> Result<CaseDetail> {
    cases::get(&app, &access, id, None).await
}

async fn read_version(app: App, access: Access, Path((id, version)): Path<(CaseId, i64)>) -> Result<CaseDetail> {
    cases::get(&app, &access, id, Some(version)).await
}

async fn revise(
    app: App,
    access: Access,
    Path((id,)): Path<(CaseId,)>,
    Json(revision): Json<CaseRevision>,
) -> Result<CaseDetail> {
    cases::revise(&app, &access, id, revision).await
}
