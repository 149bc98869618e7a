//! A caller without the content grant cannot confirm a guess at a prompt, label or notes.

use reqwest::Method;
use serde_json::{Value, json};
use switchproof::app::runs::definitions;
use switchproof_domain::{
    digest::Digest,
    refusal::Code,
    team::{access::Role, permission::Permission},
};

use crate::support::{Caller, Rig, TestApp, asking, path_of, right_answer, with};

const TRUE_LABEL: &str = "answer 1.";

/// The rig's cases, with this label given for the first.
fn cases(rig: &Rig, label: Option<&str>) -> [Value; 2] {
    let case = |index: usize| json!({"case_id": rig.cases[index].case_id, "case_version": 1});
    [with(case(0), json!({"expected_label": label})), case(1)]
}

async fn sample_digest(rig: &Rig, caller: &Caller, label: Option<&str>) -> Value {
    caller.post(&rig.path("/samples"), json!({"cases": cases(rig, label)})).await.data()["digest"].take()
}

/// The digests of a new dataset, and of the sample that a definition makes of it.
async fn dataset_digests(rig: &Rig, caller: &Caller, label: Option<&str>) -> [Value; 2] {
    let example = |(case, item): (Value, &str)| with(case, json!({"origin": "saved_case", "item_id": item}));
    let examples: Vec<_> = cases(rig, label).into_iter().zip(["a", "b"]).map(example).collect();
    let mut dataset = caller.post("/datasets", json!({"name": "Guess", "examples": examples})).await.data();
    let mut definition = with(rig.definition(None).await, json!({"idempotency_key": dataset["dataset_id"]}));
    definition["selection"]["dataset"] =
        json!({"dataset_id": dataset["dataset_id"], "version": 1, "digest": dataset["digest"]});
    let mut defined = caller.post("/comparison-definitions", definition).await.data();
    [dataset["digest"].take(), defined["sample_set"]["digest"].take()]
}

#[tokio::test]
async fn a_right_guess_matches_only_the_same_callers_earlier_one() {
    let rig = Rig::labeled(2, right_answer).await;
    let stranger = async || rig.t.key_without(&[Permission::ContentRead]).await;
    let (guesser, reader) = (stranger().await, rig.t.full_key().await);
    let hidden = sample_digest(&rig, &guesser, None).await;
    let guessed = sample_digest(&rig, &guesser, Some(TRUE_LABEL)).await;
    assert_ne!(guessed, hidden);
    assert_ne!(guessed, sample_digest(&rig, &stranger().await, Some(TRUE_LABEL)).await);
    assert_eq!(guessed, sample_digest(&rig, &guesser, Some(TRUE_LABEL)).await);
    assert_eq!(hidden, sample_digest(&rig, &reader, Some(TRUE_LABEL)).await);

    let [hidden_dataset, its_sample] = dataset_digests(&rig, &guesser, None).await;
    assert_eq!(its_sample, hidden);
    let [guessed_dataset, its_sample] = dataset_digests(&rig, &guesser, Some(TRUE_LABEL)).await;
    assert_ne!(guessed_dataset, hidden_dataset);
    assert_eq!(its_sample, guessed);
}

#[tokio::test]
async fn saving_a_run_does_not_make_its_labels_the_savers_own() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, (admin, _)) = (rig.run().await, rig.t.member(Role::Admin, false).await);
    let saved = definitions::save_run(&rig.t.app, &admin, run).await.unwrap().definition;
    assert_eq!(saved.sample_set.version, 1);
}

#[tokio::test]
async fn a_review_is_refused_alike_for_a_right_and_a_wrong_digest() {
    let rig = Rig::labeled(2, right_answer).await;
    let (verdicts, key) = (path_of(rig.run().await, "/verdicts"), rig.t.key_without(&[Permission::ContentRead]).await);
    let guess = async |answer| {
        let review = with(rig.review(1, "fail"), json!({"read_output_sha256": Digest::of(answer)}));
        key.post(&verdicts, review).await.refused(Code::ReviewReadingMismatch)
    };
    assert_eq!(guess(TRUE_LABEL).await, guess("another").await);
    assert_eq!(key.post(&verdicts, rig.review(1, "fail")).await.data()["attested"], false);
}

#[tokio::test]
async fn a_guessed_case_merges_only_with_the_same_callers_earlier_one() {
    let t = TestApp::start().await;
    let (guesser, reader) = (t.key_without(&[Permission::ContentRead]).await, t.full_key().await);
    let case = json!({"request": asking("Hidden"), "reference_notes": "Hidden too"});
    let add = async |caller: &Caller| caller.post("/test-cases", json!({"cases": [case]})).await.data();
    let (hidden, guessed, again) = (add(&reader).await, add(&guesser).await, add(&guesser).await);
    assert_eq!([&hidden["created"], &guessed["created"], &again["created"]], [1, 1, 0]);
    assert_eq!(again["cases"], guessed["cases"]);

    let unchanged = json!({"expected_version": 1, "case": case});
    let versions = format!("/test-cases/{}/versions", guessed["cases"][0]["case_id"].as_str().unwrap());
    assert_eq!(reader.post(&versions, unchanged).await.data()["version"], 1);
}

#[tokio::test]
async fn an_authored_example_matches_no_guess_in_its_dataset_or_as_a_case() {
    let t = TestApp::start().await;
    let (guesser, reader) = (t.key_without(&[Permission::ContentRead]).await, t.full_key().await);
    let example = json!({"origin": "authored", "item_id": "a", "request": asking("Hidden")});
    let create = async |caller: &Caller| caller.post("/datasets", json!({"name": "A", "examples": [example]})).await;
    let (hidden, guessed) = (create(&reader).await.data(), create(&guesser).await.data());
    assert_ne!(hidden["digest"], guessed["digest"]);

    for caller in [&reader, &guesser] {
        caller.post("/test-cases", json!({"cases": [{"request": asking("Hidden")}]})).await.ok();
    }
    for dataset in [hidden, guessed] {
        let path = format!("/datasets/{}/save-as-case", dataset["dataset_id"].as_str().unwrap());
        guesser.post(&path, json!({"expected_version": 1, "item_id": "a"})).await.ok();
    }
    assert_eq!(guesser.get("/test-cases").await.data()["items"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn guessed_notes_do_not_lead_back_to_the_sample_that_holds_them() {
    let rig = Rig::judged(2, right_answer).await;
    let version_with_true_notes = async |caller: Caller| {
        let notes = caller.api(Method::POST, "/content-objects").body("notes 1.").await.data()["content_id"].take();
        let [first, second] = cases(&rig, None);
        let chosen = json!({"cases": [with(first, json!({"reference_notes_id": notes})), second]});
        caller.post(&rig.path("/samples"), chosen).await.data()["version"].take()
    };
    assert_eq!(version_with_true_notes(rig.t.full_key().await).await, 1);
    assert_eq!(version_with_true_notes(rig.t.key_without(&[Permission::ContentRead]).await).await, 2);
}

#[tokio::test]
async fn a_samples_digest_cannot_be_worked_out_from_its_content_alone() {
    let rig = Rig::labeled(2, right_answer).await;
    let reader = rig.t.full_key().await;
    let published = sample_digest(&rig, &reader, None).await;
    rig.t.sql("UPDATE gateways SET secret = 'a guess'").await.unwrap();
    assert_ne!(sample_digest(&rig, &reader, None).await, published);
}

#[tokio::test]
async fn an_effective_digest_cannot_be_worked_out_without_the_gateways_secret() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.key_without(&[Permission::ContentRead]).await;
    let digest = async || key.get("/drafts/1").await.data()["effective_digest"].take();
    let before = digest().await;
    rig.t.sql("UPDATE gateways SET secret = 'another'").await.unwrap();
    assert_ne!(digest().await, before);
}
