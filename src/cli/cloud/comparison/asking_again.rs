//! `cloud comparison ask-again …`: repeating one case on both arms, to tell a regression from noise.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use crate::cli::{
    cloud::{
        client::Client,
        flags::{ApprovalFlags, RunCaseFlags},
        output::{self, Column},
    },
    terminal,
};

#[derive(Subcommand)]
pub enum Command {
    /// Show what came of asking the case again
    Get(RunCaseFlags),
    /// Show the most that asking again can cost
    Preflight(RunCaseFlags),
    /// Ask the case five more times on each arm; this makes paid calls, and leaves the outcome alone
    Run {
        #[command(flatten)]
        case: RunCaseFlags,
        #[command(flatten)]
        approval: ApprovalFlags,
    },
}

const ANSWERS: &[Column] = &[
    ("ARM", "/arm_ordinal"),
    ("TIMES", "/count"),
    ("OUTCOME", "/outcome"),
    ("REASON", "/reason_code"),
    ("OUTPUT", "/output_preview"),
];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let path = |case: RunCaseFlags, rest| case.run.path(&format!("/cases/{}/ask-again{rest}", case.ordinal));
    match command {
        Command::Get(case) => client.get("comparisons.ask_again.get", &path(case, "")).show(readable).await,
        Command::Preflight(case) => {
            let call = client.post("comparisons.ask_again.preflight", &path(case, "/preflight"));
            call.show(|quote| output::fields(quote, output::QUOTE)).await
        }
        Command::Run { case, approval } => {
            let call = client.post("comparisons.ask_again.run", &path(case, ""));
            approval.approve(call, json!({})).show(readable).await
        }
    }
}

fn readable(asked: &Value) -> String {
    terminal::sections([
        output::text_at(asked, "/sentence").unwrap_or_else(|| "This case has not been asked again.".to_owned()),
        output::table(&asked["answers"], ANSWERS),
        output::fields(asked, &[("spent", "/spend_nano_usd")]),
    ])
}
