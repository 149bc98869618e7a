//! Rollouts, through the real gateway.

mod all_traffic;
mod guards;
mod pages;
mod quality;
mod stages;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use switchproof::app::{releases::rollouts::observing, traffic::metering};
use switchproof_domain::id::ReleaseId;

use super::{Live, ask};
use crate::support::{Answer, Reply, Sent, eventually, with};

/// A rollout from `big` to `small`.
struct Trial {
    live: Live,
    new: ReleaseId,
    path: String,
}

fn stage(percent: u32, min_requests: u32) -> Value {
    json!({"percent": percent, "min_requests": min_requests, "min_seconds": 0})
}

/// Half of the traffic, in a stage that no test fills.
fn half() -> Value {
    json!({"stages": [stage(50, 100_000), stage(100, 100_000)]})
}

fn says_its_name(sent: &Sent) -> Answer {
    Answer::text(sent.model())
}

/// Returns the number that a prompt of [`Trial::send`] holds.
fn number(sent: &Sent) -> usize {
    sent.prompt().parse().unwrap()
}

fn said(reply: &Reply) -> String {
    reply.json()["choices"][0]["message"]["content"].as_str().unwrap().to_owned()
}

impl Trial {
    async fn start(terms: Value, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Self {
        Self::on(Live::start("openai", script).await, terms).await
    }

    async fn on(live: Live, terms: Value) -> Self {
        let new = live.t.release(live.t.draft(live.connection, "small").await).await;
        Self::of(live, new, terms).await
    }

    async fn of(live: Live, new: ReleaseId, terms: Value) -> Self {
        let asked = with(json!({"release_id": new, "expected_revision": 1}), terms);
        let id = live.key.post("/rollouts", asked).await.data()["rollout_id"].take();
        Self { live, new, path: format!("/rollouts/{}", id.as_str().unwrap()) }
    }

    /// Sends a conversation for each number, and returns the replies in order, once the guards have seen them.
    async fn send(&self, numbers: std::ops::Range<usize>) -> Vec<Reply> {
        let sent = stream::iter(numbers)
            .map(|number: usize| async move { self.live.client.chat(ask(&number.to_string())).await.ok() });
        let replies: Vec<_> = sent.buffered(8).collect().await;
        observing::flush(&self.live.t.app).await.unwrap();
        replies
    }

    async fn read(&self) -> Value {
        metering::flush(&self.live.t.app).await.unwrap();
        self.live.key.get(&self.path).await.data()
    }

    async fn until(&self, is_reached: impl Fn(&Value) -> bool) -> Value {
        eventually(async || Some(self.read().await).filter(&is_reached)).await
    }

    async fn step(&self, name: &str, body: Value) -> Reply {
        self.live.key.post(&format!("{}/{name}", self.path), body).await
    }

    async fn advance_from(&self, stages: impl IntoIterator<Item = i64>) {
        for stage in stages {
            self.step("advance", json!({"from_stage": stage})).await.ok();
        }
    }

    /// Returns the head's revision, and whether it names the new release.
    async fn head(&self) -> (i64, bool) {
        let head = self.live.key.get("/releases/head").await.data();
        (head["revision"].as_i64().unwrap(), head["release_id"] == json!(self.new))
    }
}

fn guard<'a>(rollout: &'a Value, name: &str) -> &'a Value {
    rollout["guards"].as_array().unwrap().iter().find(|guard| guard["guard"] == name).unwrap()
}

/// Lists the kinds of a rollout's steps, the oldest first.
fn steps(rollout: &Value) -> Vec<&str> {
    rollout["steps"].as_array().unwrap().iter().rev().map(|step| step["kind"].as_str().unwrap()).collect()
}
