//! `compare` on a log, whose served answers are its baseline.

use serde_json::json;

use super::project::{Project, obey};
use crate::{
    judges::fair,
    logs::{entry, log},
    support::{Answer, BIG, right_answer},
};

fn baseline_calls(project: &Project) -> usize {
    project.provider.sent().iter().filter(|sent| sent.model() == BIG).count()
}

#[tokio::test]
async fn a_log_gives_the_baselines_entries_and_their_answers_unless_the_file_says_to_buy_them() {
    let project = Project::new(right_answer).await;
    project.write("cases.csv", &log([entry(1, BIG), entry(2, "other-1"), entry(3, BIG)]));
    let results = project.results(0).await;
    assert_eq!((&results["case_count"], &results["cost"]["per_arm"][0]["recorded_cases"]), (&json!(2), &json!(2)));
    assert_eq!(baseline_calls(&project), 0);
    project.edit("[baseline]", "[baseline]\nrecorded = false");
    project.results(0).await;
    assert_eq!(baseline_calls(&project), 3);
}

#[tokio::test]
async fn a_file_that_asks_for_recorded_answers_buys_none() {
    let project = Project::new(right_answer).await;
    project.write("cases.csv", "input,label,said\nquestion 1.,answer 1.,answer 1.\nquestion 2.,answer 2.,no\n");
    project.edit("[baseline]", "[baseline]\nrecorded = true");
    let refusal = async || project.compare(&["--yes"]).await.status(2).stderr;
    assert!(refusal().await.contains("line 9: The cases keep no served answer"));
    project.edit("[cases]", "[cases]\nanswer = \"said\"");
    let results = project.results(0).await;
    assert_eq!(
        (&results["baseline_pass_count"], &results["cost"]["reduction_state"]),
        (&json!(1), &json!("unavailable"))
    );
    project.edit("[baseline]", "[baseline]\nsystem = \"Be brief.\"");
    assert!(refusal().await.contains("the baseline's route sends another prompt"));
    assert_eq!(baseline_calls(&project), 0);
}

/// A log that holds no answer key, of requests that set a temperature.
fn keyless_log(model: &str) -> String {
    log((1..=6).map(|number| {
        let mut entry = entry(number, model);
        entry["request"]["temperature"] = json!(0.2);
        entry.as_object_mut().unwrap().remove("label");
        entry
    }))
}

#[tokio::test]
async fn a_log_and_model_names_need_no_comparison_file() {
    let project = Project::new(fair).await;
    project.write("week.jsonl", &keyless_log("gpt-4o"));
    for (flags, advice) in [
        ("", "--candidate MODEL"),
        ("--candidate gpt-6-luna --yes", "--ceiling-usd"),
        ("--candidate qwen3", "ollama/qwen3"),
        ("--candidate gpt-6-luna", "--judge MODEL"),
        ("--candidate gpt-6-luna --judge claude-haiku-5-5", "Add --yes"),
        ("--candidate gpt-0-unheard-of --judge claude-haiku-5-5", "--print-file"),
    ] {
        let stderr = project.compare_named("week.jsonl", flags).await.status(2).stderr;
        assert!(stderr.contains(advice), "{flags}: {stderr}");
    }
    assert_eq!(project.provider.count(), 0);

    let flags = "--candidate gpt-6-luna --judge claude-haiku-5-5 --ceiling-usd 5 --yes";
    let ended = project.compare_named("week.jsonl", flags).await.status(0);
    assert!(ended.stderr.contains("gpt-6-luna refuses temperature"), "{}", ended.stderr);
    assert!(project.provider.sent().iter().all(|sent| sent.model() != "gpt-4o"));
}

#[tokio::test]
async fn a_judge_is_proposed_from_what_the_named_providers_offer_now() {
    const JUDGE: &str = "meta-llama/llama-3.3-70b-instruct";
    let project = Project::new(|_| Answer::raw(200, json!({"data": [{"id": "openai/gpt-4o"}, {"id": JUDGE}]}))).await;
    project.write("week.jsonl", &keyless_log("gpt-4o"));
    let flags = "--candidate openrouter/openai/gpt-4o-mini --print-file";
    let file = project.compare_named("week.jsonl", flags).await.status(0).stdout;
    let judge = file.split_once("[judge]").unwrap().1;
    assert!(judge.contains("dialect = \"openrouter\"") && judge.contains(JUDGE), "{file}");
    assert_eq!(project.provider.count(), 1);
}

#[tokio::test]
async fn a_spreadsheet_of_labels_gets_a_prompt_and_several_names_make_a_shortlist() {
    let project = Project::new(obey).await;
    project.write("tickets.csv", "input,label\nsay a,a\nsay a ,a\nsay b,b\nsay b ,b\n");
    let flags = "--candidate gpt-4o-mini --candidate claude-haiku-5-5 --ceiling-usd 1 --yes --json";
    assert!(project.compare_named("tickets.csv", flags).await.status(2).stderr.contains("--baseline MODEL"));
    let ended = project.compare_named("tickets.csv", &format!("{flags} --baseline gpt-4o")).await.status(0);
    assert_eq!(ended.json()["data"]["winner"], "claude-haiku-5-5");
    assert!(project.provider.sent().iter().all(|sent| sent.body.to_string().contains("a, b")));
}
