//! `compare --markdown`.

use super::project::{Project, obey};
use crate::support::Answer;

const FLAGS: [&str; 3] = ["--yes", "--markdown", "summary.md"];

#[tokio::test]
async fn a_failing_candidate_is_summed_up_without_its_answers() {
    let project =
        Project::new(|sent| if sent.model() == "big-1" { obey(sent) } else { Answer::text("<img src=x>") }).await;
    project.compare(&FLAGS).await.status(1);
    let summary = project.read("summary.md");
    assert!(summary.starts_with("### ❌ Switchproof: Does not meet the bar\n"), "{summary}");
    assert!(summary.contains("| big-1 (baseline) |") && summary.contains("(candidate) | 0 of "), "{summary}");
    assert!(summary.contains("| Missed |") && !summary.contains("img"), "{summary}");
}

#[tokio::test]
async fn a_refusal_replaces_an_earlier_summary() {
    let project = Project::new(obey).await;
    project.compare(&FLAGS).await.status(0);
    assert!(project.read("summary.md").contains("Meets the bar"));
    project.write("cases.csv", "");
    project.compare(&FLAGS).await.status(2);
    let summary = project.read("summary.md");
    assert!(summary.contains("No result") && !summary.contains("Meets"), "{summary}");
}
