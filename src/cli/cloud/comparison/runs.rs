//! `cloud comparison run …`: planning, starting and following runs.

use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use super::plan::PlanFlags;
use crate::{
    app::runs::{Run, more_cases::MoreCases},
    cli::{
        cloud::{
            client::{Answer, Client},
            flags::{ApprovalFlags, ComparisonFlag, PageFlags, RunFlags},
            output::{self, CHANGES, Column, cell},
        },
        terminal,
    },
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

const PLAN: &[Column] = &[
    ("authority_epoch", "/authority_epoch"),
    ("cases", "/case_count"),
    ("arm_dispatches", "/arm_dispatches"),
    ("judge_calls", "/judge_calls"),
    ("planted_fault_calls", "/planted_fault_calls"),
    ("second_tries", "/second_tries"),
    ("judge_controls", "/judge_controls"),
    ("likely_cost", "/estimated_cost_nano_usd"),
    ("most_it_can_cost", "/reservation_nano_usd"),
    ("ceiling", "/ceiling_micro_usd"),
    ("budget_left", "/budget_remaining_nano_usd"),
];
const ARMS: &[Column] = &[
    ("ARM", "/arm_ordinal"),
    ("NAME", "/name"),
    ("SUBJECT", "/subject/kind"),
    ("CALLS", "/dispatches"),
    ("REUSED", "/carried_cells"),
    ("AT_MOST", "/allocation_nano_usd"),
    ("RECORDED", "/recorded_cells"),
];
const RUN: &[Column] = &[
    ("run", "/run_id"),
    ("comparison", "/comparison_id"),
    ("state", "/state"),
    ("cells", "/progress/cells_total"),
    ("cells_ended", "/progress/cells_ended"),
    ("outcome", "/summary/outcome"),
    ("open_drop_points", "/summary/open_drop_points"),
    ("bar_set_after_answers", "/plan/bar_set_after_answers"),
    ("spent", "/observed_spend/priced_nano_usd"),
    ("uncertain", "/observed_spend/uncertain_nano_usd"),
    ("cost_withheld", "/cost_reason"),
    ("started_by", "/started_by"),
    ("started_at", "/started_at"),
    ("canceled_at", "/canceled_at"),
    ("finished_at", "/finished_at"),
];
const RUNS: &[Column] = &[
    ("RUN", "/run_id"),
    ("CANDIDATE", "/plan/arms/1/name"),
    ("STATE", "/state"),
    ("OUTCOME", "/summary/outcome"),
    ("SPENT", "/observed_spend/priced_nano_usd"),
    ("OPEN_DROP", "/summary/open_drop_points"),
    ("STARTED_AT", "/started_at"),
];
const CANDIDATES: &[Column] = &[
    ("RUN", "/run_id"),
    ("CANDIDATE", "/plan/arms/1/name"),
    ("OUTCOME", "/summary/outcome"),
    ("PASSES", "/summary/candidate/pass_count"),
    ("CASES", "/plan/case_count"),
    ("PER_1000_CASES", "/summary/candidate/nano_usd_per_thousand_cases"),
    ("OPEN_DROP", "/summary/open_drop_points"),
];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let run_fields = |run: &Value| output::fields(run, RUN);
    match command {
        Command::Preflight { comparison, plan } => {
            let call = client.post("comparisons.runs.preflight", &comparison.path("/runs/preflight"));
            call.body(&plan.read(client, comparison).await?).show(preflight).await
        }
        Command::Start { comparison, approval, wait, plan } => {
            let call = client.post("comparisons.runs.start", &comparison.path("/runs"));
            let started = approval.approve(call, json!(plan.read(client, comparison).await?)).send().await?;
            if !wait {
                return started.show(run_fields);
            }
            let run = started.typed::<Run>()?.run_id;
            terminal::note(format!("Following {run}. It carries on if you stop this command."));
            follow(client, RunFlags { comparison, run }).await?.show(run_fields)
        }
        Command::Get { run, wait: true } => follow(client, run).await?.show(run_fields),
        Command::Get { run, wait: false } => read(client, run).await?.show(run_fields),
        Command::List { comparison, page } => {
            client.get("comparisons.runs.list", &comparison.path("/runs")).query(&page).show_page(RUNS).await
        }
        Command::Cancel { run, wait } => {
            let canceled = client.post("comparisons.runs.cancel", &run.path("/cancel")).send().await?;
            let answer = if wait { follow(client, run).await? } else { canceled };
            answer.show(run_fields)
        }
        Command::Candidates(run) => {
            let readable = |data: &Value| {
                let cheapest = output::fields(data, &[("cheapest_meeting_its_bar", "/cheapest_meeting_its_bar")]);
                terminal::sections([output::table(&data["runs"], CANDIDATES), cheapest])
            };
            client.get("comparisons.runs.candidates", &run.path("/candidates")).show(readable).await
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

fn preflight(plan: &Value) -> String {
    let tables =
        [output::fields(plan, PLAN), output::table(&plan["arms"], ARMS), output::table(&plan["changes"], CHANGES)];
    let cautions = output::items(&plan["cautions"]).iter().map(|caution| format!("Caution: {}", cell(caution, "")));
    let next =
        format!("To start it, give `run start` this plan and --approved-epoch {}.", cell(plan, "/authority_epoch"));
    terminal::sections(tables.into_iter().chain(cautions).chain([next]))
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
        let Some(progress) = answer.typed::<Run>()?.progress else { return Ok(answer) };
        terminal::show_progress(&bar, &progress);
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(500));
    }
}
