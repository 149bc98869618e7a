//! Looking after an environment: its archive, its stored content, its people and its rollouts.

use serde_json::json;

use super::{RUN, shell::Shell};
use crate::support::{Rig, right_answer};

#[tokio::test]
async fn what_nobody_uses_is_archived_and_put_back() {
    let rig = Rig::labeled(2, right_answer).await;
    let sh = Shell::on(&rig).await;
    let spare = rig.t.connection(&rig.provider).await;
    for (which, list) in [
        ("--comparison $CMP".to_owned(), "comparison list"),
        ("--draft-revision 2".to_owned(), "draft list"),
        (format!("--connection {spare}"), "connections"),
    ] {
        let listed = sh.text(&format!("cloud {list}")).await;
        sh.shows(&format!("cloud archive add {which}"), &["archived yes"]).await;
        assert!(sh.text(&format!("cloud {list}")).await.len() < listed.len(), "{list}");
        assert_eq!(sh.text("cloud archive list").await.lines().count(), 2);
        sh.shows(&format!("cloud archive restore {which}"), &["archived no"]).await;
        assert_eq!(sh.text(&format!("cloud {list}")).await, listed);
    }
    sh.fails(&format!("cloud archive add --connection {}", rig.connection), "type=still_in_use").await;
    sh.fails("cloud archive add --comparison $CMP --draft-revision 2", "cannot be used with").await;
}

#[tokio::test]
async fn a_text_is_found_and_erased_as_previewed() {
    let rig = Rig::labeled(2, right_answer).await;
    let mut sh = Shell::on(&rig).await;
    sh.set("RUN", json!(rig.run().await.run));
    sh.write("text.txt", "question 2.\n");
    sh.shows("cloud data find --text-file text.txt", &["question 2.", "cases 1"]).await;
    sh.set("OTHER", sh.json("cloud data find --run $RUN", "erasure").await["digest"].take());
    sh.fails("cloud data erase --text-file text.txt --previewed $OTHER", "type=version_conflict").await;
    sh.set("DIGEST", sh.json("cloud data find --text-file text.txt", "erasure").await["digest"].take());
    sh.shows("cloud data erase --text-file text.txt --previewed $DIGEST", &["erased 20"]).await;
    assert!(!sh.text(&format!("cloud comparison case {RUN} --ordinal 2")).await.contains("question 2."));

    sh.text("cloud data retention --run-content-days 30 --traffic-record-days forever").await;
    sh.shows("cloud data storage", &["runs 1", "kept for 30 days, and traffic records for good"]).await;
}

#[tokio::test]
async fn people_and_keys_are_managed_and_the_audit_log_shows_it() {
    let rig = Rig::labeled(2, right_answer).await;
    let mut sh = Shell::on(&rig).await;
    sh.shows("cloud member list", &["Test owner", "owner yes"]).await;
    let create = "cloud key create --name Nightly --kind management --permissions metadata.read --expires-in-days 7";
    sh.shows(create, &["secret spm_", "expires 20"]).await;
    sh.set("KEY", sh.json(&create.replace("Nightly", "Spare"), "key-secret").await["key_id"].take());
    sh.shows("cloud key revoke --key $KEY", &["revoked Spare"]).await;
    sh.shows("cloud key list", &["Nightly management working", "Spare management revoked"]).await;
    sh.shows("cloud audit --search Spare", &["key_revoked"]).await;
}

#[tokio::test]
async fn a_rollout_is_started_steered_and_rolled_back() {
    let rig = Rig::labeled(2, right_answer).await;
    let mut sh = Shell::on(&rig).await;
    let start = "cloud rollout start --release $CANDIDATE --expected-revision 1 --stage 10:5:1 --stage 100:5:1";
    sh.set("ROLLOUT", sh.json(start, "rollout").await["rollout_id"].take());
    sh.shows("cloud rollout pause --rollout $ROLLOUT", &["state paused", "stage 1 of 2", "Provider errors"]).await;
    sh.shows("cloud rollout resume --rollout $ROLLOUT", &["state running"]).await;
    sh.shows("cloud rollout rollback --rollout $ROLLOUT", &["state rolled_back"]).await;
    sh.fails("cloud rollout get --rollout $ROLLOUT --wait", "was rolled back").await;
    sh.shows("cloud rollout list", &["rolled_back"]).await;
}
