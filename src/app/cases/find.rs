//! Listing, counting and drawing cases.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    cases::{
        filter::CaseFilter,
        sampling::{Draw, PickedCase},
    },
    id::CaseId,
    team::permission::Permission,
    timestamp::Timestamp,
};
use utoipa::ToSchema;

use crate::{
    app::{Access, App, Page, Paging, Result},
    store::cases::{
        self,
        listing::{self, Facet},
        marks,
        versions::CaseRow,
    },
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CaseSummary {
    pub case_id: CaseId,
    pub version: i64,
    pub route: String,
    pub critical: bool,
    pub tags: Vec<String>,
    pub has_label: bool,
    pub has_expected: bool,
    pub has_notes: bool,
    /// It keeps the answer that it was really given.
    pub has_served: bool,
    pub saved_at: Timestamp,
    /// The start of the question. Absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    /// This is absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_label: Option<String>,
}

impl CaseSummary {
    pub(crate) fn for_reader(access: &Access, case: &CaseRow, tags: Vec<String>) -> Self {
        let content = access.content_grant().map(|grant| case.content(grant));
        Self {
            case_id: case.case_id,
            version: case.version,
            route: case.route.clone(),
            critical: case.critical,
            tags,
            has_label: case.has_label(),
            has_expected: case.has_expected(),
            has_notes: case.has_notes(),
            has_served: case.has_served(),
            saved_at: case.saved_at,
            preview: content.map(|content| content.preview.clone()),
            expected_label: content.and_then(|content| content.expected_label.clone()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Drawn {
    pub cases: Vec<PickedCase>,
    /// This counts how many cases matched the filter.
    pub population: usize,
}

/// Says what a filter can offer.
#[derive(Clone, Debug)]
pub struct Facets {
    pub tags: Vec<Facet>,
    pub routes: Vec<Facet>,
}

/// Which cases a search finds gives their content away, so searching needs the grant too.
pub(super) fn may_filter(access: &Access, filter: &CaseFilter) -> Result<()> {
    access.require(Permission::MetadataRead)?;
    if filter.search().is_some() {
        access.require(Permission::ContentRead)?;
    }
    Ok(())
}

/// The newest file or case comes first.
pub async fn list(app: &App, access: &Access, filter: &CaseFilter, paging: Paging) -> Result<Page<CaseSummary>> {
    may_filter(access, filter)?;
    let mut tx = app.db.read().await?;
    let page = paging.page(listing::list(&mut tx, access.scope.gateway, filter, paging).await?);
    let mut tags = marks::tags(&mut tx, &page.items.iter().map(|case| case.case_id).collect_vec()).await?;
    Ok(page.map(|case| {
        let tags = tags.remove(&case.case_id).unwrap_or_default();
        CaseSummary::for_reader(access, &case, tags)
    }))
}

/// Returns a page, and how many cases match in all. A search reads each case once for the two.
pub async fn list_and_count(
    app: &App,
    access: &Access,
    filter: &CaseFilter,
    paging: Paging,
) -> Result<(Page<CaseSummary>, i64)> {
    let page = list(app, access, filter, paging).await?;
    let last = page.items.last().map(|case| case.case_id);
    let so_far = last.map_or(0, |_| paging.offset() + page.items.len() as i64);
    if page.next_cursor.is_none() && so_far >= paging.offset() {
        return Ok((page, so_far));
    }
    Ok((page, so_far + listing::count(&mut app.db.read().await?, access.scope.gateway, filter, last).await?))
}

pub async fn count(app: &App, access: &Access, filter: &CaseFilter) -> Result<i64> {
    may_filter(access, filter)?;
    Ok(listing::count(&mut app.db.read().await?, access.scope.gateway, filter, None).await?)
}

pub async fn facets(app: &App, access: &Access) -> Result<Facets> {
    access.require(Permission::MetadataRead)?;
    let (mut tx, gateway) = (app.db.read().await?, access.scope.gateway);
    let revision = cases::revision(&mut tx, gateway).await?;
    let counting = async {
        let tags = listing::tag_facets(&mut tx, gateway).await?;
        Ok(Facets { tags, routes: listing::route_facets(&mut tx, gateway).await? })
    };
    app.facets.get_or_insert_async(&(gateway, revision), counting).await
}

/// Draws among the current versions of the cases that match. It saves nothing.
pub async fn draw(app: &App, access: &Access, filter: &CaseFilter, draw: Draw) -> Result<Drawn> {
    may_filter(access, filter)?;
    let (mut tx, gateway) = (app.db.read().await?, access.scope.gateway);
    let matches = listing::matches(&mut tx, gateway, filter).await?;
    let population = matches.len();
    // Which cases are never drawn together would give their labels away.
    let drawn = draw.take(matches, |case| case.label(access.content_grant()?));
    Ok(Drawn { cases: listing::picked(&mut tx, gateway, &drawn).await?, population })
}

/// Returns the current versions of these cases, less any that is archived or unknown here.
pub async fn pick(app: &App, access: &Access, ids: &[CaseId]) -> Result<Vec<PickedCase>> {
    access.require(Permission::MetadataRead)?;
    Ok(listing::picked_among(&mut app.db.read().await?, access.scope.gateway, ids).await?)
}
