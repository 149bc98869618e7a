//! Importing a file: upload it, confirm its columns, save it.

use askama::Template;
use axum::{Router, http::HeaderMap, routing::get};
use switchproof_domain::{digest::Digest, team::permission::Permission};

use super::{
    likely_route,
    reading::{self, Reading, Upload},
    route_names,
};
use crate::{
    app::{
        App,
        cases::imports::{self, Imported},
    },
    portal::{Form, Frame, Id, Reply, Visit, done, filters, redirect, render},
};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/e/{env}/cases/import", get(choose).post(upload).layer(reading::upload_limit()))
        .route("/e/{env}/cases/import/{upload}", get(preview).post(import))
}

#[derive(Template)]
#[template(path = "cases/upload.html")]
struct UploadPage {
    frame: Frame,
    form: Form,
}

async fn choose(visit: Visit) -> Reply {
    upload_page(visit, Form::default()).await
}

async fn upload_page(Visit { access, frame, .. }: Visit, form: Form) -> Reply {
    access.require(Permission::TestsRun)?;
    render(UploadPage { frame, form })
}

async fn upload(visit: Visit, headers: HeaderMap, upload: Upload) -> Reply {
    visit.access.require(Permission::TestsRun)?;
    match reading::hold(&visit, &headers, upload).await {
        Ok(upload) => redirect(visit.frame.urls.to(format_args!("/cases/import/{upload}"))),
        Err(error) => Form::default().refused(error, |form| upload_page(visit, form)).await,
    }
}

#[derive(Template)]
#[template(path = "cases/preview.html")]
struct PreviewPage {
    frame: Frame,
    form: Form,
    upload: Digest,
    reading: Reading,
}

async fn preview(visit: Visit, Id(upload): Id<Digest>, form: Form) -> Reply {
    preview_page(visit, upload, form).await
}

async fn preview_page(visit: Visit, upload: Digest, form: Form) -> Reply {
    let reading = Reading::new(&visit, upload, form).await?;
    let routes = route_names(&visit).await?;
    let names_routes = reading.preview.columns.iter().any(|column| column.eq_ignore_ascii_case("route"));
    let mut form = reading.form.clone();
    if !names_routes && !reading.has_served_answers() {
        form = form.or("route", likely_route(&routes));
    }
    render(PreviewPage { frame: visit.frame, form, upload, reading: Reading { routes: Some(routes), ..reading } })
}

#[derive(Template)]
#[template(path = "cases/imported.html")]
struct ImportedPage {
    frame: Frame,
    imported: Imported,
}

/// Notices can quote the file, so they get a page of their own and are never stored as a message.
async fn import(visit: Visit, Id(upload): Id<Digest>, form: Form) -> Reply {
    match async { imports::import_held(&visit.app, &visit.access, upload, &form.parse()?).await }.await {
        Ok(imported) if imported.notices.is_empty() => done(visit.frame.urls.cases(), imported.added.sentence()),
        Ok(imported) => render(ImportedPage { frame: visit.frame, imported }),
        Err(error) => form.refused(error, |form| preview_page(visit, upload, form)).await,
    }
}
