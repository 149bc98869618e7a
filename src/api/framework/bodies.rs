//! The two shapes of a JSON answer: data in the `customer/v1` envelope, and an RFC 9457 problem.

use serde::{Deserialize, Serialize};
use switchproof_domain::refusal::{Code, Refusal};
use utoipa::ToSchema;

use crate::system::request_id;

pub const SCHEMA: &str = "customer/v1";
pub const PROBLEM_JSON: &str = "application/problem+json";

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

/// A refusal, as RFC 9457 problem details.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    pub code: Code,
    pub status: u16,
    /// This is what happened and what to do about it.
    pub detail: String,
    /// Finds the request in the server's log.
    pub request_id: String,
    /// This names the input at fault, when there is one.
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
