//! Test cases: the list with its bulk changes, and one case's page.

pub mod datasets;
mod edit;
mod import;
pub mod reading;
mod trial;

use askama::Template;
use axum::{Router, body::Body, routing::get};
use serde::Deserialize;
use switchproof_domain::{
    cases::{filing::FilingChange, outline::Outline, split_tags},
    id::CaseId,
    refusal::Refusal,
    releases::configuration::ANY_ROUTE,
    text::{counted, spreadsheet},
};

use super::{Form, Frame, Id, Query, Reply, Saved, Visit, done, download, filters, render};
use crate::app::{
    self, App, Page, Paging,
    cases::{self, CaseChange, CaseDetail, CaseFilter, CaseSummary, Facets},
    releases::drafts,
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/cases", get(list).post(change))
        .route("/e/{env}/cases/export", get(export))
        .route("/e/{env}/cases/{case}", get(show))
        .merge(edit::routes())
        .merge(import::routes())
        .merge(trial::routes())
}

#[derive(Template)]
#[template(path = "cases/list.html")]
struct ListPage {
    frame: Frame,
    /// This holds the bulk change, and `query` holds the filter.
    form: Form,
    query: Form,
    page: Page<CaseSummary>,
    count: i64,
    facets: Facets,
    is_filtered: bool,
}

async fn list(visit: Visit, Query(filter): Query<CaseFilter>) -> Reply {
    list_page(visit, filter, Form::default()).await
}

async fn list_page(Visit { app, access, frame }: Visit, filter: CaseFilter, form: Form) -> Reply {
    let query = frame.query();
    let listing = cases::list_and_count(&app, &access, &filter, query.parse()?);
    let ((page, count), facets) = tokio::try_join!(listing, cases::facets(&app, &access))?;
    render(ListPage { frame, form, query, page, count, facets, is_filtered: filter != CaseFilter::default() })
}

#[derive(Deserialize)]
struct BulkForm {
    action: BulkAction,
    #[serde(default)]
    case: Vec<CaseId>,
    #[serde(default)]
    all_matching: bool,
    #[serde(default)]
    tags: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum BulkAction {
    MarkCritical,
    UnmarkCritical,
    AddTags,
    RemoveTags,
    Archive,
    Restore,
}

/// The form posts to the list's own address, so the filter is the one that was on screen.
async fn change(visit: Visit, Query(filter): Query<CaseFilter>, form: Form) -> Reply {
    match async { cases::change(&visit.app, &visit.access, bulk_change(&form, &filter)?).await }.await {
        Ok(changed) => done(visit.frame.without_param(""), format!("Changed {}.", counted(changed.cases, "case"))),
        Err(error) => form.refused(error, |form| list_page(visit, filter, form)).await,
    }
}

fn bulk_change(form: &Form, filter: &CaseFilter) -> Result<CaseChange, Refusal> {
    let BulkForm { action, case, all_matching, tags } = form.parse()?;
    let tags = split_tags(&tags);
    let chosen = match all_matching {
        true => CaseChange { filter: Some(filter.clone()), ..CaseChange::default() },
        false if case.is_empty() => return Err(Refusal::invalid("Tick the cases to change first.")),
        false => CaseChange { case_ids: case, ..CaseChange::default() },
    };
    Ok(match action {
        BulkAction::MarkCritical => CaseChange { critical: Some(true), ..chosen },
        BulkAction::UnmarkCritical => CaseChange { critical: Some(false), ..chosen },
        BulkAction::AddTags => CaseChange { add_tags: tags, ..chosen },
        BulkAction::RemoveTags => CaseChange { remove_tags: tags, ..chosen },
        BulkAction::Archive => CaseChange { archived: Some(true), ..chosen },
        BulkAction::Restore => CaseChange { archived: Some(false), ..chosen },
    })
}

async fn export(Visit { app, access, .. }: Visit, Query(filter): Query<CaseFilter>) -> Reply {
    let parts = cases::export(&app, &access, &filter).await?;
    download("test-cases.csv", spreadsheet::CONTENT_TYPE, Body::from_stream(parts))
}

#[derive(Template)]
#[template(path = "cases/show.html")]
struct CasePage {
    frame: Frame,
    case: CaseDetail,
    /// This is the request less its turns, as JSON.
    rest: String,
}

/// Without a version, a page shows the current one.
#[derive(Deserialize)]
pub(super) struct VersionQuery {
    pub version: Option<i64>,
}

async fn show(Visit { app, access, frame }: Visit, Id(id): Id<CaseId>, Query(asked): Query<VersionQuery>) -> Reply {
    let case = cases::get(&app, &access, id, asked.version).await?;
    let rest = case.request.as_ref().map(|request| Outline::from_request(request).rest).unwrap_or_default();
    render(CasePage { frame, case, rest })
}

/// Returns the routes of the newest draft, to offer where a route is typed.
async fn route_names(Visit { app, access, .. }: &Visit) -> app::Result<Vec<String>> {
    let newest = drafts::list(app, access, Paging::first(1)).await?.items;
    Ok(newest.into_iter().flat_map(|draft| draft.configuration.routes.into_keys()).collect())
}

/// A case for `*` would reach no model where there is no such route, so a form proposes a named one then.
fn likely_route(routes: &[String]) -> &str {
    match routes.first() {
        Some(first) if !routes.iter().any(|route| route == ANY_ROUTE) => first,
        _ => ANY_ROUTE,
    }
}

/// A form sends back the version that it showed, so that nobody overwrites one that they have not seen.
#[derive(Deserialize)]
pub(super) struct ExpectedVersion {
    pub expected_version: i64,
}

pub(super) fn saved_name(name: &str) -> Saved {
    Saved::new(Form::default().with("new_name", name))
}

/// Reads the form that renames or archives a dataset or a definition, which is called `name` now.
pub(super) fn filing_change(form: &mut Form, name: &str) -> Result<FilingChange, Refusal> {
    #[derive(Deserialize)]
    struct Fields {
        new_name: Option<String>,
        archived: Option<bool>,
    }

    form.catch_up(&saved_name(name))?;
    let Fields { new_name, archived } = form.parse()?;
    Ok(FilingChange { name: new_name, archived })
}

/// The field is not called `name`, since another form on the same page has one.
pub(super) fn at_new_name(error: app::Error) -> app::Error {
    match error {
        app::Error::Refused(refusal) if refusal.field.as_deref() == Some("name") => refusal.at("new_name").into(),
        other => other,
    }
}
