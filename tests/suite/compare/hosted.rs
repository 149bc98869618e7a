//! `compare` against mocks that follow hosted providers' documented rules.

use std::path::Path;

use serde_json::{Value, json};

use super::project::{KEY, Project, obey};
use crate::{
    providers::hosted::refusal,
    support::{Answer, Sent, ruling},
};

fn refusal_of(sent: &Sent) -> Option<Answer> {
    refusal(if sent.uri.path().ends_with("/messages") { "anthropic" } else { "openai" }, sent)
}

#[tokio::test]
async fn every_call_of_the_examples_is_one_that_its_provider_takes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    for example in ["compare.toml", "judged.toml", "extraction.toml", "tool-calls.toml"] {
        let project = Project::new(|sent| refusal_of(sent).unwrap_or_else(|| ruling("fail"))).await;
        let file = std::fs::read_to_string(folder.join(example)).unwrap();
        let file = file.replace("\ndialect =", &format!("\nbase_url = '{}'\ndialect =", project.provider.url));
        project.write("plan.toml", &file.replace("\nfile = \"", &format!("\nfile = \"{}/", folder.display())));
        let mut command = project.command(&["--yes", "--json"]);
        let output = command.envs([("OPENAI_API_KEY", KEY), ("ANTHROPIC_API_KEY", KEY)]).output().await.unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains("The built-in catalog prices") && !said.contains("stops answering"), "{said}");
        assert!(!said.contains("reasons before it answers"), "{said}");
        let results: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(results["data"]["outcome"].is_string(), "{example}: {results}");
        let refused = project.provider.sent().into_iter().find(|sent| refusal_of(sent).is_some());
        assert!(project.provider.count() > 0 && refused.is_none(), "{example}: {refused:?}");
    }
}

#[tokio::test]
async fn a_refused_parameter_that_the_cases_carry_is_named_with_the_way_to_drop_it() {
    let script = |sent: &Sent| refusal_of(sent).filter(|_| sent.model() != "big-1").unwrap_or_else(|| obey(sent));
    let project = Project::new(script).await;
    let case = |word: &str| json!({"messages": [{"role": "user", "content": format!("say {word}")}], "temperature": 0, "label": word});
    project.write("cases.jsonl", &format!("{}\n{}\n", case("a"), case("b")));
    project.edit("cases.csv", "cases.jsonl");
    project.edit("small-1", "claude-haiku-5-5");
    let said = project.compare(&["--yes"]).await.status(2).stderr;
    assert!(said.contains("refuses `temperature`") && said.contains("[candidate]: drop_parameters"), "{said}");
    assert_eq!(project.provider.count(), 0);

    project.edit("[candidate]", "[candidate]\ndrop_parameters = ['temperature']");
    project.results(0).await;
    let mut baseline = project.provider.sent().into_iter().filter(|sent| sent.model() == "big-1");
    assert_eq!(baseline.next().unwrap().body["temperature"], 0);
}

#[tokio::test]
async fn headers_come_from_the_environment() {
    let project = Project::new(obey).await;
    project.edit("[candidate]", "[candidate]\nheaders_env = { anthropic-workspace-id = 'WORKSPACE' }");
    assert!(project.compare(&["--yes"]).await.status(2).stderr.contains("WORKSPACE is not set"));
    project.edit("'WORKSPACE'", "'PROVIDER_KEY'");
    project.results(0).await;
    for sent in project.provider.sent() {
        assert_eq!(sent.header("anthropic-workspace-id"), if sent.model() == "small-1" { KEY } else { "" });
    }
}
