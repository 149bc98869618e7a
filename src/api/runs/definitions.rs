//! Comparison definitions, and the runs that they start.

use serde::Deserialize;
use switchproof_domain::{cases::filing::FilingChange, id::DefinitionId, refusal::Code};
use utoipa::ToSchema;

use crate::{
    api::framework::{
        input::{Json, Path, Query, SignedIn},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Page, Paging, Result,
        runs::{
            Run,
            definitions::{
                self, Definition, DefinitionDetail, DefinitionPreflight, DefinitionStart, NewDefinition,
                NewDefinitionVersion,
            },
        },
    },
};

const SAVING: &[Code] = &[
    Code::ComparisonDefinitionIneligible,
    Code::IdempotencyKeyRequired,
    Code::IdempotencyPayloadMismatch,
    Code::VersionConflict,
    Code::BaselineReleaseChanged,
    Code::ComparisonKindMismatch,
    Code::ScorerNotCurrent,
    Code::AcceptanceRuleRequired,
    Code::SampleSetEmpty,
    Code::SampleSetTooLarge,
];

const PLANNING: &[Code] = &[
    Code::ContentGrantRequired,
    Code::ConnectionNotGranted,
    Code::BaselineReleaseChanged,
    Code::SpendCeilingAboveRemaining,
    Code::SpendCeilingTooLow,
];

const STARTING: &[Code] = &[
    Code::ContentGrantRequired,
    Code::SpendCeilingAboveRemaining,
    Code::ComparisonDefinitionPlanStale,
    Code::IdempotencyKeyRequired,
    Code::IdempotencyPayloadMismatch,
];

pub fn operations() -> Vec<Operation> {
    const KIND: &str = "comparison-definition";
    vec![
        post("/comparison-definitions", "comparison_definitions.create", KIND)
            .created()
            .about("Save a definition. It publishes a dataset version as the sample of a new comparison, and is free.")
            .refuses(SAVING)
            .to(create),
        get("/comparison-definitions", "comparison_definitions.list", "comparison-definition-list")
            .about("List definitions, each at its current version.")
            .to(list),
        get("/comparison-definitions/{cdef}", "comparison_definitions.get", KIND)
            .about("Read a definition's current version.")
            .to(read),
        post("/comparison-definitions/{cdef}/change", "comparison_definitions.change", KIND)
            .about("Rename a definition, archive it, or put it back. Its versions and runs stay as they are.")
            .to(rename_or_archive),
        post("/comparison-definitions/{cdef}/versions", "comparison_definitions.versions.create", KIND)
            .created()
            .about("Publish a definition's next version.")
            .refuses(SAVING)
            .to(create_version),
        get("/comparison-definitions/{cdef}/versions/{ver}", "comparison_definitions.versions.get", KIND)
            .about("Read one version of a definition.")
            .to(read_version),
        post(
            "/comparison-definitions/{cdef}/runs/preflight",
            "comparison_definitions.runs.preflight",
            "comparison-definition-plan",
        )
        .about("Plan a definition's run. It writes nothing and calls nobody, and needs a signed-in session.")
        .refuses(PLANNING)
        .to(preflight),
        post("/comparison-definitions/{cdef}/runs", "comparison_definitions.runs.start", "comparison-run")
            .created()
            .about("Start the plan that was approved. It spends money, and needs a signed-in session.")
            .refuses(STARTING)
            .to(start),
        get("/comparison-definitions/{cdef}/runs", "comparison_definitions.runs.list", "comparison-run-list")
            .about("List the runs that a definition started, newest first.")
            .to(runs),
    ]
}

type Id = Path<(DefinitionId,)>;

async fn create(app: App, access: Access, Json(new): Json<NewDefinition>) -> Result<DefinitionDetail> {
    definitions::create(&app, &access, new).await
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<Definition>> {
    definitions::list(&app, &access, paging).await
}

async fn read(app: App, access: Access, Path((id,)): Id, Query(paging): Query<Paging>) -> Result<DefinitionDetail> {
    definitions::get(&app, &access, id, None, paging).await
}

async fn rename_or_archive(
    app: App,
    access: Access,
    Path((id,)): Path<(DefinitionId,)>,
    Json(change): Json<FilingChange>,
) -> Result<DefinitionDetail> {
    definitions::rename_or_archive(&app, &access, id, change).await
}

async fn create_version(
    app: App,
    access: Access,
    Path((id,)): Id,
    Json(new): Json<NewDefinitionVersion>,
) -> Result<DefinitionDetail> {
    definitions::create_version(&app, &access, id, new).await
}

async fn read_version(
    app: App,
    access: Access,
    Path((id, version)): Path<(DefinitionId, i64)>,
    Query(paging): Query<Paging>,
) -> Result<DefinitionDetail> {
    definitions::get(&app, &access, id, Some(version), paging).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct DefinitionPlanRequest {
    /// The version to use. Left out, it is the current one.
    definition_version: Option<i64>,
}

async fn preflight(
    app: App,
    access: Access,
    Path((id,)): Id,
    _: SignedIn,
    Json(asked): Json<DefinitionPlanRequest>,
) -> Result<DefinitionPreflight> {
    let planned = definitions::preflight(&app, &access, id, asked.definition_version).await?;
    Ok(DefinitionPreflight { preflight: planned.preflight.ready()?, ..planned })
}

async fn start(
    app: App,
    access: Access,
    Path((id,)): Id,
    _: SignedIn,
    Json(approval): Json<DefinitionStart>,
) -> Result<Run> {
    definitions::start(&app, &access, id, approval).await
}

async fn runs(app: App, access: Access, Path((id,)): Id, Query(paging): Query<Paging>) -> Result<Page<Run>> {
    definitions::runs(&app, &access, id, paging).await
}
