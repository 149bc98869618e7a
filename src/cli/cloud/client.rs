//! Calls a server's API with a management key.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use itertools::Itertools;
use reqwest::{Method, RequestBuilder, redirect};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use switchproof_domain::id::{ApplicationId, EnvironmentId, GatewayId, OrgId, WorkspaceId};
use url::Url;

use super::output::{self, Row};
use crate::{
    api,
    app::{Page, Scope, team::identity::Identity},
    cli::{
        addresses,
        terminal::{self, inert},
    },
};

/// The key is only ever read from the environment, since a flag would show it to everyone who lists processes.
const KEY_VARIABLE: &str = "SWITCHPROOF_API_KEY";
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Args)]
#[command(next_help_heading = "Server and scope (the scope defaults to the key's own)")]
pub struct Target {
    /// Where the server is
    #[arg(
        long,
        global = true,
        env = "SWITCHPROOF_BASE_URL",
        value_name = "URL",
        default_value = "http://127.0.0.1:8080",
        value_parser = addresses::web
    )]
    base_url: Url,
    /// The organization
    #[arg(long, global = true, env = "SWITCHPROOF_ORG", value_name = "ID")]
    org: Option<OrgId>,
    /// The workspace
    #[arg(long, global = true, env = "SWITCHPROOF_WORKSPACE", value_name = "ID")]
    workspace: Option<WorkspaceId>,
    /// The application
    #[arg(long, global = true, env = "SWITCHPROOF_APP", value_name = "ID")]
    app: Option<ApplicationId>,
    /// The gateway
    #[arg(long, global = true, env = "SWITCHPROOF_GATEWAY", value_name = "ID")]
    gateway: Option<GatewayId>,
    /// The environment
    #[arg(long, global = true, visible_alias = "env", env = "SWITCHPROOF_ENVIRONMENT", value_name = "ID")]
    environment: Option<EnvironmentId>,
    /// Print the API's answer as JSON
    #[arg(long, global = true)]
    json: bool,
}

impl Target {
    fn scope(&self, key_scope: Option<Scope>) -> Option<Scope> {
        Some(Scope {
            org: self.org.or(key_scope.map(|scope| scope.org))?,
            workspace: self.workspace.or(key_scope.map(|scope| scope.workspace))?,
            app: self.app.or(key_scope.map(|scope| scope.app))?,
            gateway: self.gateway.or(key_scope.map(|scope| scope.gateway))?,
            environment: self.environment.or(key_scope.map(|scope| scope.environment))?,
        })
    }
}

pub struct Client {
    http: reqwest::Client,
    key: String,
    root: String,
    /// The path of the environment, under the root.
    scope: String,
    json: bool,
}

impl Client {
    pub async fn connect(target: Target) -> Result<Self> {
        let key = std::env::var(KEY_VARIABLE).unwrap_or_default().trim().to_owned();
        ensure!(!key.is_empty(), "set {KEY_VARIABLE} to a management key; the portal makes them under Settings › Keys");
        #[expect(
            clippy::disallowed_methods,
            reason = "this client calls Switchproof, at an address that its user gave"
        )]
        let mut http = reqwest::Client::builder().redirect(redirect::Policy::none()).timeout(TIMEOUT);
        if target.base_url.scheme() == "http" {
            // Loading the system's root certificates would take longer than the call.
            http = http.tls_certs_only([]);
        }
        let root = format!("{}{}", target.base_url.as_str().trim_end_matches('/'), api::ROOT);
        let mut client = Self { http: http.build()?, key, root, scope: String::new(), json: target.json };
        let key_scope = match target.scope(None) {
            Some(_) => None,
            None => Some(client.identity().read::<Identity>().await?.scope),
        };
        client.scope = api::fill_scope(api::SCOPE, &target.scope(key_scope).context("the key has no scope")?);
        Ok(client)
    }

    pub fn identity(&self) -> Call {
        self.call("identity.get", Method::GET, "/identity")
    }

    /// `operation` is the id after `customer.`, and `path` is under the environment.
    pub fn get(&self, operation: &'static str, path: &str) -> Call {
        self.call(operation, Method::GET, &format!("{}{path}", self.scope))
    }

    pub fn post(&self, operation: &'static str, path: &str) -> Call {
        self.call(operation, Method::POST, &format!("{}{path}", self.scope))
    }

    pub fn put(&self, operation: &'static str, path: &str) -> Call {
        self.call(operation, Method::PUT, &format!("{}{path}", self.scope))
    }

    pub fn patch(&self, operation: &'static str, path: &str) -> Call {
        self.call(operation, Method::PATCH, &format!("{}{path}", self.scope))
    }

    pub fn delete(&self, operation: &'static str, path: &str) -> Call {
        self.call(operation, Method::DELETE, &format!("{}{path}", self.scope))
    }

    fn call(&self, operation: &'static str, method: Method, path: &str) -> Call {
        let request = self.http.request(method, format!("{}{path}", self.root)).bearer_auth(&self.key);
        Call { operation, request, json: self.json }
    }
}

#[must_use]
pub struct Call {
    operation: &'static str,
    request: RequestBuilder,
    json: bool,
}

impl Call {
    pub fn query(self, query: &impl Serialize) -> Self {
        Self { request: self.request.query(query), ..self }
    }

    pub fn body(self, body: &impl Serialize) -> Self {
        Self { request: self.request.json(body), ..self }
    }

    /// Sends a file as the whole body.
    pub fn upload(self, bytes: impl Into<reqwest::Body>) -> Self {
        Self { request: self.request.header("content-type", "application/octet-stream").body(bytes), ..self }
    }

    /// Leaves time to send a large log over a slow line.
    pub fn patiently(self) -> Self {
        Self { request: self.request.timeout(Duration::from_secs(3600)), ..self }
    }

    pub fn idempotency_key(self, key: &str) -> Self {
        Self { request: self.request.header("idempotency-key", key), ..self }
    }

    pub async fn send(self) -> Result<Answer> {
        let (operation, json) = (self.operation, self.json);
        let envelope: Value = self.accepted().await?.json().await.unwrap_or_default();
        ensure!(
            envelope["schema"] == "customer/v1",
            "customer.{operation} got no Switchproof answer; check --base-url"
        );
        Ok(Answer { envelope, json })
    }

    /// Saves the file that an operation answers with. A download that breaks off leaves nothing behind.
    pub async fn save(self, path: &Path) -> Result<()> {
        let bytes = self.accepted().await?.bytes().await.context("the download broke off")?;
        std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Sends once. Nothing is retried, since some calls spend money.
    async fn accepted(self) -> Result<reqwest::Response> {
        let operation = format!("customer.{}", self.operation);
        let response = self.request.send().await.map_err(|error| {
            let origin = error.url().map(|url| url.origin().ascii_serialization()).unwrap_or_default();
            anyhow!(error.without_url()).context(format!("{operation} got no answer from {origin} (see --base-url)"))
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body: Value = response.json().await.unwrap_or_default();
        let status = status.as_u16();
        let Ok(Refused { detail, code, request_id, others }) = Refused::deserialize(&body) else {
            bail!("{operation} got HTTP {status} and no Switchproof answer; check --base-url");
        };
        if self.json {
            terminal::print(&terminal::json(&body))?;
        }
        let first =
            format!("{operation} was refused (HTTP {status}); detail: {detail}; type={code}; request_id={request_id}");
        let others = others.iter().map(|other| format!("Also: {}; type={}", other.detail, other.code));
        bail!("{}", [first].into_iter().chain(others).map(|line| inert(&line)).join("\n"))
    }

    /// Sends, and returns the answer's data without printing it.
    pub async fn read<T: DeserializeOwned>(self) -> Result<T> {
        self.send().await?.data()
    }

    /// Sends, and prints the answer.
    pub async fn show<T: DeserializeOwned>(self, readable: impl FnOnce(&T) -> String) -> Result<()> {
        self.send().await?.show(readable)
    }

    pub async fn show_fields<T: DeserializeOwned>(self, row: impl FnOnce(&T) -> Row) -> Result<()> {
        self.show(|data: &T| output::fields(row(data))).await
    }

    pub async fn show_page<T: DeserializeOwned>(self, row: impl Fn(&T) -> Row) -> Result<()> {
        self.show(|page: &Page<T>| output::page(page, row)).await
    }
}

/// A problem, whose code may be one that only a newer server knows.
#[derive(Deserialize)]
struct Refused {
    detail: String,
    #[serde(rename = "type")]
    code: String,
    request_id: String,
    #[serde(default)]
    others: Vec<Refused>,
}

pub struct Answer {
    envelope: Value,
    json: bool,
}

impl Answer {
    pub fn data<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.envelope["data"])
            .context("the server answered, but in another version's terms; use its version of switchproof, or --json")
    }

    /// Prints the envelope under `--json`, and otherwise what `readable` makes of its data.
    pub fn show<T: DeserializeOwned>(&self, readable: impl FnOnce(&T) -> String) -> Result<()> {
        terminal::print(&if self.json { terminal::json(&self.envelope) } else { readable(&self.data::<T>()?) })
    }
}
