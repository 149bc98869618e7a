//! Checking a judge: known verdicts, a trial, planted faults and the audit.

use serde_json::json;
use switchproof_domain::runs::rule::Rule;

use super::{RUN, shell::Shell};
use crate::{
    judges::{fair, known_verdicts::KNOWN, pairwise_rig, right_and},
    support::{JUDGE, SMALL, Sent, right_answer},
};

#[tokio::test]
async fn known_verdicts_are_set_priced_and_bought_once() {
    let rig = pairwise_rig(2, fair).await;
    let mut sh = Shell::on(&rig).await;
    let judge = json!({"connection_id": rig.connection, "model": JUDGE, "mode": "pairwise"});
    sh.write("judge.json", json!({"name": "Keyless", "judge": judge}));
    sh.set("SCORER", sh.json("cloud scorer create --file judge.json", "scorer").await["id"].take());
    let known = |verb: &str| format!("cloud scorer known-verdicts {verb} --scorer $SCORER");

    sh.write("known.csv", KNOWN.replace("FAIL", "maybe"));
    sh.fails(&known("set --file known.csv"), "Line 4").await;
    sh.write("known.csv", KNOWN);
    sh.shows(&known("set --file known.csv"), &["The judge has 3 known answers."]).await;
    sh.shows(&known("preflight"), &["model judge-1 calls 6 at most $"]).await;
    sh.set("EPOCH", json!(rig.t.epoch().await));
    for verb in
        ["run --approved-epoch $EPOCH --idempotency-key a", "run --approved-epoch $EPOCH --idempotency-key a", "get"]
    {
        sh.shows(&known(verb), &["The judge passed 1 of 2 known wrong answers", "Nobody has audited it"]).await;
        assert_eq!(rig.provider.count(), 6);
    }
}

#[tokio::test]
async fn a_judge_is_tried_on_one_answer() {
    let rig = pairwise_rig(2, right_answer).await;
    let mut sh = Shell::on(&rig).await;
    let attempt = json!({"case_id": rig.t.cases(1).await[0].case_id, "answer": {"text": "answer 1."}});
    sh.write("trial.json", json!({"judge": {"connection_id": rig.connection, "model": JUDGE}, "attempt": attempt}));
    sh.shows("cloud scorer try-judge preflight --file trial.json", &["calls 1"]).await;
    sh.set("EPOCH", json!(rig.t.epoch().await));
    let run = "cloud scorer try-judge run --file trial.json --approved-epoch $EPOCH --idempotency-key a";
    sh.shows(run, &["outcome pass reason As the notes say. spent $0.00014"]).await;
}

#[tokio::test]
async fn there_is_no_green_until_the_audit_is_done_from_a_terminal() {
    let wordy = |sent: &Sent| if sent.model() == SMALL { right_and(sent, "Truly.") } else { fair(sent) };
    let mut rig = pairwise_rig(100, wordy).await;
    let proposed = Rule::proposed(rig.plan.scorer.kind(), 100);
    (rig.plan.rule, rig.plan.concurrency) = (Some(proposed), Some(32));
    let mut sh = Shell::on(&rig).await;
    sh.set("RUN", json!(rig.run().await.run));
    sh.shows(&format!("cloud comparison blind planted-faults {RUN}"), &["CASE CAUGHT", " yes - "]).await;
    sh.shows(&format!("cloud comparison results {RUN}"), &["not_enough_evidence", "comparison blind list"]).await;

    let waiting = sh.json(&format!("cloud comparison blind list {RUN}"), "comparison-blind-case-list").await;
    let ordinals = Vec::from_iter(waiting["items"].as_array().unwrap().iter().map(|case| &case["ordinal"]));
    sh.shows(&format!("cloud comparison blind get {RUN} --ordinal {}", ordinals[0]), &["awaits audit yes"]).await;
    for ordinal in ordinals {
        let prefer = format!("cloud comparison blind prefer {RUN} --ordinal {ordinal} --preference same");
        sh.shows(&prefer, &["from baseline", "from candidate"]).await;
    }
    sh.shows(&format!("cloud comparison results {RUN}"), &["(meets_bar;"]).await;
}
