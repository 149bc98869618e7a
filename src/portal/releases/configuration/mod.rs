//! What is live, the drafts that could replace it, and the editor that makes one.

mod editor;
mod route_form;

use askama::Template;
use axum::{Router, routing::get};
use switchproof_domain::{id::ConnectionId, providers::connection::Purpose, releases::configuration::Route};

use crate::{
    app::{
        self, App, Page, Paging,
        providers::{
            connections,
            views::{BoundView, ConnectionView},
        },
        releases::{
            self, Release, deployments,
            drafts::{self, Draft},
        },
        runs::comparisons::{self, ListedComparison},
    },
    portal::{Frame, Id, Query, Reply, Visit, filters, render},
};

const DRAFTS_PER_PAGE: u32 = 10;
const COMPARISONS_OFFERED: u32 = 4;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/configuration", get(overview))
        .route("/e/{env}/configuration/new", get(editor::open).post(editor::submit))
        .route("/e/{env}/configuration/drafts/{revision}", get(draft))
}

/// Routes can name these connections.
pub struct Connections(Vec<ConnectionView>);

impl Connections {
    pub async fn load(Visit { app, access, .. }: &Visit) -> app::Result<Self> {
        Ok(Self(connections::list_with_archived(app, access, Paging::ALL).await?.items))
    }

    fn find(&self, id: ConnectionId) -> Option<&ConnectionView> {
        self.0.iter().find(|connection| connection.connection_id == id)
    }

    pub fn name(&self, id: &ConnectionId) -> &str {
        self.find(*id).map_or("A removed connection", |connection| &connection.name)
    }

    pub fn bound(&self, route: &Route) -> Option<&BoundView> {
        self.find(route.connection_id)?.bounds.iter().find(|bound| bound.model == route.model)
    }

    pub fn can_serve(&self, id: &ConnectionId) -> bool {
        self.find(*id).is_some_and(|connection| connection.grants.contains(&Purpose::Application))
    }

    fn offer_a_model(&self) -> bool {
        self.0.iter().any(|connection| !connection.bounds.is_empty())
    }
}

struct Live {
    release: Release,
    draft: Draft,
}

pub async fn live_release(Visit { app, access, .. }: &Visit) -> app::Result<Option<Release>> {
    match deployments::head(app, access).await?.release_id {
        Some(id) => releases::get(app, access, id).await.map(Some),
        None => Ok(None),
    }
}

#[derive(Template)]
#[template(path = "configuration/overview.html")]
struct OverviewPage {
    frame: Frame,
    live: Option<Live>,
    drafts: Page<Draft>,
    connections: Connections,
}

async fn overview(visit: Visit, Query(paging): Query<Paging>) -> Reply {
    let Visit { app, access, .. } = &visit;
    let live = match live_release(&visit).await? {
        Some(release) => Some(Live { draft: drafts::get(app, access, release.draft_revision).await?, release }),
        None => None,
    };
    let mut drafts = drafts::list(app, access, Paging { limit: Some(DRAFTS_PER_PAGE), ..paging }).await?;
    drafts.items.retain(|draft| live.as_ref().is_none_or(|live| live.draft.revision != draft.revision));
    render(OverviewPage { live, drafts, connections: Connections::load(&visit).await?, frame: visit.frame })
}

#[derive(Template)]
#[template(path = "configuration/draft.html")]
struct DraftPage {
    frame: Frame,
    draft: Draft,
    live: Option<Release>,
    /// The draft can be run on the cases of these, the newest comparisons.
    comparisons: Vec<ListedComparison>,
    connections: Connections,
}

impl DraftPage {
    fn archive_address(&self) -> String {
        format!("{}/archive", self.frame.urls.draft(&self.draft.revision))
    }
}

async fn draft(visit: Visit, Id(revision): Id<i64>) -> Reply {
    render(DraftPage {
        draft: drafts::get(&visit.app, &visit.access, revision).await?,
        live: live_release(&visit).await?,
        comparisons: comparisons::list(&visit.app, &visit.access, Paging::first(COMPARISONS_OFFERED)).await?.items,
        connections: Connections::load(&visit).await?,
        frame: visit.frame,
    })
}
