//! Set-up that tests share, from single things to a whole comparison that is ready to run.
//!
//! ```ignore
//! let rig = Rig::labeled(4, |sent| if sent.is(SMALL, 2) { Answer::text("wrong") } else { right_answer(sent) }).await;
//! let run = rig.run().await;                       // started and ended; `rig.start()` does not wait
//! rig.t.full_key().await.get(&path_of(run, "/results")).await.data();
//! ```

use serde_json::{Value, json};
use switchproof::app::{
    cases,
    grading::scorers,
    money::purchases::Approval,
    providers::{bounds, connections},
    releases::{self, Citation, deployments, drafts},
    results::{
        self,
        decisions::{self, NewDecision},
        reviews,
    },
    runs::{
        self, Run, RunRef, comparisons, plans,
        samples::{self, ChosenCase},
        shortlists::{self, Shortlist, ShortlistRef, rounds},
        starts::{self, Start},
    },
};
use switchproof_domain::{
    cases::{CaseDraft, sample::ComparisonKind},
    grading::scorer::{PinnedScorer, Scorer},
    id::{ComparisonId, ConnectionId, ReleaseId},
    runs::{
        plan::{PlanRequest, Subject},
        shortlists::request::ShortlistRequest,
    },
};

use super::{Answer, Gate, MockProvider, Sent, TestApp, eventually};

/// The live model, at $2 and $8 a million tokens. With the mock's usual usage a call costs 280,000 nano-USD.
pub const BIG: &str = "big-1";
/// The candidate, at $0.50 and $2: 70,000 nano-USD a call.
pub const SMALL: &str = "small-1";
/// A model of another family, at $1 and $4: 140,000 nano-USD a call.
pub const JUDGE: &str = "judge-1";

/// A request type, from the JSON that the API would take.
#[track_caller]
pub fn typed<T: serde::de::DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

/// An object with these members added or replaced.
pub fn with(mut object: Value, members: Value) -> Value {
    object.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    object
}

/// The path of a run under its environment, then `rest`. The API and the portal agree on it.
pub fn path_of(run: RunRef, rest: &str) -> String {
    format!("/comparisons/{}/runs/{}{rest}", run.comparison, run.run)
}

/// The run in a start's answer.
pub fn run_of(started: &Value) -> RunRef {
    typed(json!({"comparison": started["comparison_id"], "run": started["run_id"]}))
}

/// A chat request of one user message.
pub fn asking(prompt: &str) -> Value {
    json!({"messages": [{"role": "user", "content": prompt}]})
}

/// Answers each of [`TestApp::cases`] with its label, and as the judge passes everything.
pub fn right_answer(sent: &Sent) -> Answer {
    if sent.model() == JUDGE { ruling("pass") } else { Answer::text(sent.prompt().replace("question", "answer")) }
}

/// A judge's reply.
pub fn ruling(verdict: &str) -> Answer {
    Answer::text(json!({"reason": "As the notes say.", "verdict": verdict}).to_string())
}

impl Sent {
    /// Whether this asks that model about that one of [`TestApp::cases`]. It holds for a judge too.
    pub fn is(&self, model: &str, case: usize) -> bool {
        self.model() == model && self.prompt().contains(&format!("question {case}."))
    }
}

impl TestApp {
    /// An OpenAI-style connection with every grant, and bounds for [`BIG`], [`SMALL`] and [`JUDGE`].
    pub async fn connection(&self, provider: &MockProvider) -> ConnectionId {
        let new = json!({
            "name": format!("Mock {:x}", rand::random::<u16>()), "dialect": "compatible", "base_url": provider.url,
            "secret": "mock-provider-secret", "grants": ["application", "comparison", "judge"],
        });
        let id = connections::create(&self.app, &self.owner, typed(new)).await.unwrap().connection_id;
        for (model, input, output) in [(BIG, "2", "8"), (SMALL, "0.5", "2"), (JUDGE, "1", "4")] {
            self.bound(id, model, input, output).await;
        }
        id
    }

    /// Prices a model in USD a million tokens. Its family is its name up to the dash.
    pub async fn bound(&self, connection: ConnectionId, model: &str, input: &str, output: &str) {
        let (family, price) = (model.split('-').next(), json!({"input": input, "output": output}));
        let new = json!({"model": model, "family": family, "price": price, "max_output_tokens": 256});
        bounds::confirm(&self.app, &self.owner, connection, typed(new)).await.unwrap();
    }

    /// Saves a draft whose `*` route goes to the model, and returns its revision.
    pub async fn draft(&self, connection: ConnectionId, model: &str) -> i64 {
        self.draft_of(json!({"*": {"connection_id": connection, "model": model}})).await
    }

    pub async fn draft_of(&self, routes: Value) -> i64 {
        drafts::save(&self.app, &self.owner, typed(json!({"configuration": {"routes": routes}})))
            .await
            .unwrap()
            .revision
    }

    pub async fn release(&self, draft_revision: i64) -> ReleaseId {
        let new = typed(json!({"draft_revision": draft_revision}));
        releases::create(&self.app, &self.owner, new).await.unwrap().release_id
    }

    /// Releases and deploys a draft, and waits until the gateway serves it.
    pub async fn go_live(&self, draft_revision: i64) -> ReleaseId {
        let release = self.release(draft_revision).await;
        let head = async || deployments::head(&self.app, &self.owner).await.unwrap();
        let deploy = json!({"release_id": release, "expected_revision": head().await.revision});
        deployments::deploy(&self.app, &self.owner, typed(deploy)).await.unwrap();
        switchproof::app::traffic::serving::refresh(&self.app).await.unwrap();
        release
    }

    /// Case N, from 1, asks `question N.` and has the label `answer N.` and the notes `notes N.`
    pub async fn cases(&self, count: usize) -> Vec<ChosenCase> {
        self.cases_from(1, count).await
    }

    pub async fn cases_from(&self, first: usize, count: usize) -> Vec<ChosenCase> {
        let draft = |n| CaseDraft {
            expected_label: Some(format!("answer {n}.")),
            reference_notes: Some(format!("notes {n}.")),
            ..CaseDraft::from_prompt(&format!("question {n}."))
        };
        let added = cases::add(&self.app, &self.owner, (first..first + count).map(draft).collect()).await.unwrap();
        added.cases.iter().map(|case| ChosenCase::new(case.case_id, case.version, false)).collect()
    }

    /// A comparison with these cases published as its sample version 1.
    pub async fn comparison(&self, kind: ComparisonKind, cases: &[ChosenCase]) -> ComparisonId {
        let new = typed(json!({"name": "Cheaper model", "kind": kind}));
        let id = comparisons::create(&self.app, &self.owner, new).await.unwrap().comparison_id;
        samples::publish(&self.app, &self.owner, id, cases).await.unwrap();
        id
    }

    pub async fn judge(&self, connection: ConnectionId, model: &str) -> PinnedScorer {
        let new = json!({"name": "The judge", "judge": {"connection_id": connection, "model": model}});
        scorers::prepare(&self.app, &self.owner, typed(new)).await.unwrap().scorer
    }

    /// Approves a plan and starts it under a new idempotency key.
    pub async fn start_run(&self, comparison: ComparisonId, plan: &PlanRequest) -> RunRef {
        let approved_epoch = plans::preflight(&self.app, &self.owner, comparison, plan).await.unwrap().authority_epoch;
        let idempotency_key = format!("attempt-{:x}", rand::random::<u64>());
        let start = Start { plan: plan.clone(), approved_epoch, idempotency_key, definition: None };
        starts::start(&self.app, &self.owner, comparison, start).await.unwrap().reference()
    }

    /// Waits for a run to end.
    pub async fn ended(&self, run: RunRef) -> Run {
        let read = async || runs::get(&self.app, &self.owner, run).await.unwrap();
        eventually(async || Some(read().await).filter(|run| run.state.is_terminal())).await
    }

    pub async fn start_shortlist(&self, comparison: ComparisonId, request: &ShortlistRequest) -> ShortlistRef {
        let idempotency_key = format!("attempt-{:x}", rand::random::<u64>());
        let approval = Approval { approved_epoch: self.epoch().await, idempotency_key };
        rounds::start(&self.app, &self.owner, comparison, request.clone(), approval).await.unwrap().reference()
    }

    /// Waits for a shortlist to end.
    pub async fn shortlist_ended(&self, at: ShortlistRef) -> Shortlist {
        let read = async || shortlists::get(&self.app, &self.owner, at).await.unwrap();
        eventually(async || Some(read().await).filter(|shortlist| !shortlist.is_going())).await
    }

    /// Decides `keep_route` or `change_route` on whatever the outcome is.
    pub async fn decide(&self, run: RunRef, action: &str) -> Citation {
        let outcome = results::get(&self.app, &self.owner, run).await.unwrap().assessment.outcome;
        let new: NewDecision = typed(json!({"claimed_outcome": outcome, "action": action}));
        let decision_id = decisions::record(&self.app, &self.owner, run, new).await.unwrap().decision_id;
        Citation { comparison_id: run.comparison, run_id: run.run, decision_id }
    }
}

/// [`BIG`] is live, [`SMALL`] is drafted and released, and a sample is published.
pub struct Rig {
    pub t: TestApp,
    pub provider: MockProvider,
    pub connection: ConnectionId,
    pub live: ReleaseId,
    /// The candidate's draft revision, and the release made from it.
    pub draft: i64,
    pub candidate: ReleaseId,
    pub cases: Vec<ChosenCase>,
    pub comparison: ComparisonId,
    /// Selects the candidate's release, so that a key can send it too. The bar is to match the baseline.
    pub plan: PlanRequest,
}

impl Rig {
    pub async fn labeled(cases: usize, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Self {
        Self::on(TestApp::start().await, ComparisonKind::Labeled, cases, MockProvider::start(script).await).await
    }

    pub async fn judged(cases: usize, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Self {
        Self::on(TestApp::start().await, ComparisonKind::Judged, cases, MockProvider::start(script).await).await
    }

    /// A labeled run that sends two calls at a time, with its first two waiting at the gate.
    pub async fn with_two_calls_in_flight(cases: usize) -> (Self, RunRef, Gate) {
        let gate = Gate::default();
        let mut rig = Self::labeled(cases, gate.holding(right_answer)).await;
        let run = rig.start_two_calls().await;
        (rig, run, gate)
    }

    /// Starts the plan at two calls at a time, and waits for the first two to reach the provider.
    pub async fn start_two_calls(&mut self) -> RunRef {
        self.plan.concurrency = Some(2);
        let run = self.start().await;
        self.provider.received(2).await;
        run
    }

    pub async fn on(t: TestApp, kind: ComparisonKind, cases: usize, provider: MockProvider) -> Self {
        let connection = t.connection(&provider).await;
        let live = t.go_live(t.draft(connection, BIG).await).await;
        let draft = t.draft(connection, SMALL).await;
        let (candidate, cases) = (t.release(draft).await, t.cases(cases).await);
        let comparison = t.comparison(kind, &cases).await;
        let scorer =
            if kind == ComparisonKind::Judged { t.judge(connection, JUDGE).await } else { Scorer::LabelExact.pinned() };
        let plan = typed(json!({
            "sample_set_version": 1,
            "baseline": {"kind": "applied_release", "release_id": live},
            "candidate": {"kind": "release", "release_id": candidate},
            "scorer": scorer,
            "rule": {"kind": kind, "at_least_baseline_pass_count": true},
            "ceiling_micro_usd": 5_000_000,
        }));
        Self { t, provider, connection, live, draft, candidate, cases, comparison, plan }
    }

    /// The plan with the current epoch, as a start takes it.
    pub async fn approved(&self) -> Value {
        let preflight = plans::preflight(&self.t.app, &self.t.owner, self.comparison, &self.plan).await.unwrap();
        with(json!(self.plan), json!({"approved_epoch": preflight.authority_epoch}))
    }

    /// The plan as a shortlist, with the live model under another prompt as its second candidate.
    pub async fn shortlist(&self) -> ShortlistRequest {
        let route = json!({"connection_id": self.connection, "model": BIG, "system": "Be brief."});
        let release_id = self.t.release(self.t.draft_of(json!({"*": route})).await).await;
        ShortlistRequest::like(self.plan.clone(), vec![self.plan.candidate, Subject::Release { release_id }])
    }

    /// A verdict on the candidate's answer to a case, as the API takes it.
    pub fn review(&self, case: usize, outcome: &str) -> Value {
        json!({"case_id": self.cases[case - 1].case_id, "case_version": 1, "arm_ordinal": 2, "outcome": outcome})
    }

    /// Records that verdict as the owner's.
    pub async fn overrule(&self, run: RunRef, case: usize, outcome: &str) {
        reviews::record(&self.t.app, &self.t.owner, run, typed(self.review(case, outcome))).await.unwrap();
    }

    /// Saves a dataset of the cases and any further example, and gives a definition over it as the API takes one.
    pub async fn definition(&self, further: Option<Value>) -> Value {
        let saved = |(index, case): (usize, &ChosenCase)| json!({"origin": "saved_case", "item_id": format!("item-{index}"), "case_id": case.case_id, "case_version": 1});
        let examples: Vec<_> = self.cases.iter().enumerate().map(saved).chain(further).collect();
        let dataset =
            self.t.full_key().await.post("/datasets", json!({"name": "Support", "examples": examples})).await.data();
        let selection = json!({
            "dataset": {"dataset_id": dataset["dataset_id"], "version": 1, "digest": dataset["digest"]},
            "baseline_release_id": self.live, "candidate_draft_revision": self.draft,
            "scorer": self.plan.scorer, "rule": self.plan.rule, "ceiling_micro_usd": self.plan.ceiling_micro_usd,
        });
        json!({"name": "Weekly check", "kind": self.plan.scorer.kind(), "selection": selection, "idempotency_key": "saved"})
    }

    /// Leaves the connection with only these grants.
    pub async fn grant(&self, purposes: &[&str]) {
        let grants = typed(json!({"grants": purposes, "accept_outage": true}));
        connections::set_grants(&self.t.app, &self.t.owner, self.connection, grants).await.unwrap();
    }

    pub async fn start(&self) -> RunRef {
        self.t.start_run(self.comparison, &self.plan).await
    }

    /// Starts the plan, and waits for the run to end.
    pub async fn run(&self) -> RunRef {
        self.t.ended(self.start().await).await.reference()
    }

    /// The comparison's path under its environment, then `rest`.
    pub fn path(&self, rest: &str) -> String {
        format!("/comparisons/{}{rest}", self.comparison)
    }
}
