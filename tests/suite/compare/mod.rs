//! `switchproof compare`, as the built binary.

mod checks;
mod hosted;
mod judges;
mod logs;
mod markdown;
mod project;
// Elsewhere the system's own verifier decides, and it does not read `SSL_CERT_FILE`.
#[cfg(target_os = "linux")]
mod proxy;
mod shortlist;

use serde_json::json;
use switchproof::app::{
    Paging, access,
    money::budget,
    providers::{connection_tests, connections},
    releases::deployments,
    runs::{self, RunFilter},
    team::{
        command_line,
        setup::{self, FirstOwner},
    },
};
use switchproof_domain::{
    money::NanoUsd,
    providers::call::Reason,
    refusal::Code,
    runs::state::RunState,
    team::access::{Credential, Role},
};

use self::project::{KEY, Project, obey};
use crate::{
    operations::{closed_pipe, is_refused, switchproof},
    support::{Answer, Gate, PASSWORD, Sent, TestApp, eventually},
};

fn candidate_misses_b(sent: &Sent) -> Answer {
    if (sent.model(), sent.prompt()) == ("small-1", "say b") { Answer::text("<no>\u{1b}[2J") } else { obey(sent) }
}

#[tokio::test]
async fn a_candidate_that_meets_the_bar_exits_0_with_the_apis_envelope() {
    let project = Project::new(obey).await;
    let envelope = project.compare(&["--yes", "--json"]).await.status(0).json();
    assert_eq!((&envelope["schema"], &envelope["kind"]), (&json!("customer/v1"), &json!("comparison-results")));
    let results = &envelope["data"];
    assert_eq!((&results["outcome"], &results["pass_count"]), (&json!("meets_bar"), &json!(4)));
    let reduction = json!({"numerator_nano_usd": 840_000, "denominator_nano_usd": 1_120_000});
    assert_eq!(results["cost"]["sample_serving_cost_reduction"], reduction);
    let sent = project.provider.sent();
    assert_eq!(sent.len(), 8);
    assert!(sent.iter().all(|sent| sent.header("authorization").ends_with(KEY) == (sent.model() == "big-1")));
}

#[tokio::test]
async fn it_stops_early_when_asked_or_when_there_are_more_cases_than_the_proposed_bar_needs() {
    let project = Project::new(obey).await;
    let cases = |count: usize| (0..count).fold("input,label\n".to_owned(), |file, n| file + &format!("say {n},{n}\n"));
    project.write("cases.csv", &cases(1501));
    project.edit("[rule]\nat_least_baseline_pass_count = true", "");
    let ended = project.compare(&["--yes"]).await.status(0);
    assert!(ended.stdout.contains("Stopped early") && project.provider.count() < 300, "{}", ended.stdout);

    project.write("cases.csv", &cases(150));
    project.edit("concurrency", "stop_early = true\nconcurrency");
    assert_eq!(project.results(0).await["stopping"]["reason"], "met");
}

#[tokio::test]
async fn a_regression_exits_1_and_is_named_by_its_line() {
    let project = Project::new(candidate_misses_b).await;
    let ended = project.compare(&["--yes", "--junit", "report.xml"]).await.status(1);
    assert!(
        ended.stdout.contains("Does not meet your bar") && ended.stdout.contains("Line 3: say b"),
        "{}",
        ended.stdout
    );
    let report = project.read("report.xml");
    assert!(report.contains(r#"name="Line 3: say b""#) && report.contains("&lt;no&gt;"), "{report}");
    assert_eq!(report.matches("<failure").count(), 2, "the clause and the case: {report}");
    assert!(!(report + &ended.stdout).contains('\u{1b}'));
}

#[tokio::test]
async fn a_failure_that_the_bar_tolerates_leaves_the_report_green() {
    let project = Project::new(candidate_misses_b).await;
    project.edit("at_least_baseline_pass_count = true", "min_pass_count = 3");
    project.compare(&["--yes", "--junit", "report.xml"]).await.status(0);
    let report = project.read("report.xml");
    assert_eq!(["<failure", "<error", "<skipped"].map(|tag| report.matches(tag).count()), [0, 0, 1], "{report}");
}

#[tokio::test]
async fn an_outage_or_an_open_margin_exits_3() {
    let project = Project::new(|sent| if sent.model() == "small-1" { Answer::error(401) } else { obey(sent) }).await;
    let ended = project.compare(&["--yes"]).await.status(3);
    assert!(ended.stdout.contains("The candidate is ungraded on 4 cases, such as line 2: "), "{}", ended.stdout);
    assert_eq!(ended.stdout.matches("The mock was told to fail.").count(), 1, "{}", ended.stdout);

    let project = Project::new(obey).await;
    project.edit("at_least_baseline_pass_count = true", "max_drop_points = 5");
    assert!(project.compare(&["--yes"]).await.status(3).stderr.contains("73 cases"));
}

#[tokio::test]
async fn a_file_that_names_no_count_or_margin_gets_the_proposed_bar() {
    let project = Project::new(obey).await;
    project.edit("[rule]\nat_least_baseline_pass_count = true", "# no bar");
    let ended = project.compare(&["--yes"]).await.status(0);
    assert!(ended.stderr.contains("pass at least 4 of 4 cases, pass as many as the baseline"), "{}", ended.stderr);

    let rows: String = (0..100).map(|number| format!("say {number},{number}\n")).collect();
    project.write("cases.csv", &format!("input,label\n{rows}"));
    project.edit("# no bar", "[rule]\nmax_p95_ms = 60000");
    let rule = project.results(0).await["run"]["plan"]["rule"].take();
    assert_eq!(
        [&rule["max_drop_points"], &rule["max_unknown_cases"], &rule["max_p95_ms"]],
        [&json!(5.0), &json!(2), &json!(60000)]
    );
}

#[tokio::test]
async fn a_tag_that_the_file_gains_counts_in_the_next_run() {
    let project = Project::new(candidate_misses_b).await;
    project.edit(
        "at_least_baseline_pass_count = true",
        "min_pass_count = 1\ntags = [{ tag = 'hard', min_pass_percent = 100 }]",
    );
    project.write("cases.csv", "input,label,tags\nsay a,a,hard\nsay b,b,\n");
    project.results(0).await;
    project.write("cases.csv", "input,label,tags\nsay a,a,hard\nsay b,b,hard\n");
    project.results(1).await;
}

#[tokio::test]
async fn a_scorer_table_takes_part_of_the_answer() {
    let project = Project::new(|sent| Answer::text(sent.prompt().replace("say", "The answer is"))).await;
    project.edit("[rule]", "[scorer]\npattern = 'answer is (\\w+)'\n[rule]");
    assert_eq!(project.results(0).await["run"]["plan"]["scorer"]["scorer_id"], "label_match_v1");
}

#[tokio::test]
async fn a_judge_table_makes_the_run_judged() {
    let ruling = || Answer::text(r#"{"reason":"It does.","verdict":"pass"}"#);
    let project =
        Project::new(move |sent| if sent.model() == "claude-haiku-4-5" { ruling() } else { obey(sent) }).await;
    let url = &project.provider.url;
    let judge = format!("dialect = 'compatible'\nbase_url = '{url}'\nmodel = 'claude-haiku-4-5'");
    project.edit("[rule]", &format!("[judge]\n{judge}\nprice = {{ input = '1', output = '1' }}\n[rule]"));
    assert_eq!(project.results(0).await["cost"]["judge_spend_nano_usd"], 8 * 110_000);

    project.edit("family = \"small\"", "family = \"claude\"");
    let refusal = project.compare(&["--yes", "--json"]).await.status(2).json();
    assert_eq!(refusal["type"], "judge_same_family_refused");
    assert_eq!(project.provider.count(), 16);
}

#[tokio::test]
async fn one_model_on_both_arms_keeps_each_arms_price() {
    let project = Project::new(obey).await;
    project.edit("dialect = \"anthropic\"", "dialect = \"openai\"\napi_key_env = \"PROVIDER_KEY\"");
    project.edit("small-1", "big-1");
    let arms = project.results(0).await["cost"]["per_arm"].take();
    assert_eq!((&arms[0]["priced_nano_usd"], &arms[1]["priced_nano_usd"]), (&json!(1_120_000), &json!(280_000)));
}

#[tokio::test]
async fn amounts_may_be_numbers() {
    let project = Project::new(obey).await;
    project.edit("\"1.00\"", "1");
    project.edit("input = \"0.50\", output = \"2.00\"", "input = 0.100001, output = 2");
    let plan = project.results(0).await["run"]["plan"].take();
    assert_eq!(plan["ceiling_micro_usd"], 1_000_000);
    assert_eq!(plan["arms"][1]["models"][0]["price"], json!({"input": "0.100001", "output": "2.00"}));
}

#[tokio::test]
async fn a_missing_label_comes_with_the_columns_that_were_left_out() {
    let project = Project::new(obey).await;
    project.write("cases.csv", "input,queue\nsay a,a\nsay b,b\n");
    assert!(project.compare(&["--yes"]).await.status(2).stderr.contains("Columns left out: “queue”"));
}

#[tokio::test]
async fn reuse_buys_only_what_changed() {
    let project = Project::new(obey).await;
    project.compare(&["--yes", "--reuse"]).await.status(0);
    project.edit("small-1", "small-2");
    let ended = project.compare(&["--yes", "--reuse"]).await.status(0);
    assert!(ended.stderr.contains("The baseline reuses 4 earlier answers."), "{}", ended.stderr);
    assert!(ended.stdout.contains("75.0% less, over 4 of 4"), "{}", ended.stdout);
    project.compare(&["--yes", "--reuse"]).await.status(0);
    assert_eq!(project.provider.count(), 8 + 4);
}

#[tokio::test]
async fn an_export_needs_no_server_and_verifies() {
    let project = Project::new(candidate_misses_b).await;
    project.compare(&["--yes", "--export", "cases.csv/evidence"]).await.status(2);
    assert_eq!(project.provider.count(), 0);
    project.compare(&["--yes", "--export", "evidence"]).await.status(1);
    assert!(project.read("evidence/report.html").contains("Does not meet your bar"));
    assert_eq!(project.read("evidence/cells.csv").lines().count(), 1 + 8);
    let bundle = project.read("evidence/bundle.json");
    let verification = switchproof_domain::results::verify::verify(bundle.as_bytes()).unwrap();
    assert!(verification.holds() && verification.bundle.evidence.is_some());
}

#[tokio::test]
async fn a_reader_that_has_gone_changes_neither_the_run_nor_its_status() {
    let project = Project::new(candidate_misses_b).await;
    let status = project.command(&["--yes"]).stdout(closed_pipe()).stderr(closed_pipe()).status().await.unwrap();
    assert_eq!((status.code(), project.provider.count()), (Some(1), 8));
}

#[tokio::test]
async fn nothing_is_sent_without_a_terminal_or_yes() {
    let project = Project::new(obey).await;
    let ended = project.compare(&["--junit", "report.xml"]).await.status(2);
    assert!(ended.stderr.contains("Add --yes to spend up to $"), "{}", ended.stderr);
    assert!(project.read("report.xml").contains("Add --yes"));
    project.compare(&["--yes", "--junit", "no/such/folder.xml"]).await.status(2);
    assert_eq!(project.provider.count(), 0);
}

#[tokio::test]
async fn a_mistake_is_reported_with_its_line_and_its_fix() {
    let mistakes = [
        ("\"1.00\"", "1e3", 1, "like 2.50"),
        ("\"big-1\"", "1", 12, "Put it in quotes"),
        ("critical = \"critical\"", "lable = \"a\"", 6, "`label`"),
        ("true", "true\ntags = [{ tag = 'refunds', min_pass_percent = 90 }]", 27, "No case of this sample has the tag"),
        ("\"1.00\"", "\"0.000001\"", 1, "Raise the ceiling"),
        ("concurrency = 2", "concurrency = 0", 2, "between 1 and 256"),
        ("cases.csv", "missing.csv", 5, "relative to the comparison file"),
        ("critical = \"critical\"", "label = \"-\"", 6, "Line 2 has no label"),
        ("\"openai\"", "\"openia\"", 9, "openai"),
        ("PROVIDER_KEY", "UNSET_KEY", 11, "UNSET_KEY is not set"),
        ("PROVIDER_KEY", KEY, 11, "is not set"),
        ("model = \"big-1\"", "modle = \"big-1\"", 12, "`model`"),
        ("price = { input = \"0.50\", output = \"2.00\" }", "", 17, "no price for small-1"),
        ("at_least_baseline_pass_count = true", "min_pass_count = 5", 26, "has 4 cases"),
        ("[rule]", "[scorer]\npattern = '('\n[rule]", 26, "pattern"),
    ];
    for (old, new, line, fix) in mistakes {
        let project = Project::new(obey).await;
        project.edit(old, new);
        let ended = project.compare(&["--yes", "--json"]).await.status(2);
        let detail = ended.json()["detail"].to_string();
        assert!(detail.contains(&format!("plan.toml, line {line}: ")) && detail.contains(fix), "{new}: {detail}");
        assert!(!ended.stderr.contains(KEY));
        assert_eq!(project.provider.count(), 0);
    }
}

#[tokio::test]
async fn the_file_sets_its_own_sample_limit_and_budget_each_time() {
    let project = Project::new(obey).await;
    let rows: String = (0..60).map(|number| format!("say {number},{number}\n")).collect();
    project.write("cases.csv", &format!("input,label\n{rows}"));
    for number in [1, 2] {
        let results = project.results(0).await;
        assert_eq!((&results["case_count"], &results["run"]["number"]), (&json!(60), &json!(number)));
    }
    assert_eq!(project.provider.count(), 240);
}

#[tokio::test]
async fn the_examples_are_priced_from_the_catalog_within_their_ceilings() {
    for example in [
        "examples/compare.toml",
        "examples/judged.toml",
        "examples/extraction.toml",
        "examples/tool-calls.toml",
        "examples/shortlist.toml",
    ] {
        let data = tempfile::tempdir().unwrap();
        let mut command = switchproof(&["compare", example], data.path(), None);
        command.stdin(std::process::Stdio::null());
        command.env_clear().envs([("OPENAI_API_KEY", KEY), ("ANTHROPIC_API_KEY", KEY)]);
        is_refused(command, "Add --yes to spend up to $0.").await;
    }
}

async fn gated() -> (Project, Gate) {
    let gate = Gate::default();
    let held = gate.clone();
    (Project::new(move |sent| obey(sent).behind(&held)).await, gate)
}

#[tokio::test]
async fn two_at_once_pay_once() {
    let (project, gate) = gated().await;
    let first = project.spawn(&["--yes", "--json"]);
    project.provider.received(2).await;
    let mut second = project.spawn(&["--yes", "--json"]);
    second.says("Waiting for it").await;
    gate.open();
    let [first, second] = [first.end().await, second.end().await].map(|ended| ended.status(0).json());
    assert_eq!(first["data"]["evidence_digest"], second["data"]["evidence_digest"]);
    assert_eq!(project.provider.count(), 8);
}

#[cfg(unix)]
#[tokio::test]
async fn an_interrupted_run_waits_for_its_own_command_and_is_then_continued() {
    let t = TestApp::start().await;
    let (mut project, gate) = gated().await;
    project.share_data_with(&t.app);
    let mut first = project.spawn(&["--yes"]);
    project.provider.received(2).await;
    first.interrupt().await;
    gate.open();
    assert!(first.end().await.status(130).stderr.contains("again to continue"));

    t.app.run_queued.notify_one();
    project.edit("small-1", "small-2");
    project.results(0).await;
    assert_eq!(project.provider.count(), 2 + 8, "neither the server nor another plan takes it up");

    project.edit("small-2", "small-1");
    let run = project.compare(&["--yes", "--json", "--reuse"]).await.status(0).json()["data"]["run"].take();
    assert_eq!((&run["number"], &run["state"]), (&json!(1), &json!("complete")));
    assert_eq!(project.provider.count(), 8 + 8);
}

#[tokio::test]
async fn an_installations_owners_see_the_run_and_keep_their_own_environment() {
    let t = TestApp::start().await;
    let (admin, _) = t.member(Role::Admin, true).await;
    let mut project = Project::new(obey).await;
    project.share_data_with(&t.app);
    let budget_before = budget::get(&t.app, &t.owner).await.unwrap().remaining_nano_usd;
    let results = project.results(0).await;

    assert_eq!(budget::get(&t.app, &t.owner).await.unwrap().remaining_nano_usd, budget_before);
    assert_eq!(deployments::head(&t.app, &t.owner).await.unwrap().revision, 0);
    assert!(connections::list(&t.app, &t.owner, Paging::default()).await.unwrap().items.is_empty());

    let refused = access::enter(&t.app, admin.credential, command_line::environment()).await.unwrap_err();
    assert_eq!(refused.into_refusal().code, Code::NotFound);
    let there = access::enter(&t.app, t.owner.credential, command_line::environment()).await.unwrap();
    assert!(there.content_grant().is_none());
    let listed = runs::list(&t.app, &there, RunFilter::All, Paging::default()).await.unwrap().items;
    assert_eq!(json!(listed[0].run_id), results["run"]["run_id"]);

    let baseline = &listed[0].plan.arms[0].models[0];
    let test = connection_tests::run(&t.app, &there, baseline.connection_id, &baseline.model).await.unwrap();
    assert_eq!(test.reason, Some(Reason::SecretUnreadable), "the key stays with whoever ran the command");
}

#[cfg(unix)]
#[tokio::test]
async fn whoever_sets_up_afterwards_sees_an_interrupted_run_and_can_cancel_it() {
    let node = TestApp::empty().await;
    let (mut project, gate) = gated().await;
    project.share_data_with(&node.app);
    let mut running = project.spawn(&["--yes"]);
    project.provider.received(2).await;
    running.interrupt().await;
    gate.open();
    running.end().await.status(130);

    let link = setup::link(&node.app).await.unwrap().unwrap();
    let token = link.rsplit(['/', '=']).next().unwrap().to_owned();
    let (name, email) = ("Owner".to_owned(), "owner@example.com".to_owned());
    let owner = FirstOwner { token, name, email, password: PASSWORD.to_owned(), content_grant: true };
    let (user, environment) = setup::complete(&node.app, owner, NanoUsd::ZERO).await.unwrap();
    let there = access::enter(&node.app, Credential::Person(user), environment).await.unwrap();
    let run = runs::list(&node.app, &there, RunFilter::All, Paging::default()).await.unwrap().items[0].reference();
    runs::cancel(&node.app, &there, run).await.unwrap();
    let ended = eventually(async || runs::get(&node.app, &there, run).await.unwrap().terminal_state).await;
    assert_eq!((ended, project.provider.count()), (RunState::Abandoned, 2));
}

#[tokio::test]
async fn a_prompt_is_tested_on_cases_that_bring_their_own_context() {
    let project = Project::new(obey).await;
    project.write("cases.csv", "input,label,system\nsay a,a,Passage A.\nsay b,b,Passage B.\n");
    project.edit("model = \"small-1\"", "model = \"small-1\"\nsystem = \"Be brief.\"");
    let blocked = project.compare(&["--yes"]).await.status(2);
    assert!(blocked.stderr.contains("system_mode") && project.provider.count() == 0, "{}", blocked.stderr);

    project.edit("system = ", "system_mode = \"before\"\nsystem = ");
    project.results(0).await;
    let candidate =
        project.provider.sent().into_iter().find(|sent| (sent.model(), sent.prompt()) == ("small-1", "say b"));
    assert!(candidate.unwrap().body["system"].to_string().contains(r"Be brief.\n\nPassage B."));
}
