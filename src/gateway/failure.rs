//! Errors, in the shape of the caller's own API. Each says whether sending the request again is safe.

use std::time::Duration;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header::RETRY_AFTER},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use switchproof_domain::{
    providers::{
        call::{CallError, Effect, Reason},
        wire::{self, Format},
    },
    refusal::{Code, Refusal},
    traffic::{RequestEnding, fallback},
};

use crate::provider::{Endpoint, Reply};

/// A node that is short of memory or of its database asks clients to wait this long.
pub const RETRY_AFTER_BUSY: Duration = Duration::from_secs(1);

pub struct Failure {
    pub status: StatusCode,
    pub ending: RequestEnding,
    pub code: &'static str,
    pub effect: Effect,
    /// Another model may well answer where this one did not.
    pub is_down: bool,
    /// An earlier call for the same request may have been charged.
    follows_a_charge: bool,
    error: Box<Value>,
}

impl From<Refusal> for Failure {
    fn from(Refusal { code, detail, field, .. }: Refusal) -> Self {
        // OpenAI's clients expect these two for an unknown model and a bad request.
        let status = match code.status() {
            _ if code == Code::RouteNotFound => StatusCode::NOT_FOUND,
            422 => StatusCode::BAD_REQUEST,
            status => StatusCode::from_u16(status).expect("every refusal code has a valid status"),
        };
        let effect = match code {
            Code::StorageUnavailable | Code::ServerBusy => Effect::Retry { after: Some(RETRY_AFTER_BUSY) },
            Code::RequestTimeout => Effect::Retry { after: None },
            _ => Effect::Free,
        };
        let code = code.as_str();
        let error = Box::new(json!({ "message": detail, "type": error_type(status), "param": field, "code": code }));
        Self { status, ending: RequestEnding::Refused, code, effect, is_down: false, follows_a_charge: false, error }
    }
}

impl From<CallError> for Failure {
    fn from(error: CallError) -> Self {
        Self::from_call(error, StatusCode::BAD_GATEWAY)
    }
}

impl Failure {
    fn from_call(error: CallError, status: StatusCode) -> Self {
        let is_down = fallback::is_down(&error, status.as_u16());
        let CallError { reason, effect, message } = error;
        let (code, message) = (reason.as_str(), format!("The call failed: {}. {message}", reason.sentence()));
        let error = Box::new(json!({ "message": message, "type": error_type(status), "param": null, "code": code }));
        Self { status, ending: RequestEnding::ProviderFailed, code, effect, is_down, follows_a_charge: false, error }
    }

    /// Keeps the provider's status and codes, which applications branch on. A rejected key is the exception:
    /// passed on, it would blame the application's own.
    pub fn from_reply(error: CallError, reply: &Reply) -> Self {
        if error.reason == Reason::KeyRejected || reply.status.as_u16() < 400 {
            return error.into();
        }
        let mut failure = Self::from_call(error, reply.status);
        let provider_body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        for member in ["type", "param", "code"] {
            if let Some(word) = provider_body["error"][member].as_str() {
                failure.error[member] = word.into();
            }
        }
        failure
    }

    /// Checks a reply that is no chat, of which only the status can be judged.
    pub fn require_success(endpoint: &Endpoint, reply: &Reply) -> Result<(), Self> {
        if reply.status.is_success() {
            return Ok(());
        }
        endpoint.completion(Format::ChatCompletions, reply).map(drop).map_err(|error| Self::from_reply(error, reply))
    }

    /// Makes this a fallback's failure, which came after `earlier`.
    pub fn follow(&mut self, earlier: &Self) {
        self.follows_a_charge = earlier.follows_a_charge || !earlier.effect.is_free();
        self.add_sentence(&format!(
            "This was the fallback. The call before it failed with HTTP {}.",
            earlier.status.as_u16()
        ));
    }

    pub fn add_sentence(&mut self, sentence: &str) {
        self.error["message"] = format!("{} {sentence}", self.error["message"].as_str().unwrap_or_default()).into();
    }

    pub fn error(&self) -> &Value {
        &self.error
    }

    pub fn respond(self, format: Format) -> Response {
        let effect = if self.follows_a_charge { Effect::Uncertain } else { self.effect };
        let retry = if let Effect::Retry { .. } = effect { "true" } else { "false" };
        let body = wire::error_body(format, self.status.as_u16(), &self.error);
        let mut response = (self.status, [("x-should-retry", retry)], Json(body)).into_response();
        if let Effect::Retry { after: Some(delay) } = effect {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(delay.as_secs_f64().ceil() as u64));
        }
        response
    }
}

fn error_type(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 => "authentication_error",
        403 => "permission_error",
        429 => "rate_limit_error",
        500.. => "server_error",
        _ => "invalid_request_error",
    }
}
