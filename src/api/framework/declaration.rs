//! What is said of an operation before it is given its handler.

use axum::http::StatusCode;
use switchproof_domain::refusal::Code;
use utoipa::openapi::HttpMethod;

use super::address::{ROOT, SCOPE};

#[must_use]
pub struct Declaration {
    pub method: HttpMethod,
    /// The path is relative to the environment.
    pub path: &'static str,
    pub id: &'static str,
    pub kind: &'static str,
    pub status: StatusCode,
    pub about: &'static str,
    pub refusals: Vec<Code>,
    pub scoped: bool,
}

impl Declaration {
    /// Answers 201 instead of 200.
    pub fn created(self) -> Self {
        Self { status: StatusCode::CREATED, ..self }
    }

    /// The first sentence is the summary; the rest is the description.
    pub fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    /// Lists the refusals particular to this operation, for the reference.
    pub fn refuses(mut self, refusals: &[Code]) -> Self {
        self.refusals.extend(refusals);
        self
    }

    /// The path names no environment, so the caller's key does.
    pub fn unscoped(self) -> Self {
        Self { scoped: false, ..self }
    }

    pub fn full_path(&self) -> String {
        format!("{ROOT}{}{}", if self.scoped { SCOPE } else { "" }, self.path)
    }

    /// Everything unknown under a comparison gets one answer, so that none confirms what another organization has.
    pub fn not_found(&self) -> Code {
        if self.path.starts_with("/comparisons") { Code::ComparisonNotFound } else { Code::NotFound }
    }
}
