//! The list of what is archived, and the forms that archive things and put them back.

use askama::Template;
use axum::{
    Router,
    routing::{get, post},
};
use serde::Deserialize;
use switchproof_domain::{
    archive::{Archivable, ArchivedKind},
    id::{ComparisonId, ConnectionId},
    refusal::Code,
};

use super::{Form, Frame, Id, Query, Reply, Visit, done, filters, render, warned};
use crate::app::{
    App, Error, Page, Paging,
    archive::{self, ArchiveEntry},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/settings/archive", get(list))
        .route("/e/{env}/comparisons/{comparison}/archive", post(comparison))
        .route("/e/{env}/configuration/drafts/{revision}/archive", post(draft))
        .route("/e/{env}/connections/{conn}/archive", post(connection))
}

#[derive(Template)]
#[template(path = "settings/archive.html")]
struct ArchivePage {
    frame: Frame,
    page: Page<ArchiveEntry>,
}

impl ArchivePage {
    fn address(&self, entry: &ArchiveEntry) -> String {
        let urls = self.frame.urls;
        let list = match entry.kind {
            ArchivedKind::Comparison => urls.comparisons(),
            ArchivedKind::Connection => urls.connections(),
            ArchivedKind::Dataset => urls.datasets(),
            ArchivedKind::Definition => urls.definitions(),
            ArchivedKind::Draft => urls.to("/configuration/drafts"),
        };
        format!("{list}/{}", entry.id)
    }
}

async fn list(Visit { app, access, frame }: Visit, Query(paging): Query<Paging>) -> Reply {
    render(ArchivePage { page: archive::list(&app, &access, paging).await?, frame })
}

async fn comparison(visit: Visit, Id(id): Id<ComparisonId>, form: Form) -> Reply {
    set(visit.frame.urls.comparison(&id), visit, Archivable::Comparison(id), form).await
}

async fn draft(visit: Visit, Id(revision): Id<i64>, form: Form) -> Reply {
    set(visit.frame.urls.draft(&revision), visit, Archivable::Draft(revision), form).await
}

async fn connection(visit: Visit, Id(id): Id<ConnectionId>, form: Form) -> Reply {
    set(visit.frame.urls.connection(&id), visit, Archivable::Connection(id), form).await
}

#[derive(Deserialize)]
struct ArchiveForm {
    archived: bool,
}

async fn set(page: String, visit: Visit, thing: Archivable, form: Form) -> Reply {
    let ArchiveForm { archived } = form.parse()?;
    match archive::set(&visit.app, &visit.access, thing, archived).await {
        Ok(entry) => {
            done(page, format!("“{}” is {}.", entry.name, if archived { "archived" } else { "back on its list" }))
        }
        Err(Error::Refused(refusal)) if refusal.code == Code::StillInUse => warned(page, refusal.detail),
        Err(error) => Err(error.into()),
    }
}
