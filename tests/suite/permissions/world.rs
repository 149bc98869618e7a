//! An organization that has one of everything, with known content planted wherever content is kept.

use std::collections::BTreeMap;

use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};
use switchproof::app::{
    runs::RunRef,
    team::invitations,
    traffic::{metering, serving},
};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    digest::Digest,
    team::access::{Credential, Role},
    timestamp::Duration,
};

use super::table::Row;
use crate::support::{
    Answer, Call, Caller, JUDGE, Reply, Rig, SMALL, Sent, eventually, path_of, right_answer, typed, with,
};

pub const PROVIDER_SECRET: &str = "mock-provider-secret";
/// What one call to the live model costs here, in nano-USD and in dollars.
pub const CALL_COSTS: [&str; 2] = ["7004000", "0.007004"];

/// Each person who may import has this waiting. It is their own file, so it needs no grant to see.
pub const UPLOAD: &str = "input,label\nHello,greeting\n";

const TEXTS: [&str; 14] = [
    "question 1.",
    "answer 1.",
    "notes 1.",
    "As the notes say.",
    "planted-prompt",
    "planted-complaint",
    "planted-note",
    "planted-rationale",
    "planted-reason",
    "planted-settlement",
    "planted-control",
    "planted-example",
    "planted-object",
    "planted-traffic",
];

pub struct World {
    pub rig: Rig,
    owner: Caller,
    /// What `{name}` stands for in the table.
    values: BTreeMap<&'static str, String>,
    /// A labeled run, then a judged one, each with its decision.
    runs: Vec<(RunRef, String)>,
    digests: Vec<String>,
}

fn script(sent: &Sent) -> Answer {
    match () {
        () if sent.uri.path().ends_with("/models") => Answer::raw(200, json!({"data": [{"id": SMALL}]})),
        () if sent.is(SMALL, 3) => Answer::raw(500, json!({"error": {"message": "planted-complaint"}})),
        () => right_answer(sent).usage(1234, 567),
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl World {
    pub async fn plant() -> Self {
        let mut rig = Rig::labeled(3, script).await;
        let route = json!({"connection_id": rig.connection, "model": SMALL, "system": "planted-prompt"});
        rig.draft = rig.t.draft_of(json!({"*": route})).await;
        rig.candidate = rig.t.release(rig.draft).await;
        rig.plan.candidate = typed(json!({"kind": "release", "release_id": rig.candidate}));
        rig.plan.rule = typed(json!({"kind": "labeled", "min_pass_count": 1, "max_unknown_cases": 1}));
        let owner = rig.t.person(Role::Owner, true).await;
        let mut world = Self { rig, owner, values: BTreeMap::new(), runs: Vec::new(), digests: Vec::new() };
        Box::pin(world.plant_runs()).await;
        Box::pin(world.plant_cases_and_traffic()).await;
        Box::pin(world.plant_spares()).await;
        world
    }

    async fn plant_runs(&mut self) {
        let Self { rig, owner, values, .. } = self;
        let controls = ["question", "reference_notes", "right", "paraphrase", "wrong"];
        let controls: BTreeMap<_, _> = controls.map(|part| (part, format!("planted-control {part}"))).into();
        let judge =
            json!({"name": "Judge", "judge": {"connection_id": rig.connection, "model": JUDGE}, "controls": controls});
        let judge = owner.post("/scorers", judge).await.data();
        let approval = json!({"approved_epoch": rig.approved().await["approved_epoch"]});
        owner.post(&format!("/scorers/{}/controls", text(&judge["id"])), approval).idempotency_key("first").await.ok();

        let rule = with(json!(rig.plan.rule), json!({"kind": "judged"}));
        let judged_plan = typed(with(json!(rig.plan), json!({"scorer": judge, "rule": rule})));
        let judged = rig.t.start_run(rig.t.comparison(ComparisonKind::Judged, &rig.cases).await, &judged_plan).await;
        for run in [rig.run().await, rig.t.ended(judged).await.reference()] {
            owner
                .post(&path_of(run, "/verdicts"), with(rig.review(1, "pass"), json!({"note": "planted-note"})))
                .await
                .ok();
            let decision =
                json!({"claimed_outcome": "meets_bar", "action": "change_route", "rationale": "planted-rationale"});
            let decided = owner.post(&path_of(run, "/decisions"), decision).await.data();
            self.runs.push((run, text(&decided["decision"]["decision_id"])));
        }

        let request = rig.shortlist().await;
        let shortlist = rig.t.shortlist_ended(rig.t.start_shortlist(rig.comparison, &request).await).await;
        values.extend([
            ("shortlist", shortlist.shortlist_id.to_string()),
            ("listed", json!(request).to_string()),
            ("approved_list", with(json!(request), json!({"approved_epoch": 1})).to_string()),
        ]);

        let (run, decision) = &self.runs[0];
        let cited = json!({"comparison_id": run.comparison, "run_id": run.run, "decision_id": decision});
        let release = json!({"draft_revision": rig.draft, "comparison": cited, "reason": "planted-reason"});
        let release = owner.post("/releases", release).await.data();
        let redeploy = json!({"release_id": rig.live, "expected_revision": 1, "reason": "planted-reason"});
        owner.post("/releases/deploy", redeploy).await.ok();
        let results = owner.get(&path_of(*run, "/results")).await.data();
        let entry = text(&results["run"]["allocation_id"]);
        let settlement =
            json!({"ordinal": 3, "arm_ordinal": 2, "role": "arm", "charged_nano_usd": 5, "note": "planted-settlement"});
        owner.post(&format!("/ledger/{entry}/settlements"), settlement).await.ok();

        let source = owner.get(&path_of(*run, "/cases/1")).await.data()["case"]["source_sha256"].take();
        self.digests =
            [typed(source), Digest::of("answer 1."), Digest::of("notes 1.")].iter().map(Digest::short).collect();
        values.extend([
            ("scorer", text(&judge["id"])),
            ("release", text(&release["release_id"])),
            ("entry", entry),
            ("labeled", rig.comparison.to_string()),
            ("label_rubric", rig.plan.scorer.rubric_digest.to_string()),
            ("judge_rubric", text(&judge["rubric_digest"])),
            ("evidence", text(&results["evidence_digest"])),
            ("plan", json!(rig.plan).to_string()),
            ("approved", rig.approved().await.to_string()),
            ("live", rig.live.to_string()),
            ("conn", rig.connection.to_string()),
            ("provider", rig.provider.url.clone()),
        ]);
    }

    async fn plant_cases_and_traffic(&mut self) {
        let Self { rig, owner, values, .. } = self;
        let (t, asking) =
            (&rig.t, |words: &str| json!({"model": "any", "messages": [{"role": "user", "content": words}]}));
        let definition = rig.definition(None).await;
        let saved = owner.post("/comparison-definitions", definition.clone()).await.data();
        let example = json!({"origin": "authored", "item_id": "typed", "request": asking("planted-example")});
        let dataset = owner.post("/datasets", json!({"name": "Typed", "examples": [example]})).await.data();
        let object = owner.api(Method::POST, "/content-objects").body("planted-object").await.data();

        owner.put("/captures/retention", json!({"days": 7})).await.ok();
        let client = t.runtime_key().await;
        serving::refresh(&t.app).await.unwrap();
        client.chat(asking("planted-traffic")).await.ok();
        crate::support::eventually(async || {
            eventually(async || metering::flush(&t.app).await.ok()).await;
            owner.get("/captures").await.data()["items"].get(0).cloned()
        })
        .await;
        values.extend([
            ("case", rig.cases[0].case_id.to_string()),
            ("other_case", rig.cases[1].case_id.to_string()),
            ("definition", text(&saved["definition_id"])),
            ("selection", definition["selection"].to_string()),
            ("saved_dataset", text(&saved["dataset"]["dataset_id"])),
            ("dataset", text(&dataset["dataset_id"])),
            ("content", text(&object["content_id"])),
            ("upload", Digest::of(UPLOAD).to_string()),
            ("from", (t.app.now() - Duration::hours(2)).to_string()),
            ("until", (t.app.now() + Duration::hours(2)).to_string()),
        ]);
    }

    /// Things for the writes to change or remove, which nothing else depends on.
    async fn plant_spares(&mut self) {
        let Self { rig: Rig { t, provider, .. }, owner, values, .. } = self;
        let Credential::Person(user) = t.member(Role::Viewer, false).await.0.credential else { unreachable!() };
        let standing = typed(json!({"role": "viewer"}));
        invitations::invite(&t.app, &t.owner, "invited@example.com", standing).await.unwrap();
        let invitation = invitations::list(&t.app, &t.owner, Default::default()).await.unwrap().items.remove(0).id;
        let keys = owner.page("/e/{env}/settings/keys").await.attributes("form[action$='/revoke']", "action");
        for name in ["webhook", "receiver"] {
            let new = json!({"name": name, "url": provider.url, "events": ["price.expiring"]});
            values.insert(name, text(&owner.post("/webhooks", new).await.data()["webhook"]["webhook_id"]));
        }
        let rollout =
            json!({"release_id": values["release"], "expected_revision": 2, "live_quality": {"ceiling_micro_usd": 9}});
        let rollout = text(&owner.post("/rollouts", rollout).await.data()["rollout_id"]);
        owner.post(&format!("/rollouts/{rollout}/rollback"), json!({})).await.ok();
        values.extend([
            ("rollout", rollout),
            ("spare", t.connection(provider).await.to_string()),
            ("user", user.to_string()),
            ("other", t.scope.environment.to_string()),
            ("invitation", invitation.to_string()),
            ("key", keys[0].rsplit('/').nth(1).unwrap().to_owned()),
        ]);
    }

    pub fn content(&self) -> impl Iterator<Item = &str> {
        TEXTS.into_iter().chain(self.digests.iter().map(String::as_str))
    }

    pub fn content_in<'a>(&'a self, reply: &Reply) -> impl Iterator<Item = &'a str> {
        self.content().filter(|content| reply.text.contains(content))
    }

    /// All that a write could change, as an owner sees it.
    pub async fn state(&self) -> Vec<String> {
        let lists = "/comparisons /runs /releases /drafts /scorers /connections /test-cases /datasets /comparison-definitions /ledger";
        let mut state = vec![self.rig.provider.count().to_string()];
        for list in lists.split(' ') {
            state.push(self.owner.get(list).await.data().to_string());
        }
        state.extend(self.owner.page("/e/{env}/settings/audit").await.ok().attributes("main time", "datetime"));
        state
    }

    /// A read under a comparison is made of both runs.
    pub fn calls(&self, row: &Row, caller: &Caller) -> Vec<Call> {
        let runs = if row.method == Method::GET && row.path.contains("/comparisons/{") { 2 } else { 1 };
        self.runs.iter().take(runs).map(|run| self.call(row, caller, run)).collect()
    }

    fn call(&self, row: &Row, caller: &Caller, (run, decision): &(RunRef, String)) -> Call {
        let mut values = self.values.clone();
        values.insert(
            "rubric",
            self.values[if *run == self.runs[0].0 { "label_rubric" } else { "judge_rubric" }].clone(),
        );
        values.extend([
            ("comparison", run.comparison.to_string()),
            ("run", run.run.to_string()),
            ("decision", decision.clone()),
        ]);
        let fill = |text: &str| {
            values.iter().fold(text.to_owned(), |text, (name, value)| text.replace(&format!("{{{name}}}"), value))
        };
        let segment = |segment: &str| match segment.trim_end_matches('}').split_once('=') {
            Some((_, value)) => values.get(value).cloned().unwrap_or_else(|| value.to_owned()),
            None => fill(segment),
        };
        let (path, input) = (row.full_path().split('/').map(segment).join("/"), fill(&row.input));
        let (query, body) =
            if input.starts_with('?') { input.split_once(' ').unwrap_or((&input, "")) } else { ("", &*input) };
        let call = caller.request(row.method.clone(), &format!("{path}{query}")).body(body.to_owned());
        if row.is_page() {
            call.header("content-type", "application/x-www-form-urlencoded")
        } else {
            call.idempotency_key("crossed")
        }
    }
}
