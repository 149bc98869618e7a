//! A file on its way in: receiving it, and showing how it reads. The import's pages and a comparison's share this.

use axum::{
    extract::{
        DefaultBodyLimit, Multipart,
        multipart::{MultipartError, MultipartRejection},
    },
    http::{HeaderMap, StatusCode},
};
use futures_util::TryStreamExt;
use itertools::Itertools;
use switchproof_domain::{
    cases::import::{DEFAULT_DRAW, LogSummary, Mapping, NO_COLUMN},
    digest::Digest,
    limits,
    refusal::{Code, Refusal},
};

use crate::{
    app::{
        Result,
        cases::{
            imports::{self, Preview},
            uploads,
        },
    },
    inbound,
    portal::{Form, Visit},
};

/// This leaves room for a form's boundaries and headers around the file.
const FRAMING_BYTES: usize = 16 * 1024;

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

pub type Upload = Result<Multipart, MultipartRejection>;

pub fn upload_limit() -> DefaultBodyLimit {
    DefaultBodyLimit::max(limits::LOG.bytes + FRAMING_BYTES)
}

/// Keeps the form's file for a while, and returns the digest that names it.
pub async fn hold(Visit { app, access, .. }: &Visit, headers: &HeaderMap, upload: Upload) -> Result<Digest> {
    inbound::check_announced(headers, limits::LOG)?;
    let mut multipart = upload.map_err(|_| Code::MalformedRequest)?;
    let file = multipart.next_field().await.map_err(unreadable)?;
    let file = file.ok_or_else(|| Refusal::invalid("Choose a file first."))?;
    let name = file.file_name().unwrap_or_default().to_owned();
    let (source, _room) = uploads::receive(app, access, file.map_err(unreadable), &Mapping::default()).await?;
    imports::hold(app, access, &name, source).await
}

fn unreadable(error: MultipartError) -> Refusal {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => limits::LOG.refusal(),
        _ => inbound::refusal_behind(&error, limits::LOG),
    }
}

/// Holds what `cases/file_settings.html` and `cases/columns.html` need.
pub struct Reading {
    pub preview: Preview,
    /// It has a guess in each column's field that was left open.
    pub form: Form,
    /// A page that asks for the cases' route beside their columns offers these.
    pub routes: Option<Vec<String>>,
}

impl Reading {
    pub async fn new(Visit { app, access, .. }: &Visit, upload: Digest, mut form: Form) -> Result<Self> {
        // A setting that is mistyped is marked when the form is sent, and must not keep its page from showing.
        let mapping = |form: &Form| form.parse().or_else(|_| form.clone().without(|name| name == "draw").parse());
        let mut preview = imports::preview(app, access, upload, mapping(&form)?).await?;
        // One comparison has one baseline, so a log of several models is first shown for the one that served the most.
        let models = preview.log.as_ref().map(LogSummary::models_by_use).unwrap_or_default();
        if let [(commonest, _), _, ..] = models[..]
            && form.get("model").is_empty()
        {
            form = form.replaced("model", commonest);
            preview = imports::preview(app, access, upload, mapping(&form)?).await?;
        }
        let Mapping { input, system, label, expected, notes, answer, critical, tags, .. } = &preview.mapping;
        for (field, guess) in [
            ("input", input),
            ("system", system),
            ("label", label),
            ("expected", expected),
            ("notes", notes),
            ("answer", answer),
            ("critical", critical),
            ("tags", tags),
        ] {
            form = form.or(field, guess.as_deref().unwrap_or_default());
        }
        if preview.log.is_some() {
            form = form.or("draw", DEFAULT_DRAW);
        }
        Ok(Self { preview, form, routes: None })
    }

    pub fn encodings(&self) -> &'static [(&'static str, &'static str)] {
        &ENCODINGS
    }

    /// Says whether the way that the file was read deserves a look.
    pub fn opens_settings(&self) -> bool {
        let is_chosen = !self.form.get("header_line").is_empty() || !self.form.get("encoding").is_empty();
        is_chosen || self.preview.outcome.is_err() || self.preview.header_line.is_some_and(|line| line > 1)
    }

    fn is_set(&self, field: &str) -> bool {
        !["", NO_COLUMN].contains(&self.form.get(field))
    }

    pub fn has_served_answers(&self) -> bool {
        self.is_set("answer")
    }

    pub fn asks_for_the_model(&self) -> bool {
        self.has_served_answers() && self.preview.log.as_ref().is_none_or(|log| log.models.is_empty())
    }

    /// A path that was typed into the address is offered beside the file's own.
    pub fn choices(&self, field: &str) -> Vec<&str> {
        let chosen = self.is_set(field).then(|| self.form.get(field));
        self.preview.choices.iter().map(String::as_str).chain(chosen).unique().collect()
    }

    pub fn is_header(&self, line: &usize) -> bool {
        self.preview.header_line == Some(*line)
    }

    /// Says whether a field that is usually folded away has an effect, or offers a choice that matters.
    pub fn uses_more(&self) -> bool {
        ["system", "critical", "tags", "tag", "template"].iter().any(|field| self.is_set(field))
            || self.routes.as_ref().is_some_and(|routes| routes.len() > 1)
            || self.preview.outcome.is_err()
    }
}
