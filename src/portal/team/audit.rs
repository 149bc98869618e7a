//! The audit log's page and its export.

use askama::Template;
use axum::{Router, routing::get};
use serde::Deserialize;
use switchproof_domain::{
    refusal::Refusal,
    team::audit::AuditAction,
    text::spreadsheet,
    timestamp::{Duration, Timestamp},
};

use crate::{
    app::{
        App, Page, Paging,
        team::audit::{self, Event, Filter},
    },
    portal::{Form, Frame, Query, Reply, Visit, download, filters, render},
};

pub fn routes() -> Router<App> {
    Router::new().route("/e/{env}/settings/audit", get(list)).route("/e/{env}/settings/audit/export", get(export))
}

#[derive(Deserialize)]
struct FilterForm {
    action: Option<AuditAction>,
    search: Option<String>,
    from: Option<String>,
    to: Option<String>,
}

impl FilterForm {
    /// Both days are included, in UTC.
    fn filter(self) -> Result<Filter, Refusal> {
        let midnight = |day: String| {
            format!("{day}T00:00:00Z")
                .parse::<Timestamp>()
                .map_err(|_| Refusal::invalid("Write a day like 2027-01-31."))
        };
        let from = self.from.map(midnight).transpose()?;
        let to = self.to.map(midnight).transpose()?;
        Ok(Filter { action: self.action, search: self.search, from, before: to.map(|day| day + Duration::DAY) })
    }
}

#[derive(Template)]
#[template(path = "settings/audit.html")]
struct AuditPage {
    frame: Frame,
    events: Page<Event>,
    form: Form,
}

fn action_name(action: &AuditAction) -> String {
    filters::as_words(if *action == AuditAction::BoundConfirmed { "prices_confirmed" } else { action.as_str() })
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>, form: Form) -> Reply {
    let events = audit::list(&app, &access, &form.parse::<FilterForm>()?.filter()?, paging).await?;
    render(AuditPage { frame, events, form })
}

async fn export(Visit { app, access, .. }: Visit, Query(form): Query<FilterForm>) -> Reply {
    download("audit-log.csv", spreadsheet::CONTENT_TYPE, audit::export(&app, &access, &form.filter()?).await?)
}
