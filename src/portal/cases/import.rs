//! Importing a file: upload it, confirm its columns, save it.

use askama::Template;
use axum::{
    Router,
    extract::{
        DefaultBodyLimit, Multipart,
        multipart::{MultipartError, MultipartRejection},
    },
    http::{HeaderMap, StatusCode},
    routing::get,
};
use futures_util::TryStreamExt;
use itertools::Itertools;
use switchproof_domain::{
    cases::import::{DEFAULT_DRAW, LogSummary, Mapping, NO_COLUMN},
    digest::Digest,
    limits::{self, HIGHEST_SAMPLE_LIMIT},
    refusal::{Code, Refusal},
    team::permission::Permission,
};

use super::{likely_route, route_names};
use crate::{
    app::{
        App,
        cases::{
            imports::{self, Imported, Preview},
            served_models::{self, ServedModel},
            uploads,
        },
    },
    inbound,
    portal::{
        Form, Frame, Id, Reply, Visit, filters,
        first_steps::{DueStep, Step},
        redirect, render,
    },
};

/// This leaves room for a form's boundaries and headers around the file.
const FRAMING_BYTES: usize = 16 * 1024;

pub fn routes() -> Router<App> {
    let upload_limit = DefaultBodyLimit::max(limits::LOG.bytes + FRAMING_BYTES);
    Router::new()
        .route("/e/{env}/cases/import", get(choose).post(upload).layer(upload_limit))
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

async fn upload(visit: Visit, headers: HeaderMap, multipart: Result<Multipart, MultipartRejection>) -> Reply {
    visit.access.require(Permission::TestsRun)?;
    let holding = async {
        inbound::check_announced(&headers, limits::LOG)?;
        let mut multipart = multipart.map_err(|_| Code::MalformedRequest)?;
        let file = multipart.next_field().await.map_err(unreadable)?;
        let file = file.ok_or_else(|| Refusal::invalid("Choose a file first."))?;
        let name = file.file_name().unwrap_or_default().to_owned();
        let (source, _room) =
            uploads::receive(&visit.app, &visit.access, file.map_err(unreadable), &Mapping::default()).await?;
        imports::hold(&visit.app, &visit.access, &name, source).await
    };
    match holding.await {
        Ok(upload) => redirect(visit.frame.urls.to(format_args!("/cases/import/{upload}"))),
        Err(error) => Form::default().refused(error, |form| upload_page(visit, form)).await,
    }
}

fn unreadable(error: MultipartError) -> Refusal {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => limits::LOG.refusal(),
        _ => inbound::refusal_behind(&error, limits::LOG),
    }
}

#[derive(Template)]
#[template(path = "cases/preview.html")]
struct PreviewPage {
    frame: Frame,
    form: Form,
    preview: Preview,
    routes: Vec<String>,
}

/// Any other encoding can be typed into the address, or named on the command line.
const ENCODINGS: [(&str, &str); 12] = [
    ("utf-8", "UTF-8"),
    ("windows-1252", "English or Western European (windows-1252)"),
    ("windows-1250", "Central European (windows-1250)"),
    ("windows-1251", "Cyrillic (windows-1251)"),
    ("windows-1253", "Greek (windows-1253)"),
    ("windows-1254", "Turkish (windows-1254)"),
    ("windows-1256", "Arabic (windows-1256)"),
    ("macintosh", "Older Mac (macintosh)"),
    ("shift_jis", "Japanese (shift_jis)"),
    ("gbk", "Simplified Chinese (gbk)"),
    ("big5", "Traditional Chinese (big5)"),
    ("euc-kr", "Korean (euc-kr)"),
];

impl PreviewPage {
    /// Says whether the way that the file was read deserves a look.
    fn opens_reading(&self) -> bool {
        let is_chosen = !self.form.get("header_line").is_empty() || !self.form.get("encoding").is_empty();
        is_chosen || self.preview.outcome.is_err() || self.preview.header_line.is_some_and(|line| line > 1)
    }

    fn has_served_answers(&self) -> bool {
        !["", NO_COLUMN].contains(&self.form.get("answer"))
    }

    fn asks_for_the_model(&self) -> bool {
        self.has_served_answers() && self.preview.log.as_ref().is_none_or(|log| log.models.is_empty())
    }

    /// A path that was typed into the address is offered beside the file's own.
    fn choices(&self, field: &str) -> impl Iterator<Item = &str> {
        let chosen = Some(self.form.get(field)).filter(|chosen| !["", NO_COLUMN].contains(chosen));
        self.preview.choices.iter().map(String::as_str).chain(chosen).unique()
    }

    fn is_header(&self, line: &usize) -> bool {
        self.preview.header_line == Some(*line)
    }

    /// Says whether a field that is usually folded away has an effect, or offers a choice that matters.
    fn uses_more(&self) -> bool {
        let is_set = |field: &&str| !["", NO_COLUMN].contains(&self.form.get(field));
        ["system", "critical", "tags", "tag", "template"].iter().any(is_set)
            || self.routes.len() > 1
            || self.preview.outcome.is_err()
    }
}

async fn preview(visit: Visit, Id(upload): Id<Digest>, form: Form) -> Reply {
    preview_page(visit, upload, form).await
}

async fn preview_page(visit: Visit, upload: Digest, mut typed: Form) -> Reply {
    let mut preview = imports::preview(&visit.app, &visit.access, upload, typed.parse()?).await?;
    // One comparison has one baseline, so a log of several models is first shown for the one that served the most.
    let models = preview.log.as_ref().map(LogSummary::models_by_use).unwrap_or_default();
    if let [(commonest, _), _, ..] = models[..]
        && typed.get("model").is_empty()
    {
        typed = typed.replaced("model", commonest);
        preview = imports::preview(&visit.app, &visit.access, upload, typed.parse()?).await?;
    }
    let Mapping { input, system, label, expected, notes, answer, critical, tags, .. } = &preview.mapping;
    let guesses = [
        ("input", input),
        ("system", system),
        ("label", label),
        ("expected", expected),
        ("notes", notes),
        ("answer", answer),
        ("critical", critical),
        ("tags", tags),
    ];
    let form =
        guesses.into_iter().fold(typed, |form, (field, guess)| form.or(field, guess.as_deref().unwrap_or_default()));
    let routes = route_names(&visit).await?;
    let names_routes = preview.columns.iter().any(|column| column.eq_ignore_ascii_case("route"));
    let is_served = answer.as_deref().is_some_and(|answer| answer != NO_COLUMN);
    let mut form = if names_routes || is_served { form } else { form.or("route", likely_route(&routes)) };
    if preview.log.is_some() {
        form = form.or("draw", DEFAULT_DRAW);
    }
    render(PreviewPage { frame: visit.frame, form, preview, routes })
}

#[derive(Template)]
#[template(path = "cases/imported.html")]
struct ImportedPage {
    frame: Frame,
    imported: Imported,
    next: Option<Step>,
    /// The live release does not serve the model that most of the cases' answers came from.
    unserved: Option<ServedModel>,
}

/// Notices can quote the file, so they get a page of their own and are never stored as a message.
async fn import(visit: Visit, Id(upload): Id<Digest>, form: Form) -> Reply {
    let due = DueStep::read(&visit).await?;
    match async { imports::import_held(&visit.app, &visit.access, upload, &form.parse()?).await }.await {
        Ok(imported) if imported.notices.is_empty() => {
            due.done(&visit, visit.frame.urls.cases(), imported.added.sentence()).await
        }
        Ok(imported) => {
            let next = DueStep::read(&visit).await?.step();
            let is_connected = next.as_ref().is_none_or(|step| step.href != visit.frame.urls.new_connection());
            let unserved = served_models::lacking_a_route(&visit.app, &visit.access).await?;
            let unserved = unserved.filter(|_| is_connected && visit.access.has(Permission::ConfigWrite));
            render(ImportedPage { next, unserved, frame: visit.frame, imported })
        }
        Err(error) => form.refused(error, |form| preview_page(visit, upload, form)).await,
    }
}
