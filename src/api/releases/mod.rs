//! Releases, and the head that says which one is live.

pub mod drafts;
pub mod rollouts;

use serde::Deserialize;
use switchproof_domain::{
    id::{DecisionId, ReleaseId},
    refusal::Code,
};
use utoipa::IntoParams;

use super::framework::{
    input::{Json, Path, Query},
    operation::{Operation, get, post},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    releases::{
        self, NewRelease, Release,
        deployments::{self, Deploy, Deployment, Head, Rollback},
    },
};

const DEPLOY_REFUSALS: &[Code] = &[
    Code::HeadRevisionChanged,
    Code::ComparisonEvidenceStale,
    Code::DecisionEvidenceChanged,
    Code::ComparisonEvidenceIncomplete,
    Code::ConnectionNotGranted,
    Code::ConnectionInUse,
    Code::ReleaseEvidenceRequired,
    Code::ProviderTestRequired,
];

pub fn operations() -> Vec<Operation> {
    vec![
        post("/releases", "releases.create", "release")
            .created()
            .about(
                "Create a release from a draft revision. It changes no traffic. \
                 If the answer is lost, list the releases before you create another.",
            )
            .refuses(&[
                Code::ComparisonNotFound,
                Code::BaselineReleaseChanged,
                Code::DecisionSuperseded,
                Code::ComparisonOutcomeDoesNotSupportChange,
                Code::DecisionEvidenceChanged,
                Code::ComparisonEvidenceIncomplete,
                Code::ComparisonEvidenceStale,
            ])
            .to(create),
        get("/releases", "releases.list", "release-list").about("List releases. The newest comes first.").to(list),
        get("/releases/{rel}", "releases.get", "release").about("Read a release.").to(read),
        get("/releases/head", "releases.head", "release-head")
            .about("Read which release is live. It also gives the revision that a deploy or rollback must expect.")
            .to(head),
        post("/releases/deploy", "releases.deploy", "release-head")
            .about("Deploy a release. Traffic has moved once the answer's state is `applied`.")
            .refuses(DEPLOY_REFUSALS)
            .to(deploy),
        post("/releases/rollback", "releases.rollback", "release-head")
            .about("Roll back to a release that has been live before. No evidence check holds it up.")
            .refuses(&[Code::HeadRevisionChanged, Code::ReleaseNeverApplied])
            .to(rollback),
        get("/releases/history", "releases.history", "deployment-list")
            .about("List deploys and rollbacks. The newest comes first.")
            .to(history),
    ]
}

#[derive(Deserialize, IntoParams)]
struct ReleaseFilter {
    /// Lists only the newest release that cites this decision.
    decision_id: Option<DecisionId>,
}

async fn create(app: App, access: Access, Json(new): Json<NewRelease>) -> Result<Release> {
    releases::create(&app, &access, new).await
}

async fn list(
    app: App,
    access: Access,
    Query(filter): Query<ReleaseFilter>,
    Query(paging): Query<Paging>,
) -> Result<Page<Release>> {
    match filter.decision_id {
        Some(decision) => Ok(paging.slice(releases::citing(&app, &access, decision).await?)),
        None => releases::list(&app, &access, paging).await,
    }
}

async fn read(app: App, access: Access, Path((id,)): Path<(ReleaseId,)>) -> Result<Release> {
    releases::get(&app, &access, id).await
}

async fn head(app: App, access: Access) -> Result<Head> {
    deployments::head(&app, &access).await
}

async fn deploy(app: App, access: Access, Json(deploy): Json<Deploy>) -> Result<Head> {
    deployments::deploy(&app, &access, deploy).await
}

async fn rollback(app: App, access: Access, Json(rollback): Json<Rollback>) -> Result<Head> {
    deployments::rollback(&app, &access, rollback).await
}

async fn history(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<Deployment>> {
    deployments::list(&app, &access, paging).await
}
