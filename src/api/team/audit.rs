//! The audit log.

use serde::{Deserialize, Serialize};
use switchproof_domain::{id::AuditId, team::audit::AuditAction, text::spreadsheet, timestamp::Timestamp};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::framework::{
        input::Query,
        operation::{Operation, get},
        reply::Download,
    },
    app::{
        Access, App, Page, Paging, Result,
        team::audit::{self, Event, Filter},
    },
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/audit-events", "audit.list", "audit-event-list")
            .about("List the audit log's events. The newest comes first, so give `before` to page through a busy log.")
            .to(list),
        get("/audit-events/export", "audit.export", "audit-export")
            .about("Export the events that match as CSV, up to 100,000. The export is itself logged.")
            .to(export),
    ]
}

#[derive(Deserialize, IntoParams)]
struct AuditFilter {
    action: Option<AuditAction>,
    /// Text in the actor's name, the summary or the subject's id.
    search: Option<String>,
    /// Only events from this time on.
    from: Option<Timestamp>,
    /// Only events before this time.
    before: Option<Timestamp>,
}

impl From<AuditFilter> for Filter {
    fn from(AuditFilter { action, search, from, before }: AuditFilter) -> Self {
        Self { action, search, from, before }
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AuditEvent {
    pub event_id: AuditId,
    pub occurred_at: Timestamp,
    /// This is a person's or a key's id, `operator` or `system`.
    pub actor_id: String,
    pub actor_name: String,
    pub action: AuditAction,
    /// This is the id of what was acted on.
    pub subject: String,
    pub summary: String,
}

impl From<Event> for AuditEvent {
    fn from(Event { id, occurred_at, actor_id, actor_name, action, subject, summary, .. }: Event) -> Self {
        Self { event_id: id, occurred_at, actor_id, actor_name, action, subject, summary }
    }
}

async fn list(
    app: App,
    access: Access,
    Query(filter): Query<AuditFilter>,
    Query(paging): Query<Paging>,
) -> Result<Page<AuditEvent>> {
    Ok(audit::list(&app, &access, &Filter::from(filter), paging).await?.map(AuditEvent::from))
}

async fn export(app: App, access: Access, Query(filter): Query<AuditFilter>) -> Result<Download> {
    let csv = audit::export(&app, &access, &Filter::from(filter)).await?;
    Ok(Download { file_name: "audit-log.csv".into(), content_type: spreadsheet::CONTENT_TYPE, body: csv.into() })
}
