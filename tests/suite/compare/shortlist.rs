//! A comparison file with `[[candidates]]`.

use itertools::Itertools;
use serde_json::json;

use super::project::{Project, obey};
use crate::support::{Answer, Gate, Sent};

fn tiny_is_wrong(sent: &Sent) -> Answer {
    if sent.model() == "tiny-1" { Answer::text("no") } else { obey(sent) }
}

async fn project(script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Project {
    let project = Project::new(script).await;
    project.write("cases.csv", &(0..60).fold("input,label\n".to_owned(), |file, n| file + &format!("say {n},{n}\n")));
    let tiny = format!(
        "[[candidates]]\ndialect = \"compatible\"\nbase_url = \"{}\"\nmodel = \"tiny-1\"\nmax_output_tokens = 16\n\
         price = {{ input = 0.1, output = 0.4 }}\n\n[rule]\nmax_drop_points = 25\nmax_unknown_cases = 4",
        project.provider.url
    );
    project.edit("[candidate]", "[[candidates]]\nname = \"mini\"");
    project.edit("[rule]\nat_least_baseline_pass_count = true", &tiny);
    project
}

fn asked_twice(project: &Project) -> usize {
    project.provider.sent().iter().map(|sent| (sent.model(), sent.prompt())).duplicates().count()
}

#[tokio::test]
async fn a_winner_exits_0_and_is_named() {
    let project = project(tiny_is_wrong).await;
    let data = project.results(0).await;
    assert_eq!(data["winner"], "mini");
    let candidates = data["candidates"].as_array().unwrap().iter();
    let outcomes =
        candidates.map(|candidate| json!([candidate["name"], candidate["results"]["outcome"]])).collect_vec();
    assert_eq!(outcomes, [json!(["tiny-1", "does_not_meet_bar"]), json!(["mini", "meets_bar"])]);

    let again = project.compare(&["--yes", "--reuse", "--junit", "report.xml", "--export", "out"]).await.status(0);
    assert!(again.stdout.starts_with("mini meets your bar and costs 75.0% less than big-1"), "{}", again.stdout);
    assert_eq!(asked_twice(&project), 0);
    assert_eq!(["<failure", "<skipped"].map(|tag| project.read("report.xml").matches(tag).count()), [0, 1]);
    assert!(project.read("out/candidate-1/bundle.json").contains(r#""chosen_among":2"#));
}

#[tokio::test]
async fn it_exits_1_if_all_miss_the_bar_and_3_if_one_is_open() {
    let all_wrong = project(|sent| if sent.model() == "big-1" { obey(sent) } else { Answer::text("no") }).await;
    assert_eq!(all_wrong.results(1).await["winner"], json!(null));
    let one_down =
        project(|sent| if sent.model() == "small-1" { Answer::error(401) } else { tiny_is_wrong(sent) }).await;
    assert_eq!(one_down.results(3).await["winner"], json!(null));
}

#[cfg(unix)]
#[tokio::test]
async fn an_interrupted_shortlist_is_continued_and_not_bought_again() {
    let gate = Gate::default();
    let held = gate.clone();
    let project =
        project(move |sent| if sent.index < 20 { tiny_is_wrong(sent) } else { tiny_is_wrong(sent).behind(&held) })
            .await;
    let mut running = project.spawn(&["--yes"]);
    project.provider.received(21).await;
    running.interrupt().await;
    gate.open();
    running.end().await.status(130);
    assert!(project.compare(&["--yes"]).await.status(0).stderr.contains("Continuing shortlist 1"));
    assert_eq!(asked_twice(&project), 0);
}

#[tokio::test]
async fn a_fault_in_a_candidate_is_named_by_its_line() {
    let project = project(obey).await;
    for (old, new, said) in [
        ("model = \"tiny-1\"", "model = \"tiny-1\"\nname = \"mini\"", "line 30: Two candidates are called “mini”"),
        (
            "name = \"mini\"\nmax_output_tokens",
            "api_key_env = \"UNSET\"\nmax_output_tokens",
            "line 30: The environment variable UNSET",
        ),
        ("concurrency", "stop_early = false\nconcurrency", "line 2: A shortlist always stops early"),
        ("[[candidates]]", "[candidate]", "not both"),
    ] {
        project.edit(old, new);
        let stderr = project.compare(&["--yes"]).await.status(2).stderr;
        assert!(stderr.contains(said), "{stderr}");
    }
    assert_eq!(project.provider.count(), 0);
}

#[tokio::test]
async fn the_markdown_names_the_winner_and_keeps_its_name_as_text() {
    let project = project(tiny_is_wrong).await;
    project.edit("name = \"mini\"", "name = \"<b>|@all [x](http://a.example) #1\"");
    project.compare(&["--yes", "--markdown", "summary.md"]).await.status(0);
    let summary = project.read("summary.md").replace('\u{200b}', "·");
    assert!(summary.lines().next().unwrap().ends_with("Switchproof: Has a winner"), "{summary}");
    assert!(summary.contains(r"| \<b\>\|@·all \[x\](http:·//a.example) \#·1 | Winner |"), "{summary}");
    assert!(summary.contains("| tiny-1 | Misses the bar |") && !summary.contains("<b>"), "{summary}");
}
