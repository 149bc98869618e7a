//! A form's fields as typed, and the refusal that they met.

use std::{fmt::Display, str::FromStr};

use axum::{
    body::Bytes,
    extract::{FromRequest, Request},
    http::{Method, StatusCode, Uri},
};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use switchproof_domain::{
    limits,
    refusal::{Code, Refusal},
    text,
};
use url::form_urlencoded;

use super::{
    Failure, Reply,
    reply::{for_people, status_of},
};
use crate::app::{self, App};

/// As an extractor, it reads a POST's body or a GET's query. The macros in `ui.html` fill their fields from it.
#[derive(Clone, Default)]
pub struct Form {
    fields: Vec<(String, String)>,
    refusal: Option<Refusal>,
}

impl FromRequest<App> for Form {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        if matches!(*request.method(), Method::GET | Method::HEAD) {
            return Ok(Self::of_query(request.uri()));
        }
        let body = Bytes::from_request(request, app).await.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => limits::REQUEST.refusal(),
            _ => Code::MalformedRequest.into(),
        })?;
        // A browser sends each line break of a textarea as CRLF, whatever was typed.
        Ok(form_urlencoded::parse(&body).map(|(name, value)| (name, value.replace("\r\n", "\n"))).collect())
    }
}

impl<N: Display, V: Display> FromIterator<(N, V)> for Form {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(fields: I) -> Self {
        fields.into_iter().fold(Self::default(), |form, (name, value)| form.with(name, value))
    }
}

impl Form {
    pub(super) fn of_query(uri: &Uri) -> Self {
        let fields = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        fields.filter(|(_, value)| !value.is_empty()).collect()
    }

    /// Adds a value to show. A name given twice ticks two boxes.
    #[must_use]
    pub fn with(mut self, name: impl Display, value: impl Display) -> Self {
        self.fields.push((name.to_string(), value.to_string()));
        self
    }

    /// Adds a value to show, unless the field has one.
    #[must_use]
    pub fn or(self, name: &str, value: impl Display) -> Self {
        if self.all(name).next().is_some() { self } else { self.with(name, value) }
    }

    /// Shows this value in place of whatever the field held.
    #[must_use]
    pub fn replaced(self, name: &str, value: impl Display) -> Self {
        self.without(|field| field == name).with(name, value)
    }

    /// A field's text, which is empty if it was not sent.
    pub fn get(&self, name: impl AsRef<str>) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn all(&self, name: impl AsRef<str>) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(move |field| field.0 == name.as_ref()).map(|field| field.1.as_str())
    }

    pub fn has(&self, name: impl AsRef<str>, value: impl Display) -> bool {
        let value = value.to_string();
        self.all(name).any(|sent| sent == value)
    }

    /// One field as a type that explains its own mistakes, such as an amount or an id.
    pub fn value<T: FromStr<Err = Refusal>>(&self, name: &str) -> Result<T, Refusal> {
        self.get(name).parse().map_err(|refusal: Refusal| refusal.at(name))
    }

    /// All fields as a struct. A repeated field is a `Vec`, a checkbox is a `#[serde(default)] bool`, and a blank
    /// number is `None`; blank text stays `""`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let encoded = self.encoded();
        let fields = serde_html_form::Deserializer::from_bytes(encoded.as_bytes());
        serde_path_to_error::deserialize(fields).map_err(|error| {
            let (field, index) = match error.path().iter().collect_vec()[..] {
                [Segment::Map { key }, Segment::Seq { index }] => (key, *index),
                [Segment::Map { key }] if self.all(key).count() == 1 => (key, 0),
                _ => {
                    return Refusal::invalid("Part of the form is missing or was sent twice. Reload it and try again.");
                }
            };
            let typed = self.all(field).nth(index).unwrap_or_default();
            Refusal::invalid(explain(typed, error.inner().to_string())).at(field)
        })
    }

    /// The fields whose names start with the prefix, under the rest of their names.
    #[must_use]
    pub fn part(&self, prefix: &str) -> Self {
        self.fields.iter().filter_map(|(name, value)| Some((name.strip_prefix(prefix)?, value))).collect()
    }

    #[must_use]
    pub fn without(mut self, is_dropped: impl Fn(&str) -> bool) -> Self {
        self.fields.retain(|field| !is_dropped(&field.0));
        self
    }

    pub(super) fn encoded(&self) -> String {
        form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.fields).finish()
    }

    pub(super) fn encoded_without(&self, name: &str) -> String {
        self.clone().without(|field| field == name).encoded()
    }

    /// Shows the form's page again under the refusal's status, with what was typed and the field at fault marked.
    pub async fn refused<F: Future<Output = Reply>>(
        self,
        error: impl Into<app::Error>,
        page: impl FnOnce(Self) -> F,
    ) -> Reply {
        let refusal = for_people(error.into().into_refusal());
        let status = status_of(refusal.code);
        let mut response = page(Self { refusal: Some(refusal), ..self }).await?;
        *response.status_mut() = status;
        Ok(response)
    }

    pub fn refusal(&self) -> Option<&Refusal> {
        self.refusal.as_ref()
    }

    /// The refusal's sentence, if it is about this field.
    pub fn error(&self, name: impl AsRef<str>) -> Option<&str> {
        let refusal = self.refusal().filter(|refusal| refusal.field.as_deref() == Some(name.as_ref()))?;
        Some(&refusal.detail)
    }
}

/// Our own types answer in whole sentences. The parsers of numbers and choices speak to programmers, and give
/// only text; a test holds each kind, so that a parser which rewords one is noticed.
fn explain(typed: &str, cause: String) -> String {
    let typed = text::preview(typed);
    match cause {
        _ if cause.ends_with('.') => cause,
        _ if typed.is_empty() => "Fill in the marked field.".to_owned(),
        _ if cause.starts_with("number too") => format!("{typed} is out of range."),
        _ if cause.starts_with("invalid digit") => {
            format!("“{typed}” is not a whole number from 0 up. Write it like 20.")
        }
        _ if cause.starts_with("invalid float") => format!("“{typed}” is not a number. Write it like 2.5."),
        _ => format!("“{typed}” is not one of the choices here."),
    }
}
