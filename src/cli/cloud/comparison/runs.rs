//! `cloud comparison run …`: planning, starting and following runs.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use super::plan::PlanFlags;
use crate::{
    app::runs::{Candidates, Run, more_cases::MoreCases, plans::Preflight},
    cli::{
        cloud::{
            client::{Answer, Client},
            flags::{ApprovalFlags, ComparisonFlag, PageFlags, RunFlags},
            output::{self, Row, at_most, money, row},
        },
        plan, terminal,
    },
    view::results::outcome,
};

#[derive(Subcommand)]
pub enum Command {
    /// Count a plan's calls and the most that they can cost; this calls no provider
    Preflight {
        #[command(flatten)]
        comparison: ComparisonFlag,
        #[command(flatten)]
        plan: PlanFlags,
    },
    /// Start a run; this spends money
    Start {
        #[command(flatten)]
        comparison: ComparisonFlag,
        #[command(flatten)]
        approval: ApprovalFlags,
        /// Follow the run until it ends
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        plan: PlanFlags,
    },
    /// Show a run's state, progress and spend
    Get {
        #[command(flatten)]
        run: RunFlags,
        /// Follow the run until it ends
        #[arg(long)]
        wait: bool,
    },
    /// List a comparison's runs, newest first
    List {
        #[command(flatten)]
        comparison: ComparisonFlag,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Stop a run; calls in flight finish and are kept with their cost
    Cancel {
        #[command(flatten)]
        run: RunFlags,
        /// Follow the run until it ends
        #[arg(long)]
        wait: bool,
    },
    /// Set the candidates that ran on this run's sample and scorer side by side
    Candidates(RunFlags),
    /// Print a plan file that reuses this run's answers, to fill its gaps or try another candidate
    NextPlan(RunFlags),
    /// Print a plan that grades a run's answers again, ignoring their formatting
    RegradePlan(RunFlags),
    /// Publish this run's sample with more cases, and print a plan file that buys only those
    AddCases {
        #[command(flatten)]
        run: RunFlags,
        /// How many cases to have in all [default: 1,500 or twice the run's, as far as there are cases]
        #[arg(long, value_name = "N")]
        case_count: Option<u32>,
        /// Add only cases that have this tag
        #[arg(long)]
        tag: Option<String>,
        /// Raise the workspace's sample limit if the larger sample needs it
        #[arg(long)]
        raise_sample_limit: bool,
    },
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Preflight { comparison, plan } => {
            let call = client.post("comparisons.runs.preflight", &comparison.path("/runs/preflight"));
            call.body(&plan.read(client, comparison).await?).show(preflight).await
        }
        Command::Start { comparison, approval, wait, plan } => {
            let call = client.post("comparisons.runs.start", &comparison.path("/runs"));
            let started = approval.approve(call, json!(plan.read(client, comparison).await?)).send().await?;
            if !wait {
                return started.show(readable);
            }
            let run = started.data::<Run>()?.run_id;
            terminal::note(format!("Following {run}. It carries on if you stop this command."));
            follow(client, RunFlags { comparison, run }).await?.show(readable)
        }
        Command::Get { run, wait: true } => follow(client, run).await?.show(readable),
        Command::Get { run, wait: false } => read(client, run).await?.show(readable),
        Command::List { comparison, page } => {
            client.get("comparisons.runs.list", &comparison.path("/runs")).query(&page).show_page(listed).await
        }
        Command::Cancel { run, wait } => {
            let canceled = client.post("comparisons.runs.cancel", &run.path("/cancel")).send().await?;
            let answer = if wait { follow(client, run).await? } else { canceled };
            answer.show(readable)
        }
        Command::Candidates(run) => {
            client.get("comparisons.runs.candidates", &run.path("/candidates")).show(candidates).await
        }
        Command::RegradePlan(run) => {
            client.get("comparisons.runs.regrade_plan", &run.path("/regrade-plan")).show(terminal::json).await
        }
        Command::AddCases { run, case_count, tag, raise_sample_limit } => {
            let call = client.post("comparisons.runs.add_cases", &run.path("/more-cases"));
            call.body(&MoreCases { case_count, tag, raise_sample_limit }).show(terminal::json).await
        }
        Command::NextPlan(run) => {
            client.get("comparisons.runs.next_plan", &run.path("/next-plan")).show(terminal::json).await
        }
    }
}

fn preflight(preflight: &Preflight) -> String {
    let more = row![
        ("judge's controls", preflight.judge_controls),
        ("left in the budget", preflight.budget_remaining_nano_usd.map(|left| left.rounded_down().to_string())),
    ];
    terminal::sections([
        plan::readable(&preflight.plan, &preflight.cautions),
        output::changes(&preflight.changes),
        output::fields(more),
        output::how_to_approve("start", preflight.authority_epoch),
    ])
}

fn listed(run: &Run) -> Row {
    row![
        ("run", run.run_id),
        ("candidate", run.plan.arms.get(1).map(|candidate| &candidate.name)),
        ("state", run.state),
        ("outcome", run.summary.as_ref().map(|summary| summary.outcome)),
        ("spent", money(run.observed_spend.and_then(|spend| spend.priced_nano_usd))),
        ("started", run.started_at),
        ("caution", outcome::open_drop_in_list(run)),
    ]
}

fn readable(run: &Run) -> String {
    let uncertain = run.observed_spend.map(|spend| spend.uncertain_nano_usd).filter(|amount| amount.0 > 0);
    let more = row![
        ("comparison", run.comparison_id),
        ("calls done", run.progress.map(|progress| format!("{} of {}", progress.steps_done, progress.steps_total))),
        ("may also have cost", at_most(uncertain)),
        ("cost", run.cost_reason.map(|reason| reason.sentence())),
        ("bar set after the answers", run.plan.bar_set_after_answers.then_some(true)),
        ("started by", run.started_by),
        ("cancelled", run.canceled_at),
        ("finished", run.finished_at),
    ];
    output::fields([listed(run), more].concat())
}

fn candidates(candidates: &Candidates) -> String {
    let rows = candidates.runs.iter().map(|run| {
        let summary = run.summary.as_ref();
        row![
            ("run", run.run_id),
            ("candidate", run.plan.arms.get(1).map(|candidate| &candidate.name)),
            ("outcome", summary.map(|summary| summary.outcome)),
            ("passes", summary.map(|summary| format!("{} of {}", summary.candidate.pass_count, run.cases_counted()))),
            ("per 1,000 cases", money(summary.and_then(|summary| summary.candidate.nano_usd_per_thousand_cases))),
            ("caution", outcome::open_drop_in_list(run)),
        ]
    });
    let cheapest = row![("cheapest that meets its bar", candidates.cheapest_meeting_its_bar)];
    terminal::sections([output::list(rows), output::fields(cheapest)])
}

async fn read(client: &Client, run: RunFlags) -> Result<Answer> {
    client.get("comparisons.runs.get", &run.path("")).send().await
}

/// Reads a run until it has ended, with a progress bar where standard error is a terminal.
pub async fn follow(client: &Client, run: RunFlags) -> Result<Answer> {
    let bar = terminal::progress_bar();
    let mut pause = Duration::from_millis(50);
    loop {
        let answer = read(client, run).await?;
        let Some(progress) = answer.data::<Run>()?.progress else { return Ok(answer) };
        terminal::show_progress(&bar, &progress);
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(500));
    }
}
