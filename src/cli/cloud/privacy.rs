//! `cloud data …`: finding and erasing content, and what is stored.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use switchproof_domain::{
    digest::Digest,
    id::{CaseId, RunId},
    privacy::retention::Retention,
};

use super::{
    client::Client,
    flags::read_text,
    output::{self, row},
};
use crate::{
    app::privacy::{
        erasures::{ErasureReport, ErasureRequest},
        retention::Storage,
    },
    cli::terminal,
};

#[derive(Subcommand)]
pub enum Command {
    /// Find a text in everything that is stored, or show what erasing a case or a run would take
    Find(SelectionFlags),
    /// Erase what `find` shows, for good
    Erase {
        #[command(flatten)]
        selection: SelectionFlags,
        /// The digest that `find` printed; nothing is erased if something else would go by now
        #[arg(long, value_name = "DIGEST")]
        previewed: Option<Digest>,
    },
    /// Show what is stored, and for how long
    Storage,
    /// Set how long runs' content and traffic records are kept; what is older goes within minutes
    Retention {
        /// Days to keep answers, reasons and notes after their run ends, or `forever`
        #[arg(long, value_name = "DAYS", value_parser = days)]
        run_content_days: Days,
        /// Days to keep the record of each live request, or `forever`; the totals stay
        #[arg(long, value_name = "DAYS", value_parser = days)]
        traffic_record_days: Days,
    },
}

/// Holds `None` for what is kept for good.
#[derive(Clone, Copy)]
pub struct Days(Option<i64>);

fn days(typed: &str) -> Result<Days> {
    Ok(Days(if typed == "forever" { None } else { Some(typed.parse()?) }))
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

pub async fn run(client: &Client, command: Command) -> Result<()> {
    let (call, SelectionFlags { text_file, case, run }, previewed) = match command {
        Command::Find(selection) => (client.post("erasures.preview", "/erasures/preview"), selection, None),
        Command::Erase { selection, previewed } => (client.post("erasures.create", "/erasures"), selection, previewed),
        Command::Storage => return client.get("storage.get", "/storage").show(storage).await,
        Command::Retention {
            run_content_days: Days(run_content_days),
            traffic_record_days: Days(traffic_record_days),
        } => {
            let call = client.put("storage.retention.set", "/storage/retention");
            return call.body(&Retention { run_content_days, traffic_record_days }).show(retention).await;
        }
    };
    let text = text_file.as_deref().map(read_text).transpose()?;
    call.body(&ErasureRequest { text, case_id: case, run_id: run, previewed }).show(report).await
}

fn report(report: &ErasureReport) -> String {
    let matches =
        report.matches.iter().map(|found| row![("where", found.title), ("part", found.part), ("text", found.excerpt)]);
    let counts = row![
        ("matches", report.match_count),
        ("cases", report.cases),
        ("texts", report.texts),
        ("captures", report.captures),
        ("waiting uploads", report.waiting_uploads),
        ("shared texts", report.shared_texts),
        ("environments not searched", Some(report.environments_not_searched).filter(|count| *count > 0)),
        ("digest", report.digest),
        ("erased", report.erased_at),
    ];
    terminal::sections([output::table(matches), output::fields(counts)])
}

fn storage(storage: &Storage) -> String {
    let counts = row![
        ("cases", storage.cases),
        ("texts", storage.texts),
        ("bytes of text", storage.text_bytes),
        ("runs", storage.runs),
        ("captures", storage.captures),
        ("days that captures are kept", storage.capture_days),
        ("traffic records", storage.traffic_records),
    ];
    terminal::sections([output::fields(counts), retention(&storage.retention)])
}

fn retention(retention: &Retention) -> String {
    format!("{}.", retention.sentence())
}
