//! Comparisons and their samples.

use serde::Deserialize;
use switchproof_domain::{id::ComparisonId, refusal::Code};
use utoipa::ToSchema;

use crate::{
    api::framework::{
        input::{Json, Path, Query},
        operation::{Operation, get, post},
    },
    app::{
        Access, App, Page, Paging, Result,
        runs::{
            comparisons::{self, Comparison, ListedComparison, NewComparison},
            samples::{self, ChosenCase, SampleSet, SampleVersion},
        },
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        post("/comparisons", "comparisons.create", "comparison")
            .created()
            .about("Create a comparison. Its kind is fixed from here on. This calls no provider.")
            .to(create),
        get("/comparisons", "comparisons.list", "comparison-list")
            .about("List comparisons. The newest comes first, each with its newest run.")
            .to(list),
        get("/comparisons/{cmp}", "comparisons.get", "comparison").about("Read a comparison.").to(read),
        post("/comparisons/{cmp}/samples", "comparisons.samples.publish", "comparison-sample-set")
            .created()
            .about("Publish a sample. The same selection, in any order, answers with the version that holds it.")
            .refuses(&[
                Code::ContentErased,
                Code::SampleSetEmpty,
                Code::SampleSetTooLarge,
                Code::SampleCaseNotFound,
                Code::SampleCaseVersionMismatch,
                Code::ComparisonKindMismatch,
                Code::ExpectedLabelRequired,
                Code::ReferenceNotesRequired,
            ])
            .to(publish),
        get("/comparisons/{cmp}/samples", "comparisons.samples.list", "comparison-sample-set-list")
            .about("List a comparison's sample versions. The newest comes first.")
            .to(list_samples),
        get("/comparisons/{cmp}/samples/{ver}", "comparisons.samples.get", "comparison-sample-set")
            .about("Read a sample version. Its cases come a page at a time.")
            .to(read_sample),
    ]
}

pub type InComparison = Path<(ComparisonId,)>;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewSample {
    cases: Vec<ChosenCase>,
    /// Raises the workspace's sample limit if these cases need it. That takes `config.write`.
    #[serde(default)]
    raise_sample_limit: bool,
}

async fn create(app: App, access: Access, Json(new): Json<NewComparison>) -> Result<Comparison> {
    comparisons::create(&app, &access, new).await
}

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<ListedComparison>> {
    comparisons::list(&app, &access, paging).await
}

async fn read(app: App, access: Access, Path((id,)): InComparison) -> Result<Comparison> {
    comparisons::get(&app, &access, id).await
}

async fn publish(
    app: App,
    access: Access,
    Path((id,)): InComparison,
    Json(new): Json<NewSample>,
) -> Result<SampleVersion> {
    comparisons::get(&app, &access, id).await?;
    let access = samples::with_room_for(&app, &access, new.cases.len() as i64, new.raise_sample_limit).await?;
    samples::publish(&app, &access, id, &new.cases).await
}

async fn list_samples(
    app: App,
    access: Access,
    Path((id,)): InComparison,
    Query(paging): Query<Paging>,
) -> Result<Page<SampleVersion>> {
    samples::list(&app, &access, id, paging).await
}

async fn read_sample(
    app: App,
    access: Access,
    Path((id, version)): Path<(ComparisonId, i64)>,
    Query(paging): Query<Paging>,
) -> Result<SampleSet> {
    samples::get(&app, &access, id, version, paging).await
}
