//! A run's exports.

use axum::body::Body;
use switchproof_domain::{
    id::{ComparisonId, RunId},
    refusal::Code,
};

use crate::{
    api::framework::{
        input::Path,
        operation::{Operation, get},
        reply::Download,
    },
    app::{Access, App, Result, runs::RunRef},
    view::exports::ExportFile,
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/comparisons/{cmp}/runs/{crun}/export/{file}", "comparisons.exports.get", "comparison-export")
            .about(
                "Export an ended run. The file is cells.csv, report.html or bundle.json. \
                 It leaves out what the caller may not see, and is audited if it holds content.",
            )
            .refuses(&[Code::ComparisonRunNotTerminal])
            .to(export),
    ]
}

async fn export(
    app: App,
    access: Access,
    Path((comparison, run, file)): Path<(ComparisonId, RunId, ExportFile)>,
) -> Result<Download> {
    let run = RunRef { comparison, run };
    let body = Body::from_stream(file.parts(&app, &access, run).await?);
    Ok(Download { file_name: file.name(run), content_type: file.content_type(), body })
}
