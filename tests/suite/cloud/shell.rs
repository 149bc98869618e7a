//! A shell in a folder of its own, with the built binary on its path and a key in its environment.

use std::{collections::HashMap, path::Path};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::Command;

use crate::support::{Caller, Rig, TestApp};

pub struct Shell {
    dir: TempDir,
    variables: HashMap<&'static str, String>,
}

impl Shell {
    pub fn new(t: &TestApp, key: &Caller) -> Self {
        let binaries = Path::new(env!("CARGO_BIN_EXE_switchproof")).parent().unwrap();
        let variables = HashMap::from([
            ("PATH", format!("{}:/usr/bin:/bin", binaries.display())),
            ("SWITCHPROOF_BASE_URL", t.url.clone()),
            ("SWITCHPROOF_API_KEY", key.secret().to_owned()),
            ("ORG", t.scope.org.to_string()),
            ("WS", t.scope.workspace.to_string()),
            ("APP", t.scope.app.to_string()),
            ("GW", t.scope.gateway.to_string()),
            ("ENV", t.scope.environment.to_string()),
        ]);
        Self { dir: TempDir::new().unwrap(), variables }
    }

    pub async fn on(rig: &Rig) -> Self {
        let mut shell = Self::new(&rig.t, &rig.t.full_key().await);
        shell.set("CMP", json!(rig.comparison));
        shell.set("CANDIDATE", json!(rig.candidate));
        shell.write("plan.json", json!(rig.plan));
        shell
    }

    pub fn set(&mut self, name: &'static str, value: Value) {
        self.variables.insert(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }

    pub fn write(&self, file: &str, content: impl ToString) {
        std::fs::write(self.dir.path().join(file), content.to_string()).unwrap();
    }

    /// The exit status, standard output and standard error of `switchproof` with these arguments.
    pub async fn run(&self, arguments: &str) -> (i32, String, String) {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("switchproof {arguments}")]).env_clear().envs(&self.variables);
        let output = command.current_dir(self.dir.path()).output().await.unwrap();
        let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        (output.status.code().unwrap(), out, error)
    }

    pub async fn text(&self, arguments: &str) -> String {
        let (status, out, error) = self.run(arguments).await;
        assert_eq!(status, 0, "{arguments}: {error}");
        out
    }

    /// Asserts each phrase, however the columns are spaced.
    pub async fn shows(&self, arguments: &str, phrases: &[&str]) {
        let text = self.text(arguments).await;
        let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
        phrases.iter().for_each(|phrase| assert!(words.contains(phrase), "{arguments}: no “{phrase}” in\n{text}"));
    }

    pub async fn json(&self, arguments: &str, kind: &str) -> Value {
        let mut envelope: Value = serde_json::from_str(&self.text(&format!("{arguments} --json")).await).unwrap();
        assert_eq!((&envelope["schema"], &envelope["kind"]), (&json!("customer/v1"), &json!(kind)));
        envelope["data"].take()
    }

    pub async fn fails(&self, arguments: &str, phrase: &str) -> String {
        let (status, _, error) = self.run(arguments).await;
        assert!(status == 2 && error.contains(phrase), "{arguments}: status {status}, and no “{phrase}” in {error}");
        error
    }
}
