//! An environment's names, protection and sample limit.

use serde::Deserialize;
use switchproof_domain::team::membership::Level;
use utoipa::ToSchema;

use crate::{
    api::framework::{
        input::Json,
        operation::{Operation, get, patch, put},
    },
    app::{
        Access, App, Result,
        team::scopes::{self, EnvironmentSettings},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/settings", "settings.get", "settings").about("Read the environment's settings.").to(read),
        patch("/settings/names", "settings.names.update", "settings")
            .about("Rename the environment or a scope above it. What is left out stays as it is.")
            .to(rename),
        put("/settings/protection", "settings.protection.set", "settings")
            .about("Protect the environment, or lift its protection. It needs `members.manage`.")
            .to(set_protection),
        put("/settings/sample-limit", "settings.sample_limit.set", "settings")
            .about("Set the most cases that a sample may hold, throughout the workspace.")
            .to(set_sample_limit),
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ScopeNames {
    workspace: Option<String>,
    application: Option<String>,
    gateway: Option<String>,
    environment: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ProtectionSetting {
    protected: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SampleLimitSetting {
    sample_limit: i64,
}

async fn read(app: App, access: Access) -> Result<EnvironmentSettings> {
    scopes::settings(&app, &access).await
}

async fn rename(app: App, access: Access, Json(new): Json<ScopeNames>) -> Result<EnvironmentSettings> {
    let given = [
        (Level::Workspace, new.workspace.as_deref()),
        (Level::Application, new.application.as_deref()),
        (Level::Gateway, new.gateway.as_deref()),
        (Level::Environment, new.environment.as_deref()),
    ];
    let names: Vec<_> = given.into_iter().filter_map(|(level, name)| Some((level, name?))).collect();
    scopes::rename(&app, &access, &names).await?;
    scopes::settings(&app, &access).await
}

async fn set_protection(app: App, access: Access, Json(new): Json<ProtectionSetting>) -> Result<EnvironmentSettings> {
    scopes::set_protected(&app, &access, new.protected).await?;
    scopes::settings(&app, &access).await
}

async fn set_sample_limit(
    app: App,
    access: Access,
    Json(new): Json<SampleLimitSetting>,
) -> Result<EnvironmentSettings> {
    scopes::set_sample_limit(&app, &access, new.sample_limit).await?;
    scopes::settings(&app, &access).await
}
