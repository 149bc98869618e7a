//! Live traffic: serving it, metering it, and what is made of the records.

mod capture_limits;
mod clients;
mod insights;
mod projection;
mod request_list;
mod serving;
mod streams;
mod threads;

use serde_json::{Value, json};
use switchproof::app::{
    NodeLimits,
    providers::connections,
    releases::{self, deployments},
    traffic::{capturing, metering},
};
use switchproof_domain::id::{ConnectionId, ReleaseId};

use crate::support::{Answer, Caller, MockProvider, Sent, TestApp, eventually, typed, with};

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
        let new = json!({
            "name": "Mock", "dialect": dialect, "base_url": provider.url, "secret": "provider-secret",
            "grants": ["application", "comparison"],
        });
        let connection = connections::create(&t.app, &t.owner, typed(new)).await.unwrap().connection_id;
        t.bound(connection, "big", "2", "8").await;
        t.bound(connection, "small", "0.2", "0.8").await;
        let (client, key) = (t.runtime_key().await, t.full_key().await);
        let release = deploy(&t, t.draft(connection, "big").await, Value::Null).await;
        Self { t, provider, client, key, connection, release }
    }

    pub async fn echoing() -> Self {
        Self::start("openai", |sent| Answer::text(sent.prompt())).await
    }

    async fn ship(&self, routes: &[(&str, &str)]) -> ReleaseId {
        let route = |(name, model): &(&str, &str)| {
            (name.to_string(), json!({"connection_id": self.connection, "model": model}))
        };
        deploy(&self.t, self.t.draft_of(routes.iter().map(route).collect()).await, Value::Null).await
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

/// Returns once the head says that the release is applied.
async fn deploy(t: &TestApp, draft_revision: i64, citation: Value) -> ReleaseId {
    let new = typed(json!({"draft_revision": draft_revision, "comparison": citation}));
    let release_id = releases::create(&t.app, &t.owner, new).await.unwrap().release_id;
    let head = async || deployments::head(&t.app, &t.owner).await.unwrap();
    let deploy = typed(json!({"release_id": release_id, "expected_revision": head().await.revision}));
    deployments::deploy(&t.app, &t.owner, deploy).await.unwrap();
    eventually(async || (head().await.applied_release_id == Some(release_id)).then_some(release_id)).await
}
