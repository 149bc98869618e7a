//! Checks in `compare`. The baseline is always right, and each test tries to get a green for a broken candidate.

use serde_json::{Value, json};

use super::project::Project;
use crate::{
    checks::{INVOICE, calling, invoice_case, tool_case},
    support::{Answer, MockProvider},
};

const CASES: usize = 4;

/// Each arm gives its one answer to every case. The file has no scorer and no checks but those in `grading`.
async fn project(case: &Value, baseline: Answer, candidate: Answer, grading: &str) -> Project {
    let project =
        Project::new(move |sent| if sent.model() == "big-1" { baseline.clone() } else { candidate.clone() }).await;
    write_cases(&project, case, CASES, grading);
    project
}

fn write_cases(project: &Project, case: &Value, count: usize, grading: &str) {
    let line = |number| {
        let mut case = case.clone();
        case["messages"] = json!([{"role": "user", "content": format!("{number}")}]);
        format!("{case}\n")
    };
    project.write("cases.jsonl", &(1..=count).map(line).collect::<String>());
    project.edit("cases.csv", "cases.jsonl");
    project.edit("anthropic", "compatible");
    project.edit("[rule]", &format!("{grading}\n[rule]"));
}

fn passes(results: &Value) -> [i64; 2] {
    ["baseline_pass_count", "pass_count"].map(|count| results[count].as_i64().unwrap())
}

#[tokio::test]
async fn a_wrong_tool_wrong_arguments_or_an_extra_call_fails_with_no_settings() {
    let refund = ("refund", json!({"order": 7}));
    let delete = ("delete_order", json!({"order": 7}));
    let broken = [
        vec![delete.clone()],
        vec![("refund", json!({"order": 8}))],
        vec![refund.clone(), delete],
        vec![refund.clone(); 2],
    ];
    let right = [refund];
    for candidate in broken.iter().map(|calls| calling(calls)).chain([Answer::text("refund({\"order\":7})")]) {
        let results = project(&tool_case(&right), calling(&right), candidate, "").await.results(1).await;
        assert_eq!((passes(&results), &results["checks"][0]["kind"]), ([4, 0], &json!("tool_calls")));
    }
}

#[tokio::test]
async fn parallel_calls_pass_in_any_order_and_no_call_is_an_expectation() {
    let (weather, news) = (("weather", json!({"order": 1})), ("news", json!({"order": 1})));
    let (calls, reversed) = ([weather.clone(), news.clone()], [news, weather]);
    let results = project(&tool_case(&calls), calling(&calls), calling(&reversed), "").await.results(0).await;
    assert_eq!(passes(&results), [4, 4]);
    let results = project(&tool_case(&[]), Answer::text("Hello."), calling(&calls), "").await.results(1).await;
    assert_eq!(passes(&results), [4, 0]);
}

#[tokio::test]
async fn answers_that_break_the_requests_schema_fail_though_the_scored_field_is_right() {
    let project = Project::new(|sent| {
        let breaks = sent.model() == "small-1" && sent.prompt().parse::<u32>().unwrap() % 25 == 0;
        Answer::text(
            json!({"intent": "billing", "confidence": if breaks { json!("high") } else { json!(0.9) }}).to_string(),
        )
    })
    .await;
    let properties = json!({"intent": {"enum": ["billing", "refund"]}, "confidence": {"type": "number"}});
    let format = json!({"type": "json_schema", "json_schema": {"name": "intent", "schema": {"type": "object", "properties": properties}}});
    write_cases(&project, &json!({"label": "billing", "response_format": format}), 200, "");
    let results = project.results(1).await;
    assert_eq!(passes(&results), [200, 192]);
    let candidate = |check: &Value| (check["kind"].clone(), check["per_arm"][1]["pass_count"].clone());
    let by_check: Vec<_> = results["checks"].as_array().unwrap().iter().map(candidate).collect();
    assert_eq!(by_check, [(json!("label"), json!(200)), (json!("schema"), json!(192))]);
}

#[tokio::test]
async fn a_long_json_key_is_graded_as_json_and_the_failing_field_is_named() {
    assert!(INVOICE.len() > 120);
    let wrong = Answer::text(INVOICE.replace("90.5", "95"));
    let project = project(&invoice_case(), Answer::text(INVOICE), wrong, "").await;
    let said = project.compare(&["--yes"]).await.status(1).stdout;
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains("Expected JSON 4 of 4 0 of 4") && said.contains("/total 0 4"), "{said}");
    assert!(said.contains("/total: expected 90.5, got 95"), "{said}");
}

#[tokio::test]
async fn list_order_and_letter_case_each_have_a_setting() {
    let loose = INVOICE.replace(r#""saddle","pump""#, r#""pump","saddle""#).replace("EUR", "eur");
    for (settings, status) in
        [("", 1), ("any_order = true", 1), ("ignore_case = true", 1), ("any_order = true\nignore_case = true", 0)]
    {
        let grading = format!("[[checks]]\nkind = \"json\"\n{settings}");
        project(&invoice_case(), Answer::text(INVOICE), Answer::text(&loose), &grading).await.results(status).await;
    }
}

#[tokio::test]
async fn contains_takes_whole_words_outside_thinking() {
    let examples =
        [("23", "16723", 0), ("billing", "<think>billing? no.</think>refund", 0), ("退款", "请办理退款手续", 4)];
    for (label, answer, expected_passes) in examples {
        for grading in ["[scorer]\ncompare = \"contains\"", "[[checks]]\nkind = \"label\"\ncompare = \"contains\""] {
            let project = project(&json!({"label": label}), Answer::text(label), Answer::text(answer), grading).await;
            assert_eq!(
                passes(&project.results(i32::from(expected_passes == 0)).await),
                [4, expected_passes],
                "{answer}"
            );
        }
    }
}

#[tokio::test]
async fn formatting_alone_still_fails_is_counted_apart_and_is_regraded_for_nothing() {
    let project = Project::new(|sent| {
        let dressed = ["**billing**", "Billing.", "\"billing\"", "<think>Hm.</think>billing", "refund"];
        Answer::text(if sent.model() == "big-1" {
            "billing"
        } else {
            dressed[sent.prompt().parse::<usize>().unwrap() - 1]
        })
    })
    .await;
    write_cases(&project, &json!({"label": "billing"}), 5, "");
    let strict = project.results(1).await;
    assert_eq!((passes(&strict), &strict["format_only_failures"]), ([5, 0], &json!([0, 4])));

    project.edit("[rule]", "[[checks]]\nkind = \"label\"\nignore_formatting = true\n[rule]");
    let regraded = project.compare(&["--yes", "--json", "--reuse"]).await.status(1).json();
    assert_eq!((passes(&regraded["data"]), project.provider.count()), ([5, 4], 10));
}

#[tokio::test]
async fn a_judge_stands_beside_the_checks_and_is_not_paid_for_an_answer_that_failed_one() {
    for checks in ["", "[[checks]]\nkind = \"json\""] {
        let project = Project::new(|sent| match sent.model() {
            "big-1" => Answer::text(INVOICE),
            "small-1" => Answer::text(INVOICE.replace("90.5", "95")),
            _ => crate::support::ruling("pass"),
        })
        .await;
        let judge = format!(
            "[judge]\ndialect = \"compatible\"\nbase_url = \"{}\"\nmodel = \"judge-1\"\nfamily = \"judge\"\nprice = {{ input = 1, output = 1 }}",
            project.provider.url
        );
        write_cases(&project, &invoice_case(), CASES, &format!("{checks}\n{judge}"));
        let results = project.results(1).await;
        let judged = project.provider.sent().iter().filter(|sent| sent.model() == "judge-1").count();
        assert_eq!((passes(&results), judged), ([4, 0], 4));
    }
}

#[tokio::test]
async fn an_endpoint_on_loopback_grades_and_its_failure_is_never_a_pass() {
    for (status, reply, exit_status) in
        [(200, r#"{"pass": true}"#, 0), (200, r#"{"pass": false}"#, 1), (500, r#"{"pass": true}"#, 3)]
    {
        let endpoint = MockProvider::start(move |_| Answer::raw(status, reply)).await;
        let grading = format!("[[checks]]\nkind = \"http\"\nurl = \"{}/grade\"", endpoint.url);
        project(&json!({"label": "a"}), Answer::text("a"), Answer::text("b"), &grading)
            .await
            .results(exit_status)
            .await;
    }
}

#[tokio::test]
async fn a_mistake_in_a_check_is_named_by_its_line_before_anything_is_sent() {
    for (mistake, words) in
        [("kind = \"pattern\"\npattern = \"(\"", "not a regular expression"), ("kind = \"jsno\"", "unknown variant")]
    {
        let grading = format!("[[checks]]\nkind = \"length\"\n[[checks]]\n{mistake}");
        let project = project(&json!({"label": "a"}), Answer::text("a"), Answer::text("a"), &grading).await;
        let line = project.read("plan.toml").lines().position(|line| mistake.lines().last() == Some(line)).unwrap() + 1;
        let said = project.compare(&["--yes"]).await.status(2).stderr;
        assert!(said.contains(&format!("line {line}: ")) && said.contains(words), "{said}");
        assert_eq!(project.provider.count(), 0);
    }
}
