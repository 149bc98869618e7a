//! Exporting cases as a CSV file that imports back to the same cases.

use std::collections::HashMap;

use futures_util::{Stream, StreamExt, stream};
use itertools::Itertools;
use switchproof_domain::{
    access::ContentGrant, audit::AuditAction, case::CaseDraft, chat::ChatRequest, id::GatewayId, import::Export,
    text::counted,
};

use super::{CaseFilter, find::may_filter};
use crate::{
    app::{Access, App, Result},
    store::{cases, contents},
};

/// An export is sent in parts of this many cases, so its size does not decide the server's memory.
const CASES_PER_PART: usize = 128;

pub async fn export(
    app: &App,
    access: &Access,
    filter: &CaseFilter,
) -> Result<impl Stream<Item = Result<Vec<u8>>> + Send + use<>> {
    may_filter(access, filter)?;
    let (grant, gateway) = (access.require_content()?, access.scope.gateway);
    let matches = cases::matches(&mut app.db.read().await?, gateway, filter).await?;
    let mut tx = app.db.write().await?;
    let summary = format!("Exported {}", counted(matches.len(), "test case"));
    access.audit(app, &mut tx, AuditAction::ContentExported, gateway, summary).await?;
    tx.commit().await?;
    let app = app.clone();
    let parts =
        stream::iter(matches).chunks(CASES_PER_PART).then(move |matches| part(app.clone(), grant, gateway, matches));
    Ok(stream::iter([Ok(Export::header())]).chain(parts))
}

async fn part(app: App, grant: ContentGrant, gateway: GatewayId, matches: Vec<cases::Match>) -> Result<Vec<u8>> {
    let mut tx = app.db.read().await?;
    let ids = matches.iter().map(|case| case.case_id).collect_vec();
    let versions = cases::versions(&mut tx, gateway, &ids).await?;
    let versions: HashMap<_, _> = versions.iter().map(|case| ((case.case_id, case.version), case)).collect();
    let saved = matches.iter().map(|case| versions[&(case.case_id, case.version)]).collect_vec();
    let digests = saved.iter().flat_map(|case| [Some(case.source_digest), case.notes_digest]).flatten().collect_vec();
    let texts = contents::read(&mut tx, grant, &digests).await?;
    let mut tags = cases::tags(&mut tx, &ids).await?;
    let mut export = Export::default();
    for (matched, case) in matches.iter().zip(saved) {
        export.add(&CaseDraft {
            route: case.route.clone(),
            request: ChatRequest::from_bytes(texts.bytes(case.source_digest)?)?,
            expected_label: case.expected_label.clone(),
            reference_notes: texts.shown(case.notes_digest),
            critical: matched.critical,
            tags: tags.remove(&case.case_id).unwrap_or_default(),
        });
    }
    Ok(export.into_bytes())
}
