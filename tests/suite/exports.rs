use std::process::Command;

use serde_json::json;
use switchproof::app::{
    results::{decisions, reviews},
    runs::RunRef,
};
use switchproof_domain::team::{access::Role, permission::Permission};

use crate::support::{Answer, Rig, SMALL, path_of, right_answer, typed};

const HOSTILE: &str = "=cmd() <script>alert(1)</script>";

/// Two regressions, of which a person passed one, and a decision with its rationale. The candidate ran once before.
async fn decided() -> (Rig, RunRef) {
    let rig = Rig::labeled(3, |sent| {
        if sent.is(SMALL, 1) || sent.is(SMALL, 2) { Answer::text(HOSTILE) } else { right_answer(sent) }
    })
    .await;
    rig.run().await;
    let run = rig.run().await;
    let review = json!({"case_id": rig.cases[0].case_id, "case_version": 1, "arm_ordinal": 2, "outcome": "pass", "note": "Close enough"});
    reviews::record(&rig.t.app, &rig.t.owner, run, typed(review)).await.unwrap();
    let decision = json!({"claimed_outcome": "does_not_meet_bar", "action": "keep_route", "rationale": "Too risky"});
    decisions::record(&rig.t.app, &rig.t.owner, run, typed(decision)).await.unwrap();
    (rig, run)
}

pub fn verify(bundle: &str) -> (Option<i32>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bundle).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_switchproof")).arg("verify").arg(file.path()).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[tokio::test]
async fn a_bundle_verifies_until_a_byte_changes() {
    let (rig, run) = decided().await;
    let key = rig.t.full_key().await;
    let saved = tempfile::NamedTempFile::new().unwrap();
    let mut export = tokio::process::Command::new(env!("CARGO_BIN_EXE_switchproof"));
    export.args(["cloud", "comparison", "export", "--format", "bundle", "--base-url", &rig.t.url]);
    export.args(["--comparison", &run.comparison.to_string(), "--run", &run.run.to_string(), "--output"]);
    assert!(export.arg(saved.path()).env("SWITCHPROOF_API_KEY", key.secret()).status().await.unwrap().success());
    let bundle = std::fs::read_to_string(&saved).unwrap();
    let decided_on = key.get(&path_of(run, "/decisions")).await.data()["items"][0]["evidence_digest"].take();
    let (status, printed) = verify(&bundle);
    assert!(status == Some(0) && printed.contains(decided_on.as_str().unwrap()), "{printed}");

    let (status, printed) = verify(&bundle.replace("alert(1)", "alert(2)"));
    assert!(status == Some(1) && printed.contains("the output of case 2, candidate"), "{printed}");
    assert_eq!(verify(&bundle[1..]).0, Some(2));
}

#[tokio::test]
async fn the_sheet_and_the_report_hold_the_evidence_as_text() {
    let (rig, run) = decided().await;
    let reader = rig.t.person(Role::Viewer, true).await;
    let export =
        async |file: &str| reader.page(&format!("/e/{{env}}{}", path_of(run, &format!("/export/{file}")))).await.ok();
    let sheet = export("cells.csv").await.text;
    assert_eq!(sheet.lines().count(), 7);
    assert!(sheet.contains(&format!(r#"0.00007,"question 1.","answer 1.","","'{HOSTILE}","Close enough""#)), "{sheet}");

    let report = export("report.html").await;
    for text in
        ["Does not meet your bar", HOSTILE, "Close enough", "Too risky", "Cheaper model, run 1", "$0.50 in", SMALL]
    {
        report.shows(text);
    }
    assert_eq!(report.select("script, link, img, a"), [""; 0]);
    assert_eq!(report.select(".report-cases h3"), ["Case 2", "Case 1"]);
}

#[tokio::test]
async fn exports_withhold_what_their_reader_may_not_see() {
    let (rig, run) = decided().await;
    let content = ["question 1.", "answer 1.", "alert(1)", "Close enough", "Too risky"];
    for (lacking, secrets) in
        [(Permission::ContentRead, &content[..]), (Permission::CostRead, &["0.00007", "70000", "$0.50"])]
    {
        let key = rig.t.key_without(&[lacking]).await;
        for file in ["cells.csv", "report.html", "bundle.json"] {
            let text = key.get(&path_of(run, &format!("/export/{file}"))).await.ok().text;
            assert!(!secrets.iter().any(|secret| text.contains(secret)), "{file} without {lacking}");
            if file == "bundle.json" {
                assert!(matches!(verify(&text), (Some(0), printed) if printed.contains("Only the outcome")));
            }
        }
    }
}
