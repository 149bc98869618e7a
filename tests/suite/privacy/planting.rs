//! Puts a marker into every place where content can enter.

use reqwest::{
    Method,
    multipart::{Form, Part},
};
use serde_json::{Value, json};
use switchproof::app::{
    cases,
    grading::scorers,
    releases::rollouts::observing,
    runs::{RunRef, samples::ChosenCase},
    traffic::capturing,
};
use switchproof_domain::{
    cases::sample::ComparisonKind,
    grading::scorer::Scorer,
    runs::{plan::PlanRequest, shortlists::request::ShortlistRequest},
};

use crate::support::{
    Answer, BIG, Caller, JUDGE, Rig, SMALL, Sent, asking, eventually, path_of, right_answer, typed, with,
};

/// No mask knows this shape.
pub const MARKER: &str = "zoe-marker-quist";
/// This is only ever said about something that holds the marker, so it must go with that.
pub const HEARSAY: &str = "elm street";

pub fn script(sent: &Sent) -> Answer {
    match sent.model() {
        JUDGE => Answer::text(json!({"reason": format!("It names {MARKER}."), "verdict": "pass"}).to_string()),
        SMALL if sent.is(SMALL, 1) => Answer::text(json!({MARKER: 1}).to_string()),
        SMALL if sent.is(SMALL, 3) => Answer::hang_up(),
        _ if sent.is(SMALL, 2) || sent.prompt() == "Fail" => {
            Answer::raw(400, json!({"error": {"message": format!("No such user: {MARKER}")}}))
        }
        _ if sent.prompt().contains("question") => right_answer(sent),
        _ => Answer::text(HEARSAY),
    }
}

async fn add_case(rig: &Rig, case: Value) -> ChosenCase {
    let case = with(json!({"request": asking("Hello"), "expected_label": "a", "reference_notes": "b"}), case);
    let added = cases::add(&rig.t.app, &rig.t.owner, vec![typed(case)]).await.unwrap().cases[0];
    ChosenCase::new(added.case_id, added.version, false)
}

fn plan(rig: &Rig, kind: ComparisonKind, scorer: Value) -> PlanRequest {
    typed(with(json!(rig.plan), json!({"scorer": scorer, "rule": {"kind": kind, "min_pass_count": 1}})))
}

async fn run_on(rig: &Rig, cases: &[ChosenCase], plan: &PlanRequest) -> RunRef {
    let run = rig.t.start_run(rig.t.comparison(plan.scorer.kind(), cases).await, plan).await;
    rig.t.ended(run).await;
    run
}

async fn buy(rig: &Rig, key: &Caller, path: &str, order: Value) {
    let order = with(order, json!({"approved_epoch": rig.t.epoch().await}));
    key.post(path, order).idempotency_key(&format!("buy-{:x}", rand::random::<u64>())).await.ok();
}

/// The rig must be a judged one of three cases. Returns the runs that have a decision.
pub async fn everywhere(rig: &Rig, key: &Caller, owner: &Caller) -> Vec<RunRef> {
    let cases = in_cases(rig).await;
    let runs = in_runs(rig, &cases).await;
    in_planted_faults_and_a_shortlist(rig, key, &cases).await;
    in_calls_outside_runs(rig, key, &cases[0], runs[1]).await;
    in_what_people_write(rig, key, &runs).await;
    in_forms(rig, owner).await;
    in_live_traffic(rig, key).await;
    runs
}

/// Each case holds it in another part.
async fn in_cases(rig: &Rig) -> Vec<ChosenCase> {
    let prompt = json!({"messages": [{"role": "system", "content": MARKER}, {"role": "user", "content": "Who?"}]});
    let in_an_old_prompt = add_case(rig, json!({"request": prompt})).await;
    let revised = json!({"expected_version": 1, "case": {"request": asking("Who now?")}});
    cases::revise(&rig.t.app, &rig.t.owner, in_an_old_prompt.case_id, typed(revised)).await.unwrap();
    let mut chosen = vec![in_an_old_prompt];
    for part in ["expected_label", "reference_notes", "expected"] {
        chosen.push(add_case(rig, json!({"request": asking(part), part: MARKER})).await);
    }
    chosen.push(add_case(rig, json!({"request": asking(&format!("I am {MARKER}"))})).await);
    chosen.push(add_case(rig, json!({"served": {"answer": {"text": MARKER}, "model": BIG}})).await);
    chosen
}

async fn in_runs(rig: &Rig, cases: &[ChosenCase]) -> Vec<RunRef> {
    let mut chosen = [cases, &rig.cases[..]].concat();
    let judged = run_on(rig, &chosen, &plan(rig, ComparisonKind::Judged, json!(rig.plan.scorer))).await;
    chosen.last_mut().unwrap().expected_label = Some(MARKER.to_owned());
    let labeled = run_on(rig, &chosen, &plan(rig, ComparisonKind::Labeled, json!(Scorer::LabelExact.pinned()))).await;

    let mut expecting_json = Vec::new();
    for question in ["question 1.", "question 4."] {
        expecting_json.push(add_case(rig, json!({"request": asking(question), "expected": {"total": 1}})).await);
    }
    let checks = typed(json!({"name": "Fields", "checks": [{"kind": "json"}]}));
    let checks = scorers::prepare(&rig.t.app, &rig.t.owner, checks).await.unwrap().scorer;
    vec![judged, labeled, run_on(rig, &expecting_json, &plan(rig, ComparisonKind::Labeled, json!(checks))).await]
}

async fn in_planted_faults_and_a_shortlist(rig: &Rig, key: &Caller, cases: &[ChosenCase]) {
    let rule = json!({"rule": {"kind": "judged", "min_pass_count": 1, "planted_faults": true}});
    let run = run_on(rig, &[cases, &rig.cases[..]].concat(), &typed(with(json!(rig.plan), rule))).await;
    let faults = key.get(&path_of(run, "/planted-faults")).await.text;
    assert!(faults.contains(MARKER) && faults.contains(HEARSAY), "{faults}");

    let labeled = plan(rig, ComparisonKind::Labeled, json!(Scorer::LabelExact.pinned()));
    let request = ShortlistRequest::like(labeled, rig.shortlist().await.candidates);
    let comparison = rig.t.comparison(ComparisonKind::Labeled, cases).await;
    rig.t.shortlist_ended(rig.t.start_shortlist(comparison, &request).await).await;
}

async fn in_calls_outside_runs(rig: &Rig, key: &Caller, case: &ChosenCase, run: RunRef) {
    let (case_id, subject) = (case.case_id, json!({"kind": "release", "release_id": rig.candidate}));
    buy(rig, key, "/trials", json!({"case_id": case_id, "case_version": 1, "subject": subject})).await;
    let attempt = json!({"case_id": rig.cases[0].case_id, "answer": {"text": format!("Typed by {MARKER}")}});
    let judge = json!({"connection_id": rig.connection, "model": JUDGE});
    buy(rig, key, "/scorers/try-judge", json!({"judge": judge, "attempt": attempt})).await;
    buy(rig, key, &path_of(run, "/cases/1/ask-again"), json!({})).await;

    let judge = key.post("/scorers", json!({"name": "The judge", "judge": judge})).await.data()["id"].take();
    let controls =
        json!({"question": MARKER, "reference_notes": "n", "right": HEARSAY, "paraphrase": "p", "wrong": "w"});
    let known = json!({"input": MARKER, "notes": "n", "answer": format!("Not {HEARSAY}"), "verdict": "fail"});
    for (part, file) in [("controls", controls), ("known-verdicts", json!({"answers": [known]}))] {
        let path = format!("/scorers/{}/{part}", judge.as_str().unwrap());
        key.put(&path, file).await.ok();
        buy(rig, key, &path, json!({})).await;
    }
}

async fn in_what_people_write(rig: &Rig, key: &Caller, runs: &[RunRef]) {
    key.post(&path_of(runs[1], "/verdicts"), with(rig.review(1, "fail"), json!({"note": MARKER}))).await.ok();
    let entry = key.get("/ledger").await.data()["items"][0]["allocation_id"].take();
    let settlement = json!({"charged_nano_usd": 5, "note": format!("Invoice of {MARKER}")});
    key.post(&format!("/ledger/{}/bulk-settlements", entry.as_str().unwrap()), settlement).await.ok();
    for run in runs {
        let outcome = key.get(&path_of(*run, "/results")).await.data()["outcome"].take();
        let decision =
            json!({"claimed_outcome": outcome, "action": "keep_route", "rationale": format!("See {MARKER}")});
        key.post(&path_of(*run, "/decisions"), decision).await.ok();
    }
    key.post("/releases", json!({"draft_revision": rig.draft, "reason": format!("For {MARKER}")})).await.ok();
    let example = json!({"origin": "authored", "item_id": "one", "request": asking(&format!("Ask {MARKER}"))});
    key.post("/datasets", json!({"name": "Typed", "examples": [example]})).await.ok();
    key.api(Method::POST, "/content-objects").body(format!("Notes on {MARKER}")).await.ok();
}

/// A form that is sent after its session has ended comes back on the sign-in page.
async fn in_forms(rig: &Rig, owner: &Caller) {
    let file = Part::text(format!("input,label\nMail {MARKER},a\n")).file_name("people.csv");
    owner.upload("/e/{env}/cases/import", Form::new().part("file", file)).await.redirect();
    let search = owner.page("/e/{env}/settings/data").await;
    owner.send_form(&search, "[role=search]", &[("text", MARKER)]).await.ok();
    let unsent = rig.t.anonymous().send_form(&search, "[role=search]", &[("text", MARKER)]).await;
    assert!(unsent.text.contains(MARKER), "{}", unsent.status);
}

/// It reaches captures, a provider's error, a rollout's reason, feedback and the samples of live quality.
async fn in_live_traffic(rig: &Rig, key: &Caller) {
    key.put("/captures/retention", json!({"days": 7})).await.ok();
    let stage = |percent: u32| json!({"percent": percent, "min_requests": 100_000, "min_seconds": 0});
    let rollout = json!({
        "release_id": rig.candidate, "expected_revision": 1, "reason": format!("As {MARKER} asked"),
        "stages": [stage(5), stage(100)], "live_quality": {"ceiling_micro_usd": 5_000_000, "sample_percent": 100},
    });
    key.post("/rollouts", rollout).await.ok();
    let application = rig.t.runtime_key().await;
    let chat = async |prompt: &str| application.chat(with(asking(prompt), json!({"model": BIG}))).await;
    let stored_cases = async || key.get("/storage").await.data()["cases"].take();
    let before = stored_cases().await;
    eventually(async || {
        let request_id = chat(&format!("Live {MARKER}")).await.ok().header("x-request-id").to_owned();
        for request_id in [request_id, format!("req_{MARKER}")] {
            let feedback = json!({"request_id": request_id, "score": 1});
            application.request(Method::POST, "/v1/feedback").json(feedback).await.ok();
        }
        observing::flush(&rig.t.app).await.unwrap();
        capturing::flush(&rig.t.app).await;
        (stored_cases().await != before && key.get("/captures").await.text.contains(MARKER)).then_some(())
    })
    .await;
    assert!(chat("Fail").await.text.contains(MARKER));
}
