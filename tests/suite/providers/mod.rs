//! Hosted providers, each played by a mock that follows the rules which it documents.

mod calls;
mod failures;
mod first_calls;
mod headers;
pub mod hosted;
mod prices;
mod requests;

use serde_json::{Value, json};
use switchproof::app::providers::connections;
use switchproof_domain::{id::ConnectionId, runs::plan::Subject};

use crate::support::{Answer, MockProvider, Rig, Sent, TestApp, path_of, right_answer, typed};

impl TestApp {
    /// Adds a connection with every grant, and prices the model on it.
    pub async fn connect_as(&self, dialect: &str, url: &str, model: &str) -> ConnectionId {
        let new = json!({
            "name": format!("{dialect} {model}"), "dialect": dialect, "base_url": url,
            "secret": "mock-provider-secret", "grants": ["application", "comparison", "judge"],
        });
        let id = connections::create(&self.app, &self.owner, typed(new)).await.unwrap().connection_id;
        self.bound(id, model, "0.5", "2").await;
        id
    }
}

impl Rig {
    /// Writes a plan for the draft as the preflight page's address has it.
    pub fn plan_query(&self) -> String {
        let (live, draft, scorer) = (self.live, self.draft, self.plan.scorer.rubric_digest);
        format!("sample=1&baseline={live}&candidate={draft}&scorer={scorer}&min_pass_count=1&ceiling=1")
    }
}

/// A labeled comparison whose candidate is a model at a provider of its own.
struct Hosted {
    rig: Rig,
    provider: MockProvider,
    connection: ConnectionId,
    model: &'static str,
}

impl Hosted {
    /// The provider answers by the script whatever it does not refuse by its rules.
    async fn start(
        dialect: &'static str,
        model: &'static str,
        cases: usize,
        script: impl Fn(&Sent) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let rig = Rig::labeled(cases, right_answer).await;
        let provider =
            MockProvider::start(move |sent| hosted::refusal(dialect, sent).unwrap_or_else(|| script(sent))).await;
        let connection = rig.t.connect_as(dialect, &provider.url, model).await;
        let mut hosted = Self { rig, provider, connection, model };
        hosted.set_parameters(json!({})).await;
        hosted
    }

    async fn set_parameters(&mut self, parameters: Value) {
        let route = json!({"connection_id": self.connection, "model": self.model, "parameters": parameters});
        self.rig.draft = self.rig.t.draft_of(json!({"*": route})).await;
        self.rig.plan.candidate = Subject::Release { release_id: self.rig.t.release(self.rig.draft).await };
    }
}

/// Runs the plan, and returns its results.
async fn results(rig: &Rig) -> Value {
    let run = rig.run().await;
    rig.t.full_key().await.get(&path_of(run, "/results")).await.data()
}

/// Counts the gaps that have this code as their cause, or else as their detail.
fn gaps(results: &Value, code: &str) -> usize {
    results["gaps"].as_array().unwrap().iter().filter(|gap| gap["cause"] == code || gap["detail"] == code).count()
}
