//! Judging without an answer key, and what a judge must show before it gives a green.

mod audit;
mod interruptions;
pub mod known_verdicts;
mod pairwise;
mod planted_faults;
mod stopping;

use itertools::Itertools;
use serde_json::{Value, json};
use switchproof::app::{
    cases,
    grading::scorers::{self, OfferedScorer},
    runs::{
        RunRef, comparisons,
        samples::{self, ChosenCase},
    },
};
use switchproof_domain::{
    cases::{CaseDraft, sample::ComparisonKind},
    providers::chat,
    results::verify::verify,
};

use crate::support::{Answer, BIG, JUDGE, Rig, Sent, path_of, right_answer, ruling, typed, with};

/// Returns a section of a judge's prompt.
fn section<'a>(sent: &'a Sent, name: &str) -> Option<&'a str> {
    let (mark, rest) = sent.prompt().split_once(&format!("BEGIN {name} "))?.1.split_once('\n')?;
    Some(rest.split_once(&format!("\nEND {name} {mark}"))?.0)
}

pub fn winner(side: &str) -> Answer {
    Answer::text(json!({"reason": format!("It is {side}."), "winner": side}).to_string())
}

/// Judges by whether an answer starts with the right one, and answers every case rightly.
pub fn fair(sent: &Sent) -> Answer {
    let Some(conversation) = section(sent, "CONVERSATION") else { return right_answer(sent) };
    let right = conversation.rsplit("user: ").next().unwrap().replace("question", "answer");
    let is_right = |name| section(sent, name).map(|answer| answer.starts_with(&right));
    match (is_right("FIRST ANSWER"), is_right("SECOND ANSWER")) {
        (Some(true), Some(false)) => winner("first"),
        (Some(false), Some(true)) => winner("second"),
        (Some(_), Some(_)) => winner("tie"),
        _ => ruling(if is_right("ANSWER") == Some(true) { "pass" } else { "fail" }),
    }
}

/// The right answer, with more words after it.
pub fn right_and(sent: &Sent, words: &str) -> Answer {
    Answer::text(format!("{} {words}", sent.prompt().replace("question", "answer")))
}

async fn save_judge(rig: &Rig, judge: Value, checks: Value) -> OfferedScorer {
    let judge = with(json!({"connection_id": rig.connection, "model": JUDGE}), judge);
    let new = json!({"name": "Keyless", "judge": judge, "checks": checks});
    scorers::prepare(&rig.t.app, &rig.t.owner, typed(new)).await.unwrap()
}

/// A comparison of cases that have no answer key, before a pairwise judge.
pub async fn pairwise_rig(count: usize, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Rig {
    pairwise_rig_on((1..=count).map(keyless_case).collect(), script).await
}

fn keyless_case(number: usize) -> CaseDraft {
    CaseDraft::from_prompt(&format!("question {number}."))
}

fn served_case(number: usize) -> CaseDraft {
    let answer = chat::Answer::from_bytes(format!("answer {number}.").as_bytes(), false);
    CaseDraft { served: Some(typed(json!({"answer": answer, "model": BIG}))), ..keyless_case(number) }
}

async fn pairwise_rig_on(drafts: Vec<CaseDraft>, script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Rig {
    let (mut rig, count) = (Rig::judged(2, script).await, drafts.len());
    let added = cases::add(&rig.t.app, &rig.t.owner, drafts).await.unwrap().cases;
    rig.cases = added.iter().map(|case| ChosenCase::new(case.case_id, case.version, false)).collect();
    let owner = samples::with_room_for(&rig.t.app, &rig.t.owner, count as i64, true).await.unwrap();
    let new = typed(json!({"name": "No key", "kind": ComparisonKind::Judged}));
    rig.comparison = comparisons::create_with_sample(&rig.t.app, &owner, new, &rig.cases).await.unwrap().comparison_id;
    rig.plan.scorer = save_judge(&rig, json!({"mode": "pairwise"}), json!([])).await.scorer;
    rig
}

async fn results(rig: &Rig, run: RunRef) -> Value {
    rig.t.full_key().await.get(&path_of(run, "/results")).await.data()
}

fn calls_to(rig: &Rig, model: &str) -> usize {
    rig.provider.sent().iter().filter(|sent| sent.model() == model).count()
}

#[track_caller]
fn assert_nothing_was_asked_twice(rig: &Rig) {
    let sent = rig.provider.sent();
    let twice = sent.iter().map(|sent| (sent.model(), sent.prompt())).duplicates().collect_vec();
    assert!(twice.is_empty(), "{twice:?}");
}

async fn bundle(rig: &Rig, run: RunRef) -> String {
    let file = rig.t.full_key().await.get(&path_of(run, "/export/bundle.json")).await.ok().text;
    let altered: Vec<_> = verify(file.as_bytes()).unwrap().checks.into_iter().flat_map(|check| check.altered).collect();
    assert_eq!(altered, [""; 0]);
    file
}
