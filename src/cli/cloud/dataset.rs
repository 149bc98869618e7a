//! `cloud dataset …`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::json;
use switchproof_domain::{cases::dataset::NewExample, id::DatasetId};

use super::{
    client::Client,
    flags::{FilingFlags, PageFlags, read_text},
    output::{self, Row, row},
};
use crate::{
    app::cases::datasets::{Dataset, DatasetChange, DatasetVersion, NewDataset},
    cli::terminal,
};

#[derive(Subcommand)]
pub enum Command {
    /// Create a dataset; its examples become version 1
    Create {
        /// What the team will call it
        #[arg(long)]
        name: String,
        /// A JSON list of examples
        #[arg(long, value_name = "FILE")]
        examples_file: PathBuf,
    },
    /// Publish the next version, with these examples in place of the current ones
    Publish {
        /// The dataset
        #[arg(long, value_name = "ID")]
        dataset: DatasetId,
        /// The current version, as you read it
        #[arg(long, value_name = "N")]
        expected_version: i64,
        /// A JSON list of examples
        #[arg(long, value_name = "FILE")]
        examples_file: PathBuf,
    },
    /// Save an authored example as a test case, and publish the version that refers to it
    SaveAsCase {
        /// The dataset
        #[arg(long, value_name = "ID")]
        dataset: DatasetId,
        /// The current version, as you read it
        #[arg(long, value_name = "N")]
        expected_version: i64,
        /// The authored example
        #[arg(long, value_name = "ITEM_ID")]
        item: String,
    },
    /// Rename a dataset, archive it, or put it back
    Change {
        /// The dataset
        #[arg(long, value_name = "ID")]
        dataset: DatasetId,
        #[command(flatten)]
        change: FilingFlags,
    },
    /// Show a version and its examples
    Get {
        /// The dataset
        #[arg(long, value_name = "ID")]
        dataset: DatasetId,
        /// The current version, unless given
        #[arg(long, value_name = "N")]
        dataset_version: Option<i64>,
        #[command(flatten)]
        page: PageFlags,
    },
    /// List datasets
    List(PageFlags),
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let call = match command {
        Command::Create { name, examples_file } => client
            .post("datasets.create", "/datasets")
            .body(&NewDataset { name, examples: read_examples(&examples_file)? }),
        Command::Publish { dataset, expected_version, examples_file } => {
            let examples = Some(read_examples(&examples_file)?);
            let call = client.post("datasets.versions.create", &format!("/datasets/{dataset}/versions"));
            call.body(&DatasetChange { expected_version, examples, ..DatasetChange::default() })
        }
        Command::SaveAsCase { dataset, expected_version, item } => {
            let call = client.post("datasets.save_as_case", &format!("/datasets/{dataset}/save-as-case"));
            call.body(&json!({ "expected_version": expected_version, "item_id": item }))
        }
        Command::Change { dataset, change } => {
            client.post("datasets.change", &format!("/datasets/{dataset}/change")).body(&change)
        }
        Command::Get { dataset, dataset_version, page } => {
            let call = match dataset_version {
                Some(number) => client.get("datasets.versions.get", &format!("/datasets/{dataset}/versions/{number}")),
                None => client.get("datasets.get", &format!("/datasets/{dataset}")),
            };
            return call.query(&page).show(readable).await;
        }
        Command::List(page) => {
            return client.get("datasets.list", "/datasets").query(&page).show_page(listed).await;
        }
    };
    call.show_fields(version).await
}

fn read_examples(file: &Path) -> Result<Vec<NewExample>> {
    serde_json::from_str(&read_text(file)?).with_context(|| format!("cannot use {}", file.display()))
}

fn listed(dataset: &DatasetVersion) -> Row {
    row![
        ("dataset", dataset.dataset_id),
        ("name", dataset.name),
        ("version", dataset.version),
        ("examples", dataset.example_count),
    ]
}

fn version(dataset: &DatasetVersion) -> Row {
    let more = row![("authored", dataset.authored_count), ("archived", dataset.archived), ("digest", dataset.digest)];
    [listed(dataset), more].concat()
}

fn readable(dataset: &Dataset) -> String {
    let examples = dataset.examples.iter().map(|example| {
        row![
            ("item", example.item_id),
            ("origin", example.origin),
            ("case", example.case_id),
            ("case version", example.case_version),
            ("label", example.expected_label),
        ]
    });
    terminal::sections([
        output::fields(version(&dataset.version)),
        output::table(examples),
        output::more(dataset.next_cursor),
    ])
}
