//! Archiving comparisons, drafts and connections, and listing all that is archived.

use serde::Deserialize;
use switchproof_domain::{
    archive::Archivable,
    id::{ComparisonId, ConnectionId},
    refusal::Code,
};
use utoipa::ToSchema;

use super::framework::{
    input::{Json, Path, Query},
    operation::{Operation, get, put},
};
use crate::app::{
    Access, App, Page, Paging, Result,
    archive::{self, ArchiveEntry},
};

pub fn operations() -> Vec<Operation> {
    vec![
        get("/archive", "archive.list", "archive-entry-list")
            .about("List the archived comparisons, connections, datasets, definitions and drafts.")
            .to(list),
        put("/comparisons/{cmp}/archive", "comparisons.archive", "archive-entry")
            .about("Archive a comparison, or put it back. Its runs and decisions can still be read and cited.")
            .refuses(&[Code::StillInUse])
            .to(comparison),
        put("/drafts/{revision}/archive", "drafts.archive", "archive-entry")
            .about("Archive a draft, or put it back. Its releases and definitions go on working.")
            .refuses(&[Code::StillInUse])
            .to(draft),
        put("/connections/{conn}/archive", "connections.archive", "archive-entry")
            .about("Archive a connection throughout the workspace, or put it back. Its key and grants stay.")
            .refuses(&[Code::StillInUse])
            .to(connection),
    ]
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ArchiveChange {
    /// True takes it off lists and pickers, and false puts it back.
    archived: bool,
}

type Change = Json<ArchiveChange>;

async fn list(app: App, access: Access, Query(paging): Query<Paging>) -> Result<Page<ArchiveEntry>> {
    archive::list(&app, &access, paging).await
}

async fn comparison(
    app: App,
    access: Access,
    Path((id,)): Path<(ComparisonId,)>,
    Json(change): Change,
) -> Result<ArchiveEntry> {
    archive::set(&app, &access, Archivable::Comparison(id), change.archived).await
}

async fn draft(
    app: App,
    access: Access,
    Path((revision,)): Path<(i64,)>,
    Json(change): Change,
) -> Result<ArchiveEntry> {
    archive::set(&app, &access, Archivable::Draft(revision), change.archived).await
}

async fn connection(
    app: App,
    access: Access,
    Path((id,)): Path<(ConnectionId,)>,
    Json(change): Change,
) -> Result<ArchiveEntry> {
    archive::set(&app, &access, Archivable::Connection(id), change.archived).await
}
