//! What an operation answers: data in the `customer/v1` envelope, a file, or an RFC 9457 problem.

use axum::{
    body::Body,
    http::{
        HeaderValue, StatusCode,
        header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use switchproof_domain::{
    refusal::{Code, Refusal},
    text::to_json,
};
use utoipa::ToSchema;

use super::document::Entry;
use crate::system::request_id;

pub const SCHEMA: &str = "customer/v1";
pub const PROBLEM_JSON: &str = "application/problem+json";

/// What surrounds an operation's data.
pub struct Envelope {
    pub kind: &'static str,
    pub status: StatusCode,
}

/// The body of a successful answer.
#[derive(Serialize)]
pub struct Enveloped<T> {
    schema: &'static str,
    request_id: String,
    kind: &'static str,
    data: T,
}

impl<T> Enveloped<T> {
    pub fn new(kind: &'static str, data: T) -> Self {
        Self { schema: SCHEMA, request_id: request_id(), kind, data }
    }
}

pub trait Output {
    fn describe(entry: &mut Entry);
    fn reply(self, envelope: Envelope) -> Response;
}

impl<T: Serialize + ToSchema> Output for T {
    fn describe(entry: &mut Entry) {
        entry.data = Some(entry.schema::<T>());
    }

    fn reply(self, Envelope { kind, status }: Envelope) -> Response {
        respond(status, "application/json", to_json(&Enveloped::new(kind, self)).into())
    }
}

/// A file, sent as it is and not in the envelope.
pub struct Download {
    /// Made from ids, never from text that a person typed.
    pub file_name: String,
    pub content_type: &'static str,
    pub body: Body,
}

impl Output for Download {
    fn describe(entry: &mut Entry) {
        entry.data = None;
    }

    fn reply(self, envelope: Envelope) -> Response {
        let disposition = [(CONTENT_DISPOSITION, format!("attachment; filename=\"{}\"", self.file_name))];
        (disposition, respond(envelope.status, self.content_type, self.body)).into_response()
    }
}

/// A refusal, as RFC 9457 problem details.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    pub code: Code,
    pub status: u16,
    /// What happened and what to do about it.
    pub detail: String,
    /// Finds the request in the server's log.
    pub request_id: String,
    /// The input at fault, when there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// What else blocks a plan, so that all of it can be fixed at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(no_recursion)]
    pub others: Vec<Problem>,
}

impl Problem {
    pub fn new(Refusal { code, detail, field, others, .. }: Refusal) -> Self {
        let others = others.into_iter().map(Self::new).collect();
        Self { code, status: code.status(), detail, request_id: request_id(), field, others }
    }
}

pub fn problem(refusal: Refusal) -> Response {
    let problem = Problem::new(refusal);
    let status = StatusCode::from_u16(problem.status).expect("every refusal code has a valid status");
    let mut response = respond(status, PROBLEM_JSON, to_json(&problem).into());
    if status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

fn respond(status: StatusCode, content_type: &'static str, body: Body) -> Response {
    (status, [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "no-store")], body).into_response()
}
