//! `cloud scorer known-verdicts …`: checking a judge on answers whose verdicts are known.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::json;
use switchproof_domain::{cases::import, text::counted};

use super::{client::Client, flags::ApprovalFlags, output, scorer::ScorerFlag};
use crate::{
    app::grading::known_verdicts::{JudgeRecord, KnownAnswers},
    view::results::judge,
};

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

pub async fn run(client: &Client, command: Command) -> Result<()> {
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
            call.show(output::quote).await
        }
        Command::Run { scorer, approval } => {
            let call = client.post("scorers.known_verdicts.run", &scorer.path("/known-verdicts"));
            approval.approve(call, json!({})).show(record).await
        }
    }
}

fn record(record: &JudgeRecord) -> String {
    let audits = match record.audits.audited {
        0 => "Nobody has audited it yet.".to_owned(),
        audited => format!("In audits, people agreed with it on {} of {audited}.", record.audits.agreed),
    };
    output::lines([
        format!("The judge has {}.", counted(record.answer_count, "known answer")),
        record.known_verdicts.map(judge::known_verdicts).unwrap_or_default(),
        audits,
    ])
}
