//! What an operation answers: data in the `customer/v1` envelope, a file, or an RFC 9457 problem.

use axum::{
    body::Body,
    http::{
        HeaderValue, StatusCode,
        header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use serde::Serialize;
use switchproof_domain::{refusal::Refusal, text::to_json};
use utoipa::ToSchema;

use super::{
    bodies::{Enveloped, PROBLEM_JSON, Problem},
    document::Entry,
};

/// The parts of an answer that the operation's declaration fixes.
pub struct Envelope {
    pub kind: &'static str,
    pub status: StatusCode,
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
    /// The name goes into a header, so it is made from ids and never from text that a person typed.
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
