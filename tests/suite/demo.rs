//! `switchproof demo`, as a process.

use std::path::Path;

use serde_json::{Value, json};
use switchproof::{app::Scope, system::Clock};
use switchproof_domain::{refusal::Code, timestamp::Duration};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::{
    operations::{closed_pipe, is_refused, switchproof},
    support::{Caller, TestApp, ThrowawayDatabase, eventually},
};

fn command(dir: &Path, database_url: Option<&str>) -> Command {
    switchproof(&["demo", "--listen=127.0.0.1:0"], dir, database_url)
}

fn read_manifest(dir: &Path) -> Option<Value> {
    Some(serde_json::from_slice(&std::fs::read(dir.join("demo.json")).ok()?).unwrap())
}

pub struct Demo {
    process: Child,
    manifest: Value,
}

impl Demo {
    pub async fn start(dir: &Path, database_url: Option<&str>) -> Self {
        let earlier = read_manifest(dir);
        // Nobody reads its links or its log, and it must serve all the same.
        let mut process = command(dir, database_url).stderr(closed_pipe()).spawn().unwrap();
        let ready = async || {
            assert_eq!(process.try_wait().unwrap(), None, "the demo ended");
            read_manifest(dir).filter(|manifest| Some(manifest) != earlier.as_ref())
        };
        Self { manifest: eventually(ready).await, process }
    }

    fn text(&self, member: &str) -> &str {
        self.manifest[member].as_str().unwrap()
    }

    fn caller(&self) -> Caller {
        let scope = Scope {
            org: self.text("org").parse().unwrap(),
            workspace: self.text("workspace").parse().unwrap(),
            app: self.text("app").parse().unwrap(),
            gateway: self.text("gateway").parse().unwrap(),
            environment: self.text("environment").parse().unwrap(),
        };
        Caller::new(self.text("base_url"), scope)
    }

    fn key(&self, member: &str) -> Caller {
        self.caller().with_secret(self.text(member))
    }

    pub async fn owner(&self) -> Caller {
        let (owner, account) = (self.caller(), &self.manifest["users"][0]);
        let fields = ["email", "password"].map(|field| (field, account[field].as_str().unwrap()));
        owner.submit("/sign-in", &fields).await.redirect();
        owner
    }
}

#[tokio::test]
async fn a_new_comparison_can_be_walked_to_adoption() {
    let (dir, database) = (TempDir::new().unwrap(), ThrowawayDatabase::if_configured().await);
    let demo = Demo::start(dir.path(), database.as_ref().map(ThrowawayDatabase::url).as_deref()).await;
    let (owner, runs) = (demo.owner().await, format!("/comparisons/{}/runs", demo.text("comparison")));
    owner.page("/e/{env}").await.shows("simulated provider");

    let staging = owner.page("/e/{env}/settings/environments").await.attributes("a[href^='/e/']", "href");
    let staging = staging.iter().find(|href| !href.contains(demo.text("environment"))).unwrap();
    let releases = owner.page(&format!("/e/{}/releases", staging.split('/').nth(2).unwrap())).await;
    releases.shows("Complete").shows("“Live quality” tripped");

    let now = Clock::default().now();
    let week = format!("{runs}/{}/results?cohort_from={}&cohort_to={now}", demo.text("run"), now - Duration::days(7));
    let seeded = demo.key("management_key").get(&week).await.data();
    assert_eq!((&seeded["outcome"], &seeded["content_withheld"]), (&json!("meets_bar"), &json!(true)));
    assert_eq!((&seeded["paired"]["baseline_only"], &seeded["paired"]["candidate_only"]), (&json!(3), &json!(3)));
    assert!(seeded["cohort_projection"]["projected_reduction_nano_usd"].as_i64() > Some(0));

    let shortlist = format!("/comparisons/{}/shortlists/{}", demo.text("shortlist_comparison"), demo.text("shortlist"));
    let shortlist = demo.key("management_key").get(&shortlist).await.data();
    assert!(shortlist["winner"] == "Small model" && shortlist["monthly_saving_nano_usd"].as_i64() > Some(0));

    let summaries = owner.get("/runs").await.data()["items"].take();
    for (name, passes) in [("Order details", [16, 13]), ("Tool calls", [12, 10])] {
        let is_named = |run: &&Value| run["comparison_name"].as_str().unwrap().starts_with(name);
        let summary = &summaries.as_array().unwrap().iter().find(is_named).unwrap()["summary"];
        assert_eq!(["baseline", "candidate"].map(|arm| summary[arm]["pass_count"].as_i64().unwrap()), passes, "{name}");
    }

    let pinned = &seeded["run"]["plan"];
    let mut plan = json!({
        "sample_set_version": 1, "baseline": pinned["arms"][0]["subject"], "candidate": pinned["arms"][1]["subject"],
        "scorer": pinned["scorer"], "rule": pinned["rule"], "ceiling_micro_usd": 2_000_000,
    });
    plan["approved_epoch"] =
        owner.post(&format!("{runs}/preflight"), plan.clone()).await.data()["authority_epoch"].take();
    let run_id = owner.post(&runs, plan).idempotency_key("again").await.data()["run_id"].take();
    let run = format!("{runs}/{}", run_id.as_str().unwrap());
    eventually(async || (owner.get(&run).await.data()["state"] == "complete").then_some(())).await;
    let change = json!({"claimed_outcome": "meets_bar", "action": "change_route"});
    let decision_id = owner.post(&format!("{run}/decisions"), change).await.data()["decision"]["decision_id"].take();
    let cited = json!({"comparison_id": demo.text("comparison"), "run_id": run_id, "decision_id": decision_id});
    let release = owner.post("/releases", json!({"draft_revision": 2, "comparison": cited})).await.data();
    owner.post("/releases/deploy", json!({"release_id": release["release_id"], "expected_revision": 1})).await.ok();

    let messages = json!([{"role": "user", "content": "My invoice is wrong."}]);
    let application = demo.key("runtime_key");
    let ask = |stream| application.chat(json!({"model": demo.text("route"), "messages": messages, "stream": stream}));
    let served =
        eventually(async || Some(ask(false).await.json()).filter(|reply| reply["model"] == "sim-heron-small")).await;
    assert_eq!(served["choices"][0]["message"]["content"], "billing");
    assert!(ask(true).await.text.contains(r#""content":"billing""#));
}

#[tokio::test]
async fn it_replaces_an_earlier_demo_and_nothing_else() {
    let (dir, database) = (TempDir::new().unwrap(), ThrowawayDatabase::if_configured().await);
    let (dir, url) = (dir.path(), database.as_ref().map(ThrowawayDatabase::url));
    let mut first = Demo::start(dir, url.as_deref()).await;
    is_refused(command(dir, url.as_deref()), "a demo is running").await;
    first.process.kill().await.unwrap();

    let mut second = Demo::start(dir, url.as_deref()).await;
    second.caller().with_secret(first.text("management_key")).get("/comparisons").await.refused(Code::Unauthenticated);
    assert_ne!(first.manifest["users"], second.manifest["users"]);
    second.process.kill().await.unwrap();

    let real = TestApp::with(|settings| (settings.data_dir, settings.database_url) = (dir.into(), url.clone())).await;
    is_refused(command(dir, url.as_deref()), "never touches").await;
    real.full_key().await.get("/comparisons").await.ok();
}

#[tokio::test]
async fn it_leaves_no_trace_in_a_real_installation() {
    let t = TestApp::start().await;
    let settings = &t.app.settings;
    is_refused(command(&settings.data_dir, None), "never touches").await;
    assert!(!settings.data_dir.join("demo.lock").exists());
}
