//! `compare` on a log, whose served answers are its baseline.

use serde_json::json;

use super::project::Project;
use crate::{
    logs::{entry, log},
    support::{BIG, right_answer},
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
