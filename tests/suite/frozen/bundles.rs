//! Old bundles verify, as do new exports of old runs, and an altered one does not.

use std::{collections::HashMap, fs, process::Command};

use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::{EVIDENCE_DIGESTS, fixture, installation::Installation};

const CONSISTENT: Option<i32> = Some(0);
const ALTERED: Option<i32> = Some(1);

/// Returns the exit status of `switchproof verify`, and what it printed.
fn verify(bundle: &str) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bundle).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_switchproof")).arg("verify").arg(file.path()).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn frozen_bundle(name: &str) -> String {
    fs::read_to_string(fixture(&format!("bundles/{name}.json"))).unwrap()
}

fn checksum(file: &str) -> String {
    let envelope: HashMap<&str, &RawValue> = serde_json::from_str(file).unwrap();
    hex::encode(Sha256::digest(envelope["bundle"].get()))
}

/// Alters a bundle and mends its checksum, so that only working its figures out again can tell.
fn forge(file: &str, genuine: &str, forged: &str) -> String {
    assert!(file.contains(genuine) && file.contains(&checksum(file)), "the bundle holds no {genuine}");
    let altered = file.replace(genuine, forged);
    altered.replace(&checksum(file), &checksum(&altered))
}

#[test]
fn old_bundles_verify_with_their_digests() {
    for (name, digest) in EVIDENCE_DIGESTS {
        let (status, printed) = verify(&frozen_bundle(name));
        assert!(status == CONSISTENT && printed.contains(digest), "{name}: {printed}");
    }
}

#[test]
fn old_bundles_that_withhold_content_or_cost_verify() {
    for run in ["unadopted", "gaps"] {
        for withheld in ["content", "content-or-cost"] {
            let (status, printed) = verify(&frozen_bundle(&format!("{run}-without-{withheld}")));
            assert_eq!(status, CONSISTENT, "{run} without {withheld}: {printed}");
        }
    }
}

#[tokio::test]
async fn old_runs_export_bundles_that_verify_with_the_same_digests() {
    let installation = Installation::open().await;
    for (name, digest) in EVIDENCE_DIGESTS {
        let path = installation.run_path(name, "/export/bundle.json");
        let whole = installation.key("full").get(&path).await.ok();
        let (status, printed) = verify(&whole.text);
        assert!(status == CONSISTENT && printed.contains(digest), "{name}: {printed}");

        let withholding = installation.key("without_content_or_cost").get(&path).await.ok();
        let (status, printed) = verify(&withholding.text);
        assert_eq!(status, CONSISTENT, "{name}: {printed}");
    }
}

#[test]
fn an_old_bundle_is_refused_once_a_byte_changes() {
    let retitled = frozen_bundle("unadopted").replace("Cheaper triage", "Cheaper Triage");
    let (status, printed) = verify(&retitled);
    assert_eq!(status, ALTERED, "{printed}");
}

#[test]
fn an_old_bundle_is_refused_when_forged_with_a_matching_checksum() {
    let forgeries = [
        ("kept", r#""outcome":"does_not_meet_bar""#, r#""outcome":"meets_bar""#),
        ("unadopted-without-content", r#""pass_count":5"#, r#""pass_count":6"#),
        ("unadopted", r#""min_pass_count":5"#, r#""min_pass_count":4"#),
        ("unadopted", "a voucher is billing", "a voucher is nothing"),
        ("unadopted", r#""temperature":0.2"#, r#""temperature":0.3"#),
        ("unadopted", r#""0.15""#, r#""0.01""#),
        ("pattern", "Total: 13.0", "Total: 12.0"),
        ("judged", "in any language", "in English"),
    ];
    for (name, genuine, forged) in forgeries {
        let (status, printed) = verify(&forge(&frozen_bundle(name), genuine, forged));
        assert_eq!(status, ALTERED, "{name} with {forged}: {printed}");
    }
}
