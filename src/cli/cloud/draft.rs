//! `cloud draft …`: draft revisions of the configuration.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use serde_json::Value;

use super::{
    client::Client,
    flags::{PageFlags, read_json},
    output::{self, CHANGES, Column},
};
use crate::{app::releases::drafts::NewDraft, cli::terminal};

#[derive(Subcommand)]
pub enum Command {
    /// Save a draft revision; this changes no traffic
    Create {
        /// The configuration, as JSON: {"routes": {"*": {"connection_id": …, "model": …}}}
        #[arg(long, value_name = "FILE")]
        configuration_file: PathBuf,
        /// What the team will call it [default: its models]
        #[arg(long)]
        name: Option<String>,
    },
    /// List draft revisions, newest first
    List(PageFlags),
    /// Show a draft revision, and how it differs from what is live
    Get {
        /// The draft's revision
        #[arg(long, value_name = "N")]
        revision: i64,
    },
}

const DRAFT: &[Column] = &[
    ("revision", "/revision"),
    ("name", "/name"),
    ("effective_digest", "/effective_digest"),
    ("created_by", "/created_by"),
    ("created_at", "/created_at"),
];
const DRAFTS: &[Column] =
    &[("REVISION", "/revision"), ("NAME", "/name"), ("CREATED_BY", "/created_by"), ("CREATED_AT", "/created_at")];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let readable =
        |draft: &Value| terminal::sections([output::fields(draft, DRAFT), output::table(&draft["changes"], CHANGES)]);
    match command {
        Command::Create { configuration_file, name } => {
            let new = NewDraft { name, configuration: read_json(&configuration_file)? };
            client.post("drafts.create", "/drafts").body(&new).show(readable).await
        }
        Command::List(page) => client.get("drafts.list", "/drafts").query(&page).show_page(DRAFTS).await,
        Command::Get { revision } => client.get("drafts.get", &format!("/drafts/{revision}")).show(readable).await,
    }
}
