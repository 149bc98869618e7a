//! A folder with a comparison file and its cases, and the built binary to run on it.

use std::{
    path::PathBuf,
    process::{Output, Stdio},
};

use serde_json::Value;
use switchproof::app::App;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use crate::support::{Answer, MockProvider, Sent};

pub const KEY: &str = "sk-only-for-this-test";
pub const CASES: &str = "input,label,notes\nsay a,a,Says a\nsay b,b,Says b\nsay c,c,Says c\nsay d,d,Says d\n";
const FILE: &str = r#"ceiling_usd = "1.00"
concurrency = 2

[cases]
file = "cases.csv"
critical = "critical"

[baseline]
dialect = "openai"
base_url = "URL"
api_key_env = "PROVIDER_KEY"
model = "big-1"
family = "big"
max_output_tokens = 16
price = { input = "2.00", output = "8.00" }

[candidate]
dialect = "anthropic"
base_url = "URL"
model = "small-1"
family = "small"
max_output_tokens = 16
price = { input = "0.50", output = "2.00" }

[rule]
at_least_baseline_pass_count = true
"#;

pub fn obey(sent: &Sent) -> Answer {
    Answer::text(sent.prompt().trim_start_matches("say "))
}

pub struct Project {
    dir: TempDir,
    pub provider: MockProvider,
    data_dir: PathBuf,
    database_url: Option<String>,
}

impl Project {
    pub async fn new(script: impl Fn(&Sent) -> Answer + Send + Sync + 'static) -> Self {
        let (dir, provider) = (TempDir::new().unwrap(), MockProvider::start(script).await);
        let project = Self { data_dir: dir.path().join("data"), database_url: None, dir, provider };
        project.write("cases.csv", CASES);
        project.write("plan.toml", &FILE.replace("URL", &project.provider.url));
        project
    }

    pub fn share_data_with(&mut self, app: &App) {
        (self.data_dir, self.database_url) = (app.settings.data_dir.clone(), app.settings.database_url.clone());
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.dir.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.dir.path().join(name)).unwrap()
    }

    /// Changes the first `old` of the comparison file.
    pub fn edit(&self, old: &str, new: &str) {
        let text = self.read("plan.toml");
        assert!(text.contains(old), "the file has no {old}");
        self.write("plan.toml", &text.replacen(old, new, 1));
    }

    pub fn command(&self, flags: &[&str]) -> Command {
        self.command_on("plan.toml", flags)
    }

    /// Compares on a log or spreadsheet, with every provider's variables leading to the mock.
    pub async fn compare_named(&self, file: &str, flags: &str) -> Ended {
        let mut command = self.command_on(file, &Vec::from_iter(flags.split_whitespace()));
        for provider in ["OPENAI", "ANTHROPIC", "OPENROUTER", "OLLAMA"] {
            command.env(format!("{provider}_BASE_URL"), &self.provider.url).env(format!("{provider}_API_KEY"), KEY);
        }
        Running(command.spawn().unwrap()).end().await
    }

    fn command_on(&self, file: &str, flags: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_switchproof"));
        command.args(["compare", file, "--data-dir"]).arg(&self.data_dir).args(flags);
        command.current_dir(self.dir.path()).env_clear().env("PROVIDER_KEY", KEY);
        command.envs(self.database_url.iter().map(|url| ("SWITCHPROOF_DATABASE_URL", url)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub fn spawn(&self, flags: &[&str]) -> Running {
        Running(self.command(flags).spawn().unwrap())
    }

    pub async fn compare(&self, flags: &[&str]) -> Ended {
        self.spawn(flags).end().await
    }

    /// The `data` of a run that must end with this exit status.
    pub async fn results(&self, status: i32) -> Value {
        self.compare(&["--yes", "--json"]).await.status(status).json()["data"].take()
    }
}

pub struct Running(Child);

impl Running {
    pub async fn says(&mut self, words: &str) {
        let mut lines = BufReader::with_capacity(1, self.0.stderr.as_mut().unwrap()).lines();
        while !lines.next_line().await.unwrap().expect("it ended without saying so").contains(words) {}
    }

    #[cfg(unix)]
    pub async fn interrupt(&mut self) {
        let kill = format!("kill -INT {}", self.0.id().unwrap());
        assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
        self.says("calls in flight finish").await;
    }

    pub async fn end(self) -> Ended {
        let Output { status, stdout, stderr } = self.0.wait_with_output().await.unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ended { code: status.code(), stdout, stderr }
    }
}

pub struct Ended {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    #[track_caller]
    pub fn status(self, status: i32) -> Self {
        assert_eq!(self.code, Some(status), "{}\n{}", self.stderr, self.stdout);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
