//! Someone who sends requests: anonymous, signed in, or holding a key.

use futures_util::future::BoxFuture;
use reqwest::{Body, Client, Method, RequestBuilder, multipart, redirect};
use serde_json::Value;
use switchproof::{
    api,
    app::{Access, Scope},
};

use super::Reply;

/// Keeps cookies, and does not follow redirects.
#[derive(Clone)]
pub struct Caller {
    /// What this caller holds, for calling `app` functions as them.
    pub access: Option<Access>,
    /// Fills in `{org}`, `{ws}`, `{app}`, `{gw}` and `{env}`.
    pub scope: Scope,
    url: String,
    client: Client,
    secret: Option<String>,
}

impl Caller {
    pub fn new(url: &str, scope: Scope) -> Self {
        #[expect(clippy::disallowed_methods, reason = "this is the client that tests call the node with")]
        let client = Client::builder().tls_certs_only([]).no_proxy().cookie_store(true);
        let client = client.redirect(redirect::Policy::none()).build().unwrap();
        Self { access: None, scope, url: url.to_owned(), client, secret: None }
    }

    pub fn with_secret(self, secret: impl Into<String>) -> Self {
        Self { secret: Some(secret.into()), ..self }
    }

    /// The same credential, aimed at another scope.
    pub fn in_scope(&self, scope: Scope) -> Self {
        Self { scope, ..self.clone() }
    }

    /// The same browser or key, aimed at another node.
    pub fn at_node(&self, url: &str) -> Self {
        Self { url: url.to_owned(), ..self.clone() }
    }

    pub fn secret(&self) -> &str {
        self.secret.as_deref().expect("this caller holds no key")
    }

    /// A request to any path of the node.
    pub fn request(&self, method: Method, path: &str) -> Call {
        let request = self.client.request(method, format!("{}{}", self.url, api::fill_scope(path, &self.scope)));
        Call(match &self.secret {
            Some(secret) => request.bearer_auth(secret),
            None => request,
        })
    }

    /// A request to an API path under the environment.
    pub fn api(&self, method: Method, path: &str) -> Call {
        self.request(method, &format!("{}{}{path}", api::ROOT, api::SCOPE))
    }

    pub fn get(&self, path: &str) -> Call {
        self.api(Method::GET, path)
    }

    pub fn post(&self, path: &str, body: Value) -> Call {
        self.api(Method::POST, path).json(body)
    }

    pub fn put(&self, path: &str, body: Value) -> Call {
        self.api(Method::PUT, path).json(body)
    }

    pub fn delete(&self, path: &str) -> Call {
        self.api(Method::DELETE, path)
    }

    /// Gets a portal page, such as `/e/{env}/cases`.
    pub fn page(&self, path: &str) -> Call {
        self.request(Method::GET, path).header("accept", "text/html")
    }

    /// Posts a portal form.
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Call {
        Call(self.request(Method::POST, path).0.form(fields)).header("accept", "text/html")
    }

    /// Posts a portal form that holds a file.
    pub fn upload(&self, path: &str, form: multipart::Form) -> Call {
        Call(self.request(Method::POST, path).0.multipart(form)).header("accept", "text/html")
    }

    /// Sends live traffic.
    pub fn chat(&self, body: Value) -> Call {
        self.request(Method::POST, "/v1/chat/completions").json(body)
    }
}

/// A request that is sent when awaited. Send the builder inside it to read a stream as it comes.
#[must_use]
pub struct Call(pub RequestBuilder);

impl Call {
    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value))
    }

    pub fn idempotency_key(self, key: &str) -> Self {
        self.header("idempotency-key", key)
    }

    pub fn json(self, body: Value) -> Self {
        Self(self.0.json(&body))
    }

    pub fn body(self, body: impl Into<Body>) -> Self {
        Self(self.0.body(body))
    }
}

impl IntoFuture for Call {
    type Output = Reply;
    type IntoFuture = BoxFuture<'static, Reply>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { Reply::read(self.0.send().await.unwrap()).await })
    }
}
