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
    output::{self, Row, money, row},
};
use crate::{
    app::grading::{
        controls::ControlsReport,
        scorers::{MatchResult, NewScorer, OfferedScorer},
        trials::{ChecksTrial, ChecksTrialResult, JudgeTrial, JudgeTrialResult},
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

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::List(page) => client.get("scorers.list", "/scorers").query(&page).show_page(listed).await,
        Command::Create { file } => {
            let new: NewScorer = read_json(&file)?;
            client.post("scorers.create", "/scorers").body(&new).show_fields(listed).await
        }
        Command::Get(scorer) => client.get("scorers.get", &scorer.path("")).show(terminal::json).await,
        Command::Try { scorer, answer, label } => {
            let saved: OfferedScorer = client.get("scorers.get", &scorer.path("")).read().await?;
            let unsuited = "this takes a label matcher; use try-checks or try-judge for other scorers";
            let settings = saved.scorer.settings.context(unsuited)?;
            let attempt = json!({"settings": settings, "answer": answer, "label": label});
            let call = client.post("scorers.try_match", "/scorers/try").body(&attempt);
            call.show_fields(|tried: &MatchResult| row![("taken", tried.taken), ("passed", tried.passed)]).await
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
            call.body(&read_json::<JudgeTrial>(&file)?).show(output::quote).await
        }
        Command::TryJudge(TryJudge::Run { file, approval }) => {
            let call = client.post("scorers.judge_trials.run", "/scorers/try-judge");
            let trial = json!(read_json::<JudgeTrial>(&file)?);
            approval.approve(call, trial).show_fields(tried_judge).await
        }
        Command::Retire(scorer) => {
            client
                .delete("scorers.retire", &scorer.path(""))
                .show(|_: &Value| format!("Retired {}.", scorer.scorer))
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
            call.show(output::quote).await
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

fn listed(scorer: &OfferedScorer) -> Row {
    row![
        ("scorer", scorer.id),
        ("name", scorer.name),
        ("kind", scorer.kind),
        ("controls", scorer.judge_controls),
        ("grades", scorer.description),
    ]
}

fn report(report: &ControlsReport) -> String {
    let fields = row![("state", report.state), ("ran", report.ran_at), ("spent", money(report.spend_nano_usd))];
    let controls = report.results.iter().map(|result| {
        row![
            ("control", result.control),
            ("expected", result.expected),
            ("outcome", result.outcome),
            ("reason", result.reason_code.map(|reason| reason.sentence())),
        ]
    });
    terminal::sections([output::fields(fields), output::table(controls)])
}

fn tried_checks(tried: &ChecksTrialResult) -> String {
    let checks =
        tried.checks.iter().map(|check| row![("check", check.kind), ("state", check.state), ("why", check.why)]);
    terminal::sections([
        output::fields(row![("outcome", tried.outcome)]),
        output::table(checks),
        output::lines(tried.checks.iter().map(|check| output::differences(&check.differences))),
    ])
}

fn tried_judge(tried: &JudgeTrialResult) -> Row {
    row![
        ("outcome", tried.outcome),
        ("no verdict because", tried.reason_code.map(|reason| reason.sentence())),
        ("reason", tried.judge_reason),
        ("spent", money(tried.price_nano_usd)),
    ]
}
