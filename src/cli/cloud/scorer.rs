//! `cloud scorer …`: scorers, and a judge's controls.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use switchproof_domain::id::ScorerId;

use super::{
    client::Client,
    flags::{ApprovalFlags, PageFlags, read_json},
    output::{self, Column, cell},
};
use crate::{app::grading::scorers::NewScorer, cli::terminal};

#[derive(Subcommand)]
pub enum Command {
    /// List the scorers on offer
    List(PageFlags),
    /// Prepare a label matcher or a judge; this costs nothing
    Create {
        /// JSON with a `name`, and either `settings` or `judge`
        #[arg(long)]
        file: PathBuf,
    },
    /// Print a scorer as --scorer-file takes it
    Get(ScorerFlag),
    /// Try a label matcher on an answer that you type
    Try {
        #[command(flatten)]
        scorer: ScorerFlag,
        /// The answer, or the called tool's name if that is what the scorer takes
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        answer: String,
        /// The expected label
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        label: String,
    },
    /// Take a scorer off offer
    Retire(ScorerFlag),
    /// Check a judge against four answers whose verdicts are known
    #[command(subcommand)]
    Controls(Controls),
}

#[derive(Subcommand)]
pub enum Controls {
    /// Show how the controls last went
    Get(ScorerFlag),
    /// Show the most that running them can cost
    Preflight(ScorerFlag),
    /// Run them; this makes four paid calls
    Run {
        #[command(flatten)]
        scorer: ScorerFlag,
        #[command(flatten)]
        approval: ApprovalFlags,
    },
}

#[derive(Args)]
pub struct ScorerFlag {
    /// The scorer
    #[arg(long, value_name = "ID")]
    scorer: ScorerId,
}

impl ScorerFlag {
    fn path(&self, rest: &str) -> String {
        format!("/scorers/{}{rest}", self.scorer)
    }
}

const SCORER: &[Column] = &[("scorer", "/id"), ("name", "/name"), ("kind", "/kind"), ("grades", "/description")];
const SCORERS: &[Column] = &[
    ("SCORER", "/id"),
    ("NAME", "/name"),
    ("KIND", "/kind"),
    ("CONTROLS", "/judge_controls"),
    ("GRADES", "/description"),
];
const QUOTE: &[Column] = &[
    ("authority_epoch", "/authority_epoch"),
    ("model", "/model"),
    ("calls", "/calls"),
    ("most_it_can_cost", "/maximum_nano_usd"),
];
const REPORT: &[Column] = &[("state", "/state"), ("ran_at", "/ran_at"), ("spent", "/spend_nano_usd")];
const CONTROLS: &[Column] =
    &[("CONTROL", "/control"), ("EXPECTED", "/expected"), ("OUTCOME", "/outcome"), ("REASON", "/reason_code")];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let report =
        |data: &Value| terminal::sections([output::fields(data, REPORT), output::table(&data["results"], CONTROLS)]);
    match command {
        Command::List(page) => client.get("scorers.list", "/scorers").query(&page).show_page(SCORERS).await,
        Command::Create { file } => {
            let new: NewScorer = read_json(&file)?;
            client.post("scorers.create", "/scorers").body(&new).show(|scorer| output::fields(scorer, SCORER)).await
        }
        Command::Get(scorer) => client.get("scorers.get", &scorer.path("")).show(terminal::json).await,
        Command::Try { scorer, answer, label } => {
            let saved = client.get("scorers.get", &scorer.path("")).send().await?;
            let settings = saved.data().get("settings").context("only a label matcher can be tried")?;
            let attempt = json!({"settings": settings, "answer": answer, "label": label});
            let call = client.post("scorers.try_match", "/scorers/try").body(&attempt);
            call.show(|result| output::fields(result, &[("taken", "/taken"), ("passed", "/passed")])).await
        }
        Command::Retire(scorer) => {
            client
                .delete("scorers.retire", &scorer.path(""))
                .show(|data| format!("Retired {}.", cell(data, "/id")))
                .await
        }
        Command::Controls(Controls::Get(scorer)) => {
            client.get("scorers.controls.get", &scorer.path("/controls")).show(report).await
        }
        Command::Controls(Controls::Preflight(scorer)) => {
            let call = client.post("scorers.controls.preflight", &scorer.path("/controls/preflight"));
            call.show(|quote| output::fields(quote, QUOTE)).await
        }
        Command::Controls(Controls::Run { scorer, approval }) => {
            approval
                .approve(client.post("scorers.controls.run", &scorer.path("/controls")), json!({}))
                .show(report)
                .await
        }
    }
}
