//! A connection made ready to call, and the reading of what it sends back.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use bytes::{Bytes, BytesMut};
use reqwest::{
    Method, Request, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER},
};
use secrecy::{ExposeSecret, SecretString};
use switchproof_domain::{
    limits,
    providers::{
        address::Reach,
        call::{CallError, Completion, Effect, Reason},
        connection::Binding,
        headers::{self, Headers},
        wire::{self, Format},
    },
    refusal::Refusal,
};
use url::Url;

const LONGEST_MESSAGE_BYTES: usize = 2000;

/// Holds a secret in the clear, so it has no `Debug`.
#[derive(Clone)]
pub struct Endpoint(Arc<Prepared>);

struct Prepared {
    reach: Reach,
    binding: Binding,
    chat_url: Url,
    responses_url: Url,
    headers: HeaderMap,
    secrets: Vec<SecretString>,
}

/// A whole reply of any status.
pub struct Reply {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    pub body: Bytes,
}

impl Endpoint {
    pub(super) fn new(
        reach: Reach,
        binding: Binding,
        chat_url: Url,
        secret: Option<String>,
        extra: &Headers,
    ) -> anyhow::Result<Self> {
        let preset = binding.dialect.preset();
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in preset.format.headers() {
            headers.insert(*name, HeaderValue::from_static(value));
        }
        for (name, value) in extra {
            let mut value = HeaderValue::try_from(value)?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name)?, value);
        }
        let secrets =
            secret.as_deref().into_iter().chain(headers::secret_parts(extra)).map(SecretString::from).collect();
        if let Some(secret) = &secret {
            let (name, scheme) = preset.auth;
            let mut value = HeaderValue::try_from(format!("{scheme}{secret}"))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        let responses_url = binding.url(Format::Responses.path())?;
        Ok(Self(Arc::new(Prepared { reach, binding, chat_url, responses_url, headers, secrets })))
    }

    pub(super) fn reach(&self) -> Reach {
        self.0.reach
    }

    pub(super) fn post(&self, format: Format, body: Vec<u8>, timeout: Duration) -> Request {
        let url = if format == Format::Responses { &self.0.responses_url } else { &self.0.chat_url };
        let mut request = self.request(Method::POST, url.clone(), timeout);
        *request.body_mut() = Some(body.into());
        request
    }

    pub(super) fn url(&self, path: &str) -> Result<Url, Refusal> {
        self.0.binding.url(path)
    }

    pub(super) fn get_models(&self, timeout: Duration) -> Result<Request, Refusal> {
        Ok(self.request(Method::GET, self.0.binding.models_url()?, timeout))
    }

    fn request(&self, method: Method, url: Url, timeout: Duration) -> Request {
        let mut request = Request::new(method, url);
        *request.headers_mut() = self.0.headers.clone();
        *request.timeout_mut() = Some(timeout);
        request
    }

    /// Reads a body to its end, or to the answer limit.
    pub async fn read(&self, response: Response) -> Result<Reply, CallError> {
        self.read_within(response, |bytes| limits::ANSWER.check(bytes)).await
    }

    pub async fn read_within(
        &self,
        mut response: Response,
        has_room: impl Fn(usize) -> Result<(), Refusal>,
    ) -> Result<Reply, CallError> {
        let mut body = BytesMut::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.failure(error))? {
            if let Err(refusal) = has_room(body.len() + chunk.len()) {
                return Err(CallError {
                    reason: Reason::AnswerTooLarge,
                    effect: Effect::Uncertain,
                    message: refusal.detail,
                });
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Reply { status: response.status(), retry_after: retry_after(response.headers()), body: body.freeze() })
    }

    pub fn completion(&self, format: Format, reply: &Reply) -> Result<Completion, CallError> {
        wire::read_reply(self.0.binding.dialect, format, reply.status.as_u16(), reply.retry_after, &reply.body)
            .map_err(|error| CallError { message: self.scrub(&error.message), ..error })
    }

    /// Decides what a network error means for the bill: only a failed connect proves that nothing was sent.
    pub fn failure(&self, error: reqwest::Error) -> CallError {
        let (unsent, timed_out) = (error.is_connect(), error.is_timeout());
        let error = anyhow::Error::from(error.without_url());
        if let Some(refusal) = error.chain().find_map(|cause| cause.downcast_ref::<Refusal>()) {
            return super::not_allowed(refusal.clone());
        }
        let message = match timed_out {
            true => "The provider did not answer in time.".to_owned(),
            false => self.scrub(&error.root_cause().to_string()),
        };
        match unsent {
            true => CallError { reason: Reason::ProviderUnreachable, effect: Effect::Retry { after: None }, message },
            false => CallError { reason: Reason::PaidEffectUnknown, effect: Effect::Uncertain, message },
        }
    }

    /// Makes a provider's error text fit to keep and show: some of them quote the key back.
    pub fn scrub(&self, text: &str) -> String {
        let secrets = self.0.secrets.iter().map(ExposeSecret::expose_secret);
        let mut text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"));
        text.truncate(text.floor_char_boundary(LONGEST_MESSAGE_BYTES));
        text
    }
}

/// Reads milliseconds, seconds with or without a fraction, or a date.
#[expect(clippy::disallowed_methods, reason = "a provider's date is in real time, however ours is shifted")]
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let seconds =
        |name, per_second: f64| Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? / per_second).ok();
    seconds("retry-after-ms", 1000.0).or_else(|| seconds(RETRY_AFTER.as_str(), 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(text(RETRY_AFTER.as_str())?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
