//! `cloud scorer known-verdicts …`: checking a judge on answers whose verdicts are known.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::{Value, json};
use switchproof_domain::cases::import;

use super::{
    client::Client,
    flags::ApprovalFlags,
    output::{self, Column},
    scorer::ScorerFlag,
};
use crate::app::grading::known_verdicts::KnownAnswers;

#[derive(Subcommand)]
pub enum Command {
    /// Show how the judge fared on them, and in audits
    Get(ScorerFlag),
    /// Give the judge a file of them; this costs nothing
    Set {
        #[command(flatten)]
        scorer: ScorerFlag,
        /// CSV or JSON Lines with `input`, `answer` and `verdict`, and `notes` or `other` if the judge needs them
        #[arg(long)]
        file: PathBuf,
    },
    /// Show the most that asking the judge about them can cost
    Preflight(ScorerFlag),
    /// Ask the judge about those that lack a verdict; this makes paid calls
    Run {
        #[command(flatten)]
        scorer: ScorerFlag,
        #[command(flatten)]
        approval: ApprovalFlags,
    },
}

const RECORD: &[Column] = &[
    ("answers", "/answer_count"),
    ("wrong", "/known_verdicts/wrong"),
    ("wrong_passed", "/known_verdicts/wrong_passed"),
    ("wrong_passed_low", "/wrong_passed_interval_95/0"),
    ("wrong_passed_high", "/wrong_passed_interval_95/1"),
    ("right", "/known_verdicts/right"),
    ("right_failed", "/known_verdicts/right_failed"),
    ("unjudged", "/known_verdicts/unjudged"),
    ("audited", "/audits/audited"),
    ("audits_agreed", "/audits/agreed"),
];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let record = |data: &Value| output::fields(data, RECORD);
    match command {
        Command::Get(scorer) => {
            client.get("scorers.known_verdicts.get", &scorer.path("/known-verdicts")).show(record).await
        }
        Command::Set { scorer, file } => {
            let bytes = std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let new = KnownAnswers { answers: import::known_verdicts::read(&bytes)? };
            client.put("scorers.known_verdicts.set", &scorer.path("/known-verdicts")).body(&new).show(record).await
        }
        Command::Preflight(scorer) => {
            let call = client.post("scorers.known_verdicts.preflight", &scorer.path("/known-verdicts/preflight"));
            call.show(|quote| output::fields(quote, output::QUOTE)).await
        }
        Command::Run { scorer, approval } => {
            let call = client.post("scorers.known_verdicts.run", &scorer.path("/known-verdicts"));
            approval.approve(call, json!({})).show(record).await
        }
    }
}
