//! `cloud rollout …`: deploying in stages.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use itertools::Itertools;
use switchproof_domain::{
    id::{ReleaseId, RolloutId, ScorerId},
    money::MicroUsd,
    releases::rollouts::{
        RolloutState,
        quality::{LiveQuality, PROPOSED_SAMPLE_PERCENT},
        terms::{GuardLimits, Stage},
    },
};

use super::{
    client::Client,
    flags::{PageFlags, read_json, read_text},
    output::{self, Row, money, row},
};
use crate::{
    app::releases::rollouts::{NewRollout, RolloutReport, RolloutSummary, steps::Advance},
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
    /// Stop watching a complete rollout: its guards, its fallback and its live quality end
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
    /// The revision that `release head` showed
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
        Command::List(page) => client.get("rollouts.list", "/rollouts").query(&page).show_page(listed).await,
        Command::Get { which, wait } => show(client, which.rollout, wait).await,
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
    let guards: GuardLimits = flags.guards_file.as_deref().map(read_json).transpose()?.unwrap_or_default();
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
    if flags.wait {
        return show(client, started.data::<RolloutReport>()?.summary.rollout_id, true).await;
    }
    started.show(readable)
}

async fn show(client: &Client, id: RolloutId, wait: bool) -> Result<()> {
    let read = || client.get("rollouts.get", &format!("/rollouts/{id}"));
    if !wait {
        return read().show(readable).await;
    }
    loop {
        let answer = read().send().await?;
        let rollout = answer.data::<RolloutReport>()?.summary;
        if rollout.ended_at.is_some() {
            answer.show(readable)?;
            ensure!(rollout.state != RolloutState::RolledBack, "the rollout was rolled back");
            return Ok(());
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn listed(rollout: &RolloutSummary) -> Row {
    row![
        ("rollout", rollout.rollout_id),
        ("state", rollout.state),
        ("release", rollout.release_id),
        ("stage", format!("{} of {}", rollout.stage, rollout.stages.len())),
        ("started", rollout.started_at),
    ]
}

fn readable(rollout: &RolloutReport) -> String {
    let quality = rollout.live_quality.as_ref();
    let more = row![
        ("previous release", rollout.summary.previous_release_id),
        ("waiting for", rollout.summary.waiting_for),
        ("guarded until", rollout.summary.guarded_until),
        ("verdict", rollout.summary.verdict),
        ("saved", money(rollout.saving.as_ref().map(|saving| saving.saved_nano_usd))),
        ("live quality", quality.map(|quality| quality.comparison_id)),
        ("live quality's problem", quality.and_then(|quality| quality.problem.as_deref())),
    ];
    let guards = rollout.guards.iter().map(|guard| {
        let estimate = guard.estimate.as_ref();
        row![
            ("guard", guard.guard.title()),
            ("state", guard.state),
            ("compared", estimate.map(|estimate| estimate.compared)),
            ("new", estimate.map(|estimate| format!("{:.1}%", estimate.new_percent))),
            (
                "previous",
                estimate.and_then(|estimate| estimate.previous_percent).map(|percent| format!("{percent:.1}%"))
            ),
            ("limit in points", format!("{:.1}", guard.max_points)),
        ]
    });
    let steps =
        rollout.steps.iter().map(|step| row![("at", step.taken_at), ("by", step.taken_by), ("step", step.summary)]);
    let fields = output::fields([listed(&rollout.summary), more].concat());
    terminal::sections([fields, output::table(guards), output::table(steps)])
}
