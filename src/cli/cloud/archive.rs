//! `cloud archive …`: putting what nobody uses out of the way.

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use serde_json::json;
use switchproof_domain::id::{ComparisonId, ConnectionId};

use super::{
    client::Client,
    flags::PageFlags,
    output::{Row, row},
};
use crate::app::archive::ArchiveEntry;

#[derive(Subcommand)]
pub enum Command {
    /// List all that is archived; datasets and definitions go in and out with their own `change`
    List(PageFlags),
    /// Take one off lists and pickers; what cites or uses it goes on working
    Add(Which),
    /// Put one back
    Restore(Which),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Which {
    /// A comparison
    #[arg(long, value_name = "ID")]
    comparison: Option<ComparisonId>,
    /// A draft
    #[arg(long, value_name = "N")]
    draft_revision: Option<i64>,
    /// A connection
    #[arg(long, value_name = "ID")]
    connection: Option<ConnectionId>,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let (which, archived) = match command {
        Command::List(page) => return client.get("archive.list", "/archive").query(&page).show_page(entry).await,
        Command::Add(which) => (which, true),
        Command::Restore(which) => (which, false),
    };
    let call = match (which.comparison, which.draft_revision, which.connection) {
        (Some(id), _, _) => client.put("comparisons.archive", &format!("/comparisons/{id}/archive")),
        (_, Some(revision), _) => client.put("drafts.archive", &format!("/drafts/{revision}/archive")),
        (_, _, Some(id)) => client.put("connections.archive", &format!("/connections/{id}/archive")),
        (None, None, None) => bail!("give --comparison, --draft-revision or --connection"),
    };
    call.body(&json!({ "archived": archived })).show_fields(entry).await
}

fn entry(entry: &ArchiveEntry) -> Row {
    row![("kind", entry.kind), ("id", entry.id), ("name", entry.name), ("archived", entry.archived)]
}
