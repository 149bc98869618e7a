//! `cloud draft …`: draft revisions of the configuration.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use super::{
    client::Client,
    flags::{PageFlags, read_json},
    output::{self, Row, row},
};
use crate::{
    app::releases::drafts::{Draft, NewDraft},
    cli::terminal,
};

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

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Create { configuration_file, name } => {
            let new = NewDraft { name, configuration: read_json(&configuration_file)? };
            client.post("drafts.create", "/drafts").body(&new).show(readable).await
        }
        Command::List(page) => client.get("drafts.list", "/drafts").query(&page).show_page(listed).await,
        Command::Get { revision } => client.get("drafts.get", &format!("/drafts/{revision}")).show(readable).await,
    }
}

fn listed(draft: &Draft) -> Row {
    row![
        ("revision", draft.revision),
        ("name", draft.name),
        ("saved by", draft.created_by),
        ("saved", draft.created_at)
    ]
}

fn readable(draft: &Draft) -> String {
    let fields = [listed(draft), row![("effective digest", draft.effective_digest)]].concat();
    terminal::sections([output::fields(fields), output::changes(&draft.changes)])
}
