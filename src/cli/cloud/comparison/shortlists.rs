//! `cloud comparison shortlist …`: trying several candidates for the cheapest that meets a bar.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;
use switchproof_domain::{
    id::{ReleaseId, ShortlistId},
    money::MicroUsd,
    runs::{plan::Subject, shortlists::request::ShortlistRequest},
};

use super::plan::{PlanTerms, RuleFlags};
use crate::{
    app::runs::shortlists::{Shortlist, plans::ShortlistPreflight, rounds::ContinueShortlist},
    cli::{
        cloud::{
            client::{Answer, Client},
            flags::{ApprovalFlags, ComparisonFlag, PageFlags, read_json},
            output::{self, Row, money, row},
        },
        shortlist, terminal,
    },
};

#[derive(Subcommand)]
pub enum Command {
    /// Show each candidate's calls and the most that they can cost together; this calls no provider
    Preflight {
        #[command(flatten)]
        comparison: ComparisonFlag,
        #[command(flatten)]
        request: RequestFlags,
    },
    /// Start a shortlist; this spends money
    Start {
        #[command(flatten)]
        comparison: ComparisonFlag,
        #[command(flatten)]
        approval: ApprovalFlags,
        /// Follow the shortlist until it ends
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        request: RequestFlags,
    },
    /// Show the winner, and why each candidate stopped
    Get(ShortlistFlags),
    /// List a comparison's shortlists, newest first
    List {
        #[command(flatten)]
        comparison: ComparisonFlag,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Go on with an ended shortlist, to a winner or through the rest; this spends money
    Resume {
        #[command(flatten)]
        at: ShortlistFlags,
        /// The round that `get` showed, so that repeating this command buys nothing more
        #[arg(long, value_name = "N")]
        expected_round: i64,
        /// A new ceiling, counting what is already spent
        #[arg(long, value_name = "USD")]
        ceiling_usd: Option<MicroUsd>,
    },
    /// Stop a shortlist; calls in flight finish and are kept with their cost
    Cancel(ShortlistFlags),
}

#[derive(Args, Clone, Copy)]
pub struct ShortlistFlags {
    #[command(flatten)]
    comparison: ComparisonFlag,
    /// The shortlist
    #[arg(long, value_name = "ID")]
    shortlist: ShortlistId,
    /// Follow the shortlist until it ends
    #[arg(long)]
    wait: bool,
}

impl ShortlistFlags {
    fn path(self, rest: &str) -> String {
        self.comparison.path(&format!("/shortlists/{}{rest}", self.shortlist))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Shortlist (one file, or flags)")]
pub struct RequestFlags {
    /// The complete shortlist, as the API takes it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["candidate_release", "reuse_shortlist", "PlanTerms", "RuleFlags"])]
    plan_file: Option<PathBuf>,
    /// A release to try; give it 2 to 12 times
    #[arg(long, value_name = "ID", required_unless_present = "plan_file")]
    candidate_release: Vec<ReleaseId>,
    /// Carry over this earlier shortlist's answers where they still apply
    #[arg(long, value_name = "ID")]
    reuse_shortlist: Option<ShortlistId>,
    #[command(flatten)]
    terms: PlanTerms,
    #[command(flatten)]
    rule: RuleFlags,
}

impl RequestFlags {
    async fn read(self, client: &Client, comparison: ComparisonFlag) -> Result<ShortlistRequest> {
        if let Some(file) = self.plan_file {
            return read_json(&file);
        }
        let candidates: Vec<_> =
            self.candidate_release.iter().map(|&release_id| Subject::Release { release_id }).collect();
        let plan = self.terms.read(client, comparison, self.rule, candidates[0]).await?;
        Ok(ShortlistRequest { reuse_shortlist_id: self.reuse_shortlist, ..ShortlistRequest::like(plan, candidates) })
    }
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Preflight { comparison, request } => {
            let call = client.post("comparisons.shortlists.preflight", &comparison.path("/shortlists/preflight"));
            call.body(&request.read(client, comparison).await?).show(readable_preflight).await
        }
        Command::Start { comparison, approval, wait, request } => {
            let call = client.post("comparisons.shortlists.start", &comparison.path("/shortlists"));
            let started = approval.approve(call, json!(request.read(client, comparison).await?)).send().await?;
            let shortlist = started.data::<Shortlist>()?.shortlist_id;
            show(client, ShortlistFlags { comparison, shortlist, wait }, started).await
        }
        Command::Get(at) => show(client, at, read(client, at).await?).await,
        Command::List { comparison, page } => {
            let call = client.get("comparisons.shortlists.list", &comparison.path("/shortlists"));
            call.query(&page).show_page(listed).await
        }
        Command::Resume { at, expected_round, ceiling_usd } => {
            let call = client.post("comparisons.shortlists.resume", &at.path("/resume"));
            let consent = ContinueShortlist { expected_round, ceiling_micro_usd: ceiling_usd };
            show(client, at, call.body(&consent).send().await?).await
        }
        Command::Cancel(at) => {
            show(client, at, client.post("comparisons.shortlists.cancel", &at.path("/cancel")).send().await?).await
        }
    }
}

async fn read(client: &Client, at: ShortlistFlags) -> Result<Answer> {
    client.get("comparisons.shortlists.get", &at.path("")).send().await
}

/// Shows the answer, or with `--wait` the one that a read gives once the shortlist has ended.
async fn show(client: &Client, at: ShortlistFlags, mut answer: Answer) -> Result<()> {
    let mut current: Shortlist = answer.data()?;
    if at.wait && current.is_going() {
        terminal::note(format!("Following {}. It carries on if you stop this command.", at.shortlist));
        let bar = terminal::progress_bar();
        while current.is_going() {
            shortlist::show_progress(&bar, &current);
            tokio::time::sleep(Duration::from_millis(250)).await;
            answer = read(client, at).await?;
            current = answer.data()?;
        }
        bar.finish_and_clear();
    }
    answer.show(readable)
}

fn readable_preflight(preflight: &ShortlistPreflight) -> String {
    terminal::sections([shortlist::preflight(preflight), output::how_to_approve("start", preflight.authority_epoch)])
}

fn readable(read: &Shortlist) -> String {
    let ids = row![("shortlist", read.shortlist_id), ("round", read.round), ("winner's run", read.winner_run_id)];
    terminal::sections([shortlist::readable(read), output::fields(ids)])
}

fn listed(read: &Shortlist) -> Row {
    row![
        ("shortlist", read.shortlist_id),
        ("state", read.state),
        ("outcome", read.outcome),
        ("winner", read.winner),
        ("spent", money(read.spend.map(|spend| spend.priced_nano_usd))),
        ("started", read.started_at),
    ]
}
