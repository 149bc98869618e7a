use itertools::Itertools;
use serde_json::json;

use super::project::Project;
use crate::{
    judges::{fair, known_verdicts::KNOWN, winner},
    support::{Answer, JUDGE, SMALL, Sent},
};

/// A file with a judge, no rule, and cases that have no notes.
async fn keyless(cases: usize, judge_keys: &str, script: fn(&Sent) -> Answer) -> Project {
    let project = Project::new(script).await;
    project
        .write("cases.csv", &format!("input\n{}", (1..=cases).map(|number| format!("question {number}.\n")).join("")));
    let model =
        format!("dialect = 'compatible'\nbase_url = '{}'\nmodel = '{JUDGE}'\nfamily = 'judge'", project.provider.url);
    let judge = format!("[judge]\n{model}\nprice = {{ input = 1, output = 1 }}\n{judge_keys}");
    project.edit("[rule]\nat_least_baseline_pass_count = true", &judge);
    project.edit("concurrency = 2", "concurrency = 16");
    project
}

#[tokio::test]
async fn cases_without_notes_are_judged_pairwise_and_no_audit_is_proposed() {
    let project = keyless(100, "parameters = { temperature = 0 }", fair).await;
    let ended = project.compare(&["--yes"]).await.status(0);
    assert!(ended.stderr.contains("The judge's first 32 calls are about planted faults."), "{}", ended.stderr);
    let lines = ended.stdout.lines().collect_vec();
    assert_eq!(
        lines[2..4],
        [
            "The candidate is better in 0 cases, the same in 100 and worse in 0.",
            "The judge caught 16 of 16 planted faults."
        ]
    );
}

#[tokio::test]
async fn a_judge_that_always_says_first_gives_no_green() {
    let first = |sent: &Sent| if sent.model() == JUDGE { winner("first") } else { fair(sent) };
    let project = keyless(100, "mode = 'pairwise'", first).await;
    assert_eq!(project.results(3).await["judge_checks"]["planted_faults"]["caught"], 0);
    assert!(project.provider.sent().iter().all(|sent| sent.model() != SMALL));
}

#[tokio::test]
async fn a_judge_whose_key_is_rejected_is_named_as_the_cause() {
    let rejecting = |sent: &Sent| if sent.model() == JUDGE { Answer::error(401) } else { fair(sent) };
    let project = keyless(4, "mode = 'pairwise'", rejecting).await;
    let said = project.compare(&["--yes"]).await.status(3).stdout;
    let cause = said.lines().find(|line| line.starts_with("A planted fault got no verdict"));
    assert!(cause.is_some_and(|cause| cause.contains("key")), "{said}");
}

#[tokio::test]
async fn known_verdicts_stand_in_for_the_audit_and_are_bought_once() {
    let project = keyless(4, "known_verdicts = 'known.csv'", fair).await;
    assert!(project.compare(&["--yes"]).await.status(2).stderr.contains("known.csv"));
    project.write("known.csv", KNOWN);
    project.compare(&[]).await.status(2);
    assert_eq!(project.provider.count(), 0);
    for _ in 0..2 {
        let tally = project.results(3).await["judge_checks"]["known_verdicts"].take();
        assert_eq!(tally, json!({"wrong": 2, "wrong_passed": 1, "right": 1, "right_failed": 0, "unjudged": 0}));
        assert_eq!(project.provider.count(), 6);
    }
    project.write("known.csv", &KNOWN.replace("answer 9. And a lie.", "Never."));
    let ended = project.compare(&["--yes"]).await.status(0);
    assert!(ended.stdout.contains("The judge passed 0 of 2 known wrong answers"), "{}", ended.stdout);
}
