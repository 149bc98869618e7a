//! All that the commands write. A reader that has gone away stops no command, and whatever people or models wrote is
//! made inert on the way.

use std::{
    fmt::Display,
    io::{ErrorKind, IsTerminal, Write},
};

use comfy_table::{Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;
use serde_json::Value;
use switchproof_domain::runs::state::Progress;
use tracing::Level;
use tracing_subscriber::EnvFilter;

/// Writes a result to standard output. A reader that has seen enough, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn note(text: impl Display) {
    _ = writeln!(std::io::stderr(), "{text}");
}

/// Anything but a yes is a no.
pub fn agrees(question: &str) -> std::io::Result<bool> {
    write!(std::io::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Counts a run's calls, where standard error is a terminal.
pub fn progress_bar() -> ProgressBar {
    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len} calls, {elapsed} {msg}").expect("a valid template");
    ProgressBar::no_length().with_style(style)
}

pub fn show_progress(bar: &ProgressBar, progress: &Progress) {
    bar.set_length(progress.steps_total as u64);
    bar.set_position(progress.steps_done as u64);
    bar.set_message(progress.waiting_for.map(|wait| wait.title()).unwrap_or_default());
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn start_log(format: LogFormat, level: Level) {
    // Libraries stay at errors: below that they may quote what they carry.
    let filter = EnvFilter::new(format!("error,switchproof={level}"));
    // A failed write would be reported on standard error too, which panics the request or run that logged.
    let log = tracing_subscriber::fmt().log_internal_errors(false).with_env_filter(filter).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => log.with_target(false).with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}

/// Returns whether a character moves the cursor, starts an escape sequence or reorders what follows.
fn steers_a_terminal(char: char) -> bool {
    char.is_control() || matches!(char, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns one line that a terminal shows and does not obey.
pub fn inert(text: &str) -> String {
    text.chars()
        .map(|char| if steers_a_terminal(char) { char.escape_default().to_string() } else { char.into() })
        .collect()
}

/// Returns indented JSON that means the same, with whatever would steer a terminal escaped.
pub fn json(value: &Value) -> String {
    let escape = |char| match char {
        char if char != '\n' && steers_a_terminal(char) => format!("\\u{:04x}", u32::from(char)),
        char => char.into(),
    };
    format!("{value:#}").chars().map(escape).collect()
}

/// Joins blocks of text with a blank line between them.
pub fn sections(blocks: impl IntoIterator<Item = String>) -> String {
    blocks.into_iter().filter(|block| !block.is_empty()).join("\n\n")
}

/// Sets rows of inert text in columns.
pub fn aligned(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// Sets rows of inert text under their headings, or returns nothing when there are no rows.
pub fn table(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let headings = headings.iter().map(ToString::to_string).collect();
    aligned([headings].into_iter().chain(rows))
}
