//! What the first release stored can be erased, and its evidence stands.

use serde_json::{Value, json};

use super::{EVIDENCE_DIGESTS, installation::Installation};
use crate::{
    exports::verify,
    privacy::traces::{files_holding, pages_holding, tables_holding},
};

/// Between them these are in requests, labels, notes, answers, a judge's reasons, a dataset and captures.
const TEXTS: [&str; 3] = ["rückgabe", "charged twice", "ganz genau"];

#[tokio::test]
async fn an_upgrade_expires_nothing() {
    let installation = Installation::open().await;
    let storage = installation.key("full").get("/storage").await.data();
    assert_eq!(storage["retention"], json!({"run_content_days": Value::Null, "traffic_record_days": Value::Null}));
}

#[tokio::test]
async fn erased_texts_are_nowhere_and_every_digest_stands() {
    let installation = Installation::open().await;
    let (key, settings) = (installation.signed_in("owner@example.com").await, &installation.app().settings);
    for text in TEXTS {
        assert!(key.post("/erasures", json!({"text": text})).await.data()["texts"].as_u64() > Some(0), "{text}");
    }
    for text in TEXTS {
        assert_eq!(files_holding(&settings.data_dir, text), [""; 0], "{text}");
        let tables = tables_holding(&settings.data_dir, settings.database_url.as_deref(), text).await;
        assert!(!tables.into_values().any(|holds| holds), "{text}");
    }
    for (name, digest) in EVIDENCE_DIGESTS {
        assert_eq!(key.get(&installation.run_path(name, "/results")).await.data()["evidence_digest"], digest, "{name}");
        let decisions = key.get(&installation.run_path(name, "/decisions")).await.data();
        assert!(decisions["items"].as_array().unwrap().iter().all(|decision| decision["evidence_changed"] == false));
        let (status, printed) = verify(&key.get(&installation.run_path(name, "/export/bundle.json")).await.text);
        assert!(status == Some(0) && printed.contains(digest), "{name}: {printed}");
    }
    assert_eq!(pages_holding(&key, TEXTS[0]).await, [""; 0]);
}
