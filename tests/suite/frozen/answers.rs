//! The API gives the figures and digests that it gave then.

use std::fs;

use serde_json::{Map, Value, json};

use super::{EVIDENCE_DIGESTS, fixture, installation::Installation, read_fixture};
use crate::support::eventually;

/// The members that a later version is free to reword.
const PROSE: [&str; 4] = ["sentence", "paired_sentence", "description", "assumptions"];
/// This member is signed anew at each read.
const READ_CONTEXT: &str = "read_context";
/// A platform's mathematical functions may differ in their last digits. Counts and amounts are integers, and exact.
const FRACTION_TOLERANCE: f64 = 1e-12;

fn may_change(location: &str, member: &str) -> bool {
    let describes_ledger_entry = location.starts_with("/ledger") && member == "label";
    PROSE.contains(&member) || member == READ_CONTEXT || describes_ledger_entry
}

/// Names each recorded value that today's answer lacks or changes. A member that was added since is no difference.
fn differences(location: &str, recorded: &Value, today: &Value) -> Vec<String> {
    match (recorded, today) {
        (Value::Object(recorded), Value::Object(_)) => recorded
            .iter()
            .filter(|(member, _)| !may_change(location, member))
            .flat_map(|(member, value)| differences(&format!("{location} .{member}"), value, &today[member]))
            .collect(),
        (Value::Array(recorded), Value::Array(items)) if recorded.len() == items.len() => recorded
            .iter()
            .enumerate()
            .flat_map(|(index, item)| differences(&format!("{location}[{index}]"), item, &items[index]))
            .collect(),
        _ if recorded == today || are_close_fractions(recorded, today) => Vec::new(),
        _ => vec![format!("{location} was {recorded}, and is {today}")],
    }
}

fn are_close_fractions(recorded: &Value, today: &Value) -> bool {
    let both = recorded.as_f64().zip(today.as_f64());
    both.is_some_and(|(recorded, today)| (recorded - today).abs() < FRACTION_TOLERANCE)
}

#[tokio::test]
async fn every_recorded_answer_still_holds() {
    let installation = Installation::open().await;
    let key = installation.key("full");
    let mut compared = 0;
    let mut found = Vec::new();
    for file in fs::read_dir(fixture("answers")).unwrap() {
        let name = format!("answers/{}", file.unwrap().file_name().display());
        for (path, recorded) in read_fixture::<Map<String, Value>>(&name) {
            let today = key.get(&path).await.data();
            found.extend(differences(&path, &recorded, &today));
            compared += 1;
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
    assert_eq!(compared, 116);
}

#[tokio::test]
async fn runs_keep_their_evidence_digests() {
    let installation = Installation::open().await;
    let key = installation.key("full");
    for (name, digest) in EVIDENCE_DIGESTS {
        let results = key.get(&installation.run_path(name, "/results")).await.data();
        assert_eq!(results["evidence_digest"], digest, "{name}");
    }
}

#[tokio::test]
async fn runs_keep_their_outcomes_and_spend() {
    let installation = Installation::open().await;
    let key = installation.key("full");
    let figures = [
        ("adopted", "meets_bar", 6, 2_033_200),
        ("kept", "does_not_meet_bar", 5, 1_471_950),
        ("margin", "not_enough_evidence", 6, 2_033_200),
        ("cancelled", "not_enough_evidence", 2, 443_600),
        ("pattern", "meets_bar", 2, 575_200),
        ("pointer", "does_not_meet_bar", 1, 501_100),
        ("tool", "meets_bar", 1, 1_002_000),
        ("judged", "meets_bar", 5, 15_841_950),
        ("gaps", "not_enough_evidence", 2, 12_125_145),
        ("definition", "meets_bar", 4, 1_164_000),
        ("unadopted", "meets_bar", 5, 0),
    ];
    for (name, outcome, pass_count, spend_nano_usd) in figures {
        let results = key.get(&installation.run_path(name, "/results")).await.data();
        assert_eq!(results["outcome"], outcome, "{name}");
        assert_eq!(results["pass_count"], pass_count, "{name}");
        assert_eq!(results["cost"]["total_run_spend_nano_usd"], spend_nano_usd, "{name}");
    }
}

#[tokio::test]
async fn no_decision_is_marked_as_changed() {
    let installation = Installation::open().await;
    let key = installation.key("full");
    let mut changed = Vec::new();
    for (name, digest) in EVIDENCE_DIGESTS {
        let decisions = key.get(&installation.run_path(name, "/decisions")).await.data();
        for decision in decisions["items"].as_array().unwrap() {
            assert_eq!(decision["evidence_digest"], digest, "{name}");
            changed.push(decision["evidence_changed"].clone());
        }
    }
    assert_eq!(changed, [false; 4]);
}

#[test]
fn an_answer_may_gain_members_and_be_reworded_but_lose_or_change_nothing() {
    let recorded = json!({"sentence": "Then", "arms": [{"cost": 5}]});
    let count = |today| differences("/results", &recorded, &today).len();
    assert_eq!(count(json!({"sentence": "Now", "arms": [{"cost": 5, "added": true}]})), 0);
    assert_eq!(count(json!({"arms": [{"cost": 6}]})), 1);
    assert_eq!(count(json!({"arms": [{}]})), 1);
    assert_eq!(count(json!({"arms": []})), 1);
}

#[tokio::test]
async fn old_runs_gain_the_drop_that_they_leave_open() {
    let installation = Installation::open().await;
    let key = installation.key("full");
    for (name, _) in EVIDENCE_DIGESTS {
        let read = async || key.get(&installation.run_path(name, "/results")).await.data();
        let results = eventually(async || {
            Some(read().await).filter(|read| read["run"]["summary"]["open_drop_points"].is_number())
        })
        .await;
        assert_eq!(results["run"]["summary"]["open_drop_points"], results["open_drop_points"], "{name}");
    }
}
