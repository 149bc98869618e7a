//! Downloading a run's exports.

use axum::{Router, body::Body, routing::get};
use switchproof_domain::id::{ComparisonId, EnvironmentId, RunId};

use crate::{
    app::{App, runs::RunRef},
    portal::{Path, Reply, Visit, download},
    view::exports::ExportFile,
};

pub fn routes() -> Router<App> {
    Router::new().route("/e/{env}/comparisons/{comparison}/runs/{run}/export/{file}", get(export))
}

async fn export(
    Visit { app, access, .. }: Visit,
    Path((_, comparison, run, file)): Path<(EnvironmentId, ComparisonId, RunId, ExportFile)>,
) -> Reply {
    let run = RunRef { comparison, run };
    download(&file.name(run), file.content_type(), Body::from_stream(file.parts(&app, &access, run).await?))
}
