//! From a log to a run and a shortlist that buy no answer of the baseline.

use serde_json::json;

use super::shell::Shell;
use crate::{
    logs::{entry, log},
    support::{BIG, Rig, SMALL, right_answer},
};

#[tokio::test]
async fn a_logs_model_gets_its_route_and_its_answers_are_not_bought() {
    let rig = Rig::labeled(2, right_answer).await;
    let mut sh = Shell::on(&rig).await;
    rig.t.bound(rig.connection, "old-1", "3", "9").await;
    sh.shows("cloud case served-models", &["Nothing to list"]).await;
    sh.write("week.jsonl", log((3..=5).map(|number| entry(number, "old-1"))));
    sh.shows("cloud case import week.jsonl --tag week", &["Added 3 cases."]).await;
    sh.shows("cloud case served-models", &["old-1 old-1 3 no"]).await;

    let add = format!("cloud case add-served-route --connection {}", rig.connection);
    sh.fails(&format!("{add} --model old-1 --route '*'"), "was refused").await;
    sh.shows(&format!("{add} --model old-1"), &["route old-1 release rel_"]).await;
    sh.shows("cloud case served-models", &["old-1 old-1 3 yes"]).await;

    sh.shows("cloud comparison samples publish --comparison $CMP --draw 3 --tag week", &["version 2 cases 3"]).await;
    let plan = "--comparison $CMP --sample-version 2 --candidate-release $CANDIDATE --at-least-baseline \
                --ceiling-usd 1 --recorded-baseline";
    sh.shows(&format!("cloud comparison run preflight {plan}"), &["The baseline takes 3 answers as served"]).await;
    sh.set("EPOCH", json!(rig.t.epoch().await));
    let start = format!("cloud comparison run start {plan} --approved-epoch $EPOCH --idempotency-key a --wait");
    sh.shows(&start, &["state complete outcome meets_bar"]).await;
    assert_eq!(Vec::from_iter(rig.provider.sent().iter().map(|sent| sent.model().to_owned())), [SMALL; 3]);
}

#[tokio::test]
async fn a_shortlist_is_priced_started_and_listed() {
    let rig = Rig::labeled(2, right_answer).await;
    let mut sh = Shell::on(&rig).await;
    sh.write("shortlist.json", json!(rig.shortlist().await));
    let plan = "--comparison $CMP --plan-file shortlist.json";
    sh.shows(&format!("cloud comparison shortlist preflight {plan}"), &[BIG, SMALL, "--approved-epoch"]).await;
    sh.set("EPOCH", json!(rig.t.epoch().await));
    let start = format!("cloud comparison shortlist start {plan} --approved-epoch $EPOCH --idempotency-key a --wait");
    sh.shows(&start, &["winner's run crun_"]).await;
    sh.shows("cloud comparison shortlist list --comparison $CMP", &["meets_bar small-1 $0.00"]).await;
}
