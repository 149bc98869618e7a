//! `cloud release …`: creating releases and moving the head.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use serde_json::Value;
use switchproof_domain::id::{ComparisonId, DecisionId, ReleaseId, RunId};

use super::{
    client::{Answer, Call, Client},
    flags::{PageFlags, read_text},
    output::{self, Column, cell},
};
use crate::{
    app::releases::{
        Citation, NewRelease,
        deployments::{Deploy, Rollback},
    },
    cli::terminal,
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
    /// The head's revision as you last read it
    #[arg(long, value_name = "N")]
    expected_revision: i64,
    /// Wait until every gateway serves it
    #[arg(long)]
    wait: bool,
}

const RELEASE: &[Column] = &[
    ("release", "/release_id"),
    ("name", "/name"),
    ("draft_revision", "/draft_revision"),
    ("effective_digest", "/effective_digest"),
    ("decision", "/comparison/decision_id"),
    ("outcome", "/evidence/outcome"),
    ("open_drop_points", "/evidence/open_drop_points"),
    ("bar_set_after_answers", "/evidence/bar_set_after_answers"),
    ("untested_routes", "/untested_routes"),
    ("live", "/live"),
    ("created_by", "/created_by"),
    ("created_at", "/created_at"),
];
const RELEASES: &[Column] = &[
    ("RELEASE", "/release_id"),
    ("NAME", "/name"),
    ("DRAFT", "/draft_revision"),
    ("LIVE", "/live"),
    ("DECISION", "/comparison/decision_id"),
    ("CREATED_AT", "/created_at"),
];
const HEAD: &[Column] = &[
    ("revision", "/revision"),
    ("state", "/state"),
    ("release", "/release_id"),
    ("applied_release", "/applied_release_id"),
    ("previous_release", "/previous_release_id"),
    ("cannot_serve_on", "/outages/0/connection_name"),
    ("because", "/outages/0/cause"),
];
const HISTORY: &[Column] = &[
    ("REVISION", "/revision"),
    ("KIND", "/kind"),
    ("RELEASE", "/release_id"),
    ("BY", "/deployed_by"),
    ("AT", "/deployed_at"),
];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let readable =
        |data: &Value| terminal::sections([output::fields(data, RELEASE), output::quoted("reason", &data["reason"])]);
    match command {
        Command::Create { draft_revision, comparison, run, decision, reason_file } => {
            let cited = || Some(Citation { comparison_id: comparison?, run_id: run?, decision_id: decision? });
            let reason = reason_file.as_deref().map(read_text).transpose()?;
            let new = NewRelease { draft_revision, comparison: cited(), reason };
            client.post("releases.create", "/releases").body(&new).show(readable).await
        }
        Command::List(page) => client.get("releases.list", "/releases").query(&page).show_page(RELEASES).await,
        Command::Get { release } => client.get("releases.get", &format!("/releases/{release}")).show(readable).await,
        Command::Head => head(client).await?.show(|head| output::fields(head, HEAD)),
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
            client.get("releases.history", "/releases/history").query(&page).show_page(HISTORY).await
        }
    }
}

async fn head(client: &Client) -> Result<Answer> {
    client.get("releases.head", "/releases/head").send().await
}

pub async fn live(client: &Client) -> Result<ReleaseId> {
    cell(head(client).await?.data(), "/release_id").parse().ok().context("nothing is live yet; deploy a release first")
}

async fn move_head(client: &Client, call: Call, wait: bool) -> Result<()> {
    let mut answer = call.send().await?;
    let revision = answer.data()["revision"].clone();
    while wait && answer.data()["state"] == "applying" {
        tokio::time::sleep(Duration::from_millis(100)).await;
        answer = head(client).await?;
        ensure!(answer.data()["revision"] == revision, "someone moved the head again; read `cloud release head`");
    }
    answer.show(|head| output::fields(head, HEAD))
}
