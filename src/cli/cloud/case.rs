//! `cloud case …`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;
use switchproof_domain::{id::ConnectionId, limits};

use super::{
    client::{Call, Client},
    flags::PageFlags,
    output::{self, Row, row},
};
use crate::{
    app::cases::{
        CaseSummary, Drawn,
        imports::Imported,
        served_models::{AddedRoute, ServedModels},
    },
    cli::terminal::inert,
};

#[derive(Subcommand)]
pub enum Command {
    /// Import a CSV, TSV, xlsx, JSON, JSON Lines or YAML file whole, or draw cases from a log
    Import {
        /// Up to 50 MB and 100,000 rows, or a log of up to 2 GB; it may be gzipped
        file: PathBuf,
        #[command(flatten)]
        mapping: Box<MappingFlags>,
    },
    /// List test cases
    List {
        #[command(flatten)]
        filter: FilterFlags,
        #[command(flatten)]
        page: PageFlags,
    },
    /// Save test cases as a CSV file that imports back to the same cases
    Export {
        #[command(flatten)]
        filter: FilterFlags,
        /// Where to save it
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
    },
    /// List the models that served the cases' answers, and whether the live release serves each
    ServedModels,
    /// Add a live route that serves a log's model as it is, moving no traffic
    AddServedRoute {
        /// The connection that offers the model
        #[arg(long, value_name = "ID")]
        connection: ConnectionId,
        /// The model, as served-models lists it
        #[arg(long)]
        model: String,
        /// The route that the cases name; the model's name unless given
        #[arg(long)]
        route: Option<String>,
    },
    /// Draw a sample in which each label has its share
    Draw {
        /// How many cases
        #[arg(long, value_name = "N")]
        size: u32,
        /// The same seed draws the same cases
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u32,
        #[command(flatten)]
        filter: FilterFlags,
    },
}

#[derive(Args, Serialize)]
#[command(next_help_heading = "Columns or paths (guessed unless given; - means none)")]
pub struct MappingFlags {
    /// The user's message, or a conversation as JSON
    #[arg(long, value_name = "COLUMN")]
    input: Option<String>,
    /// Build the message from several columns: "Translate to {{language}}: {{body}}"
    #[arg(long, conflicts_with = "input")]
    template: Option<String>,
    /// A system prompt
    #[arg(long, value_name = "COLUMN")]
    system: Option<String>,
    /// The expected label
    #[arg(long, value_name = "COLUMN")]
    label: Option<String>,
    /// The expected answer: text, JSON or tool calls
    #[arg(long, value_name = "COLUMN")]
    expected: Option<String>,
    /// Reference notes for a judge
    #[arg(long, value_name = "COLUMN")]
    notes: Option<String>,
    /// The answer that was served, which is no answer key: response.choices[0].message.content
    #[arg(long, value_name = "COLUMN")]
    answer: Option<String>,
    /// The model that served the answers; a log's entries that name another are left out
    #[arg(long, help_heading = "Options")]
    model: Option<String>,
    /// How many requests to draw from a log; 1,000 unless given
    #[arg(long, value_name = "N", help_heading = "Options")]
    draw: Option<u32>,
    /// The same seed draws the same requests
    #[arg(long, value_name = "N", help_heading = "Options")]
    seed: Option<u32>,
    /// yes or no
    #[arg(long, value_name = "COLUMN")]
    critical: Option<String>,
    /// Comma-separated tags
    #[arg(long, value_name = "COLUMN")]
    tags: Option<String>,
    /// The route of every case
    #[arg(long, help_heading = "Options")]
    route: Option<String>,
    /// A tag to give every case
    #[arg(long, help_heading = "Options")]
    tag: Option<String>,
    /// The line with the columns' names, or 0 for none; looked for unless given
    #[arg(long, value_name = "N", help_heading = "Options")]
    header_line: Option<usize>,
    /// The encoding of a text file, such as windows-1252; UTF-8 unless given
    #[arg(long, value_name = "NAME", help_heading = "Options")]
    encoding: Option<String>,
    /// Give labels that differ only in form, such as "billing" and "Billing.", their commonest spelling
    #[arg(long, help_heading = "Options")]
    merge_labels: bool,
    /// Replace email addresses, phone, card and bank numbers and secrets with placeholders
    #[arg(long, help_heading = "Options")]
    mask: bool,
}

#[derive(Args, Serialize)]
pub struct FilterFlags {
    /// Text in the question or the label; needs content.read
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// Only cases with this tag
    #[arg(long)]
    tag: Option<String>,
    /// Only cases on this route
    #[arg(long)]
    route: Option<String>,
}

pub async fn run(client: &Client, command: Command) -> Result<()> {
    match command {
        Command::Import { file, mapping } => {
            let unreadable = || format!("cannot read {}", file.display());
            limits::LOG.check(std::fs::metadata(&file).with_context(unreadable)?.len() as usize)?;
            let opened = tokio::fs::File::open(&file).await.with_context(unreadable)?;
            let name = [("file_name", file.file_name().unwrap_or_default().to_string_lossy())];
            let call = client.post("test_cases.import", "/test-cases/import");
            call.query(&name).query(&mapping).upload(opened).patiently().show(imported).await
        }
        Command::List { filter, page } => {
            let call = client.get("test_cases.list", "/test-cases");
            call.query(&filter).query(&page).show_page(listed).await
        }
        Command::Export { filter, output } => {
            client.get("test_cases.export", "/test-cases/export").query(&filter).save(&output).await
        }
        Command::ServedModels => {
            let call = client.get("test_cases.served_models.list", "/test-cases/served-models");
            call.show(served_models).await
        }
        Command::AddServedRoute { connection, model, route } => {
            let call = client.post("test_cases.served_models.add_route", "/test-cases/served-models");
            let call = call.body(&json!({ "connection_id": connection, "model": model, "route": route }));
            call.show_fields(|added: &AddedRoute| row![("route", added.route), ("release", added.release_id)]).await
        }
        Command::Draw { size, seed, filter } => draw(client, size, seed, &filter).show(drawn).await,
    }
}

pub fn draw(client: &Client, size: u32, seed: u32, filter: &FilterFlags) -> Call {
    let asked = json!({ "filter": filter, "draw": { "size": size, "seed": seed } });
    client.post("test_cases.draw", "/test-cases/draw").body(&asked)
}

fn imported(Imported { added, notices, .. }: &Imported) -> String {
    output::lines([added.sentence()].iter().chain(notices).map(|line| inert(line)))
}

fn listed(case: &CaseSummary) -> Row {
    row![
        ("case", case.case_id),
        ("version", case.version),
        ("route", case.route),
        ("critical", case.critical),
        ("tags", case.tags),
        ("label", case.expected_label),
        ("question", case.preview),
    ]
}

fn served_models(served: &ServedModels) -> String {
    output::list(served.models.iter().map(|served| {
        row![("model", served.model), ("route", served.route), ("cases", served.cases), ("live", served.is_live)]
    }))
}

fn drawn(drawn: &Drawn) -> String {
    let rows = drawn.cases.iter();
    output::list(rows.map(|case| row![("case", case.case_id), ("version", case.version), ("critical", case.critical)]))
}
