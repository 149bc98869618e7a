//! Exporting cases as a CSV file that imports back to the same cases.

use anyhow::Context;
use futures_util::{Stream, StreamExt, stream};
use switchproof_domain::{
    cases::{CaseDraft, filter::CaseFilter, import::Export},
    id::GatewayId,
    providers::chat::ChatRequest,
    team::{access::ContentGrant, audit::AuditAction, membership::Level},
    text::counted,
};

use super::find::may_filter;
use crate::{
    app::{Access, App, Result},
    store::cases::listing,
};

/// An export is sent in parts of this many cases, so its size does not decide the server's memory.
const CASES_PER_PART: usize = 128;
/// The database reads the next parts while one is written.
const PARTS_AT_ONCE: usize = 3;

pub async fn export(
    app: &App,
    access: &Access,
    filter: &CaseFilter,
) -> Result<impl Stream<Item = Result<Vec<u8>>> + Send + use<>> {
    may_filter(access, filter)?;
    let (grant, gateway) = (access.require_content()?, access.scope.gateway);
    let matches = listing::matches(&mut app.db.read().await?, gateway, filter).await?;
    let mut tx = app.db.write().await?;
    let summary = format!("Exported {}", counted(matches.len(), "test case"));
    access.audit_across(app, &mut tx, Level::Gateway, AuditAction::ContentExported, gateway, summary).await?;
    tx.commit().await?;
    let app = app.clone();
    let parts = stream::iter(matches).chunks(CASES_PER_PART);
    let parts = parts.map(move |matches| part(app.clone(), grant, gateway, matches)).buffered(PARTS_AT_ONCE);
    Ok(stream::iter([Ok(Export::header())]).chain(parts))
}

/// This runs on a task of its own, so that a download which stalls holds no transaction open.
async fn part(app: App, grant: ContentGrant, gateway: GatewayId, matches: Vec<listing::Match>) -> Result<Vec<u8>> {
    let writing = tokio::spawn(async move {
        let cases = listing::whole(&mut app.db.read().await?, grant, gateway, &matches).await?;
        let mut export = Export::default();
        for case in cases {
            export.add(&CaseDraft {
                tags: case.tags()?,
                route: case.route,
                request: ChatRequest::from_bytes(&case.source)?,
                expected_label: case.expected_label,
                expected: case.expected.map(into_text),
                reference_notes: case.notes.map(into_text),
                critical: case.critical,
            });
        }
        Ok(export.into_bytes())
    });
    writing.await.context("an export's task failed")?
}

fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
