//! Live traffic: serving it, metering it, and what is made of the records.

mod capture_limits;
mod clients;
mod compressed;
mod embeddings;
mod fallback;
mod formats;
mod insights;
mod projection;
mod request_list;
mod rollouts;
mod serving;
mod streams;
mod threads;

use reqwest::Method;
use serde_json::{Value, json};
use switchproof::app::{
    NodeLimits,
    providers::connections,
    releases::{self, deployments},
    traffic::{capturing, metering},
};
use switchproof_domain::id::{ConnectionId, ReleaseId};

use crate::support::{Answer, Call, Caller, MockProvider, Reply, Sent, TestApp, eventually, typed, with};

/// What the mock's 100 input and 10 output tokens cost on each model.
const BIG: i64 = 280_000;
const SMALL: i64 = 28_000;

/// A node that serves `big` on its `*` route. `small` is priced too, and `unpriced` is not.
pub struct Live {
    pub t: TestApp,
    pub provider: MockProvider,
    pub client: Caller,
    pub key: Caller,
    connection: ConnectionId,
    release: ReleaseId,
}

pub fn ask(prompt: &str) -> Value {
    json!({"model": "chat", "messages": [{"role": "user", "content": prompt}]})
}

fn ask_with(prompt: &str, members: Value) -> Value {
    with(ask(prompt), members)
}

/// The paths that applications call, and a dialect for each format that a provider speaks.
const PATHS: [&str; 3] = ["/v1/chat/completions", "/v1/responses", "/v1/messages"];
const DIALECTS: [&str; 3] = ["compatible", "responses", "anthropic"];

/// The same question in the format of this path.
fn ask_at(path: &str, prompt: &str) -> Value {
    match path {
        "/v1/responses" => json!({"model": "chat", "input": prompt}),
        _ => ask_with(prompt, json!({"max_tokens": 64})),
    }
}

impl Live {
    pub async fn start(dialect: &str, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Self {
        Self::on(TestApp::start().await, dialect, script).await
    }

    /// Starts it on a node whose limits a test has lowered.
    pub async fn limited(limits: NodeLimits, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Self {
        Self::on(TestApp::with(|settings| settings.limits = limits).await, "openai", script).await
    }

    async fn on(t: TestApp, dialect: &str, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Self {
        let provider = MockProvider::start(script).await;
        let connection = connect(&t, "Mock", dialect, &provider.url).await;
        t.bound(connection, "big", "2", "8").await;
        t.bound(connection, "small", "0.2", "0.8").await;
        let (client, key) = (t.runtime_key().await, t.full_key().await);
        let release = deploy(&t, t.draft(connection, "big").await, Value::Null).await;
        Self { t, provider, client, key, connection, release }
    }

    pub async fn echoing() -> Self {
        Self::start("openai", |sent| Answer::text(sent.prompt())).await
    }

    fn post(&self, path: &str, body: Value) -> Call {
        self.client.request(Method::POST, path).json(body)
    }

    async fn ship_routes(&self, routes: Value) -> ReleaseId {
        deploy(&self.t, self.t.draft_of(routes).await, Value::Null).await
    }

    /// Sends a deploy through the API, which may refuse it.
    async fn try_to_ship(&self, routes: Value) -> Reply {
        let draft = json!({"draft_revision": self.t.draft_of(routes).await});
        let release = self.key.post("/releases", draft).await.data()["release_id"].take();
        let head = self.key.get("/releases/head").await.data()["revision"].take();
        self.key
            .post("/releases/deploy", json!({"release_id": release, "expected_revision": head, "reason": "A test."}))
            .await
    }

    async fn ship(&self, routes: &[(&str, &str)]) -> ReleaseId {
        let route = |(name, model): &(&str, &str)| {
            (name.to_string(), json!({"connection_id": self.connection, "model": model}))
        };
        self.ship_routes(routes.iter().map(route).collect()).await
    }

    /// The newest records, oldest first, once there are that many.
    pub async fn records(&self, count: usize) -> Vec<Value> {
        let records = eventually(async || {
            let mut records: Vec<Value> = typed(self.key.get("/insights/requests").await.data()["items"].take());
            records.reverse();
            (records.len() >= count).then_some(records)
        })
        .await;
        capturing::flush(&self.t.app).await;
        records
    }

    pub async fn insights(&self, query: &str) -> Value {
        metering::flush(&self.t.app).await.unwrap();
        self.key.get(&format!("/insights?{query}")).await.data()
    }
}

async fn connect(t: &TestApp, name: &str, dialect: &str, url: &str) -> ConnectionId {
    let new = json!({
        "name": name, "dialect": dialect, "base_url": url, "secret": "provider-secret",
        "grants": ["application", "comparison"],
    });
    connections::create(&t.app, &t.owner, typed(new)).await.unwrap().connection_id
}

/// Returns once the head says that the release is applied.
async fn deploy(t: &TestApp, draft_revision: i64, citation: Value) -> ReleaseId {
    let new = typed(json!({"draft_revision": draft_revision, "comparison": citation}));
    let release_id = releases::create(&t.app, &t.owner, new).await.unwrap().release_id;
    let head = async || deployments::head(&t.app, &t.owner).await.unwrap();
    let deploy = typed(json!({"release_id": release_id, "expected_revision": head().await.revision}));
    deployments::deploy(&t.app, &t.owner, deploy).await.unwrap();
    eventually(async || (head().await.applied_release_id == Some(release_id)).then_some(release_id)).await
}
