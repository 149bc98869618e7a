//! Exporting cases as a CSV file that imports back to the same cases.

use switchproof_domain::{
    cases::{CaseDraft, filter::CaseFilter, import::Export},
    id::GatewayId,
    providers::chat::ChatRequest,
    team::{access::ContentGrant, audit::AuditAction, membership::Level},
    text::counted,
};

use super::find::may_filter;
use crate::{
    app::{
        Access, App, Result,
        downloads::{DownloadSlot, FileParts},
    },
    store::cases::listing,
};

pub async fn export(app: &App, access: &Access, filter: &CaseFilter) -> Result<FileParts> {
    may_filter(access, filter)?;
    let (grant, gateway) = (access.require_content()?, access.scope.gateway);
    let slot = DownloadSlot::take(app)?;
    let matches = listing::matches(&mut app.db.read().await?, gateway, filter).await?;
    let mut tx = app.db.write().await?;
    let summary = format!("Exported {}", counted(matches.len(), "test case"));
    access.audit_across(app, &mut tx, Level::Gateway, AuditAction::ContentExported, gateway, summary).await?;
    tx.commit().await?;
    let rows = CaseRows { app: app.clone(), grant, gateway, matches, written: 0 };
    Ok(slot.send(Export::header(), rows, CaseRows::next_part))
}

struct CaseRows {
    app: App,
    grant: ContentGrant,
    gateway: GatewayId,
    matches: Vec<listing::Match>,
    written: usize,
}

impl CaseRows {
    async fn next_part(mut self) -> Result<(Vec<u8>, Option<Self>)> {
        let left = &self.matches[self.written..];
        if left.is_empty() {
            return Ok((Vec::new(), None));
        }
        let mut tx = self.app.db.read().await?;
        let count = listing::next_batch_len(&mut tx, self.gateway, left).await?;
        let cases = listing::whole(&mut tx, self.grant, self.gateway, &left[..count]).await?;
        self.written += count;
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
                served: case.served.zip(case.served_answer).map(|(pin, answer)| pin.served(&answer)),
            });
        }
        Ok((export.into_bytes(), Some(self)))
    }
}

fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}
