//! Reading the audit log. Events are written by [`Access::audit`], in the transaction that they describe.

use switchproof_domain::{
    limits::{self, AUDIT_EXPORT_ROWS},
    refusal::{Code, Refusal},
    require,
    team::{audit::AuditAction, permission::Permission},
    text::{counted, spreadsheet::Sheet},
};

pub use crate::store::team::audit::{Event, Filter};
use crate::{
    app::{Access, App, Page, Paging, Result},
    store::team::audit,
};

pub async fn list(app: &App, access: &Access, filter: &Filter, paging: Paging) -> Result<Page<Event>> {
    access.require(Permission::MembersManage)?;
    check_search(filter)?;
    let events = audit::list(&mut app.db.read().await?, access.env(), filter, paging.fetch(), paging.offset()).await?;
    Ok(paging.page(events))
}

/// Exports all that matches as CSV. It refuses rather than hand an auditor a file that is silently short.
pub async fn export(app: &App, access: &Access, filter: &Filter) -> Result<Vec<u8>> {
    access.require(Permission::MembersManage)?;
    check_search(filter)?;
    let events = audit::list(&mut app.db.read().await?, access.env(), filter, AUDIT_EXPORT_ROWS as i64 + 1, 0).await?;
    let too_many = format!("An export holds at most {}. Choose fewer days.", counted(AUDIT_EXPORT_ROWS, "event"));
    require!(events.len() <= AUDIT_EXPORT_ROWS, Refusal::new(Code::LimitExceeded, too_many));
    let summary = format!("Exported {} of the audit log", counted(events.len(), "event"));
    let mut sheet = Sheet::new(["id", "time", "actor_id", "actor", "action", "subject", "summary"]);
    for Event { id, occurred_at, actor_id, actor_name, action, subject, summary, .. } in events {
        sheet.row([
            id.to_string(),
            occurred_at.to_string(),
            actor_id,
            actor_name,
            action.to_string(),
            subject,
            summary,
        ]);
    }
    let mut tx = app.db.write().await?;
    access.audit(app, &mut tx, AuditAction::AuditExported, access.env(), summary).await?;
    tx.commit().await?;
    Ok(sheet.into_bytes())
}

fn check_search(filter: &Filter) -> Result<(), Refusal> {
    let length = filter.search.as_ref().map_or(0, String::len);
    limits::NAME.check(length).map_err(|_| Refusal::invalid("Search for something shorter.").at("search"))
}
