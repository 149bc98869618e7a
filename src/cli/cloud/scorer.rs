//! `cloud scorer …`: saving, proposing and trying scorers, and a judge's controls.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde_json::{Value, json};
use switchproof_domain::{grading::controls, id::ScorerId};

use super::{
    client::{Call, Client},
    flags::{ApprovalFlags, ComparisonFlag, PageFlags, read_json},
    known_verdicts,
    output::{self, Column, cell},
};
use crate::{
    app::grading::{
        scorers::NewScorer,
        trials::{ChecksTrial, JudgeTrial},
    },
    cli::terminal,
};

#[derive(Subcommand)]
pub enum Command {
    /// List the scorers on offer
    List(PageFlags),
    /// Save checks, a judge or both; this costs nothing
    Create {
        /// JSON with a `name`, and `checks`, a `judge` or both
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
    /// Print the scorer that a sample calls for, as --scorer-file takes it
    Propose {
        #[command(flatten)]
        comparison: ComparisonFlag,
        /// The published sample
        #[arg(long, value_name = "N")]
        sample_version: i64,
        /// For a judged comparison, the saved scorer whose judge stands beside the checks
        #[arg(long, value_name = "ID")]
        judge: Option<ScorerId>,
    },
    /// Try checks on a typed or stored answer; this calls no model
    TryChecks {
        /// JSON with `checks` and an `attempt`
        #[arg(long)]
        file: PathBuf,
    },
    /// Try a judge on a typed or stored answer
    #[command(subcommand)]
    TryJudge(TryJudge),
    /// Take a scorer off offer
    Retire(ScorerFlag),
    /// Check a judge against four answers whose verdicts are known
    #[command(subcommand)]
    Controls(Controls),
    /// Check a judge against your own file of answers whose verdicts are known
    #[command(subcommand)]
    KnownVerdicts(known_verdicts::Command),
}

#[derive(Subcommand)]
pub enum Controls {
    /// Show how the controls last went
    Get(ScorerFlag),
    /// Replace them; they then count as not run
    Set {
        #[command(flatten)]
        scorer: ScorerFlag,
        /// JSON with a `question`, `reference_notes`, and `right`, `paraphrase` and `wrong` answers
        #[arg(long)]
        file: PathBuf,
    },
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

#[derive(Subcommand)]
pub enum TryJudge {
    /// Show the most that it can cost
    Preflight {
        /// JSON with a `judge` and an `attempt`
        #[arg(long)]
        file: PathBuf,
    },
    /// Ask the judge; this makes one paid call
    Run {
        /// The same file
        #[arg(long)]
        file: PathBuf,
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
    pub fn path(&self, rest: &str) -> String {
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
const REPORT: &[Column] = &[("state", "/state"), ("ran_at", "/ran_at"), ("spent", "/spend_nano_usd")];
const CONTROLS: &[Column] =
    &[("CONTROL", "/control"), ("EXPECTED", "/expected"), ("OUTCOME", "/outcome"), ("REASON", "/reason_code")];

const CHECKS: &[Column] = &[("CHECK", "/kind"), ("STATE", "/state"), ("WHY", "/why")];
const DIFFERENCES: &[Column] = &[("FIELD", "/field"), ("EXPECTED", "/expected"), ("GOT", "/got")];
const VERDICT: &[Column] = &[
    ("outcome", "/outcome"),
    ("reason_code", "/reason_code"),
    ("reason", "/judge_reason"),
    ("spent", "/price_nano_usd"),
];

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
            let settings = saved
                .data()
                .get("settings")
                .context("this takes a label matcher; use try-checks or try-judge for other scorers")?;
            let attempt = json!({"settings": settings, "answer": answer, "label": label});
            let call = client.post("scorers.try_match", "/scorers/try").body(&attempt);
            call.show(|result| output::fields(result, &[("taken", "/taken"), ("passed", "/passed")])).await
        }
        Command::Propose { comparison, sample_version, judge } => {
            proposal(client, &comparison, sample_version, judge).show(terminal::json).await
        }
        Command::TryChecks { file } => {
            let trial: ChecksTrial = read_json(&file)?;
            client.post("scorers.try_checks", "/scorers/try-checks").body(&trial).show(tried_checks).await
        }
        Command::TryJudge(TryJudge::Preflight { file }) => {
            let call = client.post("scorers.judge_trials.preflight", "/scorers/try-judge/preflight");
            call.body(&read_json::<JudgeTrial>(&file)?).show(|quote| output::fields(quote, output::QUOTE)).await
        }
        Command::TryJudge(TryJudge::Run { file, approval }) => {
            let call = client.post("scorers.judge_trials.run", "/scorers/try-judge");
            let trial = json!(read_json::<JudgeTrial>(&file)?);
            approval.approve(call, trial).show(|verdict| output::fields(verdict, VERDICT)).await
        }
        Command::Retire(scorer) => {
            client
                .delete("scorers.retire", &scorer.path(""))
                .show(|data| format!("Retired {}.", cell(data, "/id")))
                .await
        }
        Command::KnownVerdicts(command) => known_verdicts::run(client, command).await,
        Command::Controls(Controls::Get(scorer)) => {
            client.get("scorers.controls.get", &scorer.path("/controls")).show(report).await
        }
        Command::Controls(Controls::Set { scorer, file }) => {
            let new: controls::Controls = read_json(&file)?;
            client.put("scorers.controls.set", &scorer.path("/controls")).body(&new).show(report).await
        }
        Command::Controls(Controls::Preflight(scorer)) => {
            let call = client.post("scorers.controls.preflight", &scorer.path("/controls/preflight"));
            call.show(|quote| output::fields(quote, output::QUOTE)).await
        }
        Command::Controls(Controls::Run { scorer, approval }) => {
            approval
                .approve(client.post("scorers.controls.run", &scorer.path("/controls")), json!({}))
                .show(report)
                .await
        }
    }
}

pub fn proposal(client: &Client, comparison: &ComparisonFlag, sample_version: i64, judge: Option<ScorerId>) -> Call {
    let path = comparison.path(&format!("/samples/{sample_version}/scorer"));
    client.get("scorers.propose", &path).query(&Vec::from_iter(judge.map(|judge| ("judge", judge))))
}

fn tried_checks(result: &Value) -> String {
    let differences = output::items(&result["checks"]).iter().flat_map(|check| output::items(&check["differences"]));
    terminal::sections([
        output::fields(result, &[("outcome", "/outcome")]),
        output::table(&result["checks"], CHECKS),
        output::table(&differences.cloned().collect(), DIFFERENCES),
    ])
}
