//! `cloud rollout …`: deploying in stages.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use itertools::Itertools;
use serde_json::Value;
use switchproof_domain::{
    id::{ReleaseId, RolloutId, ScorerId},
    money::MicroUsd,
    releases::rollouts::{
        quality::{LiveQuality, PROPOSED_SAMPLE_PERCENT},
        terms::{GuardLimits, Stage},
    },
};

use super::{
    client::Client,
    flags::{PageFlags, read_text},
    output::{self, Column, cell},
};
use crate::{
    app::releases::rollouts::{NewRollout, steps::Advance},
    cli::terminal,
};

#[derive(Subcommand)]
pub enum Command {
    /// Send traffic to a release in stages, and back out if it does worse
    Start(Box<StartFlags>),
    /// List rollouts, newest first
    List(PageFlags),
    /// Show a rollout and its guards
    Get {
        #[command(flatten)]
        which: Which,
        /// Wait until it ends, and fail if it was rolled back
        #[arg(long)]
        wait: bool,
    },
    /// Hold a rollout in its stage; its guards go on
    Pause(Which),
    /// Let a paused rollout go on
    Resume(Which),
    /// End the present stage now
    Advance {
        #[command(flatten)]
        which: Which,
        /// The stage as you last read it
        #[arg(long, value_name = "N")]
        from_stage: i64,
    },
    /// Send all traffic back to the previous release
    Rollback(Which),
    /// End the live quality that went on after a rollout was complete
    EndWatch(Which),
}

#[derive(Args)]
pub struct Which {
    /// The rollout
    #[arg(long, value_name = "ID")]
    rollout: RolloutId,
}

#[derive(Args)]
pub struct StartFlags {
    /// The release
    #[arg(long, value_name = "ID")]
    release: ReleaseId,
    /// The head's revision as you last read it
    #[arg(long, value_name = "N")]
    expected_revision: i64,
    /// One stage; repeat it for each [default: 5:200:10 25:500:20 100:1000:30]
    #[arg(long = "stage", value_name = "PERCENT:REQUESTS:MINUTES", value_parser = parse_stage)]
    stages: Vec<Stage>,
    /// First send the release copies of 10% of requests, whose answers go to nobody
    #[arg(long)]
    shadow: bool,
    /// A JSON file with the guards' limits, as in the API
    #[arg(long, value_name = "FILE")]
    guards_file: Option<PathBuf>,
    /// Turn live quality on under this ceiling; it stores sampled requests, so it needs the content grant
    #[arg(long, value_name = "USD")]
    quality_ceiling_usd: Option<MicroUsd>,
    /// Let live quality go on after the rollout, under this ceiling for each month
    #[arg(long, value_name = "USD", requires = "quality_ceiling_usd")]
    monthly_ceiling_usd: Option<MicroUsd>,
    /// The pairwise judge for live quality; without one, answers must agree
    #[arg(long, value_name = "ID", requires = "quality_ceiling_usd")]
    judge: Option<ScorerId>,
    /// Start although the cited evidence fell below its bar or its decision was withdrawn; this is audited
    #[arg(long)]
    accept_changed_evidence: bool,
    /// Why it ships, for changes that no decision covers
    #[arg(long, value_name = "FILE")]
    reason_file: Option<PathBuf>,
    /// Wait until it ends, and fail if it was rolled back
    #[arg(long)]
    wait: bool,
}

const ROLLOUT: &[Column] = &[
    ("rollout", "/rollout_id"),
    ("state", "/state"),
    ("release", "/release_id"),
    ("previous_release", "/previous_release_id"),
    ("stage", "/stage"),
    ("waiting_for", "/waiting_for"),
    ("verdict", "/verdict"),
    ("saved", "/saving/saved_nano_usd"),
    ("live_quality", "/live_quality/comparison_id"),
    ("live_quality_problem", "/live_quality/problem"),
];
const ROLLOUTS: &[Column] = &[
    ("ROLLOUT", "/rollout_id"),
    ("STATE", "/state"),
    ("RELEASE", "/release_id"),
    ("STAGE", "/stage"),
    ("STARTED_AT", "/started_at"),
];
const STEPS: &[Column] = &[("AT", "/taken_at"), ("BY", "/taken_by"), ("STEP", "/summary")];

fn parse_stage(typed: &str) -> Result<Stage> {
    let numbers: Vec<u32> = typed.split(':').map(str::parse).try_collect().context("write it like 5:200:10")?;
    let (percent, min_requests, minutes) = numbers.into_iter().collect_tuple().context("write it like 5:200:10")?;
    Ok(Stage { percent, shadow: false, min_requests, min_seconds: u32::saturating_mul(minutes, 60) })
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let step =
        |operation, Which { rollout }, path: &str| client.post(operation, &format!("/rollouts/{rollout}/{path}"));
    match command {
        Command::Start(flags) => start(client, *flags).await,
        Command::List(page) => client.get("rollouts.list", "/rollouts").query(&page).show_page(ROLLOUTS).await,
        Command::Get { which, wait } => show(client, &which.rollout.to_string(), wait).await,
        Command::Pause(which) => step("rollouts.pause", which, "pause").show(readable).await,
        Command::Resume(which) => step("rollouts.resume", which, "resume").show(readable).await,
        Command::Advance { which, from_stage } => {
            step("rollouts.advance", which, "advance").body(&Advance { from_stage }).show(readable).await
        }
        Command::Rollback(which) => step("rollouts.rollback", which, "rollback").show(readable).await,
        Command::EndWatch(which) => step("rollouts.end_watch", which, "end-watch").show(readable).await,
    }
}

async fn start(client: &Client, flags: StartFlags) -> Result<()> {
    let guards = match &flags.guards_file {
        Some(file) => {
            serde_json::from_str(&read_text(file)?).with_context(|| format!("cannot read {}", file.display()))?
        }
        None => GuardLimits::default(),
    };
    let new = NewRollout {
        release_id: flags.release,
        expected_revision: flags.expected_revision,
        stages: Some(flags.stages).filter(|stages| !stages.is_empty()),
        shadow: flags.shadow,
        guards,
        live_quality: flags.quality_ceiling_usd.map(|ceiling_micro_usd| LiveQuality {
            judge_id: flags.judge,
            ceiling_micro_usd,
            monthly_ceiling_micro_usd: flags.monthly_ceiling_usd,
            sample_percent: PROPOSED_SAMPLE_PERCENT,
            max_points: None,
        }),
        accept_changed_evidence: flags.accept_changed_evidence,
        reason: flags.reason_file.as_deref().map(read_text).transpose()?,
    };
    let started = client.post("rollouts.start", "/rollouts").body(&new).send().await?;
    if flags.wait { show(client, &cell(started.data(), "/rollout_id"), true).await } else { started.show(readable) }
}

async fn show(client: &Client, id: &str, wait: bool) -> Result<()> {
    loop {
        let answer = client.get("rollouts.get", &format!("/rollouts/{id}")).send().await?;
        if !wait || !answer.data()["ended_at"].is_null() {
            let is_rolled_back = answer.data()["state"] == "rolled_back";
            answer.show(readable)?;
            ensure!(!(wait && is_rolled_back), "the rollout was rolled back");
            return Ok(());
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn readable(rollout: &Value) -> String {
    let row = |guard: &Value| {
        let figure = |pointer| {
            guard.pointer(pointer).and_then(Value::as_f64).map_or("-".into(), |figure| format!("{figure:.1}"))
        };
        let figures = ["/estimate/new_percent", "/estimate/previous_percent", "/max_points"].map(figure);
        ["/guard", "/state", "/estimate/compared"]
            .map(|pointer| cell(guard, pointer))
            .into_iter()
            .chain(figures)
            .collect()
    };
    let headings = ["GUARD", "STATE", "COMPARED", "NEW_%", "PREVIOUS_%", "LIMIT_POINTS"];
    let guards = terminal::table(&headings, output::items(&rollout["guards"]).iter().map(row).collect());
    terminal::sections([output::fields(rollout, ROLLOUT), guards, output::table(&rollout["steps"], STEPS)])
}
