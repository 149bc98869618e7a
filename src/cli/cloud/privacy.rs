//! `cloud data …`: finding and erasing content, and what is stored.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value;
use switchproof_domain::id::{CaseId, RunId};

use super::{
    client::Client,
    flags::read_text,
    output::{self, Column},
};
use crate::{app::privacy::erasures::ErasureRequest, cli::terminal};

#[derive(Subcommand)]
pub enum Command {
    /// Find a text in everything that is stored, or show what erasing a case or a run would take
    Find(SelectionFlags),
    /// Erase what `find` shows, for good
    Erase(SelectionFlags),
    /// Show what is stored, and for how long
    Storage,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct SelectionFlags {
    /// A file with the text, which keeps it out of your shell's history
    #[arg(long, value_name = "FILE")]
    text_file: Option<PathBuf>,
    /// A test case, with every answer to it
    #[arg(long, value_name = "ID")]
    case: Option<CaseId>,
    /// A run's answers, reasons and notes
    #[arg(long, value_name = "ID")]
    run: Option<RunId>,
}

const MATCHES: &[Column] = &[("WHERE", "/title"), ("PART", "/part"), ("TEXT", "/excerpt")];
const REPORT: &[Column] = &[
    ("matches", "/match_count"),
    ("cases", "/cases"),
    ("texts", "/texts"),
    ("captures", "/captures"),
    ("waiting_uploads", "/waiting_uploads"),
    ("shared_texts", "/shared_texts"),
    ("erased_at", "/erased_at"),
];
const STORAGE: &[Column] = &[
    ("cases", "/cases"),
    ("texts", "/texts"),
    ("text_bytes", "/text_bytes"),
    ("runs", "/runs"),
    ("run_content_days", "/retention/run_content_days"),
    ("captures", "/captures"),
    ("capture_days", "/capture_days"),
    ("traffic_records", "/traffic_records"),
    ("traffic_record_days", "/retention/traffic_record_days"),
];

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let (call, SelectionFlags { text_file, case, run }) = match command {
        Command::Find(flags) => (client.post("erasures.preview", "/erasures/preview"), flags),
        Command::Erase(flags) => (client.post("erasures.create", "/erasures"), flags),
        Command::Storage => {
            return client.get("storage.get", "/storage").show(|data| output::fields(data, STORAGE)).await;
        }
    };
    let text = text_file.as_deref().map(read_text).transpose()?;
    call.body(&ErasureRequest { text, case_id: case, run_id: run, previewed: None }).show(report).await
}

fn report(data: &Value) -> String {
    terminal::sections([output::table(&data["matches"], MATCHES), output::fields(data, REPORT)])
}
