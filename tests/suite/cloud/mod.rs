//! The `cloud` commands, typed into a shell against a running node.

mod judges;
mod logs;
mod records;
mod shell;

use reqwest::Method;
use serde_json::{Value, json};
use switchproof_domain::{digest::Digest, team::permission::Permission};

use self::shell::Shell;
use crate::support::{Answer, Gate, JUDGE, MockProvider, Rig, SMALL, TestApp, right_answer, with};

const SCOPE: &str = r#"--org "$ORG" --workspace "$WS" --app "$APP" --gateway "$GW" --environment "$ENV""#;
const RUN: &str = r#"--comparison "$CMP" --run "$RUN""#;

#[tokio::test]
async fn a_judged_comparison_goes_from_creation_to_rollback_with_every_scope_flag() {
    let rig = Rig::judged(2, right_answer).await;
    let (mut sh, key) = (Shell::on(&rig).await, rig.t.full_key().await);
    let created = sh
        .json(&format!(r#"cloud comparison create {SCOPE} --name "cheaper checkout" --kind judged"#), "comparison")
        .await;
    assert_eq!((&created["name"], &created["revision"]), (&json!("cheaper checkout"), &json!(1)));
    sh.set("CMP", created["comparison_id"].clone());

    sh.set("NOTES", key.api(Method::POST, "/content-objects").body("Other notes.").await.data()["content_id"].take());
    let [first, second] = [0, 1].map(|index| rig.cases[index].case_id);
    let cases = format!("--case {first}:1:critical:notes=$NOTES --case {second}:1:notes=$NOTES");
    for _ in 0..2 {
        let publish = format!(r#"cloud comparison samples publish {SCOPE} --comparison "$CMP" {cases}"#);
        sh.shows(&publish, &["version 1 ", "cases 2 critical 1"]).await;
    }

    let plan = format!(r#"{SCOPE} --comparison "$CMP" --plan-file plan.json"#);
    let preflight = sh.json(&format!("cloud comparison run preflight {plan}"), "comparison-preflight").await;
    sh.set("EPOCH", preflight["authority_epoch"].clone());
    let start = format!(r#"cloud comparison run start {plan} --approved-epoch "$EPOCH" --idempotency-key attempt-1"#);
    let started = sh.json(&start, "comparison-run").await;
    sh.set("RUN", started["run_id"].clone());
    let again = sh.json(&format!("{start} --wait"), "comparison-run").await;
    assert_eq!((&again["run_id"], &again["state"], rig.provider.count()), (&started["run_id"], &json!("complete"), 8));
    let results = sh.json(&format!("cloud comparison results {SCOPE} {RUN}"), "comparison-results").await;
    assert_eq!(results["sentence"], "Meets your bar on these examples");

    let review = format!("cloud comparison review {SCOPE} {RUN} --case {first} --case-version 1 --arm candidate");
    sh.shows(&format!("{review} --outcome fail"), &["outcome fail", "attested no"]).await;
    let case = sh.json(&format!("cloud comparison case {RUN} --ordinal 1"), "comparison-case").await;
    sh.set("SOURCE_SHA256", case["case"]["source_sha256"].clone());
    sh.set("OUTPUT_SHA256", json!(Digest::of("answer 1.")));
    let (note, read) =
        (" Right after all.\r\n\n", r#"--read-source-sha256 "$SOURCE_SHA256" --read-output-sha256 "$OUTPUT_SHA256""#);
    sh.write("note.txt", note);
    let verdict = sh.json(&format!("{review} --outcome pass --note-file note.txt {read}"), "comparison-verdict").await;
    assert_eq!((&verdict["attested"], &verdict["history"][2]["note"]), (&json!(true), &json!(note)));

    let decide = "--claimed-outcome meets_bar --action change_route --arm 2 --rationale-file note.txt";
    let decided = sh.json(&format!("cloud comparison decide {SCOPE} {RUN} {decide}"), "comparison-decision").await;
    assert_eq!(decided["decision"]["rationale"], note);
    sh.set("DECISION", decided["decision"]["decision_id"].clone());
    sh.shows(&format!("cloud comparison decisions {RUN}"), &["1 meets_bar change_route no"]).await;
    sh.shows(&format!("cloud comparison decisions {RUN} --decision $DECISION"), &["rationale: | Right after all."])
        .await;

    let scope = SCOPE.replace("--environment", "--env") + &format!(" --base-url {}", rig.t.url);
    let create = format!(r#"cloud release create {scope} --draft-revision 2 {RUN} --decision "$DECISION""#);
    let release = sh.json(&create, "release").await["release_id"].take();
    sh.set("NEW_RELEASE", release.clone());
    sh.shows(&format!("cloud release head {scope}"), &[&format!("revision 1 state applied release {}", rig.live)])
        .await;
    let deploy = format!(r#"cloud release deploy {scope} --release "$NEW_RELEASE" --expected-revision 1"#);
    assert_eq!(sh.json(&format!("{deploy} --wait"), "release-head").await["applied_release_id"], release);
    sh.fails(&deploy, "type=head_revision_changed").await;
    sh.shows(&format!("cloud release rollback {scope} --release {} --expected-revision 2", rig.live), &["revision 3"])
        .await;
    sh.shows("cloud release history", &[&format!("3 rollback {}", rig.live)]).await;
    sh.shows("cloud release get --release $NEW_RELEASE", &["decision cdec_", "live no"]).await;
    sh.shows("cloud release list --limit 1", &["small-1 2 no cdec_", "--cursor 1"]).await;
}

#[tokio::test]
async fn daily_commands_take_their_scope_from_the_key_and_their_plan_from_flags() {
    let rig = Rig::labeled(4, |sent| if sent.is(SMALL, 2) { Answer::text("wrong") } else { right_answer(sent) }).await;
    let mut sh = Shell::on(&rig).await;
    let plan =
        "--comparison $CMP --sample-version 1 --candidate-release $CANDIDATE --min-pass-count 3 --ceiling-usd 0.50";
    sh.shows(
        &format!("cloud comparison run preflight {plan}"),
        &["candidate small-1 $0.50 in, $2.00 out 4 ", "a ceiling of $0.50", "big-1 small-1", "--approved-epoch"],
    )
    .await;
    let proposed = plan.replace("--min-pass-count 3", "--proposed-bar --max-p95-ms 800");
    let rule =
        sh.json(&format!("cloud comparison run preflight {proposed}"), "comparison-preflight").await["rule"].take();
    assert_eq!((&rule["min_pass_count"], &rule["max_p95_ms"]), (&json!(4), &json!(800)));
    sh.fails(&format!("cloud comparison run preflight {plan} --tag-floor a=90 --tag-margin a=5"), "has the tag “a”")
        .await;
    sh.set("EPOCH", rig.approved().await["approved_epoch"].take());
    let start = format!("cloud comparison run start {plan} --approved-epoch $EPOCH --idempotency-key a");
    sh.set("RUN", sh.json(&start, "comparison-run").await["run_id"].take());

    let results = [
        "Meets your bar",
        "Candidate 3 of 4, baseline 4 of 4",
        "candidate the answer failed 2 ",
        "75.0% less, over 4 of 4",
    ];
    sh.shows(&format!("cloud comparison results {RUN} --wait"), &results).await;
    for (arguments, phrase) in [
        ("whoami".to_owned(), "comparisons.run, metadata.read"),
        ("budget".into(), "month $100.00 $0.0014"),
        ("comparison list".into(), "Cheaper model labeled crun_"),
        ("comparison get --comparison $CMP".into(), "sample version 1"),
        ("comparison samples list --comparison $CMP".into(), "1 4 0 Test owner"),
        ("comparison samples get --comparison $CMP --version 1".into(), "answer 4. question 4."),
        ("comparison run list --comparison $CMP".into(), "small-1 complete meets_bar $0.0014"),
        (format!("comparison run get {RUN}"), "spent $0.0014"),
        (format!("comparison run candidates {RUN}"), "meets_bar 3 of 4 $0.07"),
        (format!("comparison verdicts {RUN} --filter needs_attention"), "fail label_check - wrong"),
        (format!("comparison case {RUN} --ordinal 2"), "user: | question 2."),
        ("connections".into(), "conn_"),
        ("comparison samples publish --comparison $CMP --draw 3 --seed 1".into(), "cases 3"),
        ("draft list".into(), "2 small-1"),
        ("draft get --revision 2".into(), "* Model big-1 small-1"),
        ("scorer list".into(), "Exact label labeled"),
    ] {
        sh.shows(&format!("cloud {arguments}"), &[phrase]).await;
    }
    sh.text(&format!("cloud comparison run next-plan {RUN} > next.json")).await;
    sh.shows(
        "cloud comparison run preflight --comparison $CMP --plan-file next.json",
        &["The candidate reuses 4 earlier answers"],
    )
    .await;
    rig.t.cases_from(5, 3).await;
    sh.text(&format!("cloud comparison run add-cases {RUN} > more.json")).await;
    sh.shows(
        "cloud comparison run preflight --comparison $CMP --plan-file more.json",
        &["small-1 $0.50 in, $2.00 out 3 "],
    )
    .await;

    sh.set("SWITCHPROOF_API_KEY", json!(rig.t.key(&[Permission::ComparisonsRun]).await.secret()));
    let withheld = sh.text(&format!("cloud comparison results {RUN}")).await;
    assert!(
        withheld.contains("cost.read") && withheld.contains("content.read") && !withheld.contains('$'),
        "{withheld}"
    );
    sh.set("SWITCHPROOF_GATEWAY", json!("gw_000000000000"));
    sh.fails("cloud comparison list", "type=comparison_not_found").await;
}

#[tokio::test]
async fn drafts_and_judges_are_made_from_files() {
    let rig = Rig::labeled(2, right_answer).await;
    let mut sh = Shell::on(&rig).await;
    sh.write(
        "routes.json",
        json!({"routes": {"*": {"connection_id": rig.connection, "model": SMALL, "system": "Be brief."}}}),
    );
    sh.shows(
        "cloud draft create --configuration-file routes.json --name Brief",
        &["revision 3 name Brief", "Be brief."],
    )
    .await;

    sh.write("judge.json", json!({"name": "Strict", "judge": {"connection_id": rig.connection, "model": JUDGE}}));
    sh.set("SCORER", sh.json("cloud scorer create --file judge.json", "scorer").await["id"].take());
    sh.shows("cloud scorer get --scorer $SCORER", &[r#""scorer_id": "judge_v1""#]).await;
    sh.set(
        "EPOCH",
        sh.json("cloud scorer controls preflight --scorer $SCORER", "quote").await["authority_epoch"].take(),
    );
    sh.text("cloud scorer controls run --scorer $SCORER --approved-epoch $EPOCH --idempotency-key a").await;
    // The mock judge passes everything, wrong answers included.
    sh.shows("cloud scorer controls get --scorer $SCORER", &["state failed", "spent $0.00056", "wrong fail pass"])
        .await;
    sh.shows("cloud scorer retire --scorer $SCORER", &["Retired scr_"]).await;
}

#[tokio::test]
async fn a_slip_is_found_reviewed_blind_and_a_matcher_tried() {
    let rig =
        Rig::labeled(2, |sent| if sent.is(SMALL, 2) { Answer::text("It is 2.") } else { right_answer(sent) }).await;
    let mut sh = Shell::on(&rig).await;
    sh.set("RUN", json!(rig.run().await.run));
    let findings = ["candidate the answer failed 2 ", "more cases would settle"];
    sh.shows(&format!("cloud comparison results {RUN}"), &findings).await;

    let hidden = sh.text(&format!("cloud comparison blind get {RUN} --ordinal 2")).await;
    assert!(hidden.contains("| It is 2.") && !hidden.contains("verdict"), "{hidden}");
    let review = format!("cloud comparison blind review {RUN} --ordinal 2 --outcome pass --side");
    assert!(!sh.text(&format!("{review} a")).await.contains("verdict"));
    sh.shows(&format!("{review} b"), &["from candidate machine's verdict fail"]).await;
    let waiting = sh.json(&format!("cloud comparison blind list {RUN}"), "comparison-blind-case-list").await;
    assert_eq!(waiting["items"].as_array().unwrap().len(), 1);

    let why = ["user: | question 2.", "CHECK STATE WHY label failed It gives “It is 2.”"];
    sh.shows(&format!("cloud comparison case {RUN} --ordinal 2"), &why).await;
    let quote = sh.json(&format!("cloud comparison ask-again preflight {RUN} --ordinal 2"), "quote").await;
    let approval = format!("--approved-epoch {} --idempotency-key once", quote["authority_epoch"]);
    let reading = ["This looks like a regression", "candidate 5 fail - It is 2."];
    sh.shows(&format!("cloud comparison ask-again run {RUN} --ordinal 2 {approval}"), &reading).await;
    sh.shows(&format!("cloud comparison ask-again get {RUN} --ordinal 2"), &reading).await;

    sh.write("last.json", json!({"name": "Last number", "settings": {"pattern": r"(\d+)", "compare": "number"}}));
    sh.set("SCORER", sh.json("cloud scorer create --file last.json", "scorer").await["id"].take());
    sh.shows("cloud scorer try --scorer $SCORER --answer 'Not 1 but 2.' --label 2.0", &["taken 2 passed yes"]).await;
    let attempt = json!({"expected": r#"{"total": 90}"#, "answer": {"text": r#"{"total": 95}"#}});
    sh.write("trial.json", json!({"checks": [{"kind": "json"}], "attempt": attempt}));
    sh.shows("cloud scorer try-checks --file trial.json", &["outcome fail", "/total 90 95"]).await;
}

#[tokio::test]
async fn a_cancelled_run_is_followed_to_its_end() {
    let gate = Gate::default();
    let held = gate.clone();
    let rig = Rig::labeled(2, move |sent| right_answer(sent).behind(&held)).await;
    let mut sh = Shell::on(&rig).await;
    sh.set("RUN", json!(rig.start().await.run));
    sh.shows(&format!("cloud comparison results {RUN}"), &["still going"]).await;
    sh.shows(&format!("cloud comparison run cancel {RUN}"), &["cancelled 20"]).await;
    gate.open();
    sh.shows(&format!("cloud comparison run get {RUN} --wait"), &["state abandoned"]).await;
}

#[tokio::test]
async fn mistakes_are_refused_with_their_cause() {
    let rig = Rig::labeled(2, right_answer).await;
    let mut sh = Shell::on(&rig).await;
    let preflight = "cloud comparison run preflight --comparison $CMP";
    sh.write("unknown.json", with(json!(rig.plan), json!({"ceiling": 1})));
    sh.write("twice.json", json!(rig.plan).to_string().replacen('{', r#"{"ceiling_micro_usd":1,"#, 1));
    sh.write(
        "draft.json",
        with(json!(rig.plan), json!({"candidate": {"kind": "saved_draft_revision", "revision": 2}})),
    );
    for (flags, phrase) in [
        ("--plan-file unknown.json", "unknown field `ceiling`"),
        ("--plan-file twice.json", "duplicate member `ceiling_micro_usd`"),
        ("--plan-file absent.json", "cannot read absent.json"),
        ("--plan-file plan.json --ceiling-micro-usd 5", "cannot be used with"),
        ("--plan-file plan.json --min-pass-count 1", "cannot be used with"),
        ("--sample-version 1 --ceiling-usd 1", "--candidate-release"),
        ("--sample-version 1 --ceiling-usd 1 --candidate-release $CANDIDATE --max-drop-points nan", "number of points"),
        ("--sample-version 1 --ceiling-micro-usd 1 --candidate-release $CANDIDATE", "\nAlso: This plan could cost"),
    ] {
        sh.fails(&format!("{preflight} {flags}"), phrase).await;
    }
    let start = "Error: customer.comparisons.runs.preflight was refused (HTTP 403); detail: A management key";
    let line = sh.fails(&format!("{preflight} --plan-file draft.json"), start).await;
    assert!(line.contains("; type=app_key_cannot_select_subject; request_id=req_"), "{line}");
    let (_, problem, _) = sh.run(&format!("{preflight} --plan-file draft.json --json")).await;
    assert_eq!(serde_json::from_str::<Value>(&problem).unwrap()["status"], 403);

    sh.fails("cloud comparison samples publish --comparison $CMP --case tcase_000000000000:1:crit", "`crit`").await;
    sh.fails("cloud release create --draft-revision 2 --comparison $CMP", "--decision").await;
    sh.fails(&format!("cloud whoami --base-url {}", rig.provider.url), "no Switchproof answer").await;
    sh.fails("cloud whoami --base-url localhost:8080", "starts with http://").await;
    sh.set("SWITCHPROOF_API_KEY", json!(""));
    sh.fails("cloud whoami", "set SWITCHPROOF_API_KEY").await;
}

#[tokio::test]
async fn a_models_text_cannot_steer_the_terminal() {
    const HOSTILE: &str = "a\u{1b}[2Jb\u{9b}c\u{202e}d\re";
    let rig = Rig::labeled(2, |_| Answer::text(HOSTILE)).await;
    let mut sh = Shell::on(&rig).await;
    sh.set("RUN", json!(rig.run().await.run));
    let case = format!("cloud comparison case {RUN} --ordinal 1");
    for arguments in [case.clone(), format!("{case} --json"), format!("cloud comparison verdicts {RUN}")] {
        let text = sh.text(&arguments).await;
        assert!(text.contains("[2Jb") && !text.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']), "{text:?}");
    }
    assert_eq!(sh.json(&case, "comparison-case").await["cells"][0]["output"], HOSTILE);
}

#[tokio::test]
async fn completions_know_the_commands_and_their_words() {
    let t = TestApp::start().await;
    Shell::new(&t, &t.full_key().await).shows("completions bash", &["--plan-file", "keep_route change_route"]).await;
}

#[tokio::test]
async fn a_webhook_is_added_tested_and_removed() {
    let t = TestApp::start().await;
    let receiver = MockProvider::start(|sent| Answer::raw(if sent.index == 0 { 200 } else { 404 }, "")).await;
    let mut shell = Shell::new(&t, &t.full_key().await);
    shell.write("address.txt", format!("{}\n", receiver.url));
    let added = shell.text("cloud webhook add --url-file address.txt --event rollout.step").await;
    assert!(added.contains("whsec_"), "{added}");
    shell.set("HOOK", json!(added.split_whitespace().find(|word| word.starts_with("hook_"))));

    shell.shows("cloud webhook list", &["127.0.0.1 standard rollout.step"]).await;
    shell.shows("cloud webhook test --webhook $HOOK", &["state delivered"]).await;
    assert_ne!(shell.run("cloud webhook test --webhook $HOOK").await.0, 0);
    shell.shows("cloud webhook deliveries", &["webhook.test failed 1 It answered 404"]).await;
    shell.shows("cloud webhook change --webhook $HOOK --name Ops", &["name Ops", "events rollout.step"]).await;
    let rotated = shell.json("cloud webhook rotate-secret --webhook $HOOK", "webhook").await;
    assert!(!added.contains(rotated["signing_secret"].as_str().unwrap()));
    shell.text("cloud webhook remove --webhook $HOOK").await;
    shell.shows("cloud webhook list", &["Nothing to list"]).await;
}
