//! An installation of its own for one form, in which each thing that its row names is made on demand.

use std::{collections::HashMap, sync::Arc};

use serde_json::{Value, json};
use switchproof::app::{
    Paging,
    cases::imports,
    runs::{self, RunFilter, shortlists},
    team::{
        accounts, audit, invitations,
        scopes::{self, NewScope},
        setup,
    },
    traffic::{metering, serving},
};
use switchproof_domain::cases::import::Source;
use switchproof_domain::{
    money::NanoUsd,
    runs::shortlists::request::ShortlistRequest,
    team::{access::Role, membership::Level},
};

use crate::support::{
    Answer, Caller, Gate, JUDGE, Node, PASSWORD, Rig, SMALL, Sent, TestApp, asking, eventually, path_of, right_answer,
    typed,
};

pub struct Scene {
    pub rig: Rig,
    /// An owner with the content grant, who is signed in.
    pub owner: Caller,
    pub email: String,
    /// The two copies of a double send go to these.
    pub nodes: [String; 2],
    made: HashMap<String, String>,
    gate: Gate,
    /// These live for as long as the scene does.
    second_node: TestApp,
    _empty_node: Option<Arc<Node>>,
}

/// All scenes share one runtime, on which their nodes would otherwise go on polling until the last one has ended.
impl Drop for Scene {
    fn drop(&mut self) {
        self.rig.t.app.stopping.cancel();
        self.second_node.app.stopping.cancel();
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl Scene {
    /// `row` is all of the row's text, since a provider's behaviour has to be chosen before it starts.
    pub async fn start(row: &str) -> Self {
        let (gate, waits, fails) = (Gate::default(), row.contains("{running"), row.contains("{uncertain_entry}"));
        let is_bold = row.contains("{run_in_bold}");
        let held = gate.clone();
        let script = move |sent: &Sent| match () {
            () if sent.uri.path().ends_with("/models") => Answer::raw(200, json!({"data": []})),
            () if waits => right_answer(sent).behind(&held),
            () if fails && sent.is(SMALL, 3) => Answer::text("Hello").without_usage(),
            () if is_bold && sent.is(SMALL, 3) => Answer::text("**answer 3.**"),
            () => right_answer(sent),
        };
        let rig = Rig::labeled(3, script).await;
        let (access, email) = rig.t.member(Role::Owner, true).await;
        let mut owner = rig.t.anonymous();
        owner.submit("/sign-in", &[("email", &email), ("password", PASSWORD)]).await.redirect();
        owner.access = Some(access);
        let second = rig.t.other_node(|_| ()).await;
        let nodes = [rig.t.url.clone(), second.url.clone()];
        Self { rig, owner, email, nodes, made: HashMap::new(), gate, second_node: second, _empty_node: None }
    }

    /// Puts each `{name}`'s value in its place.
    pub async fn fill(&mut self, template: &str) -> String {
        let mut filled = template.to_owned();
        for name in template.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)) {
            if !self.made.contains_key(name) {
                let value = Box::pin(self.make(name)).await;
                self.made.insert(name.to_owned(), value);
            }
            filled = filled.replace(&format!("{{{name}}}"), &self.made[name]);
        }
        filled.split('#').next().unwrap().to_owned()
    }

    async fn make(&mut self, name: &str) -> String {
        let Self { rig, owner, .. } = self;
        let t = &rig.t;
        let path = |link: String| link.trim_start_matches(&t.url).to_owned();
        match name {
            "env" => t.scope.environment.to_string(),
            "email" => self.email.clone(),
            "password" => PASSWORD.to_owned(),
            "provider" => rig.provider.url.clone(),
            "conn" => rig.connection.to_string(),
            "spare" => t.connection(&rig.provider).await.to_string(),
            "candidate" => rig.candidate.to_string(),
            "comparison" => rig.comparison.to_string(),
            "case" => rig.cases[0].case_id.to_string(),
            "user" => t.member(Role::Viewer, true).await.0.person().unwrap().to_string(),
            "key" => t.runtime_key().await.secret().to_owned(),
            "webhook" => {
                let made = owner.post("/webhooks", json!({"url": rig.provider.url})).await.data();
                text(&made["webhook"]["webhook_id"])
            }
            "suspended" => {
                t.sql("UPDATE api_keys SET revoked_at = 1, suspended = TRUE").await.unwrap();
                String::new()
            }
            "other" => {
                let (level, monthly_budget) = (Level::Environment, NanoUsd::ZERO);
                let new = NewScope { level, name: "Side".to_owned(), monthly_budget, content_grant: false };
                scopes::create(&t.app, &t.owner, new).await.unwrap().to_string()
            }
            "setup_link" => {
                let node = self._empty_node.insert(TestApp::empty().await);
                self.nodes = [node.url.clone(), node.url.clone()];
                setup::link(&node.app).await.unwrap().unwrap().trim_start_matches(&node.url).to_owned()
            }
            "invitation_link" => {
                let membership = typed(json!({"role": "viewer"}));
                path(invitations::invite(&t.app, &t.owner, "invited@example.com", membership).await.unwrap())
            }
            "reset_link" => path(accounts::reset_password(&t.app, &self.email).await.unwrap()),
            "further_cases" => t.cases_from(4, 2).await.len().to_string(),
            "refused_plan" => {
                let connection = t.connect_as("gemini", &rig.provider.url, SMALL).await;
                let route = json!({"connection_id": connection, "model": SMALL, "parameters": {"seed": 7}});
                rig.draft = t.draft_of(json!({"*": route})).await;
                rig.plan_query()
            }
            "newer_draft" => t.draft(rig.connection, JUDGE).await.to_string(),
            "rollout" | "paused_rollout" | "watched_rollout" => {
                let quality = json!({"ceiling_micro_usd": 9, "monthly_ceiling_micro_usd": 9});
                let new = json!({"release_id": rig.candidate, "expected_revision": 1, "live_quality": quality});
                let id = text(&owner.post("/rollouts", new).await.data()["rollout_id"]);
                match name {
                    "paused_rollout" => drop(owner.post(&format!("/rollouts/{id}/pause"), json!({})).await.ok()),
                    "watched_rollout" => {
                        for stage in 1..=3 {
                            owner.post(&format!("/rollouts/{id}/advance"), json!({"from_stage": stage})).await.ok();
                        }
                    }
                    _ => {}
                }
                id
            }
            "deployed" => t.go_live(rig.draft).await.to_string(),
            "run" | "run_in_bold" => rig.run().await.run.to_string(),
            "running" => rig.start_two_calls().await.run.to_string(),
            "shortlist" => {
                let at = t.start_shortlist(rig.comparison, &rig.shortlist().await).await;
                t.shortlist_ended(at).await.shortlist_id.to_string()
            }
            "running_shortlist" => {
                let request = ShortlistRequest { concurrency: Some(2), ..rig.shortlist().await };
                let at = t.start_shortlist(rig.comparison, &request).await;
                rig.provider.received(2).await;
                at.shortlist.to_string()
            }
            "canceled" => {
                let started = shortlists::list(&t.app, &t.owner, rig.comparison, Paging::default()).await.unwrap();
                let at = started.items[0].reference();
                shortlists::rounds::cancel(&t.app, &t.owner, at).await.unwrap();
                self.gate.open();
                t.shortlist_ended(at).await;
                String::new()
            }
            "refused_shortlist" => {
                let connection = t.connect_as("gemini", &rig.provider.url, SMALL).await;
                let route = json!({"connection_id": connection, "model": SMALL, "parameters": {"seed": 7}});
                let seeded = t.draft_of(json!({"*": route})).await;
                format!("{}&candidates={}&candidates={seeded}", rig.plan_query(), rig.draft)
            }
            "shortlist_plan" => format!(
                "{}&candidates={}&candidates={}",
                rig.plan_query(),
                rig.draft,
                t.draft(rig.connection, JUDGE).await
            ),
            "decided" => t.decide(rig.run().await, "change_route").await.run_id.to_string(),
            "uncertain_entry" => {
                text(&owner.get(&path_of(rig.run().await, "/results")).await.data()["run"]["allocation_id"])
            }
            "upload" => {
                let (access, file) = (owner.access.as_ref().unwrap(), "input,label\nHello,greeting\nBye,farewell\n");
                imports::hold(&t.app, access, "cases.csv", Source::Whole(file.into())).await.unwrap().to_string()
            }
            "dataset" => {
                let example = json!({"origin": "authored", "item_id": "typed", "request": asking("Hello")});
                text(
                    &owner.post("/datasets", json!({"name": "Typed", "examples": [example]})).await.data()["dataset_id"],
                )
            }
            "saved_dataset" => text(&rig.definition(None).await["selection"]["dataset"]["dataset_id"]),
            "edited_case" => {
                let versions = format!("/test-cases/{}/versions", rig.cases[0].case_id);
                let edit = json!({"expected_version": 1, "case": {"request": {"messages": [{"role": "user", "content": "New"}]}}});
                text(&owner.post(&versions, edit).await.data()["case_id"])
            }
            "definition" => {
                text(&owner.post("/comparison-definitions", rig.definition(None).await).await.data()["definition_id"])
            }
            "matcher" => {
                text(&owner.post("/scorers", json!({"name": "Tool", "settings": {"tool": true}})).await.data()["id"])
            }
            "judge" => {
                let judge = json!({"name": "Judge", "judge": {"connection_id": rig.connection, "model": JUDGE}});
                text(&owner.post("/scorers", judge).await.data()["id"])
            }
            "judge_with_known_verdicts" => {
                let judge = json!({"name": "Judge", "judge": {"connection_id": rig.connection, "model": JUDGE}});
                let id = text(&owner.post("/scorers", judge).await.data()["id"]);
                let known = json!({"answers": [{"input": "q", "notes": "n", "answer": "a", "verdict": "fail"}]});
                owner.put(&format!("/scorers/{id}/known-verdicts"), known).await.ok();
                id
            }
            "captured" => {
                owner.put("/captures/retention", json!({"days": 7})).await.ok();
                let client = t.runtime_key().await;
                serving::refresh(&t.app).await.unwrap();
                for question in ["One?", "Two?", "Three?"] {
                    client
                        .chat(json!({"model": "any", "messages": [{"role": "user", "content": question}]}))
                        .await
                        .ok();
                }
                eventually(async || {
                    metering::flush(&t.app).await.ok();
                    owner.get("/captures").await.data()["items"].get(2).map(|_| String::new())
                })
                .await
            }
            _ => panic!("scene.rs cannot make a {{{name}}}"),
        }
    }

    /// Lets any run end, so that nothing changes by itself afterwards.
    pub async fn come_to_rest(&self) {
        let t = &self.rig.t;
        self.gate.open();
        let started = shortlists::list(&t.app, &t.owner, self.rig.comparison, Paging::default()).await;
        // Some scenes move to another organization, which has no such comparison.
        for shortlist in started.map(|page| page.items).unwrap_or_default() {
            t.shortlist_ended(shortlist.reference()).await;
        }
        for run in runs::list(&t.app, &t.owner, RunFilter::All, Paging::default()).await.unwrap().items {
            t.ended(run.reference()).await;
        }
    }

    /// Lists the audit log, with a line each for the paid calls and the cases, which it does not always record.
    pub async fn effects(&self) -> Vec<String> {
        let t = &self.rig.t;
        let events = audit::list(&t.app, &t.owner, &Default::default(), Paging::LONGEST_PAGE).await.unwrap().items;
        let paid = self.rig.provider.sent().iter().filter(|sent| !sent.uri.path().ends_with("/models")).count();
        let cases = switchproof::app::cases::count(&t.app, &t.owner, &Default::default()).await.unwrap();
        let events = events.into_iter().rev().map(|event| format!("{} {}", event.action, event.summary));
        [format!("{paid} calls"), format!("{cases} cases")].into_iter().chain(events).collect()
    }
}
