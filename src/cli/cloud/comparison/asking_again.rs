//! `cloud comparison ask-again …`: repeating one case on both arms, to tell a regression from noise.

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::{
    app::results::asking_again::AskedAgain,
    cli::{
        cloud::{
            client::Client,
            flags::{ApprovalFlags, RunCaseFlags},
            output::{self, money, row},
        },
        terminal::{self, inert},
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Show what came of asking the case again
    Get(RunCaseFlags),
    /// Show the most that asking again can cost
    Preflight(RunCaseFlags),
    /// Ask the case five more times on each side; this makes paid calls, and leaves the outcome alone
    Run {
        #[command(flatten)]
        case: RunCaseFlags,
        #[command(flatten)]
        approval: ApprovalFlags,
    },
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let path = |case: RunCaseFlags, rest| case.run.path(&format!("/cases/{}/ask-again{rest}", case.ordinal));
    match command {
        Command::Get(case) => client.get("comparisons.ask_again.get", &path(case, "")).show(readable).await,
        Command::Preflight(case) => {
            let call = client.post("comparisons.ask_again.preflight", &path(case, "/preflight"));
            call.show(output::quote).await
        }
        Command::Run { case, approval } => {
            let call = client.post("comparisons.ask_again.run", &path(case, ""));
            approval.approve(call, json!({})).show(readable).await
        }
    }
}

fn readable(asked: &AskedAgain) -> String {
    let answers = asked.answers.iter().map(|answer| {
        row![
            ("from", answer.arm_ordinal.name()),
            ("times", answer.count),
            ("outcome", answer.outcome),
            ("reason", answer.reason_code.map(|reason| reason.sentence())),
            ("answer", answer.output_preview),
        ]
    });
    terminal::sections([
        inert(asked.sentence.as_deref().unwrap_or("This case has not been asked again.")),
        output::table(answers),
        output::fields(row![("spent", money(asked.spend_nano_usd))]),
    ])
}
