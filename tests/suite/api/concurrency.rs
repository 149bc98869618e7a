//! The rules that guard money and traffic hold when requests arrive together.

use futures_util::future::join_all;
use itertools::Itertools;
use serde_json::{Value, json};
use switchproof_domain::{digest::Digest, refusal::Code};

use crate::support::{BIG, Call, Gate, Reply, Rig, path_of, right_answer, run_of, with};

const RACERS: usize = 64;

async fn race(call: impl Fn(usize) -> Call) -> Vec<Reply> {
    join_all((0..RACERS).map(|racer| call(racer).into_future())).await
}

/// The data of those that succeeded. Every other one must have been refused with this code.
#[track_caller]
fn winners(replies: Vec<Reply>, code: Code) -> Vec<Value> {
    let (won, lost): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status < 300);
    lost.iter().for_each(|reply| drop(reply.refused(code)));
    won.into_iter().map(Reply::data).collect()
}

#[tokio::test]
async fn one_key_buys_one_run() {
    let rig = Rig::labeled(3, right_answer).await;
    let (key, start) = (rig.t.full_key().await, rig.approved().await);
    let replies = race(|_| key.post(&rig.path("/runs"), start.clone()).idempotency_key("same")).await;
    let run = replies.into_iter().map(|reply| run_of(&reply.data())).all_equal_value().unwrap();
    rig.t.ended(run).await;

    // A retry is answered even after the plan has gone stale.
    rig.t.go_live(rig.draft).await;
    assert_eq!(run_of(&key.post(&rig.path("/runs"), start).idempotency_key("same").await.data()), run);
    assert_eq!(rig.provider.count(), 6);
}

#[tokio::test]
async fn one_key_with_rival_plans_starts_only_one_of_them() {
    let rig = Rig::labeled(2, right_answer).await;
    let (key, start) = (rig.t.full_key().await, rig.approved().await);
    let rival = |racer| with(start.clone(), json!({"ceiling_micro_usd": 1_000_000 + racer}));
    let replies = race(|racer| key.post(&rig.path("/runs"), rival(racer)).idempotency_key("same")).await;
    let started = winners(replies, Code::DuplicateComparisonRun).into_iter().exactly_one().unwrap();
    rig.t.ended(run_of(&started)).await;
    assert_eq!(rig.provider.count(), 4);
}

#[tokio::test]
async fn starts_cannot_share_the_same_money() {
    let gate = Gate::default();
    let rig = Rig::labeled(2, move |sent| right_answer(sent).behind(&gate)).await;
    let key = rig.t.full_key().await;
    let preflight = key.post(&rig.path("/runs/preflight"), json!(rig.plan)).await.data();
    let allocation = preflight["total_allocation_nano_usd"].as_i64().unwrap();
    key.put("/budget", json!({"monthly_nano_usd": allocation * 5 / 2})).await.ok();
    let start = with(rig.approved().await, json!({"ceiling_micro_usd": allocation / 1000 + 1}));
    let replies = race(|racer| key.post(&rig.path("/runs"), start.clone()).idempotency_key(&racer.to_string())).await;
    assert_eq!(winners(replies, Code::SpendCeilingAboveRemaining).len(), 2);
}

#[tokio::test]
async fn a_start_that_races_a_price_change_runs_at_the_approved_price_or_not_at_all() {
    let rig = Rig::labeled(2, right_answer).await;
    let (key, start) = (rig.t.full_key().await, rig.approved().await);
    let attempt = |name: &str| key.post(&rig.path("/runs"), start.clone()).idempotency_key(name);
    let starts = race(|racer| attempt(&racer.to_string()));
    let (replies, ()) = tokio::join!(starts, rig.t.bound(rig.connection, BIG, "20", "80"));
    for started in winners(replies, Code::AuthorityEpochChanged) {
        assert_eq!(started["plan"]["arms"][0]["models"][0]["price"]["input"], "2.00");
    }
    attempt("late").await.refused(Code::AuthorityEpochChanged);
}

#[tokio::test]
async fn reviews_take_turns_and_a_wrong_reading_is_never_recorded() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let review = |change| key.post(&path_of(run, "/verdicts"), with(rig.review(1, "fail"), change));
    let cell = async || key.get(&path_of(run, "/cases/1")).await.data()["cells"][1].take();
    let source = cell().await["source_sha256"].take();
    let reading = |racer: usize| {
        let output = Digest::of(if racer.is_multiple_of(2) { "answer 1." } else { "answer 1" });
        review(json!({"read_source_sha256": source, "read_output_sha256": output}))
    };
    let recorded = winners(race(reading).await, Code::ReviewReadingMismatch);
    assert!(recorded.iter().all(|verdict| verdict["attested"] == true));
    let newest = 1 + RACERS as i64 / 2;
    let revisions = recorded.iter().map(|verdict| verdict["revision"].as_i64().unwrap()).sorted();
    itertools::assert_equal(revisions, 2..=newest);

    let replies = race(|_| review(json!({"expected_revision": newest}))).await;
    assert_eq!(winners(replies, Code::VerdictRevisionChanged).len(), 1);
    assert_eq!(cell().await["history"].as_array().unwrap().len() as i64, newest + 1);
}

#[tokio::test]
async fn of_decisions_on_the_same_sight_one_stands() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let decision = json!({"claimed_outcome": "meets_bar", "action": "change_route", "expected_revision": 0});
    let replies = race(|_| key.post(&path_of(run, "/decisions"), decision.clone())).await;
    assert_eq!(winners(replies, Code::DecisionSuperseded).len(), 1);
}

#[tokio::test]
async fn a_release_that_races_a_review_cannot_ship_failed_evidence_unasked() {
    let rig = Rig::labeled(2, right_answer).await;
    let (run, key) = (rig.run().await, rig.t.full_key().await);
    let new = json!({"draft_revision": rig.draft, "comparison": rig.t.decide(run, "change_route").await});
    let early = key.post("/releases", new.clone()).await.data();
    let review = key.post(&path_of(run, "/verdicts"), rig.review(1, "fail")).into_future();
    let (replies, review) = tokio::join!(race(|_| key.post("/releases", new.clone())), review);
    review.ok();
    key.post("/releases", new).await.refused(Code::DecisionEvidenceChanged);

    let releases = winners(replies, Code::DecisionEvidenceChanged).into_iter().chain([early.clone()]).collect_vec();
    assert!(releases.iter().map(|release| release["number"].as_i64()).all_unique());
    let deploy = |release: &Value| json!({"release_id": release["release_id"], "expected_revision": 1});
    for release in &releases {
        key.post("/releases/deploy", deploy(release)).await.refused(Code::DecisionEvidenceChanged);
    }
    key.post("/releases/deploy", with(deploy(&early), json!({"accept_changed_evidence": true}))).await.ok();
}

#[tokio::test]
async fn of_deploys_and_rollbacks_from_one_revision_one_moves_the_head() {
    let rig = Rig::labeled(2, right_answer).await;
    let key = rig.t.full_key().await;
    let moves = [("/releases/deploy", rig.candidate), ("/releases/rollback", rig.live)];
    let attempt =
        |racer: usize| key.post(moves[racer % 2].0, json!({"release_id": moves[racer % 2].1, "expected_revision": 1}));
    let moved = winners(race(attempt).await, Code::HeadRevisionChanged).into_iter().exactly_one().unwrap();
    let head = key.get("/releases/head").await.data();
    assert_eq!((&head["revision"], &head["release_id"]), (&json!(2), &moved["release_id"]));
}

#[tokio::test]
async fn one_selection_published_at_once_is_one_version() {
    let rig = Rig::labeled(3, right_answer).await;
    let key = rig.t.full_key().await;
    let replies = race(|_| key.post(&rig.path("/samples"), json!({"cases": rig.cases[..2]}))).await;
    assert!(replies.into_iter().all(|reply| reply.data()["version"] == 2));
}
