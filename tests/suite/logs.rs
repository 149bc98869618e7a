//! From a log or a capture to a run whose baseline is not bought.

use reqwest::{
    Method,
    multipart::{Form, Part},
};
use serde_json::{Value, json};
use switchproof::app::{
    releases::deployments,
    runs::{
        plans,
        samples::{self, ChosenCase},
    },
    traffic::{metering, serving},
};
use switchproof_domain::{refusal::Code, results::verify::verify, team::access::Role};

use crate::support::{
    Answer, BIG, Caller, MockProvider, Rig, SMALL, TestApp, asking, path_of, press, right_answer, typed, with,
};

/// Entry N asks `question N.` It has the label `answer N.`, and was served that too.
pub fn entry(number: usize, model: &str) -> Value {
    let answer = format!("answer {number}.");
    let response = json!({
        "model": format!("{model}-2026-08-06"), "usage": {"prompt_tokens": 1000, "completion_tokens": 10},
        "choices": [{"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}],
    });
    let request = with(asking(&format!("question {number}.")), json!({"model": model}));
    json!({"request": request, "response": response, "label": answer})
}

pub fn log(entries: impl IntoIterator<Item = Value>) -> String {
    entries.into_iter().map(|entry| format!("{entry}\n")).collect()
}

async fn import(caller: &Caller, file: String) -> Value {
    caller.api(Method::POST, "/test-cases/import").body(file).await.data()
}

/// Makes these cases the sample of the rig's plan, which then takes their served answers.
async fn plan_on(rig: &mut Rig, cases: &Value) {
    let chosen = |case: &Value| typed(json!({"case_id": case["case_id"], "case_version": case["version"]}));
    let chosen: Vec<ChosenCase> = cases.as_array().unwrap().iter().map(chosen).collect();
    let published = samples::publish(&rig.t.app, &rig.t.owner, rig.comparison, &chosen).await.unwrap();
    (rig.plan.sample_set_version, rig.plan.recorded_baseline) = (published.version, true);
}

fn calls_to(provider: &MockProvider, model: &str) -> usize {
    provider.sent().iter().filter(|sent| sent.model() == model).count()
}

fn case_path(case: &Value) -> String {
    format!("/test-cases/{}", case["case_id"].as_str().unwrap())
}

#[tokio::test]
async fn served_answers_are_graded_and_repriced_but_never_bought_or_timed() {
    let mut rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    let mut entries: Vec<_> = (1..=4).map(|number| entry(number, BIG)).collect();
    entries[0]["response"]["usage"].take();
    entries[1]["response"]["choices"][0]["message"]["content"] = "wrong".into();
    entries.push(with(entry(5, BIG), json!({"status": 500})));
    let imported = import(&key, log(entries)).await;
    assert_eq!(
        (&imported["created"], &imported["skipped"], &imported["log"]["failed"]),
        (&json!(4), &json!(1), &json!(1))
    );
    plan_on(&mut rig, &imported["cases"]).await;
    let run = rig.run().await;

    assert_eq!([BIG, SMALL].map(|model| calls_to(&rig.provider, model)), [0, 4]);
    let results = key.get(&path_of(run, "/results")).await.data();
    let (cost, answers) = (&results["cost"], &results["answers"][0]);
    assert_eq!((&results["baseline_pass_count"], &results["outcome"]), (&json!(3), &json!("meets_bar")));
    assert_eq!((&cost["per_arm"][0]["recorded_cases"], &cost["per_arm"][0]["priced_nano_usd"]), (&json!(4), &json!(0)));
    assert_eq!(
        (&cost["comparable_population"]["count"], &cost["total_run_spend_nano_usd"]),
        (&json!(3), &json!(280_000))
    );
    assert_eq!(cost["sample_serving_cost_reduction"]["denominator_nano_usd"], 3 * 2_080_000);
    assert_eq!((&answers["answered"], &answers["latency_p95_ms"]), (&json!(4), &Value::Null));
    let bundle = key.get(&path_of(run, "/export/bundle.json")).await.ok().text;
    assert!(verify(bundle.as_bytes()).unwrap().holds());

    // A plan that does not ask for them does not get them through an earlier run either.
    (rig.plan.recorded_baseline, rig.plan.reuse_run_id) = (false, Some(run.run));
    rig.run().await;
    assert_eq!([BIG, SMALL].map(|model| calls_to(&rig.provider, model)), [4, 4]);
}

#[tokio::test]
async fn an_edit_keeps_the_served_answer_which_stands_until_the_request_changes() {
    let mut rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    let mut cases = import(&key, log([entry(1, BIG), entry(2, BIG), entry(3, "other-1")])).await["cases"].take();
    for (index, question) in ["question 1.", "question 2, reworded."].into_iter().enumerate() {
        let edit = json!({"expected_version": 1, "case": {"request": asking(question), "expected_label": "new"}});
        cases[index] = key.post(&format!("{}/versions", case_path(&cases[index])), edit).await.data();
        assert_eq!(cases[index]["served"]["answer"]["text"], format!("answer {}.", index + 1));
    }
    plan_on(&mut rig, &cases).await;
    let preflight = plans::preflight(&rig.t.app, &rig.t.owner, rig.comparison, &rig.plan).await.unwrap();
    assert_eq!((preflight.plan.arms[0].recorded_cells, preflight.plan.arms[0].dispatches), (1, 2));
    let cautions = preflight.cautions.concat();
    assert!(cautions.contains("other-1-2026-08-06 served") && cautions.contains("no longer the one"), "{cautions}");

    let withheld = rig.t.person(Role::Admin, false).await.get(&case_path(&cases[0])).await.data();
    assert_eq!((&withheld["has_served"], &withheld["served"]), (&json!(true), &Value::Null));
    let again = import(&key, key.get("/test-cases/export").await.ok().text).await;
    assert_eq!((&again["created"], &again["edited_since"]), (&json!(0), &json!(0)));
}

#[tokio::test]
async fn a_capture_stands_for_the_route_that_served_it_and_not_for_a_later_prompt() {
    let mut rig = Rig::labeled(2, |_| Answer::text("billing")).await;
    let key = rig.t.full_key().await;
    let go_live_with = async |rig: &mut Rig, prompt: &str| {
        let routes = json!({"*": {"connection_id": rig.connection, "model": BIG, "system": prompt}});
        let release = rig.t.go_live(rig.t.draft_of(routes).await).await;
        rig.plan.baseline = typed(json!({"kind": "applied_release", "release_id": release}));
    };
    key.put("/captures/retention", json!({"days": 1})).await.ok();
    go_live_with(&mut rig, "Name the queue.").await;
    for streams in [false, true] {
        let request = with(asking(&format!("Streamed: {streams}")), json!({"model": "chat", "stream": streams}));
        rig.t.runtime_key().await.chat(request).await.ok();
    }
    metering::flush(&rig.t.app).await.unwrap();
    plan_on(&mut rig, &key.post("/captures/cases", json!({"draw": 2, "served_as_key": true})).await.data()["cases"])
        .await;
    let results = key.get(&path_of(rig.run().await, "/results")).await.data();
    assert_eq!(calls_to(&rig.provider, BIG), 2);
    assert_eq!(results["cost"]["sample_serving_cost_reduction"]["denominator_nano_usd"], 2 * 280_000);

    go_live_with(&mut rig, "Name the team.").await;
    let detail = key.post(&rig.path("/runs/preflight"), json!(rig.plan)).await.refused(Code::InvalidRequest);
    assert!(detail.contains("for 2 cases the baseline's route sends another prompt"), "{detail}");
}

#[tokio::test]
async fn the_logs_model_gets_a_route_unless_that_would_move_traffic() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    import(&key, log([entry(1, "old-1")])).await;
    let listed = async || key.get("/test-cases/served-models").await.data()["models"][0].take();
    assert_eq!(listed().await, json!({"model": "old-1", "route": "old-1", "cases": 1, "is_live": false}));
    let add =
        |model: &str| key.post("/test-cases/served-models", json!({"connection_id": rig.connection, "model": model}));
    assert_eq!(add("old-1").await.data(), add("old-1").await.data());
    assert_eq!(listed().await["is_live"], true);

    serving::refresh(&rig.t.app).await.unwrap();
    rig.t.runtime_key().await.chat(with(asking("Hi"), json!({"model": "sent-1"}))).await.ok();
    metering::flush(&rig.t.app).await.unwrap();
    assert_eq!(calls_to(&rig.provider, BIG), 1);
    assert!(add("sent-1").await.refused(Code::InvalidRequest).contains("would move them"));
}

#[tokio::test]
async fn the_portal_leads_from_a_log_to_its_model_beside_what_is_live() {
    let (t, provider) = (TestApp::start().await, MockProvider::start(right_answer).await);
    let connection = t.connection(&provider).await;
    t.go_live(t.draft_of(json!({"search": {"connection_id": connection, "model": SMALL}})).await).await;
    let person = t.person(Role::Admin, true).await;
    let file = log([entry(1, BIG), entry(2, BIG), entry(3, "other-1")]);
    let form = Form::new().part("file", Part::text(file).file_name("week.log"));
    let preview = person.page(&person.upload("/e/{env}/cases/import", form).await.redirect()).await.ok();
    preview.shows("Skipped 1 served by another model.");
    assert_eq!(preview.select(".turns .text"), ["question 1."]);

    let models = person.page(&preview.attributes("[formaction*=compare]", "formaction")[0]).await.ok();
    models.shows("big-1 served these answers").shows("Going on makes a new release live");
    let ticked = [("models", &*format!("{connection} {SMALL}"))];
    let next = press(&person, &models, "See what it can cost", &ticked).await.redirect();
    person.page(&next).await.shows("with big-1 on the route “big-1”. No traffic has moved.");
    assert_eq!((calls_to(&provider, BIG), deployments::head(&t.app, &t.owner).await.unwrap().revision), (0, 2));
}

#[tokio::test]
async fn the_builder_proposes_served_answers_and_leaves_the_choice_to_the_person() {
    let mut rig = Rig::labeled(2, right_answer).await;
    let person = rig.t.person(Role::Admin, true).await;
    let builder = format!("/e/{{env}}{}", rig.path("/builder"));
    assert!(person.page(&builder).await.ok().select("[name=recorded]").is_empty());
    plan_on(&mut rig, &import(&person, log([entry(1, BIG), entry(2, BIG)])).await["cases"]).await;
    let page = person.page(&builder).await.ok();
    let preflight = press(&person, &page, "Review the plan", &[]).await.redirect();
    person.page(&preflight).await.shows("The baseline takes 2 answers as served");
    let unticked = person.page(&format!("{builder}?baseline={}", rig.live)).await.ok();
    assert_eq!(unticked.select("[name=recorded]:not([checked])").len(), 1);
}
