//! `cloud release …`: creating releases and changing which one is live.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use switchproof_domain::id::{ComparisonId, DecisionId, ReleaseId, RunId};

use super::{
    client::{Call, Client},
    flags::{PageFlags, read_text},
    output::{self, Row, row},
};
use crate::{
    app::releases::{
        Citation, NewRelease, Release,
        deployments::{Deploy, Deployment, Head, HeadState, Rollback},
    },
    cli::terminal::{self, inert},
    view::results::outcome,
};

#[derive(Subcommand)]
pub enum Command {
    /// Create a release from a draft revision; this changes no traffic
    Create {
        /// The draft to release
        #[arg(long, value_name = "N")]
        draft_revision: i64,
        /// The comparison that supports it
        #[arg(long, value_name = "ID", requires_all = ["run", "decision"])]
        comparison: Option<ComparisonId>,
        /// That comparison's run
        #[arg(long, value_name = "ID", requires = "comparison")]
        run: Option<RunId>,
        /// The decision on that run
        #[arg(long, value_name = "ID", requires = "comparison")]
        decision: Option<DecisionId>,
        /// Why it ships, for changes that no decision covers
        #[arg(long, value_name = "FILE")]
        reason_file: Option<PathBuf>,
    },
    /// List releases, newest first
    List(PageFlags),
    /// Show a release
    Get {
        /// The release
        #[arg(long, value_name = "ID")]
        release: ReleaseId,
    },
    /// Show what is live, and the revision that a deploy or rollback must expect
    Head,
    /// Send traffic to a release
    Deploy {
        #[command(flatten)]
        to: MoveFlags,
        /// Deploy although the cited evidence fell below its bar or its decision was withdrawn; this is audited
        #[arg(long)]
        accept_changed_evidence: bool,
        /// Why it ships, for changes that no decision covers
        #[arg(long, value_name = "FILE")]
        reason_file: Option<PathBuf>,
    },
    /// Send traffic back to a release that has been live before
    Rollback(MoveFlags),
    /// List deploys and rollbacks, newest first
    History(PageFlags),
}

#[derive(Args)]
pub struct MoveFlags {
    /// The release
    #[arg(long, value_name = "ID")]
    release: ReleaseId,
    /// The revision that `release head` showed
    #[arg(long, value_name = "N")]
    expected_revision: i64,
    /// Wait until every gateway serves it
    #[arg(long)]
    wait: bool,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Create { draft_revision, comparison, run, decision, reason_file } => {
            let cited = || Some(Citation { comparison_id: comparison?, run_id: run?, decision_id: decision? });
            let reason = reason_file.as_deref().map(read_text).transpose()?;
            let new = NewRelease { draft_revision, comparison: cited(), reason };
            client.post("releases.create", "/releases").body(&new).show(readable).await
        }
        Command::List(page) => client.get("releases.list", "/releases").query(&page).show_page(listed).await,
        Command::Get { release } => client.get("releases.get", &format!("/releases/{release}")).show(readable).await,
        Command::Head => head(client).show(readable_head).await,
        Command::Deploy {
            to: MoveFlags { release: release_id, expected_revision, wait },
            accept_changed_evidence,
            reason_file,
        } => {
            let reason = reason_file.as_deref().map(read_text).transpose()?;
            let deploy = Deploy { release_id, expected_revision, accept_changed_evidence, reason };
            move_head(client, client.post("releases.deploy", "/releases/deploy").body(&deploy), wait).await
        }
        Command::Rollback(MoveFlags { release: release_id, expected_revision, wait }) => {
            let rollback = Rollback { release_id, expected_revision };
            move_head(client, client.post("releases.rollback", "/releases/rollback").body(&rollback), wait).await
        }
        Command::History(page) => {
            client.get("releases.history", "/releases/history").query(&page).show_page(deployment).await
        }
    }
}

fn head(client: &Client) -> Call {
    client.get("releases.head", "/releases/head")
}

pub async fn live(client: &Client) -> Result<ReleaseId> {
    head(client).read::<Head>().await?.release_id.context("nothing is live yet; deploy a release first")
}

async fn move_head(client: &Client, call: Call, wait: bool) -> Result<()> {
    let mut answer = call.send().await?;
    if wait {
        let mut now: Head = answer.data()?;
        let revision = now.revision;
        while now.state == HeadState::Applying {
            tokio::time::sleep(Duration::from_millis(100)).await;
            answer = head(client).send().await?;
            now = answer.data()?;
            ensure!(now.revision == revision, "someone deployed or rolled back again; read `cloud release head`");
        }
    }
    answer.show(readable_head)
}

fn listed(release: &Release) -> Row {
    row![
        ("release", release.release_id),
        ("name", release.name),
        ("draft", release.draft_revision),
        ("live", release.live),
        ("decision", release.comparison.map(|cited| cited.decision_id)),
        ("created", release.created_at),
    ]
}

fn readable(release: &Release) -> String {
    let evidence = release.evidence.as_ref();
    let more = row![
        ("created by", release.created_by),
        ("outcome", evidence.map(|evidence| evidence.outcome)),
        ("caution", evidence.and_then(|evidence| evidence.open_drop_points).map(outcome::open_drop)),
        ("bar set after the answers", evidence.and_then(|evidence| evidence.bar_set_after_answers.then_some(true))),
        ("untested routes", release.untested_routes),
        ("effective digest", release.effective_digest),
    ];
    terminal::sections([
        output::fields([listed(release), more].concat()),
        output::quoted("reason", release.reason.as_deref()),
    ])
}

fn readable_head(head: &Head) -> String {
    let fields = row![
        ("revision", head.revision),
        ("state", head.state),
        ("release", head.release_id),
        ("applied release", head.applied_release_id),
        ("previous release", head.previous_release_id),
    ];
    let outages = head.outages.iter().map(|outage| inert(&outage.sentence()));
    terminal::sections([output::fields(fields), output::lines(outages)])
}

fn deployment(deployment: &Deployment) -> Row {
    row![
        ("revision", deployment.revision),
        ("kind", deployment.kind),
        ("release", deployment.release_id),
        ("by", deployment.deployed_by),
        ("at", deployment.deployed_at),
    ]
}
