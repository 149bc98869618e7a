//! Listing, counting and drawing cases.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use switchproof_domain::{cases::sampling::Draw, id::CaseId, team::permission::Permission, timestamp::Timestamp};
use utoipa::ToSchema;

use super::{CaseFilter, Facet, PickedCase};
use crate::{
    app::{Access, App, Page, Paging, Result},
    store::cases,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct CaseSummary {
    pub case_id: CaseId,
    pub version: i64,
    pub route: String,
    pub critical: bool,
    pub tags: Vec<String>,
    pub has_label: bool,
    pub has_notes: bool,
    pub saved_at: Timestamp,
    /// The start of the question. Absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    /// Absent without `content.read`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_label: Option<String>,
}

impl CaseSummary {
    pub(crate) fn for_reader(access: &Access, case: cases::Case, tags: Vec<String>) -> Self {
        Self {
            case_id: case.content.case_id,
            version: case.content.version,
            route: case.content.route,
            critical: case.critical,
            tags,
            has_label: case.content.expected_label.is_some(),
            has_notes: case.content.notes_digest.is_some(),
            saved_at: case.saved_at,
            preview: access.content(case.preview),
            expected_label: access.content(case.content.expected_label).flatten(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Drawn {
    pub cases: Vec<PickedCase>,
    /// How many cases matched the filter.
    pub population: usize,
}

/// What a filter can offer.
#[derive(Clone, Debug)]
pub struct Facets {
    pub tags: Vec<Facet>,
    pub routes: Vec<Facet>,
}

/// Which cases a search finds gives their content away, so searching needs the grant too.
pub(super) fn may_filter(access: &Access, filter: &CaseFilter) -> Result<()> {
    access.require(Permission::MetadataRead)?;
    if filter.searches() {
        access.require(Permission::ContentRead)?;
    }
    Ok(())
}

/// The newest file or case comes first.
pub async fn list(app: &App, access: &Access, filter: &CaseFilter, paging: Paging) -> Result<Page<CaseSummary>> {
    may_filter(access, filter)?;
    let mut tx = app.db.read().await?;
    let page = paging.page(cases::list(&mut tx, access.scope.gateway, filter, paging).await?);
    let mut tags = cases::tags(&mut tx, &page.items.iter().map(|case| case.content.case_id).collect_vec()).await?;
    Ok(page.map(|case| {
        let tags = tags.remove(&case.content.case_id).unwrap_or_default();
        CaseSummary::for_reader(access, case, tags)
    }))
}

/// A page, and how many cases match in all. A search reads each case once for the two.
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
    Ok((page, so_far + cases::count(&mut app.db.read().await?, access.scope.gateway, filter, last).await?))
}

pub async fn count(app: &App, access: &Access, filter: &CaseFilter) -> Result<i64> {
    may_filter(access, filter)?;
    Ok(cases::count(&mut app.db.read().await?, access.scope.gateway, filter, None).await?)
}

pub async fn facets(app: &App, access: &Access) -> Result<Facets> {
    access.require(Permission::MetadataRead)?;
    let (mut tx, gateway) = (app.db.read().await?, access.scope.gateway);
    let revision = cases::revision(&mut tx, gateway).await?;
    let counting = async {
        let tags = cases::tag_facets(&mut tx, gateway).await?;
        Ok(Facets { tags, routes: cases::route_facets(&mut tx, gateway).await? })
    };
    app.facets.get_or_insert_async(&(gateway, revision), counting).await
}

/// Draws among the current versions of the cases that match. It saves nothing.
pub async fn draw(app: &App, access: &Access, filter: &CaseFilter, draw: Draw) -> Result<Drawn> {
    may_filter(access, filter)?;
    let (mut tx, gateway) = (app.db.read().await?, access.scope.gateway);
    let matches = cases::matches(&mut tx, gateway, filter).await?;
    let population = matches.len();
    // Which cases are never drawn together would give their labels away.
    let drawn = draw.take(matches, |case| access.content(case.label.as_deref()).flatten());
    Ok(Drawn { cases: cases::picked(&mut tx, gateway, &drawn).await?, population })
}

/// The current versions of these cases, less any that is archived or unknown here.
pub async fn pick(app: &App, access: &Access, ids: &[CaseId]) -> Result<Vec<PickedCase>> {
    access.require(Permission::MetadataRead)?;
    Ok(cases::picked_among(&mut app.db.read().await?, access.scope.gateway, ids).await?)
}
