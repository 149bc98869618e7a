//! A marker goes into every place where content can enter, is erased, and is then nowhere.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use switchproof::app::runs::RunRef;
use switchproof_domain::{privacy::content_use::ContentPart, team::access::Role};

use super::{
    planting::{self, HEARSAY, MARKER},
    traces::{ENOUGH_PAGES, files_holding, pages_holding, tables_holding},
};
use crate::{
    operations::{serve, succeeds, switchproof},
    support::{Caller, Rig, path_of},
};

/// The marker is planted in each of these.
const HOLDING: [&str; 8] = [
    "cells",
    "contents",
    "dataset_versions",
    "pending_uploads",
    "samples",
    "test_case_versions",
    "test_cases",
    "traffic_captures",
];
/// These hold no content, or only its digests, or only sealed copies. A table that names content must also be read in
/// `app::privacy::inventory`.
const OTHERS: &str = "
    _sqlx_migrations allocations api_keys applications audit_events calls capture_limits comparisons connection_grants
    connection_tests connections content_objects datasets decisions definition_keys definition_versions definitions
    deployments drafts environments erased_contents form_sends gateways installation invitations kept_digests key_check known_verdicts
    memberships model_answers model_bounds nodes one_time_links organizations releases reviews runs scorers sessions
    rollout_readings rollout_samples rollout_steps rollout_unscored rollouts shortlist_candidates shortlists
    sign_in_attempts test_case_tags traffic_batches traffic_lanes traffic_latencies traffic_records traffic_totals users
    webhook_deliveries webhooks workspaces";

/// Returns what must outlast an erasure.
async fn evidence(key: &Caller, runs: &[RunRef]) -> Vec<Value> {
    let mut read = Vec::new();
    for run in runs {
        let results = key.get(&path_of(*run, "/results")).await.data();
        let decision = key.get(&path_of(*run, "/decisions")).await.data()["items"][0].take();
        read.extend(["evidence_digest", "outcome", "paired", "cost", "pass_count"].map(|name| results[name].clone()));
        read.extend(["evidence_digest", "evidence_changed"].map(|name| decision[name].clone()));
    }
    read
}

#[tokio::test]
async fn an_erased_text_is_nowhere_and_the_evidence_stands() {
    let rig = Rig::judged(3, planting::script).await;
    let (key, owner) = (rig.t.full_key().await, rig.t.person(Role::Owner, true).await);
    let runs = planting::everywhere(&rig, &key, &owner).await;
    let before = evidence(&key, &runs).await;
    let (data_dir, database_url) = (&rig.t.app.settings.data_dir, rig.t.app.settings.database_url.as_deref());
    rig.t.stop().await;

    let tables = tables_holding(data_dir, database_url, MARKER).await;
    let known: BTreeSet<_> = OTHERS.split_whitespace().chain(HOLDING).collect();
    assert_eq!(
        tables.keys().map(String::as_str).collect::<BTreeSet<_>>(),
        known,
        "say whether each table holds content"
    );
    assert_eq!(tables.iter().filter(|table| *table.1).map(|table| table.0).collect::<Vec<_>>(), HOLDING);

    let (mut server, url, log) = serve(data_dir, database_url).await;
    let (key, owner) = (key.at_node(&url), owner.at_node(&url));
    assert_eq!(pages_holding(&owner, MARKER).await.len(), ENOUGH_PAGES);
    let sought = json!({"text": MARKER.to_uppercase()});
    let found = key.post("/erasures/preview", sought.clone()).await.data();
    assert!(found["match_count"].as_u64() <= Some(100), "only so many are listed");
    let parts: BTreeSet<_> =
        found["matches"].as_array().unwrap().iter().map(|found| found["part"].as_str().unwrap().to_owned()).collect();
    assert_eq!(parts, ContentPart::ALL.iter().map(ToString::to_string).collect());
    assert_eq!(found["used_in"].as_array().unwrap().last().unwrap(), "the dataset “Typed”");
    key.get(&format!("/test-cases?search={MARKER}")).await.ok();

    let erased = key.post("/erasures", sought.clone()).await.data();
    assert_eq!((&erased["cases"], &erased["texts"]), (&found["cases"], &found["texts"]));
    assert_eq!(key.post("/erasures/preview", sought).await.data()["match_count"], 0);
    assert_eq!(evidence(&key, &runs).await, before);
    assert_eq!(pages_holding(&owner, MARKER).await, [""; 0]);
    for run in &runs {
        let (status, printed) = crate::exports::verify(&key.get(&path_of(*run, "/export/bundle.json")).await.text);
        assert!(status == Some(0) && printed.contains("could not be worked out again"), "{printed}");
    }

    server.kill().await.unwrap();
    assert!(log.await.unwrap().iter().all(|line| !line.to_lowercase().contains(MARKER)));
    for text in [MARKER, HEARSAY] {
        assert_eq!(files_holding(data_dir, text), [""; 0]);
    }
    assert!(!tables_holding(data_dir, database_url, MARKER).await.into_values().any(|holds| holds));
    let backups = tempfile::tempdir().unwrap();
    succeeds(switchproof(&["backup", backups.path().join("backup.db").to_str().unwrap()], data_dir, database_url))
        .await;
    assert_eq!(files_holding(backups.path(), MARKER), [""; 0]);
    assert_eq!(files_holding(backups.path(), "question 1.").len(), 1);
}
